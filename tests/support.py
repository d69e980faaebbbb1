"""Input builders shared by several test files and by the benchmarks."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal
from scipy.io import savemat

from shmlib import kw51
from shmlib.simulate.response import compute_modal_acceleration

ROOT = Path(__file__).parents[1]


def run_module(directory, *arguments, check=True):
    """Run `python -m ARGUMENTS` in `directory`, with this interpreter's scripts on PATH."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        [sys.executable, "-m", *map(str, arguments)],
        cwd=directory,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert not (check and result.returncode), result.stdout + result.stderr
    return result


def replace_text(path, old, new):
    """Replace the first occurrence of `old` in a file, and fail if there is none."""
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8", newline="\n")


def load_metrics(directory):
    """Load the committed metrics of a directory under reports/."""
    return json.loads((ROOT / "reports" / directory / "metrics.json").read_text(encoding="utf-8"))


def simulate_resonance(rng, factor=1.0, samples=2048):
    """Return three channels at 100 Hz, with modes at 11 and 27 Hz times `factor`."""
    modes = [
        signal.lfilter(*signal.iirpeak(frequency * factor, 40, fs=100), rng.normal(size=samples))
        for frequency in (11, 27)
    ]
    return np.transpose(modes) @ [[1, 2, 1], [1, 0, -1]] + rng.normal(0, 0.01, (samples, 3))


def simulate_ambient(rng, frequencies, damping, channels, fs, seconds, noise=0.1):
    """Return a record of modes with equal RMS under white noise, and their random shapes."""
    n_samples, shapes = fs * seconds, rng.normal(size=(len(frequencies), channels))
    loads = rng.normal(size=(2 * n_samples, len(frequencies)))
    modal = compute_modal_acceleration(loads, fs, np.array(frequencies), np.array(damping))
    modal = modal[:n_samples]
    x = modal / modal.std(axis=0) @ shapes
    return x + rng.normal(0, noise * x.std(), x.shape), shapes


def compute_pyoma2_poles(x, fs, lags, order):
    """Return pyOMA2's frequencies and damping ratios, each of shape (n_poles, n_orders)."""
    from pyoma2.functions import ssi

    hankel, _ = ssi.build_hank(x.T, x.T, lags, "cov")
    return ssi.SSI_poles(*ssi.SSI_fast(hankel, lags, order)[:3], order, 1 / fs)[:2]


def simulate_seasons(rng, every, start="2020-10-01", days=365, modes=3):
    """Return frequencies that depend on temperature, more steeply in frost, and the temperature."""
    times = pd.date_range(start, pd.Timestamp(start) + pd.Timedelta(days=days), freq=every)
    day = times.day_of_year.to_numpy() + times.hour.to_numpy() / 24
    temperature = 10 - 11 * np.cos(2 * np.pi * (day - 15) / 365) + 3 * np.sin(day / 2)
    temperature += rng.normal(0, 1, len(times))
    factors = 1 - 5e-4 * temperature - 4e-3 * np.minimum(temperature, 0)
    errors = rng.normal(1, 0.001, (len(times), modes))
    frequencies = factors[:, None] * (2 + np.arange(modes)) * errors
    names = [f"f{k + 1}" for k in range(modes)]
    return pd.DataFrame(frequencies, times, names), pd.Series(temperature, times)


def write_csv(path, values, fs=100, names="abc"):
    """Write a record with a time column, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    table = np.c_[np.arange(len(values)) / fs, values]
    np.savetxt(path, table, "%.6f", ",", header=",".join(["time", *names]), comments="")
    return path


def write_states(directory, rng, count=10, factors=(("healthy", 1.0), ("loose", 0.95))):
    """Write `count` records per (label, frequency factor), in a subdirectory for each label."""
    for label, factor in factors:
        for index in range(count):
            write_csv(directory / label / f"{label}{index:02}.csv", simulate_resonance(rng, factor))
    return directory


def write_kw51(path, values, deck=10.0, air=2.0):
    """Write (n_samples, 12) accelerations in the KW51 archive's layout, with temperatures in °C."""
    path.parent.mkdir(parents=True, exist_ok=True)
    days = 737_400 + np.arange(len(values)) / kw51.ARCHIVE_FS / 86_400
    record = {
        "fs": kw51.ARCHIVE_FS,
        "sdn": days,
        "labels": np.array(kw51.CHANNELS, object),
        "tdata": values,
    }
    names = np.array(["rhBD31A", "tBD31A", "tVL", *(f"other{k}" for k in range(8))], object)
    environment = {"sdn": days[0], "labels": names, "data": [80, deck, air, *range(8)]}
    variables = {"predat_a": record, "predat_env": environment}
    savemat(path, variables, do_compression=len(values) > 200_000)
    return path
