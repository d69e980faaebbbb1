"""A student copy as it is used: `make lab`, its terminal, and an environment that is not active."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from shmlib.datasets.measured import get_measured_directory
from shmlib.pipeline.working_copies import create_working_copy
from tests.support import ROOT, replace_text

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")]
BIN = Path(sys.executable).parent
TIMEOUT_SECONDS = 90


@pytest.fixture
def student_copy(tmp_path):
    """A student copy whose `shmlib` differs from the installed one in its version."""
    root = tmp_path / "my course"
    create_working_copy(root, student=True)
    replace_text(root / "shmlib/__init__.py", '__version__ = "', '__version__ = "copy-')
    return root


@pytest.fixture
def environment(tmp_path):
    """Variables under which both `PATH` and the shell's startup files put another Python first."""
    home = tmp_path / "home"
    (home / "bin").mkdir(parents=True)
    for name in ("python", "python3"):
        (home / "bin" / name).write_text("#!/bin/sh\necho wrong Python >&2\nexit 1\n")
        (home / "bin" / name).chmod(0o755)
    path = f"{home / 'bin'}:/usr/bin:/bin"
    for name in (".bashrc", ".profile"):
        (home / name).write_text(f"export PATH={path}\n")
    return {"HOME": str(home), "PATH": path, "SHELL": "/bin/bash", "LANG": "C.UTF-8"}


@pytest.mark.parametrize("installation", [".venv", "SHMLIB_VENV", "conda or pip"])
def test_dvc_repro_runs_working_copy(installation, student_copy, environment):
    if installation == ".venv":
        (student_copy / ".venv").symlink_to(sys.prefix)
    elif installation == "SHMLIB_VENV":
        environment["SHMLIB_VENV"] = sys.prefix
    else:
        environment["PATH"] += f":{BIN}"
    replace_text(student_copy / "dvc.yaml", "run notebooks/primer.ipynb --stage", "--version")
    (student_copy / "reports/primer").mkdir(parents=True)
    process = subprocess.run(
        [BIN / "dvc", "repro", "primer"],
        cwd=student_copy,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert "shmlib copy-" in process.stdout


def test_run_shmlib_explains_missing_environment(student_copy, environment):
    process = subprocess.run(
        ["tools/run_shmlib"], cwd=student_copy, env=environment, capture_output=True, text=True
    )
    assert process.returncode
    assert "make install" in process.stderr


@pytest.fixture
def lab_page(student_copy, environment, tmp_path):
    """The page that `make lab` opens, in Chromium."""
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium or not shutil.which("make") or not (BIN / "jupyter-lab").exists():
        pytest.skip("needs make, JupyterLab, and Chromium or Chrome")
    (student_copy / ".venv").symlink_to(sys.prefix)
    # Jupyter passes the browser a file that redirects to the start page.
    address_file = tmp_path / "address"
    browser_script = tmp_path / "browser"
    browser_script.write_text(f'#!/bin/sh\necho "$1" > "{address_file}"\n')
    browser_script.chmod(0o755)
    configuration = Path(environment["HOME"], ".jupyter/jupyter_server_config.py")
    configuration.parent.mkdir()
    configuration.write_text(
        "c.ServerApp.allow_root = True\n"
        "c.ServerApp.ip = '127.0.0.1'\n"
        "c.LabApp.news_url = None\n"
        "c.LabApp.extension_manager = 'readonly'\n"
        "c.LabApp.check_for_updates_class = 'jupyterlab.NeverCheckForUpdate'\n"
    )
    log_file = tmp_path / "lab.log"
    with log_file.open("w") as log:
        server = subprocess.Popen(
            [shutil.which("make"), "--assume-old", ".venv/installed", "lab"],
            cwd=student_copy,
            env=environment | {"BROWSER": str(browser_script)},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (address_file.exists() and address_file.read_text()):
            assert server.poll() is None and time.monotonic() < deadline, log_file.read_text()
            time.sleep(0.1)
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            page.set_default_timeout(1000 * TIMEOUT_SECONDS)
            page.goto(address_file.read_text().strip())
            yield page
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def test_make_lab_renders_pages_follows_links_and_runs_commands(
    lab_page, student_copy, monkeypatch
):
    def wait_for_heading(text):
        heading = lab_page.locator(".jp-RenderedMarkdown").get_by_role("heading", name=text)
        expect(heading).to_be_in_viewport(timeout=1000 * TIMEOUT_SECONDS)

    wait_for_heading("your working copy")
    lab_page.get_by_role("link", name="the six weeks").click()
    wait_for_heading("Six weeks")
    lab_page.get_by_role("link", name="Performance").click()
    wait_for_heading("The pipeline")
    lab_page.get_by_role("tab", name="teaching.md").click()
    lab_page.get_by_role("link", name="the real archive").click()
    wait_for_heading("The real KW51 archive")
    lab_page.get_by_role("tab", name="teaching.md").click()
    lab_page.get_by_role("link", name="the measured modal notebook").click()
    wait_for_heading("The modes of two measured structures")
    lab_page.get_by_role("link", name="Operational modal analysis").click()
    wait_for_heading("Operational modal analysis")

    # The terminal is opened where a student would be: in the directory of a notebook.
    lab_page.locator(".jp-DirListing-itemText", has_text="notebooks").dblclick()
    lab_page.locator(".jp-DirListing-itemText", has_text="primer.ipynb").wait_for()
    lab_page.get_by_role("button", name="New Launcher").first.click()
    lab_page.locator(".jp-LauncherCard:visible", has_text="Terminal").click()
    lab_page.locator(".jp-Terminal .xterm-screen").click()

    # An empty list of files lets the printed command run without the network.
    (student_copy / "measured/kw51.csv").write_text("file_name,source_path,sha256\n")
    (student_copy / "data/raw/measured/kw51").mkdir(parents=True)
    monkeypatch.chdir(student_copy)
    with pytest.raises(FileNotFoundError) as error:
        get_measured_directory("kw51")
    printed_command = str(error.value).partition(": ")[2]
    commands = f"{printed_command} && python -m shmlib --version && dvc repro --dry primer"
    log_file, status_file = student_copy / "terminal.log", student_copy / "status"
    lab_page.keyboard.insert_text(f"({commands}) > '{log_file}' 2>&1; echo $? > '{status_file}'")
    lab_page.keyboard.press("Enter")
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (status_file.exists() and status_file.read_text()):
        assert time.monotonic() < deadline
        lab_page.wait_for_timeout(100)
    assert status_file.read_text() == "0\n", log_file.read_text()
    assert "shmlib copy-" in log_file.read_text()
    assert get_measured_directory("kw51").is_dir()


def test_makefile_passes_lab_arguments():
    assert "tools/start_lab.py $(LAB_ARGS)\n" in (ROOT / "Makefile").read_text(encoding="utf-8")
