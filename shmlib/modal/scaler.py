"""Noise whitening of natural frequencies and mode shapes."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from shmlib.arrays import FloatArray
from shmlib.models.discriminant import compute_principal_axes

_EPSILON = 1e-9  # prevents division by the zero variance of a constant feature

# The remaining values are empirical.
_MAX_DOMINANT_COMPONENTS = 4  # principal components attributed to the environment and to damage
_RECORDS_PER_COMPONENT = 5  # a smaller sample has fewer components removed
_MIN_RECORDS_FOR_NOISE = 20  # to estimate a separate noise level for each sensor
_MIN_RELATIVE_NOISE = 0.4  # bounds the weight of a sensor whose noise is underestimated
_MIN_GAIN_VARIANCE_RATIO = 4  # gain variance over noise variance; constant gains give about 1


def remove_dominant_components(rows: FloatArray) -> FloatArray:
    """Project out the leading principal components, which the environment and damage dominate."""
    axes = compute_principal_axes(rows, _MAX_DOMINANT_COMPONENTS)
    axes = axes[:, : len(rows) // _RECORDS_PER_COMPONENT]
    return rows - rows @ axes @ axes.T


class ModalScaler(TransformerMixin, BaseEstimator):
    """Flatten `ModalFeatures` and scale every column to the same estimation noise.

    An estimated shape has two kinds of error. Leakage from the other modes is large, but lies in
    the subspace that the mean shapes span. Its orthogonal complement holds only sensor noise, which
    is small, and there a local defect is visible. The two subspaces are scaled separately.

    A third kind appears if the sensors' gains vary: see `fit_gain_shrinkage`.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_modes, 1 + n_sensors)
        The mean of the features, and the standard deviation of the rotated features.
    directions_ : ndarray of shape (n_sensors, n_sensors) or (n_modes, n_sensors, n_sensors)
        An orthonormal basis, common or per mode. Its first `n_modes` rows span the mean shapes.
    sensor_noise_ : float or ndarray of shape (n_modes, n_sensors)
        The noise of each sensor at each mode's frequency, relative to the median sensor.
    gain_axes_ : ndarray of shape (n_sensors, n_features) or None
        An orthonormal basis of the changes that gain errors cause.
    gain_shrinkage_ : ndarray of shape (n_sensors,)
        The fraction of each of those components that `transform` removes.
    """

    gain_axes_: FloatArray | None = None
    sensor_noise_: FloatArray | float = 1.0

    def fit(self, modal: FloatArray, y: ArrayLike | None = None) -> Self:
        """Estimate the noise of `modal`, of shape (n_records, n_modes, 1 + n_sensors)."""
        self.mean_ = modal.mean(axis=0)
        shapes = self.mean_[:, 1:]
        self.directions_ = np.linalg.svd(shapes).Vh
        if self._has_redundant_sensors() and len(modal) >= _MIN_RECORDS_FOR_NOISE:
            self.sensor_noise_ = self._estimate_sensor_noise(modal)
            self.directions_ = np.linalg.svd(shapes / self.sensor_noise_[:, None]).Vh
        self.scale_ = np.ones(self.mean_.shape)
        rotated = self.transform(modal).reshape(modal.shape)
        self.scale_[:, : 1 + len(shapes)] = rotated[..., : 1 + len(shapes)].std(axis=0) + _EPSILON
        self.rescale_complement(rotated)
        return self

    def transform(self, modal: FloatArray) -> FloatArray:
        """Return the scaled deviations from `mean_`, of shape (n_records, n_features)."""
        return self._scale_changes(modal - self.mean_)

    def rescale_complement(self, scaled: FloatArray) -> None:
        """Update `scale_` so that each mode has unit noise in the orthogonal complement.

        Parameters
        ----------
        scaled : ndarray of shape (n_records, n_features)
            A sample of the noise, in the current units of `transform`.
        """
        complement = np.s_[..., 1 + len(self.mean_) :]
        noise = scaled.reshape(-1, *self.mean_.shape)[complement]
        if noise.size:
            noise_std = np.median(noise.std(axis=0), axis=1, keepdims=True)
            self.scale_[complement] = np.maximum(self.scale_[complement] * noise_std, _EPSILON)

    def scale_local_changes(self, amplitude: FloatArray, footprint: FloatArray) -> FloatArray:
        """Transform a local change of the shapes at each sensor into scaled features.

        Parameters
        ----------
        amplitude : ndarray of shape (n_modes, n_sensors)
            The change of each mode when it is centred on each sensor.
        footprint : ndarray of shape (n_sensors, n_sensors)
            Row i weights the sensors that are affected by a change centred on sensor i.

        Returns
        -------
        changes : ndarray of shape (n_sensors, n_features)
        """
        shapes = self.mean_[:, 1:]
        change = amplitude.T[:, :, None] * footprint[:, None, :]
        change -= np.vecdot(change, shapes)[..., None] * shapes  # the shapes keep unit norm
        return self._scale_changes(np.pad(change, [(0, 0), (0, 0), (1, 0)]))

    def fit_gain_shrinkage(self, modal: FloatArray) -> None:
        """Shrink the directions of gain errors, if the gains vary between the records of `modal`.

        A gain multiplies every mode at its sensor by one factor, and damage does not. The gains
        therefore span only one direction per sensor, and the others keep their sensitivity.
        """
        if self._has_redundant_sensors() and self._fit_gain_axes(modal) > _MIN_GAIN_VARIANCE_RATIO:
            # The gain errors inflated the noise estimate, so repeat it without them.
            self.rescale_complement(self.transform(modal))
            self._fit_gain_axes(modal)
        else:
            self.gain_axes_ = None

    def _has_redundant_sensors(self) -> bool:
        """Return whether one sensor's error can be distinguished from a change of shape."""
        n_modes, n_sensors = self.mean_[:, 1:].shape
        return 2 <= n_modes <= n_sensors / 2

    def _estimate_sensor_noise(self, modal: FloatArray) -> FloatArray:
        shapes = self.mean_[:, 1:]
        complement = self.directions_[len(shapes) :]
        errors = (modal[..., 1:] - shapes) @ complement.T @ complement
        # The least-squares gain error of each sensor in each record is not noise.
        sensor_energy = np.sum(shapes**2, axis=0) + _EPSILON
        gains = np.sum(errors * shapes, axis=1, keepdims=True) / sensor_energy
        residuals = remove_dominant_components((errors - gains * shapes).reshape(len(modal), -1))
        noise = residuals.std(axis=0).reshape(shapes.shape) + _EPSILON
        return np.maximum(noise / np.median(noise, axis=1, keepdims=True), _MIN_RELATIVE_NOISE)

    def _scale_changes(self, changes: FloatArray) -> FloatArray:
        """Apply the linear part of `transform` to deviations from the mean."""
        by_mode = (changes[..., 1:] / self.sensor_noise_).transpose(1, 0, 2)
        rotated_shapes = (by_mode @ self.directions_.mT).transpose(1, 0, 2)
        rotated = np.concatenate([changes[..., :1], rotated_shapes], axis=2)
        rows = (rotated / self.scale_).reshape(len(changes), -1)
        if self.gain_axes_ is None:
            return rows
        return rows - (rows @ self.gain_axes_.T * self.gain_shrinkage_) @ self.gain_axes_

    def _fit_gain_axes(self, modal: FloatArray) -> float:
        """Set the gain attributes, and return the variance along the axes over that of noise."""
        shapes, self.gain_axes_ = self.mean_[:, 1:], None
        gains = self.scale_local_changes(shapes, np.eye(shapes.shape[1]))
        _, singular_values, axes = np.linalg.svd(gains, full_matrices=False)
        rows = remove_dominant_components(self.transform(modal))
        projections = rows @ axes.T
        residuals = (rows - projections @ axes).reshape(modal.shape)[..., 1 + len(shapes) :]
        # The projection removed one in `n_modes` of the noise's degrees of freedom.
        noise_variance = np.median(residuals.var(axis=0)) / (1 - 1 / len(shapes)) + _EPSILON
        ratio = float(np.median(projections.var(axis=0)) / noise_variance)
        excess = max(ratio - 1, 0) * singular_values**2 / (np.median(singular_values**2) + _EPSILON)
        self.gain_axes_, self.gain_shrinkage_ = axes, 1 - 1 / np.sqrt(1 + excess)
        return ratio
