"""Sample data for the tests of the readers."""

from pathlib import Path

import numpy as np
import pandas as pd

# Synthetic files in the layouts of real instruments; `expected.csv` lists their shapes and rates.
CASES = Path(__file__).with_name("cases")
VALUES = np.random.default_rng(0).normal(size=(400, 2)).round(5)
SECONDS = np.arange(400) / 200
TIMESTAMPS = pd.Timestamp("2024-03-01 23:59:59") + pd.to_timedelta(SECONDS, "s").round("ms")


def sample_tones(start, count, fs=50):
    """Sample an analytic signal, whose highest tone is at 80% of the Nyquist frequency of 50 Hz."""
    seconds = start + np.arange(count) / fs
    return np.sin(2 * np.pi * 3.12 * seconds) + np.cos(2 * np.pi * 20.03 * seconds)


def format_csv(time_column=("time", SECONDS), **options):
    """Format `VALUES` as CSV, after an optional (name, values) pair."""
    columns = dict([time_column] if time_column else [])
    columns |= {"deck": VALUES[:, 0], "pier": VALUES[:, 1]}
    return pd.DataFrame(columns).to_csv(**{"index": False, "lineterminator": "\n"} | options)
