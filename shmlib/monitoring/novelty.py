"""Novelty detection by nearest neighbours, with distribution-free control limits."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from shmlib.arrays import FloatArray, compute_safe_std

_EPSILON = 1e-12  # keeps logarithms and divisions finite
# Floor on a leave-one-out variance, relative to the full one. It bounds the weight of a feature
# whose variance comes from a single row.
_MIN_VARIANCE_RATIO = 0.1


def compute_control_limit(scores: FloatArray, false_alarm_rate: float) -> float:
    """Compute a distribution-free control limit, as an order statistic of healthy scores.

    Parameters
    ----------
    scores : ndarray of shape (n_records,)
        The scores of healthy records, computed out of sample.
    false_alarm_rate : float
        The maximum probability that a new healthy score exceeds the limit.

    Returns
    -------
    limit : float

    Raises
    ------
    ValueError
        If there are fewer than ``1 / false_alarm_rate - 1`` scores.

    Examples
    --------
    >>> compute_control_limit(np.arange(1.0, 20), 0.05)
    19.0
    """
    # The offset keeps a rounding error from raising an integer rank by one.
    rank = int(np.ceil((len(scores) + 1) * (1 - false_alarm_rate) - 1e-9))
    if rank > len(scores):
        min_records = int(np.ceil(1 / false_alarm_rate)) - 1
        raise ValueError(
            f"A false-alarm rate of {false_alarm_rate:.1%} needs at least {min_records} healthy "
            f"records, and there are {len(scores)}."
        )
    return float(np.sort(scores)[rank - 1])


def exceeds_conformal_limit(
    scores: FloatArray, calibration_scores: FloatArray, false_alarm_rate: float
) -> bool:
    """Test whether a record is novel, by conformal prediction over several detectors.

    Each detector's scores are standardised over the healthy records and the new one together.
    The records are then exchangeable, so the rate holds for any number of detectors.

    Parameters
    ----------
    scores : ndarray of shape (n_detectors,)
        The scores of the new record.
    calibration_scores : ndarray of shape (n_records, n_detectors)
        The held-out scores of healthy records.
    false_alarm_rate : float
        The maximum probability of True for a healthy record.

    Returns
    -------
    is_novel : bool

    References
    ----------
    Vovk, Gammerman and Shafer (2005), "Algorithmic Learning in a Random World", Springer.
    """
    pooled = np.vstack([calibration_scores, scores])
    deviations = (pooled - pooled.mean(axis=0)) / (pooled.std(axis=0) + _EPSILON)
    nonconformity = np.sum(np.maximum(deviations, 0) ** 2, axis=1)
    return bool(nonconformity[-1] > compute_control_limit(nonconformity[:-1], false_alarm_rate))


class NeighbourNovelty(BaseEstimator):
    """Novelty detector based on the distance to the nearest standardised training rows.

    Parameters
    ----------
    n_neighbours : int
        The number of neighbours whose distances are averaged.

    Attributes
    ----------
    held_out_scores_ : ndarray of shape (n_samples,)
        The `novelty` of each training row, with its group excluded from the neighbours.
    """

    def __init__(self, n_neighbours: int = 3) -> None:
        self.n_neighbours = n_neighbours

    def fit(self, X: ArrayLike, y: Any = None, groups: ArrayLike | None = None) -> Self:
        """Store the rows of `X`, and score each against those of the other `groups`."""
        rows = self._extract_rows(validate_data(self, X, allow_nd=True, ensure_min_samples=2))
        group_ids = np.arange(len(rows)) if groups is None else np.asarray(groups)
        self.scale_ = compute_safe_std(rows)
        self.rows_ = (rows / self.scale_).astype(np.float32)
        is_same_group = group_ids[:, None] == group_ids
        self.n_neighbours_ = min(self.n_neighbours, int(np.sum(~is_same_group, axis=1).min()))
        pairwise = _compute_leave_one_out_distances(rows / self.scale_)
        distances = self._average_nearest(np.where(is_same_group, np.inf, pairwise))
        # This offset keeps the logarithm from magnifying very small distances.
        self.median_distance_ = float(np.median(distances)) + _EPSILON
        self.held_out_scores_ = np.log(distances + self.median_distance_)
        return self

    def novelty(self, X: FloatArray) -> FloatArray:
        """Return each row's log distance to its neighbours; higher is more novel."""
        rows = (self._extract_rows(X) / self.scale_).astype(np.float32)
        differences = (self.rows_ - row for row in rows)
        distances = np.sqrt(
            [np.vecdot(difference, difference) for difference in differences], dtype=float
        )
        return np.log(self._average_nearest(distances) + self.median_distance_)

    def _average_nearest(self, distances: FloatArray) -> FloatArray:
        return np.sort(distances, axis=1)[:, : self.n_neighbours_].mean(axis=1)

    def _extract_rows(self, X: FloatArray) -> FloatArray:
        return X.reshape(len(X), -1)


class FrequencyNovelty(NeighbourNovelty):
    """`NeighbourNovelty` of the frequencies in `ModalFeatures`, which the shapes would swamp."""

    def _extract_rows(self, X: FloatArray) -> FloatArray:
        return X[:, :, 0]


def _compute_leave_one_out_distances(rows: FloatArray) -> FloatArray:
    """Return the pairwise distances of standardised rows, each in its leave-one-out variance.

    A new row does not contribute to the variance. In a small sample, the distances of a row that
    does are biased low.
    """
    n, rows = len(rows), rows - rows.mean(axis=0, dtype=float)
    weights = 1 / np.maximum((n - rows**2 * n / (n - 1)) / (n - 1), _MIN_VARIANCE_RATIO)
    squared_norms = np.sum(weights * rows**2, axis=1, keepdims=True)
    return np.sqrt(
        np.maximum(squared_norms - 2 * (weights * rows) @ rows.T + weights @ rows.T**2, 0)
    )
