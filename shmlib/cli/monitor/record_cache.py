"""The modes of each record, identified once and cached in the output directory."""

import json
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from shmlib.dependencies import hash_sources
from shmlib.io.notes import AmbiguousDateNote

type Summary = dict[str, Any]


def summarise_records(
    paths: list[Path],
    cache_path: Path,
    fs: float | None,
    channels: list[str] | None,
    n_jobs: int | None,
) -> tuple[dict[Path, Summary], dict[Path, str]]:
    """Identify the records that are new or changed, and take the others from the cache.

    A missing or damaged cache, or one of other options or other code, is ignored.

    Returns
    -------
    summaries : dict of Path to dict
        `channels`, `rms`, `start`, `start_text`, `notes`, `frequencies`, `harmonic`, and the `real`
        and `imaginary` parts of the shapes, as JSON values.
    failures : dict of Path to str
        An error message for each other file.
    """
    key = [hash_sources([__name__]), version("numpy"), version("scipy"), fs, channels]
    cached: dict[str, Summary] = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        content = json.loads(cache_path.read_bytes())
        cached = dict(content["records"]) if content["key"] == key else {}
    # The stamps are taken first, so that a file that grows meanwhile is identified again next time.
    stamps = {path: _stamp_file(path) for path in paths}
    failures: dict[Path, str] = {}
    if changed := [path for path in paths if stamps[path] not in cached]:
        from shmlib.cli.modes.analysis import analyse_files

        analyses, failures = analyse_files(changed, fs, channels, n_jobs=n_jobs)
        for analysis in analyses:
            cached[stamps[Path(analysis.name)]] = {
                "channels": analysis.channels,
                "rms": analysis.rms.tolist(),
                "start": analysis.start,
                "start_text": analysis.start_text,
                "notes": [
                    note for note in analysis.notes if not isinstance(note, AmbiguousDateNote)
                ],
                "frequencies": analysis.modes.frequencies.tolist(),
                # A suspected harmonic counts too: it would seem a lost mode when its machine stops.
                "harmonic": ["harmonic" in reason for reason in analysis.modes.reason],
                "real": analysis.modes.shapes.real.tolist(),
                "imaginary": analysis.modes.shapes.imag.tolist(),
            }
        records = {stamp: cached[stamp] for stamp in stamps.values() if stamp in cached}
        cache_path.write_text(json.dumps({"key": key, "records": records}), encoding="utf-8")
    return {path: cached[stamps[path]] for path in paths if path not in failures}, failures


def _stamp_file(path: Path) -> str:
    """Return text that changes with the file, even if its modification time is preserved."""
    statuses = [part.stat() for part in ([path] if path.is_file() else sorted(path.iterdir()))]
    return str(
        [path.name, *((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in statuses)]
    )
