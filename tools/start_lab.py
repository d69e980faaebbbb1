"""Open JupyterLab on the start page (`make lab`). Arguments are passed on, such as --port 8890."""

import os
import shlex
import sys
from pathlib import Path

from jupyterlab.labapp import LabApp

ROOT = Path(__file__).resolve().parents[1]


def start_lab(arguments: list[str]) -> None:
    """Run JupyterLab with this interpreter's environment active in its terminals and kernels.

    Parameters
    ----------
    arguments : list of str
        Further command-line options for JupyterLab.
    """
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    os.environ["SHMLIB_PYTHON"] = sys.executable  # for tools/run_shmlib
    os.environ["BASH_SILENCE_DEPRECATION_WARNING"] = "1"  # for macOS

    # A terminal reads no startup file, since conda, pyenv and /etc/profile change PATH there.
    # It starts in the root, since `make` and `dvc repro` fail in a notebook's directory.
    if os.name == "nt":
        shell_command = ["cmd.exe", "/D", "/K", "cd", "/D", str(ROOT)]
    else:
        shell_command = ["sh", "-c", 'cd "$0" && exec bash --norc', str(ROOT)]
    options = [
        f"--ServerApp.root_dir={ROOT}",
        f"--ServerApp.terminado_settings=shell_command={shlex.join(shell_command)}",
        "--LabApp.default_url=/lab/tree/README.md",
        f"--LabApp.app_settings_dir={ROOT / 'tools' / 'lab_settings'}",  # renders Markdown files
    ]
    LabApp.launch_instance([*options, *arguments])


if __name__ == "__main__":
    start_lab(sys.argv[1:])
