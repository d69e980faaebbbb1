"""Every notebook, at the smoke profile, in a temporary copy."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from scipy import signal

from shmlib import kw51
from shmlib.simulate.railway import generate_schedule, simulate_railway
from tests.support import ROOT, load_metrics, replace_text, run_module, write_kw51

pytestmark = pytest.mark.slow


def read_files(directory):
    return {
        path.relative_to(directory): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file() and path.name != "model.npz"
    }


def list_stale_stages(root):
    return set(json.loads(run_module(root, "dvc", "status", "--json", "dvc.yaml").stdout))


@contextmanager
def restore_on_exit(root, *names):
    """Restore the files and directories `names` below `root`, even after a failure."""
    with TemporaryDirectory() as backup:
        paths = {root / name: Path(backup, str(index)) for index, name in enumerate(names)}
        for path, saved in paths.items():
            if path.exists():
                path.copy(saved)
        try:
            yield
        finally:
            for path, saved in paths.items():
                if path.is_dir():
                    shutil.rmtree(path)
                path.unlink(missing_ok=True)
                if saved.exists():
                    saved.move(path)


def append_comment(path):
    path.write_bytes(path.read_bytes() + b"# edited\n")


@pytest.fixture(scope="module")
def reproduced(copy):
    """The working copy after `shmlib reproduce`. A test that changes it must restore it."""
    (copy / "runs/cache/smoke/stale entry").mkdir(parents=True)
    (copy / "stderr.txt").write_text(run_module(copy, "shmlib", "reproduce").stderr)
    return copy


def test_reproduce_runs_every_notebook_without_changing_reports(reproduced):
    executed = {path.name for path in (reproduced / "runs/smoke").rglob("*.ipynb")}
    sources = (ROOT / "notebooks").rglob("*.ipynb")
    assert executed == {
        p.name
        for p in sources
        if p.parent.name not in ("measured", "your_data", ".ipynb_checkpoints")
    }
    assert read_files(reproduced / "reports") == read_files(ROOT / "reports")


def test_reproduce_emits_no_warning(reproduced):
    assert "Warning" not in (reproduced / "stderr.txt").read_text()


def test_reproduce_clears_cache(reproduced):
    assert not (reproduced / "runs/cache/smoke/stale entry").exists()


def test_run_reuses_networks_after_unrelated_edits(reproduced):
    def list_cached_networks():
        results = reproduced.glob("runs/cache/smoke/**/output.pkl")
        return {path for path in results if b"NetworkClassifier" in path.read_bytes()}

    expected, name = list_cached_networks(), "bridge_damage/04_networks"
    sources = ["shmlib/plots/style.py", "shmlib/evaluation/intervals.py", "shmlib/models/som.py"]
    with restore_on_exit(reproduced, "params.yaml", f"runs/smoke/{name}", *sources):
        for source in sources:
            append_comment(reproduced / source)
        replace_text(reproduced / "params.yaml", "  steps: 200", "  steps: 7")
        run_module(reproduced, "shmlib", "run", f"notebooks/{name}.ipynb")
    assert expected
    assert list_cached_networks() == expected


def test_stages_ignore_bytecode_and_cli(reproduced):
    with restore_on_exit(reproduced, "reports/primer/__pycache__", "shmlib/cli/__init__.py"):
        (reproduced / "reports/primer/__pycache__").mkdir()
        (reproduced / "reports/primer/__pycache__/x.pyc").touch()
        append_comment(reproduced / "shmlib/cli/__init__.py")
        assert list_stale_stages(reproduced) == set()


def test_stages_become_stale_only_for_their_inputs(reproduced):
    archive = "data/kw51/ambient_201810.zip"
    with restore_on_exit(reproduced, "params.yaml", "requirements.txt", archive):
        replace_text(reproduced / "params.yaml", "  steps: 200", "  steps: 300")
        stale_stages = list_stale_stages(reproduced)
        assert "underwater@04_som" in stale_stages
        assert not {"beam", "railway", "concrete"} & stale_stages
        (reproduced / archive).touch()
        assert "railway" in list_stale_stages(reproduced)
        (reproduced / archive).unlink()
        replace_text(reproduced / "requirements.txt", "numpy==", "numpy===")
        stages = run_module(reproduced, "dvc", "stage", "list", "--name-only").stdout.split()
        assert list_stale_stages(reproduced) == set(stages)


@pytest.mark.parametrize("name", ["bridge_damage/04_networks", "underwater/02_glcm"])
def test_run_without_cache_gives_same_bytes(name, reproduced):
    expected = read_files(reproduced / "runs/smoke" / name)
    with restore_on_exit(reproduced, "runs/cache", f"runs/smoke/{name}"):
        shutil.rmtree(reproduced / "runs/cache")
        run_module(reproduced, "shmlib", "run", f"notebooks/{name}.ipynb")
        assert read_files(reproduced / "runs/smoke" / name) == expected


def test_retrofit_notebooks_run_on_archive(reproduced, tmp_path):
    for kind, prefix in zip(kw51.KINDS, ["ambient", "traindata"], strict=True):
        index = generate_schedule(kind, 0.2, seed=9)
        index = index[kw51.get_period(index.time) != "during"]
        for row, x in zip(index.itertuples(), simulate_railway(kind, index.time, 9), strict=True):
            path = tmp_path / f"{prefix}_{row.time:%Y%m%d_%H%M%S}.mat"
            write_kw51(path, signal.resample(x[:1000], 1000 * kw51.DECIMATION), row.temperature)
    outputs = ["data/raw/smoke/railway", "data/features", "runs/smoke/retrofit"]
    with restore_on_exit(reproduced, "params.yaml", *outputs):
        replace_text(reproduced / "params.yaml", "archive: data/kw51", f"archive: '{tmp_path}'")
        run_module(reproduced, "shmlib", "build", "railway")
        for name in ("01_signals", "07_modal_tracking"):
            run_module(reproduced, "shmlib", "run", f"notebooks/retrofit/{name}.ipynb")
        metrics = load_metrics(reproduced / "runs/smoke/retrofit/07_modal_tracking")
    assert metrics["data"] == "measured"
    assert metrics["scores"]["ambient"]["ours"]["value"] > 0.85


@pytest.fixture
def run_measured_stage(mirror, reproduced, monkeypatch):
    """Return a function that runs a notebook of the measured pipeline and loads its metrics."""
    monkeypatch.setenv("SHMLIB_MIRROR", str(mirror))

    def run_stage(name):
        run_module(reproduced, "dvc", "repro", f"measured/dvc.yaml:notebook@{name}")
        return load_metrics(reproduced / "runs/smoke/measured" / name)

    outputs = ["measured/dvc.lock", "data/raw/measured", "runs/smoke/measured"]
    with restore_on_exit(reproduced, *outputs):
        yield run_stage


def test_kw51_sensors_stage_scores_sensor_identity(run_measured_stage):
    assert run_measured_stage("kw51_sensors")["sensor_identity"] == pytest.approx(0.75, abs=0.01)
