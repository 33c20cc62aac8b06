"""A stranger's release, with checksums that match, runs no code and reads nothing outside its folder."""

import io
import json
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import onnx
import pytest

import volcast
import volcast.models  # Picks the Keras backend that the other tests in this process use.
from tests.forecast.bars import bars, forecaster
from tests.release.samples import RELEASE, copy_release, forge, forge_json
from volcast import VolcastError
from volcast.forecast.reference import check_checkpoints
from volcast.release import open_release

KERAS, ONNX = "checkpoints/gru20/seed_42.keras", "checkpoints/gru20/seed_42.onnx"


@pytest.fixture
def root(tmp_path):
    return copy_release(tmp_path / "release")


def forge_member(root, name, change):
    with zipfile.ZipFile(root / KERAS) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members.get(name))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    forge(root, KERAS, packed.getvalue())


def forge_last_layer(root, change):
    def edit(content):
        config = json.loads(content)
        change(config["config"]["layers"][-1])
        return json.dumps(config)

    forge_member(root, "config.json", edit)


def load_in_keras(root):
    return volcast.load(root, "gru20", 42, runtime="keras")


@pytest.mark.parametrize(("model", "seed"), [("gru20", 42), ("pooled", None)])
def test_the_keras_runtime_agrees_with_the_export(model, seed):
    direct = volcast.load(RELEASE, model, seed, runtime="keras").predict(bars())
    assert direct.horizons[5] == pytest.approx(forecaster(model, seed).predict(bars()).horizons[5], rel=1e-4)


def test_a_checkpoint_loads_in_safe_mode_without_any_of_our_code():
    script = (
        "import os, sys; os.environ['KERAS_BACKEND'] = 'jax'; sys.modules['volcast'] = None; import keras;"
        "print(keras.saving.load_model(sys.argv[1], safe_mode=True).count_params())"
    )
    loaded = subprocess.run([sys.executable, "-c", script, RELEASE / KERAS], capture_output=True, text=True)
    assert loaded.stdout.split() == ["15073"], loaded.stderr


def test_onnx_external_data_is_refused(root, tmp_path, monkeypatch):
    model = onnx.load(root / ONNX)
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="private.bin")
    forge(root, ONNX, (tmp_path / "model.onnx").read_bytes())
    monkeypatch.chdir(tmp_path)
    with pytest.raises(VolcastError, match=f"{ONNX} refers to data outside itself"):
        volcast.load(root, "gru20", 42)


def test_an_export_that_is_not_onnx_or_is_another_models_is_named(root):
    forge(root, ONNX, b"not a network")
    with pytest.raises(VolcastError, match=f"{ONNX} does not run in onnxruntime"):
        volcast.load(root, "gru20", 42)
    forge(root, ONNX, (root / "checkpoints/pooled/seed_42.onnx").read_bytes())
    with pytest.raises(VolcastError, match=f"{ONNX} does not run in onnxruntime"):
        volcast.load(root, "gru20", 42).predict(bars())


@pytest.mark.parametrize(
    "change",
    [
        {"class_name": "Lambda"},
        {"class_name": "TFSMLayer"},
        {"class_name": "TorchModuleWrapper"},
        {"class_name": "StringLookup"},
        {"module": "pathlib", "class_name": "Path"},
        {"module": "keras.src.ops.numpy", "class_name": "KerasTensor"},
        {"module": ["keras.layers"]},
        {"registered_name": "Custom>Dense"},
        {"config": {"activation": {"module": "builtins", "class_name": "function", "config": "print"}}},
    ],
    ids=str,
)
def test_only_stock_layers_are_loaded(root, change):
    forge_last_layer(root, lambda layer: layer.update(change))
    with pytest.raises(VolcastError, match=f"{KERAS} is not a model of stock Keras layers"):
        load_in_keras(root)


@pytest.mark.parametrize("name", ["../escaped", "assets/vocabulary.txt", "model.weights.npz"])
def test_an_archive_with_any_other_member_is_refused(root, name):
    forge_member(root, name, lambda _: b"x")
    with pytest.raises(VolcastError, match="and nothing else"):
        load_in_keras(root)


@pytest.mark.parametrize("kind", ["link", "storage", "virtual"])
def test_weights_that_refer_to_another_file_are_refused(root, tmp_path, kind):
    outside = tmp_path / "outside"
    outside.write_bytes(bytes(16))

    def refer_outside(content):
        buffer = io.BytesIO(content)
        with h5py.File(buffer, "r+") as weights:
            if kind == "link":
                weights["layers/extra"] = h5py.ExternalLink(str(outside), "/")
            elif kind == "storage":
                weights.create_dataset("layers/extra", (4,), "f4", external=[(str(outside), 0, 16)])
            else:
                layout = h5py.VirtualLayout((4,), "f4")
                layout[:] = h5py.VirtualSource(str(outside), "x", shape=(4,))
                weights.create_virtual_dataset("layers/extra", layout)
        return buffer.getvalue()

    forge_member(root, "model.weights.h5", refer_outside)
    with pytest.raises(VolcastError, match="weights refer to other files"):
        load_in_keras(root)


def test_a_checkpoint_from_another_keras_names_both_versions(root):
    import keras

    forge_member(root, "metadata.json", lambda _: json.dumps({"keras_version": "9.1.0"}))
    forge_last_layer(root, lambda layer: layer["config"].update(argument_of_the_future=1))
    with pytest.raises(
        VolcastError, match=f"saved by Keras 9.1.0 and does not load in Keras {keras.__version__}"
    ):
        load_in_keras(root)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setattr("volcast.errors.find_spec", lambda name: None)
    with pytest.raises(VolcastError, match=r'pip install "\.\[train\]"'):
        load_in_keras(RELEASE)


@pytest.mark.parametrize("path", [KERAS, ONNX])
def test_another_seeds_network_fails_the_reference_check(root, path):
    forge(root, path, (root / path.replace("seed_42", "ensemble")).read_bytes())
    release = open_release(root)
    with pytest.raises(VolcastError, match=f"{path} does not give its reference predictions"):
        check_checkpoints(release, release.manifest.model("gru20"))


def test_reference_predictions_that_are_slightly_off_fail_the_check(root):
    def shift(reference):
        reference["predictions"]["42"] = (np.array(reference["predictions"]["42"]) + 0.001).tolist()

    forge_json(root, "checkpoints/gru20/reference.json", shift)
    release = open_release(root)
    with pytest.raises(VolcastError, match=r"differs by 1\.0e-03"):
        check_checkpoints(release, release.manifest.model("gru20"))
