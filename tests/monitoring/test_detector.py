import numpy as np
import pytest

from shmlib import ModalDetector, ModalFeatures
from shmlib.simulate.beam import FS, simulate_beam
from tests.monitoring.scenarios import simulate_frame_record


def simulate_records(levels, seed, **options):
    return np.array([record.acceleration for record in simulate_beam(levels, seed, **options)])


@pytest.mark.slow
def test_diagnose_distinguishes_crack_from_gain_fault():
    healthy = simulate_records([0] * 50, 21)
    features = ModalFeatures(FS).fit(healthy)
    detector = ModalDetector(in_line=True).fit(features.transform(healthy))

    cracked = simulate_records([2, 3, 4, 5], 22, crack_node=99)
    diagnosis = detector.diagnose(features.transform(cracked))
    assert set(diagnosis.finding) == {"damage"}
    assert set(diagnosis.sensor) <= {31, 32, 33}

    faulty = simulate_records([0] * 10, 23)
    faulty[:, :, 9] *= 1.05
    diagnosis = detector.diagnose(features.transform(faulty))
    assert np.sum((diagnosis.finding == "sensor fault") & (diagnosis.sensor == 9)) >= 8


@pytest.fixture(scope="module")
def frame_detector():
    rng = np.random.default_rng(1)
    return ModalDetector(50).fit([simulate_frame_record(rng) for _ in range(60)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sensor", "gain", "fault"), [(0, 0, "dead"), (1, -1, "inverted"), (4, 0.5, "wrong gain")]
)
def test_diagnose_names_sensor_and_fault(sensor, gain, fault, frame_detector, rng):
    gains = np.where(np.arange(5) == sensor, gain, 1)
    healthy = frame_detector.diagnose([simulate_frame_record(rng) * gains for _ in range(20)])
    is_named = (healthy.sensor == sensor) & (healthy.fault == fault)
    assert np.sum(is_named & (healthy.finding == "sensor fault")) >= 19
    stiffness = np.array([1, 1, 0.8, 1, 1])
    for factors in (1, gains):
        damaged = [simulate_frame_record(rng, stiffness) * factors for _ in range(20)]
        assert np.sum(frame_detector.diagnose(damaged).finding == "damage") >= 19
