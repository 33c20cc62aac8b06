"""The card's figures, as SVG that is the same byte for byte from the same scores and matplotlib."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import pandas as pd

from volcast.errors import VolcastError
from volcast.features.targets import QUANTILES
from volcast.report import palette
from volcast.report.card.markdown import Picture
from volcast.report.card.scores import Holdout

FOLDER = "evaluation/figures"
PREFIX = "card_"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "volcast",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": palette.MUTED,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": palette.GRID,
    "legend.frameon": False,
    "date.converter": "concise",
}

Panel = tuple[str, Callable[[Any], None]]
"""A title, and a function that draws on matplotlib axes."""


def _svg(panels: Sequence[Panel]) -> bytes:
    if find_spec("matplotlib") is None:
        raise VolcastError(
            "The card's figures need matplotlib, of the 'train' extra. Run: pip install matplotlib"
        )
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    # "default" sets aside the user's own matplotlibrc.
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(9, 3.3))
        # Fixed margins: a computed layout would depend on the fonts that are installed.
        figure.subplots_adjust(left=0.07, right=0.98, top=0.9, bottom=0.23, wspace=0.18)
        for axes, (title, draw) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            draw(axes)
            axes.set_title(
                "".join(letter if letter.isascii() and letter.isprintable() else "?" for letter in title)
            )
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="lower center", ncols=5)
        output = io.BytesIO()
        figure.savefig(output, format="svg", metadata={"Date": None, "Creator": None})
    return output.getvalue()


def _picture(holdout: Holdout, name: str, description: str, panels: Sequence[Panel]) -> Iterator[Picture]:
    if panels:
        # The model's name is safe in a path, and no other protocol has it.
        model = holdout.forecasters[holdout.lead]["family"]
        yield Picture(f"{FOLDER}/{PREFIX}{model}_{name}.svg", description, partial(_svg, panels))


def _forecasts(model: str, rows: pd.DataFrame, with_har: bool, axes: Any) -> None:
    dates = pd.to_datetime(rows["date"]).to_numpy()
    axes.plot(dates, rows["outcome"], color=palette.OUTCOME, linewidth=0.8, label="Outcome")
    axes.plot(dates, rows[f"{model}.median"], color=palette.MODEL, linewidth=1.4, label=f"{model}, median")
    if f"{model}.q05" in rows:
        low, high = rows[f"{model}.q05"], rows[f"{model}.q95"]
        axes.fill_between(
            dates, low, high, color=palette.MODEL, alpha=palette.BAND_OPACITY, linewidth=0, label="90% band"
        )
    if with_har:
        axes.plot(dates, rows["har.median"], color=palette.RIVALS[0], linewidth=1, label="Range HAR")
    axes.set_ylim(bottom=0)


def series(holdout: Holdout) -> Iterator[Picture]:
    rows = holdout.table("series")
    panels = [
        (
            f"{ticker}: volatility of the next {holdout.evidence.horizon} days, annualised",
            partial(_forecasts, holdout.lead, rows, False),
        )
        for ticker in rows["ticker"][:1]
        if len(rows) > 1
    ]
    return _picture(holdout, "holdout", "Forecasts and outcomes over the holdout", panels)


def _episode(model: str, rows: pd.DataFrame, dates: Sequence[str], axes: Any) -> None:
    _forecasts(model, rows, True, axes)
    axes.xaxis.get_offset_text().set_visible(False)  # The title has the year.
    axes.axvspan(
        *pd.to_datetime(list(dates)),
        color=palette.SHADE,
        alpha=palette.SHADE_OPACITY,
        linewidth=0,
        zorder=0,
        label="Scored dates",
    )


def episodes(holdout: Holdout) -> Iterator[Picture]:
    panels = [
        (f"{rows['ticker'].iloc[0]}, {episode}", partial(_episode, holdout.lead, rows, dates))
        for episode, dates in holdout.evidence.episodes.items()
        if len(rows := holdout.table("episode_series", episode=episode)) > 1
        and rows["date"].between(*dates).any()
    ]
    return _picture(holdout, "crises", "Forecasts and outcomes in each crisis", panels)


def _quantiles(holdout: Holdout, group: str, axes: Any) -> None:
    shares = holdout.table("quantiles", group=group).set_index("forecaster")
    levels = pd.Series(QUANTILES)
    axes.axhline(0, color=palette.MUTED, linewidth=0.8, label="Calibrated")
    for name, colour in {holdout.lead: palette.MODEL, "har": palette.RIVALS[0]}.items():
        excess = shares[list(QUANTILES)].loc[name] - levels
        axes.plot(levels, excess, marker="o", markersize=4, color=colour, label=holdout.label(name))
    reach = max(0.05, *map(abs, axes.get_ylim()))
    axes.set_ylim(-reach, reach)
    axes.locator_params(axis="y", steps=[1, 2, 5, 10])
    axes.set_xticks(levels, [f"{level * 100:.0f}" for level in levels])
    axes.set_xlabel("Forecast quantile, %")


def calibration(holdout: Holdout) -> Iterator[Picture]:
    panels = [(name, partial(_quantiles, holdout, group)) for group, name in holdout.groups.items()]
    return _picture(holdout, "calibration", "How often outcomes fell below each quantile forecast", panels)
