import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from shmlib.evaluation.scores import balanced_score, compute_class_metrics
from shmlib.pipeline.report import load_published_table
from tests.support import ROOT


def test_balanced_score_matches_sklearn(rng):
    truth, predicted = rng.choice(3, (2, 300), p=[0.7, 0.2, 0.1])
    assert balanced_score(truth, predicted).value == pytest.approx(
        balanced_accuracy_score(truth, predicted)
    )


def test_compute_class_metrics_matches_published_table():
    table = compute_class_metrics(load_published_table("bridge_damage/table_05"))
    assert table.F1["Damage 1"] == pytest.approx(0.9323, abs=1e-4)


def test_balanced_score_reports_mismatched_shapes():
    with pytest.raises(ValueError, match=r"got shapes \(4,\), \(3,\) and \(4,\)"):
        balanced_score([0, 0, 1, 1], [0, 0, 1])


def test_score_prints_group_count():
    labels = [0, 0, 1, 1] * 12
    score = balanced_score(labels, labels, [row // 2 for row in range(48)])
    assert str(score) == f"100.0% ({100 * score.low:.1f}–100.0; 24 groups)"


def test_flawless_score_has_lower_limit_below_scattered_errors():
    groups = np.arange(24).repeat(40)
    truth, is_wrong = groups % 2, np.arange(960) % 40 == 0
    flawless, scattered = (balanced_score(truth, y, groups) for y in (truth, truth ^ is_wrong))
    glossary = (ROOT / "docs/glossary.md").read_text(encoding="utf-8")
    assert flawless.low < scattered.low
    assert f"limit is {flawless.low:.0%}" in glossary
    assert f"{scattered.value:.1%} and the limit {scattered.low:.0%}" in glossary
