"""Execute one notebook."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from shmlib.cli.commands import add_settings_option, parse_overrides


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("notebook", type=Path)
    parser.add_argument("--stage", action="store_true", help="as a DVC stage: write to reports/")
    add_settings_option(parser)


def run_command(args: Namespace) -> None:
    from shmlib.pipeline.runner import run_notebook

    output_directory = run_notebook(args.notebook, parse_overrides(args.set), args.stage)
    if not args.stage:
        print(f"Wrote {output_directory}")
