import numpy as np
import pytest
from numpy.testing import assert_allclose

# TensorFlow is imported within the tests, so that collection does not load it.
pytestmark = pytest.mark.slow


def test_product_conv1d_matches_keras_conv1d(rng):
    import keras

    from shmlib.models.architectures import ProductConv1D

    x = rng.normal(size=(5, 9, 2)).astype(np.float32)
    layer = ProductConv1D(4, 3, padding="same", activation="relu")
    reference = keras.layers.Conv1D(4, 3, padding="same", activation="relu")
    expected = reference(x)
    layer.build(x.shape)
    layer.set_weights(reference.get_weights())
    assert_allclose(layer(x), expected, atol=1e-5)


def test_count_flops_matches_closed_form():
    from shmlib.models.architectures import build_network, count_flops

    assert count_flops(build_network("BP", 3, 6, 64)) == 2 * (3 * 64 + 64 * 64 + 64 * 6)
    assert count_flops(build_network("LSTM", 3, 6, 64)) == 2 * (3 * 4 * 33 * 32 + 32 * 64 + 64 * 6)
