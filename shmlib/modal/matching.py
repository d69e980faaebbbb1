"""Comparison of mode shapes, and matching of modes between records."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from shmlib.arrays import Array, FloatArray

if TYPE_CHECKING:
    from shmlib.modal.identification import IdentifiedModes

# The values are empirical. A mode may join a track if it passes any gate of (maximum shift of the
# log frequency, minimum MAC). The first gate ignores the shape, since the sensors may be roving.
_GATES = [(0.015, 0), (0.06, 0.8), (0.2, 0.97)]
_HISTORY_LENGTH = 9  # a track's frequency is the median of this many of its latest records
# The cost of a shift is 1 at the scale, and rises slowly beyond it, so that the shape decides.
_SHIFT_SCALE, _LARGE_SHIFT_WEIGHT = 0.03, 5
_MAC_WEIGHT = 3  # the cost per unit of 1 - MAC


def compute_mac(shapes_a: ArrayLike, shapes_b: ArrayLike) -> FloatArray:
    """Compute the modal assurance criterion (MAC) between mode shapes.

    Parameters
    ----------
    shapes_a, shapes_b : array-like of shape (..., n_channels)
        Real or complex shapes. The leading axes are broadcast.

    Returns
    -------
    mac : ndarray of shape (...)
        1 for shapes that differ only in scale, and 0 for orthogonal shapes.

    References
    ----------
    Allemang (2003), "The modal assurance criterion: twenty years of use and abuse", Sound and
    Vibration 37(8).

    Examples
    --------
    >>> compute_mac([[1, 1], [1, 0]], [[-2, -2], [1, 1]])
    array([1. , 0.5])
    """
    a, b = np.asarray(shapes_a), np.asarray(shapes_b)
    return np.abs(np.vecdot(a, b)) ** 2 / (np.vecdot(a, a).real * np.vecdot(b, b).real)


def compute_mpc(shapes: ArrayLike) -> FloatArray:
    """Compute the modal phase collinearity (MPC) of complex mode shapes.

    It is the squared difference over the squared sum of the two eigenvalues of the second moments
    of the real and imaginary parts. The mean is not removed, so the line passes through the origin.

    Parameters
    ----------
    shapes : array-like of shape (..., n_channels)

    Returns
    -------
    mpc : ndarray of shape (...)
        1 if all channels move in or out of phase, as in a lightly damped structure, and 0 if no
        phase prevails.

    Examples
    --------
    >>> compute_mpc([[1j, -2j], [1, 1j]])
    array([1., 0.])
    """
    return compute_mac(shapes, np.conj(shapes))


def match_modes(records: Sequence[IdentifiedModes]) -> list[Array]:
    """Assign the modes of successive records to tracks, by frequency and shape.

    The assignment is causal: it depends only on earlier records. A mode that matches no track
    starts a new one, and a track that is absent from a record is never interpolated.

    Parameters
    ----------
    records : sequence of IdentifiedModes
        The modes of each record, in order of time.

    Returns
    -------
    track_ids : list of ndarray of shape (n_modes,)
        For each record, the track of each mode, numbered from 0 in order of first appearance.
    """
    histories: list[list[float]] = []  # the frequencies of each track
    latest_shapes: dict[int, Array] = {}
    all_track_ids = []
    for record in records:
        track_ids = _assign_tracks(record, histories, list(latest_shapes.values()))
        for mode in range(len(record)):
            if track_ids[mode] < 0:
                track_ids[mode] = len(histories)
                histories.append([])
            histories[track_ids[mode]].append(record.frequencies[mode])
            latest_shapes[track_ids[mode]] = record.shapes[mode]
        all_track_ids.append(track_ids)
    return all_track_ids


def _assign_tracks(
    record: IdentifiedModes, histories: list[list[float]], shapes: list[Array]
) -> Array:
    """Return the existing track of each mode in `record`, or -1 if none matches."""
    track_ids = np.full(len(record), -1)
    if not histories or not len(record):
        return track_ids
    track_frequencies = [np.median(history[-_HISTORY_LENGTH:]) for history in histories]
    shift = np.abs(np.log(record.frequencies[:, None] / track_frequencies))
    mac = np.array(
        [[compute_mac(a, b) if len(a) == len(b) else 0 for b in shapes] for a in record.shapes]
    )
    passes = [(shift < max_shift) & (mac >= min_mac) for max_shift, min_mac in _GATES]
    cost = np.minimum(shift / _SHIFT_SCALE, 1 + _LARGE_SHIFT_WEIGHT * shift)
    cost += _MAC_WEIGHT * (1 - mac)
    # A track with few records may be spurious, so an established one takes priority.
    cost += [1 / len(history) for history in histories]
    # Greedy assignment: minimising the total cost would trade one good pair for two poor ones.
    for mode, track in sorted(np.argwhere(np.any(passes, axis=0)), key=lambda pair: cost[*pair]):
        if track_ids[mode] < 0 and track not in track_ids:
            track_ids[mode] = track
    return track_ids
