"""Chart natural frequencies against a baseline, and raise an alarm."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

from shmlib.cli.commands import add_jobs_option, add_record_options, print_findings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="TABLE_OR_DIRECTORY")
    parser.add_argument("--baseline-until", required=True, metavar="DATE", help="its last day")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--temperature", type=Path, metavar="FILE", help="a table of temperatures at any time step"
    )
    parser.add_argument(
        "--temperature-channels",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="A,B",
        help="the columns of the thermometers",
    )
    parser.add_argument(
        "--exclude",
        nargs=2,
        action="append",
        default=[],
        metavar=("START", "END"),
        help="leave these days out of the baseline; may be repeated",
    )
    parser.add_argument(
        "--max-age",
        type=float,
        metavar="DAYS",
        help="the status is 'not judged' if the last reading is older",
    )
    parser.add_argument(
        "--exit-code", action="store_true", help="exit with 2 for an alarm and 3 for 'not judged'"
    )
    add_record_options(parser)
    add_jobs_option(parser)


def run_command(args: Namespace) -> int:
    from shmlib.cli.monitor.run import MonitorOptions, run_monitor
    from shmlib.monitoring.decision import Status

    options = {field.name: getattr(args, field.name) for field in fields(MonitorOptions)}
    status, findings = run_monitor(MonitorOptions(**options))
    print_findings(findings, args.out)
    return {Status.ALARM: 2, Status.NOT_JUDGED: 3}.get(status, 0) if args.exit_code else 0
