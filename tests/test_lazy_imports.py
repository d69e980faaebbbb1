import subprocess
import sys

import pytest

SCRIPT = """
import sys, shmlib.cli
assert "numpy" not in sys.modules
for name in shmlib.__all__:
    getattr(shmlib, name)
assert "tensorflow" not in sys.modules
"""


@pytest.mark.slow
def test_import_defers_numpy_and_tensorflow():
    assert subprocess.run([sys.executable, "-c", SCRIPT]).returncode == 0
