"""Temperature compensation of natural frequencies, record by record."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from scipy.stats import median_abs_deviation
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from shmlib.arrays import FloatArray
from shmlib.models.base import ArgmaxPredictMixin
from shmlib.monitoring.temperature import FREEZING_POINT, TemperatureCurve, fit_temperature_curve

_EPSILON = 1e-9  # keeps logarithms and divisions finite
_STUDENT_DOF = 4  # degrees of freedom of the residuals' t distribution


class TemperatureCorrection(TransformerMixin, BaseEstimator):
    """Bilinear regression of log frequencies on temperature.

    Each input row is a temperature in °C followed by natural frequencies. The regression has a
    second slope below 0 °C, where ballast and bearings freeze. Given labels, each class has a
    separate intercept, so that a change of season between classes does not bias the slopes.

    Attributes
    ----------
    slopes_ : ndarray of shape (2, n_modes)
        The relative change per kelvin at any temperature, and the additional change below 0 °C.
    identifiable_ : ndarray of shape (2,)
        Whether the training temperatures vary enough to estimate each slope. If not, it is zero.
    scatter_ : ndarray of shape (n_modes,)
        The robust standard deviation of the residuals within a class.
    """

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit the slopes, with one intercept for each class in `y`."""
        rows = validate_data(self, X, dtype=float, ensure_min_features=2)
        labels = np.zeros(len(rows)) if y is None else np.asarray(y)
        log_frequencies = np.log(np.maximum(rows[:, 1:], _EPSILON))
        curve, self.identifiable_ = fit_temperature_curve(
            rows[:, 0], log_frequencies, labels=labels
        )
        self.mean_, self.slopes_, self.level_ = curve.mean, curve.slopes, curve.levels.mean(axis=0)
        class_levels = curve.levels[np.unique_inverse(labels).inverse_indices]
        residuals = log_frequencies - class_levels - curve.compute_effect(rows[:, :1])
        self.scatter_ = median_abs_deviation(residuals, scale="normal") + _EPSILON
        return self

    def transform(self, X: ArrayLike) -> FloatArray:
        """Return the residuals of the log frequencies, of shape (n_records, n_modes)."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=float, reset=False)
        curve = TemperatureCurve([FREEZING_POINT], self.mean_, self.slopes_, self.level_[None])
        log_frequencies = np.log(np.maximum(rows[:, 1:], _EPSILON))
        return log_frequencies - curve.levels - curve.compute_effect(rows[:, :1])


class FrequencyClassifier(ArgmaxPredictMixin, ClassifierMixin, BaseEstimator):
    """Maximum-likelihood classifier of temperature-compensated frequencies.

    Each input row is a temperature in °C followed by natural frequencies. The residuals of each
    class follow Student's t distribution about their median. Its heavy tails prevent one
    mistracked peak from outweighing the other modes.

    Parameters
    ----------
    tolerance : float
        A mode is used only if its class medians differ by more than this fraction. Smaller
        differences can be drift, from which the classifier would learn the date.

    Attributes
    ----------
    correction_ : TemperatureCorrection
        The fitted compensation.
    centres_ : ndarray of shape (n_classes, n_modes)
        The median residual of each class.
    changed_ : ndarray of shape (n_modes,)
        Whether each mode exceeds `tolerance`.
    """

    def __init__(self, tolerance: float = 0.005) -> None:
        self.tolerance = tolerance

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on a table that holds no frequencies
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the compensation and the median residual of each class."""
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        self.correction_ = TemperatureCorrection().fit(X, y)
        residuals = self.correction_.transform(X)
        self.centres_ = np.array([np.median(residuals[y == k], axis=0) for k in self.classes_])
        self.changed_ = np.ptp(self.centres_, axis=0) > self.tolerance
        return self

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Return the (n_records, n_classes) posterior probabilities, with equal priors."""
        check_is_fitted(self)
        residuals = self.correction_.transform(validate_data(self, X, dtype=float, reset=False))
        standardised = (residuals[:, None] - self.centres_) / self.correction_.scatter_
        log_density = -(_STUDENT_DOF + 1) / 2 * np.log1p(standardised**2 / _STUDENT_DOF)
        return softmax(log_density @ self.changed_, axis=1)


class TemperatureCompensatedEstimator(ArgmaxPredictMixin, ClassifierMixin, BaseEstimator):
    """Meta-estimator that compensates the frequencies of `ModalFeatures` for temperature.

    The input has shape (n_records, n_modes, n_channels + 2): the output of `ModalFeatures`, and a
    last column with the record's temperature in °C.

    Parameters
    ----------
    model : estimator
        A classifier or novelty detector of `ModalFeatures`. It is cloned.
    """

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, modal: FloatArray, y: ArrayLike | None = None, **fit_params: Any) -> Self:
        """Fit the compensation, then `model` with `fit_params`."""
        self.correction_ = TemperatureCorrection().fit(self._extract_rows(modal), y)
        self.model_ = clone(self.model).fit(self._compensate_frequencies(modal), y, **fit_params)
        self.classes_ = getattr(self.model_, "classes_", np.empty(0))
        return self

    def predict_proba(self, modal: FloatArray) -> FloatArray:
        """Return the class probabilities of the compensated records."""
        return self.model_.predict_proba(self._compensate_frequencies(modal))

    def novelty(self, modal: FloatArray) -> FloatArray:
        """Return the novelty scores of the compensated records."""
        return self.model_.novelty(self._compensate_frequencies(modal))

    @property
    def held_out_scores_(self) -> FloatArray:
        """The held-out novelty score of each training record."""
        return self.model_.held_out_scores_

    def _extract_rows(self, modal: FloatArray) -> FloatArray:
        """Return the input of `TemperatureCorrection`: temperature, then frequencies."""
        return np.c_[modal[:, 0, -1], modal[:, :, 0]]

    def _compensate_frequencies(self, modal: FloatArray) -> FloatArray:
        return np.dstack([self.correction_.transform(self._extract_rows(modal)), modal[:, :, 1:-1]])
