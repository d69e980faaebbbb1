import os
from pathlib import Path

import numpy as np
import pytest

from tests.support import ROOT

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def pytest_collection_modifyitems(items):
    """Schedule test_smoke.py first: it is half of the run time, and the rest runs in parallel."""
    items.sort(key=lambda item: item.path.name != "test_smoke.py")


@pytest.fixture
def rng():
    """Return a generator with a fixed seed."""
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def mirror():
    """Return the directory of the measured data, or skip the test if there is none."""
    if not os.environ.get("SHMLIB_MIRROR"):
        pytest.skip("needs the measured data: set SHMLIB_MIRROR to a copy of it")
    return ROOT / Path(os.environ["SHMLIB_MIRROR"])
