"""Detection, from the samples alone, of records that were cut from one recording.

Records that overlap are found by fingerprints. Records that abut are found by testing whether an
autoregressive (AR) model of one predicts the start of the next.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, signal

from shmlib.arrays import Array, FloatArray

_HASH_COUNT = 256  # per record; two records that overlap by 2% nearly always share a hash
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 / golden ratio: Fibonacci hashing
_EXCERPT_LENGTH = 16  # samples stored with each hash, to rule out a collision
_EXCERPT_TOLERANCE = 1e-3  # between matching excerpts of unit norm; empirical
_MIN_RISE = 1e-4  # a smaller relative increase may be a tie, which rounding would break at random
_MIN_RISE_COUNT = 16  # of 64; a segment with no more is nearly constant, and identifies nothing

_AR_ORDER = 16
_AR_FIT_LENGTH = 4096  # samples at the end of the record
_MAX_CHANNELS = 4  # more would add little evidence
_MAX_CONTROLS = 30  # non-adjacent records on each side, with which the next record is compared
# Empirical. A boundary is continuous if its normalised prediction error is below the first
# constant, or below the second times the median error of the controls.
_MAX_ERROR, _MAX_ERROR_RATIO = 3, 0.25
_MIN_Z_SCORE = 3.5  # of the rank test over all boundaries; a one-sided p-value of 0.0002


@dataclass(frozen=True)
class Fingerprint:
    """A sample of a record's segments, selected by content and not by position (MinHash).

    Attributes
    ----------
    hashes : ndarray of shape (n_segments,)
        The smallest hashes of the record's segments.
    excerpts : ndarray of shape (n_segments, n_samples)
        The start of each segment, differenced and scaled to unit norm.
    """

    hashes: Array
    excerpts: FloatArray


def compute_fingerprint(x: FloatArray) -> Fingerprint:
    """Compute the fingerprint of one channel, which is invariant to gain and offset.

    Parameters
    ----------
    x : ndarray of shape (n_samples,)
        The channel.

    Returns
    -------
    fingerprint : Fingerprint

    References
    ----------
    Broder (1997), "On the resemblance and containment of documents".
    """
    # The fourth difference is mainly sensor noise, which no other recording repeats.
    noise = np.abs(np.diff(x, 4))
    bits = (noise[1:] > noise[:-1] * (1 + _MIN_RISE)).astype(np.uint64)
    for width in (1, 2, 4, 8, 16, 32):  # pack the next 64 rises and falls into each integer
        bits = bits[:-width] | (bits[width:] << np.uint64(width))
    starts = np.flatnonzero(np.bitwise_count(bits) > _MIN_RISE_COUNT)
    hashes = bits[starts] * _HASH_MULTIPLIER
    if len(hashes) > _HASH_COUNT:
        smallest = np.argpartition(hashes, _HASH_COUNT)[:_HASH_COUNT]
        starts, hashes = starts[smallest], hashes[smallest]
    excerpts = noise[starts[:, None] + np.arange(_EXCERPT_LENGTH)]
    norms = np.linalg.norm(excerpts, axis=1, keepdims=True)
    nonzero = norms[:, 0] > 0
    return Fingerprint(hashes[nonzero], (excerpts[nonzero] / norms[nonzero]).astype(np.float32))


def find_overlapping_pairs(fingerprints: list[Fingerprint]) -> Array:
    """Find pairs of records that contain the same segment.

    Parameters
    ----------
    fingerprints : list of Fingerprint
        One for each record.

    Returns
    -------
    pairs : ndarray of shape (n_pairs, 2)
        Indices into `fingerprints`: not every pair, but enough to connect all that overlap.
    """
    record_indices = np.repeat(np.arange(len(fingerprints)), [len(f.hashes) for f in fingerprints])
    hashes = np.concatenate([f.hashes for f in fingerprints])
    excerpts = np.concatenate([f.excerpts for f in fingerprints])
    order = np.lexsort((excerpts[:, 0], hashes))
    pairs = np.c_[order[:-1], order[1:]]
    pairs = pairs[hashes[pairs[:, 0]] == hashes[pairs[:, 1]]]
    distances = np.abs(excerpts[pairs[:, 0]] - excerpts[pairs[:, 1]]).max(axis=1)
    records = record_indices[pairs[distances < _EXCERPT_TOLERANCE]]
    return np.unique(records[records[:, 0] != records[:, 1]], axis=0)


@dataclass(frozen=True)
class BoundaryModel:
    """The start of a record, and an AR model of its end. Each array has a row per channel.

    Attributes
    ----------
    mean : ndarray
        The mean of the record.
    start : ndarray
        The first samples, minus `mean`.
    whitening_filter : ndarray
        The FIR filter that turns the record into white noise of unit variance.
    filter_state : ndarray
        The contribution of the record's last samples to the filter's next outputs.
    """

    mean: FloatArray
    start: FloatArray
    whitening_filter: FloatArray
    filter_state: FloatArray


def fit_boundary_model(x: FloatArray) -> BoundaryModel:
    """Fit an AR model to the end of each of the first channels, by the Yule-Walker equations.

    Parameters
    ----------
    x : ndarray of shape (n_samples, n_channels)
        The record.

    Returns
    -------
    model : BoundaryModel
    """
    mean = x[:, :_MAX_CHANNELS].mean(axis=0)[:, None]
    channels = x[:, :_MAX_CHANNELS].T - mean
    filters, states = [], []
    for channel in channels[:, -_AR_FIT_LENGTH:]:
        tapered = channel * signal.windows.tukey(len(channel), alpha=0.1)
        covariance = np.correlate(np.r_[tapered, np.zeros(_AR_ORDER)], tapered) / len(channel)
        # Diagonal loading keeps the system regular. A dead channel has zero variance.
        covariance[0] = covariance[0] * (1 + 1e-9) or 1
        weights = linalg.solve_toeplitz(covariance[:-1], covariance[1:])
        filters.append(np.r_[1, -weights] / np.sqrt(covariance[0] - weights @ covariance[1:]))
        states.append(np.convolve(filters[-1], channel[-_AR_ORDER:])[_AR_ORDER:])
    start = channels[:, : 4 * _AR_ORDER].copy()
    return BoundaryModel(mean, start, np.array(filters), np.array(states))


def detect_continuations(series: list[list[BoundaryModel]]) -> list[Array]:
    """Detect the records that continue their predecessor without a gap.

    A single boundary can fit by chance. None is therefore reported unless, over all the series,
    successors fit significantly better than other records of the same series (the controls).

    Parameters
    ----------
    series : list of list of BoundaryModel
        The records of each series, in order.

    Returns
    -------
    is_continuation : list of ndarray of bool
        For each series, a value for each record but the first.
    """
    results, ranks = [], []
    for records in series:
        is_continuation = []
        for index, record in enumerate(records[:-1], start=1):
            successor = records[index]
            controls = records[index + 1 :][:_MAX_CONTROLS] + records[:index][-_MAX_CONTROLS:]
            errors, cosines = _score_boundaries(record, [successor, *controls])
            rank = np.sum(cosines[1:] > cosines[0]) + np.sum(cosines[1:] == cosines[0]) / 2
            ranks.append((rank + 0.5) / len(cosines))
            # Each record's mean may or may not have been removed when the recording was cut.
            (raw_error,), _ = _score_boundaries(record, [successor], keep_offsets=True)
            max_error = max(_MAX_ERROR, _MAX_ERROR_RATIO * np.median(errors[1:]))
            is_continuation.append(min(errors[0], raw_error) < max_error)
        results.append(np.array(is_continuation, bool))
    # For unrelated records the rank is uniform on [0, 1], with variance 1 / 12.
    z_score = np.sum(0.5 - np.array(ranks)) / np.sqrt(max(len(ranks), 1) / 12)
    return [result & (z_score > _MIN_Z_SCORE) for result in results]


def _score_boundaries(
    record: BoundaryModel, candidates: list[BoundaryModel], keep_offsets: bool = False
) -> tuple[FloatArray, FloatArray]:
    """Score each of `candidates` as the successor of `record`.

    Return the normalised mean squared prediction errors, about 1 for a true successor, and the
    cosine similarities between the forecast and each candidate's start.
    """
    n_channels = min(len(model.mean) for model in [record, *candidates])
    starts = np.array([c.start[:n_channels] for c in candidates])  # (candidate, channel, sample)
    if keep_offsets:
        starts += np.array([c.mean[:n_channels] for c in candidates]) - record.mean[:n_channels]
    # With a denominator of two coefficients, SciPy filters all the rows in one call.
    filters = enumerate(record.whitening_filter[:n_channels])
    whitened = np.stack([signal.lfilter(b, [1, 0], starts[:, k]) for k, b in filters], axis=1)
    onset, state = whitened[..., :_AR_ORDER], record.filter_state[:n_channels]
    # A vehicle may arrive just at the boundary, so normalise by the variance after it.
    variance = np.maximum(np.mean(whitened[..., _AR_ORDER:] ** 2, axis=2, keepdims=True), 1)
    errors = np.mean((onset + state) ** 2 / variance, axis=2)
    norms = np.linalg.norm(onset, axis=(1, 2)) * np.linalg.norm(state)
    return np.median(errors, axis=1), -np.sum(onset * state, axis=(1, 2)) / (norms + 1e-300)
