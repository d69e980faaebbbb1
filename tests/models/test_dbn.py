import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs

from shmlib import DBNClassifier


def test_dbn_gradients_match_finite_differences(rng):
    X, y = make_blobs(30, 4, random_state=0)
    model = DBNClassifier((5, 6), 1, 20, random_state=0).fit(X, y)
    model.weights_ = [weights.astype(float) for weights in model.weights_]
    model.biases_ = [biases.astype(float) for biases in model.biases_]
    gradients, _ = model._compute_gradients(X, y)
    for values, gradient in zip(model.weights_ + model.biases_, gradients, strict=True):
        direction, losses = rng.normal(size=values.shape), []
        for step in (1e-6, -2e-6):
            values += step * direction
            losses.append(-np.mean(np.log(model._compute_gradients(X, y)[1][np.arange(30), y])))
        assert np.sum(gradient * direction) == pytest.approx((losses[0] - losses[1]) / 2e-6, 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("pretrain_epochs", [0, 2])
def test_dbn_default_layers_learn_reproducibly(pretrain_epochs):
    X, y = make_blobs(700, 14, centers=2, cluster_std=8, random_state=1)
    model = DBNClassifier(pretrain_epochs=pretrain_epochs, epochs=2, random_state=3)
    first, second = (clone(model).fit(X[:500], y[:500]) for _ in range(2))
    assert first.score(X[500:], y[500:]) > 0.85
    assert_array_equal(first.predict_proba(X), second.predict_proba(X))
