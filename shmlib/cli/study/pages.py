"""The text, tables and figures that the `your_data` notebook shows."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from shmlib.cli.saved_model.loaders import SignalLoader
from shmlib.cli.study.caveats import list_cautions, list_findings
from shmlib.cli.study.comparison import Comparison
from shmlib.cli.study.dataset import Dataset
from shmlib.cli.study.detection import Detection
from shmlib.cli.study.methods import METHODS
from shmlib.cli.study.steps import MAX_PERMUTATION_FILES, Study
from shmlib.cli.study.verdict import Verdict
from shmlib.evaluation.permutation import PermutationTest
from shmlib.evaluation.scores import compute_confusion_matrix
from shmlib.formatting import escape_markdown, format_truncated_list
from shmlib.pipeline.report import Report, display_markdown
from shmlib.plots.charts import (
    draw_heatmap,
    draw_score_bars,
    escape_mathtext,
    format_accuracy_axis,
    show_image,
)
from shmlib.plots.style import GREY, RED

_GALLERY_COLUMNS = 6
_FEATURE_DESCRIPTIONS = {
    "spectrum": "the power spectral density of each channel",
    "shape": "the same spectra, normalised so that the RMS amplitude has no effect",
    "modes": "the natural frequencies and mode shapes",
    "peaks": "the FFT peaks",
    "surface": "dark paths and grey-level statistics",
    "texture": "the GLCM texture features",
}


def show_checks(report: Report, study: Study) -> None:
    """Show what was read, the counts by label, and the findings of the checks."""
    dataset, path = study.dataset, Path(study.settings.folder)
    files, source, unit = dataset.files, dataset.source, dataset.group_unit
    if isinstance(source, SignalLoader):
        shortest, longest = files.length.min(), files.length.max()
        lengths = f"{shortest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
        channels = [
            f"{name} ({symbol})" if symbol and symbol not in name else name
            for name, symbol in zip(source.channels, source.units or [], strict=True)
        ]
        content = (
            f"records of {lengths} samples at {source.fs:g} Hz, with the channels "
            f"{escape_markdown(format_truncated_list(channels, 16))}"
        )
    else:
        content = f"images, typically {source.side} pixels on their shorter side"
    display_markdown(f"The study uses {len(files):,} {content}, from {escape_markdown(str(path))}.")
    counts = dataset.counts.rename(columns={"independent": f"independent {unit}"})
    report.add_table(counts.rename_axis("label"), "labels", "The amount of data for each label.")
    findings = list_findings(study)
    bullets = "\n".join(f"- {escape_markdown(text)}" for text in findings)
    display_markdown(bullets or "Every file was used, and the checks found nothing wrong.")
    if dataset.exclusions:
        reasons = pd.Series(dataset.exclusions, name="reason").rename_axis("file")
        report.save_table(reasons.to_frame(), "left_out")
        display_markdown("`left_out.csv` lists every file that was not used.")
    title = f"A study of {path.name or path.resolve().name}"
    report.add_metrics(title=title, files=len(files), split_by=unit, findings=findings)


def show_spectra(report: Report, study: Study) -> None:
    """Plot the mean power spectral density of each label."""
    display_markdown("## The spectra")
    dataset, spectra = study.dataset, study.features["spectrum"]
    figure, ax = plt.subplots()
    for name in dataset.label_names:
        mean = spectra.by_fold[-1][dataset.labels == name].mean(axis=(0, 1))
        ax.plot(spectra.extractors[-1].frequencies.mean(axis=1), mean)
    ax.set(xlabel="Frequency (Hz)", ylabel="log₁₀ PSD")
    figure.legend(ax.lines, map(escape_mathtext, dataset.label_names), loc="outside right center")
    caption = "The power spectral density (PSD) of each label, averaged over files and channels."
    report.add_figure(figure, "spectra", caption)


def show_comparison(report: Report, dataset: Dataset, comparison: Comparison) -> None:
    """Show each method's held-out score and the confusion matrix, and save the predictions."""
    unit, names = dataset.group_unit, dataset.label_names
    display_markdown(
        f"## The held-out score\n\nThe cross-validation holds out whole {unit}, and every step "
        "that learns from data is fitted without them."
    )
    if len(comparison.scores) > 1:
        display_markdown(
            "The highest score in the table is biased upwards by its selection, so the verdict "
            "does not quote it. Each fold selects a method from its training files alone (nested "
            "cross-validation), and the verdict scores the predictions of those methods."
        )
    table = pd.DataFrame({"held out": comparison.scores}).rename_axis("method")
    table["chosen in folds"] = [comparison.selected_methods.count(name) for name in table.index]
    table["what it is"] = [METHODS[name].summary for name in table.index]
    caption = f"Balanced accuracy on held-out {unit}, with its 95% confidence interval."
    report.add_table(table, "methods", caption)
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, max(3.4, 0.4 * len(names))))
    draw_score_bars(left, table[["held out"]], chance=comparison.score.chance)
    draw_heatmap(right, compute_confusion_matrix(dataset.labels, comparison.predicted, names))
    plt.setp(right.get_xticklabels(), rotation=30, ha="right")
    caption = (
        "Left: the score of each method, with the chance level dotted. Right: the confusion matrix "
        "of the methods that the folds selected."
    )
    report.add_figure(figure, "methods", caption)
    predictions = dataset.files[["file", "label"]].assign(predicted=comparison.predicted)
    report.save_table(predictions.set_index("file"), "predictions")
    report.add_metrics(
        held_out=comparison.score, methods=comparison.scores, method=comparison.best_method
    )


