"""The notebooks and pipeline that come with the package, and `shmlib init`."""

import shutil
import tomllib
from pathlib import Path

from shmlib.pipeline.config import find_project_root
from shmlib.pipeline.student_copies import convert_to_student_copy

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_INSTRUCTOR_CONTENTS = ("reports", "tests", "dvc.lock")  # the solutions, and what requires them


def _find_installed_root() -> Path:
    """Return the compendium that a wheel installed beside the package, or else the checkout."""
    installed = _PACKAGE_DIRECTORY.with_name("shmlib_compendium")
    return installed if installed.is_dir() else _PACKAGE_DIRECTORY.parent


def find_compendium_root() -> Path:
    """Find the enclosing working copy, or else the compendium that was installed."""
    try:
        root = find_project_root()
    except FileNotFoundError:
        return _find_installed_root()
    return root if (root / "notebooks/your_data/study.ipynb").is_file() else _find_installed_root()


def create_working_copy(directory: Path, student: bool = False) -> None:
    """Copy the compendium, including `shmlib/`, which the copy's stages hash and run.

    Parameters
    ----------
    directory : Path
        A new or empty directory.
    student : bool
        Whether to omit the solutions, the reports and the tests.

    Raises
    ------
    FileExistsError
        If `directory` is a file or is not empty.
    """
    if directory.exists() and (directory.is_file() or any(directory.iterdir())):
        raise FileExistsError(f"{directory} must be a new or empty directory.")
    ignore = shutil.ignore_patterns("__pycache__", ".ipynb_checkpoints", "model.npz")
    shutil.copytree(_PACKAGE_DIRECTORY, directory / "shmlib", ignore=ignore)
    project = tomllib.loads((_find_installed_root() / "pyproject.toml").read_text(encoding="utf-8"))
    for name in project["tool"]["shmlib"]["contents"]:
        source, target = _find_installed_root() / name, directory / name
        if not source.exists() or (student and name in _INSTRUCTOR_CONTENTS):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, ignore=ignore)
        else:
            shutil.copyfile(source, target)
    if student:
        convert_to_student_copy(directory)
    (directory / "tools" / "run_shmlib").chmod(0o755)  # an unpacked wheel may have lost the mode
    # Without git, DVC needs `no_scm`. Git ignores the local configuration.
    (directory / ".dvc" / "config.local").write_text(
        "[core]\n    no_scm = true\n", encoding="utf-8"
    )
    (directory / ".dvc" / ".gitignore").write_text(
        "/config.local\n/tmp\n/cache\n", encoding="utf-8"
    )
