import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier

from shmlib.evaluation.placebo import (
    average_scores,
    compute_placebo_score,
    exchange_labels,
    shuffle_within_folds,
)
from shmlib.evaluation.scores import Score
from shmlib.evaluation.splits import make_group_folds, make_random_folds

GROUPS = np.arange(12).repeat(6)
LABELS = GROUPS % 2


def test_compute_placebo_score_detects_leakage_of_random_folds():
    model, X = KNeighborsClassifier(1), GROUPS[:, None]
    score = compute_placebo_score(model, X, LABELS, GROUPS, lambda y: make_random_folds(y, 3, 0), 2)
    assert (score.value, score.groups) == (1, 12)


def test_compute_placebo_score_of_majority_vote_is_chance():
    def make_folds(y):
        return make_group_folds(y, GROUPS, 3, 0)

    assert compute_placebo_score(DummyClassifier(), GROUPS, LABELS, GROUPS, make_folds).value == 0.5


def test_exchange_labels_removes_share_of_each_group(rng):
    groups, shares = np.arange(200).repeat(10), rng.uniform(size=200)
    labels = rng.uniform(size=2000) < shares[groups]
    exchanged = exchange_labels(labels, groups, rng)
    assert exchanged.sum() == labels.sum()
    assert abs(np.corrcoef(exchanged.reshape(200, 10).mean(axis=1), shares)[0, 1]) < 0.2


def test_shuffle_within_folds_keeps_label_counts_of_each_fold(rng):
    folds = make_group_folds(LABELS, GROUPS, 3, 0)
    shuffled = shuffle_within_folds(LABELS, GROUPS, folds, rng)
    assert (shuffled != LABELS).any()
    assert not np.ptp(shuffled.reshape(12, 6), axis=1).any()
    assert [shuffled[test].mean() for _, test in folds] == [0.5] * 3


def test_shuffle_within_folds_rejects_test_set_with_one_label(rng):
    with pytest.raises(ValueError, match="fold 0 has only one"):
        shuffle_within_folds(LABELS, GROUPS, [(np.arange(6, 72), np.arange(6))], rng)


def test_average_scores_averages_values_and_limits():
    scores = [Score(0.25, 0, 0.5, 0.5, 8), Score(0.75, 0.5, 1, 0.5, 8)]
    assert average_scores(scores) == Score(0.5, 0.25, 0.75, 0.5, 8)
