"""Segment and measure the cracks in photographs; write a report and print the sizes as CSV."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from shmlib.cli.commands import log_problems


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", type=Path, nargs="+", metavar="PHOTO")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--mm-per-pixel", type=float, metavar="S", help="for sizes in millimetres")
    parser.add_argument("--model", type=Path, metavar="DIR", help="from `study --masks`")


def run_command(args: Namespace) -> int:
    from shmlib.cli.cracks import find_cracks
    from shmlib.cli.tables import format_csv
    from shmlib.formatting import format_exclusions
    from shmlib.io.directories import find_files

    files, exclusions = find_files(args.paths, images=True)
    notes = format_exclusions(exclusions)
    table, failures = find_cracks(files, args.out, args.mm_per_pixel, args.model, notes)
    print(format_csv(table), end="")
    return log_problems(notes, failures)
