"""Build one raw data set."""

from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path

DATASETS = ("beam", "railway", "concrete")  # modules of `shmlib.datasets`


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", choices=DATASETS)
    parser.add_argument("--profile", help="instead of the one in params.yaml")
    parser.add_argument("--receipt", type=Path, metavar="FILE", help="write the checksums here")


def run_command(args: Namespace) -> None:
    from shmlib.datasets.store import build_dataset, format_checksums
    from shmlib.pipeline.config import load_params

    params = load_params({"profile": args.profile} if args.profile else {})
    module = import_module(f"shmlib.datasets.{args.dataset}")
    build_dataset(args.dataset, params, module.write_dataset)
    if args.receipt:
        args.receipt.parent.mkdir(parents=True, exist_ok=True)
        args.receipt.write_text(format_checksums(args.dataset, params), encoding="utf-8")
