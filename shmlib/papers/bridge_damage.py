"""The bridge damage paper's feature pipeline, classifiers and evaluation protocols.

The paper standardises and denoises each record, extracts the FFT peaks of a sliding window, and
classifies each window. A *row* is the feature vector of one window. A typical notebook runs::

    split = make_paper_split(load_beam(params), params)
    model = build_paper_model("CNN", params, epochs)
    scores = split.score_model(fit_cached(model, split.train.features, split.train.state))
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from shmlib.arrays import Array, FloatArray
from shmlib.cache import call_cached
from shmlib.datasets.beam import BeamData
from shmlib.datasets.beam import load_beam as load_beam
from shmlib.evaluation.scores import balanced_score
from shmlib.models.networks import NetworkClassifier
from shmlib.parallel import map_parallel
from shmlib.pipeline.config import Settings
from shmlib.signal.denoising import estimate_noise_std, wavelet_denoise
from shmlib.signal.peaks import sliding_peaks
from shmlib.signal.spectra import log_psd
from shmlib.simulate.beam import FS, N_SAMPLES, SENSOR_NODES, STATES, simulate_beam
from shmlib.simulate.beam import LENGTH as LENGTH
from shmlib.simulate.beam import SPRING_NODE as SPRING_NODE

NETWORKS = ["CNN", "LSTM", "DAE"]
_WINDOW_SECONDS = 2  # the paper's window, 1,142 samples at 571 Hz
_BASELINE_SEGMENT_LENGTH = 256  # samples per Welch segment in `compute_plain_spectra`
# Maps a (time, channel) signal and a step in samples to one row of features per step.
Extractor = Callable[[FloatArray, int], FloatArray]


@dataclass(frozen=True)
class Rows:
    """Feature rows with their labels and groups. Index it like an array to select rows.

    Attributes
    ----------
    features : ndarray of shape (n_rows, n_features)
    state : ndarray of shape (n_rows,)
        The class label: the damage state of the row's record.
    record : ndarray of shape (n_rows,)
        The index of the row's record, which is the group for grouped cross-validation.
    """

    features: FloatArray
    state: Array
    record: Array

    @classmethod
    def from_records(cls, record_features: Sequence[FloatArray], states: ArrayLike) -> Rows:
        """Concatenate the rows of several records.

        Parameters
        ----------
        record_features : sequence of ndarray of shape (n_windows, ...)
            The features of each record. Each window's are flattened to float32.
        states : array-like of shape (n_records,)

        Returns
        -------
        rows : Rows

        Examples
        --------
        >>> Rows.from_records([np.zeros((2, 5)), np.ones((1, 5))], ["Normal", "Damage 1"]).record
        array([0, 0, 1])
        """
        record = np.repeat(np.arange(len(record_features)), list(map(len, record_features)))
        features = np.concatenate(record_features, dtype=np.float32).reshape(len(record), -1)
        return cls(features, np.asarray(states)[record], record)

    def __getitem__(self, index: Any) -> Rows:
        return Rows(self.features[index], self.state[index], self.record[index])

    def __len__(self) -> int:
        return len(self.state)


@dataclass(frozen=True)
class Split:
    """The paper's random split of rows, and a held-out set.

    Attributes
    ----------
    train, test : Rows
        Overlapping windows of the same records, so information leaks from one to the other.
    unseen : Rows
        Rows of records that contribute to neither `train` nor `test`.
    """

    train: Rows
    test: Rows
    unseen: Rows

    @classmethod
    def from_random_split(cls, rows: Rows, unseen: Rows, params: Settings) -> Split:
        """Split `rows` at random, by the settings `windows.test_share` and `windows.seed`."""
        test_size, seed = params.windows.test_share, params.windows.seed
        train, test = train_test_split(np.arange(len(rows)), test_size=test_size, random_state=seed)
        return cls(rows[train], rows[test], unseen)

    def score_model(self, fitted: Any) -> dict[str, Any]:
        """Score a classifier under both protocols.

        Parameters
        ----------
        fitted : classifier
            Fitted on `train`.

        Returns
        -------
        scores : dict
            "reproduced" is the accuracy on `test`. "held out" is the balanced accuracy on
            `unseen`, as a `Score` with a confidence interval over the records.
        """
        predicted = call_cached(fitted.predict, self.unseen.features)
        return {
            "reproduced": float(call_cached(fitted.score, self.test.features, self.test.state)),
            "held out": balanced_score(self.unseen.state, predicted, self.unseen.record),
        }


def select_paper_rows(records: FloatArray, level: Array, params: Settings) -> FloatArray:
    """Concatenate each class's records, and keep the first `windows.rows_per_class` samples.

    Parameters
    ----------
    records : ndarray of shape (n_records, n_samples, n_sensors)
    level : ndarray of shape (n_records,)
        The damage level of each record, an index into `STATES`.
    params : Settings

    Returns
    -------
    signals : ndarray of shape (n_classes, rows_per_class, n_sensors)

    Raises
    ------
    ValueError
        If a class would have no record left to hold out.
    """
    row_count = params.windows.rows_per_class
    record_count, class_size = ceil(row_count / N_SAMPLES), np.bincount(level).min()
    if record_count >= class_size:
        raise ValueError(
            f"windows.rows_per_class={row_count} would leave no record unseen: "
            f"expected at most {(class_size - 1) * N_SAMPLES}."
        )
    classes = (records[level == k][:record_count] for k in range(len(STATES)))
    return np.array([np.vstack(class_records)[:row_count] for class_records in classes])


def denoise_record(x: FloatArray, params: Settings, **overrides: Any) -> FloatArray:
    """Denoise a record by the paper's Equation 9, with its fixed wavelet threshold.

    The paper gives the threshold no unit. `windows.threshold_unit` selects the standard deviation
    of the "noise" or of the "signal".

    Parameters
    ----------
    x : ndarray of shape (n_samples, n_channels)
        A standardised signal.
    params : Settings
        Its `denoising` section holds the arguments of `wavelet_denoise`.
    **overrides
        Replace values of that section.

    Returns
    -------
    denoised : ndarray of the same shape as `x`

    Raises
    ------
    ValueError
        If `windows.threshold_unit` has another value.
    """
    unit = params.windows.threshold_unit
    if unit not in ("noise", "signal"):
        raise ValueError(f'windows.threshold_unit must be "noise" or "signal"; got {unit!r}.')
    scale = estimate_noise_std(x) if unit == "noise" else 1
    return scale * wavelet_denoise(x / scale, **(params.denoising | overrides))


def make_peak_extractor(params: Settings) -> Extractor:
    """Bind `sliding_peaks` to the beam's sampling rate and the `windows` settings.

    Returns
    -------
    extract : callable
        ``extract(x, step)`` gives the FFT peak frequencies of a window every `step` samples. It
        can be pickled, and so be part of a cache key.
    """
    return partial(_extract_peaks, _select_feature_settings(params))


def _extract_peaks(params: Settings, x: FloatArray, step: int) -> FloatArray:
    windows = params.windows
    return sliding_peaks(x, FS, windows.window, step, windows.n_peaks, windows.distinct)


def _select_feature_settings(params: Settings) -> Settings:
    """Keep the sections that features depend on, so that no other invalidates their cache."""
    return Settings(windows=params.windows, denoising=params.denoising)


def make_paper_split(
    beam: BeamData, params: Settings, extract: Extractor | None = None, raw: bool = False
) -> Split:
    """Standardise and denoise the records, extract their features, and split the rows.

    Parameters
    ----------
    beam : BeamData
        Records in order of damage level, as `load_beam` returns them.
    params : Settings
        Its `windows` and `denoising` sections are read.
    extract : callable, optional
        ``extract(x, step)`` gives the rows of a signal. The default is `make_peak_extractor`'s.
        The result is not cached if `extract` is a lambda or is defined in a notebook.
    raw : bool
        Whether to skip the denoising.

    Returns
    -------
    split : Split
        `train` and `test` come from `select_paper_rows`, and `unseen` from the other records.
    """
    if (window := params.windows.window) > N_SAMPLES:
        raise ValueError(f"windows.window={window} exceeds a record: expected 1 to {N_SAMPLES}.")
    extract = extract or make_peak_extractor(params)
    return call_cached(_compute_split, beam, _select_feature_settings(params), extract, raw)


def _compute_split(beam: BeamData, params: Settings, extract: Extractor, raw: bool) -> Split:
    signals = select_paper_rows(beam.acceleration, beam.level, params)
    scaler, windows = StandardScaler().fit(np.concatenate(signals)), params.windows

    def extract_rows(records: FloatArray, states: ArrayLike, step: int) -> Rows:
        def extract_features(x: FloatArray) -> FloatArray:
            scaled = scaler.transform(x)
            return extract(scaled if raw else denoise_record(scaled, params), step)

        return Rows.from_records(map_parallel(extract_features, records), states)

    index_in_class = np.arange(len(beam.level)) - np.searchsorted(beam.level, beam.level)
    is_unseen = index_in_class * N_SAMPLES >= windows.rows_per_class
    unseen = extract_rows(beam.acceleration[is_unseen], beam.state[is_unseen], windows.unseen_step)
    return Split.from_random_split(extract_rows(signals, STATES, windows.step), unseen, params)


def build_classifier(architecture: str, params: Settings, epochs: int) -> NetworkClassifier:
    """Build a network with the hyperparameters of the paper's Table 3.

    Parameters
    ----------
    architecture : {"CNN", "LSTM", "DAE"}
    params : Settings
        Its `networks` section is read.
    epochs : int
        The number of supervised training epochs.

    Returns
    -------
    classifier : NetworkClassifier
        Unfitted.
    """
    return NetworkClassifier(
        architecture,
        width=params.networks.width,
        epochs=epochs,
        pretrain_epochs=params.networks.pretrain_epochs,
        learning_rate=params.networks.learning_rate,
        batch_size=params.networks.batch_size,
        random_state=params.networks.seed,
    )


def build_paper_model(
    architecture: str, params: Settings, epochs: int, reducer: Any = None
) -> Pipeline:
    """Build the paper's pipeline: standardisation, dimensionality reduction and a network.

    Parameters
    ----------
    architecture, params, epochs
        As for `build_classifier`.
    reducer : transformer, optional
        Replaces the paper's PCA with `networks.components` components.

    Returns
    -------
    model : Pipeline
        Unfitted.
    """
    reducer = PCA(params.networks.components) if reducer is None else reducer
    return make_pipeline(StandardScaler(), reducer, build_classifier(architecture, params, epochs))


def run_sweep(
    score: Callable[[Any, str], dict[str, Any]],
    variants: Iterable[Any],
    names: Iterable[str],
    paper: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Score every combination of a variant and a network, in parallel.

    Parameters
    ----------
    score : callable
        ``score(variant, name)`` gives a dict of scores, such as that of `Split.score_model`.
    variants : iterable
        The values of the setting that is varied.
    names : iterable of str
        The networks.
    paper : DataFrame, optional
        The published scores, with a row per variant and a column per network.

    Returns
    -------
    table : DataFrame
        Indexed by (variant, name), with a column per score, after "published" if `paper` is given.
    """
    pairs = list(product(variants, names))
    index = pd.MultiIndex.from_tuples(pairs)
    table = pd.DataFrame(map_parallel(lambda pair: score(*pair), pairs), index)
    if paper is not None:
        table.insert(0, "published", paper.stack().reindex(index))
        table.index.names = [paper.index.name, "network"]
    return table


