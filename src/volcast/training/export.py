"""ONNX exports of .keras files. The exporter needs Keras on TensorFlow, so it has a process of its own."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from volcast.errors import VolcastError


def export_onnx(paths: Sequence[Path]) -> None:
    """Write NAME.onnx beside each NAME.keras."""
    environment = os.environ | {"KERAS_BACKEND": "tensorflow", "TF_CPP_MIN_LOG_LEVEL": "3"}
    command = [sys.executable, "-P", "-m", __name__, *map(str, paths)]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if finished.returncode:
        reason = finished.stderr.strip().rpartition("\n")[2] or f"exit status {finished.returncode}"
        raise VolcastError(f"The export to ONNX failed: {reason}")


def _export(path: Path) -> None:
    import keras

    model = keras.saving.load_model(path, compile=False, safe_mode=True)
    model([np.ones((1, *tensor.shape[1:]), np.float32) for tensor in model.inputs])
    signature = [keras.InputSpec("float32", tensor.shape, name=tensor.name) for tensor in model.inputs]
    model.export(str(path.with_suffix(".onnx")), format="onnx", verbose=False, input_signature=[signature])


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        _export(Path(argument))
