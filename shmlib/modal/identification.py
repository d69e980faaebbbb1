"""Automated operational modal analysis, with no settings."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shmlib.arrays import Array, FloatArray, as_signal, require_positive
from shmlib.modal.acquisition import estimate_clipping, remove_holds
from shmlib.modal.candidates import find_candidates
from shmlib.modal.matching import compute_mpc
from shmlib.modal.quality import HARMONIC, list_reasons
from shmlib.modal.subspace import Poles
from shmlib.modal.whitening import WhitenedSpectrum

_MIN_SAMPLES = 128
MIN_CYCLES = 10  # of a mode in the record


@dataclass(frozen=True)
class IdentifiedModes:
    """The modes of one record, in order of increasing frequency.

    Attributes
    ----------
    frequencies : ndarray of shape (n_modes,)
        The natural frequencies in Hz.
    damping : ndarray of shape (n_modes,)
        The damping ratios, as fractions of critical damping.
    shapes : ndarray of shape (n_modes, n_channels)
        The complex mode shapes in the units of the channels, scaled to a largest entry of 1.
    frequency_std, damping_std : ndarray of shape (n_modes,)
        Standard errors. Twice the standard error gives an approximate 95% confidence interval.
    harmonic : ndarray of shape (n_modes,)
        Whether each is a harmonic, as from a machine or the mains, and not a structural mode.
    reason : ndarray of str of shape (n_modes,)
        Why each is doubtful, or an empty string if it is good.
    poles : Poles
        The candidate poles of every model order, for a stabilisation diagram.
    notes : tuple of str
        Faults of the record that affect the result, such as clipping.
    """

    frequencies: FloatArray
    damping: FloatArray
    shapes: Array
    frequency_std: FloatArray
    damping_std: FloatArray
    harmonic: Array
    reason: Array
    poles: Poles
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.frequencies)

    @property
    def quality(self) -> Array:
        """For each mode, "good", or "doubtful" if it has a `reason`."""
        return np.where(self.reason == "", "good", "doubtful")

    @property
    def mpc(self) -> FloatArray:
        """The modal phase collinearity of each shape: 1 if all channels are in or out of phase."""
        return compute_mpc(self.shapes)


def identify_modes(
    x: ArrayLike, fs: float, band: tuple[float, float] | None = None
) -> IdentifiedModes:
    """Identify natural frequencies, damping ratios and mode shapes from the response alone.

    The method is covariance-driven stochastic subspace identification, with automatic clustering
    of the stabilisation diagram. Each mode is then tested, and is "doubtful" with a reason if it
    may be a harmonic or spurious, or if its damping ratio is unreliable.

    Parameters
    ----------
    x : array-like of shape (n_samples,) or (n_samples, n_channels)
        The response to broadband excitation. Accelerations, velocities and strains may be mixed.
    fs : float
        The sampling rate in Hz.
    band : tuple of (float, float), optional
        The lowest and highest frequency to report, in Hz. By default, from ten cycles per record
        to 95% of the Nyquist frequency.

    Returns
    -------
    modes : IdentifiedModes
        Empty if the record has no significant resonance.

    Raises
    ------
    ValueError
        If `x` has fewer than 128 samples or is not finite, `fs` is not positive, or `band` has no
        part below the Nyquist frequency.

    References
    ----------
    Peeters and De Roeck (1999), "Reference-based stochastic subspace identification for
    output-only modal analysis", Mechanical Systems and Signal Processing 13(6).

    Examples
    --------
    >>> from scipy import signal
    >>> excitation = np.random.default_rng(0).normal(size=20_000)
    >>> modes = identify_modes(signal.lfilter(*signal.iirpeak(5, 25, fs=100), excitation), fs=100)
    >>> modes.frequencies.round(1), modes.damping.round(2)
    (array([5.]), array([0.02]))
    """
    require_positive(fs=fs)
    values = as_signal(x, _MIN_SAMPLES, "modal analysis")
    limits = (0, fs / 2) if band is None else band
    if np.shape(limits) != (2,) or not 0 <= limits[0] < min(limits[1], fs / 2):
        raise ValueError(
            f"band must be (low, high) in Hz, starting below fs / 2 = {fs / 2:g}; got {band}."
        )
    low = max(limits[0], MIN_CYCLES * fs / len(values))
    values, hold_lengths = remove_holds(values)
    true_fs = fs / float(hold_lengths.min())
    spectrum = WhitenedSpectrum.from_record(values, true_fs)
    # Above half of its own rate, a slower channel has only rounding error, which is now whitened.
    for channel, ratio in enumerate(hold_lengths / hold_lengths.min()):
        spectrum.values[int(len(spectrum.values) / ratio) :, channel] = 0
    clipping = estimate_clipping(values)
    modes, poles = find_candidates(spectrum, low, limits[1], true_fs / 2)
    reasons = list_reasons(spectrum, modes, clipping.distortion)

    shapes = np.zeros((len(modes), values.shape[1]), complex)
    for shape, mode in zip(shapes, modes, strict=True):
        shape[:] = mode.shape * spectrum.floor[round(mode.peak.centre)]
        shape /= shape[np.abs(shape).argmax()]
    return IdentifiedModes(
        frequencies=np.array([mode.frequency for mode in modes]),
        damping=np.array([mode.damping for mode in modes]),
        shapes=shapes,
        frequency_std=np.array([mode.standard_errors[0] for mode in modes]),
        damping_std=np.array([mode.standard_errors[1] for mode in modes]),
        harmonic=np.array([reason == HARMONIC for reason in reasons], bool),
        reason=np.array(reasons, str),
        poles=poles,
        notes=_describe_faults(clipping.fractions, hold_lengths, fs),
    )


def _describe_faults(
    clipped_fractions: FloatArray, hold_lengths: FloatArray, fs: float
) -> tuple[str, ...]:
    """Return a note on the clipped channels, and one on those whose samples are held."""
    notes = []
    if clipped_fractions.any():
        notes.append(
            f"Up to {100 * clipped_fractions.max():.2g}% of the samples are clipped in "
            f"{_format_channels(clipped_fractions > 0)}. Clipping adds false modes, and biases "
            "damping ratios and shapes. Record with a wider range."
        )
    if (hold_length := hold_lengths.max()) > 1:
        notes.append(
            f"Each sample is held about {hold_length:.3g} times in "
            f"{_format_channels(hold_lengths > 1)}, so the true rate is {fs / hold_length:.3g} Hz. "
            "The repeats are removed, and no mode above half of that rate is shown there."
        )
    return tuple(notes)


def _format_channels(is_selected: Array) -> str:
    if is_selected.all():
        return "every channel"
    positions = [str(index + 1) for index in np.flatnonzero(is_selected)]
    return f"channel {', '.join(positions)} of {len(is_selected)} (counted from 1)"
