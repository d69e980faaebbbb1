"""The time and peak memory of a command and its children: python -m benchmarks.watch COMMAND"""

import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import psutil


def measure_command(command: list[Any], **options: Any) -> tuple[float, float]:
    """Run `command`. Return its seconds, and the peak resident memory of its process tree in GB."""
    start_time, peak_bytes = time.perf_counter(), 0
    with psutil.Popen(command, **options) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(child.memory_info().rss for child in processes))
            # Sample at 2% of the elapsed time, so that a short command is timed precisely.
            time.sleep(min((time.perf_counter() - start_time) / 50, 0.25))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start_time, peak_bytes / 1e9


if __name__ == "__main__":
    print("{:.0f} s, {:.2f} GB".format(*measure_command(sys.argv[1:])))
