"""A simulated modal test of a shear frame whose floors translate and twist."""

import numpy as np
from scipy import fft, linalg

from shmlib import compute_mac, identify_modes
from shmlib.modal.geometry import Sensor, Structure, compute_global_shapes, find_references
from shmlib.simulate.response import compute_modal_acceleration

FS = 50
CORNERS = {"A": (3, 2), "B": (-3, -2)}  # in metres from the centre of mass


def compute_frame_modes(storey_count):
    """Return the structure, the natural frequencies, and the (mode, node, xy) shapes."""
    storey = np.zeros((3, 3))  # its stiffness per unit floor mass, in x, y and rotation
    for (x, y), factor in {(3, 2): 1.2, (3, -2): 1, (-3, 2): 1, (-3, -2): 0.9}.items():
        transform = np.array([[1, 0, -y], [0, 1, x]])
        storey += factor * transform.T @ np.diag([160, 185]) @ transform
    drift = np.eye(storey_count) - np.eye(storey_count, k=-1)
    mass = np.kron(np.eye(storey_count), np.diag([1, 1, (6**2 + 4**2) / 12]))
    eigenvalues, vectors = linalg.eigh(np.kron(drift.T @ drift, storey), mass)
    nodes, shapes = {}, []
    for level, floor in enumerate(np.split(vectors, storey_count), 1):
        for name, (x, y) in CORNERS.items():
            nodes[f"{name}{level}"] = (x, y, 3 * level)
            shapes.append([[1, 0, -y], [0, 1, x]] @ floor)
    return Structure(nodes), np.sqrt(eigenvalues) / (2 * np.pi), np.transpose(shapes, (2, 0, 1))


def measure_merged_macs(seed, storey_count=4, seconds=600):
    """Return the MAC of each true shape with the merged one nearest in frequency, and their count.

    Two accelerometers stay on the roof. Four oblique velocity sensors rove, a floor per set-up.
    Between set-ups, the level of the excitation changes up to 100-fold and each mode's share of
    it up to 4-fold, and the frequencies drift by up to 1% either way. The noise is 5% of the RMS.
    A mode that is missing from a set-up scores as if its shape were 0 there.
    """
    rng = np.random.default_rng(seed)
    structure, frequencies, shapes = compute_frame_modes(storey_count)
    names, sample_count, modes, setups = list(structure.nodes), FS * seconds, [], []
    for level in range(1, storey_count + 1):
        layout = [(f"A{storey_count}", angle, "acceleration", "m/s2") for angle in (0, 90)]
        layout += [(f"{c}{level}", a, "velocity", "mm/s") for c in CORNERS for a in (30, 100)]
        forces = rng.normal(size=(sample_count, len(frequencies))) * 10 ** rng.uniform(-1, 1)
        forces *= 2 ** rng.uniform(-1, 1, len(frequencies))
        drifted = frequencies * rng.uniform(0.99, 1.01)
        responses = {"m/s2": compute_modal_acceleration(forces, FS, drifted, 0.01)}
        omega = 2 * np.pi * np.maximum(fft.rfftfreq(sample_count, 1 / FS), 1e-9)[:, None]
        responses["mm/s"] = 1e3 * fft.irfft(
            fft.rfft(responses["m/s2"], axis=0) / (1j * omega), axis=0
        )
        sensors, columns = [], []
        for index, (node, angle, quantity, unit) in enumerate(layout):
            x, y = np.cos(np.radians(angle)), np.sin(np.radians(angle))
            sensors.append(Sensor(index, str(index), node, (x, y, 0), quantity, unit))
            columns.append(responses[unit] @ (shapes[:, names.index(node)] @ [x, y]))
        values = np.transpose(columns)
        modes.append(identify_modes(rng.normal(values, 0.05 * values.std(axis=0)), FS))
        setups.append(sensors)
    result = compute_global_shapes(modes, setups, find_references(setups), structure)
    nearest = np.abs(np.log(frequencies[:, None] / result.modes.frequencies)).argmin(axis=1)
    merged = np.nan_to_num(result.displacements[nearest, :, :2]).reshape(len(frequencies), -1)
    return compute_mac(merged, shapes.reshape(merged.shape)), len(result.modes)
