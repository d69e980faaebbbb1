"""Test the built book as Chromium renders it, from local files and without a network."""

import ast
import base64
import html
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.slow
LAPTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 800}
# `innerText` and `checkVisibility` exclude collapsed and hidden content.
READ_CONTENT = """() => {
  const article = document.querySelector("article") ?? document.body;
  const selectVisible = (selector) =>
    [...article.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  return {
    text: article.innerText,
    images: selectVisible("img").map((image) => ({
      url: image.src, alt: image.alt, loaded: image.naturalWidth > 0,
    })),
    tables: selectVisible(".cell_output table").map((table) => table.textContent),
    clipped_table_count: selectVisible("table")
      .filter((table) => table.offsetWidth > article.clientWidth + 1).length,
    exercises: selectVisible(".cell.tag_solution").map((solution) => ({
      statement: solution.previousElementSibling.innerText,
      collapsed: !solution.querySelector("details").open,
    })),
    sections: Object.fromEntries(
      [...article.querySelectorAll("section > span[id], section[id]")].map((target) => {
        const section = target.closest("section");
        const content = section.querySelector(".cell_output :is(img, table)");
        return [target.id, {heading: section.innerText.split("\\n")[0], tag: content?.tagName}];
      })),
    anchors: [...document.querySelectorAll("[id]")].map((element) => element.id),
    links: [...document.querySelectorAll("a[href], link[href], script[src], img")]
      .map((element) => element.href ?? element.src),
    unresolved_links: selectVisible(".xref.myst").map((element) => element.textContent),
  };
}"""
MEASURE_OVERFLOW = """() => Math.max(
  ...[document.documentElement, ...document.querySelectorAll(".bd-article-container, article")]
    .map((element) => element.scrollWidth - element.clientWidth))"""


