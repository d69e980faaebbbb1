"""Tests of whether one step in a series of feature vectors is more than drift.

The series has a row per group, in order of time. Its *onset* is the first row of the second label.
A *false onset* is a boundary between rows of one label, where nothing is known to have changed.
"""

import numpy as np

from shmlib.arrays import Array, FloatArray

_MIN_LINEAR_T = 2
# The limits on drift are empirical, and together reject about 6% of the steps between 60
# independent groups. A linear trend within the labels may explain this share of the step, and must
# leave this many standard errors of it.
_MAX_TREND_SHARE, _MIN_STEP_T = 0.6, 0.7
_CURVE_PENALTY = 6  # in residual variances, by which a cubic curve may fit better than the step
_MAX_DEGREE = 5
_MAX_SERIAL_Z = 2.3  # the lag-1 autocorrelation within the labels, in standard errors

_RIDGE = 0.5  # added to the variance of each feature's standardised jumps
_WINDOW_LENGTHS, _MIN_WINDOWS_PER_SERIES = (1, 3, 9), 12
_GAP_TOLERANCE = 0.75  # a false onset spans at least this fraction of the real onset's time gap
_MAX_EXCEEDANCE_RATE = 0.03  # of the false onsets, which may be as large as the real one
# With too few false onsets for that rate, the real one must be a multiple of the largest.
_MIN_FALSE_ONSETS, _MIN_RATIO = 3, 2


def has_linear_step(series: FloatArray, onset: int) -> bool:
    """Test whether the labels differ in their means, along a direction chosen without each row."""
    is_after = np.arange(len(series)) >= onset
    noise, height = _remove_label_means(_project_on_step(series, is_after), is_after)
    return bool(height > _MIN_LINEAR_T * noise.std() * np.sqrt(np.sum(1 / np.bincount(is_after))))


def has_drift(series: FloatArray, times: FloatArray, onset: int) -> bool:
    """Test whether drift within the two labels may explain their difference.

    The series is projected on the direction of the step. It drifts if a trend within the labels
    explains most of the step, if a smooth curve fits it better, or if it is serially correlated.

    Parameters
    ----------
    series : ndarray of shape (n_groups, n_features)
    times : ndarray of shape (n_groups,)
        Ascending.
    onset : int
        The number of rows of the first label.
    """
    is_after, count = np.arange(len(series)) >= onset, len(series)
    scores = _project_on_step(series, is_after)
    noise, height = _remove_label_means(scores, is_after)
    centred_times, distance = _remove_label_means(times, is_after)
    if not noise.any() or not centred_times.any():
        return False
    slope = centred_times @ noise / (centred_times @ centred_times)
    variance = np.sum((noise - slope * centred_times) ** 2) / (count - 3)
    leverage = 1 / onset + 1 / is_after.sum() + distance**2 / (centred_times @ centred_times)
    is_trend = slope * distance > min(
        _MAX_TREND_SHARE * height, height - _MIN_STEP_T * np.sqrt(leverage * variance)
    )
    basis = np.vander(np.linspace(-1, 1, count), 4)
    is_curve = _sum_squared_residuals(basis, scores) + _CURVE_PENALTY * variance < noise @ noise
    # Under a random order, the lag-1 autocorrelation has a mean of about -1 / n for each label.
    correlation = np.delete(noise[1:] * noise[:-1], onset - 1).sum() / (noise @ noise) + 2 / count
    return bool(is_trend or is_curve or correlation * np.sqrt(count) > _MAX_SERIAL_Z)


def follows_smooth_curve(series: FloatArray, periods: Array) -> bool:
    """Test whether a polynomial with as many parameters fits better than a level for each period.

    With three periods or more, this pools evidence that is too weak at any single onset.

    Parameters
    ----------
    series : ndarray of shape (n_groups, n_features)
    periods : ndarray of shape (n_groups,)
        The index of each row's period, ascending from 0.
    """
    indicators = np.eye(periods.max() + 1)[periods]
    standardised = (series - series.mean(axis=0)) / (series.std(axis=0) + 1e-150)
    is_high = np.linalg.svd(indicators.T @ standardised, full_matrices=False).U[periods, 0] > 0
    if np.bincount(is_high, minlength=2).min() < 2:
        return False
    scores = _project_on_step(series, is_high)
    basis = np.vander(np.linspace(-1, 1, len(series)), min(periods.max(), _MAX_DEGREE) + 1)
    return _sum_squared_residuals(basis, scores) < _sum_squared_residuals(indicators, scores)


