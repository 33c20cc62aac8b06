"""One asset's forecast as of one date."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from volcast.errors import VolcastError

HEADLINE_HORIZON = 5
# A weekend with a holiday on either side of it does not make data stale.
STALE_AFTER_DAYS = 5


def _percent(fraction: float) -> float:
    return 100 * fraction


@dataclass(frozen=True)
class Forecast:
    """Volatilities are annualised decimals. Value at risk and expected shortfall are fractional losses.

    Attributes:
        as_of: The date of the last bar used. The forecast is of the trading days after it.
        close: That bar's close.
        adjusted: True if the prices follow the source's adjusted close, False if they are as written.
        days_per_year: 252, or 365 for a market that trades every day.
        in_sample: Whether `as_of` is no later than the model's training cutoff.
        horizons: By horizon in trading days, each statistic that the model has: median, rms, q05 ... es99.
        trailing_5d_percentile: The percentage of the asset's bars whose trailing volatility was no higher.
        previous_median: The five-day median as of the bar before; None if that bar gives no forecast.
        notes: What the reader did to the data, and cautions about the model.
    """

    ticker: str | None
    as_of: datetime.date
    model: str
    checkpoint_seed: int | None
    close: float
    adjusted: bool
    days_per_year: int
    in_sample: bool
    horizons: Mapping[int, Mapping[str, float]]
    trailing_5d_volatility: float
    trailing_5d_percentile: float
    previous_median: float | None
    notes: tuple[str, ...]

    @property
    def median(self) -> float:
        """The five-day median: the forecast to score by absolute error."""
        return self.horizons[HEADLINE_HORIZON]["median"]

    @property
    def change(self) -> float | None:
        """The five-day median less that of the bar before."""
        return None if self.previous_median is None else self.median - self.previous_median

    def expected_move(self, horizon: int = HEADLINE_HORIZON) -> float | None:
        """One standard deviation of the return over `horizon` days, as a fraction; None without an rms."""
        if horizon not in self.horizons:
            raise VolcastError(
                f"There is no {horizon!r}-day forecast. Choose one of: {', '.join(map(str, self.horizons))}."
            )
        rms = self.horizons[horizon].get("rms")
        return None if rms is None else rms * math.sqrt(horizon / self.days_per_year)

    def age_days(self, today: datetime.date | None = None) -> int:
        """Calendar days since the last bar."""
        return ((today or datetime.date.today()) - self.as_of).days

    def stale_warning(self, today: datetime.date | None = None) -> str | None:
        age = self.age_days(today)
        if age <= STALE_AFTER_DAYS:
            return None
        return f"Stale data: the last bar, of {self.as_of}, is {age} days old."

    def _horizon_record(self, horizon: int) -> dict[str, float]:
        record = dict(self.horizons[horizon])
        move = self.expected_move(horizon)
        if move is not None:
            record |= {"expected_move_pct": _percent(move), "expected_move_price": move * self.close}
        return record

    def to_dict(self) -> dict[str, Any]:
        """The forecast as plain JSON values."""
        return {
            "ticker": self.ticker,
            "as_of": self.as_of.isoformat(),
            "model": self.model,
            "checkpoint_seed": self.checkpoint_seed,
            "forecast_horizon_trading_days": HEADLINE_HORIZON,
            "predicted_annualized_volatility": self.median,
            "predicted_annualized_volatility_pct": _percent(self.median),
            "change_since_previous_bar": self.change,
            "trailing_5d_volatility": self.trailing_5d_volatility,
            "trailing_5d_volatility_pct": _percent(self.trailing_5d_volatility),
            "trailing_5d_percentile": self.trailing_5d_percentile,
            "close": self.close,
            "prices": "adjusted" if self.adjusted else "as written",
            "days_per_year": self.days_per_year,
            "in_sample": self.in_sample,
            "horizons": {str(horizon): self._horizon_record(horizon) for horizon in self.horizons},
            "notes": list(self.notes),
        }
