"""The accuracy of merged mode shapes: against a simulated frame's, and against pyOMA2's merging.

Run as `python -m benchmarks.merging`, after `shmlib fetch weimar_frame`.
"""

import numpy as np
from pyoma2.functions.gen import merge_mode_shapes

from shmlib import compute_mac, identify_modes, merge_setups
from shmlib.datasets.measured import get_measured_directory
from tests.modal.roving_frame import measure_merged_macs

SEED_COUNT = 10
WEIMAR_FS, WEIMAR_REFERENCES = 256, [3, 4]


def compare_with_pyoma2() -> None:
    """Print the MAC between the two mergings of the same partial shapes, paired as ours are."""
    paths = sorted(get_measured_directory("weimar_frame").glob("*.npy"))
    setups = [identify_modes(np.load(path)[:, :5], WEIMAR_FS) for path in paths]
    merged = merge_setups(setups, WEIMAR_REFERENCES)
    partial_shapes = [
        np.where(indices >= 0, setup.shapes[indices].T, np.nan)
        for setup, indices in zip(setups, merged.mode_indices.T, strict=True)
    ]
    expected = merge_mode_shapes(partial_shapes, [WEIMAR_REFERENCES] * len(setups)).T
    roving = slice(len(WEIMAR_REFERENCES), None)  # the references' larger readings would dominate
    macs = compute_mac(*np.nan_to_num([merged.shapes[:, roving], expected[:, roving]]))
    for frequency, mac, indices in zip(merged.frequencies, macs, merged.mode_indices, strict=True):
        print(f"Weimar, {frequency:6.3f} Hz, {np.sum(indices >= 0)} set-ups: MAC {mac:.6f}")


if __name__ == "__main__":
    for seed in range(SEED_COUNT):
        macs, mode_count = measure_merged_macs(seed)
        print(f"Seed {seed}: {mode_count} modes for {len(macs)}; MACs", *macs.round(4))
    compare_with_pyoma2()
