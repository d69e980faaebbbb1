"""Relative links in the sources, in a student copy and in executed notebooks."""

import re
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import nbformat
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from shmlib.pipeline.links import relocate_notebook_links, rewrite_links, rewrite_student_links
from shmlib.pipeline.results_page import format_results_page
from shmlib.pipeline.runner import run_notebook
from shmlib.pipeline.working_copies import create_working_copy
from tests.support import ROOT


class Page(HTMLParser):
    """The link targets and anchors of a rendered Markdown file or notebook."""

    def __init__(self, path):
        super().__init__()
        self.targets, self.lab_anchors, self.slugs = [], set(), set()
        if path.suffix == ".md":
            texts = [path.read_text(encoding="utf-8")]
        else:
            cells = nbformat.read(path, 4).cells
            texts = [cell.source for cell in cells if cell.cell_type == "markdown"]
            bundles = [out.get("data", {}) for cell in cells for out in cell.get("outputs", [])]
            texts += [b.get(kind, "") for b in bundles for kind in ("text/markdown", "text/html")]
        html = "".join(map(MarkdownIt().enable("table").render, texts))
        for heading in re.findall(r"<h\d>(.*)</h\d>", html):
            heading = re.sub("<.*?>", "", heading).replace(" ", "-")
            self.lab_anchors.add(heading)
            self.slugs.add(re.sub(r"[^\w-]", "", heading.lower()))
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.targets += [value for name, value in attrs if name in ("href", "src")]
        self.lab_anchors.update(value for name, value in attrs if name == "data-jupyter-id")


def find_broken_links(paths):
    """An anchor must exist on GitHub and in the book (a slug), and in JupyterLab (as written)."""
    broken, link_count = [], 0
    for path in paths:
        for target in Page(path).targets:
            url = urlsplit(target)
            if url.scheme:
                continue
            link_count += 1
            file = path.parent / unquote(url.path) if url.path else path
            if not file.is_file():
                broken.append(f"{path}: {target} does not exist")
            elif url.fragment and url.fragment not in (page := Page(file)).slugs:
                broken.append(f"{path}: {target} names no heading")
            elif url.fragment and url.fragment not in page.lab_anchors:
                marker = f'<span data-jupyter-id="{url.fragment}"></span>'
                broken.append(f"{path}: for JupyterLab, {target} needs {marker} above its heading")
    assert link_count
    return broken


def list_pages(root, *patterns):
    paths = [path for pattern in patterns for path in sorted(root.glob(pattern))]
    return [path for path in paths if ".ipynb_checkpoints" not in path.parts]


SOURCE_PATTERNS = ("*.md", "data/kw51/*.md", "docs/**/*.md", "notebooks/**/*.ipynb")


@pytest.fixture(scope="module")
def student_copy(tmp_path_factory):
    root = tmp_path_factory.mktemp("student")
    create_working_copy(root, student=True)
    return root


@pytest.mark.slow
def test_source_links_resolve():
    assert find_broken_links(list_pages(ROOT, *SOURCE_PATTERNS)) == []


@pytest.mark.slow
def test_student_copy_links_resolve(student_copy):
    assert find_broken_links(list_pages(student_copy, *SOURCE_PATTERNS)) == []


@pytest.mark.slow
def test_committed_report_links_resolve():
    assert find_broken_links(list_pages(ROOT, "reports/*.md", "reports/**/*.ipynb")) == []


@pytest.mark.slow
def test_six_week_table_links_every_lesson(student_copy):
    page = student_copy / "docs/teaching.md"
    table = re.search(r"\| Week .*(\n\|.*)+", page.read_text(encoding="utf-8"))[0]
    linked = {(page.parent / path).resolve() for path in re.findall(r"\]\(([^)#]+)", table)}
    lessons = list_pages(student_copy, "notebooks/*.ipynb", "notebooks/*/[0-9]*.ipynb")
    assert set(lessons) <= linked


