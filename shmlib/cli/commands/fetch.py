"""Download one public measured data set."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dataset")


def run_command(args: Namespace) -> None:
    from shmlib.datasets.measured import fetch_measured

    fetch_measured(args.dataset)
