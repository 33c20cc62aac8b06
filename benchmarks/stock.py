"""Forecasts the stock way: python -m benchmarks.stock JOB FILE [MODEL SEED]

Keras gets volcast's own reader and features, and checks no hashes, so only the runtime counts against it.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import print_warm_median

LARGE_BATCH = 1024


def keras_predict(
    file: str, model: str | None = None, seed: str | None = None, *, every_window: bool = False
) -> Callable[..., np.ndarray]:
    """Keras `predict` on inputs that are already built, for the last bar or for all."""
    import keras

    from volcast.data import read_asset
    from volcast.features import FEATURE_SETS, Scaler
    from volcast.release import open_release, scaler_path

    release = open_release()
    entry = release.manifest.model(model)
    checkpoint = entry.checkpoint(None if seed is None else int(seed))
    network = keras.saving.load_model(release.root / checkpoint.keras, compile=False)
    scaler = Scaler.from_dict(json.loads((release.root / scaler_path(entry.name)).read_text()))
    features = FEATURE_SETS[entry.feature_set]
    table = features.table(read_asset(file), None)
    anchors = np.flatnonzero(features.usable(table, entry.window))
    inputs = features.inputs(table, anchors if every_window else anchors[-1:], scaler, entry.window)
    return partial(network.predict, keras.tree.pack_sequence_as(network.input, list(inputs)), verbose=0)


def gjr_forecasts(folder: str) -> None:
    from arch import arch_model

    for path in sorted(Path(folder).iterdir()):
        close = pd.read_csv(path, index_col="Date", parse_dates=True)["Close"]
        fitted = arch_model(100 * np.log(close).diff().dropna(), p=1, o=1, q=1).fit(disp="off")
        print(path.name, np.sqrt(252 * fitted.forecast(horizon=5).variance.iloc[-1].mean()) / 100)


JOBS: dict[str, Callable[..., None]] = {
    "once": lambda *chosen: print(keras_predict(*chosen)()[0].tolist()),
    "predict": lambda *chosen: print_warm_median(keras_predict(*chosen)),
    "history": lambda *chosen: print_warm_median(keras_predict(*chosen, every_window=True)),
    "history-batched": lambda *chosen: print_warm_median(
        partial(keras_predict(*chosen, every_window=True), batch_size=LARGE_BATCH)
    ),
    "gjr": gjr_forecasts,
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](*sys.argv[2:])
