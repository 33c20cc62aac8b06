"""A watchlist as a table for people, or as CSV for spreadsheets."""

import csv
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from volcast.cli.console import print_heading, print_table
from volcast.forecast import HEADLINE_HORIZON, Forecast, Forecaster
from volcast.forecast.spreadsheet import spreadsheet_text
from volcast.forecast.watchlist import Outcome

Cell = Callable[[Forecast, int], str]


def _statistic(name: str) -> Cell:
    return lambda forecast, horizon: f"{forecast.horizons[horizon][name]:.1%}"


def _median_at(horizon: int) -> Cell:
    return lambda forecast, _: f"{forecast.horizons[horizon]['median']:.1%}"


def _interval(forecast: Forecast, horizon: int) -> str:
    return f"{forecast.horizons[horizon]['q05']:.1%} - {forecast.horizons[horizon]['q95']:.1%}"


def _move_in_price(forecast: Forecast, horizon: int) -> str:
    move = (forecast.expected_move(horizon) or 0.0) * forecast.close
    return f"{move:,.2f}" if move >= 1 else f"{move:#.3g}"


_CELLS: dict[str, Cell] = {
    "Median": _statistic("median"),
    "Change": lambda forecast, _: "-" if forecast.change is None else f"{100 * forecast.change:+.1f}",
    "RMS": _statistic("rms"),
    "90% interval": _interval,
    "Trailing": lambda forecast, _: f"{forecast.trailing_5d_volatility:.1%}",
    "Percentile": lambda forecast, _: f"{forecast.trailing_5d_percentile:.0f}",
    "Move": lambda forecast, horizon: f"{forecast.expected_move(horizon):.2%}",
    "In price": _move_in_price,
    "VaR 95": _statistic("var95"),
    "ES 95": _statistic("es95"),
    "VaR 99": _statistic("var99"),
    "ES 99": _statistic("es99"),
}
_SPREAD = ("RMS", "90% interval")
_RISK = ("Move", "In price", "VaR 95", "ES 95", "VaR 99", "ES 99")
_MEANINGS = {
    "Median": "Best single guess of the volatility: the outcome is above it half of the time.",
    "Change": "Points that the median moved since the bar before.",
    "RMS": "Root of the expected variance: size positions with this one.",
    "90% interval": "The volatility should end up inside it 9 times in 10.",
    "Trailing": "Volatility of the last 5 days, and its percentile in the asset's own history.",
    "Move": "One standard deviation of the return, up or down. It says nothing of direction.",
    "VaR, ES": "The loss exceeded 5 (or 1) times in 100, and the average loss when it is.",
}


def _names(outcomes: Sequence[Outcome]) -> list[str]:
    """Each asset's ticker, with its source where two assets share one."""
    counts = Counter(outcome.ticker for outcome in outcomes)
    return [f"{each.ticker} ({each.source})" if counts[each.ticker] > 1 else each.ticker for each in outcomes]


def _print_by_asset(outcomes: Sequence[Outcome], cells: dict[str, Cell], *, with_status: bool) -> None:
    rows = []
    for name, outcome in zip(_names(outcomes), outcomes, strict=True):
        forecast = outcome.forecast
        numbers = [cell(forecast, HEADLINE_HORIZON) if forecast else "-" for cell in cells.values()]
        status = [str(forecast.as_of) if forecast else "-", outcome.status] if with_status else []
        rows.append([name, *status, *numbers])
    labels = ["Ticker", "As of", "Status"] if with_status else ["Ticker"]
    print_table([*labels, *cells], rows, range(len(labels)))


def _print_by_horizon(forecast: Forecast) -> None:
    titles = ("Median", *_SPREAD, *_RISK)
    rows = [[str(days), *(_CELLS[title](forecast, days) for title in titles)] for days in forecast.horizons]
    print_table(["Days", *titles], rows, ())


def print_watchlist(outcomes: Sequence[Outcome], forecaster: Forecaster) -> None:
    has_distribution = f"rms_{HEADLINE_HORIZON}" in forecaster.entry.outputs
    titles = ["Median", "Change", *(_SPREAD if has_distribution else ()), "Trailing", "Percentile"]
    checkpoint = "ensemble" if forecaster.seed is None else f"seed {forecaster.seed}"
    print_heading(
        f"Annualised volatility over the next {HEADLINE_HORIZON} trading days "
        f"(model {forecaster.entry.name}, {checkpoint})"
    )
    _print_by_asset(outcomes, {title: _CELLS[title] for title in titles}, with_status=True)
    made = [outcome for outcome in outcomes if outcome.forecast]
    if has_distribution and len(made) == 1 and made[0].forecast:
        print()
        print_heading(f"{made[0].ticker} by horizon, from a close of {made[0].forecast.close:,.6g}")
        _print_by_horizon(made[0].forecast)
    elif has_distribution and made:
        print()
        print_heading(f"Risk over {HEADLINE_HORIZON} days, and median volatility at the other horizons")
        others = {f"{days}d": _median_at(days) for days in forecaster.horizons if days != HEADLINE_HORIZON}
        _print_by_asset(made, {title: _CELLS[title] for title in _RISK} | others, with_status=False)
    print()
    for title, meaning in _MEANINGS.items():
        if has_distribution or title in titles:
            print(f"{title:<14}{meaning}")


_LEADING_COLUMNS = (
    "ticker",
    "status",
    "as_of",
    "age_days",
    "model",
    "checkpoint_seed",
    "forecast_horizon_trading_days",
    "predicted_annualized_volatility",
    "predicted_annualized_volatility_pct",
    "change_since_previous_bar",
    "trailing_5d_volatility",
    "trailing_5d_volatility_pct",
    "trailing_5d_percentile",
    "close",
    "prices",
    "days_per_year",
    "in_sample",
)


def _flat_record(outcome: Outcome) -> dict[str, Any]:
    record = outcome.to_dict()
    record["notes"] = " ".join(record.get("notes", ()))
    for horizon, statistics in record.pop("horizons", {}).items():
        record |= {f"{name}_{horizon}": value for name, value in statistics.items()}
    return {
        key: spreadsheet_text(value) if isinstance(value, str) else value for key, value in record.items()
    }


def print_csv(outcomes: Sequence[Outcome], forecaster: Forecaster) -> None:
    """A row per asset. The columns depend on the model alone, never on which assets failed."""
    outputs = forecaster.entry.outputs
    moves = [
        f"expected_move_{unit}_{horizon}"
        for horizon in forecaster.horizons
        for unit in ("pct", "price")
        if f"rms_{horizon}" in outputs
    ]
    columns = [*_LEADING_COLUMNS, *outputs, *moves, "source", "message", "notes"]
    writer = csv.DictWriter(sys.stdout, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(map(_flat_record, outcomes))
