"""The test of whether a pole explains a peak of the spectrum. The thresholds are empirical."""

from dataclasses import dataclass

import numpy as np

from shmlib.arrays import Array
from shmlib.modal.matching import compute_mac
from shmlib.modal.whitening import NEIGHBOURHOOD_BINS, NEIGHBOURHOOD_RATIO, TINY, WhitenedSpectrum

# Distances are in half-power half-widths of the pole, unless they are in bins.
_BACKGROUND_START, _BACKGROUND_END = 2.5, 10  # the background is measured between these distances
_MIN_BACKGROUND_BINS = 20  # but it extends at least this far
# Margin in amplitude over the largest eigenvalue of noise, in units of 1 / sqrt(peak bins). It
# allows for testing many poles at frequencies that were fitted to the same data.
_SIGNIFICANCE_MARGIN = 3.2
_MIN_PEAK_TO_BACKGROUND = 2.5  # in power, however many bins make a smaller ratio significant
# Whitening turns the corner of a filter into a peak. Without it, the corner has a prominence of 1.
_MIN_PROMINENCE = 1.5
# Bounds on the pole's predicted power over the peak's observed power. Below them, the pole is
# spurious and lies on another mode's peak; above them, it predicts a peak that is not there.
_MIN_POWER_RATIO, _MAX_POWER_RATIO = 0.25, 30
_MAX_MAC_BINS = 100  # more background bins are subsampled before their pairwise MAC

# The adaptive filter has more freedom to fit noise, so only a more stable pole may use it.
_MIN_ADAPTIVE_STABILITY = 0.55
_MIN_BINS_PER_CHANNEL = 2  # of background, to estimate its covariance
_MIN_DIAGONAL_LOADING = 1e-3  # relative to the covariance's trace


@dataclass(frozen=True)
class Peak:
    """A significant peak of one linear combination of the whitened channels."""

    centre: float  # in bins
    weights: Array  # the combination is ``values @ weights.conj()``
    prominence: float  # its mean power over that of the higher side, without whitening
    bin_count: int  # within the half-power bandwidth
    rank: float  # the number of directions in which noise could have made it


def compute_significance_threshold(rank: float, bin_count: float) -> float:
    """Return the ratio of peak to background that noise does not reach.

    A shape was fitted to the peak's bins, so even noise has the power of a largest eigenvalue along
    it. The threshold has the form of the Marchenko-Pastur edge, plus a margin.
    """
    edge = (1 + (np.sqrt(rank - 1) + _SIGNIFICANCE_MARGIN) / np.sqrt(bin_count)) ** 2
    return max(float(edge), _MIN_PEAK_TO_BACKGROUND)


def find_peak(
    spectrum: WhitenedSpectrum,
    shape: Array,
    centre: float,
    damping: float,
    predicted_power: float,
    stability: float,
) -> Peak | None:
    """Return the significant peak at the bin `centre` that matches `predicted_power`, if any.

    The spectrum is projected on `shape`. The tails of strong modes can hide a weak one there, so it
    is also passed through the minimum-variance (Capon) filter, which cancels the background's
    shapes and has unit gain for `shape`.
    """
    half_width = max(damping * centre, 1)
    radius = max(_BACKGROUND_END * half_width, _MIN_BACKGROUND_BINS)
    first = int(max(centre - radius, centre / 2))  # at most an octave below the peak
    last = int(min(centre + radius, NEIGHBOURHOOD_RATIO * centre + NEIGHBOURHOOD_BINS))
    window = spectrum.values[first : last + 1]
    offsets = (np.arange(first, first + len(window)) - centre) / half_width
    in_peak, background = np.abs(offsets) <= 1, window[np.abs(offsets) > _BACKGROUND_START]
    sides = [offsets < -_BACKGROUND_START, offsets > _BACKGROUND_START]
    sides = [side for side in sides if side.sum() > 1]
    if not sides or not in_peak.any():
        return None
    bin_count, peaks = int(in_peak.sum()), []
    colour = spectrum.floor[first : last + 1] / spectrum.floor[round(centre)]

    def measure_levels(values: Array) -> tuple[float, Array]:
        # A periodogram is exponentially distributed, so its median is log(2) times its mean.
        powers = np.abs(values) ** 2
        medians = np.array([np.median(powers[side]) for side in sides])
        return powers[in_peak].mean() + TINY, medians / np.log(2) + TINY

    filters = [(shape, _estimate_effective_rank(background))]
    max_channel_count = len(background) / _MIN_BINS_PER_CHANNEL
    if stability >= _MIN_ADAPTIVE_STABILITY and 1 < len(shape) <= max_channel_count:
        filters.append((_compute_adaptive_weights(background, shape), len(shape)))
    for weights, rank in filters:
        level, side_levels = measure_levels(window @ weights.conj())
        threshold = compute_significance_threshold(rank, bin_count)
        # Half of a mode's power lies within its half-power bandwidth.
        if level > threshold * np.exp(np.log(side_levels).mean()) and (
            _MIN_POWER_RATIO < predicted_power / 2 / (level * bin_count) < _MAX_POWER_RATIO
        ):
            level, side_levels = measure_levels((window * colour) @ weights.conj())
            if (prominence := level / side_levels.max()) > _MIN_PROMINENCE:
                peaks.append(
                    (prominence / threshold, Peak(centre, weights, prominence, bin_count, rank))
                )
    return max(peaks, key=lambda pair: pair[0])[1] if peaks else None


def _compute_adaptive_weights(background: Array, shape: Array) -> Array:
    """Return the weights with unit gain for `shape` that pass the least of `background`."""
    # Every bin has equal weight, so that a neighbouring peak does not take the whole covariance.
    directions = background / (np.linalg.norm(background, axis=1, keepdims=True) + TINY)
    covariance = directions.T @ directions.conj() / len(directions)
    loading = _MIN_DIAGONAL_LOADING + len(shape) / len(directions) ** 2
    weights = np.linalg.solve(covariance + loading * np.eye(len(shape)), shape)
    return weights / np.vdot(shape, weights)


def _estimate_effective_rank(spectrum: Array) -> float:
    """Return the inverse mean MAC of the bins: 1 for a common shape, n_channels for noise."""
    # The offset keeps the MAC of the zeroed drift bins defined.
    sample = spectrum[:: 1 + len(spectrum) // _MAX_MAC_BINS] + 1e-50
    mean_mac = compute_mac(sample[:, None], sample)[~np.eye(len(sample), dtype=bool)].mean()
    return float(np.clip(1 / mean_mac, 1, spectrum.shape[1]))
