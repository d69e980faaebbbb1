"""Denoising by wavelet thresholding (bridge damage paper, sections 2.1 and 3.2) and by subspace."""

import numpy as np
import pywt
from numpy.typing import ArrayLike
from scipy import fft

from shmlib.arrays import (
    ROUNDING_TOLERANCE,
    FloatArray,
    as_signal,
    require_choice,
    require_count,
    require_positive,
)
from shmlib.parallel import run_in_slices

THRESHOLD_RULES = ("hard", "soft", "improved")

_NORMAL_MAD = 0.6745  # the median absolute deviation of a standard normal variable
_MIN_BINS_PER_BAND, _MAX_BANDS = 32, 64  # of the periodogram, for the noise floor; empirical
_SAMPLES_PER_BATCH = 2**18  # a batch of channels of this size stays in the CPU cache
_MAX_NOISE_EIGENVALUE = 2  # whitened noise has variance 1, so below 2 it exceeds the signal


def improved_threshold(
    w: ArrayLike, threshold: ArrayLike, alpha: float = 5.0, beta: float = 3.0
) -> FloatArray:
    """Shrink wavelet coefficients by the improved threshold function.

    The function is continuous at the threshold, like soft thresholding, and unbiased far above
    it, like hard thresholding.

    Parameters
    ----------
    w : array-like
        Wavelet coefficients, of any shape.
    threshold : array-like
        The threshold in the units of `w`, against which it is broadcast.
    alpha, beta : float
        Shape parameters, which set how fast the function approaches hard thresholding.

    Returns
    -------
    coefficients : ndarray
        The shrunk coefficients: 0 where ``abs(w) <= threshold``.

    Raises
    ------
    ValueError
        If `w` is not finite, `threshold` is negative, or `alpha` or `beta` is not positive.

    References
    ----------
    Equation 9 of the bridge damage paper, https://doi.org/10.3390/electronics12173613.

    Examples
    --------
    >>> improved_threshold([1.0, 2.0, 2.5, -4.0], 2, alpha=5, beta=3).round(4)
    array([ 0.    ,  0.    ,  2.1096, -3.8573])
    """
    require_positive(alpha=alpha, beta=beta)
    w, limit = np.broadcast_arrays(np.asarray(w, float), np.asarray(threshold, float))
    if not np.isfinite(w).all():
        index = np.argwhere(~np.isfinite(np.atleast_1d(w)))[0].tolist()
        raise ValueError(f"w must be finite, got {w[~np.isfinite(w)][0]} at index {index}.")
    _check_threshold(threshold)
    is_above = np.abs(w) > limit
    magnitude, limit = np.abs(w[is_above]), limit[is_above]
    root = (magnitude**alpha - limit**alpha + 1) ** (1 / alpha)
    shrinkage = limit / root * np.exp(-((magnitude - limit) ** (1 / beta)))
    result = np.zeros(w.shape)
    result[is_above] = np.copysign(magnitude - shrinkage, w[is_above])
    return result


def apply_threshold_rule(
    w: FloatArray, threshold: ArrayLike, rule: str, alpha: float = 5.0, beta: float = 3.0
) -> FloatArray:
    """Shrink wavelet coefficients by one of `THRESHOLD_RULES`.

    Parameters
    ----------
    w, threshold, alpha, beta
        See `improved_threshold`.
    rule : {"hard", "soft", "improved"}
        The threshold function. Only "improved" uses `alpha` and `beta`.

    Returns
    -------
    coefficients : ndarray
        The shrunk coefficients.
    """
    require_choice("rule", rule, THRESHOLD_RULES)
    if rule == "hard":
        return np.where(np.abs(w) >= np.asarray(threshold), w, 0.0)
    if rule == "soft":
        return np.copysign(np.maximum(np.abs(w) - np.asarray(threshold), 0.0), w)
    return improved_threshold(w, threshold, alpha, beta)


