"""The options that several commands share, declared once.

Use them as annotations: `def backtest(files: Files = None, model: Model = None, sample: Sample = False)`.
"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from volcast.data import ReadOptions


class OutputFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


class Runtime(StrEnum):
    ONNX = "onnx"
    KERAS = "keras"


Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="FILE|FOLDER", help="Files of daily bars, folders of them, or - for standard input."
    ),
]
Tickers = Annotated[
    list[str] | None,
    typer.Option(
        "--ticker",
        metavar="T",
        help="With a file, names the asset or picks it from several. Without one, downloads it. Repeatable.",
    ),
]
Sample = Annotated[
    bool, typer.Option("--sample", help="Use the S&P 500 bars (1999-2018) that ship with arch.")
]
Model = Annotated[
    str | None,
    typer.Option("--model", metavar="NAME", help="A model of the release, in place of its default."),
]
Seed = Annotated[
    int | None, typer.Option("--seed", metavar="N", help="One seed's checkpoint, in place of the ensemble.")
]
ReleaseSource = Annotated[
    str | None,
    typer.Option("--release", metavar="DIR|hf://ID[@REV]", help="A release, in place of the bundled one."),
]
Vix = Annotated[
    Path | None,
    typer.Option(
        "--vix",
        metavar="FILE",
        help="VIX closes, for a model that reads them. Downloaded along with a ticker.",
    ),
]
Format = Annotated[OutputFormat, typer.Option("--format", help="How to print the result.")]
RuntimeChoice = Annotated[
    Runtime, typer.Option("--runtime", help="keras runs the .keras file itself, and needs the train extra.")
]

DateOrder = Annotated[
    str | None,
    typer.Option("--date-order", metavar="dmy|mdy|ymd", help="How to read dates that the file leaves open."),
]
Decimal = Annotated[
    str | None, typer.Option("--decimal", metavar=".|,", help="The decimal mark, if the file leaves it open.")
]
Encoding = Annotated[
    str | None, typer.Option("--encoding", metavar="NAME", help="The text encoding, in place of detection.")
]
Splits = Annotated[
    list[str] | None,
    typer.Option(
        "--split",
        metavar="DATE=RATIO",
        help="Adjust for a split: 2024-10-28=2 or 2024-10-28=3:2. Repeatable.",
    ),
]
RealMoves = Annotated[
    list[str] | None,
    typer.Option(
        "--real-move", metavar="DATE|all", help="A gap that looks like a split was real. Repeatable."
    ),
]
LastBarFinal = Annotated[
    bool, typer.Option("--last-bar-final", help="Keep a last bar dated today: its market has closed.")
]


def read_options(
    date_order: str | None,
    decimal: str | None,
    encoding: str | None,
    splits: list[str] | None,
    real_moves: list[str] | None,
    last_bar_final: bool = False,
) -> "ReadOptions":
    """The reader's options, from DateOrder, Decimal, Encoding, Splits, RealMoves and LastBarFinal."""
    from volcast.data import ReadOptions

    return ReadOptions.from_text(date_order, decimal, encoding, splits, real_moves, last_bar_final)


Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask cluster, not on local cores.")
]
