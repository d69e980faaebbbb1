"""Base classes and helpers of the estimators: input validation, scaling and mini-batches."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from shmlib.arrays import Array, FloatArray, compute_safe_std, fill_masked


class ArgmaxPredictMixin:
    """Implement `predict` for a classifier that has `predict_proba`."""

    classes_: Array

    def predict_proba(self, X: Any) -> FloatArray:
        """Return (n_samples, n_classes) probabilities, in the order of `classes_`."""
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        """Return the class with the highest probability for each sample."""
        class_indices = self.predict_proba(X).argmax(axis=1)  # first, to raise NotFittedError
        return self.classes_[class_indices]


class ScaledClassifier(ArgmaxPredictMixin, ClassifierMixin, BaseEstimator):
    """Base class of the classifiers that standardise their features.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    mean_, scale_ : ndarray of shape (n_features,)
        The mean and the standard deviation of the training samples.
    """

    def _fit_input(self, X: ArrayLike, y: ArrayLike, scale: bool = True) -> tuple[Array, Array]:
        """Validate and fit the scaling; return the scaled samples and their class indices."""
        rows, labels = validate_data(self, fill_masked(X), y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, class_indices = np.unique(labels, return_inverse=True)
        self.mean_ = rows.mean(axis=0) if scale else np.zeros(rows.shape[1])
        self.scale_ = compute_safe_std(rows) if scale else np.ones(rows.shape[1])
        return (rows - self.mean_) / self.scale_, class_indices

    def _standardise_input(self, X: ArrayLike) -> FloatArray:
        """Validate `X` and apply the fitted scaling."""
        check_is_fitted(self)
        rows = validate_data(self, fill_masked(X), reset=False, dtype=np.float64)
        return (rows - self.mean_) / self.scale_


def create_rng(random_state: Any) -> np.random.Generator:
    """Create a generator from anything that scikit-learn accepts as `random_state`."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


def sample_batches(n_rows: int, batch_size: int, rng: np.random.Generator) -> Array:
    """Return one shuffled epoch as (n_batches, batch_size) indices; the last batch wraps around."""
    return np.resize(rng.permutation(n_rows), (-(-n_rows // batch_size), batch_size))
