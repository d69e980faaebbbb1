import pytest

from shmlib.cli.study.dataset import Dataset
from shmlib.cli.study.steps import Study
from shmlib.pipeline.config import load_params
from tests.support import ROOT, write_states


@pytest.fixture
def data(tmp_path, rng):
    """A data directory with ten healthy and ten loose records."""
    return write_states(tmp_path / "data", rng)


@pytest.fixture
def open_dataset(monkeypatch):
    """A function that returns the `Dataset` of a directory, with `your_data` settings."""
    monkeypatch.chdir(ROOT)

    def open_dataset(directory, **settings):
        settings = {"folder": str(directory), "permutations": 39} | settings
        overrides = {f"your_data.{key}": value for key, value in settings.items()}
        return Dataset(load_params(overrides).your_data)

    return open_dataset


@pytest.fixture
def open_study(open_dataset):
    """Like `open_dataset`, but the function returns a `Study`."""
    return lambda directory, **settings: Study(open_dataset(directory, **settings))
