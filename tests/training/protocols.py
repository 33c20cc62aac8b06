"""A user's own folder of simulated files, with a protocol beside them."""

from volcast.data import simulate

PROTOCOL = """
format_version = 1
name = "mine"
feature_set = "reference"

[data]
folder = "prices"
files = ["*.csv"]
cutoff = 2003-12-31

[[folds]]
first = 2003-01-01
last = 2003-12-20

[fit]
seeds = [42]
epochs = 2

[[candidates]]
name = "small"
architecture = "gru"
window = 5
options = { units = 4 }
"""


def simulated_bars(seed=0):
    return simulate(1300, seed, start="2000-01-03").bars


def write_protocol(folder, text=PROTOCOL, **bars_by_ticker):
    (folder / "prices").mkdir(parents=True, exist_ok=True)
    for ticker, bars in (bars_by_ticker or {"AAA": simulated_bars()}).items():
        bars.to_csv(folder / "prices" / f"{ticker}.csv")
    (folder / "mine.toml").write_text(text)
    return folder / "mine.toml"
