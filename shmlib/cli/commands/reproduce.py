"""Rerun every stage, and compare with the previous results."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    pipelines = parser.add_mutually_exclusive_group()
    pipelines.add_argument("--measured", action="store_true", help="the measured pipeline")
    pipelines.add_argument(
        "--paper-scale",
        action="store_true",
        help="the headline tables at the papers' own scale; resumes",
    )


def run_command(args: Namespace) -> None:
    from shmlib.pipeline.reproduce import reproduce_paper_scale, reproduce_pipeline

    if args.paper_scale:
        reproduce_paper_scale()
    else:
        reproduce_pipeline("measured/dvc.yaml" if args.measured else "dvc.yaml")
