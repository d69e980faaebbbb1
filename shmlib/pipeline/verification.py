"""Compare the metrics of a rerun with the committed ones."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_TOLERANCE = 0.03  # an allowance for numerical differences between platforms
_RULE = "within 3 points, or inside the committed 95% confidence interval"
_MAX_LISTED_FAILURES = 20
_VERDICTS = ("verdict", "time test")  # keys of results that must be equal
_BARE_SCORES = ("reproduced", "placebo")  # keys of accuracies that have no confidence interval


def load_committed_metrics(root: Path, paths: list[Path]) -> dict[Path, Any]:
    """Load metrics from git's HEAD, so that a rerun is not compared with an earlier rerun.

    Parameters
    ----------
    root : Path
        The working copy.
    paths : list of Path
        Files named `metrics.json`. One that git does not have is read from disk.

    Returns
    -------
    metrics : dict
        The content of each path.
    """
    metrics = {}
    for path in paths:
        text = path.read_bytes()
        if (root / ".git").exists():
            command = ["git", "show", f"HEAD:{path.relative_to(root).as_posix()}"]
            text = subprocess.run(command, cwd=root, capture_output=True).stdout or text
        metrics[path] = json.loads(text)
    return metrics


def _compare_metrics(expected: Any, actual: Any, name: str) -> Iterator[tuple[str, Any, Any, bool]]:
    """Yield the name, expected value, actual value and agreement of every verdict and score."""
    key = name.rpartition("/")[2]
    children = actual if isinstance(actual, dict) else {}
    if isinstance(expected, dict) and {"value", "low", "high"} <= expected.keys():
        value = children.get("value")
        low = min(expected["low"], expected["value"] - _TOLERANCE)
        high = max(expected["high"], expected["value"] + _TOLERANCE)
        yield name, expected["value"], value, value is not None and low <= value <= high
    elif isinstance(expected, dict):
        for child, item in expected.items():
            yield from _compare_metrics(item, children.get(child), f"{name}/{child}")
    elif key in _VERDICTS:
        yield name, expected, actual, expected == actual
    elif key in _BARE_SCORES and isinstance(expected, float):
        is_close = isinstance(actual, float) and abs(actual - expected) <= _TOLERANCE
        yield name, expected, actual, is_close


def verify_metrics(expected_metrics: dict[Path, Any]) -> str:
    """Verify that the files on disk reproduce the expected verdicts and scores.

    Parameters
    ----------
    expected_metrics : dict
        From `load_committed_metrics`.

    Returns
    -------
    summary : str
        A sentence that counts the reproduced results.

    Raises
    ------
    RuntimeError
        If any result is not reproduced. The message lists those results.
    """
    results = [
        result
        for path, expected in expected_metrics.items()
        for result in _compare_metrics(expected, json.loads(path.read_bytes()), path.parent.name)
    ]
    if not results:
        return "There were no earlier results to compare with."
    failed = [f"  {name}: {old} before, {new} now" for name, old, new, same in results if not same]
    if failed:
        raise RuntimeError(
            f"Not reproduced: {len(failed)} of {len(results)} results.\n"
            + "\n".join(failed[:_MAX_LISTED_FAILURES])
            + f"\nA verdict must be the same, and a score {_RULE}."
        )
    verdict_count = sum(name.rpartition("/")[2] in _VERDICTS for name, *_ in results)
    equal_count = sum(old == new for _, old, new, _ in results) - verdict_count
    return (
        f"Reproduced: all {verdict_count} verdicts are the same, and all "
        f"{len(results) - verdict_count} scores lie {_RULE} ({equal_count} are equal)."
    )
