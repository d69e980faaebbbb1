"""A modal model of the KW51 bridge over its real monitoring calendar.

The frequencies, their retrofit shifts and five modes' temperature slopes are published
values. Mode shapes, damping, trains and climate are plausible assumptions.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import fft, signal, special

from shmlib import kw51
from shmlib.arrays import FloatArray, require_choice
from shmlib.simulate.response import compute_modal_acceleration

SPAN, MODAL_MASS = 115.0, 1.5e6  # m, kg
N_MODES = len(kw51.MODAL_FREQUENCIES)
AMBIENT_SECONDS, AMBIENT_FFT_LENGTH = 300, 8192  # the excess samples keep a record aperiodic
AMBIENT_FORCE = 50.0  # N, the typical standard deviation of each modal force
SENSOR_NOISE = 10**-9.7  # (m/s2)^2 / Hz
# The retrofit paper reports that a passage's largest acceleration fell by more than half.
PASSAGE_AMPLITUDE = 0.5
THERMAL_LAG = 12  # hours, in field conditions
FROST_SATURATION = 4  # in field conditions, frost acts as at most this many kelvin below 0 °C
REFERENCE_TEMPERATURE = 10  # °C, at which the modes have their published frequencies
THERMOMETER_STD = 0.5  # K
DROPOUT = 0.02  # probability that a channel is missing from a record
DAMPING_LOG_STD = 0.15  # between records
DRIFT_PERIODS = (250, 1100)  # days, uniform

# A Belgian climate: an annual cycle, a daily cycle that is larger in summer, and an AR(1) anomaly.
MEAN_TEMPERATURE, ANNUAL_AMPLITUDE, COLDEST_DAY = 10.8, 7.7, 20  # °C, K, day of the year
DAILY_AMPLITUDE, DAILY_MODULATION, WARMEST_HOUR = 3.5, 1.5, 15  # K, K, hour of the day
ANOMALY_STD, ANOMALY_CORRELATION = 3.3, 0.8  # K, and between successive days

CAR_LENGTH, AXLE_OFFSETS = 26.4, [2.5, 5.1, 21.3, 23.9]  # m
TRANSITION_LENGTH = 8  # m, over which rails and ballast transfer an axle's load to the deck
TRACK_ECCENTRICITY = 0.35  # a track's offset from the centre line, relative to the deck sensors'
LEAD_SECONDS, DECAY_SECONDS = 10, 30  # recorded before a train enters and after it exits
PADDING_SECONDS = 120  # lets the slowest mode decay before the circular convolution wraps around

# Modes 1 and 7 have no known shift and get none.
RETROFIT_SHIFT = (
    np.array([0, -1.13, -0.58, -1.18, -0.34, 2.07, 0, 0.85, -0.78, 2, 2, 2.06, 1.45, 2]) / 100
)


def _fill_slopes(published: list[float]) -> FloatArray:
    """Assign the `published` slopes to modes 3, 5, 6, 9 and 13, and their median to the rest."""
    slopes = np.full(N_MODES, np.median(published))
    slopes[[2, 4, 5, 8, 12]] = published
    return slopes


WARM_SLOPE = _fill_slopes([-2.1e-4, -1.9e-4, -3.7e-4, -1.8e-4, -9.5e-4])  # per kelvin
FROST_SLOPE = _fill_slopes([-7.8e-3, -3.0e-3, -4.2e-3, -1.6e-3, -14e-3])

# Per mode: half-waves along the span; deck heave, sway and twist; sway of each arch; damping.
_HALF_WAVES, _HEAVE, _SWAY, _TWIST, _ARCH_A, _ARCH_C, DAMPING = np.array(
    [
        [1, 0.0, 0.15, 0.05, 1.0, 1.0, 0.010],
        [2, 0.0, 0.15, 0.05, 1.0, 1.0, 0.008],
        [1, 0.0, 1.00, 0.20, -0.6, -0.6, 0.010],
        [3, 0.0, 0.20, 0.05, 1.0, 1.0, 0.006],
        [2, 0.0, 0.80, 0.30, -0.5, -0.5, 0.010],
        [1, 1.0, 0.05, 0.00, 0.1, -0.1, 0.012],
        [4, 0.0, 0.15, 0.05, 1.0, 1.0, 0.006],
        [1, 0.1, 0.15, 0.10, 1.0, -1.0, 0.006],
        [1, 0.0, 0.30, 1.00, 0.5, 0.5, 0.010],
        [2, 1.0, 0.05, 0.00, 0.1, -0.1, 0.012],
        [2, 0.0, 0.30, 0.80, 0.5, 0.5, 0.010],
        [3, 1.0, 0.05, 0.00, 0.1, -0.1, 0.012],
        [4, 1.0, 0.05, 0.10, 0.1, -0.1, 0.015],
        [3, 0.0, 0.30, 0.80, 0.4, 0.4, 0.012],
    ]
).T


def compute_mode_shapes() -> FloatArray:
    """Return the (n_modes, n_channels) shapes at `kw51.CHANNELS`. A and C are the two sides."""
    side_a, side_c = _HEAVE + _TWIST, _HEAVE - _TWIST
    deck = [side_a, _SWAY, side_a, side_c, _SWAY, side_a]
    position = [0.30, 0.47, 0.47, 0.47, 0.64, 0.64, 0.27, 0.27, 0.45, 0.45, 0.62, 0.62]
    longitudinal = np.sin(np.pi * np.outer(_HALF_WAVES, position))
    return np.column_stack([*deck, *[_ARCH_A, _ARCH_C] * 3]) * longitudinal


def _compute_elapsed_days(times: pd.Series) -> FloatArray:
    return ((times - kw51.START) / pd.Timedelta(days=1)).to_numpy()


def simulate_deck_temperature(times: pd.Series, seed: int) -> FloatArray:
    """Return the deck temperature in °C at `times`, as a deterministic function of `seed`."""
    days = _compute_elapsed_days(times)
    season = -np.cos(2 * np.pi * (times.dt.day_of_year.to_numpy() - COLDEST_DAY) / 365.25)
    daily = DAILY_AMPLITUDE + DAILY_MODULATION * season
    daily *= np.cos(2 * np.pi * (days - WARMEST_HOUR / 24))
    innovations = np.random.default_rng([seed, 0]).normal(size=(kw51.END - kw51.START).days + 1)
    gain = ANOMALY_STD * np.sqrt(1 - ANOMALY_CORRELATION**2)
    anomalies = signal.lfilter([gain], [1, -ANOMALY_CORRELATION], innovations)
    anomaly = np.interp(days, np.arange(len(anomalies)), anomalies)
    return MEAN_TEMPERATURE + ANNUAL_AMPLITUDE * season + daily + anomaly


def _compute_retrofit_progress(times: pd.Series) -> FloatArray:
    """Return the completed fraction of the retrofit at `times`, from 0 to 1."""
    fraction = (times - kw51.WORKS_START) / (kw51.WORKS_END - kw51.WORKS_START)
    return np.clip(fraction.to_numpy(), 0, 1)


def compute_natural_frequencies(
    times: pd.Series, seed: int, shift: float, drift: float, field: bool = False
) -> FloatArray:
    """Compute the true natural frequencies, under temperature, the retrofit and drift.

    Parameters
    ----------
    times, seed, shift, drift, field
        As for `simulate_railway`.

    Returns
    -------
    frequencies : ndarray of shape (n_times, 14)
        In Hz.
    """
    temperature = simulate_deck_temperature(times, seed)[:, None]
    frost = np.minimum(temperature, 0)
    if field:
        # The structure lags behind the thermometer, and the ballast's stiffening saturates.
        hours = np.arange(0, 5 * THERMAL_LAG, 2)
        lagged = [simulate_deck_temperature(times - pd.Timedelta(hours=h), seed) for h in hours]
        temperature = np.average(lagged, axis=0, weights=np.exp(-hours / THERMAL_LAG))[:, None]
        frost = -FROST_SATURATION * special.expit(-temperature)
    thermal = WARM_SLOPE * (np.maximum(temperature, 0) - REFERENCE_TEMPERATURE)
    thermal += FROST_SLOPE * frost
    retrofit = shift * RETROFIT_SHIFT * _compute_retrofit_progress(times)[:, None]
    # Two sinusoids of unit amplitude add up to unit variance.
    rng = np.random.default_rng([seed, 1])
    periods = rng.uniform(*DRIFT_PERIODS, (2, N_MODES))
    phases = rng.uniform(0, 1, (2, N_MODES))
    cycles = _compute_elapsed_days(times)[:, None, None] / periods + phases
    unit_drift = np.sin(2 * np.pi * cycles).sum(axis=1)
    return kw51.MODAL_FREQUENCIES * (1 + thermal) * (1 + retrofit) * (1 + drift * unit_drift)


def generate_schedule(kind: str, per_day: float, seed: int) -> pd.DataFrame:
    """Draw the times of records over the monitoring period, by stratified sampling.

    Parameters
    ----------
    kind : {"ambient", "passage"}
        Each kind has a separate random stream.
    per_day : float
        The number of records per day.
    seed : int
        The same seed as for `simulate_railway`.

    Returns
    -------
    schedule : DataFrame
        The `time` of each record, and the `temperature` in °C with a measurement error of 0.5 K.
    """
    rng = np.random.default_rng([seed, 2, kw51.KINDS.index(kind)])
    slots = np.arange(int((kw51.END - kw51.START).days * per_day))
    offsets = pd.to_timedelta((slots + rng.uniform(size=len(slots))) / per_day, unit="D")
    times = pd.Series(kw51.START + offsets).dt.floor("s")
    reading = simulate_deck_temperature(times, seed) + rng.normal(0, THERMOMETER_STD, len(times))
    return pd.DataFrame({"time": times, "temperature": reading.round(2)})


def simulate_railway(
    kind: str,
    times: pd.Series,
    seed: int,
    shift: float = 1.0,
    drift: float = 0.001,
    field: bool = False,
) -> Iterator[FloatArray]:
    """Simulate acceleration records of the KW51 railway bridge before, in and after its retrofit.

    Parameters
    ----------
    kind : {"ambient", "passage"}
        The excitation: five minutes of wind and nearby traffic, or one train.
    times : Series of datetime64
        The time of each record.
    seed : int
        Determines the temperatures, the drift and, with its time, each record.
    shift : float
        Scales the effects of the retrofit. With 0 this is the twin bridge, a negative control with
        the same temperatures and trains.
    drift : float
        The relative standard deviation of the slow drift of each frequency.
    field : bool
        Whether to add field conditions: the structure lags behind the thermometer, and the effect
        of frost is a sigmoid in temperature.

    Yields
    ------
    acceleration : ndarray of shape (n_samples, 12)
        In m/s², at `kw51.FS`. A missing channel is NaN throughout, as the arch channels are until
        the retrofit ends.
    """
    require_choice("kind", kind, kw51.KINDS)
    shapes = compute_mode_shapes()
    generate_forces = {"ambient": _generate_ambient_forces, "passage": _generate_train_forces}[kind]
    all_frequencies = compute_natural_frequencies(times, seed, shift, drift, field)
    amplitudes = PASSAGE_AMPLITUDE ** (
        shift * _compute_retrofit_progress(times) * (kind == "passage")
    )
    for time, frequencies, amplitude in zip(times, all_frequencies, amplitudes, strict=True):
        # Seeding by the time makes a record independent of the other entries of `times`.
        rng = np.random.default_rng([seed, 3, kw51.KINDS.index(kind), int(time.timestamp())])
        forces, n_samples = generate_forces(rng, time)
        damping = DAMPING * rng.lognormal(0, DAMPING_LOG_STD, N_MODES)
        specific_forces = forces.astype(np.float32) / float(MODAL_MASS / amplitude)
        modal = compute_modal_acceleration(specific_forces, kw51.FS, frequencies, damping)
        noise = rng.standard_normal((n_samples, shapes.shape[1]), np.float32)
        values = modal[:n_samples] @ shapes + np.sqrt(SENSOR_NOISE * kw51.FS / 2) * noise
        values[:, rng.uniform(size=shapes.shape[1]) < DROPOUT] = np.nan
        if time < kw51.WORKS_END:
            values[:, len(kw51.DECK) :] = np.nan
        yield values.astype(np.float32)


def _generate_ambient_forces(
    rng: np.random.Generator, time: pd.Timestamp
) -> tuple[FloatArray, int]:
    """Return white modal forces from wind and nearby traffic, and the record's length."""
    n_samples = round(AMBIENT_SECONDS * kw51.FS)
    # The level peaks 30% above its mean at 14:00, and varies by record and by mode.
    daily_factor = 1 + 0.3 * np.cos(2 * np.pi * (time.hour - 14) / 24)
    level = AMBIENT_FORCE * daily_factor * rng.lognormal(0, 0.4) * rng.lognormal(0, 0.25, N_MODES)
    return level * rng.standard_normal((AMBIENT_FFT_LENGTH, N_MODES), np.float32), n_samples


