"""Natural frequencies and mode shapes as features for scikit-learn estimators."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from shmlib.arrays import FloatArray
from shmlib.modal.tracking import find_modal_bands, track_modes

# A longer second axis is taken to be time, which distinguishes records from modal features.
_MAX_PLAUSIBLE_MODES = 64


class ModalFeatures(TransformerMixin, BaseEstimator):
    """Transformer from (time, channel) records to their natural frequencies and mode shapes.

    `fit` finds the modes by frequency domain decomposition, and uses no labels. `transform`
    returns an array of shape (n_records, n_modes, 1 + n_channels): each mode's frequency in Hz,
    followed by its shape with unit norm.

    Parameters
    ----------
    fs : float
        The sampling rate in Hz.
    max_modes : int
        The maximum number of modes. The most prominent spectral peaks are kept.

    Attributes
    ----------
    modes_ : ModalBands
        The search band and reference shape of each mode.
    """

    def __init__(self, fs: float, max_modes: int = 16) -> None:
        self.fs = fs
        self.max_modes = max_modes

    def fit(self, records: Sequence[ArrayLike], y: ArrayLike | None = None) -> Self:
        """Find the modes in the average cross-spectrum of the records.

        Parameters
        ----------
        records : sequence of array-like of shape (n_samples, n_channels)
            The training records. They may differ in length.
        y : None
            Ignored.

        Returns
        -------
        self : ModalFeatures

        Raises
        ------
        ValueError
            If the records have no resonance, or `fs` or `max_modes` is not positive.
        """
        self.modes_ = find_modal_bands(records, self.fs, self.max_modes)
        return self

    def transform(self, records: Iterable[ArrayLike]) -> FloatArray:
        """Estimate the frequency and shape of each fitted mode in each record.

        Parameters
        ----------
        records : iterable of array-like of shape (n_samples, n_channels)
            Records with the sampling rate and channels of the training records.

        Returns
        -------
        features : ndarray of shape (n_records, n_modes, 1 + n_channels)
            Each mode's frequency in Hz, followed by its shape with unit norm.
        """
        return np.array([np.column_stack(track_modes(x, self.modes_)) for x in records])


class RecordInputMixin:
    """Mixin that accepts (time, channel) records if `fs` is set, and else `ModalFeatures`."""

    fs: float | None = None

    def _fit_features(self, X: Any) -> FloatArray:
        if self.fs is not None:
            self.features_ = ModalFeatures(self.fs).fit(X)
        return self._extract_features(X)

    def _extract_features(self, X: Any) -> FloatArray:
        if self.fs is not None:
            check_is_fitted(self)
            return self.features_.transform(X)
        if not isinstance(X, np.ndarray) or X.ndim != 3 or X.shape[1] > _MAX_PLAUSIBLE_MODES:
            raise ValueError(
                "With fs=None, X must be ModalFeatures of shape (record, mode, 1 + channel); got "
                f"{getattr(X, 'shape', type(X).__name__)}. To pass records, give the model fs=."
            )
        return X