def estimate_noise_std(x: ArrayLike) -> FloatArray:
    """Estimate the standard deviation of the white noise in each channel.

    The standard estimator, the median absolute deviation of the finest wavelet details, assumes
    that the top octave holds only noise, but a structure has modes there. White noise cannot
    exceed the band of the spectrum with the least power, so that band caps the estimate.

    Parameters
    ----------
    x : array-like of shape (n_samples,) or (n_samples, n_channels)
        The signal.

    Returns
    -------
    noise_std : ndarray of shape (n_channels,)
        In the units of `x`.
    """
    channels = as_signal(x).T
    details = pywt.dwt(channels, "db4", mode="periodization")[1]
    wavelet_estimate = np.median(np.abs(details), axis=1) / _NORMAL_MAD

    taper = np.hanning(channels.shape[1] + 2)[1:-1]
    spectrum = fft.rfft((channels - channels.mean(axis=1, keepdims=True)) * taper)
    power = np.abs(spectrum[:, 1:]) ** 2 / np.sum(taper**2)
    n_bands = int(np.clip(power.shape[1] // _MIN_BINS_PER_BAND, 1, _MAX_BANDS))
    bands = np.array_split(power, n_bands, axis=1)
    noise_floor = np.min([band.mean(axis=1) for band in bands], axis=0)
    # The minimum of many noisy means is biased low, by about three of their standard errors.
    bias_correction = np.exp(3 * np.sqrt(2 / bands[0].shape[1]))
    return np.minimum(wavelet_estimate, np.sqrt(noise_floor * bias_correction))


def wavelet_denoise(
    x: ArrayLike,
    wavelet: str = "db4",
    level: int = 4,
    threshold: float | None = None,
    rule: str = "improved",
    alpha: float = 5.0,
    beta: float = 3.0,
) -> FloatArray:
    """Denoise each channel by thresholding its wavelet detail coefficients.

    Parameters
    ----------
    x : array-like of shape (n_samples,) or (n_samples, n_channels)
        The signal.
    wavelet : str
        The name of a discrete wavelet in PyWavelets.
    level : int
        The depth of the decomposition. It is reduced if the record is too short.
    threshold : float, optional
        In the units of `x`; the paper fixes it at 2. By default it is estimated for each channel
        and level from the noise, and the result does not depend on the units.
    rule : {"improved", "hard", "soft"}
        The threshold function.
    alpha, beta : float
        The shape parameters of `improved_threshold`.

    Returns
    -------
    denoised : ndarray
        Of the same shape as `x`.

    Raises
    ------
    ValueError
        If `x` is not finite or is too short for `wavelet`, or a parameter is out of range.

    References
    ----------
    Donoho and Johnstone (1994), "Ideal spatial adaptation by wavelet shrinkage", Biometrika 81.

    Chang, Yu and Vetterli (2000), "Adaptive wavelet thresholding for image denoising and
    compression", IEEE Transactions on Image Processing 9.
    """
    require_count(level=level)
    filter_length = pywt.Wavelet(wavelet).dec_len
    values = as_signal(x, 2 * (filter_length - 1), f"{wavelet} wavelet")
    level = min(level, pywt.dwt_max_level(len(values), filter_length))
    if threshold is not None:
        _check_threshold(threshold)
    result = np.empty(values.shape[::-1])

    def denoise_channels(batch: slice) -> None:
        channels = np.array(values.T[batch], order="C")
        approximation, *details = pywt.wavedec(channels, wavelet, level=level)
        if threshold is None:
            noise_std = estimate_noise_std(channels.T)[:, None]
            details = [_apply_adaptive_threshold(w, noise_std, rule, alpha, beta) for w in details]
        else:
            details = [apply_threshold_rule(w, threshold, rule, alpha, beta) for w in details]
        result[batch] = pywt.waverec([approximation, *details], wavelet)[:, : len(values)]

    batch_size = max(_SAMPLES_PER_BATCH // len(values), 2)
    run_in_slices(denoise_channels, len(result), values.size, batch_size)
    return result.T.reshape(np.shape(x))


def _apply_adaptive_threshold(
    w: FloatArray, noise_std: FloatArray, rule: str, alpha: float, beta: float
) -> FloatArray:
    """Shrink one level of (channel, coefficient) details, with a threshold for each channel.

    Where the coefficients are mainly noise, it tends to the universal threshold and removes them.
    Where the signal fills the level, it tends to BayesShrink (noise variance over the signal's
    standard deviation) and changes little. A channel without noise is left unchanged.
    """
    # The improved threshold function is not scale-invariant, so work in units of the noise.
    scale = np.where(noise_std > 0, noise_std, 1.0)
    w = w / scale
    universal = np.sqrt(2 * np.log(w.shape[1]))
    robust_variance = (np.median(np.abs(w), axis=1, keepdims=True) / _NORMAL_MAD) ** 2
    threshold = 1 / np.sqrt(np.maximum(robust_variance - 1, 0) + universal**-2)
    return scale * apply_threshold_rule(w, threshold * (noise_std > 0), rule, alpha, beta)


def _check_threshold(threshold: ArrayLike) -> None:
    if not np.all(np.isfinite(threshold) & (np.asarray(threshold) >= 0)):
        raise ValueError(f"threshold must be finite and non-negative, got {threshold!r}.")


def compute_snr_db(clean: ArrayLike, estimate: ArrayLike) -> float:
    """Compute the signal-to-noise ratio of an estimate (Equation 4 of the bridge damage paper).

    Parameters
    ----------
    clean, estimate : array-like
        The noise-free signal and its estimate, of equal shape.

    Returns
    -------
    snr : float
        The power of `clean` over the power of the error, in decibels.

    Examples
    --------
    >>> round(compute_snr_db([10.0, -10.0], [11.0, -9.0]))
    20
    """
    clean = np.asarray(clean, float)
    return float(10 * np.log10(np.sum(clean**2) / np.sum((clean - np.asarray(estimate)) ** 2)))


def denoise_subspace(x: ArrayLike) -> FloatArray:
    """Remove the principal components of the channels that hold more noise than signal.

    A few modes move all the sensors together, whereas the sensors' noise is independent. With r
    modes and c channels, r / c of the noise power remains. With c <= r the record is unchanged.

    Parameters
    ----------
    x : array-like of shape (n_samples, n_channels)
        The signal, of at least 16 samples.

    Returns
    -------
    denoised : ndarray
        Of the same shape as `x`.
    """
    values = as_signal(x, 16, "noise estimate")
    noise_std = estimate_noise_std(values)
    has_noise = noise_std > ROUNDING_TOLERANCE * np.abs(values).max(axis=0)
    whitened = (values - values.mean(axis=0)) / np.where(has_noise, noise_std, np.inf)
    eigenvalues, eigenvectors = np.linalg.eigh(whitened.T @ whitened / len(values))
    noise_basis = eigenvectors[:, eigenvalues < _MAX_NOISE_EIGENVALUE]
    noise = whitened @ noise_basis @ noise_basis.T * np.where(has_noise, noise_std, 0)
    return (values - noise).reshape(np.shape(x))
