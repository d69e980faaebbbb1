"""Rerun a pipeline, and verify its results against the committed ones."""

import shutil

from shmlib.pipeline.config import find_project_root, get_cache_directory, load_params
from shmlib.pipeline.results_page import update_readme
from shmlib.pipeline.scorecard import PAPER_SCALE, read_scorecard, write_scorecard
from shmlib.pipeline.stages import rerun_main_pipeline, run_pipeline
from shmlib.pipeline.verification import load_committed_metrics, verify_metrics


def reproduce_pipeline(pipeline: str) -> None:
    """Clear the fit cache and run every stage, whatever the lock file says.

    Parameters
    ----------
    pipeline : {"dvc.yaml", "measured/dvc.yaml"}
        The pipeline's file.

    Raises
    ------
    RuntimeError
        If a stage fails or, at the standard profile, a result is not reproduced.
    """
    root, profile, measured = find_project_root(), load_params().profile, pipeline != "dvc.yaml"
    paths = sorted((root / "reports").rglob("metrics.json"))
    recomputed = [path for path in paths if (path.parts[-3] == "measured") == measured]
    expected_metrics = load_committed_metrics(root, recomputed)
    shutil.rmtree(get_cache_directory(profile, measured), ignore_errors=True)
    if measured:
        run_pipeline(root, pipeline, "--force")
    else:
        rerun_main_pipeline(root)
    if profile != "standard":
        print(f"The results are in runs/{profile}/.")
        return
    if not measured:
        update_readme(root)
    print(verify_metrics(expected_metrics))


def reproduce_paper_scale() -> None:
    """Run the headline stages that have not finished yet, and save their scorecard."""
    root = find_project_root()
    run_pipeline(root, "paper_scale/dvc.yaml")
    write_scorecard(read_scorecard(root / "runs" / "paper"), root / "reports" / PAPER_SCALE)
    update_readme(root)
    print(
        f"Wrote reports/{PAPER_SCALE}. "
        "To show it in the summary: dvc repro --force --single-item summary"
    )
