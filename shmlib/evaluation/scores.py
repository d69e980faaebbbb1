"""Balanced accuracy with a confidence interval over groups, and confusion matrices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shmlib.evaluation.intervals import compute_mean_rate_interval


@dataclass(frozen=True)
class Score:
    """A balanced accuracy with its 95% confidence interval. `float(score)` is its value.

    It prints with its number of groups, which sets the width of the interval. A flawless score can
    have a lower limit below that of a score with errors: errors scattered over the groups show
    that the rows fail independently, whereas no errors leave open that entire groups fail.

    Attributes
    ----------
    value : float
        The mean of the classes' recalls, from 0 to 1.
    low, high : float
        The confidence limits.
    chance : float
        The chance level: 1 over the number of classes.
    groups : int
        The number of groups.
    """

    value: float
    low: float
    high: float
    chance: float
    groups: int

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        limits = f"{100 * self.low:.1f}–{100 * self.high:.1f}"
        return f"{self.value:.1%} ({limits}; {self.groups} group{'s' * (self.groups != 1)})"


def balanced_score(
    truth: ArrayLike, predicted: ArrayLike, groups: ArrayLike | None = None
) -> Score:
    """Compute the balanced accuracy, with a 95% confidence interval over groups.

    Samples from one record, week or photograph are not independent, so the interval uses each
    class's effective sample size. A class with few groups widens it, however many the others have.

    Parameters
    ----------
    truth, predicted : array-like of shape (n_samples,)
        The true and the predicted labels.
    groups : array-like of shape (n_samples,), optional
        The group of each sample. By default the samples are independent.

    Returns
    -------
    score : Score
        The mean of the classes' recalls, its confidence limits and the chance level.

    Raises
    ------
    ValueError
        If the arguments are empty, not 1-D or of unequal length.

    Examples
    --------
    >>> balanced_score(["a", "a", "a", "b"], ["a", "a", "a", "a"]).value
    0.5
    """
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    groups = np.arange(len(truth)) if groups is None else np.asarray(groups, object)
    if not len(truth) or not truth.shape == predicted.shape == groups.shape == (len(truth),):
        raise ValueError(
            "truth, predicted and groups must be 1-D, non-empty and of equal length; "
            f"got shapes {truth.shape}, {predicted.shape} and {groups.shape}."
        )
    classes, class_indices = np.unique(truth, return_inverse=True)
    group_indices = pd.factorize(groups, use_na_sentinel=False)[0]
    trials, successes = np.zeros((2, group_indices.max() + 1, len(classes)))
    np.add.at(trials, (group_indices, class_indices), 1)
    np.add.at(successes, (group_indices, class_indices), truth == predicted)
    value = float(np.mean(successes.sum(axis=0) / trials.sum(axis=0)))
    low, high = compute_mean_rate_interval(successes, trials)
    return Score(value, min(low, value), max(high, value), 1 / len(classes), len(trials))


def compute_confusion_matrix(
    truth: ArrayLike, predicted: ArrayLike, classes: Sequence[str]
) -> pd.DataFrame:
    """Count the samples of each true and predicted class.

    Parameters
    ----------
    truth, predicted : array-like of shape (n_samples,)
        The true and the predicted labels.
    classes : sequence of str
        The labels, in the order of the rows and columns.

    Returns
    -------
    confusion : DataFrame
        A row per true class and a column per predicted class.
    """
    counts = pd.crosstab(np.asarray(truth), np.asarray(predicted))
    counts = counts.reindex(index=classes, columns=classes, fill_value=0)
    return counts.rename_axis(index="True class", columns="Predicted class")


def compute_class_metrics(confusion: pd.DataFrame) -> pd.DataFrame:
    """Compute precision, recall and F1 (Equations 11 to 13 of the bridge damage paper).

    Parameters
    ----------
    confusion : DataFrame
        As returned by `compute_confusion_matrix`.

    Returns
    -------
    metrics : DataFrame
        A row per class. An undefined ratio is 0.
    """
    n_correct, n_predicted, n_true = np.diag(confusion), confusion.sum(), confusion.sum(axis=1)
    f1 = 2 * n_correct / (n_predicted + n_true)
    metrics = {"precision": n_correct / n_predicted, "recall": n_correct / n_true, "F1": f1}
    return pd.DataFrame(metrics).fillna(0.0)
