"""Why a forecast cannot be made, in words that name the date, the cause and the way out."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from volcast.data import Asset, Source, read_series
from volcast.data.tables import one_a_day
from volcast.errors import VolcastError
from volcast.features import FEATURE_SETS, known_before
from volcast.features.windows import MAX_AGE_DAYS
from volcast.release import Manifest, ModelEntry

# Wide enough for any close since 1986, and narrow enough to catch decimals and most price files.
VIX_POINTS = (4.0, 200.0)


def day(date: pd.Timestamp) -> str:
    return date.date().isoformat()


def checked_vix(vix: Any, entry: ModelEntry) -> pd.Series | None:
    """VIX closes if the model reads them, and otherwise None."""
    if not FEATURE_SETS[entry.feature_set].needs_vix:
        return None
    if vix is None:
        raise VolcastError(
            f"The model {entry.name} reads VIX. Give its daily closes with --vix FILE (vix= in Python), "
            "or use a model that does not."
        )
    return vix_closes(vix)


def vix_closes(vix: Any) -> pd.Series:
    """VIX closes by date, in index points, from a Series, a DataFrame or a file."""
    if isinstance(vix, pd.Series) and isinstance(vix.index, pd.DatetimeIndex) and vix.dtype == float:
        closes = one_a_day(vix.set_axis(vix.index.tz_localize(None).normalize()).dropna())
    elif isinstance(vix, pd.Series | pd.DataFrame | str | Path):
        closes = _read_vix(vix.to_frame("Close") if isinstance(vix, pd.Series) else vix)
    else:
        raise VolcastError(f"vix must be a pandas Series of closes by date, not {type(vix).__name__}.")
    low, high = VIX_POINTS
    plausible = closes.between(low, high)
    if len(closes) and plausible.mean() < 0.5:
        raise VolcastError(
            f"These are not VIX closes in index points ({low:g} to {high:g}): a typical value is "
            f"{closes.median():g}. Give 20 for 20%, and check that the file is VIX's."
        )
    # A zero means "unknown", as it does for prices.
    return closes[closes > 0]


def _read_vix(source: Source) -> pd.Series:
    try:
        return read_series(source)
    except VolcastError as error:
        if not re.search("--(date-order|decimal|encoding)", str(error)):
            raise
        raise VolcastError(
            f"{error} But that option is for the bars alone: save the VIX file as UTF-8, "
            "with YYYY-MM-DD dates, commas between values and a decimal point."
        ) from None


def stray_vix(vix: pd.Series, dates: pd.DatetimeIndex) -> np.ndarray:
    """(dates,) True where the close known before the date cannot be VIX's."""
    closes = known_before(vix, dates)
    return (closes < VIX_POINTS[0]) | (closes > VIX_POINTS[1])


def check_vix_close(vix: pd.Series, dates: pd.DatetimeIndex) -> None:
    """Raise if any of `dates` would read an implausible close, or the last has no recent one."""
    if (strays := stray_vix(vix, dates)).any():
        published = vix.index[vix.index < dates[strays][-1]].max()
        low, high = VIX_POINTS
        raise VolcastError(
            f"The VIX close of {day(published)} is {vix[published]:g}, outside {low:g} to {high:g} index "
            "points. Correct it in the VIX file."
        )
    if np.isfinite(known_before(vix, dates[-1:])[0]):
        return
    earlier = vix.index[vix.index < dates[-1]]
    found = f"the latest is from {day(earlier.max())}" if len(earlier) else "there is none"
    raise VolcastError(
        f"A forecast as of {day(dates[-1])} needs a VIX close from the {MAX_AGE_DAYS} days before it, and "
        f"{found}. Give a --vix file that covers that week, or use a model without VIX."
    )


def _volume_refusal(deciding: Asset, entry: ModelEntry, manifest: Manifest) -> str | None:
    lacking = ~(deciding.column("Volume") > 0)
    if not FEATURE_SETS[entry.feature_set].needs_volume or not lacking.any():
        return None
    where = "these bars have none" if lacking.all() else f"{day(deciding.dates[lacking][-1])} has none"
    others = [
        other.name
        for other in manifest.models.values()
        if (features := FEATURE_SETS.get(other.feature_set)) and not features.needs_volume
    ]
    way_out = f"Use --model {others[0]}, which works without it." if others else "Use a file with volume."
    return f"The model {entry.name} needs every bar's volume, and {where}. {way_out}"


def _range_refusal(deciding: Asset, entry: ModelEntry) -> str | None:
    high, low = deciding.column("High"), deciding.column("Low")
    missing = ~((high > 0) & (low > 0))
    lacking = missing | (high <= low)
    if not lacking.any():
        return None
    latest = deciding.dates[missing if missing.any() else lacking][-1]
    return (
        f"The model {entry.name} needs the daily range, and {lacking.sum()} of the last {len(deciding)} bars "
        f"have none (a high or low that is missing or zero, or the two equal), as on {day(latest)}. "
        "Use a file with real High and Low prices."
    )


def refusal(asset: Asset, entry: ModelEntry, manifest: Manifest) -> VolcastError:
    """The reason why the model cannot forecast from the last bar of `asset`."""
    features = FEATURE_SETS[entry.feature_set]
    needed = features.min_bars(entry.window)
    deciding = asset.slice(-features.deciding_bars(entry.window), None)
    if deciding.faults:
        return VolcastError(max(deciding.faults, key=lambda fault: fault.last).message)
    if len(asset) < needed:
        until = f" up to {day(asset.dates[-1])}" if len(asset) else ""
        return VolcastError(
            f"Too few bars: the model {entry.name} needs at least {needed} daily bars, and there are "
            f"{len(asset)}{until}. Use a longer history."
        )
    return VolcastError(
        _volume_refusal(deciding, entry, manifest)
        or _range_refusal(deciding, entry)
        or f"The model {entry.name} gives no finite forecast from the {len(deciding)} bars up to "
        f"{day(asset.dates[-1])}. Check those prices, and the release with `volcast verify --load`."
    )
