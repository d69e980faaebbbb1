"""Tests of `shmlib.io.records`."""

import hdf5storage
import numpy as np
import pandas as pd
import pytest
import soundfile
from nptdms import ChannelObject, TdmsWriter
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from shmlib import read_record
from shmlib.io.records import READERS, load_record
from tests.io.samples import CASES

EXPECTED = pd.read_csv(CASES / "expected.csv", index_col=0).dropna()
NEEDS_FS = ["mat_channels_named_time.mat", "title_row_with_clock_time.csv"]
NAMES = {
    "mat_bridge": "aOne,aTwo,sOne,sTwo,sThree",
    "toa5_names_lost.": "Deck,Pier",
    "toa5_names_lost_swapped": "Pier,Deck",
    "toa5_second": "Deck_Max",
    "title_row_with_clock_time.": "channel 1,channel 2,channel 3",
    "title_row_with_clock_time_and": "deck,pier",
    "comment_": "U,V,W",
    "header_block": "Jack CH=2,Web CH=3",
    "cp1252_units": "deck,web",
    "cp1252_names": "Träger [m/s²],Luft [°C]",
    "utf16": "deck,web",
    "units_row": "deck,pier",
    "phone": "X (m/s^2),Y (m/s^2)",
    "excel": "deck,pier",
}
UNITS = {
    "toa5_names": "g,g",
    "header_block": "kN,µm/m",
    "cp1252_units": "m/s²,µm/m",
    "cp1252_names": "m/s²,°C",
    "units_row": "Volts,Volts",
    "uff": "g",
}
NOTES = {"mat_two_structs": "weather", "tdms_with": "preview", "uff_corr": "autocorrelation"}
SAMPLES = np.random.default_rng(0).uniform(-1, 1, (500, 3))


def write_tdms(path):
    with TdmsWriter(path) as file:
        file.write_segment(
            [
                ChannelObject("run", f"a{k}", x, {"wf_increment": 0.004})
                for k, x in enumerate(SAMPLES.T.copy())
            ]
        )


WRITERS = {
    "v5.mat": lambda path: savemat(path, {"v": SAMPLES, "Fs": 250}),
    "v73.mat": lambda path: hdf5storage.savemat(str(path), {"v": SAMPLES, "Fs": 250.0}),
    "struct.mat": lambda path: savemat(path, {"run": {"v": SAMPLES.T, "t": np.arange(500) / 250}}),
    "arrays.npz": lambda path: np.savez(path, v=SAMPLES, dt=0.004),
    "sound.wav": lambda path: soundfile.write(path, SAMPLES, 250, "DOUBLE"),
    "labview.tdms": write_tdms,
}


@pytest.mark.parametrize("name", EXPECTED.index)
def test_load_record_reads_instrument_layouts(name):
    samples, channels, fs, _ = EXPECTED.loc[name]
    record = load_record(CASES / name, fs if name in NEEDS_FS else None)
    assert record.values.shape == (samples, channels)
    assert (record.fs, record.gaps) == (pytest.approx(fs, rel=1e-3), ())
    for expected, actual in [(NAMES, record.channels), (UNITS, record.units)]:
        for prefix, text in expected.items():
            assert not name.startswith(prefix) or ",".join(actual) == text
    for prefix, word in NOTES.items():
        assert not name.startswith(prefix) or word in " ".join(record.notes)
    if "Pier" in record.channels:
        assert record.values[:, record.channels.index("Pier")].mean() == pytest.approx(5, abs=0.2)


def test_read_record_replaces_sentinels_with_nan():
    values = read_record(CASES / "dead_channel_marker.csv").values
    assert list(np.isnan(values).sum(axis=0)) == [0, 300, 10]


@pytest.mark.parametrize("name", WRITERS)
def test_read_record_is_independent_of_format(name, tmp_path):
    WRITERS[name](tmp_path / name)
    record = read_record(tmp_path / name)
    assert record.fs == 250
    assert_allclose(record.values, SAMPLES)


@pytest.mark.parametrize("suffix", READERS)
def test_read_record_names_corrupt_file(suffix, tmp_path, rng):
    (tmp_path / f"broken{suffix}").write_bytes(rng.bytes(3000))
    with pytest.raises(ValueError, match=r"Cannot read .*broken"):
        read_record(tmp_path / f"broken{suffix}", 100)


@pytest.mark.slow
def test_load_record_reads_measured_instrument_files(mirror):
    directory = mirror / "formats"
    files = [
        p
        for p in directory.rglob("*")
        if p.suffix.lower() in READERS and "licen" not in p.name.lower()
    ]
    records = {path.name: load_record(path, None) for path in files}
    assert len(records) >= 7
    assert records["ambient.lvm"].values.shape == (72_000, 1)
    assert records["shaker test.lvm"].values.shape[1] == 3
    assert records["000.CSV"].values.shape[1] == 1
    assert max(seconds for _, seconds in records["000.CSV"].gaps) > 0.01
    (bridge,) = (record for name, record in records.items() if name.endswith(".zip"))
    assert (bridge.values.shape, bridge.fs) == ((72_000, 4), pytest.approx(100))


def test_find_sentinel_values_keeps_clipped_samples(tmp_path, rng):
    counts = rng.normal(0, 4000, 2000).round().clip(-9999, 9999)
    np.save(tmp_path / "a.npy", counts)
    assert_array_equal(read_record(tmp_path / "a.npy", 100).values[:, 0], counts)


def test_read_record_lists_formats_for_unknown_suffix(tmp_path):
    (tmp_path / "a.dxd").touch()
    with pytest.raises(ValueError, match=r"the formats are \.csv.*\.h5"):
        read_record(tmp_path / "a.dxd")
