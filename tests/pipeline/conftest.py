import pytest

from shmlib.pipeline.working_copies import create_working_copy
from tests.support import replace_text


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """A working copy at the smoke profile, without git, as in a ZIP download."""
    root = tmp_path_factory.mktemp("compendium")
    create_working_copy(root)
    (root / ".dvc/config.local").unlink()
    replace_text(root / "params.yaml", "profile: standard", "profile: smoke")
    return root
