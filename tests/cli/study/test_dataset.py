"""The checks of a data directory that precede any fit."""

import shutil

import numpy as np
import pytest

from shmlib.cli.study.caveats import list_cautions
from shmlib.cli.study.steps import Study
from shmlib.io.directories import list_labelled_files
from tests.support import ROOT, simulate_resonance, write_csv, write_states


def test_dataset_uses_or_reports_every_file(data, open_dataset, rng, tmp_path):
    other_files = [
        ".DS_Store",
        "README.txt",
        "healthy/._a.csv",
        "healthy/~$log.xlsx",
        "cracked/1.dxd",
    ]
    (data / "cracked").mkdir()
    for name in other_files:
        (data / name).write_text("1,2\n")
    for name in ("note 1.csv", "license-plate.csv"):
        write_csv(data / "loose" / name, simulate_resonance(rng, 0.95))
    write_states(tmp_path / "elsewhere", rng, factors=[("worn", 0.9)])
    (data / "worn").symlink_to(tmp_path / "elsewhere/worn")
    (data / "healthy/loop").symlink_to(data)
    dataset = open_dataset(data)
    assert dataset.counts.files.to_dict() == {"healthy": 10, "loose": 12, "worn": 10}
    assert set(dataset.exclusions) == {*other_files, "healthy/loop"}
    assert all(name in " ".join(dataset.findings) for name in other_files)
    assert list_cautions(dataset) == ["No file in cracked could be used, so it is not a label."]


@pytest.mark.slow
def test_dataset_length_ignores_truncated_file(data, open_dataset, rng):
    write_csv(data / "loose/cut.csv", simulate_resonance(rng, 0.95, 300))
    write_csv(data / "loose/short.csv", simulate_resonance(rng, 0.95, 1100))
    dataset = open_dataset(data)
    assert len(Study(dataset).features["spectrum"].by_fold[-1]) == 21
    assert (dataset.source.min_length, list(dataset.exclusions)) == (2048, ["loose/cut.csv"])


@pytest.mark.parametrize("noise", [0, 1e-6, 0.01])
def test_dataset_excludes_channel_dead_in_one_label(noise, data, open_dataset, rng):
    for path in (data / "loose").iterdir():
        values = simulate_resonance(rng)
        values[:, 1] = rng.normal(0, noise, len(values))
        write_csv(path, values)
    dataset = open_dataset(data)
    assert (dataset.source.channels, len(dataset.files)) == (["a", "c"], 20)
    assert "Channel b is left out, as it is dead in loose/loose00.csv" in dataset.findings[0]


def test_dataset_matches_channels_by_name_at_any_length(data, open_dataset, rng):
    values = simulate_resonance(rng, 1, 3000).round(6)
    path = write_csv(data / "loose/reversed.csv", values[:, ::-1], names="CBA")
    assert np.allclose(open_dataset(data).source.load(path), values)


def test_dataset_rejects_mixed_rates(data, open_dataset, rng):
    write_csv(data / "loose/fast.csv", simulate_resonance(rng), fs=200)
    with pytest.raises(ValueError, match=r"loose/fast\.csv \(200 Hz\)"):
        open_dataset(data)


def test_dataset_reports_dead_clipped_and_duplicate_files(data, open_dataset, rng):
    write_csv(data / "loose/dead.csv", simulate_resonance(rng) * [1, 0, 1])
    write_csv(
        data / "loose/clipped.csv", simulate_resonance(rng).clip([-0.25, -9, -9], [0.25, 9, 9])
    )
    shutil.copy(data / "healthy/healthy00.csv", data / "healthy/copy.csv")
    dataset = open_dataset(data)
    assert dataset.findings == [
        "Left out (channel b is dead): loose/dead.csv.",
        "In loose/clipped.csv: Channel a is clipped.",
        "Duplicates, kept on one side of every split: healthy/copy.csv = healthy/healthy00.csv.",
    ]
    assert dataset.groups[0] == dataset.groups[1] != dataset.groups[2]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("gone.csv,1", "gone.csv, which is not among"),
        ("loose00.csv,1", "no group for healthy00.csv"),
    ],
)
def test_list_labelled_files_rejects_mismatched_metadata(rows, cause, data):
    (data / "metadata.csv").write_text(f"file_name,group\n{rows}\n")
    with pytest.raises(ValueError, match=cause):
        list_labelled_files(data)


def test_dataset_rejects_mixed_units(data, open_dataset):
    def write_unit(path, unit):
        lines = [line for line in path.read_text().splitlines() if not line.startswith("s,")]
        path.write_text("\n".join([lines[0], f"s,{unit},{unit},{unit}", *lines[1:]]))

    for index, path in enumerate(data.glob("*/*")):
        write_unit(path, ["m/s2", "m/s^2"][index % 2])
    source = open_dataset(data, channels=["b", "a"]).source
    assert source.channels == ["b", "a"]
    write_unit(data / "loose/loose01.csv", "g")
    with pytest.raises(ValueError, match="has b in g, and the model in m/s"):
        source.load(data / "loose/loose01.csv")
    with pytest.raises(ValueError, match=r"units of channel a differ: g in loose/loose01\.csv"):
        open_dataset(data)


def test_given_rate_overrides_header_comment_in_every_pass(tmp_path, open_dataset, rng):
    for index in range(8):
        path = tmp_path / "data" / f"state{index % 2}" / f"{index}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, simulate_resonance(rng), "%.5f", ",", header="sampling rate: 50\na,b,c")
    dataset = open_dataset(tmp_path / "data", fs=100, method="spectrum")
    assert Study(dataset).fit_model("spectrum", True).source.fs == 100


@pytest.mark.parametrize(
    ("case", "name"), [("title_row_with_clock_time.csv", "fs"), ("lvm_two_rates.lvm", "channels")]
)
def test_dataset_error_names_setting(case, name, open_dataset, tmp_path):
    shutil.copy(ROOT / "tests/io/cases" / case, tmp_path)
    with pytest.raises(ValueError, match=rf"your_data\.{name}") as error:
        open_dataset(tmp_path)
    assert "--" not in str(error.value)


def test_dataset_accepts_settings_as_text(data, open_dataset):
    source = open_dataset(data, fs="100 Hz", channels="c, a").source
    assert (source.given_fs, source.channels) == (100, ["c", "a"])


@pytest.mark.parametrize(("key", "value"), [("fs", "fast"), ("permutations", 18), ("n_jobs", 0)])
def test_dataset_rejects_invalid_setting(key, value, data, open_dataset):
    with pytest.raises(ValueError, match=rf"your_data\.{key} = {value!r}"):
        open_dataset(data, **{key: value})
