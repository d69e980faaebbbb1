"""Tests of `shmlib.io.metadata`."""

import unicodedata

import pytest

from shmlib.io.directories import list_labelled_files
from shmlib.io.metadata import read_metadata


def test_read_metadata_matches_decomposed_names_in_cp1252(tmp_path):
    (tmp_path / unicodedata.normalize("NFD", "Brücke.csv")).touch()
    (tmp_path / "metadata.csv").write_bytes("file;label\nBrücke.csv;geprüft\n".encode("cp1252"))
    assert list(list_labelled_files(tmp_path)[0].label) == ["geprüft"]


def test_read_metadata_accepts_ambiguous_dates_in_one_order(tmp_path):
    source, paths = tmp_path / "metadata.csv", [tmp_path / "a.csv", tmp_path / "b.csv"]
    source.write_text("file_name,time\na.csv,02/03/2024\nb.csv,01/03/2024\n")
    assert read_metadata(source, paths, complete=True)[0].time.rank().tolist() == [2, 1]


def test_read_metadata_names_invalid_temperature(tmp_path):
    (tmp_path / "metadata.csv").write_text("file_name,temp\na.csv,warm\n")
    with pytest.raises(ValueError, match="'temp' has 'warm'"):
        read_metadata(tmp_path / "metadata.csv", [tmp_path / "a.csv"])


def write_temperatures(directory, heading, values):
    paths = [directory / f"{index}.csv" for index in range(len(values))]
    for path in paths:
        path.touch()
    rows = "".join(f"{path.name},{value}\n" for path, value in zip(paths, values, strict=True))
    (directory / "metadata.csv").write_text(f"file_name,{heading}\n{rows}", "utf-8")
    return directory / "metadata.csv", paths


@pytest.mark.parametrize("invalid_value", [-9999, 999.9, -99, 6999])
@pytest.mark.parametrize("value", [10, 283.15])
def test_read_metadata_masks_impossible_temperature(value, invalid_value, tmp_path):
    source, paths = write_temperatures(tmp_path, "temp", [value, invalid_value, invalid_value])
    metadata, notes = read_metadata(source, paths)
    assert metadata.temperature.dropna().tolist() == pytest.approx([10])
    assert f"missing: {invalid_value}" in notes[-1]
    assert ("kelvin" in notes[0]) == (value > 200)
    with pytest.raises(ValueError, match=rf"no temperature for 1\.csv.*{invalid_value}"):
        list_labelled_files(tmp_path)


def test_list_labelled_files_rejects_possible_fahrenheit(tmp_path):
    source, paths = write_temperatures(tmp_path, "temperature", [35, 81.5])
    assert read_metadata(source, paths)[0].temperature.tolist() == [35, 81.5]
    with pytest.raises(ValueError, match="°C or °F"):
        list_labelled_files(tmp_path)
    for heading, value in [("temp (°C)", 35), ("temp_f", 95), ("temp_k", 308.15)]:
        write_temperatures(tmp_path, heading, [value, value])
        files, _, notes = list_labelled_files(tmp_path)
        assert (files.temperature[0], notes) == (pytest.approx(35), [])


@pytest.mark.parametrize(
    ("heading", "row", "is_used"),
    [
        ("air temperature (°C)", "10", True),
        ("T_deck,template", "10,a", True),
        ("T_deck,T_air", "10,11", False),
        *((name, "10", False) for name in ["t", "t_start", "T1", "T (s)", "humidity"]),
    ],
)
def test_read_metadata_uses_only_unambiguous_thermometer(heading, row, is_used, tmp_path):
    metadata, notes = read_metadata(*write_temperatures(tmp_path, heading, [row]))
    assert ("temperature" in metadata) == is_used
    assert heading.split(",")[0] in notes[0]
