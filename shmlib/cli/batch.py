"""Run a job per file in parallel, so that an unreadable file does not stop the others."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from shmlib.parallel import map_parallel, use_processes

_MIN_FILES_FOR_PROCESSES = 500  # with fewer, starting the processes takes longer than it saves


def configure_file_jobs(file_count: int, n_jobs: int | None = None) -> AbstractContextManager[Any]:
    """Return a context in which `map_parallel` runs a job for each of `file_count` files.

    `n_jobs` is the number of processes. By default many files get a process per core, and few get
    threads.
    """
    if n_jobs is None and file_count <= _MIN_FILES_FOR_PROCESSES:
        return nullcontext()
    return use_processes(n_jobs or -1)


def map_files[Result](
    function: Callable[[Path], Result], files: Sequence[Path], label: str, n_jobs: int | None = None
) -> tuple[list[Result], dict[Path, str]]:
    """Apply a function to each file in parallel.

    Parameters
    ----------
    function : callable
        Takes a path, and raises ValueError or OSError for a file that it cannot process.
    files : sequence of Path
    label : str
        The label of the progress bar.
    n_jobs : int, optional
        The number of processes; see `configure_file_jobs`.

    Returns
    -------
    results : list
        The results of the files that succeeded, in order.
    failures : dict of Path to str
        For each other file, an error message that names it.
    """

    def process_file(path: Path) -> tuple[list[Result], dict[Path, str]]:
        try:
            return [function(path)], {}
        except (ValueError, OSError) as error:
            return [], {path: str(error) if str(path) in str(error) else f"{path}: {error}"}

    results: list[Result] = []
    failures: dict[Path, str] = {}
    with configure_file_jobs(len(files), n_jobs):
        for file_results, file_failures in map_parallel(process_file, files, progress=label):
            results += file_results
            failures |= file_failures
    return results, failures
