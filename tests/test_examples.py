import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tests.forecast.bars import bars, forecaster, with_split
from tests.release.samples import PROJECT, copy_release


@pytest.fixture
def example(tmp_path):
    """Runs a copy of the script that lies beside its own release, from another folder."""
    shutil.copytree(PROJECT / "examples", copy_release(tmp_path / "release") / "examples")

    def run(*arguments):
        command = [sys.executable, tmp_path / "release/examples/predict_from_ohlcv.py", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_the_script_prints_one_object_from_the_release_beside_it(example, tmp_path):
    bars().to_csv(tmp_path / "a.csv", index_label="Date")
    arguments = ["--csv", "a.csv", "--seed", "42", "--ticker", "ABC", "--as-of", "2021-01-08"]
    record = json.loads(example(*arguments).stdout)
    assert (record["ticker"], record["as_of"], record["checkpoint_seed"]) == ("ABC", "2021-01-08", 42)
    expected = forecaster(seed=42).predict(bars()[:"2021-01-08"]).median
    assert record["predicted_annualized_volatility"] == pytest.approx(expected, rel=1e-5)

    (tmp_path / "release/checkpoints/pooled/seed_42.onnx").unlink()
    refused = example(*arguments)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.startswith("Error: checkpoints/pooled/seed_42.onnx is missing")


def test_the_script_lists_the_tickers_if_none_is_chosen(example, tmp_path):
    pd.concat(bars().assign(Ticker=name) for name in ("AAA", "BBB")).to_csv(tmp_path / "a.csv")
    refused = example("--csv", "a.csv")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "AAA" in refused.stderr and "BBB" in refused.stderr


def test_a_declaration_that_a_refusal_names_is_taken(example, tmp_path):
    with_split(bars(), -5).to_csv(tmp_path / "a.csv")
    declaration = re.search(r"--split \S+", example("--csv", "a.csv").stderr)[0].split()
    record = json.loads(example("--csv", "a.csv", *declaration).stdout)
    assert record["trailing_5d_volatility"] == pytest.approx(
        forecaster().predict(bars()).trailing_5d_volatility
    )


def test_the_data_package_needs_no_import_of_its_own():
    script = "import volcast; print(len(volcast.data.simulate(70, 1).bars))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "70\n"
