import numpy as np
import pytest

from shmlib.monitoring.novelty import (
    NeighbourNovelty,
    compute_control_limit,
    exceeds_conformal_limit,
)


def test_compute_control_limit_holds_rate_for_heavy_tails(rng):
    draws = rng.standard_cauchy((4000, 40))
    alarms = [row[0] > compute_control_limit(row[1:], 0.05) for row in draws]
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.01)


def test_compute_control_limit_rejects_too_few_scores():
    with pytest.raises(ValueError, match="at least 19"):
        compute_control_limit(np.zeros(18), 0.05)


def compute_alarm_rate(train, test):
    """Return the fraction of `test` that is novel, with a detector for each half of the columns."""
    detectors = [NeighbourNovelty().fit(half) for half in np.hsplit(train, 2)]
    healthy = np.transpose([detector.held_out_scores_ for detector in detectors])
    scores = [
        detector.novelty(half) for detector, half in zip(detectors, np.hsplit(test, 2), strict=True)
    ]
    return np.mean([exceeds_conformal_limit(row, healthy, 0.05) for row in np.transpose(scores)])


def test_neighbour_novelty_flags_shifted_rows_only(rng):
    train = rng.normal(size=(400, 8))
    assert 0.02 < compute_alarm_rate(train, rng.normal(size=(2000, 8))) < 0.09
    assert compute_alarm_rate(train, rng.normal([4] * 4 + [0] * 4, 1, (100, 8))) == 1


def test_neighbour_novelty_holds_rate_in_high_dimensions(rng):
    samples = rng.normal(size=(100, 40, 300))
    assert np.mean([compute_alarm_rate(rows[:20], rows[20:]) for rows in samples]) < 0.08
