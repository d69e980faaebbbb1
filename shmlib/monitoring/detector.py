"""Unsupervised damage detection and localisation from modal features."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.model_selection import GroupKFold
from sklearn.utils.validation import check_is_fitted

from shmlib.arrays import Array, FloatArray
from shmlib.modal.features import RecordInputMixin
from shmlib.modal.scaler import ModalScaler
from shmlib.monitoring.gain_faults import align_shapes, classify_gain, estimate_gains
from shmlib.monitoring.novelty import compute_control_limit

_EPSILON = 1e-12  # keeps divisions finite
_MAX_FOLDS = 10  # of the cross-validation that sets the control limit
_SIGNATURE_HALF_WIDTH = 3  # in sensors, of the triangular signature of a stiffness loss
# Empirical margin over the Marchenko-Pastur edge, which noise exceeds slightly in a finite sample.
_EIGENVALUE_MARGIN = 1.2
# Subtracted from the standardised global statistic, in favour of the more specific local one.
_GLOBAL_PENALTY = 1.5
# A gain error must be this many standard deviations of the remaining residual to be a fault.
_MIN_GAIN_FAULT_SIGMAS = 5
# Added to the limit of a record whose faulty sensor is replaced, since its features are noisier.
_REPAIR_MARGIN = 1.5


class ModalBaseline:
    """Model of healthy variation: a few environmental principal components plus white noise.

    Parameters
    ----------
    modal : ndarray of shape (n_records, n_modes, 1 + n_sensors)
        The `ModalFeatures` of healthy records.

    Attributes
    ----------
    scaler : ModalScaler
        Flattens the features and equalises their noise.
    noise_std : float
        The standard deviation outside the environmental subspace.
    environmental_axes : ndarray of shape (n_components, n_features)
        The principal components that exceed the noise.
    environmental_shrinkage : ndarray of shape (n_components,)
        The fraction of each component that whitening removes.
    stiffness_loss_signatures, gain_fault_signatures : ndarray of shape (n_sensors, n_features)
        The unit direction of the residual for each kind of change at each sensor.
    """

    def __init__(self, modal: FloatArray) -> None:
        self.scaler = ModalScaler().fit(modal)
        self._fit_environmental_subspace(self.scaler.transform(modal))
        # Environmental variability inflates the variance of some shapes, so estimate their noise
        # again without it.
        for _ in range(2):
            self.scaler.rescale_complement(self.compute_residuals(modal) * self.noise_std)
            self._fit_environmental_subspace(self.scaler.transform(modal))
        self.scaler.fit_gain_shrinkage(modal)
        self._fit_environmental_subspace(self.scaler.transform(modal))
        self._build_signatures()

    def _fit_environmental_subspace(self, rows: FloatArray) -> None:
        _, singular_values, directions = np.linalg.svd(rows, full_matrices=False)
        variances, n_features = singular_values**2 / (len(rows) - 1), rows.shape[1]
        # An eigenvalue beyond the Marchenko-Pastur edge of the noise is environmental.
        edge = _EIGENVALUE_MARGIN * (1 + np.sqrt(n_features / len(rows))) ** 2
        for rank in range(min(len(rows) - 1, n_features) // 2 + 1):
            dof = (n_features - rank) * (1 - rank / (len(rows) - 1))
            self.noise_std = np.sqrt(variances[rank:].sum() / dof) + _EPSILON
            if variances[rank] < edge * self.noise_std**2:
                break
        self.environmental_axes = directions[:rank]
        self.environmental_shrinkage = 1 - self.noise_std / np.sqrt(variances[:rank])

    def _build_signatures(self) -> None:
        shapes = self.scaler.mean_[:, 1:]
        distances = np.abs(np.subtract.outer(*2 * [np.arange(shapes.shape[1])]))
        # A local stiffness loss adds curvature in proportion to each mode's curvature there.
        curvature = np.zeros(shapes.shape)
        if shapes.shape[1] > 2:
            curvature = np.pad(-np.diff(shapes, 2), [(0, 0), (1, 1)], "edge")
        self.stiffness_loss_signatures = self._compute_signatures(
            curvature, np.maximum(_SIGNATURE_HALF_WIDTH - distances, 0)
        )
        # A gain fault scales every mode at one sensor, and does not affect its neighbours.
        self.gain_fault_signatures = self._compute_signatures(shapes, distances == 0)

    def compute_residuals(self, modal: FloatArray) -> FloatArray:
        """Return the whitened (n_records, n_features) deviations from the healthy mean."""
        return self._whiten_rows(self.scaler.transform(modal))

    def compute_residual_without_sensor(self, modal: FloatArray, sensor: int) -> FloatArray:
        """Return the residual of one record's features, treating one sensor as missing."""
        reference = self.scaler.mean_[:, 1:]
        is_sensor = np.arange(reference.shape[1]) == sensor
        shapes = align_shapes(np.where(is_sensor, np.nan, modal[:, 1:]), reference)
        residual = self.compute_residuals(
            np.c_[modal[:, :1], np.where(is_sensor, reference, shapes)][None]
        )[0]
        # Remove whatever any values at that sensor could explain.
        directions = self._compute_signatures(
            np.eye(len(reference)), np.tile(is_sensor, (len(reference), 1))
        )
        return residual - np.linalg.lstsq(directions.T, residual)[0] @ directions

    def compute_statistics(self, residuals: FloatArray) -> FloatArray:
        """Return two columns: the best stiffness-loss match, and the log mean square residual."""
        local = (residuals @ self.stiffness_loss_signatures.T).max(axis=1)
        return np.c_[local, np.log(np.mean(residuals**2, axis=1) + 1e-300)]

    def _whiten_rows(self, rows: FloatArray) -> FloatArray:
        excess = rows @ self.environmental_axes.T * self.environmental_shrinkage
        return (rows - excess @ self.environmental_axes) / self.noise_std

    def _compute_signatures(self, amplitude: FloatArray, footprint: FloatArray) -> FloatArray:
        """Return the whitened unit vectors of `ModalScaler.scale_local_changes`."""
        rows = self._whiten_rows(self.scaler.scale_local_changes(amplitude, footprint))
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), _EPSILON)


