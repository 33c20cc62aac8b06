"""What an asset is called."""

import re
from pathlib import Path

from volcast.data import PRICE_SUFFIXES

_LONGEST_PLAIN_TICKER = 5


def name_of_file(path: str) -> str:
    """What to call an asset that its file does not name: spy.csv.gz gives SPY, and BRK.B.csv BRK.B."""
    name = "stdin" if path == "-" else Path(path).name
    while Path(name).suffix.lower() in PRICE_SUFFIXES:
        name = Path(name).stem
    # Bytes of a file's name that are not text in this locale become question marks.
    name = name.encode(errors="replace").decode()
    return name.upper() if path != "-" and len(name) <= _LONGEST_PLAIN_TICKER else name


def mentions(name: str | None, ticker: str) -> bool:
    """Whether `ticker` is a word of `name`: SPY.US and spy_daily mention SPY, and SPYG does not."""
    pattern = rf"(?<![a-z0-9]){re.escape(ticker)}(?![a-z0-9])"
    return re.search(pattern, name or "", re.IGNORECASE) is not None
