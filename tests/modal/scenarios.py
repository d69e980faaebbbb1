"""Simulated records with known modes, and with the faults that produce false ones.

Each scenario takes a generator, and returns a record at `FS` with its true frequencies and damping
ratios. The structure, the sensors and the noise differ from seed to seed.
"""

import numpy as np
from scipy import signal

from shmlib import identify_modes

FS = 100


def sample_structure(rng, damping_range=(0.005, 0.03), channel_range=(2, 7)):
    """Return the frequencies, damping ratios and shapes of three modes below 20 Hz."""
    frequencies = rng.uniform(1.2, 3) * np.array([1, rng.uniform(2, 3.2), rng.uniform(4.2, 6)])
    damping = np.exp(rng.uniform(*np.log(damping_range), 3))
    positions = np.sort(rng.uniform(0.15, 1, rng.integers(*channel_range)))
    return frequencies, damping, np.sin(np.outer([0.5, 1.5, 2.5], np.pi * positions))


def compute_response(forces, frequencies, damping, fs=FS):
    """Return the (n_samples, n_modes) modal accelerations, by the exact transfer function."""
    n_fft = 8 * len(forces)
    ratio = np.fft.rfftfreq(n_fft, 1 / fs)[:, None] / frequencies
    transfer = -(ratio**2) / (1 - ratio**2 + 2j * damping * ratio)
    return np.fft.irfft(np.fft.rfft(forces, n_fft, axis=0) * transfer, axis=0)[: len(forces)]


def add_noise(rng, x, level_range=(0.02, 0.3)):
    return x + np.exp(rng.uniform(*np.log(level_range))) * x.std() * rng.normal(size=x.shape)


def simulate_ambient(rng, seconds=300, noise_range=(0.02, 0.3), **ranges):
    frequencies, damping, shapes = sample_structure(rng, **ranges)
    response = compute_response(rng.normal(size=((seconds + 100) * FS, 3)), frequencies, damping)
    response = response[100 * FS :] / response.std(axis=0) * rng.uniform(0.4, 1, 3)
    return add_noise(rng, response @ shapes, noise_range), frequencies, damping


def simulate_one_sensor(rng):
    return simulate_ambient(rng, channel_range=(1, 2))


def simulate_short_ambient(rng):
    return simulate_ambient(rng, 20, damping_range=(0.0015, 0.005))


def simulate_light_damping(rng):
    return simulate_ambient(rng, damping_range=(0.001, 0.003))


def simulate_gusts(rng):
    frequencies, damping, shapes = sample_structure(rng)
    forces = (
        rng.normal(size=(300 * FS, 3)) * np.exp(0.5 * generate_smooth_noise(rng, 300 * FS))[:, None]
    )
    response = compute_response(forces, frequencies, damping)
    return add_noise(rng, response / response.std(axis=0) @ shapes), frequencies, damping


def generate_smooth_noise(rng, n_samples):
    """Return smooth noise of unit variance, with a time scale of 3 to 50 s."""
    sos = signal.butter(2, 1 / (2 * np.pi * rng.uniform(3, 50)), fs=FS, output="sos")
    variation = signal.sosfilt(sos, rng.normal(size=2 * n_samples))[n_samples:]
    return (variation - variation.mean()) / variation.std()


def add_machine(rng, record, orders, variation, gate=1, modulation=0.08):
    """Add the `orders` of a shaft whose speed has the relative standard deviation `variation`."""
    x, frequencies, damping = record
    speed = rng.uniform(1.5, 44 / max(orders))
    # A tone on a resonance is a case of its own.
    while np.abs(np.outer(orders, speed / frequencies) - 1).min() < 0.06:
        speed = rng.uniform(1.5, 44 / max(orders))
    phase = 2 * np.pi * speed * np.cumsum(1 + variation * generate_smooth_noise(rng, len(x))) / FS
    level = x.std()
    for order in orders:
        amplitude = (
            level * rng.uniform(0.15, 1.5) * (1 + modulation * generate_smooth_noise(rng, len(x)))
        )
        tone = gate * amplitude * np.sin(order * phase + rng.uniform(0, 2 * np.pi))
        x = x + np.outer(tone, rng.normal(size=x.shape[1]))
    return x, frequencies, damping


def simulate_wandering_tones(rng):
    return add_machine(rng, add_machine(rng, simulate_ambient(rng), [1], 0.003), [1], 0.003)


def simulate_engine_orders(rng):
    variation, modulation = rng.uniform(0, [0.01, 0.35])
    return add_machine(
        rng, simulate_ambient(rng, 120), range(1, 9), variation, modulation=modulation
    )


def simulate_machine_start(rng):
    gate = np.clip((np.arange(300 * FS) / FS - rng.uniform(60, 220)) / rng.uniform(0.1, 10), 0, 1)
    return add_machine(rng, simulate_ambient(rng), [1, 2], rng.choice([0, 0.003]), gate)


