"""The caveats of a study: settings that had no effect, and other explanations of a good score."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from shmlib.cli.study.dataset import Dataset
from shmlib.cli.study.groups import get_start_times
from shmlib.cli.study.steps import Study
from shmlib.evaluation.scores import Score, balanced_score
from shmlib.evaluation.splits import cross_predict
from shmlib.formatting import escape_markdown
from shmlib.io.directories import RoutineExclusion
from shmlib.monitoring.compensation import TemperatureCorrection

_CONFOUNDER_MARGIN = 0.05  # by which the lower confidence limit must exceed chance (empirical)


def list_findings(study: Study) -> list[str]:
    """Return the dataset's findings, and a sentence for each setting or input without effect."""
    dataset, settings = study.dataset, study.settings
    findings, has_modes = list(dataset.findings), "modes" in study.features
    if not dataset.is_sufficient:
        return findings
    if study.lacks_resonance:
        findings.append("The records show no resonance, so the modal method is left out.")
    if (settings.fs or settings.channels) and dataset.has_images:
        findings.append("The sampling rate and channels are not used, as these are images.")
    if settings.method and not study.methods:
        findings.append(f"The method {settings.method} is not used: it needs two labels.")
    if settings.in_line and not (dataset.is_single_label and has_modes):
        findings.append("in_line is not used: it is for the modal detector of a single label.")
    if len(dataset.folds) < settings.folds:
        findings.append(
            f"There are {len(dataset.folds)} folds and not {settings.folds}, as a label "
            f"has no more {dataset.group_unit}."
        )
    min_rate = 1 / (len(dataset.files) + 1)
    if dataset.is_single_label and settings.false_alarm_rate < min_rate:
        findings.append(
            f"With {len(dataset.files)} files, the lowest attainable false alarm rate is "
            f"{min_rate:.1%}, although false_alarm_rate is {settings.false_alarm_rate:.1%}."
        )
    if dataset.has_temperature and not has_modes:
        findings.append(
            "The temperatures are not used: only the modal method compensates for them."
        )
    elif dataset.has_temperature:
        rows = np.c_[dataset.files.temperature, np.ones(len(dataset.files))]
        has_slope, has_frost_slope = TemperatureCorrection().fit(rows, dataset.labels).identifiable_
        if not has_slope:
            findings.append("The temperatures vary too little within a label to fit their effect.")
        elif not has_frost_slope:
            findings.append("Too few records were taken below 0 °C to fit the effect of frost.")
    return findings


def find_confounders(dataset: Dataset) -> dict[str, Score]:
    """Return the score of each file property from which alone a small tree predicts the label."""
    if not dataset.is_sufficient or dataset.is_single_label:
        return {}
    tree = DecisionTreeClassifier(
        max_leaf_nodes=2 * len(dataset.label_names), class_weight="balanced", random_state=0
    )
    scores = {}
    for name, values in dataset.confounders.items():
        predicted = cross_predict(tree, values.to_numpy(float), dataset.labels, dataset.folds)
        score = balanced_score(dataset.labels, predicted, dataset.groups)
        if score.low > score.chance + _CONFOUNDER_MARGIN:
            scores[name] = score
    return scores


def list_cautions(dataset: Dataset) -> list[str]:
    """Return the other explanations of a good score, which the reader must rule out."""
    cautions = [
        f"The label can be predicted from the {name} alone, with a balanced accuracy of {score}. "
        "The model may depend on how the data was recorded rather than on the structure."
        for name, score in find_confounders(dataset).items()
    ]
    used_directories = {name.partition("/")[0] for name in dataset.files.file}
    excluded_directories = {
        name.partition("/")[0]
        for name, reason in dataset.exclusions.items()
        if "/" in name and not isinstance(reason, RoutineExclusion)
    }
    for name in sorted(excluded_directories - used_directories):
        cautions.append(f"No file in {escape_markdown(name)} could be used, so it is not a label.")
    if not dataset.is_single_label and (times := get_start_times(dataset.files)) is not None:
        labels_by_time = dataset.files.label[times.sort_values().index]
        if (labels_by_time != labels_by_time.shift()).sum() == len(dataset.label_names):
            cautions.append(
                "Each label was recorded in a single period, so anything else that changed at once "
                "between the periods, such as a remounted sensor, would separate the labels too."
            )
    if dataset.settings.note:
        cautions.append(escape_markdown(dataset.settings.note))
    return cautions
