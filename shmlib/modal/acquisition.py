"""Faults of data acquisition that add false modes: clipping, and samples that are held."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from shmlib.arrays import Array, FloatArray

_EDGE_FRACTION = 0.005  # of a channel's range: a sample this near to its extreme may be clipped
_NEIGHBOUR_EDGE_COUNT = 6  # a clipped edge has more samples than this many widths beside it
_MIN_SAMPLES = 10
# Clipping a fraction p of a Gaussian signal at the level c adds a variance of less than 0.2 p c^2
# that is not proportional to the signal, for c down to 0.8 standard deviations.
_DISTORTION_FACTOR = 0.2

_MAX_EXAMINED_SAMPLES = 20_000
_MIN_HELD_FRACTION = 0.01  # of the distinct values
# Coarse quantisation also repeats values, but about as often as it changes them by one step.
_MIN_REPEATS_PER_SMALLEST_CHANGE = 5
_MIN_REGULAR_FRACTION = 0.85
_MAX_SYNCHRONOUS_RATIO = 1.02  # of the rows that change in any channel to those that do in one


class Clipping(NamedTuple):
    """For each channel, the fraction of clipped samples and a bound on the variance they add."""

    fractions: FloatArray
    distortion: FloatArray


def estimate_clipping(x: FloatArray) -> Clipping:
    """Find the channels of `x` whose samples accumulate at their maximum or minimum."""
    clipping = Clipping(*np.zeros((2, x.shape[1])))
    for index, column in enumerate(x.T):
        channel = np.ascontiguousarray(column)
        changes = np.abs(np.diff(channel[:_MAX_EXAMINED_SAMPLES]))
        if not changes.any():
            continue
        width = max(_EDGE_FRACTION * np.ptp(channel), changes[changes > 0].min())
        for extreme in (channel.min(), channel.max()):
            distances = np.abs(channel - extreme)
            edge_count = np.count_nonzero(distances < width / 2)
            neighbour_count = np.count_nonzero(distances < (_NEIGHBOUR_EDGE_COUNT + 1) * width / 2)
            if edge_count > max(int(neighbour_count - edge_count), _MIN_SAMPLES):
                fraction = edge_count / len(channel)
                clipping.fractions[index] += fraction
                clipping.distortion[index] += (
                    _DISTORTION_FACTOR * fraction * (extreme - channel.mean()) ** 2
                )
    return clipping


def remove_holds(x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Undo the repeating of samples by a logger that runs faster than its sensors.

    Returns
    -------
    x : ndarray of shape (n_true_samples, n_channels)
        At the true rate of the fastest channel. Slower ones are interpolated to it.
    hold_lengths : ndarray of shape (n_channels,)
        The mean number of rows for which each channel held a value, or 1.
    """
    is_held = np.array([_is_held(channel) for channel in x[:_MAX_EXAMINED_SAMPLES].T])
    if not is_held.any():
        return x, np.ones(x.shape[1])
    from scipy import signal  # slow to import, and seldom needed

    is_change = np.diff(x, axis=0, prepend=np.nan) != 0
    # Channels that are updated together show each update, even if one of them repeats by chance.
    is_update = is_change[:, is_held].any(axis=1)
    if is_update.sum() < _MAX_SYNCHRONOUS_RATIO * is_change[:, is_held].sum(axis=0).max():
        is_change[:, is_held] = is_update[:, None]
    rows = [
        _find_updates(is_change[:, k]) if held else np.arange(len(x))
        for k, held in enumerate(is_held)
    ]
    is_live = np.ptp(x, axis=0) > 0
    length = max(len(indices) for indices in compress(rows, is_live))
    channels = [
        values[indices] if len(indices) == length else signal.resample(values[indices], length)
        for values, indices in zip(x.T, rows, strict=True)
    ]
    counts = np.where(is_live, list(map(len, rows)), length)
    return np.transpose(channels) * is_live, len(x) / counts


def _is_held(channel: FloatArray) -> bool:
    """Test whether `channel` repeats values regularly, and more often than quantisation would."""
    changes = np.abs(np.diff(channel))
    starts = np.flatnonzero(changes)
    # A value that is repeated at an extreme is clipped, and not held.
    lengths = np.diff(starts)[~np.isin(channel[starts[1:]], [channel.min(), channel.max()])]
    if np.sum(lengths > 1) < max(_MIN_SAMPLES, _MIN_HELD_FRACTION * len(lengths)):
        return False
    smallest_count = np.sum(changes[starts] < 1.5 * changes[starts].min())
    is_fine = np.sum(lengths > 1) > _MIN_REPEATS_PER_SMALLEST_CHANGE * smallest_count
    if (median := np.median(lengths)) > 1:
        return bool(is_fine or np.mean(lengths % median == 0) > _MIN_REGULAR_FRACTION)
    # Repeats at irregular intervals replace lost samples, and removing them would distort time.
    intervals = np.diff(np.flatnonzero(lengths > 1))
    is_regular = np.mean(np.abs(intervals - np.median(intervals)) <= 1) > _MIN_REGULAR_FRACTION
    return bool(is_fine and is_regular)


def _find_updates(is_change: Array) -> Array:
    """Return the row of each true sample, including those that equal the one before."""
    starts = np.flatnonzero(is_change)
    lengths = np.diff(starts, append=len(is_change))
    # One hold varies by a row, so only a run that is longer than that contains several.
    is_single = lengths <= np.median(lengths) + 1
    counts = np.where(is_single, 1, np.round(lengths / lengths[is_single].mean()))
    return starts.repeat(counts.astype(int))
