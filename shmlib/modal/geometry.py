"""Turn the channels of one or more set-ups into displacements of a structure's nodes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from shmlib.arrays import Array, FloatArray
from shmlib.formatting import format_truncated_list
from shmlib.modal.identification import IdentifiedModes
from shmlib.modal.matching import compute_mac, compute_mpc
from shmlib.modal.merging import MergedModes, merge_setups

type Vector = tuple[float, float, float]

DERIVATIVE_ORDERS = {"displacement": 0, "velocity": 1, "acceleration": 2}
_METRES = {"m": 1, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "in": 0.0254, "ft": 0.3048}
_GRAVITY = 9.80665  # m/s²
# The quantity of each unit, and its size in SI units.
UNITS = {
    length + suffix: (quantity, size)
    for quantity, suffix in zip(DERIVATIVE_ORDERS, ["", "/s", "/s2"], strict=True)
    for length, size in _METRES.items()
} | {f"{p}g": ("acceleration", _GRAVITY * size) for p, size in [("", 1), ("m", 1e-3), ("u", 1e-6)]}
UNIT_SPELLINGS = f"{', '.join(_METRES)}, each alone or with /s or /s2, and g, mg, ug"

_MIN_PARALLEL_COSINE = 0.9998  # directions within about 1° are the same
_MIN_SINGULAR_RATIO = 0.05  # sensors within about 6° of one line or plane do not span more
_MIN_AXIS_PROJECTION = 0.99  # an axis is measured if it is within about 6° of the sensors' span
_MAX_QUADRATURE_COSINE = -0.8  # the mean cosine of twice the phase; -1 is exactly in quadrature
_LEVEL_QUANTILE = 0.1  # over the modes, of the level of references that are on another scale
_QUADRATURE = "in quadrature"  # in place of the unknown quantity of such a sensor
_MOTION_QUANTITIES = (*DERIVATIVE_ORDERS, _QUADRATURE, "")  # an unknown one may be of motion


@dataclass(frozen=True)
class Sensor:
    """What one channel of a set-up measures.

    Attributes
    ----------
    channel : int
        The index of the channel in the set-up's mode shapes.
    name : str
        The name of the channel, for messages.
    node : str
    direction : tuple of float
        The unit vector along which the reading is positive.
    quantity : str
        A key of `DERIVATIVE_ORDERS`, another quantity such as "strain", or "" if it is unknown.
    unit : str
        A key of `UNITS`, another unit such as "v", or "" if it is unknown.
    gain : float
        The reading per `unit`.
    """

    channel: int
    name: str
    node: str
    direction: Vector
    quantity: str = ""
    unit: str = ""
    gain: float = 1.0

    @property
    def scale(self) -> tuple[str, str]:
        """A key that is equal for sensors whose displacements are comparable."""
        return ("displacement", "m") if self.unit in UNITS else (self.quantity, self.unit)


class Constraint(NamedTuple):
    """An unmeasured `child` node moves along `child_vector` by `parent_vector` · the parent's."""

    parent: str
    parent_vector: Vector
    child: str
    child_vector: Vector


@dataclass(frozen=True)
class Structure:
    """The coordinates of each node, the lines between nodes, and the constraints on nodes."""

    nodes: dict[str, Vector]
    lines: list[tuple[str, str]] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)


@dataclass(frozen=True)
class GlobalShapes:
    """Mode shapes at the nodes of a structure.

    Attributes
    ----------
    modes : MergedModes
    displacements : ndarray of shape (n_modes, n_nodes, 3)
        Real x, y and z, scaled to a largest entry of 1, and NaN where they are not measured.
    mpc : ndarray of shape (n_modes,)
        The modal phase collinearity of the channels that give `displacements`.
    mac : ndarray of shape (n_modes, n_modes)
        The MAC of each pair of modes, over the entries of `displacements` that both have.
    notes : list of str
        The channels that are left out, and the assumptions.
    """

    modes: MergedModes
    displacements: FloatArray
    mpc: FloatArray
    mac: FloatArray
    notes: list[str]


def find_references(setups: Sequence[Sequence[Sensor]]) -> list[list[Sensor]]:
    """Find the sensors that have the same node, axis and scale in all set-ups.

    Parameters
    ----------
    setups : sequence of sequence of Sensor

    Returns
    -------
    references : list of list of Sensor
        The references of each set-up, in corresponding order.
    """
    references: list[list[Sensor]] = [[] for _ in setups]
    for first in setups[0]:
        matches = [
            [sensor for sensor in sensors if sensor not in used and _is_collocated(sensor, first)]
            for sensors, used in zip(setups, references, strict=True)
        ]
        if all(matches):
            for used, candidates in zip(references, matches, strict=True):
                used.append(candidates[0])
    return references


