import numpy as np
import pytest
from numpy.testing import assert_allclose

from shmlib import IdentifiedModes, compute_mac, merge_setups
from shmlib.modal.geometry import (
    Constraint,
    Sensor,
    Structure,
    compute_global_shapes,
    find_references,
)
from shmlib.modal.subspace import Poles
from tests.modal.roving_frame import measure_merged_macs

X, Y = (1, 0, 0), (0, 1, 0)
STRUCTURE = Structure({"a": (0, 0, 1), "b": (0, 0, 2), "c": (0, 0, 3)})


def create_modes(shapes, reasons=None):
    """Return `IdentifiedModes` from a mapping of frequencies to shapes, and to reasons."""
    reason = np.array([(reasons or {}).get(frequency, "") for frequency in shapes], str)
    values, errors = np.array(list(shapes.values()), complex), np.full(len(shapes), 0.01)
    frequencies, poles = np.array(list(shapes), float), Poles.from_parts([])
    return IdentifiedModes(
        frequencies, errors, values, errors, errors, reason == "harmonic", reason, poles
    )


def merge_sensors(modes, setups, structure=STRUCTURE):
    return compute_global_shapes(modes, setups, find_references(setups), structure)


def test_merge_setups_leaves_missing_mode_blank_with_one_reference():
    setups = [
        create_modes({2: [1, 2], 5: [1, -1]}),
        create_modes({5.1: [4j, 8j, 2j]}),
        create_modes({1.98: [-8, -2], 4.95: [0.5, 1]}),
    ]
    merged = merge_setups(setups, [[0], [2], [1]])
    assert merged.mode_indices.tolist() == [[0, -1, 0], [1, 0, 1]]
    assert merged.channels.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1], [2, 0]]
    assert_allclose(4 * merged.shapes, [[1, 2, np.nan, np.nan, 4], [1, -1, 2, 4, 0.5]])


def test_merge_setups_pairs_crossing_modes_by_mac():
    first = create_modes({3.00: [1, 0.1, 0.5], 3.02: [0.1, 1, -0.5]})
    second = create_modes({3.00: [0.1, 1, 0.3], 3.02: [1, 0.1, 0.2]})
    assert merge_setups([first, second], [0, 1]).mode_indices.tolist() == [[0, 1], [1, 0]]


def test_merge_setups_removes_drift_larger_than_mode_spacing():
    setups = [create_modes({k * f: [1, f] for f in (2, 3, 3.1, 7)}) for k in (1, 1.035, 0.96)]
    merged = merge_setups(setups, [0])
    assert merged.mode_indices.tolist() == [[index] * 3 for index in range(4)]
    assert set(merged.quality) == {"good"}


def test_merge_setups_doubts_inseparable_modes():
    both = create_modes({2: [1, 1], 3: [1, 2], 3.02: [1, -2]})
    merged = merge_setups([both, both, create_modes({2: [1, 1], 3.012: [1, 3]})], [0])
    assert merged.quality.tolist() == ["good", "good", "doubtful"]


def test_merge_setups_doubts_inconsistent_references():
    setups = [create_modes({2: [1, y, 1]}) for y in (0, 0, 0.6)]
    assert "references differ" in merge_setups(setups, [0, 1]).reason[0]


def test_merge_setups_excludes_strays_and_harmonics():
    setups = [
        create_modes({2: [1, 1], 2.16: [1, 1], 50: [1, 1]}, {50: "harmonic"}),
        create_modes({2: [1, 2], 50: [1, 1]}, {50: "harmonic"}),
        create_modes({2: [1, 4], 9: [1, 1], 50: [1, 1]}, {2: "weak", 9: "weak", 50: "harmonic"}),
    ]
    assert_allclose(merge_setups(setups, [0]).shapes, [[0.25, 0.25, 0.5, 1]])


def test_merge_setups_reports_reference_at_node():
    setups = [create_modes({2: [1, 1], 6: [noise, 1]}) for noise in (0.004, -0.01, 0.07)]
    merged = merge_setups(setups, [0])
    assert np.isnan(merged.shapes).tolist() == [[False] * 4, [True] * 4]
    assert "at a node" in merged.reason[1]


@pytest.mark.parametrize("references", [[], [2], [-1], [0, 0], [0.5], [[0], [0, 1]], [[0]] * 3])
def test_merge_setups_rejects_invalid_references(references):
    with pytest.raises(ValueError, match="reference_channels must"):
        merge_setups([create_modes({2: [1, 1]})] * 2, references)


def test_compute_global_shapes_converts_units_and_reversed_reference():
    s = 2j * np.pi * 3
    setups = [
        [
            Sensor(0, "ref", "c", (sign, 0, 0), "acceleration", "g"),
            Sensor(1, "", node, X, "velocity", "mm/s"),
        ]
        for sign, node in [(1, "a"), (-1, "b")]
    ]
    modes = [
        create_modes({3: [r * s**2 / 9.80665, u * s * 1e3]}) for r, u in [(1, 0.2), (-1, -0.6)]
    ]
    result = merge_sensors(modes, setups)
    assert_allclose(result.displacements[0, :, 0], [0.2, -0.6, 1])
    assert np.isnan(result.displacements[..., 1:]).all()
    assert_allclose(result.mpc, 1)


@pytest.mark.parametrize("quantities", [("acceleration", "velocity"), ("", "")])
def test_compute_global_shapes_separates_quantities_without_units(quantities):
    setups = [
        [Sensor(0, "ref", "c", X, quantities[0]), Sensor(1, "", node, X, quantities[1])]
        for node in "ab"
    ]
    result = merge_sensors([create_modes({3: [1e-4j, u]}) for u in (1, 2)], setups)
    assert_allclose(result.displacements[0, :, 0], [0.5, 1, np.nan])
    assert "leave out ref" in result.notes[0]


def test_compute_global_shapes_resolves_oblique_sensors_and_constraints():
    directions = [(0.6, 0.8, 0), (-0.8, 0.6, 0), (0.6, 0, 0.8)]
    sensors = [Sensor(k, "", node, directions[k]) for k, node in enumerate("aab")]
    modes = create_modes({3: np.dot(directions, [1, 0.5, 0])})
    structure = Structure(STRUCTURE.nodes, constraints=[Constraint("a", Y, "c", (0, -1, 0))])
    result = merge_sensors([modes], [sensors], structure)
    assert_allclose(
        result.displacements[0], [[1, 0.5, np.nan], [np.nan] * 3, [np.nan, -0.5, np.nan]]
    )
    assert "node b determine none" in result.notes[-1]


def test_compute_global_shapes_recovers_simulated_frame():
    macs, mode_count = measure_merged_macs(seed=0, storey_count=2, seconds=300)
    assert mode_count == 6
    assert macs.min() >= 0.98


def test_merge_setups_matches_pyoma2(rng):
    from pyoma2.functions.gen import merge_mode_shapes

    shapes = [np.c_[np.eye(2) + 0.3, rng.normal(size=(2, 3))] * k for k in (1, -3, 0.2)]
    merged = merge_setups([create_modes({2: a, 5: b}) for a, b in shapes], [0, 1])
    expected = merge_mode_shapes([shape.T for shape in shapes], [[0, 1]] * 3).T
    assert_allclose(compute_mac(merged.shapes, expected), 1)
