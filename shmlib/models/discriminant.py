"""Linear discriminant analysis on principal components, stored as plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.special import softmax

from shmlib.arrays import FloatArray
from shmlib.models.base import ScaledClassifier

_MIN_DOF_PER_COMPONENT = 3  # degrees of freedom that the pooled covariance needs; empirical
_MIN_RELATIVE_VARIANCE = 1e-9  # keeps the whitening finite if a class has no scatter


def compute_principal_axes(X: FloatArray, n_components: int) -> FloatArray:
    """Compute the leading principal axes.

    They equal scikit-learn's, but come from the smaller of the Gram and the scatter matrix. For a
    few hundred samples of many features that is several times faster.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The samples.
    n_components : int
        The number of axes. At most ``min(X.shape)`` are returned.

    Returns
    -------
    axes : ndarray of shape (n_features, n_components)
        Orthonormal, by decreasing variance. The largest entry of each is positive.
    """
    centred, size = X - X.mean(axis=0, dtype=float), min(X.shape)
    is_wide = len(X) < X.shape[1]
    product = centred @ centred.T if is_wide else centred.T @ centred
    axes = linalg.eigh(product, subset_by_index=[max(size - n_components, 0), size - 1])[1][:, ::-1]
    if is_wide:
        axes = np.linalg.qr(centred.T @ axes)[0]
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])


@dataclass(eq=False, repr=False)
class PCADiscriminant(ScaledClassifier):
    """Linear discriminant analysis with equal priors, on the leading principal components.

    Parameters
    ----------
    n_components : int
        The maximum number of components. It is reduced if there are few samples.
    scale : bool
        Whether to standardise the features.

    Attributes
    ----------
    axes_ : ndarray of shape (n_features, n_components)
        The discriminant axes, by decreasing class separation. They whiten the within-class scatter.
    centres_ : ndarray of shape (n_classes, n_components)
        The class means along `axes_`.
    """

    n_components: int = 16
    scale: bool = True

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the axes and the class means to the samples `X` and their labels `y`."""
        rows, targets = self._fit_input(X, y, self.scale)
        dof = max(len(rows) - len(self.classes_), 1)
        n_components = min(self.n_components, max(dof // _MIN_DOF_PER_COMPONENT, 1))
        axes = compute_principal_axes(rows, n_components)
        scores = rows @ axes
        centres = np.array([scores[targets == k].mean(axis=0) for k in range(len(self.classes_))])
        residuals = scores - centres[targets]
        variances, directions = np.linalg.eigh(residuals.T @ residuals / dof)
        variances = np.maximum(variances, _MIN_RELATIVE_VARIANCE * scores.var() or 1)
        whitening = directions / np.sqrt(variances)
        whitening = whitening @ np.linalg.svd((centres - centres.mean(axis=0)) @ whitening)[2].T
        self.axes_, self.centres_ = axes @ whitening, centres @ whitening
        return self

    def project_samples(self, X: ArrayLike) -> FloatArray:
        """Return the (n_samples, n_components) coordinates of `X` along `axes_`."""
        return self._standardise_input(X) @ self.axes_

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Return (n_samples, n_classes) probabilities, in the order of `classes_`."""
        squared_distances = np.sum((self.project_samples(X)[:, None] - self.centres_) ** 2, axis=2)
        return softmax(-squared_distances / 2, axis=1)
