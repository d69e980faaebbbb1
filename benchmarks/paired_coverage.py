"""Measure the coverage of the paired interval: `python -m benchmarks.paired_coverage`."""

from itertools import product

import numpy as np
import pandas as pd

from shmlib.arrays import FloatArray
from shmlib.evaluation.intervals import compute_difference_interval

TRIAL_COUNT = 1000
GRID = {
    "groups": [6, 12, 24, 60],
    "classes": [2, 6],
    "layout": ["one label", "one label, unequal sizes", "mixed labels, unequal sizes"],
    "accuracies": [(0.5, 0.5), (0.8, 0.6), (0.9, 0.9), (0.97, 0.9), (1, 0.9), (1, 0.97)],
    "errors": [
        ("scattered", "scattered"),
        ("clustered", "clustered"),
        ("entire groups", "entire groups"),
        ("scattered", "entire groups"),
        ("entire groups", "scattered"),
    ],
}


def sample_group_accuracies(
    accuracy: float, errors: str, shape: tuple[int, ...], rng: np.random.Generator
) -> FloatArray:
    """Sample the accuracy of each group, with the mean `accuracy`."""
    if errors == "scattered" or accuracy == 1:
        return np.full(shape, accuracy)
    if errors == "clustered":  # an intraclass correlation of 0.25
        return rng.beta(3 * accuracy, 3 * (1 - accuracy), shape)
    return (rng.uniform(size=shape) < accuracy).astype(float)


def measure_coverage(
    groups: int,
    classes: int,
    layout: str,
    accuracies: tuple[float, float],
    errors: tuple[str, str],
    rng: np.random.Generator,
) -> float:
    """Return the fraction of simulated comparisons whose interval contains the true gain."""
    sizes = np.full((TRIAL_COUNT, groups, classes), 20)
    if "unequal" in layout:
        sizes = np.ceil(rng.lognormal(2.5, 1, sizes.shape)).astype(int)
    if "one label" in layout:
        sizes *= np.arange(groups)[:, None] % classes == np.arange(classes)
    first, second = (
        rng.binomial(sizes, sample_group_accuracies(*method, (TRIAL_COUNT, groups, 1), rng))
        for method in zip(accuracies, errors, strict=True)
    )
    row_weights = 1 / (classes * sizes.sum(axis=1, keepdims=True))
    weights = np.sum(sizes * row_weights, axis=2)
    differences = np.sum((first - second) * row_weights, axis=2) / weights
    low, high = compute_difference_interval(differences, weights)
    gain = accuracies[0] - accuracies[1]
    return float(np.mean((low <= gain) & (gain <= high)))


def main() -> None:
    """Print the coverage by kind of errors, and every setting in which it is below 93%."""
    rng, settings = np.random.default_rng(0), list(product(*GRID.values()))
    table = pd.DataFrame(settings, columns=list(GRID))
    table["coverage"] = [measure_coverage(*setting, rng) for setting in settings]
    print(table.groupby("errors").coverage.agg(["size", "min", "median"]))
    print(table[table.coverage < 0.93].to_string())


if __name__ == "__main__":
    main()
