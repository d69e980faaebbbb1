"""Comparison of methods on the same training rows, folds, metric and placebo."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from shmlib.arrays import Array, require_count
from shmlib.cache import call_cached, fit_cached
from shmlib.evaluation.intervals import compute_difference_interval
from shmlib.evaluation.placebo import average_scores, shuffle_within_folds
from shmlib.evaluation.scores import Score, balanced_score
from shmlib.evaluation.splits import Fold
from shmlib.parallel import map_parallel

# By default the placebo is repeated until this many groups have been tested in all, which gives
# it a standard error of about 5 percentage points.
_PLACEBO_GROUP_COUNT = 100
_MAX_DEFAULT_PERMUTATIONS = 5


@dataclass(frozen=True)
class ScoreDifference(Score):
    """The difference of two balanced accuracies. It prints in percentage points.

    Attributes
    ----------
    won, tied, lost : int
        The number of groups in which the first method scores above, as and below the second.
    """

    won: int
    tied: int
    lost: int

    def __str__(self) -> str:
        limits = f"{100 * self.low:+.1f} to {100 * self.high:+.1f}"
        outcomes = f"{self.won} won, {self.tied} tied, {self.lost} lost"
        return f"{100 * self.value:+.1f} ({limits}; {self.groups} groups: {outcomes})"


def compute_sign_test(won: int, lost: int) -> float:
    """Return the two-sided p-value of the hypothesis that a group is as often won as lost."""
    return min(2 * float(stats.binom.cdf(min(won, lost), won + lost, 0.5)), 1.0)


def compute_paired_difference(
    truth: Array, first: Array, second: Array, groups: Array
) -> ScoreDifference:
    """Compute the difference of two balanced accuracies, with a paired confidence interval.

    The interval comes from the difference within each group, so errors that the methods share do
    not widen it.

    Parameters
    ----------
    truth : ndarray of shape (n_samples,)
        The true labels.
    first, second : ndarray of shape (n_samples,)
        The predictions of the two methods.
    groups : ndarray of shape (n_samples,)
        The group of each sample.

    Returns
    -------
    difference : ScoreDifference
        The score of `first` minus that of `second`, with a 95% confidence interval.
    """
    class_indices, class_sizes = np.unique(truth, return_inverse=True, return_counts=True)[1:]
    row_weights = 1 / (len(class_sizes) * class_sizes[class_indices])
    row_differences = (first == truth).astype(int) - (second == truth)
    group_indices = pd.factorize(groups, use_na_sentinel=False)[0]
    weights = np.bincount(group_indices, row_weights)
    # Rounding makes a tie exact where the gains and losses of a group cancel.
    differences = (np.bincount(group_indices, row_weights * row_differences) / weights).round(12)
    value = round(float(weights @ differences), 10) + 0.0  # adding 0.0 converts -0.0
    low, high = map(float, compute_difference_interval(differences, weights))
    won, tied, lost = (int(np.sum(np.sign(differences) == sign)) for sign in (1, 0, -1))
    return ScoreDifference(
        value, min(low, value), max(high, value), 0.0, len(weights), won, tied, lost
    )


def compare_methods(
    methods: Mapping[str, tuple[Any, Any]],
    y: ArrayLike,
    groups: ArrayLike,
    folds: Sequence[Fold],
    placebo: Mapping[str, Any] | None = None,
    n_permutations: int | None = None,
) -> pd.DataFrame:
    """Score several methods on the same folds, each on the true task and on a placebo.

    Parameters
    ----------
    methods : mapping of str to (estimator, array-like)
        The model and the features of each method. The first method is the reference.
    y, groups : array-like of shape (n_samples,)
        The label and the group of each sample.
    folds : sequence of (ndarray, ndarray)
        The training and test indices. They need not test every sample.
    placebo : mapping of str to array-like, optional
        For each method, the features of the same samples without the effect. By default the
        placebo uses the true features, and is the mean over permutations of the labels.
    n_permutations : int, optional
        The number of those permutations, each of which refits every method on every fold. The
        default is the fewest that test 100 groups in all, and at most 5.

    Returns
    -------
    table : DataFrame
        A row per method. The columns "held out" and "placebo" hold a `Score`, and "gain" holds
        the `ScoreDifference` from the reference method.
    """
    labels, groups = np.asarray(y), np.asarray(groups)
    tested = np.concatenate([test for _, test in folds])
    if n_permutations is None:
        n_permutations = ceil(_PLACEBO_GROUP_COUNT / len(set(groups[tested])))
        n_permutations = min(n_permutations, _MAX_DEFAULT_PERMUTATIONS)
    require_count(n_permutations=n_permutations)
    # The labels of each task: task 0 is the true one, and the others are placebos.
    targets, rng = [labels], np.random.default_rng(0)
    if placebo:
        targets.append(labels)
    else:
        targets += [shuffle_within_folds(labels, groups, folds, rng) for _ in range(n_permutations)]
    tasks = range(len(targets))

    def predict_fold(job: tuple[str, int, Fold]) -> Array:
        name, task, (train, test) = job
        model, X = methods[name]
        X = np.asarray(placebo[name] if placebo and task else X)
        return call_cached(fit_cached(model, X[train], targets[task][train]).predict, X[test])

    results = iter(map_parallel(predict_fold, product(methods, tasks, folds)))
    predictions = {
        key: np.concatenate([next(results) for _ in folds]) for key in product(methods, tasks)
    }
    table: dict[str, dict[str, Score]] = {}
    for name in methods:
        held_out, *controls = (
            balanced_score(targets[task][tested], predictions[name, task], groups[tested])
            for task in tasks
        )
        table[name] = {"held out": held_out, "placebo": average_scores(controls)}
    reference, *alternatives = methods
    for name in alternatives:
        first, second = predictions[name, 0], predictions[reference, 0]
        gain = compute_paired_difference(labels[tested], first, second, groups[tested])
        table[name]["gain"] = gain
    return pd.DataFrame(table).T.rename_axis("method")


def build_plain_baseline() -> Pipeline:
    """Build a class-weighted logistic regression on standardised features, with default penalty."""
    return make_pipeline(
        StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000)
    )
