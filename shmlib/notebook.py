"""The helpers that notebooks import: initialisation, caching, cross-validation and display."""

# The imports are this module's interface.
# ruff: noqa: F401
from collections.abc import Callable, Mapping
from typing import Any

from shmlib.cache import call_cached, fit_cached, set_cache_directory
from shmlib.evaluation.comparison import build_plain_baseline, compare_methods
from shmlib.evaluation.scores import compute_class_metrics, compute_confusion_matrix
from shmlib.evaluation.splits import (
    assign_time_blocks,
    cross_predict,
    fit_folds,
    make_group_folds,
    make_random_folds,
    predict_folds,
)
from shmlib.parallel import map_parallel
from shmlib.pipeline.config import (
    Settings,
    find_project_root,
    get_cache_directory,
    load_params,
    read_pins,
)
from shmlib.pipeline.environment import configure_tensorflow
from shmlib.pipeline.exercises import check_answer
from shmlib.pipeline.report import Report, display_markdown, load_published_table


def initialize_notebook(
    name: str, overrides: Mapping[str, Any], data: str | Callable[[Settings], str] = "simulated"
) -> tuple[Settings, Report]:
    """Load the settings, enable the fit cache and create the notebook's report.

    Parameters
    ----------
    name : str
        The notebook's path below `notebooks/`, without the suffix.
    overrides : mapping
        Values that replace those of `params.yaml`, such as ``{"som.steps": 500}``.
    data : {"simulated", "measured"} or callable
        The origin of the data, or a function of the settings that returns it.

    Returns
    -------
    params : Settings
        The settings of the selected profile.
    report : Report
        Saves and displays the notebook's results.
    """
    configure_tensorflow()
    params = load_params(overrides)
    directory = get_cache_directory(params.profile, measured=name.startswith("measured/"))
    set_cache_directory(directory, read_pins())
    return params, Report(name, data(params) if callable(data) else data)
