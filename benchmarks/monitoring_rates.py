"""The control chart's rates of false alarm and detection on simulated series.

Run as `python -m benchmarks.monitoring_rates [FIRST_SEED]`. It prints a row per scenario.
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from shmlib import ControlChart
from tests.monitoring.scenarios import SCENARIOS, simulate_series

SEED_COUNT = 20
DROPS = {"year": 0.02, "winter": 0.05}


def measure_rates(kind: str, baseline: str, seed: int) -> dict[str, object]:
    """Judge a healthy year, and the same year with a drop of one mode and of all modes."""
    frequencies, temperatures, end = simulate_series(SCENARIOS[kind], baseline, seed)
    model = ControlChart().fit(
        frequencies[:end], None if temperatures is None else temperatures[:end]
    )
    status = model.judge(frequencies, temperatures).status[frequencies.index > end]
    rates = {
        "false alarm": np.mean(status == "alarm"),
        "not judged": np.mean(status == "not judged"),
    }
    onset = end + pd.Timedelta(days=np.random.default_rng(seed).integers(10, 300))
    for name, modes in {
        "one mode": frequencies.columns[seed % frequencies.shape[1]],
        "all modes": slice(None),
    }.items():
        damaged = frequencies.copy()
        damaged.loc[onset:, modes] *= 1 - DROPS[baseline]
        status = model.judge(damaged, temperatures).status[onset + pd.Timedelta(days=14) :]
        rates[f"flagged, {name}"] = np.mean(status == "alarm")
    return {"kind": kind, "baseline": baseline, **rates}


def main(first_seed: int = 200) -> None:
    rows = Parallel(-1)(
        delayed(measure_rates)(kind, baseline, seed)
        for kind in SCENARIOS
        for baseline in DROPS
        for seed in range(first_seed, first_seed + SEED_COUNT)
    )
    table = 100 * pd.DataFrame(rows).groupby(["kind", "baseline"], sort=False).mean()
    print(table.round(1).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