@pytest.mark.parametrize("results", ["reports", "runs/smoke"])
@pytest.mark.slow
def test_relocate_notebook_links_resolves_every_notebook(copy, results):
    executed = []
    for source in list_pages(copy, "notebooks/**/*.ipynb"):
        directory = copy / results / source.relative_to(copy / "notebooks").with_suffix("")
        directory.mkdir(parents=True, exist_ok=True)
        executed.append(directory / source.name)
        executed[-1].write_bytes(source.read_bytes())
        relocate_notebook_links(executed[-1], source, directory, copy)
    assert find_broken_links(executed) == []
    # The book holds only docs/ and reports/.
    if results == "reports":
        assert not [url for path in executed for url in Page(path).targets if "notebooks/" in url]


@pytest.mark.slow
def test_run_notebook_relocates_written_and_displayed_links(tmp_path, monkeypatch):
    create_working_copy(tmp_path, student=True)
    monkeypatch.chdir(tmp_path)
    code = """from IPython.display import HTML, Markdown, display
display(Markdown("[a](../primer.ipynb)"), HTML('<a href="../../docs/api.md">b</a>'))"""
    cells = [
        new_markdown_cell("[c](02_spectra.ipynb#aims) [d](../measured/kw51_sensors.ipynb)"),
        new_code_cell("overrides = {}", metadata={"tags": ["parameters"]}),
        new_code_cell(code),
    ]
    source = tmp_path / "notebooks/retrofit/linked.ipynb"
    nbformat.write(
        new_notebook(cells=cells, metadata={"language_info": {"name": "python"}}), source
    )
    assert Page(run_notebook(source, {}, stage=True) / source.name).targets == [
        "../02_spectra/02_spectra.ipynb#aims",
        "../../../notebooks/measured/kw51_sensors.ipynb",  # its pipeline has not run
        "../../primer/primer.ipynb",
        "../../../docs/api.md",
    ]


@pytest.mark.slow
def test_front_page_links_to_docs_from_runs(copy, monkeypatch):
    monkeypatch.chdir(copy)
    results = copy / "runs/paper"
    results.parent.mkdir(exist_ok=True)
    results.symlink_to(copy / "reports")
    scorecard = pd.read_csv(results / "scorecard.csv", index_col=0)
    assert "](../../docs/papers/retrofit.md)" in format_results_page(scorecard, results)


@pytest.mark.parametrize(
    "text",
    [
        "[a](https://example.org/a.md) [b](mailto:a@example.org) [c](#heading) [d](/a.md)",
        "`[a](a.md)` and ``[`b`](b.md)``",
        "```python\nhandlers[0](a)\n\nhandlers[1](b)\n```",
    ],
)
def test_rewrite_links_ignores_absolute_urls_and_code(text):
    assert rewrite_links(text, str.upper) == text


def test_rewrite_links_keeps_fragments_titles_and_escapes():
    text = '[`a`\nb](a%20b.md#c "d") ![e](e.png) <img src="f.png">\n\n[g]: g.md'
    expected = '[`a`\nb](A%20B.MD#c "d") ![e](E.PNG) <img src="F.PNG">\n\n[g]: G.MD'
    assert rewrite_links(text, str.upper) == expected


@pytest.mark.slow
def test_rewrite_student_links_replaces_results_by_their_notebooks(student_copy):
    page = student_copy / "page.txt"
    page.write_text(
        "[a](reports/README.md#retrofit) ![b](reports/primer/modes.png) ![c](docs/pipeline.svg) "
        "[d](reports/measured/frame/study.ipynb) [e](reports/underwater/04_som/table_06.csv)"
    )
    rewrite_student_links(page, student_copy)
    assert page.read_text() == (
        "[a](notebooks/summary.ipynb) [b](notebooks/primer.ipynb) ![c](docs/pipeline.svg) "
        "[d](notebooks/your_data/study.ipynb) [e](notebooks/underwater/04_som.ipynb)"
    )