@pytest.fixture(scope="module")
def site(copy):
    """Build the book with the documented command, which fails on any Sphinx warning."""
    command = [sys.executable, "tools/build_book.py"]
    process = subprocess.run(command, cwd=copy, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return copy / "runs/book/html"


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    if not executable:
        pytest.skip("needs Chromium or Chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def open_page(site, browser):
    """Return a function that opens a page. An uncaught JavaScript error fails the test."""
    pages, errors = [], []

    def open_path(path, viewport=LAPTOP, **options):
        is_phone = viewport is PHONE
        page = browser.new_page(
            viewport=viewport, is_mobile=is_phone, has_touch=is_phone, offline=True, **options
        )
        pages.append(page)
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(f"{site.as_uri()}/{path}")
        return page

    yield open_path
    for page in pages:
        page.close()
    assert errors == []


@pytest.fixture(scope="module")
def rendered_pages(site, browser):
    """Load each page once, and map its path relative to `site` to what it displays."""
    page = browser.new_page(offline=True)
    contents, errors = {}, []
    page.on("pageerror", lambda error: errors.append(error.message))
    for path in sorted(site.rglob("*.html")):
        name = path.relative_to(site).as_posix()
        if name.startswith("_static/"):
            continue
        page.set_viewport_size(LAPTOP)
        page.goto(path.as_uri())
        content = page.evaluate(READ_CONTENT)
        page.set_viewport_size(PHONE)
        contents[name] = content | {
            "phone_overflow": page.evaluate(MEASURE_OVERFLOW),
            "errors": errors.copy(),
        }
        errors.clear()
    page.close()
    return contents


@pytest.fixture(scope="module")
def notebook_cells(copy):
    """Map the page of each executed notebook to that notebook's cells."""
    return {
        path.relative_to(copy).with_suffix(".html").as_posix(): json.loads(path.read_bytes())[
            "cells"
        ]
        for path in copy.glob("reports/**/*.ipynb")
    }


def select_cells(cells, tag):
    return [cell for cell in cells if tag in cell["metadata"].get("tags", [])]


def select_outputs(cells, mime_type):
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return [output for output in outputs if mime_type in output.get("data", {})]


def strip_tags(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", markup))


def normalize_text(text):
    """Keep only letters and digits, because Sphinx changes quotes, dashes and whitespace."""
    return re.sub(r"[\W_]", "", text)


def remove_whitespace(text):
    return "".join(text.split())


def convert_url_to_path(url):
    return Path(url2pathname(urlsplit(url).path))


def collect_nonempty(rendered_pages, key):
    return {name: content[key] for name, content in rendered_pages.items() if content[key]}


def search_book(open_page, query):
    page = open_page(f"search.html?q={query}")
    page.wait_for_selector("text=Search finished")
    return page.locator("ul.search > li")


def test_page_shows_every_image_of_its_notebook(rendered_pages, notebook_cells):
    image_count = 0
    for name, cells in notebook_cells.items():
        outputs = select_outputs(cells, "image/png")
        expected = [base64.b64decode("".join(output["data"]["image/png"])) for output in outputs]
        images = [image for image in rendered_pages[name]["images"] if image["loaded"]]
        assert len(images) == len(expected), name
        for image, expected_bytes in zip(images, expected, strict=True):
            assert convert_url_to_path(image["url"]).read_bytes() == expected_bytes, name
        image_count += len(images)
    assert image_count >= 38


def test_page_shows_every_table_of_its_notebook(rendered_pages, notebook_cells):
    table_count = 0
    for name, cells in notebook_cells.items():
        markup = "".join(
            "".join(output["data"]["text/html"]) for output in select_outputs(cells, "text/html")
        )
        expected = map(strip_tags, re.findall(r"(?s)<table.*?</table>", markup))
        tables = rendered_pages[name]["tables"]
        assert [*map(remove_whitespace, tables)] == [*map(remove_whitespace, expected)], name
        table_count += len(tables)
    assert table_count >= 17


def test_page_shows_every_result_text_of_its_notebook(rendered_pages, notebook_cells):
    markdown, missing, text_count = MarkdownIt(), [], 0
    for name, cells in notebook_cells.items():
        page_text = normalize_text(rendered_pages[name]["text"])
        results = [cell for cell in cells if not select_cells([cell], "check")]
        for output in (output for cell in results for output in cell.get("outputs", [])):
            data = output.get("data", {})
            if "text/markdown" in data:
                text = strip_tags(markdown.render("".join(data["text/markdown"])))
            elif data.keys() <= {"text/plain"}:
                text = "".join(data.get("text/plain") or output["text"])
            else:
                continue
            text_count += 1
            if normalize_text(text) not in page_text:
                missing.append((name, text))
    assert missing == []
    assert text_count >= 55


def test_results_page_links_to_each_numbered_table_and_figure(site, rendered_pages):
    pattern = re.compile(r"#([\w-]+-(table|figure)-(\d+))$")
    links = [url for url in rendered_pages["reports/README.html"]["links"] if pattern.search(url)]
    assert len(set(links)) == 55
    for url in links:
        anchor, kind, number = pattern.search(url).groups()
        name = convert_url_to_path(url).relative_to(site).as_posix()
        section = rendered_pages[name]["sections"][anchor]
        assert section["heading"].startswith(f"{kind.capitalize()} {number}: "), url
        assert section["tag"] == {"table": "TABLE", "figure": "IMG"}[kind], url


def test_alt_text_is_caption(rendered_pages, notebook_cells):
    for name, cells in notebook_cells.items():
        outputs = select_outputs(cells, "image/png")
        expected = [html.unescape(output["metadata"]["image/png"]["alt"]) for output in outputs]
        assert [image["alt"] for image in rendered_pages[name]["images"]] == expected, name
    for name, content in rendered_pages.items():
        for image in content["images"]:
            assert image["alt"] and not image["alt"].endswith((".png", ".svg")), name


def test_internal_links_and_anchors_resolve(site, rendered_pages):
    anchors = {site / name: set(content["anchors"]) for name, content in rendered_pages.items()}
    links = {url: name for name, content in rendered_pages.items() for url in content["links"]}
    internal_links = {url: name for url, name in links.items() if url.startswith("file:")}
    broken = []
    for url, name in internal_links.items():
        path, anchor = convert_url_to_path(url), unquote(urlsplit(url).fragment)
        exists = path.is_relative_to(site) and path.is_file()
        if not exists or (anchor and anchor not in anchors.get(path, ())):
            broken.append((name, url))
    assert broken == []
    assert len(internal_links) > len(rendered_pages)
    assert collect_nonempty(rendered_pages, "unresolved_links") == {}


def test_notebook_links_open_pages_instead_of_downloads(rendered_pages):
    links = [url for content in rendered_pages.values() for url in content["links"]]
    assert [url for url in links if url.startswith("file:") and url.endswith(".ipynb")] == []


def test_pages_raise_no_javascript_error(rendered_pages):
    assert collect_nonempty(rendered_pages, "errors") == {}


def test_exercise_shows_check_inputs_and_expected_result(rendered_pages, notebook_cells):
    exercise_count = 0
    for name, cells in notebook_cells.items():
        for exercise, solution, check in zip(
            rendered_pages[name]["exercises"],
            select_cells(cells, "solution"),
            select_cells(cells, "check"),
            strict=True,
        ):
            source = "".join(check["source"])
            *setup, call = ast.parse(source).body
            answer, expected = call.value.args[:2]
            inputs, _, result = remove_whitespace(exercise["statement"]).partition("Expectedresult")
            assert remove_whitespace(solution["source"][0]) in inputs, name
            for node in [*setup, answer.body]:
                assert remove_whitespace(ast.get_source_segment(source, node)) in inputs, name
            assert remove_whitespace(ast.get_source_segment(source, expected)) in result, name
            assert exercise["collapsed"], name
            exercise_count += 1
    assert exercise_count >= 30


def test_solution_expands_on_click(open_page):
    solution = open_page("reports/primer/primer.html").locator(".cell.tag_solution").first
    expect(solution.locator("pre")).to_be_hidden()
    solution.get_by_text("Show the solution").click()
    expect(solution.locator("pre")).to_contain_text("return", use_inner_text=True)


def test_equations_are_rendered_as_mathml(open_page):
    page = open_page("reports/bridge_damage/02_denoising/02_denoising.html")
    expect(page.locator("math mfrac").first).to_be_visible()


def test_library_reference_lists_parameters(rendered_pages):
    assert "n_peaks" in rendered_pages["docs/api.html"]["text"]


def test_search_names_paper_of_each_hit(open_page):
    titles = {
        "bridge_damage": "Bridge damage",
        "retrofit": "Retrofit",
        "underwater": "Underwater concrete",
    }
    studies = set()
    for link in search_book(open_page, "Table+5").locator("> a").all():
        if match := re.match(rf"reports/({'|'.join(titles)})/", link.get_attribute("href")):
            assert link.inner_text().startswith(f"{titles[match[1]]} › ")
            studies.add(match[1])
    assert studies >= {"bridge_damage", "underwater"}


def test_search_ranks_numbered_table_first(open_page):
    hits = search_book(open_page, "Table+5")
    for hit, caption in zip(hits.all(), ["neurons", "confusion matrix"], strict=False):
        expect(hit.locator("> a")).to_contain_text("› Table 5: ")
        expect(hit.locator(".context")).to_contain_text(re.compile(f"^Table 5. .*{caption}"))
    hits.first.locator("> a").click()
    expect(hits.page.locator("section:has(> :target), section:target").last).to_be_in_viewport()


@pytest.mark.parametrize(
    ("query", "stem"), [("wavelets", "wavelet"), ("log_psd", ""), ("Table+5", "table 5")]
)
def test_search_shows_snippet_of_each_hit(open_page, query, stem):
    hits = search_book(open_page, query)
    snippets = hits.locator(".context").all_inner_texts()
    assert len(snippets) == hits.count() > 1
    assert [text for text in snippets if not text or stem not in text.lower()] == []


@pytest.mark.parametrize("query", ["your_data.fs", "--fs", "--baseline-until"])
def test_search_ranks_literal_name_first(open_page, query):
    snippets = search_book(open_page, query).locator(".context").all_inner_texts()
    has_literal = [query in text for text in snippets]
    assert has_literal[0] and has_literal == sorted(has_literal, reverse=True)


def test_search_matches_both_spellings(open_page):
    british, american = (
        sorted(search_book(open_page, f"self-{word}+map").locator("> a").all_inner_texts())
        for word in ("organising", "organizing")
    )
    assert british and british == american


def test_search_snippets_omit_collapsed_code(open_page):
    snippets = search_book(open_page, "Table+6").locator(".context").all_inner_texts()
    assert snippets and [text for text in snippets if "report.add_" in text or 'f"' in text] == []


def test_tables_fit_laptop_width(rendered_pages):
    assert collect_nonempty(rendered_pages, "clipped_table_count") == {}


def test_pages_fit_phone_width(rendered_pages):
    assert collect_nonempty(rendered_pages, "phone_overflow") == {}


@pytest.mark.parametrize("path", ["index", "reports/README", "reports/summary/summary"])
def test_scorecard_verdicts_are_on_screen_on_phone(open_page, path):
    verdicts = open_page(f"{path}.html", PHONE).locator("td", has_text="The method").all()
    assert len(verdicts) >= 9
    for verdict in verdicts:
        box = verdict.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= PHONE["width"]
        assert box["width"] > PHONE["width"] / 2


def test_wide_table_announces_and_scrolls_to_last_column_on_phone(open_page):
    page = open_page("reports/bridge_damage/04_networks/04_networks.html", PHONE)
    container = page.locator("section#bridge-damage-table-4 .output:has(table)").first
    expect(container).to_contain_class("overflowing")
    assert "Scroll" in container.evaluate("node => getComputedStyle(node, '::before').content")
    last_cell = container.locator("td").last
    last_cell.evaluate("cell => cell.scrollIntoView({behavior: 'instant', block: 'center'})")
    expect(last_cell).to_be_in_viewport(ratio=0.95)


@pytest.mark.parametrize("path", ["index", "reports/primer/primer"])
def test_tap_enlarges_figure_on_phone(open_page, path):
    page = open_page(f"{path}.html", PHONE)
    figure, enlarged = page.locator("article img").first, page.locator("dialog[open] img")
    figure.tap()
    assert enlarged.get_attribute("alt") == figure.get_attribute("alt")
    assert enlarged.bounding_box()["width"] >= 2 * figure.bounding_box()["width"]
    assert page.evaluate("visualViewport.scale") == 1
    page.get_by_role("button", name="Close the figure").tap()
    expect(enlarged).to_have_count(0)


def test_keyboard_opens_and_closes_figure(open_page):
    page = open_page("reports/primer/primer.html")
    page.locator("article img").first.press("Enter")
    expect(page.locator("dialog[open] img")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("dialog[open]")).to_have_count(0)


def test_theme_follows_dark_color_scheme(open_page):
    page = open_page("reports/primer/primer.html", PHONE, color_scheme="dark")
    assert page.locator("html").get_attribute("data-theme") == "dark"
