"""Published constants of the KW51 railway bridge in Leuven (Maes and Lombaert)."""

import numpy as np
import pandas as pd

from shmlib.arrays import Array

# The monitoring campaign, and the retrofit works within it.
START, END = pd.Timestamp("2018-10-02"), pd.Timestamp("2020-01-16")
WORKS_START, WORKS_END = pd.Timestamp("2019-05-15"), pd.Timestamp("2019-09-28")  # end exclusive

# The accelerometer channels on the bridge deck and on the arches.
DECK = ["aBD11Az", "aBD17Ay", "aBD17Az", "aBD17Cz", "aBD23Ay", "aBD23Az"]
ARCH = ["aAR0910Ay", "aAR0910Cy", "aAR1516Ay", "aAR1516Cy", "aAR2122Ay", "aAR2122Cy"]
CHANNELS = DECK + ARCH
KINDS = ("ambient", "passage")  # of record: ambient vibration, or a train passage

ARCHIVE_FS = 25_600 / 31  # the sampling rate of the archive, 825.806 Hz
DECIMATION = 40  # the modes lie below 8 Hz
FS = ARCHIVE_FS / DECIMATION

# The natural frequencies before the retrofit, in Hz.
MODAL_FREQUENCIES = np.array(
    [0.514, 1.243, 1.893, 2.451, 2.580, 2.925, 3.551,
     3.885, 4.109, 4.302, 4.843, 5.329, 6.329, 6.877]
)  # fmt: skip


def get_period(times: pd.Series) -> Array:
    """Label each timestamp as "before", "during" or "after" the retrofit works."""
    return np.select([times < WORKS_START, times < WORKS_END], ["before", "during"], "after")
