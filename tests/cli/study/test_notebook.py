"""`your_data/study.ipynb` as JupyterLab runs it: repeatedly in one kernel, without the runner."""

import os
import re
import shutil
import subprocess

import nbformat
import numpy as np
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from shmlib.cli import main
from shmlib.cli.study.verdict import describe_insufficient_data
from tests.support import ROOT, load_metrics, simulate_resonance, write_csv, write_states

pytestmark = pytest.mark.slow

NOTEBOOK = ROOT / "notebooks/your_data/study.ipynb"
FAST_SETTINGS = {"method": "spectrum", "permutations": 19, "folds": 2}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("lab") / 'Ann\'s "$copy" `1`'
    (root / "notebooks/your_data").mkdir(parents=True)
    shutil.copy(ROOT / "params.yaml", root)
    return root


@pytest.fixture(scope="module")
def run_cells(project):
    """Run the cells from `first_index` on, in a shared kernel, and return their Markdown output."""
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    client = NotebookClient(
        notebook, AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    )

    def run_cells(data_directory, first_index=0, **settings):
        settings = FAST_SETTINGS | settings | {"folder": str(data_directory)}
        overrides = {f"your_data.{key}": value for key, value in settings.items()}
        notebook.cells[2].source = f"overrides = {overrides!r}"
        client.reset_execution_trackers()
        for index, cell in list(enumerate(notebook.cells))[first_index:]:
            client.execute_cell(cell, index)
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        return "\n".join(output.get("data", {}).get("text/markdown", "") for output in outputs)

    with client.setup_kernel(cwd=project / "notebooks/your_data", cleanup_kc=True):
        yield run_cells


def extract_command(markdown):
    return re.search(r"^(```+)\n(.*)\n\1$", markdown, re.MULTILINE)[2]


def run_in_shell(command, working_directory):
    """Run `command` with a failing `python` and `shmlib` first on PATH."""
    for name in ("python", "python3", "shmlib"):
        (working_directory / name).write_text("#!/bin/sh\nexit 9\n")
        (working_directory / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{working_directory}{os.pathsep}{os.defpath}"}
    process = subprocess.run(
        command, shell=True, cwd=working_directory, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def read_results(project):
    return {path: path.read_bytes() for path in project.glob("runs/**/*") if path.is_file()}


def test_notebook_preserves_earlier_results(project, run_cells, tmp_path, rng):
    first, second = (write_states(tmp_path / name / "records", rng, count=4) for name in "ab")
    initial = read_results(project)
    run_cells(first)
    (first_model,) = (path for path in read_results(project).keys() - initial if "npz" in path.name)
    expected = read_results(project)

    run_cells(second)
    results = read_results(project)
    assert results.items() > expected.items()
    (second_model,) = (path for path in results.keys() - expected if "npz" in path.name)
    assert second_model.parents[1] != first_model.parents[1]

    # A partial rerun, from the cell that reads the files, which yields no model.
    for path in sorted(second.glob("loose/*"))[2:]:
        path.unlink()
    markdown = run_cells(second, first_index=5)
    assert "No model was saved" in markdown
    assert "Earlier studies" in markdown
    expected, results = results, read_results(project)
    assert results.items() > expected.items()
    assert {path.name for path in results.keys() - expected} == {"labels.csv", "metrics.json"}

    (first / "loose/broken.csv").write_text("time,a\n")
    with pytest.raises(CellExecutionError, match=r"broken\.csv"):
        run_cells(first)
    assert read_results(project) == results


def test_printed_commands_run_in_shell(project, run_cells, tmp_path, rng):
    data_directory = project / "notebooks/your_data/day 1's records"
    for label, factor in {"healthy": 1.0, "loose": 0.95}.items():
        (data_directory / label).mkdir(parents=True)
        for index in range(2):
            np.save(data_directory / label / f"{index}.npy", simulate_resonance(rng, factor))
    with pytest.raises(CellExecutionError) as error:
        run_cells(data_directory.name)
    assert "your_data.fs" in error.value.evalue
    assert "--fs" not in error.value.evalue

    study_command = extract_command(run_cells(data_directory.name, fs=100))
    expected = read_results(project)
    for label, factor in {"healthy": 1.0, "loose": 0.95}.items():
        for index in range(2, 6):
            np.save(data_directory / label / f"{index}.npy", simulate_resonance(rng, factor))
    assert "The labels can be told apart" in run_in_shell(study_command, tmp_path)
    results = read_results(project)
    assert results.items() > expected.items()
    (model,) = (path for path in results.keys() - expected if "npz" in path.name)
    assert list(load_metrics(model.parent)["methods"]) == ["spectrum"]

    predict_command = extract_command(run_cells(data_directory.name, fs=100))
    assert '0.npy",healthy' in run_in_shell(predict_command, tmp_path)
    assert read_results(project).items() > results.items()


def test_study_command_error_names_option(tmp_path, rng, capsys):
    (tmp_path / "data").mkdir()
    np.save(tmp_path / "data/0.npy", simulate_resonance(rng))
    assert main(["study", str(tmp_path / "data"), "--out", str(tmp_path / "result")]) == 1
    assert "--fs" in capsys.readouterr().err


def test_stated_minimum_record_counts(open_dataset, tmp_path, rng):
    instructions = " ".join(nbformat.read(NOTEBOOK, as_version=4).cells[1].source.split())
    assert "at least three separate recordings, and two labels need seven" in instructions
    assert "novelty detector, which needs ten" in instructions
    write_states(tmp_path / "two", rng, count=2)
    assert (
        "needs 3, and two labels need 7"
        in describe_insufficient_data(open_dataset(tmp_path / "two")).text
    )
    write_states(tmp_path / "one", rng, 9, [("healthy", 1.0)])
    assert not open_dataset(tmp_path / "one").is_sufficient
    write_csv(tmp_path / "one/healthy/tenth.csv", simulate_resonance(rng))
    assert open_dataset(tmp_path / "one").is_sufficient
