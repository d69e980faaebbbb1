"""Simulated days before and after an onset, with a real step or with drift alone."""

import numpy as np
from scipy import signal

ROWS_PER_DAY = 5
KINDS = ["step", "autocorrelation 0.8", "autocorrelation 0.95", "trend", "season"]


def simulate_days(kind, seed, day_count=60, feature_count=3):
    """Return the features, labels and days. Each feature has unit variance between days.

    The step is 1.5 in one feature. The trend and the season span 2 to 6 in that feature.
    """
    rng, time = np.random.default_rng(seed), np.arange(day_count) / day_count
    levels = rng.normal(size=(day_count, feature_count))
    if kind.startswith("autocorrelation"):
        correlation = float(kind.split()[1])
        levels[1:] *= np.sqrt(1 - correlation**2)
        levels = signal.lfilter([1], [1, -correlation], levels, axis=0)
    span, phase = rng.uniform([2, 0], [6, 2 * np.pi])
    effects = {
        "step": 1.5 * (time >= 0.5),
        "trend": span * time,
        "season": span / 2 * np.sin(2 * np.pi * time + phase),
        "weak season, steepest at the onset": 1.2 * np.sin(2 * np.pi * time),
    }
    levels[:, 0] += effects.get(kind, 0)
    days = np.arange(day_count).repeat(ROWS_PER_DAY)
    X = levels[days] + rng.normal(0, 0.3, (len(days), feature_count))
    return X, np.where(time[days] < 0.5, "before", "after"), days