def compute_global_shapes(
    modes: Sequence[IdentifiedModes],
    setups: Sequence[Sequence[Sensor]],
    references: Sequence[Sequence[Sensor]],
    structure: Structure,
) -> GlobalShapes:
    """Convert the channels to displacement, merge the set-ups, and resolve them into x, y and z.

    Channels are comparable if their units are in `UNITS`, or if their quantity and unit are the
    same. The largest comparable group gives the shapes; the others serve only as references.

    Parameters
    ----------
    modes : sequence of IdentifiedModes
        The modes of each set-up.
    setups : sequence of sequence of Sensor
        The sensors of each set-up. A channel without one is ignored.
    references : sequence of sequence of Sensor
        The references of each set-up, as from `find_references`.
    structure : Structure

    Returns
    -------
    shapes : GlobalShapes

    Raises
    ------
    ValueError
        If there is no reference, or no sensor measures motion.
    """
    if not references[0]:
        raise ValueError("no channel has the same node, direction and quantity in all set-ups.")
    reference_count = len(references[0])
    setups = [
        _mark_quadrature(setup, [*fixed, *(sensor for sensor in sensors if sensor not in fixed)])
        for setup, sensors, fixed in zip(modes, setups, references, strict=True)
    ]
    scale = _select_scale(setups)
    notes = _describe_scale(setups, scale)
    setups = [
        sensors[:reference_count] + [s for s in sensors[reference_count:] if s.scale == scale]
        for sensors in setups
    ]
    shapes = [_convert_to_displacement(*pair) for pair in zip(modes, setups, strict=True)]
    for shape, sensors in zip(shapes, setups, strict=True):  # a reference may have been reversed
        for index, first in enumerate(setups[0][:reference_count]):
            shape[:, index] *= np.sign(np.dot(sensors[index].direction, first.direction))
    _amplify_references(shapes, setups, scale)
    converted = [replace(setup, shapes=shape) for setup, shape in zip(modes, shapes, strict=True)]
    merged = merge_setups(converted, list(range(reference_count)))

    sensors = [setups[setup_index][index] for setup_index, index in merged.channels]
    values = merged.shapes[:, [sensor.scale == scale for sensor in sensors]]
    sensors = [sensor for sensor in sensors if sensor.scale == scale]
    displacements = np.full((len(merged), len(structure.nodes), 3), np.nan)
    for displacement, shape in zip(displacements, values, strict=True):
        displacement[:] = _resolve_shape(shape, sensors, structure)
    vectors = displacements.reshape(len(merged), 3 * len(structure.nodes))
    is_known = np.isfinite(vectors)
    filled = np.nan_to_num(vectors)
    with np.errstate(invalid="ignore"):  # a shape that is all NaN gives NaN
        mpc = compute_mpc(np.nan_to_num(values))
        mac = compute_mac(filled[:, None] * is_known, filled * is_known[:, None])
    is_blank = dict(zip(structure.nodes, np.isnan(displacements).all(axis=(0, 2)), strict=True))
    if np.isfinite(values).any() and (
        nodes := dict.fromkeys(s.node for s in sensors if is_blank[s.node])
    ):
        notes.append(
            f"The sensors at node {format_truncated_list(nodes)} determine none of x, y and z: "
            "they are oblique and too few, or their set-up has no mode."
        )
    return GlobalShapes(merged, displacements, mpc, mac, notes)


def _is_collocated(first: Sensor, second: Sensor) -> bool:
    is_parallel = abs(np.dot(first.direction, second.direction)) > _MIN_PARALLEL_COSINE
    return first.node == second.node and first.scale == second.scale and is_parallel


def _mark_quadrature(modes: IdentifiedModes, sensors: list[Sensor]) -> list[Sensor]:
    """Give another quantity to unknown sensors that are 90° out of phase with the first of them."""
    unknown = [sensor for sensor in sensors if not sensor.quantity]
    shapes, marked = modes.shapes[~modes.harmonic], []
    for sensor in sensors:
        if sensor in unknown:
            products = shapes[:, sensor.channel] * shapes[:, unknown[0].channel].conj()
            weights = np.abs(products)
            if weights @ np.cos(2 * np.angle(products)) < _MAX_QUADRATURE_COSINE * weights.sum():
                sensor = replace(sensor, quantity=_QUADRATURE)
        marked.append(sensor)
    return marked


def _select_scale(setups: Sequence[Sequence[Sensor]]) -> tuple[str, str]:
    """Return the scale of the most degrees of freedom, among the sensors that may be of motion."""
    degrees_of_freedom = dict.fromkeys(
        (sensor.scale, sensor.node, sensor.direction)
        for sensors in setups
        for sensor in sensors
        if sensor.quantity in _MOTION_QUANTITIES
    )
    if not degrees_of_freedom:
        raise ValueError("no channel measures displacement, velocity or acceleration.")
    return Counter(scale for scale, *_ in degrees_of_freedom).most_common(1)[0][0]


