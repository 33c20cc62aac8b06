"""What a walk-forward run is asked to do, and where its data comes from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from volcast.data import DEFAULT_OPTIONS, ReadOptions
from volcast.errors import VolcastError

MODES = ("expanding", "rolling")
EXTRA_INPUTS = ("rsi", "vix", "slope")
LIMITS = {
    "lookback": (2, 260),
    "horizon": (1, 63),
    "step": (1, 1_000_000),
    "window": (250, 1_000_000),
    "epochs": (1, 1000),
    "seed": (0, 2**31 - 1),
    "regimes": (2, 4),
}


def check_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise VolcastError(f"--{option} cannot be {value!r}. Choose from: {', '.join(choices)}.")


@dataclass(frozen=True)
class Source:
    """A file, a ticker to download or the sample; with none of them, the simulation.

    Attributes:
        vix, slope: Files of VIX closes and of the yield-curve slope.
        until: The last date to use, as YYYY-MM-DD.
    """

    file: str | None = None
    ticker: str | None = None
    sample: bool = False
    vix: Path | None = None
    slope: Path | None = None
    until: str | None = None
    reading: ReadOptions = DEFAULT_OPTIONS


@dataclass(frozen=True)
class Options:
    """The settings of a run. The task chooses those left at None. Lengths are in bars.

    Attributes:
        step: Bars from one refit to the next.
        window: Bars before the first test date. A rolling run always trains on that many.
        inputs: Those of EXTRA_INPUTS that the network also reads.
        regimes: Also train one specialist for each of this many regimes, and mix them.
        loss: One of the task's training losses.
        network: Options for the architecture, such as `units`.
    """

    task: str = "vol"
    model: str = "gru"
    mode: str = "expanding"
    lookback: int = 20
    horizon: int | None = None
    step: int | None = None
    window: int | None = None
    epochs: int | None = None
    seed: int = 0
    inputs: tuple[str, ...] = ()
    regimes: int | None = None
    loss: str | None = None
    network: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_choice("mode", self.mode, MODES)
        for name in self.inputs:
            check_choice("input", name, EXTRA_INPUTS)
        for name, (least, most) in LIMITS.items():
            value = getattr(self, name)
            if value is not None and not least <= value <= most:
                raise VolcastError(f"--{name} must be from {least:,} to {most:,}, not {value:,}.")
