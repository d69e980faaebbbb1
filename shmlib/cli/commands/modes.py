"""Identify each record's natural frequencies, damping ratios and mode shapes, as CSV."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from shmlib.cli.commands import add_jobs_option, add_record_options, log_problems, parse_names


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write a report")
    parser.add_argument("--band", type=float, nargs=2, metavar=("LOW", "HIGH"), help="in Hz")
    parser.add_argument(
        "--merge", action="store_true", help="merge the records, as set-ups, into global shapes"
    )
    parser.add_argument(
        "--geometry",
        type=Path,
        metavar="DIR",
        help="tables of nodes, lines and channels, to draw the shapes on; implies --merge",
    )
    parser.add_argument(
        "--references",
        type=parse_names,
        action="extend",
        metavar="A,B",
        help="the names, or numbers from 1, of the channels that do not rove; implies --merge",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster")
    add_record_options(parser)
    add_jobs_option(parser)


def run_command(args: Namespace) -> int:
    from shmlib.cli.modes import global_shapes, report
    from shmlib.cli.modes.analysis import analyse_files
    from shmlib.cli.output_directory import OutputDirectory
    from shmlib.cli.tables import format_csv
    from shmlib.formatting import format_exclusions, format_notes
    from shmlib.io.directories import find_files
    from shmlib.io.geometry import read_geometry
    from shmlib.parallel import use_cluster

    should_merge = bool(args.merge or args.geometry or args.references)
    if should_merge and not args.out:
        raise ValueError("--merge, --geometry and --references need --out DIR for the shapes.")
    files, exclusions = find_files(args.paths, images=False)
    if geometry := args.geometry and read_geometry(args.geometry):
        geometry_paths = {path.resolve() for path in geometry.paths}
        files = [path for path in files if path.resolve() not in geometry_paths]
    names = report.OUTPUT_FILES + (global_shapes.OUTPUT_FILES if should_merge else [])
    output = OutputDirectory(args.out, "modes", names) if args.out else None
    use_cluster(args.scheduler)
    plot_count = report.MAX_PLOTTED_RECORDS if output else 0
    analyses, failures = analyse_files(
        files, args.fs, args.channels, args.band, plot_count, args.jobs
    )
    table = report.build_mode_table(analyses)
    merged = None
    if should_merge and analyses:
        try:
            merged = global_shapes.merge_analyses(analyses, table, geometry, args.references)
        except ValueError:
            log_problems([], failures)  # an unreadable record may be the cause
            raise
        table = merged.mode_table
    print(format_csv(table), end="")
    notes = format_exclusions(exclusions)
    notes += format_notes({analysis.name: analysis.notes for analysis in analyses})
    notes += merged.notes if merged else []
    if output and analyses:
        with output.stage_result() as directory:
            if merged:
                global_shapes.write_tables(directory, merged)
            section = global_shapes.build_section(merged) if merged else None
            report.write_result(directory, analyses, table, [*notes, *failures.values()], section)
    return log_problems(notes, failures)
