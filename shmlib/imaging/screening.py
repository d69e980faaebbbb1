"""Quantitative criteria for the two selections that the underwater paper makes visually."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shmlib.arrays import FloatArray

_INTERVAL_QUANTILES = [0.1, 0.9]  # the central 80% of a class


def compute_class_separation(features: ArrayLike, labels: ArrayLike) -> FloatArray:
    """Compute the fraction of each feature's variance that lies between classes (eta squared).

    This is our criterion for the paper's "difference maximisation".

    Parameters
    ----------
    features : array-like of shape (n_samples, n_features)
    labels : array-like of shape (n_samples,)

    Returns
    -------
    separation : ndarray of shape (n_features,)
        From 0 to 1; 0 for a constant feature.

    Examples
    --------
    >>> compute_class_separation([[0, 0], [0, 2], [4, 0], [4, 2]], ["a", "a", "b", "b"])
    array([1., 0.])
    """
    values, labels = np.asarray(features, float), np.asarray(labels)
    values = values - values.mean(axis=0)
    classes = [values[labels == label] for label in np.unique(labels)]
    between_class_squares = sum(rows.sum(axis=0) ** 2 / len(rows) for rows in classes)
    return between_class_squares / np.maximum(np.sum(values**2, axis=0), 1e-300)


def compute_interval_overlap(features: pd.DataFrame, labels: ArrayLike) -> pd.Series:
    """Compute the overlap of the classes' central 80% intervals for each feature.

    This is our criterion for the paper's "digital feature screening".

    Parameters
    ----------
    features : DataFrame of shape (n_samples, n_features)
    labels : array-like of shape (n_samples,)

    Returns
    -------
    overlap : Series indexed by feature
        The intersection over union of two intervals, averaged over all pairs of classes.
    """
    labels = np.asarray(labels)
    classes = [features[labels == label] for label in np.unique(labels)]
    intervals = [np.quantile(rows, _INTERVAL_QUANTILES, axis=0) for rows in classes]
    overlaps = []
    for (low_a, high_a), (low_b, high_b) in combinations(intervals, 2):
        intersection = (np.minimum(high_a, high_b) - np.maximum(low_a, low_b)).clip(0)
        union = np.maximum(high_a, high_b) - np.minimum(low_a, low_b)
        overlaps.append(np.divide(intersection, union, out=np.ones(len(union)), where=union > 0))
    return pd.Series(np.mean(overlaps, axis=0), features.columns)
