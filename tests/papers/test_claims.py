"""The main findings of each study, on a small run with different seeds from the reports."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from shmlib import Conditions, ModalClassifier, audit, balanced_score, simulate_surface
from shmlib.imaging import SurfaceClassifier, compute_surface_features
from shmlib.models import NetworkClassifier
from shmlib.papers import bridge_damage, retrofit, underwater
from shmlib.pipeline.config import load_params
from tests.support import ROOT

pytestmark = pytest.mark.slow
AUDIT_OPTIONS = {"folds": 3, "permutations": 0}


def load_standard_params(monkeypatch, **overrides):
    """Load the standard profile. In the keys of `overrides`, "__" stands for a dot."""
    monkeypatch.chdir(ROOT)
    changes = {key.replace("__", "."): value for key, value in overrides.items()}
    return load_params({"profile": "standard"} | changes)


def test_bridge_protocol_scores_high_on_placebo_and_low_on_held_out_records(monkeypatch):
    params, levels = load_standard_params(monkeypatch), np.arange(18) % 6
    signals = [
        StandardScaler().fit_transform(x) for x in bridge_damage.simulate_beam_records(levels, 71)
    ]
    extract = bridge_damage.make_peak_extractor(params)
    peaks = [extract(bridge_damage.denoise_record(x, params), 1) for x in signals]
    rows = bridge_damage.Rows.from_records(peaks, levels)
    network = NetworkClassifier("CNN", epochs=25, learning_rate=0.01, random_state=0)
    model = make_pipeline(StandardScaler(), PCA(3), network)
    result = audit(model, rows.features, rows.state, rows.record, **AUDIT_OPTIONS)
    assert min(result.random_split.value, result.placebo.value) > 0.8
    assert result.held_out.value < 0.4


def test_modal_classifier_classifies_held_out_records():
    levels, test_levels = np.arange(60) % 6, np.arange(48) % 6
    model = ModalClassifier(bridge_damage.FS).fit(
        bridge_damage.simulate_beam_records(levels, 72), levels
    )
    predicted = model.predict(bridge_damage.simulate_beam_records(test_levels, 73))
    assert balanced_score(test_levels, predicted).value > 0.9


def test_retrofit_spectra_are_confounded_by_arch_channels_only(monkeypatch):
    params = load_standard_params(
        monkeypatch, railway__seed=74, railway__records_per_day={"ambient": 0.4}
    )
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))

    def score_held_out(spectra):
        result = audit(
            model, spectra.X, spectra.y, spectra.rows.block, placebo=False, **AUDIT_OPTIONS
        )
        return result.held_out.value

    bridge, control = (
        retrofit.compute_spectra(retrofit.simulate_records("ambient", params, shift), 100, params)
        for shift in (1, 0)
    )
    assert score_held_out(control) > 0.65 > score_held_out(control.select_deck())
    assert score_held_out(bridge.select_deck()) > 0.9


def test_surface_classifier_outperforms_som_and_som_exceeds_chance(monkeypatch):
    params, rng = load_standard_params(monkeypatch), np.random.default_rng(75)
    index = pd.DataFrame({"dive": np.arange(120) // 20, "label": underwater.DAMAGE_CLASSES * 30})
    dives = [Conditions.from_rng(rng) for _ in range(6)]
    images = [simulate_surface(row.label, dives[row.dive], rng)[0] for row in index.itertuples()]
    texture = underwater.compute_texture(images, params)[underwater.PAPER_FEATURES]
    som_audit = audit(
        underwater.build_paper_som(params), texture, index.label, index.dive, **AUDIT_OPTIONS
    )
    surface_audit = audit(
        SurfaceClassifier(),
        compute_surface_features(images),
        index.label,
        index.dive,
        **AUDIT_OPTIONS,
    )
    assert som_audit.placebo.value < 0.45 < som_audit.held_out.value < surface_audit.held_out.value


def test_modal_classifier_compensates_for_sensor_gain_variation():
    levels, test_levels = np.repeat(range(6), [50] + [10] * 5), np.arange(120) % 6
    train, test = (
        bridge_damage.simulate_beam_records(k, 76 + len(k), field=True)
        for k in (levels, test_levels)
    )
    compensated_score, uncompensated_score = (
        ModalClassifier(bridge_damage.FS, allow_for_gains=allow)
        .fit(train, levels)
        .score(test, test_levels)
        for allow in (True, False)
    )
    assert compensated_score > max(0.9, uncompensated_score + 0.03)
