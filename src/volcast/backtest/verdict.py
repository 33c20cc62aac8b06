"""The backtest's answer in one sentence."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from volcast.baselines import BASELINES

FEWEST_ANCHORS = 250
LOSS_LABELS = {"mae": "MAE", "qlike": "QLIKE"}

Kind = Literal["better", "mixed", "no better", "worse", "too little data"]


@dataclass(frozen=True)
class Verdict:
    """`better` needs every interval below zero, on each loss judged; `mixed` has that on one of two."""

    kind: Kind
    sentence: str


def judge(
    model: str, comparisons: pd.DataFrame, anchors: int, in_sample: bool = False, short_fits: bool = False
) -> Verdict:
    """The verdict from the rows of `compare` for the losses that are to decide it.

    Args:
        in_sample, short_fits: Reasons to doubt a win, which the sentence then gives.
    """
    if anchors < FEWEST_ANCHORS:
        sentence = (
            f"Too little data: a verdict needs {FEWEST_ANCHORS} scored anchors, and this has {anchors}."
        )
        return Verdict("too little data", sentence)
    losses_by_finding: dict[tuple[Kind, str], list[str]] = {}
    for loss, rows in comparisons.groupby("loss", sort=False):
        losses_by_finding.setdefault(_finding(rows), []).append(LOSS_LABELS[str(loss)])
    clauses = [
        f"{kind} than {rival} on {' and '.join(losses)}"
        for (kind, rival), losses in losses_by_finding.items()
    ]
    kinds = {kind for kind, _ in losses_by_finding}
    overall: Kind = "worse" if "worse" in kinds else "no better"
    if "better" in kinds:
        overall = "better" if len(kinds) == 1 else "mixed"
    doubts = ["the dates include in-sample ones"] * in_sample + [
        "the baselines had little history"
    ] * short_fits
    caveat = f"; {' and '.join(doubts)}, so this is no evidence of skill" if doubts else ""
    return Verdict(overall, f"Over {anchors:,} anchors, {model} was {', and '.join(clauses)}{caveat}.")


def _finding(rows: pd.DataFrame) -> tuple[Kind, str]:
    """For one loss: how the model stands, and against the strongest baseline of which that is true."""
    unbeaten, ahead = rows[~(rows["high"] < 0)], rows[rows["low"] > 0]
    if unbeaten.empty:
        return "better", "every baseline"
    rivals = unbeaten if ahead.empty else ahead
    strongest = str(rivals["baseline"].iloc[rivals["difference"].argmax()])
    label = BASELINES[strongest].label.removeprefix("Range ").replace("Persistence", "persistence")
    return "no better" if ahead.empty else "worse", label
