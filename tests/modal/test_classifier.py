import numpy as np
import pytest
from scipy import signal

from shmlib import ModalClassifier, ModalFeatures

SHAPES = [[1, 2, 1, 0.5], [1, 0, -1, 1], [1, -1, 1, -2]]


@pytest.mark.parametrize("shifted_mode", range(3))
@pytest.mark.parametrize("factor", [0.95, 0.9])
def test_modal_classifier_learns_single_mode_shift_from_thirty_records(shifted_mode, factor, rng):
    def simulate_record(label):
        frequencies = np.array([5.0, 13, 27])
        frequencies[shifted_mode] *= factor**label
        modes = [
            signal.lfilter(*signal.iirpeak(frequency, 40, fs=100), rng.normal(size=2048))
            for frequency in frequencies
        ]
        return np.transpose(modes) @ SHAPES + rng.normal(0, 0.02, (2048, 4))

    labels = np.arange(70) % 2
    records = [simulate_record(label) for label in labels]
    modal = ModalFeatures(100).fit(records[:30]).transform(records)
    model = ModalClassifier().fit(modal[:30], labels[:30])
    assert np.mean(model.predict(modal[30:]) == labels[30:]) >= 0.9
