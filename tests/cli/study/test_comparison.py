import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from shmlib.cli.study.comparison import compare_candidates
from shmlib.evaluation.splits import make_group_folds


class CountingClassifier(LogisticRegression):
    fit_count = 0

    def fit(self, X, y):
        CountingClassifier.fit_count += 1
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("fast_gap", "slow_gap", "expected_method", "expected_fit_count"),
    [(0, 20, "slow", 5 * 4), (2.5, 0, "fast", 5 * 2), (20, 20, "fast", 5)],
)
def test_compare_candidates_stops_slow_method_unless_better(
    fast_gap, slow_gap, expected_method, expected_fit_count, rng
):
    labels, groups, CountingClassifier.fit_count = np.arange(200) % 2, np.arange(200), 0
    fast, slow = ([rng.normal(gap * labels)[:, None]] * 5 for gap in (fast_gap, slow_gap))
    candidates = {"fast": (LogisticRegression(), fast), "slow": (CountingClassifier(), slow)}
    result = compare_candidates(
        candidates, ["fast"], labels, groups, make_group_folds(labels, groups, 5, 0), 3, 0
    )
    assert result.selected_methods == [expected_method] * 5
    assert CountingClassifier.fit_count == expected_fit_count
    assert (result.scores["slow"].value > 0.9) == (slow_gap > 0)
