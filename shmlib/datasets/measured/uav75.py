"""The UAV75 photographs and their crack masks."""

from pathlib import Path

from shmlib.arrays import Array
from shmlib.io.images import read_image

_CRACK_LABEL = 255  # formwork marks have another grey value, and do not count as cracks


def read_uav75(directory: Path, split: str) -> tuple[list[Array], list[Array]]:
    """Read one split of the data set.

    Parameters
    ----------
    directory : Path
        The directory of the data set "uav75".
    split : {"train", "val", "test"}
        The split to read.

    Returns
    -------
    images, masks : list of ndarray of shape (height, width)
        The greyscale photographs, and boolean masks that are true on cracks.
    """
    images, labels = (
        [read_image(path) for path in sorted((directory / f"{split}_{kind}").iterdir())]
        for kind in ("img", "lab")
    )
    return images, [label == _CRACK_LABEL for label in labels]
