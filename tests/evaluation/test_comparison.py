import numpy as np
import pytest
from sklearn.neighbors import NearestCentroid

from benchmarks.paired_coverage import measure_coverage
from shmlib.evaluation.comparison import (
    compare_methods,
    compute_paired_difference,
    compute_sign_test,
)
from shmlib.evaluation.scores import balanced_score
from shmlib.evaluation.splits import make_group_folds
from shmlib.models.discriminant import PCADiscriminant


def test_compute_paired_difference_is_narrower_where_methods_fail_on_same_groups(rng):
    groups = np.arange(24).repeat(10)
    truth = groups % 2
    first = truth ^ (groups < 6)
    second = np.where(rng.uniform(size=240) < 0.1, 1 - truth, first)
    gain = compute_paired_difference(truth, first, second, groups)
    unpaired = balanced_score(truth, first, groups)
    assert gain.high - gain.low < 0.6 * (unpaired.high - unpaired.low)


def test_compute_paired_difference_detects_gain_of_flawless_method(rng):
    groups = np.arange(24).repeat(40)
    truth, is_wrong = groups % 2, rng.permutation(960) < 99
    gain = compute_paired_difference(truth, truth, truth ^ is_wrong, groups)
    assert gain.value == pytest.approx(0.103, abs=1e-3)
    assert gain.low > 0.02
    assert (gain.won, gain.tied, gain.lost) == (len(set(groups[is_wrong])), 24 - gain.won, 0)
    loss = compute_paired_difference(truth, truth ^ is_wrong, truth, groups)
    assert (loss.low, loss.high, loss.lost) == (-gain.high, -gain.low, gain.won)


def test_compute_paired_difference_of_identical_predictions(rng):
    groups = np.arange(24).repeat(10)
    predicted = rng.integers(2, size=240)
    gain = compute_paired_difference(groups % 2, predicted, predicted, groups)
    assert str(gain) == "+0.0 (-10.9 to +10.9; 24 groups: 0 won, 24 tied, 0 lost)"


def test_compute_sign_test_matches_binomial_probabilities():
    p_values = [compute_sign_test(*counts) for counts in [(11, 0), (1, 4), (0, 0)]]
    assert p_values == pytest.approx([2 / 2**11, 2 * 6 / 32, 1])


def test_compute_paired_difference_equals_difference_of_balanced_scores(rng):
    truth, first, second = rng.choice(3, (3, 300), p=[0.7, 0.2, 0.1])
    groups = rng.integers(15, size=300)
    expected = balanced_score(truth, first).value - balanced_score(truth, second).value
    assert compute_paired_difference(truth, first, second, groups).value == pytest.approx(expected)


@pytest.mark.parametrize("group_count", [6, 24, 60])
@pytest.mark.parametrize("errors", ["scattered", "clustered", "entire groups"])
def test_compute_difference_interval_has_coverage(group_count, errors, rng):
    setting = group_count, 2, "one label, unequal sizes", (1, 0.9), (errors, errors)
    assert measure_coverage(*setting, rng) >= 0.93


def test_compare_methods_placebo_is_at_chance_for_separable_labels(rng):
    groups = np.arange(25).repeat(2)
    labels = groups // 5
    methods = {"flawless": (NearestCentroid(), np.eye(5)[labels] + rng.normal(0, 0.01, (50, 5)))}
    folds = make_group_folds(labels, groups, 5, 0)
    row = compare_methods(methods, labels, groups, folds, n_permutations=10).loc["flawless"]
    assert row["held out"].value == 1
    assert row.placebo.value == pytest.approx(0.2, abs=0.07)
    assert row.placebo.low < 0.2 < row.placebo.high


def test_compare_methods_reports_gain_and_placebo(rng):
    labels, groups = np.arange(200) % 2, np.arange(200)
    noise = rng.normal(size=(200, 2))
    methods = {
        "uninformative": (PCADiscriminant(), noise),
        "informative": (PCADiscriminant(), noise + 4 * labels[:, None]),
    }
    table = compare_methods(methods, labels, groups, make_group_folds(labels, groups, 4, 0))
    assert np.isnan(table.gain.uninformative)
    assert table.gain.informative.low > 0.3
    assert all(score.low < 0.5 for score in table.placebo)
