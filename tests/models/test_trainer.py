import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs

# TensorFlow is imported within the tests, so that collection does not load it.
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("min_steps_for_xla", [0, 100])
def test_trainer_fit_matches_keras_fit(min_steps_for_xla, rng, monkeypatch):
    import keras

    from shmlib.models.architectures import build_network
    from shmlib.models.trainer import get_trainer

    X, y = make_blobs(400, centers=5 * np.eye(3), random_state=0)
    monkeypatch.setattr("shmlib.models.trainer._MIN_STEPS_FOR_XLA", min_steps_for_xla)
    trainer, rows, targets = get_trainer("BP", 3, 3, 16), X[:128], np.eye(3)[y[:128]]
    initial_weights = trainer.sample_weights(rng)
    weights, _ = trainer.fit(
        initial_weights, rows, targets, epochs=3, learning_rate=0.01, batch_size=128, rng=rng
    )
    model = build_network("BP", 3, 3, 16)
    model.set_weights(initial_weights)
    model.compile(
        keras.optimizers.Adam(0.01, epsilon=1e-8),
        keras.losses.CategoricalCrossentropy(from_logits=True),
    )
    model.fit(rows, targets, 128, 3, verbose=0)
    for actual, expected in zip(weights, model.get_weights(), strict=True):
        assert_allclose(actual, expected, atol=1e-4)