def _select_channels(sensor_count: int) -> Array:
    return np.arange(1, sensor_count + 1) * (len(SENSOR_NODES) + 1) // (sensor_count + 1) - 1


def select_sensor_nodes(sensor_count: int) -> Array:
    """Return the finite element nodes of `sensor_count` evenly spaced sensors of the beam."""
    return SENSOR_NODES[_select_channels(sensor_count)]


def degrade_record(
    noisy: FloatArray, clean: FloatArray, sensor_count: int, noise_factor: float
) -> FloatArray:
    """Reduce a record to fewer sensors, and scale its measurement noise.

    Parameters
    ----------
    noisy, clean : ndarray of shape (n_samples, n_sensors)
        The same record with and without noise.
    sensor_count : int
        The number of sensors to keep, at the nodes that `select_sensor_nodes` gives.
    noise_factor : float
        Multiplies the amplitude of the noise.

    Returns
    -------
    record : ndarray of shape (n_samples, sensor_count)
    """
    channels = _select_channels(sensor_count)
    return clean[:, channels] + noise_factor * (noisy[:, channels] - clean[:, channels])


def simulate_beam_records(levels: Sequence[int], seed: int, **options: Any) -> FloatArray:
    """Simulate a new record for each damage level. The arguments are those of `simulate_beam`.

    Returns
    -------
    accelerations : ndarray of shape (n_records, n_samples, n_sensors)
    """
    return np.array([record.acceleration for record in simulate_beam(levels, seed, **options)])


