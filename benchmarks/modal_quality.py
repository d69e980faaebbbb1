"""How often `identify_modes` trusts a false mode or doubts a true one, on simulated records.

Run as `python -m benchmarks.modal_quality [FIRST_SEED]`. It prints a row per scenario.
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from tests.modal.scenarios import SCENARIOS, count_outcomes

SEED_COUNT = 20


def main() -> None:
    first_seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    cases = [(kind, first_seed + index) for kind in SCENARIOS for index in range(SEED_COUNT)]
    counts = Parallel(n_jobs=-1)(delayed(count_outcomes)(*case) for case in cases)
    table = pd.DataFrame(counts, index=np.array(cases)[:, 0])
    print(table.groupby(level=0, sort=False).sum().to_string())


if __name__ == "__main__":
    main()
