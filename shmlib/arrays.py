"""Array type aliases, and validation of signals and parameters."""

from collections.abc import Collection
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
FloatArray = NDArray[np.floating[Any]]

# A signal with more channels than samples is taken to be transposed only above this channel
# count, because a short segment from many sensors is legitimate.
_MAX_WIDE_SIGNAL_CHANNELS = 64
# A standard deviation below this fraction of the values' magnitude is rounding error.
ROUNDING_TOLERANCE = 1e-12


def fill_masked(x: Any) -> Any:
    """Replace masked values by NaN, so that they are rejected instead of being read as data."""
    return x.astype(float).filled(np.nan) if np.ma.is_masked(x) else x


def as_signal(x: ArrayLike, min_length: int = 2, purpose: str = "analysis") -> FloatArray:
    """Validate a signal and convert it to a 2-D float64 array.

    Parameters
    ----------
    x : array-like of shape (n_samples,) or (n_samples, n_channels)
        The signal.
    min_length : int
        The minimum number of samples.
    purpose : str
        What requires `min_length` samples, for the error message.

    Returns
    -------
    values : ndarray of shape (n_samples, n_channels)
        May share memory with `x`, so callers must not write to it.

    Raises
    ------
    ValueError
        If `x` is complex, empty, transposed or too short, or has a masked or non-finite value.
    """
    if np.iscomplexobj(x):
        raise ValueError(f"A signal must be real, got dtype {np.asarray(x).dtype}.")
    values = np.asarray(fill_masked(x), dtype=np.float64)
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim != 2 or values.size == 0:
        raise ValueError(f"Expected a (time,) or (time, channel) signal, got shape {np.shape(x)}.")
    n_samples, n_channels = values.shape
    if n_channels > max(n_samples, _MAX_WIDE_SIGNAL_CHANNELS):
        raise ValueError(
            f"Got {n_samples} samples of {n_channels} channels. "
            "Signals are (time, channel): transpose the array with x.T."
        )
    if n_samples < min_length:
        raise ValueError(
            f"The record has {n_samples} samples, but the {purpose} needs {min_length}."
        )
    if not np.isfinite(values).all():
        sample, channel = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(
            f"Found {values[sample, channel]} in channel {channel} at sample {sample} "
            "(counting from 0); expected finite values. Truncate the record or exclude the channel."
        )
    return values


def compute_safe_std(X: FloatArray) -> FloatArray:
    """Compute the standard deviation of each column, with 1 for a constant column."""
    std = X.std(axis=0, dtype=float)
    return np.where(std > ROUNDING_TOLERANCE * np.abs(X[0]), std, 1.0)


def require_positive(**parameters: float) -> None:
    """Raise a ValueError that names any parameter that is not a finite positive number."""
    for name, value in parameters.items():
        if not isinstance(value, SupportsFloat):
            raise ValueError(f"{name} must be a positive number, got {value!r}.")
        if not 0 < value < np.inf:
            raise ValueError(f"{name} must be a positive number, got {value}.")


def require_range(name: str, value: float, low: float, high: float = np.inf) -> None:
    """Raise a ValueError unless the parameter `name` has a `value` from `low` to `high`."""
    if not isinstance(value, SupportsFloat) or not low <= value <= high:
        raise ValueError(f"{name} must be a number from {low} to {high}, got {value!r}.")


def require_count(**parameters: int) -> None:
    """Raise a ValueError that names any parameter that is not a positive integer."""
    for name, value in parameters.items():
        if not isinstance(value, int | np.integer) or value < 1:
            raise ValueError(f"{name} must be an integer of at least 1, got {value!r}.")


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    """Raise a ValueError if the `value` of the parameter `name` is not among `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, got {value!r}.")
