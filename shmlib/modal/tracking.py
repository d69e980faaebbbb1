"""Tracking of natural frequencies and mode shapes in output-only records.

`find_modal_bands` applies frequency domain decomposition to the average of some training records.
`track_modes` then estimates those modes in any one record. The thresholds are empirical.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from shmlib.arrays import Array, FloatArray, as_signal, require_count, require_positive
from shmlib.modal.matching import compute_mac

_MIN_SEGMENT_LENGTH, _MAX_SEGMENT_LENGTH = 16, 16_384
_MAX_CHANNELS, _N_COMPONENTS = 48, 24  # more channels are reduced to this many components
_N_BASIS_RECORDS = 3  # the components are estimated from this many of the first records

_MIN_PEAK_BIN = 3  # lower bins hold leakage from drift
# A peak's prominence in log power must exceed a doubling, and this many standard deviations of the
# log of the averaged spectrum.
_MIN_PROMINENCE, _MIN_PROMINENCE_SIGMAS = np.log(2), 8
_MAX_SHIFT, _MIN_SHIFT_BINS = 0.10, 4  # a band extends this fraction, or these bins, past its peaks
# Two peaks can be one mode in different states only at this MAC or more, and this relative distance
# or less. They are if the weaker has under the given fraction of its mean power in most records.
_SAME_MODE_MAC, _SAME_MODE_DISTANCE = 0.95, 3 * _MAX_SHIFT
_ABSENT_POWER, _ABSENT_QUANTILE = 0.5, 0.9

_DIAGONAL_LOADING = 0.01  # regularisation of the spatial filter, relative to the covariance's trace
_PEAK_HALF_WIDTH = 0.01  # typical half-power half-width of a civil structure's mode, relative
_MIN_BINS_PER_BAND = 16  # a record is zero-padded until its narrowest band has this many
_BINS_PER_HALF_WIDTH = 8  # finer bins are pooled before smoothing, to save time


class NoResonanceError(ValueError):
    """The records have no spectral peak to track."""


@dataclass(frozen=True)
class ModalBands:
    """The search band and the training estimate of each mode.

    Attributes
    ----------
    fs : float
        The sampling rate in Hz.
    frequencies : ndarray of shape (n_modes,)
        The peak frequencies in Hz, in increasing order.
    bands : ndarray of shape (n_modes, 2)
        The edges of each search band in Hz.
    shapes : ndarray of shape (n_modes, n_channels)
        The real mode shapes, with unit norm.
    covariances : ndarray of shape (n_modes, n_components, n_components)
        The covariance within each band: of the channels, or of their components in `basis`.
    spectrum : ndarray of shape (2, n_bins)
        The frequencies in Hz, and the largest singular value of the cross-spectral matrix.
    basis : ndarray of shape (n_channels, n_components) or None
        The principal components to which more than 48 channels are reduced.
    """

    fs: float
    frequencies: FloatArray
    bands: FloatArray
    shapes: FloatArray
    covariances: FloatArray
    spectrum: FloatArray
    basis: FloatArray | None = None


def find_modal_bands(
    records: Iterable[ArrayLike], fs: float, max_modes: int = 16, min_length: int | None = None
) -> ModalBands:
    """Find the most prominent resonances of some records, by frequency domain decomposition.

    Parameters
    ----------
    records : iterable of array-like of shape (n_samples, n_channels)
        The training records. They may differ in length.
    fs : float
        The sampling rate in Hz.
    max_modes : int
        The maximum number of modes.
    min_length : int, optional
        The length of the shortest record. If it is given, `records` is consumed lazily.

    Returns
    -------
    modes : ModalBands

    Raises
    ------
    NoResonanceError
        If the average spectrum has no prominent peak.

    References
    ----------
    Brincker, Zhang and Andersen (2001), "Modal identification of output-only systems using
    frequency domain decomposition", Smart Materials and Structures 10(3).
    """
    require_positive(fs=fs)
    require_count(max_modes=max_modes)
    if min_length is None:
        records = list(records)
        min_length = min(len(np.asarray(record)) for record in records)
    nperseg = 2 ** round(np.log2(min_length / 2))
    nperseg = int(np.clip(nperseg, _MIN_SEGMENT_LENGTH, _MAX_SEGMENT_LENGTH))
    signals = (as_signal(x, nperseg, "modal analysis") for x in records)
    first_signals = list(islice(signals, _N_BASIS_RECORDS))
    basis = _compute_channel_basis(first_signals)
    reduced = (x if basis is None else x @ basis for x in chain(first_signals, signals))
    cross_spectrum, record_powers, n_segments = _sum_cross_spectra(reduced, nperseg)
    frequencies = fft.rfftfreq(nperseg, 1 / fs)
    eigenvalues, eigenvectors = np.linalg.eigh(cross_spectrum)
    power, bin_shapes = np.maximum(eigenvalues[:, -1], 1e-300), eigenvectors[:, :, -1]

    # Records in different states show one mode as several peaks: group them by the most prominent.
    groups: dict[int, list[int]] = {}
    for peak in _find_prominent_peaks(power, n_segments):
        matches = [key for key in groups if _is_same_mode(peak, key, bin_shapes, record_powers)]
        if matches:
            groups[matches[0]].append(peak)
        elif len(groups) < max_modes:
            groups[peak] = [peak]
    if not groups:
        raise NoResonanceError("No resonance stands out of the records' average spectrum.")
    peaks = sorted(groups)

    shapes = bin_shapes[peaks]
    shapes *= np.sign(shapes[np.arange(len(peaks)), np.abs(shapes).argmax(axis=1)])[:, None]
    bands, covariances = [], []
    for peak, shape in zip(peaks, shapes, strict=True):
        first, last = min(groups[peak]), max(groups[peak])
        margin = max(round(_MAX_SHIFT * peak), _MIN_SHIFT_BINS)
        low, high = max(first - margin, 1), min(last + margin, len(frequencies) - 1)
        covariances.append(cross_spectrum[low : high + 1].sum(axis=0))
        weights = _compute_spatial_filter(covariances[-1], shape)
        filtered_power = cross_spectrum @ weights @ weights
        # The band ends at the minimum before any neighbouring mode that the filter cannot remove.
        start = low + np.argmin(filtered_power[low:first])
        stop = last + 1 + np.argmin(filtered_power[last + 1 : high + 1])
        bands.append(frequencies[[start, stop]])
    spectrum = np.array([frequencies, power])
    shapes = shapes if basis is None else shapes @ basis.T
    return ModalBands(
        fs, frequencies[peaks], np.array(bands), shapes, np.array(covariances), spectrum, basis
    )


def _compute_channel_basis(records: list[FloatArray]) -> FloatArray | None:
    """Return the principal components of the channels, or None if there are few channels.

    The cross-spectral matrix grows with the square of the channel count, and is mostly noise.
    """
    if records[0].shape[1] <= _MAX_CHANNELS:
        return None
    from sklearn.utils.extmath import randomized_svd  # slow to import

    spectra = np.vstack(
        [fft.rfft(x[:_MAX_SEGMENT_LENGTH].astype(np.float32), axis=0)[1:] for x in records]
    )
    # Normalise each bin, so that a weakly excited mode is kept beside a dominant one.
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-30
    *_, Vt = randomized_svd(np.vstack([spectra.real, spectra.imag]), _N_COMPONENTS, random_state=0)
    return Vt.T.astype(float)


def _sum_cross_spectra(
    records: Iterable[FloatArray], nperseg: int
) -> tuple[FloatArray, FloatArray, int]:
    """Sum the real parts of Welch's cross-spectral matrices, each normalised to unit power.

    Return the (n_bins, n_channels, n_channels) sum, the (n_records, n_bins) power spectra, and the
    total number of segments.
    """
    total, record_powers, n_segments = 0.0, [], 0
    for x in records:
        segments = sliding_window_view(x - x.mean(axis=0), nperseg, axis=0)
        spectra = fft.rfft(segments[:: nperseg // 2] * np.hanning(nperseg)).T
        parts = np.concatenate([spectra.real, spectra.imag], axis=2)
        parts = np.ascontiguousarray(parts / (np.linalg.norm(parts) or 1))
        total = total + parts @ parts.mT
        record_powers.append(np.einsum("bcs,bcs->b", parts, parts))
        n_segments += spectra.shape[2]
    return np.asarray(total), np.array(record_powers), n_segments


def _find_prominent_peaks(power: FloatArray, n_segments: int) -> Array:
    """Return the bins of the significant peaks of `power`, in order of decreasing prominence."""
    from scipy.signal import find_peaks  # slow to import, and `track_modes` does not need it

    min_prominence = max(_MIN_PROMINENCE, _MIN_PROMINENCE_SIGMAS / np.sqrt(n_segments))
    peaks, properties = find_peaks(np.log(power), prominence=min_prominence)
    peaks = peaks[np.argsort(-properties["prominences"])]
    return peaks[peaks >= _MIN_PEAK_BIN]


def _is_same_mode(peak: int, other: int, shapes: FloatArray, record_powers: FloatArray) -> bool:
    """Test whether two peaks have one shape, and either are close or exclude each other."""
    distance = abs(peak / other - 1)
    if distance > _SAME_MODE_DISTANCE or compute_mac(shapes[peak], shapes[other]) < _SAME_MODE_MAC:
        return False
    if shapes.shape[1] > 1 and distance < _MAX_SHIFT / 2:
        return True
    heights = np.transpose([record_powers[:, k - 1 : k + 2].sum(axis=1) for k in (peak, other)])
    weaker_heights = np.min(heights / heights.mean(axis=0), axis=1)
    return bool(np.quantile(weaker_heights, _ABSENT_QUANTILE) < _ABSENT_POWER)


def _compute_spatial_filter(covariance: FloatArray, shape: FloatArray) -> FloatArray:
    """Return the channel weights that pass `shape` with minimum variance (Capon's beamformer)."""
    loading = _DIAGONAL_LOADING * np.linalg.trace(covariance)[..., None, None]
    return np.linalg.solve(covariance + loading * np.eye(shape.shape[-1]), shape[..., None])[..., 0]


def track_modes(
    x: ArrayLike, modes: ModalBands, channels: ArrayLike | None = None
) -> tuple[FloatArray, FloatArray]:
    """Estimate the frequency and shape of known modes in one record.

    Parameters
    ----------
    x : array-like of shape (n_samples, n_channels)
        The record, sampled at ``modes.fs``.
    modes : ModalBands
        The result of `find_modal_bands`.
    channels : array-like of shape (n_channels,), optional
        If `x` has only some of the training channels, their indices.

    Returns
    -------
    frequencies : ndarray of shape (n_modes,)
        In Hz.
    shapes : ndarray of shape (n_modes, n_channels)
        With unit norm.

    Raises
    ------
    ValueError
        If `x` has the wrong number of channels.
    """
    values = as_signal(x, _MIN_SEGMENT_LENGTH, "modal analysis")
    channels = np.arange(modes.shapes.shape[1]) if channels is None else np.asarray(channels)
    if values.shape[1] != len(channels):
        raise ValueError(f"The record has {values.shape[1]} channels; expected {len(channels)}.")
    min_length = int(_MIN_BINS_PER_BAND * modes.fs / np.ptp(modes.bands, 1).min())
    n_fft = fft.next_fast_len(max(len(values), min_length))
    spectrum, bin_width = fft.rfft(values - values.mean(axis=0), n_fft, axis=0), modes.fs / n_fft
    if modes.basis is None:
        covariances = modes.covariances[:, channels[:, None], channels]
        filters = _compute_spatial_filter(covariances, modes.shapes[:, channels])
    else:
        filters = _compute_spatial_filter(modes.covariances, modes.shapes @ modes.basis)
        filters = filters @ modes.basis[channels].T
    frequencies, shapes = [], []
    edges = np.rint(modes.bands / bin_width).astype(int).tolist()
    for (first, last), weights in zip(edges, filters, strict=True):
        band_spectrum = spectrum[first : last + 1]
        coordinate = band_spectrum @ weights
        half_width = min(_PEAK_HALF_WIDTH * last, len(band_spectrum) / 4)
        frequencies.append(bin_width * (first + _locate_peak(np.abs(coordinate), half_width)))
        # Regressing each channel on the modal coordinate averages out the sensor noise.
        shape = (coordinate.conj() @ band_spectrum).real
        shapes.append(shape / (np.linalg.norm(shape) or 1))
    return np.array(frequencies), np.array(shapes)


def _locate_peak(amplitude: Array, sigma: float) -> float:
    """Return the fractional index of the maximum after Gaussian smoothing over `sigma` bins."""
    pool_size = max(int(sigma / _BINS_PER_HALF_WIDTH), 1)
    pooled = amplitude[: len(amplitude) // pool_size * pool_size].reshape(-1, pool_size).sum(axis=1)
    smoothed = ndimage.gaussian_filter1d(pooled, max(sigma / pool_size, 1.0), mode="constant")
    index = min(max(int(smoothed.argmax()), 1), len(smoothed) - 2)
    # Interpolate with a parabola through three points.
    left, middle, right = smoothed[index - 1 : index + 2]
    curvature = left - 2 * middle + right
    offset = min(max((left - right) / (2 * curvature), -1), 1) if curvature < 0 else 0.0
    return (index + offset + 0.5) * pool_size - 0.5


def normalize_rms(x: ArrayLike, fs: float, seconds: float = 2.0) -> FloatArray:
    """Divide a record by its running RMS amplitude, so that every part of it has equal weight.

    A train dominates a record for a few seconds. The free decay and the ambient response have the
    same frequencies and last much longer, which gives a finer frequency resolution.

    Parameters
    ----------
    x : array-like of shape (n_samples,) or (n_samples, n_channels)
        The record. All channels are divided by the same envelope.
    fs : float
        The sampling rate in Hz.
    seconds : float
        The length of the running window.

    Returns
    -------
    normalized : ndarray of shape (n_samples, n_channels)
    """
    require_positive(fs=fs, seconds=seconds)
    values = as_signal(x)
    values = values - values.mean(axis=0)
    power = ndimage.uniform_filter1d(np.mean(values**2, axis=1), max(round(seconds * fs), 1))
    return values / np.sqrt(np.maximum(power, 1e-12 * power.max() or 1))[:, None]
