"""Classification of records by soft voting over their rows, such as windows or channels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from shmlib.arrays import FloatArray, compute_safe_std
from shmlib.models.base import ArgmaxPredictMixin
from shmlib.models.discriminant import compute_principal_axes


@dataclass(eq=False, repr=False)
class SoftVotingClassifier(ArgmaxPredictMixin, ClassifierMixin, BaseEstimator):
    """Train a classifier on the rows of all records, and average each record's probabilities.

    A record is an array of shape (n_rows, n_features), and `n_rows` may vary. The probabilities
    are corrected to equal priors, however many rows each class has.

    Parameters
    ----------
    model : estimator
        The classifier of rows, with `predict_proba`.
    n_components : int, optional
        First reduce the standardised rows to this many principal components.
    steps : int, optional
        Reduce a network's `epochs`, though not below 2, to give about this many updates.

    Attributes
    ----------
    model_ : estimator
        The fitted clone of `model`.
    priors_ : ndarray of shape (n_classes,)
        The fraction of the training rows in each class.
    """

    model: Any
    n_components: int | None = None
    steps: int | None = None

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit the model to the rows of the records `X`, given a label per record in `y`."""
        rows, labels = np.vstack(list(X)), np.repeat(y, [len(record) for record in X])
        if self.n_components:
            self.mean_, std = rows.mean(axis=0, dtype=float), compute_safe_std(rows)
            self.axes_ = compute_principal_axes(rows / std, self.n_components) / std[:, None]
        self.model_ = clone(self.model)
        if self.steps:
            epochs = np.clip(self.steps * self.model.batch_size // len(rows), 2, self.model.epochs)
            self.model_.set_params(epochs=int(epochs))
        self.classes_ = self.model_.fit(self._project_rows(rows), labels).classes_
        self.priors_ = np.unique_counts(labels).counts / len(labels)
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        """Return (n_records, n_classes) probabilities, in the order of `classes_`."""
        probabilities = self.model_.predict_proba(self._project_rows(np.vstack(list(X))))
        by_record = np.split(probabilities, np.cumsum([len(record) for record in X])[:-1])
        means = np.array([rows.mean(axis=0) for rows in by_record]) / self.priors_
        return means / means.sum(axis=1, keepdims=True)

    def _project_rows(self, rows: FloatArray) -> FloatArray:
        return (rows - self.mean_) @ self.axes_ if self.n_components else rows
