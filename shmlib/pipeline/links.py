"""Rewrite relative links for the layout in which a page is read.

A source notebook links relative to its own location in `notebooks/`. The docs link to the executed
notebooks in `reports/`, because those are what GitHub and the book show.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, unquote

import nbformat

from shmlib.pipeline.notebook_files import write_notebook

# Code is matched first, so that a link inside it is not.
_LINK = re.compile(
    r"(?P<code>(?P<backticks>`+)(?s:.+?)(?P=backticks))"
    r"""|(?P<prefix>\]\(|\b(?:href|src)=["']|^\[[^\]\n]+\]: +)"""
    r"""(?![a-zA-Z][\w+.-]*:|/)(?P<path>[^\s#)"']+)""",
    re.MULTILINE,
)


def rewrite_links(text: str, rewrite_path: Callable[[str], str]) -> str:
    """Replace the path of each relative link and image, outside code.

    Parameters
    ----------
    text : str
        Markdown or HTML.
    rewrite_path : callable
        Maps a path, without its fragment or percent-encoding, to the new path.

    Returns
    -------
    text : str
        The text with the new paths. Fragments and titles are kept.

    Examples
    --------
    >>> rewrite_links("[API](api.md#audit)", lambda path: f"docs/{path}")
    '[API](docs/api.md#audit)'
    """

    def replace_link(match: re.Match[str]) -> str:
        return match["code"] or match["prefix"] + quote(rewrite_path(unquote(match["path"])))

    return _LINK.sub(replace_link, text)


def format_relative_path(target: Path, directory: Path) -> str:
    """Format the path of a link.

    Parameters
    ----------
    target : Path
        The file to link to.
    directory : Path
        The directory of the page that holds the link.

    Returns
    -------
    path : str
        The path of `target` relative to `directory`, with forward slashes.
    """
    return Path(os.path.relpath(target, directory)).as_posix()


def relocate_notebook_links(executed: Path, source: Path, destination: Path, root: Path) -> None:
    """Rewrite an executed notebook's links, in Markdown cells and outputs, for its destination.

    In `reports/`, a link to a notebook leads to that notebook's report. Elsewhere it leads to the
    source, because a run by hand executes only one notebook.

    Parameters
    ----------
    executed : Path
        The executed notebook, which is changed in place.
    source : Path
        Its source, to which the links are relative.
    destination : Path
        The absolute path of the directory in which it will be published.
    root : Path
        The absolute path of the working copy.
    """
    sources, reports = root / "notebooks", root / "reports"

    def relocate_path(path: str) -> str:
        target = Path(os.path.normpath(source.resolve().parent / path))
        if not target.exists():  # such as a file that the notebook writes beside itself
            return path
        if destination.is_relative_to(reports) and target.is_relative_to(sources):
            report = reports / target.relative_to(sources).with_suffix("") / target.name
            # A report of the same pipeline may be written later in this run.
            same_pipeline = _get_pipeline(report, reports) == _get_pipeline(destination, reports)
            has_stage = target.suffix == ".ipynb" and target.parent != sources / "your_data"
            if report.exists() or (same_pipeline and has_stage):
                target = report
        return format_relative_path(target, destination)

    notebook = nbformat.read(executed, as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = rewrite_links(cell.source, relocate_path)
        for output in cell.get("outputs", []):
            for mime_type in {"text/markdown", "text/html"} & set(output.get("data", {})):
                output.data[mime_type] = rewrite_links(output.data[mime_type], relocate_path)
    write_notebook(notebook, executed)


def rewrite_student_links(page: Path, root: Path) -> None:
    """Redirect a page's links into `reports/` to the notebooks that write those files.

    An image from `reports/` becomes a link, with its alternative text as the label.

    Parameters
    ----------
    page : Path
        A Markdown file, which is changed in place.
    root : Path
        The student copy that holds it.
    """
    directory, root = page.resolve().parent, root.resolve()
    reports = root / "reports"

    def redirect_path(path: str) -> str:
        target = Path(os.path.normpath(directory / path))
        if not target.is_relative_to(reports):
            return path
        return format_relative_path(_find_source(target.relative_to(reports), root), directory)

    text = rewrite_links(page.read_text(encoding="utf-8"), redirect_path)
    text = re.sub(r"!(\[[^\]]*\]\([^)\s]+\.ipynb\))", r"\1", text)
    # The summary notebook replaces reports/README.md, but does not have its headings.
    text = re.sub(r"(notebooks/summary\.ipynb)#[\w-]+", r"\1", text)
    page.write_text(text, encoding="utf-8", newline="\n")


def _get_pipeline(path: Path, reports: Path) -> str:
    return "measured" if path.is_relative_to(reports / "measured") else "main"


def _find_source(result: Path, root: Path) -> Path:
    """Return the notebook that writes `result`, a path relative to `reports/`."""
    for name in (result, *result.parents):
        if (source := root / "notebooks" / f"{name}.ipynb").is_file():
            return source
    is_study = result.is_relative_to("measured")
    return root / "notebooks" / ("your_data/study.ipynb" if is_study else "summary.ipynb")
