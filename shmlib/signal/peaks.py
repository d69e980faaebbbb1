"""The largest spectral peaks in a sliding window (bridge damage paper, section 3.3.1).

The sliding DFT updates each Fourier coefficient by one addition and one rotation per sample,
which is far cheaper than a new FFT. Its rounding errors accumulate, so the recursion restarts from
an exact FFT once per window length.
"""

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from shmlib.arrays import Array, FloatArray, as_signal, require_count, require_positive
from shmlib.parallel import run_in_slices

# Above this step, in samples, a new FFT is cheaper than the sliding DFT; empirical. The second
# value is for window lengths with large prime factors, whose FFT is much slower.
_MAX_STEP, _MAX_STEP_SLOW_FFT = 12, 96
_SAMPLES_PER_BATCH = 2**17  # a batch of exact FFTs of this size stays in the CPU cache


def sliding_peaks(
    x: ArrayLike, fs: float, window: int, step: int = 1, n_peaks: int = 2, distinct: bool = False
) -> FloatArray:
    """Find the frequencies of the largest FFT amplitudes in each position of a sliding window.

    Parameters
    ----------
    x : array-like of shape (n_samples,) or (n_samples, n_channels)
        The signal.
    fs : float
        The sampling rate in Hz.
    window, step : int
        The length of a window and the offset between windows, in samples.
    n_peaks : int
        The number of peaks per window and channel.
    distinct : bool
        Count local maxima only. By default the second largest bin may be adjacent to the largest,
        as in the paper.

    Returns
    -------
    frequencies : ndarray of shape (n_windows, n_channels, n_peaks)
        In Hz, by decreasing amplitude, from bins 1 to ``window // 2``. A value of 0 means that
        there is no peak, as in a window where the channel is constant.

    Raises
    ------
    ValueError
        If `x` is not finite or is shorter than `window`, or `n_peaks` exceeds ``window // 2``.

    References
    ----------
    Jacobsen and Lyons (2003), "The sliding DFT", IEEE Signal Processing Magazine 20.

    Examples
    --------
    >>> t = np.arange(100) / 100
    >>> x = np.sin(2 * np.pi * 7 * t) + 3 * np.sin(2 * np.pi * 20 * t)
    >>> sliding_peaks(x, fs=100, window=100)
    array([[[20.,  7.]]])
    """
    require_positive(fs=fs)
    require_count(window=window, step=step, n_peaks=n_peaks)
    if n_peaks > window // 2:
        raise ValueError(f"n_peaks must be at most window // 2 = {window // 2}, got {n_peaks}.")
    channels = np.array(as_signal(x, window, "window").T, order="C")
    n_windows = (channels.shape[1] - window) // step + 1
    max_step = _MAX_STEP if fft.next_fast_len(window) == window else _MAX_STEP_SLOW_FFT
    run_length = max(window // step, 1) if step <= max_step else 1  # windows per exact FFT
    restarts = sliding_window_view(channels, window, axis=1)[:, :: run_length * step]
    twiddle = np.exp(2j * np.pi * np.arange(1, window // 2 + 1) / window)
    cos, sin = twiddle.real.copy(), twiddle.imag.copy()
    bins = np.empty((len(channels), n_windows, n_peaks))

    def process_runs(runs: slice) -> None:
        spectra = fft.rfft(restarts[:, runs])
        _track_peaks(
            channels, spectra, cos, sin, window, step, run_length, runs.start, distinct, bins
        )

    batch_size = max(_SAMPLES_PER_BATCH // (window * len(channels)), 1)
    run_in_slices(process_runs, restarts.shape[1], len(channels) * n_windows * window, batch_size)
    return np.multiply(bins.transpose(1, 0, 2), fs / window, order="C")


@njit(cache=True, nogil=True, fastmath=True)
def _track_peaks(
    channels: Array,
    spectra: Array,
    cos: Array,
    sin: Array,
    window: int,
    step: int,
    run_length: int,
    first_run: int,
    distinct: bool,
    bins: Array,
) -> None:
    """Slide `run_length` windows on from each of the exact `spectra`; write the peaks to `bins`."""
    n_channels, n_runs, _ = spectra.shape
    top = np.arange(bins.shape[2])
    real, imag, power = np.empty(len(cos)), np.empty(len(cos)), np.empty(len(cos))
    for channel, run in np.ndindex(n_channels, n_runs):
        x = channels[channel]
        spectrum = spectra[channel, run, 1:]
        for k in range(len(spectrum)):
            real[k], imag[k] = spectrum[k].real, spectrum[k].imag
            power[k] = real[k] ** 2 + imag[k] ** 2
        first_window = (first_run + run) * run_length
        next_change = 0
        for index in range(first_window, min(first_window + run_length, bins.shape[1])):
            start = index * step
            if index > first_window:
                for oldest in range(start - step, start):
                    _update_dft(real, imag, power, cos, sin, x[oldest + window] - x[oldest])
            # Detect a constant window from its samples: its spectrum holds rounding errors.
            next_change = max(next_change, start + 1)
            while next_change < start + window and x[next_change] == x[next_change - 1]:
                next_change += 1
            is_constant = next_change == start + window
            heights = _suppress_non_maxima(power) if distinct else power
            _update_top_bins(heights, top)
            for peak in range(len(top)):
                is_peak = not is_constant and heights[top[peak]] > 0
                bins[channel, index, peak] = top[peak] + 1 if is_peak else 0


@njit(cache=True, fastmath=True)
def _update_dft(
    real: Array, imag: Array, power: Array, cos: Array, sin: Array, delta: float
) -> None:
    """Advance by one sample: X_k <- (X_k + delta) exp(2 pi i k / N), with delta = new - old."""
    for k in range(len(real)):
        re, im = real[k] + delta, imag[k]
        real[k] = re * cos[k] - im * sin[k]
        imag[k] = re * sin[k] + im * cos[k]
        power[k] = real[k] ** 2 + imag[k] ** 2


@njit(cache=True)
def _suppress_non_maxima(power: Array) -> Array:
    """Return a copy of `power` that is zero except at its local maxima."""
    heights = power.copy()
    for k in range(len(power) - 1):
        heights[k if power[k] < power[k + 1] else k + 1] = 0.0
    return heights


@njit(cache=True, fastmath=True)
def _update_top_bins(heights: Array, top: Array) -> None:
    """Update `top` in place to the indices of the largest `heights`, in decreasing order.

    The previous window's peaks are usually still the largest, which one vectorised count confirms.
    Otherwise `top` is rebuilt by insertion sort.
    """
    cutoff = heights[top[0]]
    is_sorted = True
    for peak in range(1, len(top)):
        is_sorted &= heights[top[peak]] < cutoff
        cutoff = min(cutoff, heights[top[peak]])
    n_candidates = 0
    for k in range(len(heights)):
        n_candidates += heights[k] >= cutoff
    if is_sorted and n_candidates == len(top):
        return
    n_filled = 0
    for k in range(len(heights)):
        if heights[k] < cutoff or (n_filled == len(top) and heights[k] == cutoff):
            continue
        n_filled = min(n_filled + 1, len(top))
        index = n_filled - 1
        while index > 0 and heights[k] > heights[top[index - 1]]:
            top[index] = top[index - 1]
            index -= 1
        top[index] = k
        if n_filled == len(top):
            cutoff = heights[top[-1]]
