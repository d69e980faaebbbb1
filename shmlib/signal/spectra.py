"""Power spectral density as a feature vector (retrofit paper, section 2)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from shmlib.arrays import FloatArray, as_signal, require_count, require_positive
from shmlib.parallel import run_in_slices

LOG_PSD_FLOOR = -30.0  # the value of a dead channel, far below any sensor's noise
_MIN_DEFAULT_NPERSEG = 256  # the default of `scipy.signal.welch`
_SAMPLES_PER_BATCH = 2**16  # a batch of channels of this size stays in the CPU cache


def log_psd(
    x: ArrayLike, fs: float, frequencies: ArrayLike, nperseg: int | None = None
) -> FloatArray:
    """Estimate log10 of the one-sided power spectral density by Welch's method.

    Segments overlap by half, have their mean removed and are tapered by a Hann window. The density
    equals that of `scipy.signal.welch`, which takes about three times as long.

    Parameters
    ----------
    x : array-like of shape (n_samples,) or (n_samples, n_channels)
        The signal.
    fs : float
        The sampling rate in Hz.
    frequencies : array-like of shape (n_frequencies,)
        The frequencies in Hz at which the density is interpolated.
    nperseg : int, optional
        The number of samples per segment. By default, the smallest power of two whose resolution
        is as fine as the mean spacing of `frequencies`, and at least 256.

    Returns
    -------
    log_density : ndarray of shape (n_channels, n_frequencies)
        log10 of the density in (units of `x`)^2 / Hz. A constant channel gives -30.

    Raises
    ------
    ValueError
        If `x` is not finite or is shorter than `nperseg`, or a frequency is outside 0 to `fs` / 2.

    References
    ----------
    Welch (1967), "The use of fast Fourier transform for the estimation of power spectra", IEEE
    Transactions on Audio and Electroacoustics 15.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=200_000)
    >>> log_psd(noise, fs=200, frequencies=[10, 50]).round(1)  # 2 / fs = 0.01
    array([[-2., -2.]])
    """
    require_positive(fs=fs)
    grid = np.atleast_1d(np.asarray(frequencies, float))
    if grid.ndim != 1 or not grid.size or not np.all((grid >= 0) & (grid <= fs / 2)):
        raise ValueError(
            f"frequencies must be a non-empty 1-D list from 0 to fs / 2 = {fs / 2:g} Hz, "
            f"got {np.array2string(grid, threshold=6)}."
        )
    if nperseg is None:
        spacing = np.ptp(grid) / (len(grid) - 1) if np.ptp(grid) else fs
        nperseg = max(_MIN_DEFAULT_NPERSEG, 2 ** int(np.ceil(np.log2(fs / spacing))))
    require_count(nperseg=nperseg)
    channels = as_signal(x, max(nperseg, 2), "Welch segment (nperseg)").T

    taper = np.hanning(nperseg + 1)[:-1]
    bins = np.arange(min(int(grid.max() * nperseg / fs) + 2, nperseg // 2 + 1))
    one_sided_factor = np.where((bins == 0) | (2 * bins == nperseg), 1, 2)
    scale = one_sided_factor / (fs * np.sum(taper**2))
    density = np.empty((len(channels), len(grid)))

    def estimate_density(batch: slice) -> None:
        # Subtracting the first sample makes a constant channel exactly zero.
        shifted = np.subtract(channels[batch], channels[batch, :1], order="C")
        segments = sliding_window_view(shifted, nperseg, axis=1)[:, :: nperseg - nperseg // 2]
        segments = segments - segments.mean(axis=2, keepdims=True)
        segments *= taper
        spectra = fft.rfft(segments, overwrite_x=True)[..., : len(bins)]
        powers = np.mean(spectra.real**2 + spectra.imag**2, axis=1)
        density[batch] = [np.interp(grid, bins * fs / nperseg, power * scale) for power in powers]

    batch_size = max(_SAMPLES_PER_BATCH // channels.shape[1], 1)
    run_in_slices(estimate_density, len(channels), channels.shape[1], batch_size)
    return np.log10(np.maximum(density, 10**LOG_PSD_FLOOR))


def compute_fisher_ratio(class_a: FloatArray, class_b: FloatArray) -> FloatArray:
    """Compute the Fisher discriminant ratio of each feature.

    Parameters
    ----------
    class_a, class_b : ndarray of shape (n_samples, n_features)
        The samples of each class.

    Returns
    -------
    ratio : ndarray of shape (n_features,)
        The squared difference of the class means, divided by the sum of their variances.

    Examples
    --------
    >>> compute_fisher_ratio(np.array([[0.0], [2.0]]), np.array([[4.0], [6.0]]))
    array([8.])
    """
    difference = class_a.mean(axis=0) - class_b.mean(axis=0)
    return difference**2 / (class_a.var(axis=0) + class_b.var(axis=0))