def show_gallery(report: Report, dataset: Dataset, comparison: Comparison) -> None:
    """Show a sample of correctly and of wrongly classified images, with the labels in turn."""
    files = dataset.files.assign(predicted=comparison.predicted).sample(frac=1, random_state=0)
    files = files.iloc[np.argsort(files.groupby("label").cumcount(), kind="stable")]
    is_correct = files.label == files.predicted
    figure, axes = plt.subplots(2, _GALLERY_COLUMNS, figsize=(11, 4.5))
    for ax in axes.flat:
        ax.set_axis_off()
    for row, subset in zip(axes, [files[is_correct], files[~is_correct]], strict=True):
        for ax, file in zip(row, subset.itertuples(), strict=False):
            error = "" if file.label == file.predicted else f"\npredicted {file.predicted}"
            show_image(ax, dataset.source.load(file.path), escape_mathtext(file.label + error))
    caption = f"Top: correctly classified images. Bottom: errors ({sum(~is_correct)} in all)."
    report.add_figure(figure, "gallery", caption)


def show_permutation_test(report: Report, study: Study, test: PermutationTest) -> None:
    """Plot the null distribution of the score, and the observed score."""
    display_markdown(
        "## The permutation test\n\nCould the score have arisen by chance? We permute the labels "
        f"between {study.dataset.group_unit} and refit "
        f"{' and '.join(f'`{name}`' for name in study.fast_methods)} each time, on at most "
        f"{MAX_PERMUTATION_FILES} files. The p-value is the fraction of permutations, the true "
        "labels included, that score at least as well as the true labels."
    )
    figure, ax = plt.subplots(figsize=(7, 2.6))
    ax.hist(100 * np.array(test.shuffled), 50, range=(0, 100), color=GREY, label="permuted labels")
    ax.axvline(100 * test.observed, color=RED, label="true labels")
    ax.set(xlabel="Best held-out balanced accuracy (%)", ylabel="Permutations")
    figure.legend(loc="outside right center")
    caption = f"The null distribution of the score, from {len(test.shuffled)} permutations."
    report.add_figure(figure, "permutations", caption)
    report.add_metrics(p_value=test.p_value, placebo=np.mean(test.shuffled))


def show_detection(detection: Detection) -> None:
    """State which features the novelty check monitors, and its false alarm rate."""
    features = "; ".join(_FEATURE_DESCRIPTIONS[kind] for kind in detection.features)
    rate = max(detection.false_alarm_rate, 1 / (len(detection.dataset.files) + 1))
    display_markdown(
        f"## The novelty check\n\nIt monitors these features: {features}. A file is novel if its "
        "distance from the training files exceeds a limit. The limit is calibrated for a false "
        f"alarm rate of {rate:.1%}, on the distances of the training files when their group is "
        "held out."
    )


def show_sensitivity(report: Report, detection_rates: pd.Series) -> None:
    """Plot and save the detection rate by kind and size of the injected change."""
    table = detection_rates.rename_axis(["change", "size"]).to_frame("flagged")
    report.save_table(table, "sensitivity")
    figure, axes = plt.subplots(1, 2, figsize=(9, 3), sharey=True)
    for ax, (change, rates) in zip(axes, detection_rates.groupby(level=0), strict=True):
        sizes = [f"{100 * size:g}" for size in rates.index.get_level_values(1)]
        ax.plot(sizes, rates.to_numpy(), "o-")
        ax.set(xlabel=f"{str(change).capitalize()} by (%)", ylim=(-0.03, 1.03))
    format_accuracy_axis(axes[0], label="Detection rate")
    caption = (
        "The detection rate of changes injected into held-out healthy files. Damage that shifts "
        "only some natural frequencies must shift them further to be detected."
    )
    report.add_figure(figure, "sensitivity", caption, data="measured files with simulated changes")


def report_verdict(report: Report, dataset: Dataset, verdict: Verdict) -> str:
    """Add `verdict` and the dataset's cautions to the metrics, and return both as Markdown."""
    cautions, summary = list_cautions(dataset), verdict.text.replace("**", "")
    report.add_metrics(verdict=verdict.outcome, summary=summary, cautions=cautions)
    return "\n\n".join([verdict.text, *(f"**Caution.** {text}" for text in cautions)])
