"""Input handling that all the signal functions have in common."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shmlib import log_psd, sliding_peaks, wavelet_denoise
from shmlib.signal.denoising import denoise_subspace

# Each returns a 2-D array with a column per channel.
FUNCTIONS = {
    "denoise": wavelet_denoise,
    "subspace": denoise_subspace,
    "peaks": lambda x: sliding_peaks(x, 100, 200)[..., 0],
    "psd": lambda x: log_psd(x, 100, [1, 10, 40]).T,
}
parametrize_functions = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


@parametrize_functions
def test_signal_functions_ignore_dtype_and_memory_layout(function, rng):
    counts = rng.integers(-30_000, 30_000, (1024, 3), np.int16)
    values = counts.astype(float)
    expected = function(values)
    assert_array_equal(values, counts)
    read_only = pd.DataFrame(values).to_numpy()
    for x in (counts, read_only, np.asfortranarray(values), values.repeat(2, axis=0)[::2]):
        assert_allclose(function(x), expected, atol=1e-7)


@parametrize_functions
@pytest.mark.parametrize("offset", [0, 9.81])
def test_signal_functions_isolate_constant_channel(function, offset, rng):
    live = rng.normal(size=(1024, 2))
    result = function(np.c_[live, np.full(1024, offset)])
    assert np.isfinite(result).all()
    assert_allclose(result[:, :2], function(live), atol=1e-9)
    assert np.ptp(result[:, 2]) < 1e-9


@parametrize_functions
@pytest.mark.parametrize("invalid_value", [np.nan, np.inf])
def test_signal_functions_locate_non_finite_value(function, invalid_value, rng):
    x = rng.normal(size=(1024, 3))
    x[700, 1] = invalid_value
    with pytest.raises(ValueError, match="channel 1 at sample 700"):
        function(x)


@parametrize_functions
def test_signal_functions_reject_transposed_record(function):
    with pytest.raises(ValueError, match="transpose"):
        function(np.ones((6, 10_000)))


@pytest.mark.parametrize(("name", "min_length"), [("peaks", 200), ("psd", 256)])
def test_signal_functions_reject_short_record(name, min_length):
    with pytest.raises(ValueError, match=f"150 samples.*{min_length}"):
        FUNCTIONS[name](np.ones(150))


def test_log_psd_rejects_masked_value(rng):
    x = np.ma.masked_array(rng.normal(size=(512, 2)))
    assert log_psd(x, 100, [5]).shape == (2, 1)
    x[7, 1] = np.ma.masked
    with pytest.raises(ValueError, match="channel 1 at sample 7"):
        log_psd(x, 100, [5])
