"""A loader never returns data that other settings or other code built."""

import shutil

import pytest

from shmlib.datasets.beam import load_beam
from shmlib.datasets.store import build_dataset, open_dataset
from shmlib.pipeline.config import load_params
from tests.support import ROOT, replace_text, run_module

PRINT_DIRECTORY = """
from shmlib.datasets.store import open_dataset
from shmlib.pipeline.config import load_params

print(open_dataset("railway", load_params(), lambda params, directory: None))
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write_nothing(params, directory):
    """Stand in for a simulator."""


@pytest.mark.slow
def test_open_dataset_rebuilds_after_edit_of_imported_module(root):
    shutil.copytree(ROOT / "shmlib", root / "shmlib")
    (root / "print_directory.py").write_text(PRINT_DIRECTORY)
    original_directory = run_module(root, "print_directory").stdout
    replace_text(root / "shmlib/imaging/glcm.py", "\nimport ", "\n# edited\nimport ")
    assert run_module(root, "print_directory").stdout == original_directory
    replace_text(root / "shmlib/kw51.py", "0.514", "0.614")
    assert run_module(root, "print_directory").stdout != original_directory


def test_open_dataset_uses_stage_output_until_settings_or_pins_change(root):
    params = load_params()
    build_dataset("beam", params, write_nothing)
    assert open_dataset("beam", params, None) == root / "data/raw/standard/beam"
    with pytest.raises(FileNotFoundError, match="dvc repro beam"):
        open_dataset("beam", load_params({"beam.noise": 1.0}), None)
    (root / "requirements.txt").write_text("numpy==9\n")
    assert open_dataset("beam", params, write_nothing).parent == root / "runs/data"


@pytest.mark.slow
def test_load_beam_builds_missing_data_in_runs_and_follows_overrides(root):
    default = load_beam(load_params({"profile": "smoke"}))
    noisy = load_beam(load_params({"profile": "smoke", "beam.noise": 1.0}))
    assert noisy.acceleration.std() == pytest.approx(default.acceleration.std() * 2**0.5, rel=0.02)
    assert not (root / "data/raw").exists()
