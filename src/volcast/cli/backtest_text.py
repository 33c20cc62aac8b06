"""A backtest as tables for the terminal, and its forecasts as CSV."""

import math
from collections.abc import Sequence

import pandas as pd

from volcast.backtest.run import Backtest
from volcast.cli.console import print_heading, print_table, printable
from volcast.forecast.spreadsheet import spreadsheet_text
from volcast.report.tables import EVENT_LABELS


def forecasts_csv(backtest: Backtest) -> str:
    """A header, and a row per horizon, forecaster and anchor."""
    rows = backtest.forecasts()
    rows.insert(0, "ticker", spreadsheet_text(backtest.ticker or ""))
    return rows.to_csv(index=False, float_format="%.7g", lineterminator="\n")


def print_backtests(backtests: Sequence[Backtest]) -> None:
    for position, backtest in enumerate(backtests):
        print(end="\n" if position else "")
        _print_backtest(backtest)
    if any(backtest.anchors for backtest in backtests):
        print(
            "\nMAE scores the median and RMSE the rms, in annualised points; QLIKE scores the rms."
            "\nLower is better. A difference below zero favours the model; brackets hold its 95% interval."
            "\nA p-value under 0.05 says that breaches were too many or too few (Kupiec), or clustered"
            " (Christoffersen)."
        )
    if len(backtests) > 1:
        print()
        rows = [(str(each.ticker), f"{each.anchors:,}", each.verdict.kind) for each in backtests]
        print_table(("Asset", "Anchors", "Verdict"), rows, text_columns=(0, 2))


def _print_backtest(backtest: Backtest) -> None:
    dates = backtest.record.outcomes.index
    title = f"{backtest.ticker}: {backtest.model}, {backtest.horizon}-day volatility"
    if len(dates):
        title += f", {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}"
    print_heading(title + (" (IN-SAMPLE)" if backtest.in_sample_anchors else ""))
    print(printable(backtest.verdict.sentence))
    if not backtest.anchors:
        return
    print()
    _print_losses(backtest)
    print()
    _print_last_quarter(backtest)
    _print_coverage(backtest)


def _number(value: float, pattern: str) -> str:
    return format(value, pattern) if math.isfinite(value) else "-"


def _difference(comparisons: pd.DataFrame, baseline: str, loss: str, scale: float, pattern: str) -> str:
    rows = comparisons[(comparisons["baseline"] == baseline) & (comparisons["loss"] == loss)]
    if rows.empty:
        return ""
    estimate, low, high = (
        _number(scale * rows[key].iloc[0], pattern) for key in ("difference", "low", "high")
    )
    return estimate if low == "-" else f"{estimate} [{low}, {high}]"


def _qlike_header(backtest: Backtest) -> str:
    return "Variance loss" if backtest.horizon == 1 else "QLIKE"


def _print_losses(backtest: Backtest) -> None:
    rows = [
        (
            backtest.labels[row["forecaster"]],
            f"{100 * row['mae']:.2f}",
            _difference(backtest.comparisons, row["forecaster"], "mae", 100, "+.2f"),
            f"{row['qlike']:.3f}",
            _difference(backtest.comparisons, row["forecaster"], "qlike", 1, "+.3f"),
            f"{100 * row['rmse']:.2f}",
            _number(row["coverage90"], ".1%"),
        )
        for _, row in backtest.losses.iterrows()
    ]
    versus = "Model minus it"
    print_table(("Forecast", "MAE", versus, _qlike_header(backtest), versus, "RMSE", "In 90% band"), rows)


def _print_last_quarter(backtest: Backtest) -> None:
    rows = [
        (
            backtest.labels[row["forecaster"]],
            f"{100 * row['mae']:.2f}",
            f"{row['qlike']:.3f}",
            _number(row["coverage90"], ".1%"),
        )
        for _, row in backtest.last_quarter.iterrows()
    ]
    title = f"Last quarter ({backtest.last_quarter['anchors'].iloc[0]} anchors)"
    print_table((title, "MAE", _qlike_header(backtest), "In 90% band"), rows)


def _print_coverage(backtest: Backtest) -> None:
    tests = backtest.coverage[backtest.coverage["forecaster"] == backtest.model]
    rows = [
        (
            f"{test['horizon']}-day {EVENT_LABELS[test['event']]}",
            f"{test['breaches']} of {test['anchors']:,}",
            f"{test['rate']:.1%}",
            f"{test['expected']:.0%}",
            _number(test["kupiec_p"], ".3f"),
            _number(test["christoffersen_p"], ".3f"),
            _number(test["shortfall"], ".2f"),
        )
        for _, test in tests.iterrows()
    ]
    if rows:
        print()
        header = (
            f"Breaches of {backtest.model}",
            "Count",
            "Rate",
            "Due",
            "Kupiec",
            "Christoffersen",
            "Loss / ES",
        )
        print_table(header, rows)
