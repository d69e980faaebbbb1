"""The source files of `shmlib` on which a piece of code depends.

The keys of the fit cache, the stamps of the data sets and the test of `dvc.yaml` all use this
import graph. It follows absolute imports, those inside functions included, and resolves each name
of a lazily loaded package through its `__init__.pyi` stub. It cannot see `import_module` or
`getattr`.
"""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent
# Read at import, because a file that is edited later is no longer the code that this process runs.
_SOURCES = {
    path.relative_to(_PACKAGE_DIRECTORY.parent).as_posix(): path.read_text(encoding="utf-8")
    for pattern in ("*.py", "__init__.pyi")
    for path in _PACKAGE_DIRECTORY.rglob(pattern)
}


def find_dependencies(source: str) -> set[str]:
    """Find the files of `shmlib` that some code imports, directly or transitively.

    Parameters
    ----------
    source : str
        Python code, such as a notebook's cells.

    Returns
    -------
    paths : set of str
        Paths such as ``"shmlib/models/som.py"``.

    Examples
    --------
    >>> paths = find_dependencies("from shmlib import SOMClassifier")
    >>> "shmlib/models/som.py" in paths, "shmlib/models/dbn.py" in paths
    (True, False)
    """
    paths: set[str] = set()
    pending = set(_find_direct_dependencies(source))
    while pending:
        paths.add(path := pending.pop())
        if path.endswith(".py"):
            pending |= _find_direct_dependencies(_SOURCES[path]) - paths
    return paths


def hash_sources(modules: Iterable[str]) -> str:
    """Hash the source of modules and of everything that they import from `shmlib`.

    Parameters
    ----------
    modules : iterable of str
        Names such as ``"shmlib.models.som"``. Those outside `shmlib` are ignored.

    Returns
    -------
    digest : str
        A SHA-256 digest, which is the same on every platform.
    """
    paths = find_dependencies("\n".join(f"import {name}" for name in sorted(modules)))
    return hashlib.sha256("\0".join(_SOURCES[path] for path in sorted(paths)).encode()).hexdigest()


@cache
def _find_direct_dependencies(source: str) -> frozenset[str]:
    """Find the files that `source` itself imports."""
    nodes = list(ast.walk(ast.parse(source)))
    imports = []  # pairs of a dotted name and the expression by which the code refers to it
    for node in nodes:
        if isinstance(node, ast.Import):
            imports += [(alias.name, alias.asname or alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [(f"{node.module}.{a.name}", a.asname or a.name) for a in node.names]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    paths: set[str] = set()
    for name, expression in imports:
        paths.update(_resolve_name(name))
        if _read_stub(name):  # a lazy package loads only the attributes that the code accesses
            for attribute in attributes:
                if (access := ast.unparse(attribute)).startswith(f"{expression}."):
                    paths.update(_resolve_name(name + access.removeprefix(expression)))
    return frozenset(paths)


def _resolve_name(name: str) -> Iterator[str]:
    """Yield the files that Python reads to look up a dotted name, outermost package first."""
    parts = name.split(".")
    for length, part in enumerate(parts, start=1):
        stem, parent = "/".join(parts[:length]), parts[: length - 1]
        yield from {f"{stem}.py", f"{stem}/__init__.py"} & _SOURCES.keys()
        definition = _read_stub(".".join(parent)).get(part)
        if definition and definition != name:
            yield "/".join([*parent, "__init__.pyi"])
            yield from _resolve_name(definition)


@cache
def _read_stub(package: str) -> dict[str, str]:
    """Map each name in the stub of `package` to the dotted name of its definition."""
    stub = ast.parse(_SOURCES.get(f"{package.replace('.', '/')}/__init__.pyi", ""))
    return {
        alias.asname or alias.name: f"{package}.{node.module}.{alias.name}"
        for node in stub.body
        if isinstance(node, ast.ImportFrom) and node.module  # `from . import x` names a file
        for alias in node.names
    }
