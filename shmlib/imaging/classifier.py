"""The classifier for the features of `compute_surface_features`."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from shmlib.arrays import FloatArray
from shmlib.models.base import ScaledClassifier

# One matrix product computes the kernel faster than libsvm does, but needs O(n_samples²) memory.
_MAX_PRECOMPUTED_SAMPLES = 1000


class SurfaceClassifier(ScaledClassifier):
    """A one-vs-rest support vector machine with a wide RBF kernel and balanced class weights.

    The features are standardised. The defaults were selected on two thirds of the SDNET2018
    photographs.

    Parameters
    ----------
    C : float
        The inverse regularisation strength.
    gamma : float
        The coefficient of the RBF kernel, multiplied by the number of features.

    Attributes
    ----------
    support_ : ndarray of shape (n_support_vectors, n_features)
        The standardised support vectors.
    weights_ : ndarray of shape (n_support_vectors, n_machines)
        The dual coefficients. There is one machine per class, or one in all for two classes.
    intercepts_ : ndarray of shape (n_machines,)
    """

    def __init__(self, C: float = 30.0, gamma: float = 0.1) -> None:
        self.C = C
        self.gamma = gamma

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to the features `X` and the labels `y`, which must hold at least two classes."""
        rows, class_indices = self._fit_input(X, y)
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {self.classes_[0]}; expected at least 2.")
        targets = range(1, 2) if len(self.classes_) == 2 else range(len(self.classes_))
        weights, self.intercepts_ = np.zeros((len(rows), len(targets))), np.zeros(len(targets))
        gamma = self.gamma / rows.shape[1]
        svm, inputs = SVC(C=self.C, gamma=gamma, class_weight="balanced"), rows
        if len(rows) <= _MAX_PRECOMPUTED_SAMPLES:
            svm, inputs = svm.set_params(kernel="precomputed"), rbf_kernel(rows, gamma=gamma)
        for column, target in enumerate(targets):
            svm.fit(inputs, class_indices == target)
            weights[svm.support_, column] = svm.dual_coef_[0]
            self.intercepts_[column] = svm.intercept_[0]
        is_support = weights.any(axis=1)
        self.support_, self.weights_ = rows[is_support], weights[is_support]
        return self

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Return the (n_samples, n_classes) softmax of the margins, which is not calibrated."""
        kernel = rbf_kernel(
            self._standardise_input(X), self.support_, self.gamma / self.n_features_in_
        )
        margins = kernel @ self.weights_ + self.intercepts_
        return softmax(np.c_[-margins, margins] if len(self.classes_) == 2 else margins, axis=1)
