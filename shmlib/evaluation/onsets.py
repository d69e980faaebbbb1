"""The test of labels that follow one another in time, as before and after a change.

A permutation test assumes that the groups are exchangeable. They are not if the features drift,
and then any two periods can be told apart.
"""

from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable

from shmlib.arrays import Array, FloatArray
from shmlib.evaluation.drift import (
    exceeds_false_onsets,
    follows_smooth_curve,
    has_drift,
    has_linear_step,
)
from shmlib.evaluation.one_class import OneClassClassifier
from shmlib.evaluation.scores import Score, balanced_score
from shmlib.evaluation.splits import cross_predict, make_group_folds
from shmlib.evaluation.timeline import find_periods

_MIN_PERIOD_GROUPS = 2  # on each side of a real or a false onset
# If the features show no step, only scores can be compared. Under a linear trend, the false
# onset's excess over chance is about half of the real one's.
_MAX_SCORE_SHARE = 0.3
# Cross-validated scores scatter more than their intervals say, so this lower limit is above chance.
_MIN_DRIFT_SCORE = 0.55
_MAX_FEATURES = 20_000  # a longer row is a raw signal or an image, whose mean says nothing
_MAX_DENSE_VALUES = 50_000_000

REMEDY = (
    "To settle it, alternate the states several times, or record an unchanged structure at the "
    "same time. A longer baseline, the temperature, and records just before and after the change "
    "help too."
)


@dataclass(frozen=True)
class OnsetTest:
    """The result of `run_onset_test`.

    Attributes
    ----------
    false_onset : Score or None
        The model's held-out score in telling the first half of a label's period from the second.
        None if no period has four groups.
    onset_count : int
        The number of times that the label changes.
    distinct_count : int
        The number of those changes that drift does not explain.
    """

    false_onset: Score | None
    onset_count: int
    distinct_count: int

    @property
    def is_confounded(self) -> bool:
        """Whether drift may explain more than half of the changes of label."""
        return 2 * self.distinct_count < self.onset_count


def run_onset_test(
    model: Any,
    X: Any,
    labels: Array,
    groups: Array,
    times: FloatArray,
    held_out: Score,
    folds: int,
    seed: int,
    is_sequence_known: bool = True,
) -> OnsetTest | None:
    """Test whether drift explains the difference between labels that come in periods.

    A change of label, or *onset*, is distinct if the periods on either side show no drift, or if
    the features jump further there than at the false onsets within those periods.

    Parameters
    ----------
    model : estimator
        A classifier.
    X : array-like, DataFrame or list
        The samples, in any form that `model` accepts.
    labels, groups, times : ndarray of shape (n_samples,)
        The label, the group and the time of each sample.
    held_out : Score
        The model's score on the real labels.
    folds, seed : int
        Of the cross-validation at the false onsets.
    is_sequence_known : bool
        False if `times` orders the groups within a period, but the periods may be in any order.

    Returns
    -------
    test : OnsetTest or None
        None if the labels are interleaved in time.
    """
    if (timeline := find_periods(labels, groups, times)) is None:
        return None
    periods = [rows for _, rows in timeline.groupby("period")]
    periods = [rows for rows in periods if rows.unit.nunique() >= _MIN_PERIOD_GROUPS]
    pairs = [(a, b) for a, b in pairwise(periods) if labels[a.index[0]] != labels[b.index[0]]]
    score = _score_false_onsets(model, X, np.unique(labels)[:2], periods, folds, seed)
    real_excess = (held_out.value - held_out.chance) / (1 - held_out.chance)
    is_drifting = score is not None and score.low > _MIN_DRIFT_SCORE
    is_score_large = score is not None and 2 * score.value - 1 > _MAX_SCORE_SHARE * real_excess
    unit_features = _extract_features(model, X).groupby(timeline.unit).mean()
    unit_times = timeline.groupby("unit").time.first()
    if len(periods) > 2 and (complete := unit_features.dropna(axis=1)).size:
        unit_periods = timeline.groupby("unit").period.first().to_numpy(int)
        is_drifting |= follows_smooth_curve(complete.to_numpy(), unit_periods)

    def is_distinct(before: pd.DataFrame, after: pd.DataFrame) -> bool:
        units, onset = np.r_[np.unique(before.unit), np.unique(after.unit)], before.unit.nunique()
        series = unit_features.loc[units].dropna(axis=1).to_numpy()
        if not series.size or not has_linear_step(series, onset):
            return not (is_drifting or is_score_large)
        times = unit_times[units].to_numpy() if is_sequence_known else np.arange(len(units)) * 1.0
        shows_drift = is_drifting or has_drift(series, times, onset)
        return not shows_drift or exceeds_false_onsets(series, times, onset)

    results = [is_distinct(a, b) and (is_sequence_known or is_distinct(b, a)) for a, b in pairs]
    return OnsetTest(score, len(pairs), sum(results))


def _score_false_onsets(
    model: Any, X: Any, names: Array, periods: list[pd.DataFrame], folds: int, seed: int
) -> Score | None:
    """Cross-validate the model on the halves of each period, labelled with the two `names`."""
    (samples,), outcomes = indexable(X), []
    for rows in periods:
        units = rows.unit.to_numpy()
        if len(distinct_units := np.unique(units)) >= 2 * _MIN_PERIOD_GROUPS:
            halves = names[(units > np.median(distinct_units)).astype(int)]
            cv = make_group_folds(halves, units, folds, seed)
            try:
                predicted = cross_predict(model, _safe_indexing(samples, rows.index), halves, cv)
            except ValueError:  # the model needs more rows than part of one period has
                continue
            outcomes.append((halves, predicted, units))
    return balanced_score(*map(np.concatenate, zip(*outcomes, strict=True))) if outcomes else None


def _extract_features(model: Any, X: Any) -> pd.DataFrame:
    """Return the numbers in `X` after a pipeline's leading unsupervised steps; maybe no column."""

    def is_unsupervised(step: tuple[str, Any]) -> bool:
        return hasattr(step[1], "__sklearn_tags__") and not get_tags(step[1]).target_tags.required

    model = model.detector if isinstance(model, OneClassClassifier) else model
    if steps := list(
        takewhile(is_unsupervised, model.steps[:-1] if isinstance(model, Pipeline) else [])
    ):
        X = clone(Pipeline(steps)).fit_transform(X)
    if sparse.issparse(X) and np.prod(X.shape) <= _MAX_DENSE_VALUES:
        X = X.toarray()
    if isinstance(X, pd.DataFrame):
        X = X.select_dtypes(["number", "bool"]).to_numpy(float, na_value=np.nan)
    row_count = X.shape[0] if hasattr(X, "shape") else len(X)
    try:
        if np.size(_safe_indexing(X, 0)) <= _MAX_FEATURES:
            return pd.DataFrame(np.asarray(X, float).reshape(row_count, -1))
    except ValueError, TypeError:  # records of unequal length, or text
        pass
    return pd.DataFrame(index=range(row_count))
