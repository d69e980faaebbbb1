"""Run a pipeline's stages with DVC, and print the duration of each."""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from joblib import cpu_count

from shmlib.pipeline.config import parse_yaml

# One notebook leaves cores idle while it starts and plots; three would need over 4 GB.
_MAX_CONCURRENT_STAGES = 2
_STAGE_ENVIRONMENT = {
    "OPENBLAS_THREAD_TIMEOUT": "4",  # idle threads would spin on a core that the other stage needs
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # the first stage would claim all of a GPU's memory
}


def _configure_scm(root: Path) -> None:
    """Set `core.no_scm` if `root` has no git repository, as in a ZIP download, or else unset it."""
    if not (root / ".git").exists():
        _run_dvc(root, "config", "--local", "core.no_scm", "true")
    elif (local := root / ".dvc" / "config.local").exists() and "no_scm" in local.read_text():
        _run_dvc(root, "config", "--local", "--unset", "core.no_scm")


def run_pipeline(root: Path, pipeline: str, *options: str) -> None:
    """Run `dvc repro` with `options` on the file `pipeline`, one stage at a time."""
    _run_batches(root, sum(_count_stages(root, pipeline).values()), [[pipeline]], *options)


def rerun_main_pipeline(root: Path) -> None:
    """Force every stage of the main pipeline: the data, then the studies, then the summary."""
    counts = _count_stages(root, "dvc.yaml")
    datasets, summary = ["beam", "railway", "concrete"], ["summary"]
    longest_first = sorted(counts, key=lambda name: -counts[name])
    studies = [name for name in longest_first if name not in datasets + summary]
    _run_batches(
        root, sum(counts.values()), [datasets, studies, summary], "--force", "--single-item"
    )


def _count_stages(root: Path, pipeline: str) -> dict[str, int]:
    """Count the stages to which each entry of `pipeline` expands."""
    stages = parse_yaml((root / pipeline).read_text(encoding="utf-8"))["stages"]
    return {name: len(stage.get("foreach", [stage])) for name, stage in stages.items()}


def _run_batches(root: Path, stage_count: int, batches: list[list[str]], *options: str) -> None:
    """Reproduce `batches` in order. The targets of a batch must not depend on each other."""
    _configure_scm(root)
    start_time, numbers, stopped = time.monotonic(), count(1), threading.Event()

    def print_duration(stage: str, seconds: float) -> None:
        print(f"[{next(numbers)}/{stage_count}] {stage} {seconds:.0f} s\n", end="", flush=True)

    def run_target(target: str) -> None:
        try:
            if not stopped.is_set():
                _run_repro(root, [*options, target], print_duration)
        except Exception:
            stopped.set()
            raise

    with ThreadPoolExecutor(min(_MAX_CONCURRENT_STAGES, cpu_count())) as pool:
        for targets in batches:
            list(pool.map(run_target, targets))
    print(f"Finished in {(time.monotonic() - start_time) / 60:.1f} minutes.")


def _run_repro(root: Path, arguments: list[str], on_finish: Callable[[str, float], None]) -> None:
    """Run `dvc repro`. DVC prints only a stage's start, so report each when the next starts."""
    stage, start_time = "", time.monotonic()

    def parse_line(line: str) -> None:
        nonlocal stage, start_time
        if match := re.match(r"(?:Running stage|Stage) '(?:.*:)?([\w@/]+)'", line):
            if stage:
                on_finish(stage, time.monotonic() - start_time)
            stage, start_time = match[1], time.monotonic()

    _run_dvc(root, "repro", *arguments, on_line=parse_line)
    on_finish(stage, time.monotonic() - start_time)


def _run_dvc(
    root: Path, *arguments: str, on_line: Callable[[str], None] = lambda line: None
) -> None:
    """Run DVC. Its errors, and those of the stages, are shown; the rest goes to `on_line`."""
    env = _STAGE_ENVIRONMENT | os.environ | {"SHMLIB_PYTHON": sys.executable}  # for run_shmlib
    command = [sys.executable, "-u", "-m", "dvc", "--wait-for-lock", *arguments]
    with subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.PIPE, text=True) as dvc:
        for line in dvc.stdout or ():
            on_line(line)
    if dvc.returncode:
        raise RuntimeError(f"`dvc {' '.join(arguments)}` failed with status {dvc.returncode}.")
