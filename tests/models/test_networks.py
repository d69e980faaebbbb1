import gc

import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs

from shmlib.models.networks import NetworkClassifier

pytestmark = pytest.mark.slow

X, y = make_blobs(400, centers=5 * np.eye(3), random_state=0)


def make_network(name="BP", **parameters):
    return NetworkClassifier(name, 16, 10, 4, 0.01, random_state=0).set_params(**parameters)


@pytest.mark.parametrize("name", ["CNN", "LSTM", "DAE", "BiLSTM", "GTN"])
def test_network_classifier_learns_reproducibly(name):
    first, second = (make_network(name, epochs=30).fit(X[:300], y[:300]) for _ in range(2))
    assert first.score(X[300:], y[300:]) > 0.9
    assert_array_equal(first.predict_proba(X), second.predict_proba(X))


def test_network_classifier_pretrains_each_dae_layer():
    losses = np.array(make_network("DAE").fit(X, y).pretrain_losses_)
    assert losses.shape == (3, 4)
    assert np.all(losses[:, -1] < losses[:, 0] / 2)


def test_network_classifier_freezes_backbone_in_transfer():
    source = make_network().fit(X, y)
    target = make_network(learning_rate=1e-3, epochs=1).fit(
        X, (y + 1) % 3, source, frozen_epochs=100
    )
    changes = [np.abs(a - b).max() for a, b in zip(source.weights_, target.weights_, strict=True)]
    assert changes[0] < 0.005 < 0.05 < changes[-2]  # four unfrozen steps move a weight by 0.004


def test_network_classifier_does_not_leak_memory():
    resident_bytes = []
    for seed in range(50):
        make_network("CNN", epochs=1, random_state=seed).fit(X, y).predict(X)
        if seed in (9, 49):
            gc.collect()
            resident_bytes.append(psutil.Process().memory_info().rss)
    assert resident_bytes[1] - resident_bytes[0] < 20e6
