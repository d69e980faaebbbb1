"""The novelty check of a study: its false alarm rate and its detection rate."""

import re

import numpy as np
import pytest
from scipy import signal, stats
from scipy.io import loadmat

from shmlib.cli.saved_model.model import Sample
from shmlib.cli.study.detection import lower_frequencies
from shmlib.cli.study.verdict import describe_detector
from tests.support import simulate_resonance, write_csv, write_states

FAULTS = {
    "noise": lambda x: np.random.default_rng(1).normal(0, x.std(), x.shape),
    "dead": lambda x: x * [1, 0, 1],
    "inverted": lambda x: x * [1, -1, 1],
    "other units": lambda x: x * 9.81,
}


def write_healthy(directory, rng, count=29):
    return write_states(directory, rng, count, [("healthy", 1.0)])


def flag_records(model, records):
    return np.array([model.predict_sample(Sample(x))["novel"] for x in records])


def assert_false_alarm_rate(flags):
    """Fail if a one-sided binomial test at the 1% level rejects the documented rate of 5%."""
    test = stats.binomtest(int(np.sum(flags)), np.size(flags), 0.05, alternative="greater")
    assert test.pvalue > 0.01, f"{test.k} false alarms in {test.n} records"


@pytest.mark.slow
def test_detectors_keep_false_alarm_rate(tmp_path, open_study, rng):
    """The rate is an average over training sets, so pool 20 of them: 1,000 records allow 6.7%.

    With 39 files the limit is the second largest score, whose expected rate is exactly 2 / 40.
    """
    full_length, half_length, held_out = [], [], []
    for index in range(20):
        study = open_study(write_healthy(tmp_path / str(index), rng, 39))
        model = study.fit_model(None, True)
        for flags, length in [(full_length, 2048), (half_length, 1024)]:
            flags.extend(
                flag_records(model, [simulate_resonance(rng, 1, length) for _ in range(50)])
            )
        if index < 10:
            flagged_count = round(39 * study.build_detection().cross_validate()[0].value)
            held_out.extend(np.arange(39) < flagged_count)
    for flags in (full_length, half_length, held_out):
        assert_false_alarm_rate(flags)
        assert np.mean(flags) > 0.01


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_detector_ignores_faulty_training_file(fault, tmp_path, open_study, rng):
    false_alarms = []
    for index in range(5):
        directory = write_healthy(tmp_path / str(index), rng)
        write_csv(directory / "healthy/faulty.csv", FAULTS[fault](simulate_resonance(rng)))
        study = open_study(directory)
        assert list(study.dataset.exclusions) == ["healthy/faulty.csv"]
        model = study.fit_model(None, True)
        for factor in [0.88, 0.7] * 4:
            prediction = model.predict_sample(Sample(simulate_resonance(rng, factor)))
            assert (prediction["label"], prediction["novel"]) == ("unknown", True)
        false_alarms.extend(flag_records(model, [simulate_resonance(rng) for _ in range(60)]))
    assert_false_alarm_rate(false_alarms)


@pytest.mark.slow
def test_detector_flags_gain_change_and_short_damaged_records(tmp_path, open_study, rng):
    model = open_study(write_healthy(tmp_path, rng, 40)).fit_model(None, True)
    assert flag_records(model, [simulate_resonance(rng) * [1, 1.2, 1] for _ in range(10)]).all()
    assert flag_records(model, [simulate_resonance(rng, 0.95, 1024) for _ in range(20)]).all()


@pytest.mark.slow
def test_classifier_flags_inverted_sensor(data, open_study, rng):
    model = open_study(data).fit_model("modal", True)
    assert flag_records(model, [simulate_resonance(rng) * [1, -1, 1] for _ in range(20)]).all()


@pytest.mark.slow
def test_describe_detector_states_detectable_drop(tmp_path, open_study, rng):
    study = open_study(write_healthy(tmp_path, rng))
    text = describe_detector(study.dataset, *study.build_detection().cross_validate()).text
    drop = float(re.search(r"every frequency falls by (.*?)%", text)[1]) / 100
    model = study.fit_model(None, True)
    assert flag_records(model, [simulate_resonance(rng, 1 - drop) for _ in range(40)]).mean() >= 0.8
    small_drops = [simulate_resonance(rng, 1 - drop / 8) for _ in range(40)]
    assert flag_records(model, small_drops).mean() < 0.5


def test_lower_frequencies_shifts_peak_and_keeps_noise_floor(rng):
    x = simulate_resonance(rng, 1, 2**15)
    frequencies, before = signal.welch(x[:, 1], 100, nperseg=1024)
    after = signal.welch(lower_frequencies(x, 0.1)[:, 1], 100, nperseg=1024)[1]
    assert frequencies[after.argmax()] == pytest.approx(9.9, abs=0.15)
    assert after[-50:].mean() == pytest.approx(before[-50:].mean(), rel=0.01)


@pytest.mark.slow
def test_detector_on_short_measured_single_channel_records(mirror, tmp_path, open_study):
    """Train on alternate records of each of the frame's five states, and test on the others."""
    states = [
        [loadmat(path)["v"][:1024, :1] for path in sorted(directory.glob("*.mat"))]
        for directory in sorted((mirror / "frame").glob("load_*"))
    ]
    models = []
    for state, records in enumerate(states):
        for index, x in enumerate(records[::2]):
            write_csv(tmp_path / f"{state}/healthy/{index}.csv", x, names="a")
        models.append(open_study(tmp_path / str(state)).fit_model(None, True))
    assert flag_records(models[0], states[1]).mean() >= 0.95
    pairs = zip(models, states, strict=True)
    assert_false_alarm_rate([flag_records(model, records[1::2]) for model, records in pairs])
