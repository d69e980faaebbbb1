"""The reasons to doubt an identified mode. The thresholds are empirical."""

import numpy as np

from shmlib.arrays import FloatArray
from shmlib.modal.candidates import Candidate
from shmlib.modal.excitation import Excitation, compute_duty
from shmlib.modal.harmonics import find_harmonics
from shmlib.modal.matching import compute_mac
from shmlib.modal.peaks import compute_significance_threshold
from shmlib.modal.whitening import WhitenedSpectrum

HARMONIC = "harmonic"
WEAK_PEAK = "weak peak"
SIDE_PEAK = "side peak of a stronger mode"
UNSTABLE = "unstable over model orders"
ZERO_DAMPING = "damping interval includes zero"
_IMPACT_LINE = "may be a multiple of the impact rate"

_MIN_STABILITY = 0.45
_MIN_PROMINENCE = 3  # an isolated mode has about 22
# A side peak has the shape of its neighbour. A machine's run-up or wander leaves them near its
# harmonic, and random excitation leaves low ones on the flanks of a mode.
_SIDE_PEAK_MAC, _TONE_DISTANCE = 0.9, 0.04
_FLANK_DISTANCE, _MIN_FLANK_PROMINENCE, _MAX_FLANK_HEIGHT = 0.15, 10, 0.2
# The spectrum of a brief excitation has ripples, which the model mistakes for narrower peaks.
_MAX_TRANSIENT_DUTY = 0.4
_MIN_TRANSIENT_BINS = 6  # independent values within the half-power bandwidth


def list_reasons(
    spectrum: WhitenedSpectrum, modes: list[Candidate], distortion: FloatArray
) -> list[str]:
    """Return why each of `modes` is doubtful, or "" if it is good.

    Parameters
    ----------
    spectrum : WhitenedSpectrum
    modes : list of Candidate
        In order of frequency.
    distortion : ndarray of shape (n_channels,)
        The variance that clipping has added to each channel.
    """
    excitation, is_clipped = Excitation(spectrum), bool(distortion.any())
    is_harmonic, is_suspect = find_harmonics(spectrum, modes, is_clipped)
    tones = [modes[index] for index in np.flatnonzero(is_harmonic | is_suspect)]
    reasons = []
    for mode, harmonic, suspect in zip(modes, is_harmonic, is_suspect, strict=True):
        # Impacts can keep a mode's amplitude constant too, above all if they are regular.
        if harmonic and (excitation.is_periodic or not excitation.is_impulsive):
            reasons.append(_IMPACT_LINE if excitation.is_periodic else HARMONIC)
            continue
        has_damping = mode.damping > 2 * mode.standard_errors[1]
        envelope = excitation.compute_envelope(mode)
        duty = compute_duty(envelope)
        if duty < _MAX_TRANSIENT_DUTY and (envelope.argmax() == 0 or excitation.is_impulsive):
            duty = 1  # a free decay or an impact has a smooth spectrum
        peak, bin_count = mode.peak, mode.peak.bin_count * duty
        threshold = max(compute_significance_threshold(peak.rank, bin_count), _MIN_PROMINENCE)
        is_near_tone = any(_is_side_peak(mode, tone, _TONE_DISTANCE) for tone in tones)
        is_on_flank = peak.prominence < _MIN_FLANK_PROMINENCE and any(
            mode.height < _MAX_FLANK_HEIGHT * other.height
            and _is_side_peak(mode, other, _FLANK_DISTANCE)
            for other in modes
        )
        is_distortion = is_clipped and _is_distortion(spectrum, mode, modes, distortion)
        is_brief = duty < _MAX_TRANSIENT_DUTY and bin_count < _MIN_TRANSIENT_BINS
        tests = {
            "may be a harmonic": harmonic or suspect or is_near_tone,
            _IMPACT_LINE: has_damping and excitation.is_on_line(mode),
            SIDE_PEAK: is_on_flank,
            "may be caused by clipping": is_distortion,
            WEAK_PEAK: peak.prominence < threshold,
            UNSTABLE: mode.stability < _MIN_STABILITY,
            "excitation too brief to estimate damping": is_brief,
            ZERO_DAMPING: not has_damping,
        }
        reasons.append("; ".join(reason for reason, applies in tests.items() if applies))
    return reasons


def _is_side_peak(mode: Candidate, other: Candidate, max_distance: float) -> bool:
    is_near = other is not mode and abs(mode.frequency / other.frequency - 1) < max_distance
    return bool(is_near and compute_mac(mode.shape, other.shape) > _SIDE_PEAK_MAC)


def _is_distortion(
    spectrum: WhitenedSpectrum, mode: Candidate, modes: list[Candidate], distortion: FloatArray
) -> bool:
    """Test whether `mode` has less variance than clipping adds, or shares a stronger one's peak."""
    for other in modes:
        if (
            other.power > mode.power
            and abs(other.peak.centre - mode.peak.centre) < other.peak.bin_count
        ):
            return True
    channel = np.abs(mode.shape).argmax()
    amplitude = np.abs(mode.shape[channel]) * spectrum.floor[round(mode.peak.centre), channel]
    # Parseval's theorem converts the sum over the one-sided spectrum to a variance.
    variance = mode.power * amplitude**2 / (2 * len(spectrum.values) ** 2)
    return bool(variance < distortion[channel])
