import zipfile

import pytest

import shmlib
from tests.support import ROOT, run_module
from tools.check_platform import check_platform


@pytest.mark.slow
def test_unpacked_wheel_creates_working_copy(tmp_path):
    run_module(ROOT, "hatchling", "build", "--target", "wheel", "--directory", tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    run_module(tmp_path / "site", "shmlib", "init", tmp_path / "course")
    assert shmlib.__version__ in run_module(tmp_path / "site", "shmlib", "--version").stdout
    assert (tmp_path / "site/shmlib_compendium/notebooks/primer.ipynb").exists()
    run_module(tmp_path / "course", "dvc", "repro", "--force", "primer")
    assert (tmp_path / "course/reports/primer/modes.png").exists()


def test_citation_names_current_version():
    assert f"version: {shmlib.__version__}" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")


def test_check_platform_rejects_platform_without_wheels():
    assert not check_platform((3, 14, 1), "Darwin", "arm64")
    assert "this is 3.15" in check_platform((3, 15, 0), "Linux", "x86_64")
    assert "this is 3.11" in check_platform((3, 11, 7), "Linux", "x86_64")
    assert "Intel Macs" in check_platform((3, 14, 0), "Darwin", "x86_64")
