"""Compare the methods on a directory per label; save a report and a model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from shmlib.cli import commands


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--method", help="use only one: modal, spectrum, dbn, cnn, lstm, dae; paths, som"
    )
    parser.add_argument(
        "--masks", type=Path, metavar="DIR", help="fine-tune the crack model on these masks instead"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster")
    commands.add_record_options(parser)
    commands.add_jobs_option(parser)
    commands.add_settings_option(parser)


def run_command(args: Namespace) -> None:
    options = {key: getattr(args, key) for key in ("fs", "channels", "method", "scheduler")}
    options["n_jobs"] = args.jobs
    settings = {f"your_data.{key}": value for key, value in options.items() if value is not None}
    if args.masks:
        if args.set or settings:
            raise ValueError("With --masks, the only other option is --out.")
        from shmlib.cli.crack_study import run_crack_study

        findings = run_crack_study(args.data, args.masks, args.out)
    else:
        from shmlib.cli.study.run import run_study

        findings = run_study(args.data, args.out, commands.parse_overrides(args.set) | settings)
    commands.print_findings(findings, args.out)
