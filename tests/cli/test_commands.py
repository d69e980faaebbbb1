"""`shmlib study` and `shmlib predict`, from end to end."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from shmlib.cli import main
from shmlib.cli.predict import predict_files
from shmlib.cli.saved_model.storage import load_model
from shmlib.cli.study.dataset import Dataset
from shmlib.cli.study.example import write_example
from shmlib.pipeline.config import load_params
from shmlib.pipeline.runner import execute_notebook
from shmlib.simulate.concrete import Conditions, simulate_surface, simulate_wall
from tests.support import (
    ROOT,
    load_metrics,
    replace_text,
    simulate_resonance,
    write_csv,
    write_states,
)

pytestmark = pytest.mark.slow

MARKUP_LABEL = "=a&<img src=x onerror=alert(1)>$^$"


def run_study_command(data, output_directory, *options):
    return main(
        [
            "study",
            str(data),
            "--out",
            str(output_directory),
            "-S",
            "your_data.permutations=39",
            *options,
        ]
    )


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory):
    """A directory with `data` and its `result`, by every method."""
    directory = tmp_path_factory.mktemp("study")
    write_states(
        directory / "data", np.random.default_rng(0), factors=[("healthy", 1), (MARKUP_LABEL, 0.95)]
    )
    assert run_study_command(directory / "data", directory / "result") == 0
    return directory


@pytest.fixture
def run_predict(capsys):
    def run_predict(*arguments):
        capsys.readouterr()
        assert main(["predict", *map(str, arguments)]) == 0
        return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))

    return run_predict


def test_study_report_starts_with_verdict(study_directory):
    metrics = load_metrics(study_directory / "result")
    assert list(metrics["methods"]) == ["modal", "spectrum", "dbn", "cnn", "lstm", "dae"]
    assert metrics["verdict"] == "supported"
    assert metrics["held_out"]["value"] >= 0.9
    page = (study_directory / "result/report.html").read_text(encoding="utf-8")
    assert (
        page.index("The labels can be told apart")
        < page.index("What was read")
        < page.index("shmlib predict")
    )
    assert "<title>A study of data</title>" in page
    assert "2,048 samples at 100 Hz, with the channels a, b, c" in page
    assert "<img src=x" not in page
    assert "<script" not in page


def test_predict_labels_records_and_flags_novelty(study_directory, run_predict, tmp_path, rng):
    records = [simulate_resonance(rng), simulate_resonance(rng, 0.95), rng.normal(size=(2048, 3))]
    rows = run_predict(
        study_directory / "result",
        *(write_csv(tmp_path / f"{k}.csv", x) for k, x in enumerate(records)),
    )
    assert list(rows[0]) == ["file", "label", "confidence", "novel"]
    assert [row["label"] for row in rows[:2]] == ["healthy", f"'{MARKUP_LABEL}"]
    assert [row["novel"] for row in rows] == ["False", "False", "True"]


@pytest.mark.parametrize(
    ("options", "cause"), [({"fs": 50}, "50 Hz"), ({"names": "abz"}, "lacks c and has z")]
)
def test_predict_rejects_mismatched_record(options, cause, study_directory, tmp_path, rng, capsys):
    path = write_csv(tmp_path / "other.csv", simulate_resonance(rng), **options)
    assert main(["predict", str(study_directory / "result"), str(path)]) == 1
    message = capsys.readouterr().err
    assert "other.csv" in message
    assert cause in message


def test_predict_continues_after_corrupt_file(study_directory, tmp_path, rng, capsys):
    write_csv(tmp_path / "good.csv", simulate_resonance(rng))
    (tmp_path / "bad.csv").write_text("time,a\n")
    (tmp_path / "other.dxd").touch()
    assert main(["predict", str(study_directory / "result"), str(tmp_path)]) == 1
    printed = capsys.readouterr()
    assert "good.csv,healthy" in printed.out
    assert "bad.csv" in printed.err
    assert "other.dxd" in printed.err


def test_study_rejects_modified_result_file(study_directory, data, tmp_path, capsys):
    output_directory = shutil.copytree(study_directory / "result", tmp_path / "result")
    (output_directory / "predictions.csv").write_text("mine")
    assert run_study_command(data, output_directory) == 1
    assert "predictions.csv has changed" in capsys.readouterr().err
    assert (output_directory / "predictions.csv").read_text() == "mine"


def test_study_reports_concurrent_run_and_interrupt(data, tmp_path, capsys):
    command = [sys.executable, "-m", "shmlib", "study", data, "--out", tmp_path / "result"]
    # Run in a shell's background, the tests would pass on an ignored SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    first = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    signal.signal(signal.SIGINT, inherited)
    while first.poll() is None and not list(tmp_path.glob("result/.*/new/labels.csv")):
        time.sleep(0.1)
    assert run_study_command(data, tmp_path / "result") == 1
    assert capsys.readouterr().err.startswith("shmlib: Another command is writing")
    os.killpg(first.pid, signal.SIGINT)
    *steps, line = first.communicate(timeout=60)[1].splitlines()
    assert steps[0].startswith("Checking")
    assert all(step.endswith("...") for step in steps)
    assert (first.returncode, "interrupted" in line) == (130, True)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_notebook_reads_data_directory_from_params(tmp_path, rng):
    write_states(tmp_path / "few", rng, count=2)
    output_directory = tmp_path / "result"
    output_directory.mkdir()
    shutil.copy(ROOT / "params.yaml", tmp_path)
    replace_text(tmp_path / "params.yaml", "folder: null", "folder: few")
    execute_notebook(
        ROOT / "notebooks/your_data/study.ipynb", output_directory, {}, tmp_path, output_directory
    )
    assert load_metrics(output_directory)["verdict"] == "too few records"
    assert not (output_directory / "model.npz").exists()


def test_study_without_model_keeps_earlier_result(study_directory, tmp_path, rng, capsys):
    output_directory = shutil.copytree(study_directory / "result", tmp_path / "result")
    expected = read_files(output_directory)
    assert run_study_command(write_states(tmp_path / "few", rng, count=2), output_directory) == 0
    assert not (output_directory / "model.npz").exists()
    assert read_files(tmp_path / "result.1") == expected
    assert str(tmp_path / "result.1") in capsys.readouterr().out


def test_study_rejects_unmanaged_output_directory(data, tmp_path, capsys):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/metrics.json").write_text("mine")
    assert run_study_command(data, tmp_path / "thesis") == 1
    assert "not written by" in capsys.readouterr().err
    assert read_files(tmp_path / "thesis") == {"metrics.json": b"mine"}


def test_study_rerun_preserves_user_files(study_directory, data, tmp_path, capsys):
    output_directory = shutil.copytree(study_directory / "result", tmp_path / "result")
    (output_directory / "remarks.txt").write_text("mine")
    before = read_files(output_directory)
    (data / "loose/broken.csv").write_text("time,a\n")
    assert run_study_command(data, output_directory) == 1
    assert "broken.csv" in capsys.readouterr().err
    assert read_files(output_directory) == before
    (data / "loose/broken.csv").unlink()
    assert run_study_command(data, output_directory, "--method", "modal", "--jobs", "1") == 0
    assert list(load_metrics(output_directory)["methods"]) == ["modal"]
    assert (output_directory / "remarks.txt").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "result"]


def test_predict_writes_damage_map_after_image_study(tmp_path, rng, run_predict, capsys):
    for label in ("sound", "crack"):
        (tmp_path / "data" / label).mkdir(parents=True)
        for number in range(15):
            image, _ = simulate_surface(label, Conditions.from_rng(rng), rng)
            Image.fromarray(image).save(tmp_path / "data" / label / f"{number}.JPG")
    assert run_study_command(tmp_path / "data", tmp_path / "result") == 0
    assert json.loads((tmp_path / "result/metrics.json").read_text())["verdict"] == "supported"
    assert (tmp_path / "result/gallery.png").exists()
    Image.fromarray(simulate_wall((400, 600), ["crack"], Conditions.from_rng(rng), rng)[0]).save(
        tmp_path / "wall.png"
    )
    assert main(["predict", str(tmp_path / "result"), str(tmp_path / "wall.png")]) == 1
    assert "wall.png is 600 x 400 pixels" in capsys.readouterr().err
    (row,) = run_predict(
        tmp_path / "result",
        tmp_path / "wall.png",
        "--maps",
        tmp_path / "data/sound",
        "--map-label",
        "crack",
    )
    assert Image.open(tmp_path / "data/sound/wall_map.png").width > 600
    assert row["label"] == "unknown"
    assert len(run_predict(tmp_path / "result", tmp_path / "data/sound")) == 15


def test_study_classifies_measured_frame(mirror, tmp_path):
    assert (
        run_study_command(mirror / "frame", tmp_path / "result", "--fs", "500", "--method", "modal")
        == 0
    )
    metrics = load_metrics(tmp_path / "result")
    assert metrics["held_out"]["value"] >= 0.99
    assert metrics["split_by"] == "groups"


def test_study_reproduces_score_on_measured_photographs(mirror, open_study):
    photographs = open_study(mirror / "sdnet2018", method="paths")
    committed = load_metrics("measured/sdnet2018")["methods"]["paths"]["value"]
    assert photographs.compare_methods().score.value == pytest.approx(committed, abs=0.01)


@pytest.mark.parametrize("directory", ["beside", "~/beside", None])
def test_study_resolves_data_directory_or_example(directory, tmp_path, monkeypatch, rng):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    write_states(tmp_path / "notebooks/beside", rng, count=4)
    monkeypatch.chdir(tmp_path / "notebooks")
    monkeypatch.setenv("HOME", str(tmp_path / "notebooks"))
    settings = {"folder": directory or write_example(), "fs": "100 Hz" if directory else None}
    study = Dataset(
        load_params({f"your_data.{key}": value for key, value in settings.items()}).your_data
    )
    assert study.is_sufficient
    assert study.source.fs == pytest.approx(100 if directory else 571, rel=1e-4)


def test_predict_files_is_independent_of_n_jobs(study_directory, data):
    model, files = load_model(study_directory / "result"), sorted(data.rglob("*.csv"))[:3]
    expected, _ = predict_files(model, files)
    actual, _ = predict_files(model, files, n_jobs=2)
    pd.testing.assert_frame_equal(actual, expected)
