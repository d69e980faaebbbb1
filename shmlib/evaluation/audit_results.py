"""The result of an audit: its scores, and the verdict that follows from them."""

from dataclasses import dataclass
from enum import StrEnum
from math import factorial, prod
from typing import Any

import numpy as np

from shmlib.evaluation.onsets import REMEDY, OnsetTest
from shmlib.evaluation.permutation import PermutationTest
from shmlib.evaluation.regression import ErrorScore
from shmlib.evaluation.scores import Score

SIGNIFICANCE_LEVEL = 0.05
_LEAKAGE_MARGIN = 0.05  # above chance, which the placebo's lower confidence limit must exceed
# The number of labellings is compared with 1 / SIGNIFICANCE_LEVEL only below this group count,
# from which on it is always sufficient.
_SUFFICIENT_GROUP_COUNT = 20


class Verdict(StrEnum):
    """The conclusion of an audit. A member compares, prints and serialises as its string."""

    SUPPORTED = "supported"
    NOTHING_FOUND = "nothing found"
    CONFOUNDED_WITH_TIME = "confounded with time"
    TOO_FEW_RECORDS = "too few records"
    NOT_TESTED = "not tested"

    def __repr__(self) -> str:
        return repr(self.value)


_EXPLANATIONS = {
    Verdict.SUPPORTED: "the model does better than chance on groups that it has not seen",
    Verdict.CONFOUNDED_WITH_TIME: "the score is above chance, but drift alone could give it",
    Verdict.NOTHING_FOUND: "the score on unseen groups could be due to chance",
    Verdict.TOO_FEW_RECORDS: "with so few groups, even a perfect score could be due to chance",
    Verdict.NOT_TESTED: "a verdict needs permutations",
}
_REGRESSION_REMEDY = (
    "The target varies slowly, and the model does not predict its changes from group to group. To "
    "settle it, record several rises and falls of the target, or its values in a random order."
)


@dataclass(frozen=True, repr=False)
class Audit:
    """The result of `audit`. It prints as a table, and `plot` draws it.

    Attributes
    ----------
    random_split : Score or None
        The cross-validated score with the rows shuffled regardless of their group. A score is a
        balanced accuracy. For a regressor it is an RMSE, and its `chance` is that of a constant.
    held_out : Score
        The cross-validated score on groups that the model has not seen.
    placebo : Score or None
        The negative control: the random split's mean score on permuted labels.
    permutation : PermutationTest or None
        The held-out scores of the permuted labels. None if `permutations` was 0.
    groups_per_label : dict
        The number of groups that contain each label. It is empty for a regressor.
    onsets : OnsetTest or None
        The test for drift, whose `false_onset` is the score on two halves of one label's period.
        None if the labels are interleaved in time, or the score is not above chance.
    detection_rate, false_alarm_rate : Score or None
        For a detector, the fractions of the held-out damaged and healthy samples that it flags.
    """

    random_split: Score | None
    held_out: Score
    placebo: Score | None
    permutation: PermutationTest | None
    groups_per_label: dict[Any, int]
    onsets: OnsetTest | None = None
    detection_rate: Score | None = None
    false_alarm_rate: Score | None = None

    @property
    def p_value(self) -> float:
        """The p-value of the permutation test on held-out groups, or NaN without the test."""
        return self.permutation.p_value if self.permutation else np.nan

    @property
    def is_above_chance(self) -> bool:
        """Whether p is at most 0.05 and the held-out confidence interval excludes chance."""
        return self.p_value <= SIGNIFICANCE_LEVEL and _exceeds_chance(self.held_out)

    @property
    def supported(self) -> bool:
        """Whether the score is significantly better than chance, and not confounded with time."""
        return self.verdict is Verdict.SUPPORTED

    @property
    def verdict(self) -> Verdict:
        """The conclusion, as a string.

        It is "supported", "confounded with time", "nothing found", "too few records" or
        "not tested".
        """
        if self.permutation is None:
            return Verdict.NOT_TESTED
        if self.is_above_chance:
            is_confounded = self.onsets and self.onsets.is_confounded
            return Verdict.CONFOUNDED_WITH_TIME if is_confounded else Verdict.SUPPORTED
        counts = list(self.groups_per_label.values())  # empty for a regressor
        # The first equality holds if each group has a single label.
        if self.held_out.groups == sum(counts) < _SUFFICIENT_GROUP_COUNT:
            n_labellings = factorial(sum(counts)) / prod(map(factorial, counts))
            # Exchanging the labels of two classes of equal size changes no score.
            n_symmetries = prod(factorial(counts.count(count)) for count in set(counts))
            if n_labellings / n_symmetries < 1 / SIGNIFICANCE_LEVEL:
                return Verdict.TOO_FEW_RECORDS
        return Verdict.NOTHING_FOUND

    @property
    def scores(self) -> dict[str, Score]:
        """The scores that were computed, by the name of their protocol."""
        scores = {
            "random split": self.random_split,
            "held out": self.held_out,
            "placebo": self.placebo,
            "false onset": self.onsets and self.onsets.false_onset,
        }
        return {name: score for name, score in scores.items() if score}

    def __repr__(self) -> str:
        score, rows = self.held_out, {name: str(score) for name, score in self.scores.items()}
        if isinstance(score, ErrorScore):
            metric, rows["a constant"] = "Root-mean-square error", f"{score.chance:.3g}"
        else:
            metric, rows["chance"] = "Balanced accuracy", f"{score.chance:.1%}"
        lines = [f"{metric}, with 95% confidence intervals"]
        lines += [f"  {name:13} {text}" for name, text in rows.items()]
        if self.detection_rate:
            lines.append("Fitted to healthy groups alone, the detector's held-out rates are")
            lines.append(f"  {'detection':13} {self.detection_rate}")
            lines.append(f"  {'false alarms':13} {self.false_alarm_rate}")
        p_value = f" (p = {self.p_value:.2g})" if self.permutation else ""
        lines.append(f"{self.verdict.capitalize()}{p_value}: {_EXPLANATIONS[self.verdict]}.")
        if self.verdict is Verdict.CONFOUNDED_WITH_TIME:
            lines.append(_REGRESSION_REMEDY if isinstance(score, ErrorScore) else REMEDY)
            lines.append("If the groups are not in order of time, pass time, or time=False.")
        elif self.supported and self.onsets:
            lines.append("The labels come in periods, and drift does not explain their difference.")
        elif self.supported and self.groups_per_label:
            lines.append("Drift was not tested. If each label is a stretch of time, pass time.")
        if self.placebo and _exceeds_chance(self.placebo, _LEAKAGE_MARGIN):
            lines.append("The random split leaks: it does better than chance on the placebo.")
        return "\n".join(lines)

    def plot(self, ax: Any = None) -> Any:
        """Draw the scores as bars with their confidence intervals.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        ax : matplotlib.axes.Axes
        """
        from shmlib.plots.charts import draw_audit_bars

        is_error = isinstance(self.held_out, ErrorScore)
        return draw_audit_bars(self.scores, self.verdict.capitalize(), ax, is_error)


def _exceeds_chance(score: Score, margin: float = 0) -> bool:
    if isinstance(score, ErrorScore):
        return score.beats_chance and score.value < (1 - margin) * score.chance
    return score.low > score.chance + margin
