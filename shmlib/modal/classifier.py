"""Classification of records by their natural frequencies and mode shapes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from shmlib.arrays import Array, FloatArray, require_count
from shmlib.modal.features import RecordInputMixin
from shmlib.modal.scaler import ModalScaler, remove_dominant_components
from shmlib.models.base import ArgmaxPredictMixin
from shmlib.models.discriminant import PCADiscriminant

# Empirical floor on a frequency's within-class over total standard deviation. It bounds its weight.
_MIN_STD_RATIO = 0.1


class ModalClassifier(RecordInputMixin, ArgmaxPredictMixin, ClassifierMixin, BaseEstimator):
    """Linear discriminant analysis of the natural frequencies and mode shapes of records.

    Parameters
    ----------
    fs : float, optional
        The sampling rate in Hz of the (time, channel) records, which may differ in length. With
        None, the input is the output of `ModalFeatures`.
    n_components : int
        The number of leading principal components that are passed to the discriminant.
    allow_for_gains : bool
        Whether to down-weight changes that sensor gain errors can explain, if the gains vary
        between the training records.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    """

    def __init__(
        self, fs: float | None = None, n_components: int = 24, allow_for_gains: bool = True
    ) -> None:
        self.fs = fs
        self.n_components = n_components
        self.allow_for_gains = allow_for_gains

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Find the modes, estimate their noise and fit the discriminant.

        Parameters
        ----------
        X : sequence of (time, channel) arrays, or the output of `ModalFeatures`
            The training records.
        y : array-like of shape (n_records,)
            Their labels.

        Returns
        -------
        self : ModalClassifier

        Raises
        ------
        ValueError
            If the records have no resonance, or `X` holds records and `fs` is None.
        """
        require_count(n_components=self.n_components)
        modal = self._fit_features(X)
        if np.shape(y)[:1] != (len(modal),):
            raise ValueError(
                f"y must have {len(modal)} labels, one per record; got shape {np.shape(y)}."
            )
        self.scaler_ = ModalScaler().fit(modal)
        # The environment and damage inflate the variance of the shapes that are sensitive to them,
        # so estimate each shape's noise again without the dominant components.
        for _ in range(2):
            residuals = remove_dominant_components(self.scaler_.transform(modal))
            self.scaler_.rescale_complement(residuals)
        self._rescale_frequencies(modal[:, :, 0], np.asarray(y))
        if self.allow_for_gains:
            self.scaler_.fit_gain_shrinkage(modal)
        rows = self.scaler_.transform(modal)
        self.discriminant_ = PCADiscriminant(self.n_components, scale=False).fit(rows, y)
        self.classes_ = self.discriminant_.classes_
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        """Compute the class probabilities of each record.

        Parameters
        ----------
        X : sequence of (time, channel) arrays, or the output of `ModalFeatures`

        Returns
        -------
        probabilities : ndarray of shape (n_records, n_classes)
        """
        return self.discriminant_.predict_proba(self.scaler_.transform(self._extract_features(X)))

    def project_samples(self, X: Any) -> FloatArray:
        """Return the coordinates of each record on the discriminant axes."""
        return self.discriminant_.project_samples(self.scaler_.transform(self._extract_features(X)))

    def _rescale_frequencies(self, frequencies: FloatArray, labels: Array) -> None:
        """Weight each frequency by its total over its within-class variance.

        Scaled to unit total variance, a single mode that shifts has the same weight as every other
        column, and the leading principal components mostly miss it.
        """
        classes, codes = np.unique(labels, return_inverse=True)
        medians = np.array([np.median(frequencies[labels == label], axis=0) for label in classes])
        # For a normal distribution, this factor converts the mean absolute deviation.
        within_std = np.sqrt(np.pi / 2) * np.abs(frequencies - medians[codes]).mean(axis=0)
        total_std = self.scaler_.scale_[:, 0]
        self.scaler_.scale_[:, 0] *= np.clip(within_std / total_std, _MIN_STD_RATIO, 1) ** 2
