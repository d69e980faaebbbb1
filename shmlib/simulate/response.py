"""The response of damped modes to forces, shared by the vibration simulators."""

import numpy as np
from scipy import fft

from shmlib.arrays import FloatArray


def compute_modal_acceleration(
    forces: FloatArray, fs: float, frequencies: FloatArray, damping: float | FloatArray
) -> FloatArray:
    """Solve q'' + 2 zeta w q' + w^2 q = force for each mode, in the frequency domain.

    The solution is exact for a band-limited periodic force, so a mode above the Nyquist
    frequency contributes only its lower flank and is not aliased. The convolution is circular: pad
    a transient force with zeros, or discard part of a stationary response.

    Parameters
    ----------
    forces : ndarray of shape (n_samples, n_modes)
        The modal forces, per unit modal mass.
    fs : float
        The sampling rate in Hz.
    frequencies : ndarray of shape (n_modes,)
        The natural frequencies in Hz.
    damping : float or ndarray of shape (n_modes,)
        The damping ratios zeta.

    Returns
    -------
    acceleration : ndarray of shape (n_samples, n_modes)
        The modal accelerations q'', with the dtype of `forces`.
    """
    ratio = (fft.rfftfreq(len(forces), 1 / fs)[:, None] / frequencies).astype(forces.dtype)
    transfer = -(ratio**2) / (1 - ratio**2 + 2j * np.asarray(damping, forces.dtype) * ratio)
    return fft.irfft(fft.rfft(forces, axis=0) * transfer, len(forces), axis=0)
