"""Sphinx configuration of the book; `tools/build_book.py` prepares its sources."""

import sys
from pathlib import Path
from typing import Any

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx

sys.path.insert(0, str(Path(__file__).parent))

project = html_title = "The SHM compendium"
author = "the shmlib developers"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "book_search"]
myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 3
nb_execution_mode = "off"
nb_render_markdown_format = "myst"
default_role = "literal"
autodoc_typehints = "none"
napoleon_use_ivar = True
html_theme = "sphinx_book_theme"
html_theme_options = {
    "use_download_button": False,
    "footer_content_items": [],
    "navbar_persistent": [],
}
html_context = {"default_mode": "auto"}
html_static_path = ["book.css", "book.js", "book_search.js"]
html_js_files = ["book.js"]
html_css_files = ["book.css"]
html_copy_source = False
# Sphinx fetches each hit's page for its snippet, which fails on file:// URLs.
# The extension `book_search` supplies the snippets instead.
html_show_search_summary = False
linkcheck_retries = 3
# Browsers render MathML natively, so the equations need no script and no network.
html_math_renderer = "mathml"


def render_mathml(translator: Any, node: nodes.Element) -> None:
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    translator.body.append(convert(node.astext(), display=display))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (render_mathml, None), (render_mathml, None))
