"""Sphinx extension that exports each page's part and text for `book_search.js`."""

import json
from pathlib import Path
from typing import Any

from docutils import nodes
from myst_nb.sphinx_ import HideCodeCellNode
from sphinx import addnodes
from sphinx.application import Sphinx

PASSAGES_FILE = "book_passages.js"


def map_pages_to_parts(app: Sphinx) -> dict[str, str]:
    """Map each document name to the caption under which the sidebar lists it."""
    parts, caption = {}, ""
    for toctree in app.env.get_doctree(app.config.root_doc).findall(addnodes.toctree):
        caption = toctree.get("caption") or caption
        parts |= dict.fromkeys(toctree["includefiles"], caption)
    return parts


def extract_passages(node: nodes.Element) -> list[str]:
    """Extract the paragraphs and code blocks of `node`, but no nested section or collapsed code."""
    passages = []
    for child in node.children:
        if isinstance(child, HideCodeCellNode):
            continue
        if isinstance(child, nodes.paragraph | nodes.literal_block | nodes.doctest_block):
            passages.append(" ".join(child.astext().split()))
        elif isinstance(child, nodes.row):
            passages.append(" · ".join(" ".join(entry.astext().split()) for entry in child))
        elif isinstance(child, nodes.Element) and not is_section(child):
            passages += extract_passages(child)
    return [passage for passage in passages if passage]


def is_section(node: nodes.Node) -> bool:
    """Return whether `node` is a section or the description of an API object."""
    return isinstance(node, nodes.section | addnodes.desc)


def describe_section(section: nodes.Element) -> dict[str, Any]:
    heading = section[0]
    return {
        "anchors": section["ids"] + heading["ids"],
        "title": heading.get("fullname") or heading.astext(),
        "passages": extract_passages(section),
    }


def setup(app: Sphinx) -> dict[str, Any]:
    sections_by_page = {}

    def process_page(
        app: Sphinx, name: str, template: str, context: dict, doctree: nodes.document | None
    ) -> None:
        if name == "search":
            app.add_js_file(PASSAGES_FILE)
            app.add_js_file("book_search.js")
        elif doctree is not None:
            sections_by_page[name] = [*map(describe_section, doctree.findall(is_section))]

    def write_passages(app: Sphinx, exception: Exception | None) -> None:
        if exception or not sections_by_page:
            return
        parts = map_pages_to_parts(app)
        pages = {
            f"{name}.html": {"part": parts.get(name), "sections": sections}
            for name, sections in sections_by_page.items()
        }
        # A script, unlike a JSON file, loads from a file:// URL.
        script = f"const BOOK_PAGES = {json.dumps(pages)};\n"
        Path(app.outdir, "_static", PASSAGES_FILE).write_text(script, encoding="utf-8")

    app.connect("html-page-context", process_page)
    app.connect("build-finished", write_passages)
    return {"parallel_read_safe": True, "parallel_write_safe": False}
