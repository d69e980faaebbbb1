"""A module per command, and the options that several commands share.

A command's docstring is its help text. ``add_arguments(parser)`` declares its arguments, and
``run_command(args)`` runs it and may return an exit status. `run_command` imports what it needs,
so that `--help` loads no numerical library. Results go to standard output, messages to `logging`.
"""

import logging
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

_logger = logging.getLogger(__name__)


def add_record_options(parser: ArgumentParser) -> None:
    """Add `--fs` and `--channels`."""
    parser.add_argument(
        "--fs", type=float, metavar="HZ", help="the sampling rate, if the files lack it"
    )
    parser.add_argument(
        "--channels",
        type=parse_names,
        action="extend",
        metavar="A,B",
        help="read only these; 'GROUP/*' selects a whole sheet, struct or group",
    )


def add_jobs_option(parser: ArgumentParser) -> None:
    """Add `--jobs`, which is joblib's `n_jobs`."""
    parser.add_argument(
        "--jobs",
        type=_parse_job_count,
        metavar="N",
        help="the number of parallel jobs; -1 is one per core (default: use every core)",
    )


def add_settings_option(parser: ArgumentParser) -> None:
    """Add `--set`, whose values `parse_overrides` takes."""
    parser.add_argument(
        "-S", "--set", action="append", default=[], metavar="KEY=VALUE", help="override params.yaml"
    )


def parse_names(text: str) -> list[str]:
    """Split a list of names at its commas."""
    return [name.strip() for name in text.split(",")]


def parse_overrides(assignments: list[str]) -> dict[str, Any]:
    """Parse texts of the form KEY=VALUE, where VALUE is YAML."""
    from shmlib.pipeline.config import parse_yaml

    if malformed := [text for text in assignments if "=" not in text]:
        raise ValueError(f"--set expects KEY=VALUE; got {malformed[0]!r}.")
    return {key: parse_yaml(value) for key, value in (text.split("=", 1) for text in assignments)}


def print_findings(findings: list[str], output_directory: Path) -> None:
    """Print a line per finding, and the path of the report."""
    print(*findings, f"The report is {output_directory / 'report.html'}", sep="\n")


def log_problems(notes: list[str], failures: dict[Path, str]) -> int:
    """Log `notes` as warnings and `failures` as errors. Return 1 if any file failed, else 0."""
    for note in notes:
        _logger.warning("%s", note)
    for message in failures.values():
        _logger.error("%s", message)
    return 1 if failures else 0


def _parse_job_count(text: str) -> int:
    if not text.removeprefix("-").isdecimal() or int(text) == 0:
        raise ArgumentTypeError(f"expected a non-zero integer; got {text!r}")
    return int(text)
