import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from volcast.evaluation.classification import auc, auc_gain, auc_interval, best_threshold, score_classifier

LABELS = np.array([1, 1, 1, 0, 0, 0, 0, 0])
PROBABILITIES = np.array([0.9, 0.6, 0.3, 0.7, 0.3, 0.2, 0.1, 0.1])


def noisy(rows, seed=0):
    random = np.random.default_rng(seed)
    labels = random.random(rows) < 0.3
    return labels, labels + random.standard_normal(rows)


def test_scores_match_values_worked_by_hand():
    scores = score_classifier(LABELS, PROBABILITIES)
    assert scores.auc.estimate == pytest.approx((5 + 4 + 3.5) / 15)
    assert (scores.accuracy, scores.recall, scores.f1) == pytest.approx((6 / 8, 2 / 3, 2 / 3))
    assert scores.brier == pytest.approx((0.01 + 0.16 + 0.49 + 0.49 + 0.09 + 0.04 + 0.01 + 0.01) / 8)
    assert not scores.collapsed


def test_always_saying_no_is_accurate_but_collapsed():
    scores = score_classifier(LABELS, np.full(8, 0.3))
    assert (scores.accuracy, scores.f1, scores.auc.estimate, scores.collapsed) == (5 / 8, 0, 0.5, True)


def test_one_class_has_no_auc():
    interval = auc_interval(np.ones(50), np.linspace(0, 1, 50))
    assert np.isnan([interval.estimate, interval.low, interval.high]).all()


def test_auc_agrees_with_scikit_learn_under_ties():
    labels, scores = noisy(500)
    assert auc(labels, scores.round()) == pytest.approx(roc_auc_score(labels, scores.round()))


@pytest.mark.parametrize("rows", [300, 3000])
def test_the_interval_is_as_wide_as_delongs(rows):
    labels, scores = noisy(rows)
    wins = scores[labels][:, None] > scores[~labels]
    error = np.sqrt(wins.mean(axis=1).var() / labels.sum() + wins.mean(axis=0).var() / (~labels).sum())
    interval = auc_interval(labels, scores)
    assert interval.high - interval.low == pytest.approx(2 * 1.96 * error, rel=0.12)


def test_copies_within_a_group_do_not_narrow_the_interval():
    labels, scores = noisy(100)
    copies = np.repeat(np.arange(100), 9)
    single, grouped = auc_interval(labels, scores), auc_interval(labels[copies], scores[copies], copies)
    assert (grouped.low, grouped.high) == pytest.approx((single.low, single.high))


def test_overlapping_outcomes_widen_the_interval():
    labels, scores = (np.repeat(array, 10) for array in noisy(100))
    independent, dated = auc_interval(labels, scores), auc_interval(labels, scores, horizon=10)
    assert dated.high - dated.low > 1.5 * (independent.high - independent.low)


def test_a_gain_is_paired():
    labels, scores = noisy(400)
    same = auc_gain(labels, scores, 2 * scores)
    assert (same.low, same.estimate, same.high) == (0, 0, 0)
    assert auc_gain(labels, scores, noisy(400, seed=1)[1]).low > 0


def test_the_best_threshold_maximises_f1():
    assert best_threshold(LABELS, PROBABILITIES) == 0.3  # F1 is 6/8 there, and 4/6 at 0.6.