class ModalDetector(RecordInputMixin, OutlierMixin, BaseEstimator):
    """One-class damage detector for modal features, fitted to undamaged records.

    Parameters
    ----------
    fs : float, optional
        The sampling rate in Hz of the (time, channel) records. With None, the input is the output
        of `ModalFeatures`.
    false_alarm_rate : float
        The nominal rate. The control limit is set by ten-fold cross-validation.
    in_line : bool
        Whether the channels are in their order along a member. If so, a matched filter also scans
        for a local stiffness loss, which is more sensitive and locates the damage.

    Attributes
    ----------
    limit_ : float
        The control limit: a record with a higher score is flagged.
    held_out_scores_ : ndarray of shape (n_records,)
        The cross-validated score of each training record.
    """

    def __init__(
        self, fs: float | None = None, false_alarm_rate: float = 0.05, in_line: bool = False
    ) -> None:
        self.fs = fs
        self.false_alarm_rate = false_alarm_rate
        self.in_line = in_line

    def fit(self, X: Any, y: Any = None, groups: ArrayLike | None = None) -> Self:
        """Fit the healthy baseline and the control limit.

        Parameters
        ----------
        X : sequence of (time, channel) arrays, or the output of `ModalFeatures`
            Undamaged records.
        y : None
            Ignored.
        groups : array-like of shape (n_records,), optional
            Records of one group are held out together.

        Returns
        -------
        self : ModalDetector

        Raises
        ------
        ValueError
            If there are fewer than ``1 / false_alarm_rate - 1`` records.
        """
        rate = self.false_alarm_rate
        if not isinstance(rate, float | np.floating) or not 0 < rate < 1:
            raise ValueError(f"false_alarm_rate must be above 0 and below 1, got {rate!r}.")
        modal = self._fit_features(X)
        # Raise before the cross-validation if there are too few records.
        compute_control_limit(np.zeros(len(modal)), self.false_alarm_rate)
        held_out = np.empty((len(modal), 2))
        groups = np.arange(len(modal)) if groups is None else groups
        n_folds = min(_MAX_FOLDS, len(np.unique(groups)))
        for train, test in GroupKFold(n_folds).split(modal, groups=groups):
            baseline = ModalBaseline(modal[train])
            held_out[test] = baseline.compute_statistics(baseline.compute_residuals(modal[test]))
        self.centre_, self.spread_ = held_out.mean(axis=0), held_out.std(axis=0) + _EPSILON
        self.held_out_scores_ = self._combine_statistics(held_out)
        self.limit_ = compute_control_limit(self.held_out_scores_, self.false_alarm_rate)
        self.baseline_ = ModalBaseline(modal)
        return self

    def diagnose(self, X: Any) -> pd.DataFrame:
        """Classify each record as healthy, damaged or affected by a sensor fault.

        Parameters
        ----------
        X : sequence of (time, channel) arrays, or the output of `ModalFeatures`

        Returns
        -------
        diagnosis : DataFrame
            One row per record: its `score`, a `finding`, and the index of the `sensor` whose
            signature matches best. The finding is "healthy", "damage", or "sensor fault" if one
            sensor's gain explains the record, which is within the limit without that sensor.
            `fault` is "dead", "inverted", "wrong gain" or "", and `faulty_sensor` that sensor's
            index or -1. They are also given beside damage.
        """
        check_is_fitted(self, "baseline_")
        X = X if self.fs is None else list(X)
        baseline, modal = self.baseline_, self._extract_features(X)
        residuals = baseline.compute_residuals(modal)
        score = self._combine_statistics(baseline.compute_statistics(residuals))
        # A large fault is beyond the linear signatures, so the other sensors are judged alone.
        gains = estimate_gains(modal[..., 1:], baseline.scaler.mean_[:, 1:])
        has_large_fault = np.any(gains != 1, axis=1)
        for row, sensor in np.argwhere(gains != 1):
            features = modal[row]
            if self.fs is not None and gains[row, sensor] < 0:  # it misleads the spatial filters
                features = self._extract_features([X[row] * np.sign(gains[row])])[0]
            residuals[row] = baseline.compute_residual_without_sensor(features, sensor)
        stiffness_loss = residuals @ baseline.stiffness_loss_signatures.T
        gain = residuals @ baseline.gain_fault_signatures.T
        gain_sensor = np.where(
            has_large_fault, np.argmax(gains != 1, axis=1), np.abs(gain).argmax(axis=1)
        )
        rows = np.arange(len(gain))
        gain_error = gain[rows, gain_sensor]
        corrected = residuals - gain_error[:, None] * baseline.gain_fault_signatures[gain_sensor]
        corrected_score = self._combine_statistics(baseline.compute_statistics(corrected))
        is_fault = gain_error**2 > np.mean(corrected**2, axis=1) * _MIN_GAIN_FAULT_SIGMAS**2
        is_fault &= np.abs(gain_error) > stiffness_loss.max(axis=1)
        is_fault &= (corrected_score <= self.limit_) & (score > self.limit_)
        is_fault |= has_large_fault & (corrected_score <= self.limit_ + _REPAIR_MARGIN)
        is_named = is_fault | has_large_fault
        finding = np.select([is_fault, score <= self.limit_], ["sensor fault", "healthy"], "damage")
        damage_sensor = stiffness_loss.argmax(axis=1) if self.in_line else gain_sensor
        faults = [str(classify_gain(value)) for value in gains[rows, gain_sensor]]
        return pd.DataFrame(
            {
                "score": score,
                "finding": finding,
                "sensor": np.where(is_fault, gain_sensor, damage_sensor),
                "fault": np.where(is_named, faults, ""),
                "faulty_sensor": np.where(is_named, gain_sensor, -1),
            }
        )

    def predict(self, X: Any) -> Array:
        """Compare each record's score with the control limit.

        Parameters
        ----------
        X : sequence of (time, channel) arrays, or the output of `ModalFeatures`

        Returns
        -------
        labels : ndarray of shape (n_records,)
            1 for a healthy record and -1 for any other, as in scikit-learn's outlier detectors.
        """
        return np.where(self.novelty(X) > self.limit_, -1, 1)

    def novelty(self, X: Any) -> FloatArray:
        """Score each record, without distinguishing damage from sensor faults.

        Parameters
        ----------
        X : sequence of (time, channel) arrays, or the output of `ModalFeatures`

        Returns
        -------
        scores : ndarray of shape (n_records,)
            In standard deviations of the healthy records' statistic; higher is more novel.
        """
        residuals = self._compute_residuals(X)
        return self._combine_statistics(self.baseline_.compute_statistics(residuals))

    def localise_damage(self, X: Any) -> FloatArray:
        """Return the (n_records, n_sensors) stiffness-loss matches, in standard deviations."""
        return self._compute_residuals(X) @ self.baseline_.stiffness_loss_signatures.T

    def _compute_residuals(self, X: Any) -> FloatArray:
        check_is_fitted(self, "baseline_")
        return self.baseline_.compute_residuals(self._extract_features(X))

    def _combine_statistics(self, statistics: FloatArray) -> FloatArray:
        local, overall = ((statistics - self.centre_) / self.spread_).T
        return np.maximum(local, overall - _GLOBAL_PENALTY) if self.in_line else overall
