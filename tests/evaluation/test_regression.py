import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

from shmlib import audit
from shmlib.evaluation.regression import make_regression_folds, score_errors

GROUPS = np.arange(40).repeat(5)
OPTIONS = {"folds": 2, "permutations": 19, "n_jobs": 1}


def test_audit_gives_regressor_error_beside_constant(rng):
    y = rng.normal(10, 3, 40)[GROUPS] + rng.normal(0, 0.1, 200)
    X = (y + rng.normal(0, 1, 200))[:, None]
    result = audit(LinearRegression(), X, y, GROUPS, **OPTIONS)
    cv = make_regression_folds(GROUPS, 2, 0)
    expected = [
        root_mean_squared_error(y, cross_val_predict(model, X, y, cv=cv))
        for model in (LinearRegression(), DummyRegressor())
    ]
    assert [result.held_out.value, result.held_out.chance] == pytest.approx(expected)
    assert result.supported
    assert result.placebo.value == pytest.approx(result.placebo.chance, rel=0.1)
    assert f"a constant    {expected[1]:.3g}" in str(result)
    assert result.plot().get_ylabel() == "Root-mean-square error"


def test_audit_reports_leakage_of_regressor(rng):
    X = rng.normal(size=(40, 3))[GROUPS] + rng.normal(0, 0.01, (200, 3))
    result = audit(KNeighborsRegressor(1), X, rng.normal(size=40)[GROUPS], GROUPS, permutations=19)
    assert result.verdict == "nothing found"
    assert "The random split leaks" in str(result)


@pytest.mark.parametrize("is_related", [False, True])
def test_audit_tells_relation_from_common_drift(is_related, rng):
    trend = np.arange(40) / 4
    y = trend + rng.normal(0, 0.5, 40)
    X = ((y if is_related else trend) + rng.normal(0, 0.3, 40))[GROUPS, None]
    result = audit(LinearRegression(), X, y[GROUPS], GROUPS, **OPTIONS)
    assert result.verdict == ("supported" if is_related else "confounded with time")


def test_score_errors_interval_covers_true_error(rng):
    cv, covered_count = make_regression_folds(GROUPS, 2, 0), 0
    for _ in range(300):
        errors = 0.8 * rng.normal(size=40)[GROUPS] + 0.6 * rng.normal(size=200)
        score = score_errors(np.zeros(200), errors, GROUPS, cv)
        covered_count += score.low < 1 < score.high
    assert 0.9 < covered_count / 300 < 0.99


def test_audit_rejects_targets_that_do_not_suit_model(rng):
    X = rng.normal(size=(200, 1))
    with pytest.raises(ValueError, match="200 distinct numbers, but the model is not tagged"):
        audit(LogisticRegression(), X, rng.normal(size=200), GROUPS)
    with pytest.raises(ValueError, match="A regressor needs finite numbers"):
        audit(LinearRegression(), X, np.array(["a", "b"])[GROUPS % 2], GROUPS)
