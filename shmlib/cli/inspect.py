"""`shmlib inspect`: what was read from a file."""

from pathlib import Path
from typing import Any

import numpy as np

from shmlib.io.images import is_image, read_image
from shmlib.io.records import load_record
from shmlib.io.tables import format_start

_MAX_LISTED_GAPS = 10


def summarise_file(path: Path, fs: float | None, channels: list[str] | None) -> dict[str, Any]:
    """Return what `shmlib inspect --json` prints for a record or an image.

    Parameters
    ----------
    path : Path
    fs : float or None
        The sampling rate in Hz, if the file lacks one.
    channels : list of str or None
        The channels to read, by default all.

    Returns
    -------
    summary : dict
        The size, and the statistics of the grey levels or of each channel's finite samples.
    """
    if is_image(path):
        image = read_image(path)
        return {
            "height": image.shape[0],
            "width": image.shape[1],
            "mean": image.mean(),
            "std": image.std(),
        }
    record = load_record(path, fs, channels=channels)
    finite_samples = [column[np.isfinite(column)] for column in record.values.T]
    return {
        "samples": len(record.values),
        "fs": record.fs,
        "start": format_start(record.start) if record.start else None,
        "channels": record.channels,
        "units": list(record.units),
        "mean": [float(x.mean()) if len(x) else None for x in finite_samples],
        "std": [float(x.std()) if len(x) else None for x in finite_samples],
        "missing": [len(record.values) - len(x) for x in finite_samples],
        "gaps": [{"before_sample": sample, "seconds": seconds} for sample, seconds in record.gaps],
        "notes": list(record.notes),
    }


def format_summary(summary: dict[str, Any]) -> str:
    """Format the result of `summarise_file` as text."""
    if "samples" not in summary:
        return "{width} x {height} pixels; grey mean {mean:.1f}, std {std:.1f}".format(**summary)
    width = max(map(len, ["channel", *summary["channels"]]))
    start = f", from {summary['start']}" if summary["start"] else ""
    lines = [
        f"{summary['samples']} samples at {summary['fs']:.6g} Hz{start}",
        f"{'channel':{width}} {'mean':>12} {'std':>12} {'missing':>8}  unit",
    ]
    for name, mean, std, missing, unit in zip(
        *(summary[k] for k in ("channels", "mean", "std", "missing", "units")), strict=True
    ):
        numbers = " ".join(f"{np.nan if value is None else value:12.6g}" for value in (mean, std))
        lines.append(f"{name:{width}} {numbers} {missing:8}  {unit}".rstrip())
    gaps = summary["gaps"]
    for gap in gaps[:_MAX_LISTED_GAPS]:
        lines.append("Gap of {seconds:.6g} s before sample {before_sample}.".format(**gap))
    if len(gaps) > _MAX_LISTED_GAPS:
        lines.append(f"... and {len(gaps) - _MAX_LISTED_GAPS} more gaps.")
    return "\n".join(lines + summary["notes"])