def simulate_anti_alias_filter(rng):
    x, frequencies, damping = simulate_ambient(rng)
    kind = rng.choice(["butter", "cheby1", "ellip"])
    sos = signal.iirfilter(8, rng.uniform(24, 42), 0.5, 80, "low", ftype=kind, output="sos", fs=FS)
    return add_noise(rng, signal.sosfilt(sos, x, axis=0), (1e-4, 1e-3)), frequencies, damping


def simulate_impacts(rng, indices, seconds, damping_range):
    frequencies, damping, shapes = sample_structure(rng, damping_range)
    forces = np.zeros((seconds * FS, 1))
    forces[indices, 0] = rng.uniform(0.8, 1.2, len(indices))
    response = compute_response(forces, frequencies, damping)
    return add_noise(rng, response / frequencies @ shapes, (0.005, 0.05)), frequencies, damping


def simulate_free_decay(rng):
    frequencies, damping, shapes = sample_structure(rng, (0.0003, 0.003))
    poles = 2 * np.pi * frequencies * (1j - damping)
    response = np.exp(np.outer(np.arange(rng.integers(20, 60) * FS) / FS, poles)).imag
    return add_noise(rng, response @ shapes, (0.005, 0.05)), frequencies, damping


def simulate_hammer_blows(rng):
    indices = np.arange(FS, 118 * FS, rng.integers(2 * FS, 10 * FS))
    jitter = rng.choice([0, 20]) * rng.uniform(-1, 1, len(indices))
    return simulate_impacts(rng, indices + jitter.astype(int), 120, (0.003, 0.02))


def simulate_clipping(rng):
    x, frequencies, damping = simulate_ambient(rng, noise_range=(0.005, 0.05))
    limit = rng.uniform(0.7, 2.2) * x.std()
    return np.clip(x, -limit, limit), frequencies, damping


def simulate_held_samples(rng):
    """Return every sample four times, so that the frequencies are a quarter of the usual ones."""
    x, frequencies, damping = simulate_ambient(rng, 150)
    return np.repeat(x, 4, axis=0), frequencies / 4, damping


def simulate_earthquake(rng):
    """Return the absolute accelerations under Kanai-Tajimi ground motion."""
    frequencies, damping, shapes = sample_structure(rng, (0.01, 0.05))
    time = np.arange(60 * FS)[:, None] / FS / rng.uniform(5, 25)
    bedrock = rng.normal(size=time.shape) * time**2 * np.exp(-2 * time)
    ground = bedrock - compute_response(bedrock, rng.uniform(2, 5), 0.6)
    participation = 4 / np.pi / np.array([1, 3, 5])
    x = ground - compute_response(ground, frequencies, damping) * participation @ shapes
    return add_noise(rng, x, (0.002, 0.02)), frequencies, damping


SCENARIOS = {
    "ambient": simulate_ambient,
    "one sensor": simulate_one_sensor,
    "light damping": simulate_light_damping,
    "20 s of light damping": simulate_short_ambient,
    "gusts": simulate_gusts,
    "wandering tones": simulate_wandering_tones,
    "engine orders": simulate_engine_orders,
    "machine start": simulate_machine_start,
    "anti-alias filter": simulate_anti_alias_filter,
    "free decay": simulate_free_decay,
    "hammer blows": simulate_hammer_blows,
    "clipping": simulate_clipping,
    "held samples": simulate_held_samples,
    "earthquake": simulate_earthquake,
}


def find_true_modes(modes, frequencies, damping):
    """Return the indices of the true modes that were identified, and of their estimates."""
    if not len(modes):
        return np.zeros((2, 0), int)
    errors = np.abs(modes.frequencies[:, None] / frequencies - 1)
    found = np.flatnonzero(errors.min(axis=0) < np.maximum(0.025, 1.5 * damping))
    return found, errors.argmin(axis=0)[found]


def count_outcomes(kind, seed):
    """Identify one record of the scenario `kind`, and count the right and wrong labels."""
    x, frequencies, damping = SCENARIOS[kind](np.random.default_rng(seed))
    modes = identify_modes(x, FS)
    found, estimates = find_true_modes(modes, frequencies, damping)
    is_good, is_false = modes.quality == "good", ~np.isin(np.arange(len(modes)), estimates)
    is_covered = (
        np.abs(modes.damping[estimates] - damping[found]) < 2 * modes.damping_std[estimates]
    )
    return {
        "true": len(frequencies),
        "found": len(found),
        "good": is_good[estimates].sum(),
        "good, damping covered": np.sum(is_good[estimates] & is_covered),
        "true, harmonic": modes.harmonic[estimates].sum(),
        "false": is_false.sum(),
        "false, harmonic": modes.harmonic[is_false].sum(),
        "records with a good false mode": int(np.any(is_good & is_false)),
    }
