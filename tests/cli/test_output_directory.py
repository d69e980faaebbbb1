import os
from pathlib import Path

import pytest

from shmlib.cli.output_directory import OutputDirectory
from shmlib.io.directories import OUTPUT_MANIFEST, STUDY_MANIFEST, find_data_files
from shmlib.io.files import compute_sha256


def publish_files(path, command, files, **options):
    with OutputDirectory(path, command, files, **options).stage_result() as directory:
        for name, text in files.items():
            (directory / name).write_text(text)


def read_files(path, pattern="[!.]*"):
    return {file.name: file.read_text() for file in path.glob(pattern)}


def write_legacy_result(path, manifest_name, names):
    for name in names:
        (path / name).write_text("old")
    lines = [f"{name}\t{compute_sha256(path / name)}\n" for name in names]
    (path / manifest_name).write_text("".join(lines))


@pytest.mark.parametrize("command", ["modes", "study"])
def test_stage_result_removes_stale_files_and_keeps_user_files(command, tmp_path):
    publish_files(tmp_path, command, {"a": "old", "stale": "old"})
    (tmp_path / "notes").write_text("user")
    publish_files(tmp_path, command, {"a": "new"})
    assert read_files(tmp_path) == {"a": "new", "notes": "user"}


def test_stage_result_accumulates_files_of_other_inputs(tmp_path):
    publish_files(tmp_path, "cracks", {"a": "1", "b": "1", "edited": "1"}, accumulate=True)
    (tmp_path / "edited").write_text("user")
    output = OutputDirectory(tmp_path, "cracks", ["b", "c"], accumulate=True)
    with output.stage_result() as directory:
        (directory / "c").write_text("2")  # the input of b has become unreadable
    publish_files(tmp_path, "cracks", {"a": "3"}, accumulate=True)
    assert read_files(tmp_path) == {"a": "3", "c": "2", "edited": "user"}


@pytest.mark.parametrize(
    ("command", "name", "message"),
    [
        ("monitor", "report.html", "was written by `shmlib modes`"),
        ("monitor", "notes", "was not written by"),
        ("study", "model.npz", "was not written by `shmlib study`"),
    ],
)
def test_output_directory_rejects_unmanaged_files(command, name, message, tmp_path):
    publish_files(tmp_path, "modes", {"report.html": "modes"})
    (tmp_path / "notes").write_text("user")
    with pytest.raises(FileExistsError, match=message):
        OutputDirectory(tmp_path, command, [name])


def test_commands_with_distinct_files_share_directory(tmp_path):
    for text in "12":
        publish_files(tmp_path, "modes", {"modes.csv": text})
        publish_files(tmp_path, "cracks", {"a_mask.png": text}, accumulate=True)
    assert read_files(tmp_path) == {"modes.csv": "2", "a_mask.png": "2"}
    assert find_data_files(tmp_path)[0] == []


def test_stage_result_rejects_file_modified_during_run(tmp_path):
    publish_files(tmp_path, "modes", {"a": "old", "b": "old"})
    output = OutputDirectory(tmp_path, "modes")
    with pytest.raises(FileExistsError, match="b has changed"), output.stage_result() as directory:
        (directory / "a").write_text("new")
        (tmp_path / "b").write_text("user")
    assert read_files(tmp_path) == {"a": "old", "b": "user"}


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("rename_count", range(6))
def test_interrupted_publication_is_rolled_back(rename_count, is_killed, tmp_path, monkeypatch):
    publish_files(tmp_path, "modes", {"a": "old", "stale": "old"})
    expected = read_files(tmp_path, "*")
    rename, calls = Path.rename, []

    def rename_or_fail(source, target):
        calls.append(source)
        # After a kill, the rollback's renames do not happen either.
        if len(calls) == rename_count + 1 or (is_killed and len(calls) > rename_count):
            raise KeyboardInterrupt
        return rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", rename_or_fail)
        publish_files(tmp_path, "modes", {"a": "new", "b": "new"})
    if is_killed:
        OutputDirectory(tmp_path, "modes")
    assert read_files(tmp_path, "*") == expected


def test_failed_run_creates_no_directory(tmp_path):
    with pytest.raises(ValueError), OutputDirectory(tmp_path / "out", "modes").stage_result():
        raise ValueError
    assert not list(tmp_path.iterdir())


def test_output_directory_rejects_concurrent_writer(tmp_path):
    with OutputDirectory(tmp_path, "modes").stage_result(), pytest.raises(RuntimeError) as error:
        OutputDirectory(tmp_path, "monitor")
    assert "Another command is writing" in str(error.value)


def test_output_directory_rejects_file_path(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(FileExistsError, match="is a file"):
        OutputDirectory(tmp_path / "file", "modes")


def test_cache_file_is_not_part_of_result(tmp_path):
    path = tmp_path / "out"
    cache_path = OutputDirectory(path, "monitor").prepare_cache_path("modes.json")
    for text in "12":
        cache_path.write_text(text)
        publish_files(path, "monitor", {"chart.csv": text})
    assert cache_path.read_text() == "2"
    cache_path.unlink()
    publish_files(path, "monitor", {"chart.csv": "3"})
    assert read_files(path) == {"chart.csv": "3"}


def test_legacy_manifest_assigns_report_to_last_command(tmp_path):
    names = ["shapes.csv", "modes.csv", "report.html", "chart.csv", "report.html", "a_mask.png"]
    write_legacy_result(tmp_path, OUTPUT_MANIFEST, names)
    with pytest.raises(FileExistsError, match="written by `shmlib monitor`"):
        OutputDirectory(tmp_path, "modes", ["report.html"])
    publish_files(tmp_path, "cracks", {"a_mask.png": "new"}, accumulate=True)
    publish_files(tmp_path, "monitor", {"chart.csv": "new", "report.html": "new"})
    assert read_files(tmp_path) == dict.fromkeys(names, "new") | dict.fromkeys(names[:2], "old")


def test_legacy_study_manifest_is_recognised(tmp_path):
    write_legacy_result(tmp_path, STUDY_MANIFEST, ["report.html", "stale.png"])
    with pytest.raises(FileExistsError, match="written by `shmlib study`"):
        OutputDirectory(tmp_path, "modes", ["report.html"])
    publish_files(tmp_path, "study", {"report.html": "new"})
    assert read_files(tmp_path) == {"report.html": "new"}


def test_manifest_without_checksums_uses_modification_time(tmp_path):
    (tmp_path / "report.html").write_text("old")
    (tmp_path / STUDY_MANIFEST).write_text("report.html\ndeleted.png")
    assert OutputDirectory(tmp_path, "study").list_replaced_files() == {"report.html"}
    os.utime(tmp_path / STUDY_MANIFEST, (0, 0))
    with pytest.raises(FileExistsError, match="has changed"):
        OutputDirectory(tmp_path, "study")
