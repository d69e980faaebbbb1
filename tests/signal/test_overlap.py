import numpy as np

from shmlib.signal.overlap import (
    compute_fingerprint,
    detect_continuations,
    find_overlapping_pairs,
    fit_boundary_model,
)
from tests.support import simulate_resonance


def test_find_overlapping_pairs_ignores_gain_and_offset(rng):
    x = rng.normal(size=3000)
    records = [x[:1000], x[2000:], 5 * x[800:1800] + 2]
    pairs = find_overlapping_pairs([compute_fingerprint(record) for record in records])
    assert {frozenset(pair) for pair in pairs.tolist()} == {frozenset([0, 2])}


def test_detect_continuations_depends_on_record_order(rng):
    records = np.split(simulate_resonance(rng, 1.0, 16_384), 16)
    models = [fit_boundary_model(record) for record in records]
    assert detect_continuations([models])[0].all()
    assert not detect_continuations([models[::-1]])[0].any()
