import os
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from shmlib.cli import main
from shmlib.pipeline.runner import NotebookError, execute_notebook
from tests.support import run_module

pytestmark = pytest.mark.slow
TIMEOUT_SECONDS = 90


@pytest.fixture(autouse=True)
def working_directory(copy, monkeypatch):
    monkeypatch.chdir(copy)


def write_notebook(path, *cells, **metadata):
    """Write a notebook of a parameters cell and `cells`, each a cell or its source."""
    parameters = new_code_cell("overrides = {}", metadata={"tags": ["parameters"]})
    cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    nbformat.write(new_notebook(cells=[parameters, *cells], metadata=metadata), path)
    return path


def run_code(copy, name, code):
    return run_module(copy, "shmlib", "run", write_notebook(copy / f"notebooks/{name}.ipynb", code))


def test_run_releases_shared_memory_silently(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("JOBLIB_TEMP_FOLDER", str(tmp_path))
    code = "import joblib, numpy; pool = joblib.Parallel(2).__enter__()\n"
    code += "pool([joblib.delayed(numpy.sum)(numpy.ones(10**6))])"
    stderr = run_code(copy, "shared_memory", code).stderr
    assert "leaked" not in stderr and "Traceback" not in stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_run_stops_kernel_on_keyboard_interrupt(copy):
    pid_file = copy / "kernel.pid"
    code = "import os, pathlib, time\n"
    code += f"pathlib.Path({str(pid_file)!r}).write_text(str(os.getpid()))\ntime.sleep(600)"
    path = write_notebook(copy / "notebooks/interrupted.ipynb", code)
    # A child inherits an ignored SIGINT, as in a background job, but not a handler.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    command = [sys.executable, "-m", "shmlib", "run", path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        signal.signal(signal.SIGINT, handler)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (pid_file.exists() and pid_file.read_text()) and time.monotonic() < deadline:
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        stderr = process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert process.returncode and "Traceback" not in stderr
    assert not psutil.pid_exists(int(pid_file.read_text()))
    assert not (copy / "runs/smoke/interrupted").exists()


def test_run_forwards_warnings_and_merges_printed_text(copy):
    code = "import warnings; print('a', flush=True); warnings.warn('look'); print('b')"
    assert "UserWarning: look" in run_code(copy, "warns", code).stderr
    (executed,) = copy.glob("runs/*/warns/warns.ipynb")
    assert [output.text for output in nbformat.read(executed, 4).cells[-1].outputs] == ["a\nb\n"]


@pytest.mark.parametrize(
    ("base_class", "expected"), [("ValueError", "no rows"), ("Exception", "MyValueError: no rows")]
)
def test_execute_notebook_recognises_input_error_by_type(base_class, expected, copy, tmp_path):
    code = f"class MyValueError({base_class}): pass\nraise MyValueError('no rows')"
    path = write_notebook(copy / "notebooks/fails.ipynb", code)
    with pytest.raises(NotebookError) as error:
        execute_notebook(path, tmp_path, {}, copy, tmp_path)
    assert error.value.cause == expected
    assert list(tmp_path.iterdir()) == [tmp_path / "fails.ipynb"]


def test_run_rejects_unknown_setting(capsys):
    assert main(["run", "notebooks/primer.ipynb", "-S", "som.stepz=3"]) == 1
    assert "'som.stepz'; the nearest is 'som.steps'" in capsys.readouterr().err


def test_run_ignores_kernelspec_and_keeps_report_after_failure(copy, capsys):
    kernelspec = {"name": "not-installed", "display_name": "Other", "language": "python"}
    write_notebook(copy / "notebooks/primer.ipynb", "print(6 * 7)", "1 / 0", kernelspec=kernelspec)
    assert main(["run", "notebooks/primer.ipynb", "--stage", "-S", "profile=standard"]) == 1
    assert "1 / 0\n\nZeroDivisionError" in capsys.readouterr().err
    assert "42" in (copy / "runs/unfinished/primer/primer.ipynb").read_text()
    assert (copy / "reports/primer/modes.png").exists()


def test_run_skips_unfinished_answer_and_cells_added_below(copy):
    answer = new_code_cell("def f(:", metadata={"tags": ["answer"]})
    check = new_code_cell("f()", metadata={"tags": ["check"]})
    write_notebook(copy / "notebooks/lesson.ipynb", "print(42)", answer, "f(1)", check, "f(2)")
    assert main(["run", "notebooks/lesson.ipynb", "--stage"]) == 0
    executed = nbformat.read(copy / "runs/smoke/lesson/lesson.ipynb", 4)
    assert executed.cells[-1].outputs[0].text == "42\n"


def test_run_keeps_result_of_each_data_directory(copy):
    write_notebook(copy / "notebooks/your_data/stub.ipynb")
    for directory in ("a/records", "b/records"):
        setting = f"your_data.folder={directory}"
        assert main(["run", "notebooks/your_data/stub.ipynb", "-S", setting]) == 0
    assert len(list(copy.glob("runs/your_data/records-*/1/stub.ipynb"))) == 2
