"""Label new files with a saved model, as CSV."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from shmlib.cli.commands import add_jobs_option, add_record_options, log_problems
from shmlib.pipeline.environment import configure_tensorflow


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="DIR")
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH")
    parser.add_argument("--metadata", type=Path, help="a metadata.csv with the temperatures")
    parser.add_argument(
        "--maps", type=Path, metavar="DIR", help="write a damage map per photograph"
    )
    parser.add_argument("--map-label", metavar="LABEL", help="the label that the maps show")
    add_record_options(parser)
    add_jobs_option(parser)


def run_command(args: Namespace) -> int:
    if args.map_label and not args.maps:
        raise ValueError("--map-label needs --maps, the output directory of the maps.")
    configure_tensorflow()
    from shmlib.cli.predict import predict_files
    from shmlib.cli.saved_model.loaders import ImageLoader
    from shmlib.cli.saved_model.storage import load_model
    from shmlib.cli.tables import format_csv
    from shmlib.formatting import format_exclusions
    from shmlib.io.directories import find_files

    model = load_model(args.model)
    files, exclusions = find_files(args.paths, images=isinstance(model.source, ImageLoader))
    table, failures = predict_files(
        model, files, args.fs, args.metadata, bool(args.maps), args.channels, args.jobs
    )
    if args.maps:
        from shmlib.cli.damage_maps import write_damage_maps

        readable_files = [path for path in files if path not in failures]
        write_damage_maps(model, readable_files, args.maps, args.map_label, args.jobs)
    notes = format_exclusions(exclusions)
    if args.metadata and not model.needs_temperature:
        notes.append("--metadata is not used, as this model does not correct for temperature.")
    if not model.supported:
        notes.append("This model's study did not support it: see the verdict in its report.")
    print(format_csv(table, float_format="%.4f"), end="")
    return log_problems(notes, failures)
