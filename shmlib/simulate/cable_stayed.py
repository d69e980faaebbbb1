"""A laboratory cable-stayed bridge under a moving vehicle (bridge damage paper, section 4.5).

The dimensions, vehicle and sampling rate are the paper's. The material (acrylic), the cables
and the size of the damage are assumptions.
"""

import numpy as np
from scipy import fft

from shmlib.arrays import FloatArray, require_count
from shmlib.simulate.fem import compute_bending_modes
from shmlib.simulate.response import compute_modal_acceleration

LENGTH, WIDTH, DEPTH = 5.1, 0.14, 0.04  # m
MODULUS, DENSITY = 3.2e9, 1190.0  # Pa, kg/m3
VEHICLE_WEIGHT, SPEED = 3.6 * 9.81, 0.13  # N, m/s
FS, N_MODES, DAMPING = 1024.0, 18, 0.02
NODES = np.linspace(0, LENGTH, 121)
PYLONS = (30, 90)
# A fan of cables on either side of each pylon; a sensor at the top responds to each fan's mean.
FANS = [pylon + side * np.array([8, 16, 24]) for pylon in PYLONS for side in (-1, 1)]
CABLE_STIFFNESS, PYLON_STIFFNESS = 2e4, 1e8  # N/m, vertical; a pylon is effectively rigid
DAMAGED_ELEMENTS = slice(58, 61)  # 0.13 m at midspan, which lose half their stiffness
# Relative standard deviations: between records, between samples, and of the sensor noise.
MODULUS_VARIATION, LOAD_VARIATION, NOISE = 0.02, 0.05, 0.1
SETTLING_SECONDS = 3  # simulated and discarded, while the transient from the load's onset decays


def simulate_crossing(n_samples: int, damaged: bool, rng: np.random.Generator) -> FloatArray:
    """Simulate a cable-stayed bridge while a vehicle moves on from a random point of the deck.

    Parameters
    ----------
    n_samples : int
        The length of the record, at 1,024 Hz.
    damaged : bool
        Whether 0.13 m of the deck at midspan has lost half of its stiffness.
    rng : numpy.random.Generator
        The source of the elastic modulus, the starting point, the load and the sensor noise.

    Returns
    -------
    acceleration : ndarray of shape (n_samples, 4)
        In m/s², with one channel for each fan of cables.
    """
    require_count(n_samples=n_samples)
    modulus = rng.normal(MODULUS, MODULUS_VARIATION * MODULUS)
    rigidity = np.full(len(NODES) - 1, modulus * WIDTH * DEPTH**3 / 12)
    if damaged:
        rigidity[DAMAGED_ELEMENTS] /= 2
    springs = dict.fromkeys(np.ravel(FANS), CABLE_STIFFNESS)
    springs |= dict.fromkeys(PYLONS, PYLON_STIFFNESS)
    mass = np.full(len(rigidity), DENSITY * WIDTH * DEPTH)
    frequencies, shapes = compute_bending_modes(LENGTH, rigidity, mass, springs, N_MODES)

    time = np.arange(fft.next_fast_len(n_samples + SETTLING_SECONDS * int(FS))) / FS
    position = rng.uniform(0, max(LENGTH - SPEED * time[-1], 0)) + SPEED * time
    load = VEHICLE_WEIGHT * rng.normal(1, LOAD_VARIATION, len(time))
    forces = np.column_stack([load * np.interp(position, NODES, shape) for shape in shapes])
    modal = compute_modal_acceleration(forces, FS, frequencies, DAMPING)[-n_samples:]
    clean = modal @ shapes[:, FANS].mean(axis=2)
    return clean + NOISE * clean.std() * rng.normal(size=clean.shape)