def simulate_modal_features(
    tracker: Any, levels: Sequence[int], seed: int, **options: Any
) -> FloatArray:
    """Simulate new records and extract their modal features, without storing all the records.

    Parameters
    ----------
    tracker : ModalFeatures
        A fitted transformer.
    levels, seed, **options
        As for `simulate_beam`.

    Returns
    -------
    features : ndarray of shape (n_records, n_features)
    """
    records = simulate_beam(levels, seed, **options)
    return tracker.transform(record.acceleration for record in records)


def extract_window_peaks(
    records: Iterable[FloatArray], fs: float, step: int, params: Settings
) -> FloatArray:
    """Extract the paper's features from any structure's records, each standardised separately.

    Parameters
    ----------
    records : iterable of ndarray of shape (n_samples, n_channels)
        Of equal shape.
    fs : float
        The sampling rate in Hz.
    step : int
        The number of samples between the starts of consecutive 2 s windows.
    params : Settings
        Its `windows` and `denoising` sections are read.

    Returns
    -------
    peaks : ndarray of float32, shape (n_records, n_windows, n_channels * n_peaks)
    """
    return call_cached(_compute_window_peaks, records, fs, step, _select_feature_settings(params))


def _compute_window_peaks(
    records: Iterable[FloatArray], fs: float, step: int, params: Settings
) -> FloatArray:
    def extract_peaks(x: FloatArray) -> FloatArray:
        denoised = denoise_record(StandardScaler().fit_transform(x), params)
        window_length = round(_WINDOW_SECONDS * fs)
        peaks = sliding_peaks(denoised, fs, window_length, step, params.windows.n_peaks)
        return peaks.reshape(len(peaks), -1)

    return np.array(map_parallel(extract_peaks, records), np.float32)


