"""What the commands that take many assets have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from volcast.cli.console import note

if TYPE_CHECKING:
    import pandas as pd

    from volcast.forecast import Forecaster

EXIT_SOME_FAILED = 3


def read_vix(
    forecaster: "Forecaster", path: Path | None, files: Sequence[str] | None, sample: bool
) -> "pd.Series | None":
    from volcast.forecast.sources import vix_for

    closes = vix_for(forecaster, path, files, sample)
    if path is not None and closes is None:
        note(f"Note: The model {forecaster.entry.name} does not read VIX, so --vix is ignored. See --model.")
    return closes


def exit_on_failures(failures: int, assets: int) -> None:
    if failures:
        raise typer.Exit(EXIT_SOME_FAILED if failures < assets else 1)
