"""Comparing methods on held-out groups, and selecting one without biasing its score."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from shmlib.arrays import Array, FloatArray
from shmlib.evaluation.scores import Score, balanced_score
from shmlib.evaluation.splits import Fold, make_group_folds
from shmlib.parallel import map_parallel

# Scores that agree to this many decimals are tied, whatever the rounding errors of their sums.
_TIE_DECIMALS = 9
_TIE_TOLERANCE = 10.0**-_TIE_DECIMALS


@dataclass(frozen=True)
class Comparison:
    """The result of `compare_candidates`.

    Attributes
    ----------
    scores : dict of Score
        The held-out balanced accuracy of each method.
    selected_methods : list of str
        The method that each fold selected.
    predicted : ndarray of shape (n_files,)
        Each file's label by the method that its fold selected.
    score : Score
        The balanced accuracy of `predicted`: of the whole procedure, selection included.
    best_method : str
        The method with the highest of `scores`.
    """

    scores: dict[str, Score]
    selected_methods: list[str]
    predicted: Array
    score: Score
    best_method: str


def compare_candidates(
    candidates: dict[str, tuple[Any, list[FloatArray]]],
    fast_methods: list[str],
    labels: Array,
    groups: Array,
    folds: list[Fold],
    inner_fold_count: int,
    seed: int,
) -> Comparison:
    """Compare classifiers by nested cross-validation.

    The maximum of several scores is biased upwards. So each fold selects a method by an inner
    cross-validation of its training groups alone, and only then tests it.

    Parameters
    ----------
    candidates : dict
        For each method, an unfitted classifier and its features for each fold. The first wins ties.
    fast_methods : list of str
        The methods that run on every inner fold. Any other stops once it is behind the best of
        these, or cannot exceed it, but is still tested in every outer fold.
    labels, groups : ndarray of shape (n_files,)
    folds : list of Fold
    inner_fold_count : int
    seed : int
        The seed of the inner folds.

    Returns
    -------
    comparison : Comparison

    References
    ----------
    S. Varma and R. Simon (2006). Bias in error estimation when using cross-validation for model
    selection. BMC Bioinformatics 7, 91.
    """
    fold_indices = range(len(folds))
    inner_folds = [
        make_group_folds(labels[train], groups[train], inner_fold_count, seed) for train, _ in folds
    ]

    def fit_predict(name: str, fold: int, train: Array, test: Array) -> Array:
        model, by_fold = candidates[name]
        return clone(model).fit(by_fold[fold][train], labels[train]).predict(by_fold[fold][test])

    def iter_partial_scores(name: str, fold: int) -> Iterator[float]:
        """Yield the contribution of each inner fold to the balanced accuracy."""
        rows = folds[fold][0]
        _, codes, counts = np.unique(labels[rows], return_inverse=True, return_counts=True)
        for train, test in inner_folds[fold]:
            is_correct = fit_predict(name, fold, rows[train], rows[test]) == labels[rows[test]]
            yield is_correct @ (1 / counts[codes[test]]) / len(counts)

    def find_best_fast_method(fold: int) -> tuple[str, list[float]]:
        if len(candidates) == 1:
            return fast_methods[0], [1.0]
        partial_scores = {name: list(iter_partial_scores(name, fold)) for name in fast_methods}
        return max(partial_scores.items(), key=lambda item: round(sum(item[1]), _TIE_DECIMALS))

    baselines = map_parallel(find_best_fast_method, fold_indices)

    def evaluate_method(job: tuple[int, str]) -> tuple[float, Array]:
        """Return a method's inner score in a fold, and its predictions for the test files."""
        fold, name = job
        baseline_name, baseline_scores = baselines[fold]
        inner_score = sum(baseline_scores) if name == baseline_name else 0.0
        if name not in fast_methods and sum(baseline_scores) < 1 - _TIE_TOLERANCE:
            for count, partial_score in enumerate(iter_partial_scores(name, fold), 1):
                inner_score += partial_score
                if inner_score < sum(baseline_scores[:count]) - _TIE_TOLERANCE:
                    break
        return round(inner_score, _TIE_DECIMALS), fit_predict(name, fold, *folds[fold])

    jobs = list(product(fold_indices, candidates))
    # The first network blocks its thread while TensorFlow loads, and the DBN can train meanwhile.
    jobs.sort(key=lambda job: (job != (0, "cnn"), job[1] != "dbn"))
    results = dict(zip(jobs, map_parallel(evaluate_method, jobs, progress="Fits"), strict=True))
    selected = [max(candidates, key=lambda name: results[fold, name][0]) for fold in fold_indices]
    file_order = np.argsort(np.concatenate([test for _, test in folds]))

    def collect_predictions(method_by_fold: list[str]) -> Array:
        return np.concatenate([results[job][1] for job in enumerate(method_by_fold)])[file_order]

    scores = {
        name: balanced_score(labels, collect_predictions([name] * len(folds)), groups)
        for name in candidates
    }
    best_method = max(scores, key=lambda name: scores[name].value)
    predicted = collect_predictions(selected)
    score = balanced_score(labels, predicted, groups)
    return Comparison(scores, selected, predicted, score, best_method)
