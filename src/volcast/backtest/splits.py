"""The parts into which the holdout is cut: asset classes, years, crises, and calm or wild starts."""

from collections.abc import Iterator, Sequence

import numpy as np

from volcast.backtest.scored import Scored

EPISODES = {
    "February to March 2020": ["2020-02-01", "2020-03-31"],
    "April 2025": ["2025-04-01", "2025-04-30"],
}
THIRDS = ("low", "middle", "high")


def parts(scored: Scored, split: str, labels: Sequence[str] = ()) -> Iterator[tuple[str, np.ndarray]]:
    """Each part's name and rows, for the parts of `split` that have any.

    Args:
        labels: For the splits "class" and "asset", each asset's class or ticker.
    """
    outcomes = scored.outcomes
    if split == "episode":
        masks = {name: outcomes["date"].between(*dates) for name, dates in EPISODES.items()}
    elif split == "third":
        # Ranked within each asset, or the thirds would only sort bonds from coins.
        rank = outcomes.groupby("asset")["trailing_volatility"].rank(pct=True)
        masks = {name: np.ceil(3 * rank) == third for third, name in enumerate(THIRDS, start=1)}
    else:
        names = (
            outcomes["date"].dt.year.astype(str)
            if split == "year"
            else outcomes["asset"].map(dict(enumerate(labels)))
        )
        masks = {name: names == name for name in sorted(set(names))}
    return ((name, mask.to_numpy()) for name, mask in masks.items() if mask.any())
