"""Build the book from `docs/` and the executed notebooks, into runs/book/html (`make book`)."""

import argparse
import re
import shutil
from pathlib import Path

from book_notebooks import convert_notebook, format_label
from sphinx.cmd.build import build_main

from shmlib.pipeline.config import find_project_root
from shmlib.pipeline.links import rewrite_links
from shmlib.pipeline.results_page import PAPERS

INTRODUCTION_DIRECTORIES = ["primer", "foundations/*", "summary", "explorations", "test_your_model"]
MANUAL_PAGES = [
    "getting-started",
    "your-data",
    "audit",
    "monitoring",
    "mode-shapes",
    "cracks",
    "data-sheets",
    "replication",
    "performance",
    "teaching",
    "architecture",
    "api",
    "glossary",
    "bibliography",
]


def list_notebook_pages(source_directory: Path, *patterns: str) -> list[str]:
    """List the Sphinx document names of the notebooks in the report directories `patterns`."""
    return [
        path.relative_to(source_directory).with_suffix("").as_posix()
        for pattern in patterns
        for path in sorted(source_directory.glob(f"reports/{pattern}/*.ipynb"))
    ]


def format_toctree(option: str, pages: list[str]) -> str:
    return "\n".join(["\n```{toctree}", ":hidden:", option, "", *pages, "```\n"])


def format_table_of_contents(source_directory: Path) -> str:
    introduction = list_notebook_pages(source_directory, *INTRODUCTION_DIRECTORIES)
    toctrees = [(":caption: Start here", [*introduction, "reports/README"])]
    for study, (title, *_) in PAPERS.items():
        toctrees.append((f":caption: {title}", [f"docs/papers/{study}"]))
        # The notebooks of a study refer to each other by number.
        toctrees.append((":numbered: 1", list_notebook_pages(source_directory, f"{study}/*")))
    toctrees += [
        (":caption: Measured data", list_notebook_pages(source_directory, "measured/*")),
        (":caption: Manual", [f"docs/{name}" for name in MANUAL_PAGES]),
    ]
    return "".join(format_toctree(option, pages) for option, pages in toctrees)


def link_numbered_items(markdown: str) -> str:
    """Point the results page's links to CSV and PNG files at the corresponding headings."""
    return re.sub(
        r"\[(Table|Figure) (\d+)\]\((\w+)/[^)]+\)",
        lambda match: f"[{match[1]} {match[2]}](#{format_label(match[3], match[1], match[2])})",
        markdown,
    )


def link_executed_notebooks(markdown: str, reports_directory: Path) -> str:
    """Point links into `notebooks/` at the executed copies, which are the book's pages."""

    def redirect_path(path: str) -> str:
        if not (match := re.fullmatch(r"((?:\.\./)*)notebooks/(.+)\.ipynb", path)):
            return path
        prefix, stage = match.groups()
        target = reports_directory / stage / Path(path).name
        if not target.is_file():
            # A parameterised notebook is executed once per data set; use the first copy.
            target = min(reports_directory.rglob(target.name), default=target)
        return f"{prefix}reports/{target.relative_to(reports_directory).as_posix()}"

    return rewrite_links(markdown, redirect_path)


def prepare_sources(root: Path, source_directory: Path) -> None:
    """Copy the pages from `root` to `source_directory`, and convert them for Sphinx."""
    ignore = shutil.ignore_patterns(".*", "model.npz")
    for name in ("docs", "reports"):
        shutil.copytree(root / name, source_directory / name, ignore=ignore)
    reports_directory = source_directory / "reports"
    for path in reports_directory.rglob("*.ipynb"):
        convert_notebook(path)
    shutil.copyfile(root / "README.md", source_directory / "index.md")
    for path in source_directory.rglob("*.md"):
        markdown = link_executed_notebooks(path.read_text(encoding="utf-8"), reports_directory)
        if path == reports_directory / "README.md":
            markdown = link_numbered_items(markdown)
        elif path == source_directory / "index.md":
            markdown += format_table_of_contents(source_directory)
        path.write_text(markdown, encoding="utf-8")


def build_book(builder: str) -> int:
    """Run the Sphinx `builder` and return its exit status. A warning is a failure."""
    root = find_project_root()
    book_directory = root / "runs" / "book"
    shutil.rmtree(book_directory, ignore_errors=True)
    source_directory, output_directory = book_directory / "source", book_directory / builder
    prepare_sources(root, source_directory)
    exit_status = build_main(
        [
            "--fail-on-warning",
            "--quiet",
            f"--builder={builder}",
            f"--conf-dir={root / 'docs'}",
            f"--doctree-dir={book_directory / 'doctrees'}",
            str(source_directory),
            str(output_directory),
        ]
    )
    if exit_status == 0 and builder == "html":
        print(f"Open {output_directory / 'index.html'}")
    return exit_status


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "builder",
        nargs="?",
        default="html",
        choices=["html", "linkcheck"],
        help="linkcheck requests every external link instead, which needs the network",
    )
    raise SystemExit(build_book(parser.parse_args().builder))
