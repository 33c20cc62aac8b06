"""volcast train"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from volcast.cli import options
from volcast.cli.console import print_table
from volcast.errors import require_extra

if TYPE_CHECKING:
    from volcast.training.recipe import Outcome


def _print_outcome(outcome: "Outcome", out: Path) -> None:
    if outcome.trials:
        metric = {"mae": "Validation MAE", "har_ratio": "Loss ratio to HAR"}
        header = [
            "Candidate",
            "Features",
            "Parameters",
            "Epochs",
            metric[outcome.source.protocol.selection.metric],
        ]
        rows = [
            [
                trial.name,
                trial.feature_set,
                f"{trial.parameters:,}",
                str(trial.epochs),
                "failed: constant" if trial.collapsed else f"{trial.score:.5f}",
            ]
            for trial in outcome.trials
        ]
        print_table(header, rows, text_columns=(0, 1))
    names = ", ".join(model.name for model in outcome.models)
    evidence = (
        "Its holdout scores are" if outcome.source.protocol.holdout else "It has no holdout, as it says"
    )
    print(f"Froze {names} in the release at {out}. {evidence} in {out / 'MODEL_CARD.md'}.")


def train(
    protocol: Annotated[Path, typer.Argument(help="A protocol in TOML, such as training/short.toml.")],
    out: Annotated[Path, typer.Option(help="The release folder to create or to update.")],
    scheduler: options.Scheduler = None,
) -> None:
    """Select, fit, freeze and score the models of a protocol."""
    require_extra("train", "volcast train")
    from volcast.training.protocol import read_toml

    if read_toml(protocol)[0].get("task") == "breaks":
        from volcast.pipeline.breaks import train_breaks

        print(train_breaks(protocol, out, scheduler))
        return
    from volcast.pipeline.train import train_release

    _print_outcome(train_release(protocol, out, scheduler), out)
