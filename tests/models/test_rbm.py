from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

from shmlib.models.rbm import RBM


def enumerate_binary_states(count):
    return np.array(list(product([0.0, 1.0], repeat=count)))


def compute_log_joint(rbm, visible):
    """Return the negative energy of each (visible state, hidden state)."""
    hidden = enumerate_binary_states(rbm.n_hidden)
    coupling = (visible - rbm.mean_) @ rbm.weights_ @ (hidden - 0.5).T
    return coupling + (visible @ rbm.visible_bias_)[:, None] + hidden @ rbm.hidden_bias_


def compute_log_likelihood(rbm, rows):
    log_partition = logsumexp(compute_log_joint(rbm, enumerate_binary_states(rows.shape[1])))
    return np.mean(logsumexp(compute_log_joint(rbm, rows), axis=1)) - log_partition


def test_rbm_approaches_maximum_likelihood(rng):
    patterns = rng.integers(2, size=(2000, 2)).repeat(3, axis=1)
    rows = np.abs(patterns - (rng.random((2000, 6)) < 0.05)).astype(float)
    frequencies = np.unique(rows, axis=0, return_counts=True)[1] / len(rows)
    maximum = np.sum(frequencies * np.log(frequencies))
    untrained, trained = (
        RBM(4, "bernoulli", 0.1, n, 50, 5, random_state=0).fit(rows) for n in (0, 60)
    )
    assert compute_log_likelihood(untrained, rows) < maximum - 1
    assert maximum - 0.1 < compute_log_likelihood(trained, rows) <= maximum

    joint = compute_log_joint(trained, rows[:20])
    posterior = np.exp(joint - logsumexp(joint, axis=1, keepdims=True)) @ enumerate_binary_states(4)
    assert_allclose(trained.transform(rows[:20]), posterior, atol=1e-5)


def test_rbm_learns_features_from_uncentred_input(rng):
    labels = rng.integers(2, size=600)
    rows = rng.normal(20, 5, (600, 10)) + 8 * labels[:, None]
    hidden = RBM(16, random_state=0).fit_transform(rows)
    assert hidden.std(axis=0).min() > 0.02
    classifier = LogisticRegression().fit(hidden[:400], labels[:400])
    assert classifier.score(hidden[400:], labels[400:]) > 0.9
    with pytest.raises(ValueError, match="gaussian"):
        RBM(visible="bernoulli").fit(rows)
