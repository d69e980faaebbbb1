"""Convert an executed notebook into a page of the book."""

import ast
import html
import re
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from shmlib.pipeline.notebook_files import get_tags

# The groups are the kind, the number and the first clause of a numbered caption.
CAPTION = re.compile(r"\*\*(Table|Figure) (\d+)\.\*\* (.+?)[.;:] ")
# The first alternatives consume code and existing links, so that only prose sets the group.
NOTEBOOK_REFERENCE = re.compile(r"`[^`]*`|\[[^\]]*\]\([^)]*\)|\b[Nn]otebook (\d+)\b")


def convert_notebook(path: Path) -> None:
    """Rewrite the notebook at `path`, a copy of one in `reports/`, in place."""
    notebook, study = nbformat.read(path, as_version=4), path.parts[-3]
    source_cells = [
        cell
        for cell in notebook.cells
        if not {"parameters", "injected-parameters"} & get_tags(cell)
    ]
    setup_cell = next((cell for cell in source_cells if cell.cell_type == "code"), None)
    cells, heading_marker = [], "##"
    for cell, next_cell in zip(source_cells, [*source_cells[1:], None], strict=True):
        tags = get_tags(cell)
        if cell.cell_type == "markdown":
            cell.source = link_notebook_references(cell.source, path)
            if re.search("^## ", cell.source, re.MULTILINE):
                heading_marker = "###"
            cells.append(cell)
        elif "solution" in tags:
            if next_cell is None or "check" not in get_tags(next_cell):
                raise ValueError(f"{path}: no cell tagged 'check' follows\n{cell.source}")
            cells.append(new_markdown_cell(format_exercise(cell.source, next_cell.source)))
            collapse_input(cell, "solution")
            cells.append(cell)
        elif cell.cell_type == "code" and "check" not in tags:
            if cell is setup_cell or "hide-input" in tags:
                collapse_input(cell, "set-up" if cell is setup_cell else "code")
            cells.extend(split_code_cell(cell, study, heading_marker))
    notebook.cells = cells
    nbformat.write(notebook, path)


def collapse_input(cell: NotebookNode, description: str) -> None:
    """Collapse the source of `cell` behind a toggle labelled with `description`."""
    cell.metadata["tags"] = sorted(get_tags(cell) | {"hide-input"})
    cell.metadata["mystnb"] = {
        "code_prompt_show": f"Show the {description}",
        "code_prompt_hide": f"Hide the {description}",
    }


def link_notebook_references(markdown: str, path: Path) -> str:
    """Link a reference such as "notebook 9" to that notebook in the study of `path`."""

    def replace_reference(match: re.Match[str]) -> str:
        target = match[1] and next(path.parents[1].glob(f"{int(match[1]):02}_*/*.ipynb"), None)
        return f"[{match[0]}](../{target.parent.name}/{target.name})" if target else match[0]

    return NOTEBOOK_REFERENCE.sub(replace_reference, markdown)


def format_label(study: str, kind: str, number: str) -> str:
    """Return the cross-reference label of a numbered table or figure."""
    return f"{study}-{kind.lower()}-{number}".replace("_", "-")


def split_code_cell(cell: NotebookNode, study: str, heading_marker: str) -> Iterator[NotebookNode]:
    """Yield `cell`, a cell per output, and a heading before each numbered table and figure.

    MyST-NB reads alt text from the cell's metadata and makes no section inside an output,
    so the outputs cannot stay in one cell.
    """
    outputs, cell.outputs = cell.outputs, []
    headings = {}
    for index, output in enumerate(outputs):
        if caption := CAPTION.match(output.get("data", {}).get("text/markdown", "")):
            kind, number, title = caption.groups()
            # Full-text search ignores a number, but matches an index entry as a whole.
            heading = (
                f"```{{index}} ! {kind} {number}\n```\n\n"
                f"({format_label(study, kind, number)})=\n{heading_marker} {kind} {number}: {title}"
            )
            # A figure precedes its caption, and a table follows it.
            headings[index - 1 if kind == "Figure" else index] = new_markdown_cell(heading)
    if 0 in headings:
        yield headings.pop(0)
    yield cell
    for index, output in enumerate(outputs):
        if index in headings:
            yield headings[index]
        yield create_output_cell(output)


def create_output_cell(output: NotebookNode) -> NotebookNode:
    """Create a cell that displays only `output`."""
    metadata = {"tags": ["remove-input"]}
    if alt_text := output.get("metadata", {}).get("image/png", {}).get("alt"):
        metadata["mystnb"] = {"image": {"alt": html.unescape(alt_text)}}
    # MyST-NB drops a cell whose source is empty, together with its outputs.
    return new_code_cell("pass", outputs=[output], metadata=metadata)


def format_exercise(solution_source: str, check_source: str) -> str:
    """Format the solution's signature and docstring, and the check's inputs and expected result.

    The last statement of `check_source` must have the form `f(lambda: answer, expected, ...)`.
    """
    docstring = ast.parse(solution_source).body[0].body[0]
    signature = solution_source.splitlines()[: docstring.end_lineno]
    match ast.parse(check_source).body[-1]:
        case ast.Expr(ast.Call(args=[ast.Lambda(body=answer), expected, *_]) as call):
            setup = check_source.splitlines()[: call.lineno - 1]
        case _:
            raise ValueError(
                f"A check must end with f(lambda: answer, expected, hint); got\n{check_source}"
            )
    parts = [
        format_code_block(*signature),
        "The check evaluates:",
        format_code_block(*setup, extract_source(check_source, answer)),
        f"Expected result: `{' '.join(extract_source(check_source, expected).split())}`",
    ]
    return "\n\n".join(["````{container} exercise", *parts, "````"])


def format_code_block(*lines: str) -> str:
    return "\n".join(["```python", *lines, "```"])


def extract_source(source: str, node: ast.expr) -> str:
    """Return the text of `node` in `source`, less the indentation of its first line."""
    indentation = re.match(" *", source.splitlines()[node.lineno - 1])[0]
    return ast.get_source_segment(source, node).replace(f"\n{indentation}", "\n")
