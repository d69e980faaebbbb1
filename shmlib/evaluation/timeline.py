"""The order of the groups in time, and the periods in which each label was recorded."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shmlib.arrays import Array, FloatArray

# Labels come in periods if they change this much less often than in a random order.
_MAX_CHANGE_RATIO = 0.3
# A few units out of sequence do not make the labels exchangeable. They disagree with the majority
# of their neighbourhood, and each label must keep most of its units without them.
_MAJORITY_UNITS, _MIN_KEPT_FRACTION = 9, 0.75
_MAX_OVERLAP_FRACTION, _MAX_TIME_UNITS = 0.5, 120


def parse_times(time: ArrayLike) -> FloatArray:
    """Convert numbers, datetimes, durations or ISO 8601 text to numbers. Reject anything else."""
    values = pd.Series(np.asarray(time)).infer_objects()
    if pd.api.types.is_numeric_dtype(values):
        return values.to_numpy(float)
    if not pd.api.types.is_timedelta64_dtype(values):
        # Other spellings than ISO 8601 leave the order of day and month open.
        dates = pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce")
        if dates.isna().any():
            raise ValueError(
                "time must hold numbers, datetimes or ISO 8601 text such as '2024-05-31'; got "
                f"{values[dates.isna()].iloc[0]!r}. Convert it with pandas.to_datetime."
            )
        values = dates - dates.min()
    return values.dt.total_seconds().to_numpy()


def infer_times(names: ArrayLike) -> FloatArray:
    """Return the times that `names` are, or else the rank of the numbers in them."""
    try:
        return parse_times(names)
    except ValueError, TypeError:
        indices, unique_names = pd.factorize(np.asarray(names, object))
        keys = [" ".join(n.zfill(20) for n in re.findall(r"\d+", str(x))) for x in unique_names]
        return np.unique_inverse(keys).inverse_indices[indices].astype(float)


def find_periods(labels: Array, groups: Array, times: FloatArray) -> pd.DataFrame | None:
    """Order the *units*, each of which is one label's rows in one group, by their mean time.

    If the groups run side by side, as specimens that are measured daily, times replace them.

    Returns
    -------
    timeline : DataFrame or None
        For each row, the rank of its `unit`, that unit's `time`, and its `period`: the number of
        changes of label before it. Isolated units within another label's period are left out. None
        if the labels are interleaved or simultaneous.
    """
    rows = pd.DataFrame({"label": pd.factorize(labels)[0], "group": groups, "time": times})
    spans = rows.groupby(["group", "label"]).time.agg(["min", "mean"]).sort_values("min")
    is_overlap = spans["min"].shift(-1) < spans["mean"]
    if is_overlap.mean() > _MAX_OVERLAP_FRACTION:
        rows["group"] = np.ceil(rows.time.rank(method="dense", pct=True) * _MAX_TIME_UNITS)
    by_unit = rows.groupby(["group", "label"], sort=False)
    units = by_unit.time.mean().reset_index().sort_values("time", kind="stable")
    if np.mean(units.groupby("time").label.transform("nunique") > 1) > _MAX_OVERLAP_FRACTION:
        return None
    if not _has_periods(units.label):
        indicators = pd.get_dummies(units.label, dtype=float)
        majority = indicators.rolling(_MAJORITY_UNITS, 1, center=True).mean().idxmax(axis=1)
        is_kept = majority == units.label
        units, kept_fractions = units[is_kept], is_kept.groupby(units.label).mean()
        if kept_fractions.min() < _MIN_KEPT_FRACTION or not _has_periods(units.label):
            return None
    units = units.assign(unit=np.arange(len(units)), period=_mark_changes(units.label).cumsum())
    timeline = units[["unit", "time", "period"]].reindex(by_unit.ngroup())
    return timeline.reset_index(drop=True).dropna().astype({"unit": int})


def _mark_changes(labels: pd.Series) -> pd.Series:
    return labels.diff().fillna(0) != 0


def _has_periods(labels: pd.Series) -> bool:
    expected_count = len(labels) * (1 - np.sum(labels.value_counts(normalize=True) ** 2))
    return _mark_changes(labels).sum() < max(labels.nunique(), _MAX_CHANGE_RATIO * expected_count)