def _generate_train_forces(rng: np.random.Generator, time: pd.Timestamp) -> tuple[FloatArray, int]:
    """Return the modal forces of a random train on one of two tracks, and the record's length."""
    speed, n_cars = rng.uniform(12, 40), rng.integers(3, 13)  # m/s
    axles = (CAR_LENGTH * np.arange(n_cars)[:, None] + AXLE_OFFSETS).ravel()  # m
    loads = rng.uniform(110e3, 170e3) * rng.normal(1, 0.05, len(axles))  # N
    n_samples = round((LEAD_SECONDS + DECAY_SECONDS + (SPAN + axles[-1]) / speed) * kw51.FS)
    n_padded = fft.next_fast_len(n_samples + round(PADDING_SECONDS * kw51.FS))
    end = n_samples - round((DECAY_SECONDS - 1) * kw51.FS)  # a second after the last axle exits
    crossing = np.arange(round(LEAD_SECONDS * kw51.FS), end)
    x = np.clip((speed * (crossing[:, None] / kw51.FS - LEAD_SECONDS) - axles) / SPAN, 0, 1)
    deck_loads = loads * np.tanh(np.minimum(x, 1 - x) * SPAN / TRANSITION_LENGTH) ** 2
    per_wave = np.sin(np.pi * np.arange(1, 5) * x[..., None]) * deck_loads[..., None]
    wave_indices = _HALF_WAVES.astype(int) - 1
    eccentricity = rng.choice([-1, 1]) * TRACK_ECCENTRICITY
    moving_forces = per_wave.sum(axis=1)[:, wave_indices] * (_HEAVE + eccentricity * _TWIST)
    # Track irregularity makes each axle's force fluctuate by about 1% at 25 m/s, pro rata.
    roughness = 0.01 * speed / 25 * rng.lognormal(0, 0.3) * np.hypot(_HEAVE + _TWIST, _SWAY)
    fluctuation = np.sqrt((per_wave**2).sum(axis=1))[:, wave_indices] * roughness
    forces = AMBIENT_FORCE * rng.normal(size=(n_padded, N_MODES))
    forces[crossing] += moving_forces + fluctuation * rng.normal(size=fluctuation.shape)
    return forces, n_samples
