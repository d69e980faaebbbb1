import numpy as np
import pytest
from scipy import stats

from shmlib.evaluation.scores import balanced_score


def test_interval_lies_between_jeffreys_and_clopper_pearson():
    score = balanced_score(np.ones(40), np.arange(40) < 30)
    exact = stats.binomtest(30, 40).proportion_ci()
    low, high = stats.beta.ppf([0.025, 0.975], 30.5, 10.5)
    assert exact.low < score.low < low
    assert high < score.high < exact.high


def test_interval_ignores_duplicates_within_groups(rng):
    truth, predicted = rng.integers(2, size=(2, 30))
    original = balanced_score(truth, predicted)
    duplicated = balanced_score(truth.repeat(100), predicted.repeat(100), np.arange(30).repeat(100))
    assert (duplicated.low, duplicated.high) == pytest.approx(
        (original.low, original.high), abs=0.005
    )


def simulate_score(rng, groups, recalls, rows=1, correlation=0.0, shared=False):
    """Score groups with beta-distributed recalls. With `shared`, each holds every class."""
    truth, is_correct, group_ids = [], [], []
    shared_quantiles = rng.uniform(size=max(groups))
    for label, (count, recall) in enumerate(zip(groups, recalls, strict=True)):
        group_recalls = np.full(count, recall)
        if correlation:
            concentration = 1 / correlation - 1
            quantiles = shared_quantiles if shared else rng.uniform(size=count)
            group_recalls = stats.beta.ppf(
                quantiles, recall * concentration, (1 - recall) * concentration
            )
        group = np.arange(count).repeat(rng.integers(1 + rows // 4, rows + 1, count))
        truth += [label] * len(group)
        is_correct += list(rng.uniform(size=len(group)) < group_recalls[group])
        group_ids += list(group + (0 if shared else 1000 * label))
    return balanced_score(truth, np.where(is_correct, truth, -1), group_ids)


DESIGNS = {
    "few damaged files": ((120, 4), (0.98, 0.8)),
    "chance-level minority recall": ((120, 4), (0.95, 0.5)),
    "three files a class": ((3, 3), (0.9, 0.9)),
    "six small classes": ((5,) * 6, (0.97,) * 6),
    "three groups a class": ((3, 3), (0.8, 0.7), 40, 0.2),
    "high intraclass correlation": ((20, 5), (0.9, 0.85), 40, 0.9),
    "rare clustered errors": ((13, 12), (0.97, 0.97), 100, 0.3),
    "correlated classes": ((8,) * 4, (0.75,) * 4, 10, 0.3, True),
}


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_interval_has_nominal_coverage(design, rng):
    scores = [simulate_score(rng, *design) for _ in range(600)]
    assert np.mean([s.low <= np.mean(design[1]) <= s.high for s in scores]) >= 0.93


def test_interval_is_wide_for_small_class_without_errors():
    truth = np.arange(203) < 3
    assert balanced_score(truth, truth).low < 0.75


def test_interval_is_narrow_for_independent_errors():
    weeks = np.arange(25).repeat(100)
    truth = weeks < 13
    is_error = np.arange(2500) % 333 == 0
    assert balanced_score(truth, truth ^ is_error, weeks).low > 0.97
