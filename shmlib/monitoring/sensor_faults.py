"""Detection of sensor faults, which a classifier must not learn in place of structural changes.

The thresholds are empirical.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from shmlib.arrays import Array, FloatArray

_SEGMENT_LENGTH = 256  # samples per FFT
_TARGET_SEGMENT_COUNT = 256  # a longer record is subsampled to about this many segments
_BAND_EDGES = np.unique(np.geomspace(2, _SEGMENT_LENGTH // 2, 41).astype(int))  # in FFT bins
_CONSTANT_LEVEL = -100  # replaces the level of a constant channel, which is -inf

# A fault in a larger fraction of a label's files is attributed to the channel, not to the files.
_MAX_FAULT_FRACTION = 0.2
_MIN_FILES_PER_LABEL = 5  # to estimate the label's median summary

# A dead channel is compared with this quantile of the same channel over all files.
_REFERENCE_QUANTILE = 0.9
_MAX_FLAT_CONTRAST = 0.35  # a spectrum is flat below this fraction of the reference contrast
_DEAD_DROP, _FLAT_DEAD_DROP = 2, 0.5  # decades of RMS amplitude: any spectrum, and a flat one

# A scale error exceeds both this factor and this many standard deviations of the label's levels.
_MIN_SCALE_FACTOR, _MIN_SCALE_SIGMAS = 5, 5
_MAD_TO_STD = 1.5  # rounded from 1.48, the ratio for a normal distribution
_MIN_COHERENCY = 0.6  # polarity is tested only on channel pairs this coherent and consistent
_INVERTED_AGREEMENT = -0.5  # halfway between an incoherent pair (0) and an inverted one (-1)
# An outlying spectrum's RMS error exceeds both this multiple of the label's upper quartile and
# this fraction of the standard deviation of the label's median spectrum.
_MIN_ERROR_RATIO, _MIN_ERROR_CONTRAST = 2.5, 0.7


@dataclass(frozen=True)
class SpectralSummary:
    """The level, band spectrum and coherency of each channel of one record.

    Attributes
    ----------
    level : ndarray of shape (n_channels,)
        The log10 of the standard deviation; -inf for a constant channel.
    shape : ndarray of shape (n_channels, n_bands)
        The log10 power spectral density, minus its mean.
    coherency : ndarray of shape (n_channels, n_bands)
        The real part of the coherency with the next channel: 1 in phase, -1 in antiphase.
    """

    level: FloatArray
    shape: FloatArray
    coherency: FloatArray

    def select_channels(self, channels: list[int]) -> SpectralSummary:
        """Return the summary of the channels with these indices."""
        return SpectralSummary(self.level[channels], self.shape[channels], self.coherency[channels])


def summarise_spectra(x: FloatArray) -> SpectralSummary:
    """Summarise a record's Welch spectra in logarithmically spaced bands.

    Parameters
    ----------
    x : ndarray of shape (n_samples, n_channels)
        A record of at least 256 samples.

    Returns
    -------
    summary : SpectralSummary
    """
    segments = sliding_window_view(x, _SEGMENT_LENGTH, axis=0)
    segments = segments[:: max(_SEGMENT_LENGTH // 2, len(segments) // _TARGET_SEGMENT_COUNT)]
    segments = segments - segments.mean(axis=2, keepdims=True)
    spectra = fft.rfft(segments * np.hanning(_SEGMENT_LENGTH))

    def sum_bands(products: Array) -> FloatArray:
        return np.add.reduceat(products.real.mean(axis=0), _BAND_EDGES[:-1], axis=1)

    power = sum_bands(spectra * spectra.conj()) + 1e-100
    cross_power = sum_bands(spectra * np.roll(spectra, -1, axis=1).conj())
    shape = np.log10(power / np.diff(_BAND_EDGES))
    with np.errstate(divide="ignore"):
        level = np.log10(np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 0))
    coherency = cross_power / np.sqrt(power * np.roll(power, -1, axis=0))
    return SpectralSummary(level, shape - shape.mean(axis=1, keepdims=True), coherency)


def find_dead_channels(summaries: list[SpectralSummary], labels: Array) -> Array:
    """Find channels that are constant, or have lost their signal while the others have not.

    Parameters
    ----------
    summaries : list of SpectralSummary
        One for each file.
    labels : ndarray of shape (n_files,)
        The label of each file.

    Returns
    -------
    is_dead : ndarray of shape (n_files, n_channels)
    """
    level = np.array([summary.level for summary in summaries])
    is_constant = np.isinf(level)
    level = np.where(is_constant, _CONSTANT_LEVEL, level)
    relative_level = level - level.max(axis=1, keepdims=True)
    drop = np.quantile(relative_level, _REFERENCE_QUANTILE, axis=0) - relative_level
    # A disconnected sensor leaves amplifier noise: weaker than the signal, and without peaks.
    contrast = np.array([summary.shape.std(axis=1) for summary in summaries])
    is_flat = contrast < _MAX_FLAT_CONTRAST * np.quantile(contrast, _REFERENCE_QUANTILE, axis=0)
    has_resonances = np.mean(~is_flat, axis=1, keepdims=True) >= 0.5
    is_weak = (drop > _DEAD_DROP) | (is_flat & has_resonances & (drop > _FLAT_DEAD_DROP))
    # A channel that is often weak in every label only follows the excitation.
    weak_fractions = pd.DataFrame(is_weak).groupby(labels).mean()
    return is_constant | (is_weak & (weak_fractions.min() <= _MAX_FAULT_FRACTION).to_numpy())


def is_rare_fault(is_faulty: Array, labels: Array) -> bool:
    """Return whether the faulty files are a small enough fraction of every label to exclude."""
    return bool(pd.Series(is_faulty).groupby(labels).mean().max() <= _MAX_FAULT_FRACTION)


def find_outlier_files(
    summaries: list[SpectralSummary], labels: Array, channels: list[str]
) -> dict[int, str]:
    """Find files whose scale, polarity or spectrum is an outlier for every label.

    A file that resembles another label is kept, so hard cases are never removed.

    Parameters
    ----------
    summaries : list of SpectralSummary
        One for each file.
    labels : ndarray of shape (n_files,)
        The label of each file. Labels with fewer than five files are ignored.
    channels : list of str
        The channel names, for the reasons.

    Returns
    -------
    reasons : dict
        A description of the fault, by file index.
    """
    level, shape, coherency = (
        np.nan_to_num([getattr(summary, name) for summary in summaries], neginf=_CONSTANT_LEVEL)
        for name in ("level", "shape", "coherency")
    )
    outliers_by_label = {
        label: _find_scale_errors(level, in_label, channels)
        | _find_inverted_channels(coherency, in_label, channels)
        | _find_spectral_outliers(shape, in_label)
        for label in np.unique(labels)
        if np.sum(in_label := labels == label) >= _MIN_FILES_PER_LABEL
    }
    reasons: dict[int, str] = {}
    for label, outliers in outliers_by_label.items():
        faults = {
            file: reason
            for file, reason in outliers.items()
            if labels[file] == label and all(file in other for other in outliers_by_label.values())
        }
        if len(faults) <= _MAX_FAULT_FRACTION * np.sum(labels == label):
            reasons |= faults
    return reasons


def _find_scale_errors(level: FloatArray, in_label: Array, channels: list[str]) -> dict[int, str]:
    change = level - np.median(level[in_label], axis=0)
    robust_std = _MAD_TO_STD * np.median(np.abs(change[in_label]), axis=0)
    limit = np.maximum(_MIN_SCALE_SIGMAS * robust_std, np.log10(_MIN_SCALE_FACTOR))
    reasons = {}
    for file, channel in np.argwhere(np.abs(change) > limit):
        factor = 10 ** change[file, channel]
        reasons[file] = f"channel {channels[channel]} has {factor:.2g} times its usual size"
    return reasons


def _find_inverted_channels(
    coherency: FloatArray, in_label: Array, channels: list[str]
) -> dict[int, str]:
    median = np.median(coherency[in_label], axis=0)
    # The regression coefficient of each file's coherency on the label's median.
    agreement = np.sum(coherency * median, axis=2) / (np.sum(median**2, axis=1) + 1e-12)
    is_consistent = np.quantile(agreement[in_label], 0.25, axis=0) > _MIN_COHERENCY
    is_testable = is_consistent & (np.abs(median).max(axis=1) > _MIN_COHERENCY)
    reasons = {}
    for file, channel in np.argwhere((agreement < _INVERTED_AGREEMENT) & is_testable):
        next_name = channels[(channel + 1) % len(channels)]
        reasons[file] = f"channel {channels[channel]} or {next_name} is inverted"
    return reasons


def _find_spectral_outliers(shape: FloatArray, in_label: Array) -> dict[int, str]:
    median = np.median(shape[in_label], axis=0)
    rms_error = np.sqrt(np.mean((shape - median) ** 2, axis=(1, 2)))
    upper_quartile = np.quantile(rms_error[in_label], 0.75)
    limit = max(_MIN_ERROR_RATIO * upper_quartile, _MIN_ERROR_CONTRAST * median.std())
    return dict.fromkeys(np.flatnonzero(rms_error > limit), "its spectrum is not this structure's")
