"""Create a working copy of the compendium."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", type=Path)
    parser.add_argument("--student", action="store_true", help="without solutions or reports")


def run_command(args: Namespace) -> None:
    from shmlib.pipeline.working_copies import create_working_copy

    create_working_copy(args.directory, args.student)
    print(f"Made {args.directory}. Run `make lab` in it to open the notebooks.")