def simulate_replicate_peaks(params: Settings) -> tuple[FloatArray, Array]:
    """Simulate independent sets of beam records, and extract the paper's features from them.

    Parameters
    ----------
    params : Settings
        There are `replicates.sets` sets, each of `leakage.records_per_class` records per state,
        with a window every `beam_comparison.window_step` samples.

    Returns
    -------
    peaks : ndarray of float32, shape (n_sets, n_records, n_windows, n_features)
    levels : ndarray of shape (n_records,)
        The damage level of each record, which is the same in every set.
    """
    levels = np.tile(np.arange(len(STATES)), params.leakage.records_per_class)
    set_count, seed = params.replicates.sets, params.replicates.seed
    records = simulate_beam_records(levels.tolist() * set_count, seed, noise=params.beam.noise)
    peaks = extract_window_peaks(records, FS, params.beam_comparison.window_step, params)
    return peaks.reshape(set_count, len(levels), *peaks.shape[1:]), levels


def compute_plain_spectra(records: Iterable[FloatArray], fs: float) -> FloatArray:
    """Compute the baseline features: the log power spectral density of every channel.

    Parameters
    ----------
    records : iterable of ndarray of shape (n_samples, n_channels)
    fs : float
        The sampling rate in Hz.

    Returns
    -------
    features : ndarray of float32, shape (n_records, n_channels * 127)
        The Welch bins, without those at 0 Hz and at the Nyquist frequency.
    """
    frequencies = np.linspace(0, fs / 2, _BASELINE_SEGMENT_LENGTH // 2 + 1)[1:-1]
    spectra = [log_psd(x, fs, frequencies, _BASELINE_SEGMENT_LENGTH).ravel() for x in records]
    return np.array(spectra, np.float32)
