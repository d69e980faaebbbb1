"""The error for an invalid parameter names the parameter, what is expected and the value."""

import numpy as np
import pytest

import shmlib

X, RNG = np.ones((300, 2)), np.random.default_rng(0)
CALLS = {
    "false_alarm_rate.*got 5": lambda: shmlib.ModalDetector(100, 5).fit([X]),
    "false_alarm_rate.*got 0": lambda: shmlib.ModalDetector(100, 0).fit([X]),
    "false_alarm_rate.*got 1.5": lambda: shmlib.ModalDetector(100, 1.5).fit([X]),
    "ModalDetector.*not fitted": lambda: shmlib.ModalDetector(100).predict([X]),
    "max_modes.*got 0": lambda: shmlib.ModalFeatures(100, 0).fit([X]),
    "n_components.*got 0": lambda: shmlib.ModalClassifier(100, 0).fit([X], [0]),
    "y must have 4.*2": lambda: shmlib.ModalClassifier().fit(np.ones((4, 2, 3)), [0, 1]),
    r"layers.*got \(\)": lambda: shmlib.DBNClassifier(layers=()).fit(X, X[:, 0]),
    "fs.*got None": lambda: shmlib.log_psd(X, None, [1]),
    "fs.*got '100'": lambda: shmlib.read_record("a.csv", fs="100"),
    r"channels.*got \[0]": lambda: shmlib.read_record("a.csv", channels=[0]),
    "band.*got 5": lambda: shmlib.identify_modes(X, 100, band=5),
    "kind.*passage.*got 'Ambient'": lambda: next(shmlib.simulate_railway("Ambient", None, 0)),
    "label.*crack.*got 'foo'": lambda: shmlib.simulate_surface("foo", None, RNG),
    "shape.*160.*100": lambda: shmlib.simulate_wall((100, 100), ["crack"], None, RNG),
    "levels.*0 to 5, got -1": lambda: next(shmlib.simulate_beam([-1], 0)),
    "levels.*0 to 5, got 6": lambda: next(shmlib.simulate_beam([6], 0)),
    "noise.*got -1": lambda: next(shmlib.simulate_beam([0], 0, noise=-1)),
    "n_samples.*got 0": lambda: shmlib.simulate_crossing(0, True, RNG),
    "turbidity.*0 to 1, got 5": lambda: shmlib.simulate_cracks(RNG, turbidity=5),
}


@pytest.mark.parametrize("pattern", CALLS)
def test_public_api_rejects_invalid_parameter(pattern):
    with pytest.raises(ValueError, match=pattern):
        CALLS[pattern]()
