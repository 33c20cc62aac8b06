import pandas as pd
import pytest

from volcast.backtest.verdict import judge

AHEAD, LEVEL, BEHIND = (-2, -3, -1), (-0.5, -1.5, 0.5), (2, 1, 3)


def comparisons(mae, qlike, gjr=AHEAD):
    rows = [("mae", "gjr", *gjr), ("mae", "har", *mae), ("qlike", "gjr", *AHEAD), ("qlike", "har", *qlike)]
    return pd.DataFrame(rows, columns=["loss", "baseline", "difference", "low", "high"])


@pytest.mark.parametrize(
    ("table", "kind", "words"),
    [
        (comparisons(AHEAD, AHEAD), "better", "better than every baseline on MAE and QLIKE"),
        (comparisons(LEVEL, LEVEL), "no better", "no better than HAR on MAE and QLIKE"),
        (
            comparisons(AHEAD, LEVEL),
            "mixed",
            "better than every baseline on MAE, and no better than HAR on QLIKE",
        ),
        (comparisons(LEVEL, BEHIND), "worse", "no better than HAR on MAE, and worse than HAR on QLIKE"),
        (comparisons(AHEAD, AHEAD, gjr=(-1, -2, 0))[:2], "no better", "no better than GJR-GARCH on MAE"),
        (comparisons(LEVEL, AHEAD, gjr=(0.1, -1, 1))[:2], "no better", "no better than GJR-GARCH on MAE"),
    ],
)
def test_better_needs_every_interval_below_zero(table, kind, words):
    verdict = judge("pooled", table, 1250)
    assert (verdict.kind, verdict.sentence) == (kind, f"Over 1,250 anchors, pooled was {words}.")


def test_a_verdict_needs_250_anchors():
    kinds = [judge("pooled", comparisons(AHEAD, AHEAD), anchors).kind for anchors in (249, 250)]
    assert kinds == ["too little data", "better"]


def test_an_in_sample_win_says_that_it_is_no_evidence():
    assert "in-sample" in judge("pooled", comparisons(AHEAD, AHEAD), 300, in_sample=True).sentence
