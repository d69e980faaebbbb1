"""Show what is read from one file."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from shmlib.cli.commands import add_record_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    add_record_options(parser)


def run_command(args: Namespace) -> None:
    from shmlib.cli.inspect import format_summary, summarise_file

    summary = summarise_file(args.file, args.fs, args.channels)
    print(json.dumps(summary) if args.json else format_summary(summary))
