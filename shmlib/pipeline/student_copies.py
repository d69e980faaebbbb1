"""Turn a working copy into a student's: no solutions, and no links to results."""

import ast
from pathlib import Path

import nbformat

from shmlib.pipeline.links import rewrite_student_links
from shmlib.pipeline.notebook_files import get_tags, write_notebook

_START_PAGE = """# Structural health monitoring: your working copy

```sh
make lab   # installs what is needed, and opens JupyterLab
```

Begin with [the primer](notebooks/primer.ipynb), and then follow
[the six weeks](docs/teaching.md#six-weeks). Run a notebook from top to bottom. Each ends with
exercises: write the function, and the cell below says whether it is right.

The scorecard of week 6 sums up the other notebooks' stages. Run `shmlib reproduce` before it, which
takes 10 to 20 minutes. Type such commands in JupyterLab's terminal (File > New > Terminal).

Settings are in `params.yaml`. [Getting started](docs/getting-started.md) explains them, and how to
install without `make`.
"""


def convert_to_student_copy(root: Path) -> None:
    """Remove the solutions in the working copy `root`, and replace its README by a start page."""
    for path in root.glob("notebooks/**/*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        for cell in notebook.cells:
            if "solution" in get_tags(cell):
                cell.source, cell.metadata["tags"] = _strip_solution(cell.source), ["answer"]
        write_notebook(notebook, path)
    (root / "README.md").write_text(_START_PAGE, encoding="utf-8", newline="\n")
    for page in [*root.glob("*.md"), *root.glob("docs/**/*.md")]:
        rewrite_student_links(page, root)


def _strip_solution(source: str) -> str:
    """Reduce a solution cell, which holds one function, to its signature and docstring."""
    (function,) = ast.parse(source).body
    if not isinstance(function, ast.FunctionDef) or not ast.get_docstring(function):
        raise ValueError(f"A solution must be one function with a docstring:\n{source}")
    header = source.splitlines()[: function.body[0].end_lineno]
    return "\n".join(
        [*header, "    raise NotImplementedError  # replace this line with your answer"]
    )
