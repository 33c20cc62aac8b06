"""What the release holds, how to run it, and what it is and is not for."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from volcast.data.wording import counted
from volcast.release import FEATURE_SPEC, MANIFEST, ModelEntry, Release, reference_path
from volcast.report.card.markdown import Part, Section, bullets, code, escape
from volcast.report.card.provenance import PANEL, sources
from volcast.report.tables import Table, listed

# `volcast publish` puts the repository's name in its place.
REPO_PLACEHOLDER = "OWNER/NAME"

_KERAS_EXAMPLE = """\
import json
from pathlib import Path

import keras
import numpy as np
from huggingface_hub import hf_hub_download


def read(path):
    return json.loads(Path(hf_hub_download("{repo}", path)).read_text())


model = keras.saving.load_model("hf://{repo}", compile=False)
example = read("{reference}")
inputs = [np.array(values, "float32") for values in example["inputs"]]
outputs = model.predict(inputs, verbose=0)
np.testing.assert_allclose(outputs, example["predictions"]["ensemble"], rtol=1e-4)

names = read("{manifest}")["models"]["{model}"]["outputs"]
print(outputs[-1, names.index("median_5")])  # annualised volatility of the next five days
"""


def horizons(entry: ModelEntry) -> list[str]:
    return list(dict.fromkeys(output.rpartition("_")[2] for output in entry.outputs))


def gives_distribution(entry: ModelEntry) -> bool:
    return "rms_5" in entry.outputs


def entries(release: Release) -> list[ModelEntry]:
    """The default first, then its protocol's other models, then the rest."""
    default = release.manifest.model()
    return sorted(
        release.manifest.models.values(),
        key=lambda entry: (entry.name != default.name, entry.protocol != default.protocol),
    )


def models_section(release: Release) -> Section:
    spec, rows = release.read_json(FEATURE_SPEC), []
    for entry in entries(release):
        features, contract = spec["feature_sets"][entry.feature_set], spec["models"][entry.name]
        needs = ["OHLC", *["volume"] * features["needs_volume"], *["VIX"] * features["needs_vix"]]
        rows.append(
            [
                entry.name + (" (default)" if entry.name == release.manifest.default_model else ""),
                entry.architecture,
                entry.only_ticker or "several assets",
                entry.training_cutoff,
                f"{contract['min_bars']} bars of {', '.join(needs)}",
                "quantiles, rms, VaR, ES" if gives_distribution(entry) else "median",
                ", ".join(horizons(entry)),
                f"{len(entry.seeds)} × {entry.parameters:,}",
            ]
        )
    header = [
        "Model",
        "Architecture",
        "Trained on",
        "Cutoff",
        "Needs",
        "Gives",
        "Days ahead",
        "Seeds × parameters",
    ]
    return Section(
        "Models",
        [
            Table(header, rows, text_columns=6),
            "The target is the annualised root mean square of the coming daily log returns. Training saw "
            "no bar after the cutoff. Each model is an ensemble of its seeds, built from stock Keras "
            "layers, and `--seed` picks one seed.",
        ],
    )


def _formulas(spec: dict[str, Any], entry: ModelEntry) -> list[Part]:
    features = spec["feature_sets"][entry.feature_set]
    lines = [
        line
        for key in ("definitions", "columns", "inputs")
        if features[key]
        for line in (f"# {key}", *(f"{item['name']} = {item['formula']}" for item in features[key]))
    ]
    return [code("text", lines), f"`{FEATURE_SPEC}` explains the notation, and holds the scaler's numbers."]


def _without_volcast(release: Release) -> Section:
    entry, spec = release.manifest.model(), release.read_json(FEATURE_SPEC)
    arrays = release.read_json(reference_path(entry.name))["inputs"]
    shapes = [
        f"{escape(name)}, of shape ({', '.join(['batch', *map(str, np.shape(array)[1:])])})"
        for name, array in zip(entry.inputs, arrays, strict=True)
    ]
    example = _KERAS_EXAMPLE.format(
        repo=REPO_PLACEHOLDER, reference=reference_path(entry.name), manifest=MANIFEST, model=entry.name
    )
    return Section(
        "With Keras alone",
        [
            f"The Hub repository's root holds the ensemble of {escape(entry.name)}. It takes a list of "
            f"float32 arrays ({'; '.join(shapes)}), and gives a matrix with "
            f"{counted(len(entry.outputs), 'column')}. This runs it on a stored example, and checks the "
            "result:",
            code("python", example.splitlines()),
            "For your own bars, compute the inputs from the last "
            f"{spec['models'][entry.name]['deciding_bars']} adjusted daily bars by the formulas below. "
            "Outputs are annualised with 252 days. Nothing checks the bars for splits or bad prices on "
            "this route.",
            Section("Input formulas", _formulas(spec, entry), folded=True),
        ],
    )


def use_section(release: Release) -> Section:
    commands = [
        f"hf download {REPO_PLACEHOLDER} --local-dir volcast && cd volcast   # from the Hub; a checkout "
        "skips this",
        "pip install .",
        "volcast verify                # hashes and schemas",
        "volcast predict prices.csv    # a forecast from daily bars",
        "volcast backtest prices.csv   # does it beat HAR and GARCH on this asset?",
    ]
    return Section(
        "Use",
        [
            code("sh", commands),
            f"With volcast installed, `--release DIR` or `--release hf://{REPO_PLACEHOLDER}` chooses this "
            "release.",
            _without_volcast(release),
        ],
    )


def _limits(models: list[ModelEntry]) -> Iterator[str]:
    yield (
        "Forecasts know only past market data: not earnings dates, meetings or news. They follow a shock, "
        "and do not foresee it."
    )
    yield (
        "The weights are frozen at the cutoff, and markets change. Run `volcast backtest` on your own "
        "asset first."
    )
    yield "Inputs must be daily bars with a real high and low, adjusted for splits."
    for ticker in dict.fromkeys(entry.only_ticker for entry in models if entry.only_ticker):
        names = listed(escape(entry.name) for entry in models if entry.only_ticker == ticker)
        yield f"Accuracy on any asset but {escape(ticker)} is unknown for {names}."
    if medians := [escape(entry.name) for entry in models if not gives_distribution(entry)]:
        yield f"The output of {listed(medians)} is a median. It lies below the mean, so it understates risk."
    if any(map(gives_distribution, models)):
        yield "Bands, VaR and ES aim to be right on average. When a crisis begins, expect runs of breaches."
        yield (
            "Quantiles never cross, and ES is at least VaR. In extreme markets, though, `rms` can fall below "
            "the median, and VaR can fall as the horizon grows. Risk is then probably understated, and "
            "`volcast predict` says so."
        )
    if any(PANEL in sources(entry.data_sha256).values() for entry in models):
        yield (
            "**Survivorship:** the stocks in training and in the scores are large companies that survived to "
            "2026. Small, failing and delisted companies are absent, so their risk may be understated."
        )
    elif any(entry.only_ticker is None for entry in models):
        yield "Assets chosen with hindsight are survivors. If these were, risk may be understated."


def purpose_sections(release: Release) -> list[Section]:
    models = entries(release)
    use = "Estimating how much an asset will move over the next days, for risk monitoring and research."
    if any(map(gives_distribution, models)):
        use += (
            " Take the median as the typical outcome, and `rms`, the root of expected variance, to size risk."
        )
    misuse = (
        "**It is not for** investment advice, forecasting the direction of prices, trading signals, or "
        "pricing derivatives: realised volatility is not implied volatility."
    )
    return [Section("Intended use", [use, misuse]), Section("Limits", [bullets(_limits(models))])]
