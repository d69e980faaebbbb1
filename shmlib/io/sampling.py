"""Estimate the sampling rate and the gaps of a time axis that may have jitter."""

import numpy as np

from shmlib.arrays import FloatArray

type Gaps = tuple[tuple[int, float], ...]  # the first row after each gap, and the samples lost

MIN_UNIX_SECONDS = 1e8  # 1973: a smaller time is elapsed time, and not a date
# These thresholds are empirical. Those in steps are multiples of the median positive step.
_MAX_BACKWARD_STEPS = 2
_MAX_REGULAR_STEPS = 2.5
_MIN_GAP_STEPS = 1.5
_MIN_DELAY_STEPS = 0.7
_MIN_DELAY_MADS = 12  # in median absolute deviations of the delay: about 8 standard deviations
_DELAY_WINDOW = 9  # samples on each side of a step
_DELAY_SAMPLE_COUNT = 200
_MIN_REPEATED_FRACTION = 0.1  # of zero steps, above which the clock is coarser than the sampling
_JITTER_MARGIN = 3  # times the largest overlap of two blocks
_CLOCK_DRIFT = 1e-4  # relative, between a sample clock and the clock that dates its blocks


def estimate_rate_and_gaps(times: FloatArray) -> tuple[float, Gaps]:
    """Estimate the sampling rate, and find the gaps.

    A long step is jitter if the following samples recover the delay, or if delays of that size
    occur throughout the record. Otherwise it is a gap.

    Parameters
    ----------
    times : ndarray of shape (n_samples,)
        In any unit.

    Returns
    -------
    rate : float
        Samples per unit of `times`.
    gaps : tuple of (int, float)
        The first row after each gap, and the number of samples lost.

    Raises
    ------
    ValueError
        If a time is missing, or the times decrease.

    Examples
    --------
    >>> estimate_rate_and_gaps(np.r_[0:100, 105:200] / 2)
    (2.0, ((100, 5.0),))
    """
    if not np.isfinite(times).all():
        raise ValueError(f"row {np.argmin(np.isfinite(times)) + 1} of the data has no time.")
    steps = np.diff(times)
    if times[-1] <= times[0]:
        raise ValueError("its time does not advance. Sort it from early to late.")
    median_step = np.median(steps[steps > 0])
    if steps.min() < -_MAX_BACKWARD_STEPS * median_step:
        raise ValueError(f"its time runs backwards at row {steps.argmin() + 2} of the data.")
    regular_step = np.mean(steps[steps < _MAX_REGULAR_STEPS * median_step])

    def compute_delays(rows: np.ndarray) -> FloatArray:
        """Return the median lag of the samples after each row, minus that of those up to it."""
        offsets = np.arange(-_DELAY_WINDOW, _DELAY_WINDOW) + 1
        neighbours = np.clip(rows[:, None] + offsets, 0, len(times) - 1)
        lags = times[neighbours] - regular_step * neighbours
        before, after = np.median(lags.reshape(-1, 2, _DELAY_WINDOW), axis=2).T
        return after - before

    gaps = np.flatnonzero(steps > _MIN_GAP_STEPS * median_step)
    if len(gaps):
        delays = compute_delays(np.linspace(0, len(steps) - 1, _DELAY_SAMPLE_COUNT).astype(int))
        jitter_limit = _MIN_DELAY_MADS * np.median(np.abs(delays - np.median(delays)))
        gaps = gaps[compute_delays(gaps) > max(_MIN_DELAY_STEPS * median_step, jitter_limit)]
    is_regular = np.ones(len(steps), bool)
    is_regular[gaps] = False
    if np.mean(steps == 0) > _MIN_REPEATED_FRACTION and len(changes := np.flatnonzero(steps)) > 1:
        # A coarse clock repeats its value, so use only the span from its first to its last change.
        is_regular[: changes[0] + 1] = is_regular[changes[-1] + 1 :] = False
    step = np.mean(steps[is_regular])
    return float(1 / step), tuple((int(row) + 1, float(steps[row] / step - 1)) for row in gaps)


def find_block_gaps(
    rows: list[int], starts: list[float], rate: float, rate_precision: float = 0.0
) -> Gaps:
    """Find the gaps between blocks of samples that each have a start time.

    Blocks cannot overlap, so an apparent overlap measures the jitter of the start times. If it
    exceeds half a block, the clock was reset, which gives a gap of zero length.

    Parameters
    ----------
    rows : list of int
        The first row of each block.
    starts : list of float
        The time of each of `rows`, in seconds.
    rate : float
        The sampling rate in Hz.
    rate_precision : float
        The relative rounding error of `rate`.

    Returns
    -------
    gaps : tuple of (int, float)
        The first row after each gap, and the number of samples lost.

    Examples
    --------
    >>> find_block_gaps([0, 100, 200], [0.0, 10.0, 60.0], rate=10)
    ((200, 400.0),)
    """
    lengths = np.diff(rows)
    lost_counts = np.diff(starts) * rate - lengths
    is_reset = lost_counts < -lengths / 2
    jitter = -_JITTER_MARGIN * lost_counts[~is_reset].min(initial=0)
    limits = max(_MIN_DELAY_STEPS, jitter) + (_CLOCK_DRIFT + rate_precision) * lengths
    indices = np.flatnonzero(is_reset | (lost_counts > limits))
    return tuple((rows[k + 1], max(float(lost_counts[k]), 0.0)) for k in indices)
