"""The figures of one asset's report."""

from typing import Any

import pandas as pd

from volcast.backtest.record import Record
from volcast.backtest.scored import score_records
from volcast.features.targets import QUANTILES
from volcast.forecast import Forecast
from volcast.report import charts, palette
from volcast.report.analysis import REGIMES, Analysis
from volcast.report.charts import PERCENT, Trace, band, dots, line, times, titled
from volcast.report.page import Figure


def _shading(analysis: Analysis, dates: list[str]) -> list[Trace]:
    if analysis.regimes is None:
        return []
    return [charts.shading("Turbulent regime", dates, analysis.regimes.labels == REGIMES[-1])]


def _cutoff_line(analysis: Analysis) -> list[dict[str, Any]]:
    backtest = analysis.backtest
    if 0 < backtest.in_sample_anchors < backtest.anchors:
        return [charts.upright(f"{backtest.training_cutoff:%Y-%m-%d}", " Training cutoff")]
    return []


def forecast_history(analysis: Analysis) -> Figure:
    backtest, record = analysis.backtest, analysis.backtest.record
    ours, dates = record.forecasts[backtest.model], times(record.outcomes.index)
    strongest = backtest.baselines[-1]
    traces = [
        *(band("90% band", dates, ours["q05"], ours["q95"]) if "q05" in ours else ()),
        line("Outcome", dates, record.outcomes["volatility"], palette.OUTCOME, 1),
        line(f"{backtest.model}, median", dates, ours["median"], palette.MODEL, 1.8),
        line(
            backtest.labels[strongest],
            dates,
            record.forecasts[strongest]["median"],
            palette.RIVALS[0],
            1.2,
            visible="legendonly",
        ),
        *_shading(analysis, dates),
    ]
    y_axis = PERCENT | {"rangemode": "tozero"}
    return charts.figure(traces, charts.time_axis(dates), y_axis, 360, shapes=_cutoff_line(analysis))


def term_structure(forecast: Forecast) -> Figure:
    table = pd.DataFrame(list(forecast.horizons.values()))
    days = list(forecast.horizons)
    traces = [
        *band("90% band", days, table["q05"], table["q95"]),
        *band("50% band", days, table["q25"], table["q75"], strength=1.3),
        line("Median", days, table["median"], palette.MODEL, 2, mode="lines+markers"),
        line("RMS", days, table["rms"], palette.MODEL, 1.4, "dash"),
        line("Last 5 days", days, [forecast.trailing_5d_volatility] * len(days), palette.OUTCOME, 1, "dot"),
    ]
    return charts.figure(
        traces, titled("Trading days ahead", tickvals=days), PERCENT | {"rangemode": "tozero"}
    )


def calibration(analysis: Analysis) -> Figure:
    backtest = analysis.backtest
    levels = pd.Series(QUANTILES)
    percents = charts.values(100 * levels)
    excess = backtest.quantiles.set_index("forecaster")[list(QUANTILES)] - levels
    colours = {backtest.model: palette.MODEL, backtest.baselines[-1]: palette.RIVALS[0]}
    traces = [
        line(backtest.labels[name], percents, 100 * excess.loc[name], colour, 2, mode="lines+markers")
        for name, colour in colours.items()
    ]
    reach = 1.15 * max(5, 100 * excess.loc[list(colours)].abs().max().max())
    x_axis = titled("Forecast quantile (%)", tickvals=percents, tickangle=0)
    y_axis = titled("Excess share below (points)", range=[-reach, reach], hoverformat="+.1f")
    return charts.figure(traces, x_axis, y_axis)


def rolling_loss(analysis: Analysis, loss: str, window: int) -> Figure:
    """The model's loss less each baseline's, averaged over the last `window` anchors."""
    backtest, measures = analysis.backtest, analysis.scored.measures
    dates, scale = times(backtest.record.outcomes.index), 100 if loss == "mae" else 1
    traces = []
    for name, colour in charts.rival_colours(backtest.baselines).items():
        lead = pd.Series(measures[backtest.model][loss] - measures[name][loss]).rolling(window).mean()
        visible = charts.shown_at_first(name)
        traces.append(line(backtest.labels[name], dates, scale * lead, colour, 1.3, visible=visible))
    y_axis = titled("Model less baseline" + (" (points)" if loss == "mae" else ""), hoverformat="+.3f")
    traces += [trace | {"showlegend": False} for trace in _shading(analysis, dates)]
    return charts.figure(traces, charts.time_axis(dates), y_axis, shapes=_cutoff_line(analysis))


def value_at_risk(analysis: Analysis, record: Record) -> Figure:
    model = analysis.backtest.model
    ours, breached = record.forecasts[model], score_records([record]).measures[model]
    returns, dates = -record.outcomes["loss"], times(record.outcomes.index)
    marks = {
        "Beyond 95% VaR": (breached["var95"] & ~breached["var99"], palette.SHADE, 5.5),
        "Beyond 99% VaR": (breached["var99"], palette.BREACH, 8),
    }
    traces = [
        dots("Return", dates, returns, palette.RIVALS[-1], 3),
        line("95% VaR", dates, -ours["var95"], palette.MODEL, 1, opacity=0.55),
        line("99% VaR", dates, -ours["var99"], palette.MODEL, 1.5),
        *(
            dots(name, times(returns.index[rows]), returns[rows], colour, size, hoverinfo="skip")
            for name, (rows, colour, size) in marks.items()
        ),
    ]
    y_axis = PERCENT | {"hoverformat": ".2%"}
    return charts.figure(traces, charts.time_axis(dates), y_axis, 320, shapes=_cutoff_line(analysis))
