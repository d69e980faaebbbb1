"""Tests of `shmlib.io.headers`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shmlib import read_record
from tests.io.samples import VALUES, format_csv

NAMES = ["Acc T", "X118_DE_time", "N", "E", "V", "g", "Träger 2", "deck", "t2 top", "CH=4", "S1"]
UNITS = ["g", "m/s²", "µm/m", "Volts", "°C", "kN", "mm/s"]
TITLES = ["Logger 12", "Began at 08:15:00", "2022-03-14", "09:30", "", "CHANNELS: 3", "Gain 2.5"]


@pytest.mark.parametrize("seed", range(150))
def test_find_layout_handles_random_header_blocks(seed, tmp_path):
    rng = np.random.default_rng(seed)
    count, separator = rng.integers(1, 6), str(rng.choice([",", ";", "\t"]))
    names, units = rng.choice(NAMES, count, False).tolist(), rng.choice(UNITS, count).tolist()
    values = rng.normal(size=(400, count)).round(4)
    padding = [""] * count if rng.uniform() < 0.5 else []
    rows = [[title, *padding] for title in rng.choice(TITLES, rng.integers(4), False)]
    rows.append([str(rng.choice(["time", "Time (s)", "# time", "Zeit"])), *names])
    if with_units := rng.uniform() < 0.6:
        rows.append(["s", *units])
        for comment in rng.choice(["Smp", "dt =5 ms", "2022-03-14 09:30"], rng.integers(3), False):
            rows.append([comment] * (count + 1))
    comma, minus = separator != "," and rng.uniform() < 0.5, rng.uniform() < 0.2
    for row in np.c_[np.arange(400) / 200, values]:
        cells = [f"{value:.4f}".replace(".", "," if comma else ".") for value in row]
        rows.append([cell.replace("-", "−" if minus else "-") for cell in cells])
    if rng.uniform() < 0.3:
        rows.append([str(rng.choice(["# stopped at 12:00", "End of data"]))])
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"] + ([] if minus else ["cp1252"]))
    (tmp_path / "a.txt").write_bytes("\r\n".join(map(separator.join, rows)).encode(encoding))
    record = read_record(tmp_path / "a.txt")
    assert (record.channels, record.fs) == (names, 200)
    assert list(record.units) == (units if with_units else [""] * count)
    assert_allclose(record.values, values)


def test_find_layout_accepts_numeric_names(read_csv):
    assert read_csv(format_csv().replace("deck,pier", "0.25,0.5")).channels == ["0.25", "0.5"]


def test_find_layout_accepts_missing_header(read_csv):
    record = read_csv(format_csv(header=False))
    assert (record.channels, record.fs) == (["channel 1", "channel 2"], 200)
    assert_allclose(record.values, VALUES)
