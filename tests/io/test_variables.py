"""Tests of `shmlib.io.variables`."""

import json

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

from shmlib import read_record
from shmlib.cli import main
from tests.io.samples import sample_tones


def test_read_npy_uses_long_axis_as_time(tmp_path, rng, capsys):
    values = rng.normal(size=(6, 10_000))
    values[2, 5] = np.nan
    np.save(tmp_path / "wide.npy", values)
    assert main(["inspect", str(tmp_path / "wide.npy"), "--fs", "10", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["samples"], summary["missing"]) == (10_000, [0, 0, 1, 0, 0, 0])
    assert_allclose(summary["std"], np.nanstd(values, axis=1))
    assert "long axis is taken as time" in summary["notes"][0]


def test_read_npz_rejects_pickle(tmp_path):
    np.savez(tmp_path / "objects.npz", v=np.array([print], object))
    with pytest.raises(ValueError, match="pickle"):
        read_record(tmp_path / "objects.npz", 100)


def test_read_hdf5_uses_attributes(tmp_path, rng):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        data = file.create_dataset("run/acc", data=rng.normal(size=(300, 2)))
        data.attrs.update(sampling_rate=50, channel_names=["a", "b"], units=["g", "g"])
    record = read_record(tmp_path / "a.h5")
    assert (record.fs, record.channels, record.units) == (50, ["a", "b"], ("g", "g"))


def write_hdf5(path, datasets, **root_attributes):
    with h5py.File(path, "w") as file:
        file.attrs.update(root_attributes)
        for name, (values, attributes) in datasets.items():
            file.create_dataset(name, data=values).attrs.update(attributes)
    return path


@pytest.mark.parametrize(
    "attributes",
    [{"fs": 100}, {"Sample Rate": "0.1 kHz"}, {"dt": [0.01]}, {"fs": np.bytes_("100")}],
)
def test_read_hdf5_keeps_rate_and_unit_of_each_dataset(attributes, tmp_path):
    values = sample_tones(0, 600)
    datasets = {"a": (values, {"Units": "m/s^2", **attributes}), "b": (values, {})}
    path = write_hdf5(tmp_path / "a.h5", datasets, fs=50, units="g", time_unit="s", unit_id="A7")
    with pytest.raises(ValueError, match=r"a \(600 samples at 100 Hz.*b \(600 samples at 50 Hz"):
        read_record(path)
    records = [read_record(path, channels=[name]) for name in "ab"]
    assert [(record.fs, record.units) for record in records] == [(100, ("m/s^2",)), (50, ("g",))]


def test_read_hdf5_shares_time_axis_but_not_unit(tmp_path):
    values = sample_tones(0, 600)
    datasets = {"a": (values, {"unit": "g"}), "b": (values, {})}
    datasets["time"] = (np.arange(600) * 20, {"unit": "ms"})
    record = read_record(write_hdf5(tmp_path / "a.h5", datasets))
    assert (record.fs, record.channels, record.units) == (50, ["a", "b"], ("g", ""))


@pytest.mark.parametrize(
    "starts",
    [(0, 3), ("2025-03-04T09:00:00Z", "2025-03-04T09:00:03Z"), (1741078800000, 1741078803000)],
)
def test_read_hdf5_aligns_datasets(starts, tmp_path):
    datasets = {
        name: (sample_tones(delay, 600), {"start_time": start})
        for name, delay, start in zip("ab", (0, 3), starts, strict=True)
    }
    record = read_record(write_hdf5(tmp_path / "a.h5", datasets), fs=50)
    assert_allclose(record.values.T, [sample_tones(3, 450)] * 2, atol=1e-9)


def test_read_hdf5_assigns_units_to_compound_fields(tmp_path):
    values = np.rec.fromarrays([sample_tones(0, 600)] * 2, names="pier,deck")
    path = write_hdf5(tmp_path / "a.h5", {"run": (values, {"fs": 50, "units": ["g", "mm"]})})
    record = read_record(path)
    assert (record.fs, record.channels, record.units) == (50, ["deck", "pier"], ("mm", "g"))


def test_read_mat_uses_unit_variables(tmp_path):
    values = sample_tones(0, 600)
    savemat(tmp_path / "a.mat", {"a": values, "b": values, "b_unit": "mm", "units": "g", "fs": 50})
    assert read_record(tmp_path / "a.mat").units == ("g", "mm")


def write_variables(path, variables):
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("a", data=sample_tones(0, 500)).attrs.update(variables)
    elif path.suffix == ".mat":
        savemat(path, {"a": sample_tones(0, 500)} | variables)
    else:
        np.savez(path, a=sample_tones(0, 500), **variables)
    return path


@pytest.mark.parametrize("name", ["a.h5", "a.mat", "a.npz"])
@pytest.mark.parametrize(
    "variables",
    [{"dt": 10, "dt_unit": "ms"}, {"sample_rate": 0.1, "sample_rate_unit": "kHz"}, {"dt_ms": 10},
     {"delta_t": "10", "delta_t_units": "ms"}, {"dt": 10, "time_unit": "ms"}, {"fs_kHz": 0.1},
     {"fs": 100, "time_unit": "ms"}],
)  # fmt: skip
def test_read_record_applies_rate_unit(tmp_path, name, variables):
    record = read_record(write_variables(tmp_path / name, variables))
    assert (record.fs, *record.units) == (100, "")


def test_read_hdf5_applies_unit_of_scalar_data_set(tmp_path):
    with h5py.File(write_variables(tmp_path / "a.h5", {}), "a") as file:
        file.create_dataset("dt", data=10).attrs["units"] = "ms"
    assert read_record(tmp_path / "a.h5").fs == 100


@pytest.mark.parametrize("variables", [{"dt": 10, "dt_unit": "ticks"}, {"fs": "10 ticks"}])
def test_read_record_requires_fs_for_unknown_rate_unit(tmp_path, variables):
    path = write_variables(tmp_path / "a.h5", variables)
    with pytest.raises(ValueError, match=r"'10 ticks' has an unknown unit.*--fs"):
        read_record(path)
    assert read_record(path, 100).fs == 100
