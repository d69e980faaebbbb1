import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.svm import OneClassSVM

from shmlib import ModalDetector, audit
from shmlib.evaluation.one_class import encode_damage

GROUPS = np.arange(24).repeat(50)
LABELS = np.array(["Healthy", "loose bolt", "Healthy", "crack"])[GROUPS % 4]
OPTIONS = {"folds": 2, "permutations": 19, "n_jobs": 1}


class ThresholdDetector(BaseEstimator):
    """Flag values that are 1.645 standard deviations above the training mean."""

    def fit(self, X):
        self.limit_ = X.mean() + 1.645 * X.std()
        return self

    def predict(self, X):
        return X[:, 0] > self.limit_


def test_audit_gives_detector_rates_of_normal_distribution(rng):
    X = rng.normal(size=(1200, 1)) + 2.927 * (LABELS != "Healthy")[:, None]
    result = audit(ThresholdDetector(), X, LABELS, GROUPS, healthy="Healthy", **OPTIONS)
    assert result.false_alarm_rate.value == pytest.approx(0.05, abs=0.025)
    assert result.detection_rate.value == pytest.approx(0.9, abs=0.04)
    assert result.placebo.value == pytest.approx(0.5, abs=0.06)
    assert result.supported
    assert f"false alarms  {result.false_alarm_rate}" in str(result)


@pytest.mark.parametrize(("shift", "verdict"), [(0, "nothing found"), (4, "supported")])
def test_audit_recognises_scikit_learn_detector(shift, verdict, rng):
    X = rng.normal(size=(1200, 2)) + shift * (LABELS != "Healthy")[:, None]
    result = audit(OneClassSVM(nu=0.1), X[::5], LABELS[::5], GROUPS[::5], **OPTIONS)
    assert result.verdict == verdict


def test_modal_detector_is_tagged_as_detector():
    assert ModalDetector().__sklearn_tags__().estimator_type == "outlier_detector"


@pytest.mark.parametrize("labels", [[1, -1], [0, 1], [False, True], ["intact", "a"]], ids=str)
def test_encode_damage_infers_healthy_label(labels):
    assert encode_damage(np.array(labels), None).tolist() == [0, 1]


def test_encode_damage_rejects_unknown_healthy_label():
    with pytest.raises(ValueError, match=r"healthy must be one of \['a', 'b'\]; got None"):
        encode_damage(np.array(["a", "b"]), None)


def test_audit_rejects_predictions_that_are_not_labels(rng):
    class NumberingClassifier(DummyClassifier):
        def predict(self, X):
            return np.zeros(len(X), int)

    for model in (KMeans(2), NumberingClassifier()):
        with pytest.raises(ValueError, match="not among the labels"):
            audit(model, rng.normal(size=(1200, 1)), LABELS, GROUPS)
