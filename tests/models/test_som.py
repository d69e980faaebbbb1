import numpy as np
import pytest
from minisom import MiniSom
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from shmlib import SOMClassifier
from shmlib.pipeline.report import load_published_table


@pytest.mark.slow
@pytest.mark.parametrize("steps", [200, 5000])
@pytest.mark.parametrize("sigma", [1, 3])
def test_som_quantisation_error_does_not_exceed_minisom(steps, sigma):
    X, y = load_wine(return_X_y=True)
    X, errors, reference_errors = scale(X), [], []
    for seed in range(3):
        reference = MiniSom(8, 8, 13, sigma, topology="hexagonal", random_seed=seed)
        reference.random_weights_init(X)
        reference.train(X, steps, random_order=True)
        reference_errors.append(reference.quantization_error(X))
        som = SOMClassifier(steps=steps, radius=sigma, random_state=seed).fit(X, y)
        errors.append(som.quantisation_errors(X).mean())
    assert np.mean(errors) <= np.mean(reference_errors)


def test_som_is_hexagonal_and_preserves_topology(rng):
    X = rng.uniform(0, [7, 10], (1000, 2))
    som = SOMClassifier(11, 7, scale=False, random_state=0).fit(X, X[:, 0] > 3)
    neighbour_counts = np.bincount(som.neighbour_distances()[0].ravel()).reshape(11, 7)
    assert np.all(neighbour_counts[1:-1, 1:-1] == 6)
    assert som.topographic_error(X) < 0.1
    som.weights_ = rng.permutation(som.weights_)
    assert som.topographic_error(X) > 0.8


def test_som_inverse_schedule_gives_mean_for_single_neuron(rng):
    X = rng.normal(size=(50, 3))
    som = SOMClassifier(1, 1, 50, schedule="inverse", scale=False).fit(X, np.zeros(50))
    assert_allclose(som.weights_[0], X.mean(axis=0))


def test_som_separates_published_samples_within_200_steps():
    samples = load_published_table("underwater/table_02")
    som = SOMClassifier(steps=200, neighbourhood="bubble", init=0.125, random_state=0)
    assert len(set(som.fit(samples, samples.index).winners(samples))) == 4
