"""Execute a notebook so that the same inputs give the same bytes."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import papermill

from shmlib import progress
from shmlib.io.files import find_result_directory, replace_atomically
from shmlib.pipeline.config import find_project_root, load_params
from shmlib.pipeline.environment import configure_tensorflow
from shmlib.pipeline.kernel import INPUT_ERROR_FILE, CurrentPythonKernelManager
from shmlib.pipeline.links import relocate_notebook_links
from shmlib.pipeline.notebook_files import normalise_notebook, read_without_answers

# The summary notebook writes these, and the runner moves them to the parent directory.
_FRONT_PAGES = ("README.md", "scorecard.csv", "head_to_head.csv")


class NotebookError(RuntimeError):
    """A cell raised an exception.

    Attributes
    ----------
    cause : str
        The exception's message without the cell's source. The exception's name precedes it, unless
        it is a ValueError or a FileNotFoundError, whose message is written for the user.
    """

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


def run_notebook(notebook: Path, overrides: dict[str, Any], stage: bool = False) -> Path:
    """Run one of the compendium's notebooks. A failed run leaves the previous results unchanged.

    Parameters
    ----------
    notebook : Path
        A source notebook below `notebooks/`.
    overrides : dict
        Values that replace those of `params.yaml`.
    stage : bool
        Whether DVC is running it. Only a stage at the standard profile writes to `reports/`; any
        other run writes to `runs/`.

    Returns
    -------
    output_directory : Path
        The directory of the executed notebook and its results.

    Raises
    ------
    FileNotFoundError
        If `notebook` is not a file below `notebooks/`.
    NotebookError
        If a cell fails.
    """
    root = find_project_root()
    params = load_params(overrides)
    if not notebook.is_file() or root / "notebooks" not in notebook.resolve().parents:
        raise FileNotFoundError(f"{notebook} is not a notebook under notebooks/.")
    name = notebook.resolve().relative_to(root / "notebooks").with_suffix("")
    data_directory = None
    if name.parts[0] == "your_data" and params.your_data.folder:
        data_directory = Path(os.path.normpath(root / Path(params.your_data.folder).expanduser()))
        name = Path("measured", data_directory.name)
    to_reports = stage and params.profile == "standard"
    output_directory = root / ("reports" if to_reports else f"runs/{params.profile}") / name
    if data_directory and not stage:
        output_directory = find_result_directory(data_directory, root)
    unfinished = root / "runs" / "unfinished" / name
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir(parents=True)
    parameters = {"overrides": overrides}
    destination = output_directory.relative_to(root)
    executed = execute_notebook(notebook, unfinished, parameters, root, destination)
    relocate_notebook_links(executed, notebook, output_directory, root)

    replace_atomically(unfinished, output_directory)
    pages = _FRONT_PAGES if name == Path("summary") else ()
    for page in pages:
        (output_directory / page).replace(output_directory.parent / page)
    if stage and "profile" not in overrides:
        # DVC requires the stage's outputs at every profile, even in a copy that has no reports.
        (root / "reports" / name).mkdir(parents=True, exist_ok=True)
        for page in pages:
            (root / "reports" / page).touch()
    return output_directory


def execute_notebook(
    notebook: Path, output_directory: Path, parameters: dict[str, Any], cwd: Path, destination: Path
) -> Path:
    """Execute a notebook with papermill, in a kernel of this interpreter.

    Parameters
    ----------
    notebook : Path
        The source notebook.
    output_directory : Path
        An existing directory, which receives the executed notebook and its results.
    parameters : dict
        The values that papermill injects.
    cwd : Path
        The kernel's working directory.
    destination : Path
        Where the caller will publish the results, for the notebook to display.

    Returns
    -------
    executed : Path
        The executed notebook.

    Raises
    ------
    NotebookError
        If a cell fails.
    """
    executed = (output_directory / notebook.name).resolve()
    os.environ["SHMLIB_OUTPUT"] = str(output_directory.resolve())
    os.environ["SHMLIB_DESTINATION"] = str(destination)
    configure_tensorflow()
    # The tracker would warn about each block of shared memory that it releases at shutdown.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    try:
        papermill.execute_notebook(
            read_without_answers(notebook),
            executed,
            parameters,
            kernel_name="python3",
            language="python",
            kernel_manager_class=CurrentPythonKernelManager,
            extra_arguments=[
                "--IPKernelApp.log_level=ERROR",
                "--HistoryManager.enabled=False",
                "--ext=shmlib.pipeline.kernel",
            ],
            cwd=cwd,
            progress_bar=sys.stderr.isatty() and progress.VARIABLE not in os.environ,
            request_save_on_cell_execute=False,
            stderr_file=sys.stderr,
        )
    except papermill.PapermillExecutionError as error:
        description = cause = f"{error.ename}: {error.evalue}"
        if (input_error := output_directory / INPUT_ERROR_FILE).exists():
            cause = error.evalue
            input_error.unlink()
        raise NotebookError(
            f"{notebook.name} failed in this cell:\n\n{error.source}\n\n"
            f"{description}\n\nThe partial notebook is {executed}",
            cause,
        ) from None
    finally:
        del os.environ["SHMLIB_OUTPUT"], os.environ["SHMLIB_DESTINATION"]
    normalise_notebook(executed)
    return executed
