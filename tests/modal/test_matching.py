import numpy as np

from shmlib.modal import IdentifiedModes, match_modes


def test_match_modes_follows_shapes_and_skips_absent_modes():
    frequencies = np.array([3, 3.3, 8])
    shapes = np.array([[1, 2, 2, 1], [1, 1, -1, -1], [1, -1, -1, 1]])
    expected = [[0, 1, 2], [0, 2], [0, 1, 2]]
    # In the last record, the second mode has shifted to the first one's former frequency.
    records = [
        IdentifiedModes(factor * frequencies[modes], None, shapes[modes], *[None] * 5)
        for modes, factor in zip(expected, [1, 1, 0.92], strict=True)
    ]
    assert [track_ids.tolist() for track_ids in match_modes(records)] == expected
