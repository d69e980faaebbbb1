import pytest

from shmlib.dependencies import find_dependencies


@pytest.mark.parametrize(
    "source",
    [
        "from shmlib import SOMClassifier",
        "from shmlib.models import SOMClassifier as Map",
        "from shmlib.models import som",
        "import shmlib.models.som",
        "import shmlib\nshmlib.SOMClassifier()",
        "from shmlib import models as learners\nlearners.SOMClassifier()",
        "def fit_map():\n    from shmlib import SOMClassifier",
    ],
)
def test_find_dependencies_resolves_only_used_names(source):
    paths = find_dependencies(source)
    assert {"shmlib/__init__.py", "shmlib/models/som.py", "shmlib/models/base.py"} <= paths
    assert "shmlib/models/dbn.py" not in paths


def test_find_dependencies_follows_transitive_imports():
    assert "shmlib/kw51.py" in find_dependencies("import shmlib.datasets.railway")
    assert "shmlib/models/architectures.py" in find_dependencies("import shmlib.models.networks")


def test_find_dependencies_ignores_other_packages_and_strings():
    assert find_dependencies("import numpy\n'from shmlib import audit'") == set()
