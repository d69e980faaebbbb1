"""A cracked steel beam under random excitation, modelled on Kullaa's 2014 benchmark."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, signal

from shmlib.arrays import FloatArray, require_range
from shmlib.simulate.fem import compute_bending_modes
from shmlib.simulate.response import compute_modal_acceleration

LENGTH, WIDTH, DEPTH = 1.4, 0.05, 0.005  # m
DENSITY = 7850.0  # kg/m3
MODULUS, MODULUS_STD = 207e9, (5e9, 3e9, 7e9)  # Pa, for three equal sections
N_ELEMENTS, N_MODES, DAMPING = 144, 7, 0.015
FS, N_SAMPLES = 571.0, 2859
SENSOR_NODES = np.arange(3, N_ELEMENTS, 3)
SPRING_NODE = 63  # 612.5 mm, under sensor 21
TEMPERATURE_RANGE = (-20, 40)  # °C, uniform
LOAD_STD_RANGE = (0.5, 1.5)  # N, uniform, for each load in each record
LOAD_NODES = [24, 84, 114]  # 1/6, 7/12 and 19/24 of the span
DEPTH_LOSS_PER_LEVEL = 0.0005  # m
MAX_LEVEL = 5
STATES = ["Normal", "Damage 1", "Damage 2", "Damage 3", "Damage 4", "Damage 5"]

# Field conditions.
FIELD_CRACK_NODE = 100  # between two sensors, and away from the spring
GAIN_STD = 0.02  # of each sensor's gain between records
MAX_NOISE_CORRELATION = 0.9  # between successive samples of a sensor's noise
NOISE_LOG_STD = 0.3  # of the noise amplitude between sensors


@dataclass(frozen=True)
class BeamRecord:
    """One simulated record and its ground truth.

    Attributes
    ----------
    acceleration, clean : ndarray of shape (2859, 47)
        The acceleration at each sensor in m/s², with and without sensor errors.
    frequencies : ndarray of shape (7,)
        The natural frequencies in Hz.
    shapes : ndarray of shape (7, 47)
        The mass-normalised mode shapes at the sensors.
    temperature : float
        In °C.
    """

    acceleration: FloatArray
    clean: FloatArray
    frequencies: FloatArray
    shapes: FloatArray
    temperature: float


def compute_spring_stiffness(temperature: float) -> float:
    """Return the stiffness in N/m of the spring to ground, a cubic in `temperature` in °C."""
    return 100_000 - 0.8 * temperature**3


def compute_beam_modes(
    depth_loss: float = 0.0,
    spring: float = 100_000.0,
    moduli: Sequence[float] = (MODULUS,) * 3,
    crack_node: int = SPRING_NODE,
) -> tuple[FloatArray, FloatArray]:
    """Compute the beam's modes by Euler-Bernoulli finite elements.

    Parameters
    ----------
    depth_loss : float
        The depth in m that the two elements beside `crack_node` lose.
    spring : float
        The stiffness of the spring to ground, in N/m.
    moduli : sequence of 3 floats
        Young's modulus of each third of the span, in Pa.
    crack_node : int
        The node at the centre of the crack, from 1 to 143.

    Returns
    -------
    frequencies : ndarray of shape (7,)
        The natural frequencies in Hz.
    shapes : ndarray of shape (7, 145)
        The mass-normalised deflection of each node.

    Raises
    ------
    ValueError
        If `depth_loss` or `crack_node` is outside the beam.
    """
    if not 0 <= depth_loss < DEPTH:
        raise ValueError(f"depth_loss must be at least 0 and below {DEPTH} m; got {depth_loss}.")
    if not 0 < crack_node < N_ELEMENTS:
        raise ValueError(f"crack_node must be from 1 to {N_ELEMENTS - 1}; got {crack_node}.")
    depth = np.full(N_ELEMENTS, DEPTH)
    depth[crack_node - 1 : crack_node + 1] -= depth_loss
    rigidity = np.repeat(moduli, N_ELEMENTS // 3) * WIDTH * depth**3 / 12
    mass = DENSITY * WIDTH * depth
    return compute_bending_modes(LENGTH, rigidity, mass, {SPRING_NODE: spring}, N_MODES)


def _filter_noise(white: FloatArray) -> FloatArray:
    """Give each sensor's noise an AR(1) spectrum and an amplitude, the same in every record."""
    rng = np.random.default_rng(0)
    correlations = rng.uniform(0, MAX_NOISE_CORRELATION, [white.shape[1]])
    amplitudes = rng.lognormal(0, NOISE_LOG_STD, white.shape[1])
    channels = [
        signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], channel)
        for correlation, channel in zip(correlations, white.T, strict=True)
    ]
    return amplitudes * np.transpose(channels)


def simulate_beam(
    levels: Sequence[int],
    seed: int,
    noise: float = 0.1,
    crack_node: int | None = None,
    field: bool = False,
) -> Iterator[BeamRecord]:
    """Simulate a cracked steel beam, with a random temperature, stiffness and load per record.

    Parameters
    ----------
    levels : sequence of int
        The damage level of each record, from 0 to 5. Each level removes 0.5 mm of the 5 mm depth.
    seed : int
        Each record is seeded by `seed` and its index in `levels`.
    noise : float
        The standard deviation of the sensor noise, as a fraction of the record's.
    crack_node : int, optional
        The position of the crack, from 1 to 143. By default, 63 (at the spring), or 100 (between
        two sensors) with `field`.
    field : bool
        Whether to add field conditions: each sensor's gain varies by 2% between records, and its
        noise is coloured and has a different amplitude.

    Yields
    ------
    record : BeamRecord
        Its `acceleration` has 2,859 samples at 571 Hz from 47 sensors. The ground truth is in
        `clean`, `frequencies`, `shapes` and `temperature`.

    Raises
    ------
    ValueError
        If a level or `crack_node` is out of range, or `noise` is negative.
    """
    require_range("noise", noise, 0)
    if crack_node is None:
        crack_node = FIELD_CRACK_NODE if field else SPRING_NODE
    for index, level in enumerate(levels):
        require_range(f"levels[{index}]", level, 0, MAX_LEVEL)
        rng = np.random.default_rng([seed, index])
        temperature = rng.uniform(*TEMPERATURE_RANGE)
        frequencies, shapes = compute_beam_modes(
            level * DEPTH_LOSS_PER_LEVEL,
            compute_spring_stiffness(temperature),
            rng.normal(MODULUS, MODULUS_STD).tolist(),
            crack_node,
        )
        load_stds = rng.uniform(*LOAD_STD_RANGE, len(LOAD_NODES))
        # Simulate twice the length and keep half, so that the record is not periodic.
        loads = load_stds * rng.normal(size=(fft.next_fast_len(2 * N_SAMPLES), len(LOAD_NODES)))
        forces = loads @ shapes[:, LOAD_NODES].T
        modal = compute_modal_acceleration(forces, FS, frequencies, DAMPING)
        clean = modal[:N_SAMPLES] @ shapes[:, SENSOR_NODES]
        errors = noise * clean.std() * rng.normal(size=clean.shape)
        measured = clean + errors
        if field:
            measured = (clean + _filter_noise(errors)) * rng.normal(1, GAIN_STD, len(SENSOR_NODES))
        yield BeamRecord(
            measured.astype(np.float32),
            clean.astype(np.float32),
            frequencies,
            shapes[:, SENSOR_NODES],
            temperature,
        )
