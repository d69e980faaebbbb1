import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier

from shmlib.models import PCADiscriminant, SoftVotingClassifier


def test_soft_voting_classifies_records_of_unequal_length(rng):
    labels = np.arange(12) % 2
    records = [rng.normal(label, 1, (rng.integers(20, 40), 6)) for label in labels]
    model = SoftVotingClassifier(PCADiscriminant(), n_components=3).fit(records[:8], labels[:8])
    assert_array_equal(model.predict(records[8:]), labels[8:])


def test_soft_voting_corrects_for_unequal_row_counts():
    records = [np.zeros((90, 2)), np.zeros((10, 2))]
    model = SoftVotingClassifier(DummyClassifier()).fit(records, ["a", "b"])
    assert_allclose(model.predict_proba(records), 0.5)
