"""The held-out error of a regressor, beside that of a constant."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import GroupKFold

from shmlib.arrays import Array, FloatArray
from shmlib.evaluation.scores import Score
from shmlib.evaluation.splits import Fold

_MIN_SERIAL_Z = 2.5  # the lag-1 autocorrelation of the groups' targets, in standard errors
_MAX_CHANGE_P_VALUE = 0.02


@dataclass(frozen=True)
class ErrorScore(Score):
    """A root-mean-square error (RMSE) in the target's unit. `float(score)` is its value.

    Attributes
    ----------
    value, low, high : float
        The RMSE and its 95% confidence limits over groups.
    chance : float
        The RMSE of a constant: the mean of each fold's training targets.
    groups : int
        The number of groups.
    beats_chance : bool
        Whether the paired 95% confidence interval of the gain over the constant lies above zero.
    """

    beats_chance: bool

    def __str__(self) -> str:
        return f"{self.value:.3g} ({self.low:.3g}–{self.high:.3g}; {self.groups} groups)"


def make_regression_folds(groups: Array, max_folds: int, seed: int) -> list[Fold]:
    """Make folds of whole groups, at most one for each group."""
    splitter = GroupKFold(min(max_folds, len(set(groups))), shuffle=True, random_state=seed)
    return list(splitter.split(groups, groups=groups))


def score_errors(
    truth: FloatArray, predicted: FloatArray, groups: Array, folds: list[Fold]
) -> ErrorScore:
    """Score out-of-fold predictions. `groups` holds indices from 0."""
    constant = np.empty(len(truth))
    for train, test in folds:
        constant[test] = truth[train].mean()
    errors, constant_errors = (predicted - truth) ** 2, (constant - truth) ** 2
    sizes = np.bincount(groups)

    def compute_margin(values: FloatArray) -> float:
        """Return the half-width of the mean's confidence interval, from the groups' sums."""
        sums = np.bincount(groups, values - values.mean())
        standard_error = sums.std(ddof=1) * np.sqrt(len(sizes)) / len(values)
        return float(stats.t.ppf(0.975, len(sizes) - 1) * standard_error)

    rmse, gains = float(np.sqrt(errors.mean())), constant_errors - errors
    # The interval is symmetric in the logarithm, since squared errors are skewed.
    factor = float(np.exp(compute_margin(errors) / (2 * errors.mean()))) if rmse else 1.0
    chance, beats_chance = np.sqrt(constant_errors.mean()), gains.mean() > compute_margin(gains)
    return ErrorScore(
        rmse, rmse / factor, rmse * factor, float(chance), len(sizes), bool(beats_chance)
    )


def average_errors(scores: list[ErrorScore]) -> ErrorScore:
    """Average scores on the same groups. The mean beats chance only if all of them do."""
    rows = [(score.value, score.low, score.high, score.chance) for score in scores]
    value, low, high, chance = np.mean(rows, axis=0).tolist()
    beats_chance = all(score.beats_chance for score in scores)
    return ErrorScore(value, low, high, chance, scores[0].groups, beats_chance)


def shuffle_targets(targets: FloatArray, groups: Array, rng: np.random.Generator) -> FloatArray:
    """Permute the means of `targets` between groups, and the deviations from them within each."""
    means = np.bincount(groups, targets) / np.bincount(groups)
    shuffled = rng.permutation(means)[groups]
    sources = np.lexsort((rng.random(len(groups)), groups))
    shuffled[np.argsort(groups, kind="stable")] += (targets - means[groups])[sources]
    return shuffled


def is_explained_by_drift(
    targets: FloatArray, predicted: FloatArray, groups: Array, times: FloatArray
) -> bool:
    """Test whether the targets vary slowly in time, and the predictions miss their fast changes.

    Any drifting feature predicts a slow target. Only a real relation also predicts how the target
    changes from one group to the next.
    """
    table = pd.DataFrame({"target": targets, "predicted": predicted, "time": times})
    means = table.groupby(groups).mean().sort_values("time", kind="stable")
    if not means.target.autocorr() * np.sqrt(len(means)) > _MIN_SERIAL_Z:
        return False
    changes = means.diff().iloc[1:]
    if np.ptp(changes.target) <= 1e-9 * np.ptp(means.target) or not np.ptp(changes.predicted):
        return True
    test = stats.pearsonr(changes.target, changes.predicted, alternative="greater")
    return bool(test.pvalue > _MAX_CHANGE_P_VALUE)
