import numpy as np
import pytest
from numpy.testing import assert_allclose

from shmlib.monitoring.compensation import TemperatureCorrection


def simulate_rows(rng, count):
    """Return rows of temperature and one frequency, with a steeper slope below 0 °C."""
    temperature = rng.uniform(-8, 30, count)
    log_change = (
        -5e-4 * temperature - 8e-3 * np.minimum(temperature, 0) + rng.normal(0, 5e-4, count)
    )
    return np.c_[temperature, 3 * np.exp(log_change)]


def test_temperature_correction_is_robust_to_outliers(rng):
    rows = simulate_rows(rng, 500)
    rows[::25, 1] *= 1.08
    assert_allclose(TemperatureCorrection().fit(rows).slopes_[:, 0], [-5e-4, -8e-3], rtol=0.05)


@pytest.mark.parametrize(("low", "high"), [(1, 25), (20, 20.2)])
def test_temperature_correction_ignores_unidentifiable_slope(low, high, rng):
    rows = np.c_[rng.uniform(low, high, 30), 3 * np.exp(rng.normal(0, 1e-3, 30))]
    if low == 1:
        rows[0] = -0.1, 3 * 1.0015
    assert abs(TemperatureCorrection().fit(rows).transform([[-5, 3]])[0, 0]) < 0.003
