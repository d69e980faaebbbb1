"""Tables of frequencies over time, in the layouts that people keep them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

from shmlib.io.series import join_temperatures, read_series
from tests.support import simulate_seasons

END = pd.Timestamp("2021-03-31")


@pytest.fixture
def table(rng):
    frequencies, temperatures = simulate_seasons(rng, "D")
    return frequencies.assign(temperature=temperatures).rename_axis("date").round(4)


@pytest.fixture
def read_table(tmp_path):
    def read_table(table, channels=None, thermometers=None, **options):
        table.to_csv(tmp_path / "table.csv", **options)
        return read_series(tmp_path / "table.csv", END, channels, thermometers)

    return read_table


def assert_series_equals(series, table):
    assert series.frequencies.index.tolist() == table.index.tolist()
    assert_allclose(series.frequencies, table.iloc[:, :3])
    assert_allclose(series.temperatures, table.iloc[:, 3:], atol=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"},
        {"sep": "\t", "date_format": "%m/%d/%Y", "encoding": "utf-16"},
        {"date_format": "%d %b %Y", "header": ["F1 (Hz)", "F2 (Hz)", "F3 (Hz)", "TEMP"]},
        {"header": ["Bending 1", "torsion", "mode_3", "T_deck"]},
        {"header": ["f1 damped (Hz)", "f2 train (Hz)", "f3", "temperature"]},
    ],
)
def test_read_series_accepts_spreadsheet_dialects(options, table, read_table):
    assert_series_equals(read_table(table[::-1], **options), table)


@pytest.mark.parametrize(
    ("heading", "scale", "offset"), [("T (°F)", 1.8, 32), ("T [K]", 1, 273.15)]
)
def test_read_series_converts_stated_unit(heading, scale, offset, table, read_table):
    converted = table.iloc[:, :3].assign(**{heading: scale * table.temperature + offset})
    assert_series_equals(read_table(converted), table)


def test_read_series_pivots_row_per_time_and_mode(table, read_table):
    rows = table.melt("temperature", var_name="mode", value_name="frequency", ignore_index=False)
    assert_series_equals(
        read_table(rows.assign(damping=0.01).sample(frac=1, random_state=0)), table
    )


def test_read_series_merges_interleaved_temperatures(table, read_table):
    rows = pd.concat([table.iloc[:, :3], table.iloc[:, 3:].shift(-5, "min")]).sort_index()
    assert_series_equals(read_table(rows), table)


def test_read_series_reads_tracked_modes_struct(table, tmp_path):
    modes = {
        "sdn": 719_529 + (table.index - pd.Timestamp(0)).days.to_numpy(float),
        "f": table.to_numpy()[:, :3],
        "env": np.c_[table.temperature, 70 + table.temperature],
        "labels_env": np.array(["tBD31A", "rhBD31A"], object),
    }
    savemat(tmp_path / "trackedmodes.mat", {"modes": modes})
    assert_series_equals(read_series(tmp_path / "trackedmodes.mat", END), table)


@pytest.mark.parametrize(
    ("headings", "message"),
    [
        (["a", "b", "c", "temperature"], r"no column is named as a frequency.* a, b, c"),
        (["f1", "f2", "T1", "temperature"], "T1 could be a frequency or a temperature"),
        (["f1", "f2", "f3", "f4"], "'f4' varies too much"),
    ],
)
def test_read_series_rejects_doubtful_role(headings, message, table, read_table):
    with pytest.raises(ValueError, match=message):
        read_table(table, header=headings)
    assert_series_equals(read_table(table, headings[:3], headings[3:], header=headings), table)


def test_join_temperatures_aligns_time_zones(table, read_table, tmp_path):
    series = read_table(table.iloc[:, :3].tz_localize("Europe/Brussels"))
    hours = pd.date_range("2020-09-30", "2021-10-02", freq="h", tz="UTC")
    pd.DataFrame({"temperature": hours.hour}, hours.rename("time")).to_csv(tmp_path / "station.csv")
    joined = join_temperatures(series, tmp_path / "station.csv", END, None)
    assert joined.frequencies.index.tolist() == table.index.tolist()
    assert joined.temperatures.temperature[["2021-01-15", "2021-07-15"]].tolist() == [23, 22]


def test_join_temperatures_omits_outdated_readings(table, read_table, tmp_path):
    table.temperature[:"2021-06-30"].to_csv(tmp_path / "station.csv")
    joined = join_temperatures(read_table(table), tmp_path / "station.csv", END, None)
    assert joined.temperatures.temperature.last_valid_index() == pd.Timestamp("2021-07-02")


def test_read_series_appends_overlapping_sheets(table, tmp_path):
    with pd.ExcelWriter(tmp_path / "table.xlsx") as writer:
        table[:350].to_excel(writer, sheet_name="old logger")
        table[340:].to_excel(writer, sheet_name="new logger")
    assert_series_equals(read_series(tmp_path / "table.xlsx", END), table)


def test_read_series_accepts_change_of_date_format(table, read_table):
    table = table[:"2021-04-12"]
    dates = [*table.index[:-12].strftime("%Y-%m-%d"), *table.index[-12:].strftime("%d/%m/%Y")]
    assert_series_equals(read_table(table.set_axis(pd.Index(dates, name="date"))), table)
