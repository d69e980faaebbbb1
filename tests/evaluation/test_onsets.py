"""`audit` on labels that come in periods. `benchmarks.drift_rates` gives the rates."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from shmlib import audit
from shmlib.evaluation.drift import (
    exceeds_false_onsets,
    follows_smooth_curve,
    has_drift,
    has_linear_step,
)
from tests.evaluation.drift_scenarios import KINDS, ROWS_PER_DAY, simulate_days

OPTIONS = {"folds": 2, "permutations": 19, "placebo": False, "n_jobs": 1}
DAYS = np.arange(60)
LABELS = np.where(DAYS < 30, "intact", "cracked")


def simulate_trend(rng, step=0):
    return (DAYS / 6 + step * (DAYS >= 30) + rng.normal(0, 0.5, 60))[:, None]


@pytest.mark.parametrize("kind", KINDS)
def test_drift_tests_accept_step_and_reject_drift(kind):
    accepted_count, times = 0, DAYS.astype(float)
    for seed in range(200):
        series = simulate_days(kind, seed)[0].reshape(60, ROWS_PER_DAY, -1).mean(axis=1)
        accepted_count += has_linear_step(series, 30) and (
            not has_drift(series, times, 30) or exceeds_false_onsets(series, times, 30)
        )
    assert accepted_count >= 170 if kind == "step" else accepted_count <= 20


def test_audit_reports_trend_as_confounded_with_time(rng):
    result = audit(NearestCentroid(), simulate_trend(rng), LABELS, DAYS, **OPTIONS)
    assert (result.verdict, result.supported) == ("confounded with time", False)
    assert result.p_value == 0.05
    assert result.scores["false onset"].value > 0.8
    assert "alternate the states" in str(result)


def test_audit_supports_step_that_exceeds_trend(rng):
    assert audit(NearestCentroid(), simulate_trend(rng, 5), LABELS, DAYS, **OPTIONS).supported


def test_audit_extrapolates_trend_over_gap_between_labels(rng):
    time = DAYS + 30 * (DAYS >= 30)
    result = audit(NearestCentroid(), simulate_trend(rng, 5), LABELS, DAYS, time=time, **OPTIONS)
    assert result.verdict == "confounded with time"


@pytest.mark.parametrize("source", ["names", "dates", "day-first text", "time", "label order"])
def test_audit_finds_order_of_groups(source, rng):
    dates, order, time = pd.date_range("2024-01-15", periods=60), rng.permutation(60), None
    groups = {"names": [f"day {day}" for day in DAYS], "dates": dates}.get(source)
    if source == "time":
        groups, time = rng.permutation(60), dates.strftime("%Y-%m-%d")[order]
    elif groups is None:
        groups = dates.strftime("%d/%m/%Y")
        order = DAYS if source == "day-first text" else np.argsort(LABELS, kind="stable")
    data = simulate_trend(rng)[order], LABELS[order], np.asarray(groups)[order]
    assert audit(NearestCentroid(), *data, time=time, **OPTIONS).verdict == "confounded with time"


def test_audit_tests_onset_despite_labels_out_of_sequence(rng):
    labels = np.where(np.isin(DAYS, [4, 17, 41, 52]), LABELS[::-1], LABELS)
    result = audit(NearestCentroid(), simulate_trend(rng), labels, DAYS, **OPTIONS)
    assert result.verdict == "confounded with time"


@pytest.mark.parametrize("step", [0, 5])
def test_audit_tests_onset_of_groups_that_span_both_periods(step, rng):
    X, days = np.concatenate([simulate_trend(rng, step) for _ in range(6)]), np.tile(DAYS, 6)
    specimens = np.arange(6).repeat(60)
    result = audit(
        NearestCentroid(), sparse.csr_array(X), LABELS[days], specimens, time=days, **OPTIONS
    )
    assert result.verdict == ("supported" if step else "confounded with time")


def test_follows_smooth_curve_tells_trend_from_two_steps(rng):
    periods, noise = DAYS // 20, rng.normal(size=(100, 60, 2))
    trend_rate, step_rate = (
        np.mean([follows_smooth_curve(series + effect[:, None], periods) for series in noise])
        for effect in (DAYS / 15, 1.5 * periods)
    )
    assert (trend_rate > 0.9, step_rate < 0.1) == (True, True)


def test_audit_skips_onset_test_if_interleaved_or_disabled(rng):
    X = simulate_trend(rng) + 20 * (DAYS % 2)[:, None]
    interleaved = audit(NearestCentroid(), X, DAYS % 2, DAYS, **OPTIONS)
    disabled = audit(NearestCentroid(), simulate_trend(rng), LABELS, DAYS, time=False, **OPTIONS)
    assert [(r.onsets, r.supported) for r in (interleaved, disabled)] == [(None, True)] * 2


@pytest.mark.parametrize("is_step", [True, False])
def test_audit_tests_records_by_their_extracted_features(is_step, rng):
    levels = 1 + (DAYS >= 30 if is_step else DAYS / 30)
    records = [rng.normal(0, level, rng.integers(200, 300)) for level in levels]
    extract = FunctionTransformer(lambda records: np.array([[x.std()] for x in records]))
    model = make_pipeline(extract, NearestCentroid())
    assert audit(model, records, LABELS, DAYS, **OPTIONS).supported is is_step


def test_audit_supports_step_that_leaves_mean_unchanged(rng):
    days = DAYS.repeat(6)
    X = rng.normal(size=(360, 1)) * np.where(days < 30, 1, 10)[:, None]
    model = DecisionTreeClassifier(max_depth=2, random_state=0)
    assert audit(model, X, LABELS[days], days, **OPTIONS).supported


def test_audit_rejects_ambiguous_dates(rng):
    with pytest.raises(ValueError, match=r"ISO 8601 .* got '01/02/2024'"):
        audit(NearestCentroid(), simulate_trend(rng), LABELS, DAYS, time=["01/02/2024"] * 60)


def test_audit_supports_only_real_retrofit_of_kw51(mirror):
    text = (mirror / "kw51_daily/daily.txt").read_text(encoding="utf-8")
    content = json.loads(text[text.index("{") : text.rindex("}") + 1])
    table = pd.DataFrame(content, columns=["date", "f"])
    before, after = table[table.date < "2019-05-15"], table[table.date > "2019-09-27"]

    def is_supported(rows, labels):
        model = NearestCentroid()
        return audit(model, rows[["f"]], labels, rows.date, **OPTIONS).supported

    both = pd.concat([before, after])
    assert is_supported(both, both.date > "2019-09-27")
    windows = [before[start : start + 60] for start in range(0, len(before) - 60, 30)]
    assert not any(is_supported(window, DAYS >= 30) for window in windows)