def _sum_squared_residuals(basis: FloatArray, values: FloatArray) -> float:
    return float(np.sum((values - basis @ np.linalg.lstsq(basis, values)[0]) ** 2))


def _project_on_step(series: FloatArray, is_after: Array) -> FloatArray:
    """Project each row on the standardised difference of the labels' means without that row."""
    residuals, step = _remove_label_means(series, is_after)
    scale = _floor_scale(residuals.std(axis=0), step)
    counts = np.bincount(is_after)
    weights = np.where(is_after, 1 / (counts[1] - 1), -1 / (counts[0] - 1))
    steps = (step - weights[:, None] * residuals) / scale
    # A feature whose step is within its standard error would add only noise.
    directions = np.sign(steps) * np.maximum(np.abs(steps) - np.sqrt(np.sum(1 / counts)), 0)
    return np.vecdot((series - series.mean(axis=0)) / scale, directions)


def exceeds_false_onsets(series: FloatArray, times: FloatArray, onset: int) -> bool:
    """Test whether the jump at `onset` stands out from those at the false onsets.

    A jump is the difference between the means of two windows, which are as far apart in time as the
    labels are. Its size is the Mahalanobis distance among all the jumps, so a direction in which
    the series drifts counts for little. Each onset is given the best of three window lengths.

    The parameters are those of `has_drift`.
    """
    gap = _GAP_TOLERANCE * (times[onset] - times[onset - 1])
    ends = np.arange(1, len(series))  # of the earlier window, exclusive
    starts = np.maximum(np.searchsorted(times, times[:-1] + gap), ends)  # of the later window
    ends, starts = ends[starts < len(series)], starts[starts < len(series)]
    is_real, is_first_label = ends == onset, ends < onset
    sums = np.cumsum(np.r_[np.zeros((1, series.shape[1])), series - series.mean(axis=0)], axis=0)
    sizes = np.zeros(len(ends))
    for length in _WINDOW_LENGTHS:
        if length > max(len(series) / _MIN_WINDOWS_PER_SERIES, 1):
            break
        first, last = np.maximum(ends - length, 0), np.minimum(starts + length, len(series))
        counts = np.array([ends - first, last - starts])[..., None]
        jumps = (sums[last] - sums[starts]) / counts[1] - (sums[ends] - sums[first]) / counts[0]
        distances = _compute_jump_distances(jumps / np.sqrt(np.sum(1 / counts, axis=0)))
        # A window that crosses the real onset is no placebo.
        is_valid = is_real | np.where(is_first_label, last <= onset, first >= onset)
        if length == 1:
            is_false = is_valid & ~is_real
        sizes = np.maximum(sizes, is_valid * distances / (np.median(distances) + 1e-300))
    real, false = sizes[is_real].max(), sizes[is_false]
    if len(false) < _MIN_FALSE_ONSETS:
        return False
    p_value = (1 + np.sum(false >= real)) / (1 + len(false))
    return bool(p_value <= _MAX_EXCEEDANCE_RATE or real > _MIN_RATIO * false.max())


def _compute_jump_distances(jumps: FloatArray) -> FloatArray:
    """Return the regularised Mahalanobis distance of each row from zero, among the other rows."""
    scaled = jumps / _floor_scale(np.median(np.abs(jumps), axis=0), np.abs(jumps).max(axis=0))
    vectors, singular_values, _ = np.linalg.svd(scaled, full_matrices=False)
    leverages = vectors**2 @ (singular_values**2 / (singular_values**2 + _RIDGE * len(jumps)))
    return np.sqrt(leverages / np.maximum(1 - leverages, 1e-12))


def _remove_label_means(values: FloatArray, is_after: Array) -> tuple[FloatArray, FloatArray]:
    """Return the residuals from each label's mean, and the second mean minus the first."""
    means = np.array([values[~is_after].mean(axis=0), values[is_after].mean(axis=0)])
    return values - means[is_after.astype(int)], means[1] - means[0]


def _floor_scale(scale: FloatArray, size: FloatArray) -> FloatArray:
    """Keep `scale` positive for a feature that is constant, or changes only rarely."""
    return np.maximum(scale, 0.01 * np.abs(size) + 1e-150)
