import json

import numpy as np
import pandas as pd
import pytest

from volcast.cli import main
from volcast.data import read_asset, read_series, simulate, to_asset
from volcast.errors import VolcastError


def test_the_true_variance_follows_garch_and_standardises_the_returns():
    simulation = simulate(40_000, seed=3)
    shocks = np.diff(np.log(simulation.bars["Close"])) - 0.05 / 252
    variance = simulation.true_variance.to_numpy()[1:]
    omega = 0.16**2 / 252 * 0.02
    assert np.allclose(
        variance[1:], omega + 0.09 * shocks[:-1] ** 2 + 0.89 * variance[:-1], rtol=1e-9, atol=0
    )
    assert np.mean(shocks**2 / variance) == pytest.approx(1, abs=0.03)
    # Parkinson: a Brownian path's squared range has the mean 4 ln 2 × variance. The day has 80% of it.
    squared_range = np.log(simulation.bars["High"] / simulation.bars["Low"]) ** 2
    assert np.mean(squared_range / simulation.true_variance) == pytest.approx(0.8 * 4 * np.log(2), rel=0.05)
    assert np.corrcoef(np.log(simulation.vix.iloc[1:-1]), np.log(variance[1:]))[0, 1] > 0.9
    assert to_asset(simulation.bars).sound.all()


def test_the_seed_decides_and_a_longer_run_extends_a_shorter_one():
    pd.testing.assert_frame_equal(simulate(300, 1).bars.iloc[:100], simulate(100, 1).bars)
    assert not simulate(100, 1).bars.equals(simulate(100, 2).bars)


@pytest.mark.parametrize("settings", [{"days": 0}, {"seed": -1}, {"alpha": 0.2}, {"annual_volatility": 16}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(VolcastError):
        simulate(**settings)


def test_the_command_writes_a_reproducible_snapshot_and_never_overwrites_one(tmp_path, capsys):
    statuses = [main(["data", "simulate", "--out", str(tmp_path / name), "--days", "90"]) for name in "aba"]
    assert statuses == [0, 0, 1] and "never changed" in capsys.readouterr().err
    first, second = tmp_path / "a", tmp_path / "b"
    assert (first / "CHECKSUMS.sha256").read_text() == (second / "CHECKSUMS.sha256").read_text()
    assert np.array_equal(read_asset(first / "spy.csv").bars, simulate(90).bars)
    assert np.array_equal(read_series(first / "true_variance.csv"), simulate(90).true_variance)
    assert json.loads((first / "snapshot.json").read_text())["parameters"]["beta"] == 0.89
