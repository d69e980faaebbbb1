"""Tabular estimators pass scikit-learn's checks, and the others follow its conventions."""

import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.utils.estimator_checks import check_estimator

from shmlib import imaging, modal, models, monitoring
from shmlib.models.rbm import RBM
from shmlib.papers.underwater import StandardSampleSOM
from tests.support import simulate_resonance

TABULAR_ESTIMATORS = [
    models.DBNClassifier((16,), 1, 30, 0.01, random_state=0),
    models.PCADiscriminant(),
    models.NetworkClassifier("BP", 16, 20, learning_rate=0.02, random_state=0),
    models.SOMClassifier(steps=2000),
    monitoring.FrequencyClassifier(),
    monitoring.NeighbourNovelty(),
    monitoring.TemperatureCorrection(),
    imaging.SurfaceClassifier(),
    RBM(8, epochs=2),
    StandardSampleSOM(2, 2, 2000, radius=1, random_state=0),
]
EXPORTED_ESTIMATOR_CLASSES = [
    member
    for package in (imaging, modal, models, monitoring)
    for _, member in inspect.getmembers(package, inspect.isclass)
    if issubclass(member, BaseEstimator)
]


@pytest.mark.slow
@pytest.mark.parametrize("model", TABULAR_ESTIMATORS, ids=lambda model: type(model).__name__)
def test_estimator_passes_sklearn_checks(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("estimator_class", EXPORTED_ESTIMATOR_CLASSES)
def test_estimator_clones_and_takes_y_second(estimator_class):
    assert list(inspect.signature(estimator_class.fit).parameters)[2] == "y"
    parameters = inspect.signature(estimator_class).parameters.values()
    model = estimator_class(*(models.PCADiscriminant() for p in parameters if p.default is p.empty))
    assert repr(clone(model)) == repr(model)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator_class", "shift", "expected"),
    [(modal.ModalClassifier, 0.05, 1), (monitoring.ModalDetector, 0, -1)],
)
def test_modal_estimator_accepts_records_of_unequal_length(estimator_class, shift, expected, rng):
    labels = np.arange(20) % 2
    records = [simulate_resonance(rng, 1 - shift * k, rng.integers(2000, 3000)) for k in labels]
    model = pickle.loads(pickle.dumps(estimator_class(fs=100).fit(records, labels)))
    assert_array_equal(model.predict([simulate_resonance(rng, 0.95)]), [expected])
    with pytest.raises(ValueError, match="fs="):
        estimator_class().fit(records, labels)
