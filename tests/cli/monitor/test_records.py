"""`shmlib monitor` on directories of simulated records of a shear frame."""

import shutil

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import shmlib.cli.modes.analysis
from tests.monitoring.scenarios import simulate_frame_record

pytestmark = pytest.mark.slow

END = "2024-02-09"
LATER_DAYS = pd.date_range("2024-02-10", periods=25)
ONSET = LATER_DAYS[5]


def save_records(directory, days, gains=1, factor=1, stiffness=1):
    for day in days:
        rng = np.random.default_rng(day.day_of_year)
        record = simulate_frame_record(rng, stiffness * factor**2 * rng.normal(1, 0.002)) * gains
        channels = dict(zip("abcde", record.T, strict=True))
        np.savez(directory / f"{day:%Y-%m-%d}.npz", fs=50, **channels)


@pytest.fixture(scope="module", autouse=True)
def memoise_identification():
    """Identify equal samples once, since several tests write the same healthy records again."""
    identify_modes, results = shmlib.cli.modes.analysis.identify_modes, {}

    def identify_once(*arguments):
        if (key := joblib.hash(arguments)) not in results:
            results[key] = identify_modes(*arguments)
        return results[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shmlib.cli.modes.analysis, "identify_modes", identify_once)
        yield


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """A directory with a baseline and five more healthy records, which the tests share."""
    directory = tmp_path_factory.mktemp("frame") / "records"
    directory.mkdir()
    save_records(directory, pd.date_range("2024-01-01", ONSET, inclusive="left"))
    return directory


@pytest.fixture
def run_on_frame(run_monitor, records):
    """A function that replaces the last 20 records, and monitors them with a shared cache."""

    def run_on_frame(**change):
        save_records(records, LATER_DAYS[5:], **change)
        return run_monitor(records, END, "--jobs", 1, out=records.parent / "out")

    return run_on_frame


def test_monitor_alarms_for_any_drop_from_records(run_on_frame):
    healthy = run_on_frame()
    assert (healthy.code, healthy.status["episodes"]) == (0, [])
    assert "Sensor" not in " ".join(healthy.lines)
    for drop in (0.05, 0.2, 0.5):
        result = run_on_frame(factor=1 - drop)
        assert result.chart.status[ONSET] != "normal"
        assert set(result.chart.status[LATER_DAYS[6] :]) == {"alarm"}
        assert result.status["episodes"][-1]["change_percent"] == pytest.approx(
            {
                name.removesuffix(" change (%)"): -100 * drop
                for name in result.chart.filter(like="change")
            },
            abs=1,
        )


def test_monitor_names_faulty_sensor_without_alarm(run_on_frame):
    for sensor, gain, fault in [(0, 0, "is dead"), (2, -1, "is inverted"), (4, 0.5, "has a wrong")]:
        result = run_on_frame(gains=np.where(np.arange(5) == sensor, gain, 1))
        message = f"Sensor {'abcde'[sensor]} {fault}"
        assert result.chart.reason[ONSET:].str.contains(message).sum() >= 19
        assert (result.code, result.status["episodes"]) == (0, [])
        assert message in result.lines[0]
    result = run_on_frame(gains=[1e-3, 1e-3, 1e-3, 1, 1])
    assert (result.code, result.lines[0].count("is dead")) == (0, 3)


def test_monitor_locates_damage_beside_faulty_sensor(run_on_frame):
    damage = np.array([1, 1, 1, 1, 0.7])
    result = run_on_frame(stiffness=damage)
    channels = result.status["episodes"][-1]["shape_channels"]
    assert result.code == 2
    assert any({"d", "e"} & set(names) for names in channels.values())
    assert not result.chart.reason.str.contains("Sensor").any()
    result = run_on_frame(stiffness=damage, gains=[0, 1, 1, 1, 1])
    assert result.code == 2
    assert "Sensor a is dead" in result.lines[0]


def test_monitor_identifies_only_changed_records(run_on_frame, run_monitor, records, monkeypatch):
    run_on_frame(factor=0.9)
    out, calls, analyse_files = records.parent / "out", [], shmlib.cli.modes.analysis.analyse_files

    def record_call(paths, *arguments, **keywords):
        calls.append([path.stem for path in paths])
        return analyse_files(paths, *arguments, **keywords)

    monkeypatch.setattr(shmlib.cli.modes.analysis, "analyse_files", record_call)
    shutil.copy2(records / "2024-01-01.npz", records / "2024-02-20.npz")
    incremental = run_monitor(records, END, out=out)
    assert calls == [["2024-02-20"]]
    (cache,) = out.glob(".*modes.json")
    cache.write_text("[")
    assert_frame_equal(run_monitor(records, END, out=out).chart, incremental.chart)
    assert len(calls[1]) == 65


def test_monitor_takes_temperatures_from_metadata(run_on_frame, run_monitor, records, rng):
    run_on_frame()
    names = sorted(path.name for path in records.iterdir())
    metadata = pd.DataFrame({"file_name": names, "temperature": rng.uniform(50, 70, len(names))})
    out, path = records.parent / "out", records / "metadata.csv"
    metadata.to_csv(path, index=False)
    refused = run_monitor(records, END, out=out)
    metadata.to_csv(path, index=False, header=["file_name", "temp_f"])
    result = run_monitor(records, END, out=out)
    path.unlink()
    assert "could be in °C or °F" in refused.error
    assert result.code == 0
    assert "40 of them with a temperature" in result.report


def test_monitor_does_not_judge_unreadable_record(run_on_frame, run_monitor, records):
    run_on_frame()
    out, last = records.parent / "out", records / "2024-03-05.npz"
    shutil.copy(last, records / "undated.npz")
    assert "have no date: undated.npz" in run_monitor(records, END, out=out).error
    (records / "undated.npz").unlink()
    last.write_text("truncated")
    result = run_monitor(records, END, out=out)
    assert result.code == 3
    assert "2024-03-05.npz could not be read" in result.lines[0]
