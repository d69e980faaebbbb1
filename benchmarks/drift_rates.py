"""How often `audit` supports a real step, and drift alone, between simulated days.

Run as `python -m benchmarks.drift_rates [FIRST_SEED]`. It prints a column per scenario.
"""

import sys
from itertools import product

import pandas as pd
from joblib import Parallel, delayed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier

from shmlib import audit
from tests.evaluation.drift_scenarios import KINDS, simulate_days

SEED_COUNT = 40
MODELS = {"discriminant": LinearDiscriminantAnalysis(), "neighbours": KNeighborsClassifier(25)}
DESIGNS = [("discriminant", 40), ("discriminant", 60), ("discriminant", 120), ("neighbours", 60)]


def audit_series(design: tuple[str, int], kind: str, seed: int) -> dict[str, object]:
    """Return whether the score is above chance, and whether it is supported."""
    model, day_count = design
    data = simulate_days(kind, seed, day_count)
    result = audit(MODELS[model], *data, permutations=19, placebo=False, n_jobs=1)
    outcome = {"above chance": result.is_above_chance, "supported": result.supported}
    return {"model": model, "days": day_count, "kind": kind} | outcome


def main() -> None:
    first_seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    cases = product(
        DESIGNS,
        [*KINDS, "weak season, steepest at the onset"],
        range(first_seed, first_seed + SEED_COUNT),
    )
    table = pd.DataFrame(Parallel(n_jobs=-1)(delayed(audit_series)(*case) for case in cases))
    print(table.groupby(["model", "days", "kind"], sort=False).sum().unstack().T.to_string())


if __name__ == "__main__":
    main()
