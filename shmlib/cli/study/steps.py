"""The steps of a study, in the order in which the `your_data` notebook runs them."""

from dataclasses import replace
from typing import Any

from joblib import parallel_config
from sklearn.base import clone

from shmlib.arrays import FloatArray
from shmlib.cli.batch import configure_file_jobs
from shmlib.cli.saved_model.model import FeatureModel, StudyModel
from shmlib.cli.study.comparison import Comparison, compare_candidates
from shmlib.cli.study.dataset import Dataset
from shmlib.cli.study.detection import Detection
from shmlib.cli.study.extraction import Features, extract_features
from shmlib.cli.study.groups import get_time_axis
from shmlib.cli.study.methods import (
    IMAGE_METHODS,
    METHODS,
    RECORD_METHODS,
    build_classifier,
    choose_methods,
)
from shmlib.evaluation.audit_results import Audit
from shmlib.evaluation.onsets import run_onset_test
from shmlib.evaluation.permutation import run_permutation_test
from shmlib.progress import log_step

MAX_PERMUTATION_FILES = 600  # the test is as valid on a sample, and faster
_CLASSIFIER_FALSE_ALARM_RATE = 0.02  # of the novelty check that accompanies a classifier


class Study:
    """The methods that suit a dataset, their features, and the steps that evaluate and fit them.

    Construction extracts the features. With several labels, call `compare_methods` and then
    `audit_comparison`; with one, evaluate the result of `build_detection`. `fit_model` comes last.

    Parameters
    ----------
    dataset : Dataset

    Attributes
    ----------
    methods : list of str
        The keys of `METHODS` that are evaluated.
    fast_methods : list of str
        Those that can be refitted a hundred times, or else the one that the user selected.
    features : dict of Features
        By kind. It is empty if the dataset is not sufficient.
    lacks_resonance : bool
        Whether the modal method was dropped because the records show no resonance.

    Raises
    ------
    ValueError
        If the setting `method` does not suit the files.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.settings = dataset, dataset.settings
        available = IMAGE_METHODS if dataset.has_images else RECORD_METHODS
        self.methods = choose_methods(available, self.settings.method)
        if dataset.is_single_label:
            self.methods = [name for name in self.methods if METHODS[name].is_fast]
        self._novelty_kinds = ["surface"] if dataset.has_images else ["spectrum", "shape"]
        self.features: dict[str, Features] = {}
        self.lacks_resonance = False
        if dataset.is_sufficient:
            self._extract_features()
        self.fast_methods = [name for name in self.methods if METHODS[name].is_fast] or self.methods

    def compare_methods(self) -> Comparison:
        """Score every method, and the selection among them, by nested cross-validation."""
        dataset, settings = self.dataset, self.settings
        log_step(f"Comparing {', '.join(self.methods)} in {len(dataset.folds)} folds")
        candidates = {name: self._build_candidate(name) for name in self.methods}
        splits = dataset.labels, dataset.groups, dataset.folds
        # Threads, because each process would load TensorFlow and copy all the features.
        with parallel_config(n_jobs=settings.n_jobs):
            return compare_candidates(
                candidates, self.fast_methods, *splits, settings.inner_folds, settings.seed
            )

    def audit_comparison(self, comparison: Comparison) -> Audit:
        """Test `comparison` as `shmlib.audit` does, refitting `fast_methods` to permuted labels."""
        dataset, settings = self.dataset, self.settings
        log_step("Running the permutation test")
        candidates = map(self._build_candidate, self.fast_methods)
        with configure_file_jobs(len(dataset.files), settings.n_jobs):
            test = run_permutation_test(
                [(model, by_fold[-1]) for model, by_fold in candidates],
                dataset.labels,
                dataset.groups,
                settings.folds,
                settings.permutations,
                settings.seed,
                max_rows=MAX_PERMUTATION_FILES,
            )
        result = Audit(None, comparison.score, None, test, dataset.counts.independent.to_dict())
        if not result.is_above_chance:
            return result
        method = max(self.fast_methods, key=lambda name: comparison.scores[name].value)
        model, by_fold = self._build_candidate(method)
        units, times = get_time_axis(dataset.files, dataset.groups, dataset.group_unit)
        arguments = dataset.labels, units, times, comparison.scores[method]
        onsets = run_onset_test(model, by_fold[-1], *arguments, settings.folds, settings.seed)
        return replace(result, onsets=onsets)

    def build_detection(self, method: str | None = None) -> Detection:
        """Return the novelty check. It also monitors the modes, and the features of `method`."""
        kinds = [*self._novelty_kinds, "modes"]
        if method:
            kinds.append(METHODS[method].feature_kind)
        features = {kind: values for kind, values in self.features.items() if kind in kinds}
        if self.dataset.is_single_label:
            return Detection(self.dataset, features, self.settings.false_alarm_rate)
        return Detection(self.dataset, features, _CLASSIFIER_FALSE_ALARM_RATE)

    def fit_model(self, method: str | None, supported: bool) -> StudyModel:
        """Fit the novelty detectors, and the classifier of `method` if any, to all the files.

        The model records `supported`: whether the study showed that it is better than chance.
        """
        dataset, classifier = self.dataset, None
        log_step("Fitting the model to all the files")
        if method:
            model, by_fold = self._build_candidate(method)
            extractor = self.features[METHODS[method].feature_kind].extractors[-1]
            classifier = FeatureModel(extractor, clone(model).fit(by_fold[-1], dataset.labels))
        with configure_file_jobs(len(dataset.files), self.settings.n_jobs):
            detectors = self.build_detection(method).fit_detectors()
        name = method or "novelty"
        return StudyModel(
            dataset.source, name, dataset.label_names, classifier, detectors, supported
        )

    def _extract_features(self) -> None:
        dataset = self.dataset
        log_step("Computing features")
        kinds = [*self._novelty_kinds, *(METHODS[name].feature_kind for name in self.methods)]
        with configure_file_jobs(len(dataset.files), self.settings.n_jobs):
            self.features = extract_features(dataset, kinds)
        if len(dataset.cache.records) < len(dataset.files):
            dataset.cache.disable_caching()  # large records need the memory for the later steps
        self.lacks_resonance = "modal" in self.methods and "modes" not in self.features
        if self.lacks_resonance:
            if self.settings.method:
                raise ValueError("The modal method needs a resonance, and these records show none.")
            self.methods.remove("modal")

    def _build_candidate(self, name: str) -> tuple[Any, list[FloatArray]]:
        """Return the unfitted classifier of the method `name`, and its features for each fold."""
        model = build_classifier(name, self.settings.seed, self.dataset.has_temperature)
        return model, self.features[METHODS[name].feature_kind].by_fold
