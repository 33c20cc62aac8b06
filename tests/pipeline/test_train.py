import json
import shutil
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest

import volcast
from tests.training.cluster import running_cluster
from tests.training.protocols import PROTOCOL, simulated_bars, write_protocol
from volcast.cli import main
from volcast.pipeline.train import train_release
from volcast.training import freezing

SHORT = Path(__file__).parents[2] / "training" / "short.toml"


def read(release, path):
    return json.loads((release / path).read_text())


@pytest.fixture(scope="module")
def short_release(tmp_path_factory):
    out = tmp_path_factory.mktemp("short") / "release"
    assert main(["train", str(SHORT), "--out", str(out)]) == 0
    return out


def test_the_short_protocol_makes_a_scored_release_that_verifies_and_predicts(short_release, capsys):
    assert main(["verify", "--release", str(short_release)]) == 0
    assert main(["card", "--release", str(short_release), "--check"]) == 0
    capsys.readouterr()
    assert main(["predict", "--sample", "--release", str(short_release), "--format", "json"]) == 0
    [forecast] = json.loads(capsys.readouterr().out)
    selection = read(short_release, "evaluation/selection_short.json")
    assert [trial["name"] for trial in selection["trials"]] == ["gru10", "transformer10"]
    assert forecast["model"] == selection["frozen"][0]["model"]
    assert 0.1 < forecast["predicted_annualized_volatility"] < 0.5  # The last weeks of 2018 were stormy.
    assert len(read(short_release, "evaluation/holdout_ledger.json")["scorings"]) == 1


def test_a_cluster_freezes_the_same_weights_as_this_machine(short_release, tmp_path, monkeypatch):
    monkeypatch.setenv("VOLCAST_CACHE", str(tmp_path / "empty"))
    out = tmp_path / "release"
    with running_cluster(tmp_path / "cluster") as cluster:
        assert main(["train", str(SHORT), "--out", str(out), "--scheduler", cluster.address]) == 0
        assert cluster.client.run(lambda: "volcast.training.fit" in sys.modules).popitem()[1]
    for path in ("config/model_manifest.json", "evaluation/selection_short.json"):
        assert read(out, path) == read(short_release, path)


def test_the_pickled_scaler_agrees_with_the_json_and_the_contract(short_release):
    forecaster = volcast.load(short_release)
    name = forecaster.entry.name
    pickled = joblib.load(short_release / "checkpoints" / name / "scaler.joblib")
    contract = read(short_release, "config/feature_spec.json")["models"][name]["scaler"]
    np.testing.assert_allclose([pickled.mean_, pickled.scale_], [contract["mean"], contract["scale"]])


def test_a_users_files_add_a_pooled_model_and_leave_the_other_protocols_alone(short_release, tmp_path):
    out = shutil.copytree(short_release, tmp_path / "release")
    before = volcast.load(out).entry
    text = (
        PROTOCOL.replace('"reference"', '"pooled"')
        .replace('"gru"', '"pooled"')
        .replace("units = 4", "gates = 8")
    )
    train_release(write_protocol(tmp_path, text, AAA=simulated_bars(1), BBB=simulated_bars(2)), out)

    assert volcast.load(out).entry == before
    assert list(read(out, "evaluation/holdout_metrics.json")["protocols"]) == ["short"]
    added = volcast.load(out, model="small")
    assert (added.entry.has_holdout, added.entry.training_cutoff) == (False, "2003-12-31")
    assert set(added.entry.data_sha256) == {"AAA.csv", "BBB.csv"}
    history = added.history(simulated_bars(3), horizon=21)
    assert (history["q05"] < history["q95"]).all()


def test_dates_past_the_end_of_the_bars_are_not_claimed_and_notes_reach_the_user(tmp_path, capsys):
    bars = simulated_bars()
    text = PROTOCOL.replace("cutoff = 2003-12-31", "cutoff = 2004-01-04")  # A Sunday.
    text += "[holdout]\nfirst = 2004-01-05\nlast = 2030-01-01"
    path = write_protocol(tmp_path, text, AAA=bars, NEW=bars.tail(9))
    assert main(["train", str(path), "--out", str(tmp_path / "out")]) == 0
    assert "Note: No row to train on comes from NEW" in capsys.readouterr().err
    assert volcast.load(tmp_path / "out").entry.training_cutoff == "2004-01-02"
    [scoring] = read(tmp_path / "out", "evaluation/holdout_ledger.json")["scorings"]
    assert scoring["last"] == str(bars.index[-1].date())


def test_a_freeze_that_fails_leaves_the_earlier_release_as_it_was(short_release, tmp_path, monkeypatch):
    def fail(paths):
        raise KeyboardInterrupt

    out = shutil.copytree(short_release, tmp_path / "release")
    monkeypatch.setattr(freezing, "export_onnx", fail)
    with pytest.raises(KeyboardInterrupt):
        train_release(SHORT, out)
    assert (out / "CHECKSUMS.sha256").read_bytes() == (short_release / "CHECKSUMS.sha256").read_bytes()
    assert main(["verify", "--release", str(out)]) == 0
