"""Prepare notebook files for execution, and make the executed ones deterministic."""

import json
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from shmlib.formatting import escape_markdown


def write_notebook(notebook: NotebookNode, path: Path) -> None:
    """Write `notebook` with the same line endings on every platform."""
    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")


def get_tags(cell: NotebookNode) -> set[str]:
    """Return the tags of `cell`."""
    return set(cell.metadata.get("tags", []))


def read_without_answers(path: Path) -> NotebookNode:
    """Read a notebook without its code from the first answer on, which no result depends on."""
    notebook = nbformat.read(path, as_version=4)
    cells = notebook.cells
    start = next((i for i, cell in enumerate(cells) if "answer" in get_tags(cell)), len(cells))
    cells[start:] = [cell for cell in cells[start:] if cell.cell_type != "code"]
    return notebook


def normalise_notebook(path: Path) -> None:
    """Remove the timings, paths, random cell ids and standard error from an executed notebook."""
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
    }
    metrics_path = path.with_name("metrics.json")
    if metrics_path.exists() and (title := json.loads(metrics_path.read_bytes()).get("title")):
        # The notebook for a user's data takes its title from that data.
        body = notebook.cells[0].source.partition("\n")[2]
        notebook.cells[0].source = f"# {escape_markdown(title)}\n{body}"
    notebook.cells = [cell for cell in notebook.cells if "instructions" not in get_tags(cell)]
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        cell.metadata = {"tags": cell.metadata["tags"]} if get_tags(cell) else {}
        if "hide-input" in get_tags(cell):
            cell.metadata["jupyter"] = {"source_hidden": True}
        if cell.cell_type == "code":
            cell.outputs = _merge_streams(cell.outputs)
    write_notebook(notebook, path)


def _merge_streams(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Drop standard error, and join standard output, which the kernel splits on a timer."""
    merged: list[NotebookNode] = []
    for output in outputs:
        if output.get("name") == "stdout" and merged and merged[-1].get("name") == "stdout":
            merged[-1].text += output.text
        elif output.get("name") != "stderr":
            merged.append(output)
    return merged