def _describe_scale(setups: Sequence[Sequence[Sensor]], scale: tuple[str, str]) -> list[str]:
    """Return notes on the channels that are not on `scale`, and on what is assumed of the rest."""
    sensors = [sensor for setup in setups for sensor in setup]
    notes = []
    if names := dict.fromkeys(sensor.name for sensor in sensors if sensor.scale != scale):
        is_inferred = any(sensor.quantity == _QUADRATURE for sensor in sensors)
        cause = (
            "their phase differs by 90° from the others', as between velocity and acceleration"
            if is_inferred
            else "their quantity and unit cannot be converted to the others'"
        )
        motion = [s for s in sensors if s.quantity in _MOTION_QUANTITIES]
        advice = ""
        if units := dict.fromkeys(repr(s.unit) for s in motion if s.unit and s.unit not in UNITS):
            advice = (
                f" The unit {format_truncated_list(units)} is not recognised as one of motion. "
                f"In the geometry, state one of {UNIT_SPELLINGS}."
            )
        elif not all(sensor.unit for sensor in motion):
            advice = " State the quantity and unit of every channel to include them."
        notes.append(
            f"The global shapes leave out {format_truncated_list(names, 12)}, except as "
            f"references: {cause}.{advice}"
        )
    if scale[0] not in DERIVATIVE_ORDERS:
        notes.append(
            "No quantity is stated, so the channels of the global shapes are assumed to have the "
            "same quantity and unit."
        )
    return notes


def _convert_to_displacement(modes: IdentifiedModes, sensors: list[Sensor]) -> Array:
    """Return a column of the shapes per sensor, divided by (i omega)^order, gain and unit."""
    orders = np.array([DERIVATIVE_ORDERS.get(sensor.quantity, 0) for sensor in sensors])
    factors = np.array([UNITS.get(sensor.unit, ("", 1))[1] / sensor.gain for sensor in sensors])
    shapes = modes.shapes[:, [sensor.channel for sensor in sensors]]
    return shapes * factors / (2j * np.pi * modes.frequencies[:, None]) ** orders


def _amplify_references(
    shapes: list[Array], setups: Sequence[Sequence[Sensor]], scale: tuple[str, str]
) -> None:
    """Amplify references that are not on `scale`, so that a small unit is not taken for a node."""
    for other_scale in {sensor.scale for sensor in setups[0]} - {scale}:
        columns = [k for k, sensor in enumerate(setups[0]) if sensor.scale == other_scale]
        amplitudes = [amplitude for shape in shapes for amplitude in np.abs(shape)]
        levels = [row[columns].max() / row.max() for row in amplitudes if row[columns].any()]
        for shape in shapes if levels else []:
            shape[:, columns] /= np.quantile(levels, _LEVEL_QUANTILE)


def _resolve_shape(shape: Array, sensors: list[Sensor], structure: Structure) -> FloatArray:
    """Return the real (n_nodes, 3) displacements that fit a complex shape by least squares."""
    is_known = np.isfinite(shape)
    # This rotation maximises the norm of the real part.
    values = (shape * np.exp(-0.5j * np.angle(np.sum(shape[is_known] ** 2)))).real
    directions = np.array([sensor.direction for sensor in sensors])
    sensor_nodes = np.array([sensor.node for sensor in sensors])
    displacements = {node: np.full(3, np.nan) for node in structure.nodes}
    for node in set(sensor_nodes[is_known]):
        rows = is_known & (sensor_nodes == node)
        inverse = np.linalg.pinv(directions[rows], rtol=_MIN_SINGULAR_RATIO)
        is_measured = np.diag(inverse @ directions[rows]) > _MIN_AXIS_PROJECTION
        displacements[node][is_measured] = (inverse @ values[rows])[is_measured]
    _apply_constraints(displacements, structure.constraints)
    result = np.array(list(displacements.values()))
    return (
        result / result.flat[np.nanargmax(np.abs(result))]
        if np.nan_to_num(result).any()
        else result
    )


def _apply_constraints(displacements: dict[str, FloatArray], constraints: list[Constraint]) -> None:
    """Fill in the unmeasured directions of child nodes. Constraints on one direction add up."""
    is_unmeasured = {node: np.isnan(vector) for node, vector in displacements.items()}
    totals = {constraint.child: np.zeros(3) for constraint in constraints}
    for parent, parent_vector, child, child_vector in constraints:
        value = np.dot(parent_vector, np.where(parent_vector, displacements[parent], 0))
        axes = is_unmeasured[child] & np.not_equal(child_vector, 0)
        totals[child][axes] += value * np.array(child_vector)[axes]
        displacements[child][axes] = totals[child][axes]
