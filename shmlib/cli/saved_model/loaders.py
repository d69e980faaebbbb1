"""Loading a file in the format that a model expects, or rejecting it by name."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from shmlib.arrays import Array, FloatArray
from shmlib.formatting import format_truncated_list
from shmlib.io.images import read_image
from shmlib.io.records import Record, load_record
from shmlib.io.tables import RATE_TOLERANCE, normalise_name
from shmlib.io.units import normalise_unit

_MIN_IMAGE_SIDE = 32  # pixels
_MAX_AREA_RATIO = 2  # of an image to the largest one in training


@dataclass(frozen=True)
class SignalLoader:
    """A loader of records with one sampling rate and one set of channels.

    Attributes
    ----------
    fs : float
        The sampling rate in Hz.
    channels : list of str
        The channels that the model uses, in its order.
    min_length : int
        The common length of the training records, in samples. A record needs half as many.
    given_fs : float or None
        The user's sampling rate, for files that do not state theirs.
    excluded_channels : list of str
        Channels that a file may have, and that are ignored.
    units : list of str or None
        The unit of each of `channels`, or "" if no training file stated it.
    selected_channels : list of str or None
        The user's selection among a file's channels.
    """

    fs: float
    channels: list[str]
    min_length: int
    given_fs: float | None
    excluded_channels: list[str]
    units: list[str] | None = None
    selected_channels: list[str] | None = None

    def load(self, path: Path) -> FloatArray:
        """Read the record at `path`, and return the result of `select_values`."""
        record = load_record(path, self.given_fs, self.fs, self.selected_channels)
        return self.select_values(record, path)

    def select_values(self, record: Record, path: Path) -> FloatArray:
        """Return the longest gap-free segment of `record`, as (n_samples, n_channels).

        Raises
        ------
        ValueError
            If the rate, channels, units or length do not suit the model. The message names `path`.
        """
        if abs(record.fs / self.fs - 1) > 2 * RATE_TOLERANCE:
            raise ValueError(
                f"{path} is sampled at {record.fs:g} Hz, and the model at {self.fs:g} Hz."
            )
        indices = {normalise_name(name): index for index, name in enumerate(record.channels)}
        known = {normalise_name(name) for name in self.channels + self.excluded_channels}
        missing = [name for name in self.channels if normalise_name(name) not in indices]
        extra = [name for name in record.channels if normalise_name(name) not in known]
        if missing or extra:
            differences = {"lacks": missing, "has": extra}
            problems = [
                f"{verb} {format_truncated_list(names)}"
                for verb, names in differences.items()
                if names
            ]
            raise ValueError(
                f"{path} {' and '.join(problems)}; the model's channels are "
                f"{format_truncated_list(self.channels, 8)}."
            )
        columns = [indices[normalise_name(name)] for name in self.channels]
        if empty := [record.channels[k] for k in columns if np.isnan(record.values[:, k]).all()]:
            raise ValueError(f"{path} has no values for {format_truncated_list(empty)}.")
        for column, unit in zip(columns, self.units or [], strict=False):
            name, file_unit = record.channels[column], record.units[column]
            if file_unit and unit and normalise_unit(file_unit) != normalise_unit(unit):
                raise ValueError(f"{path} has {name} in {file_unit}, and the model in {unit}.")
        values = record.unbroken(columns)
        if len(values) < self.min_length // 2:
            raise ValueError(
                f"{path} has {len(values)} consecutive samples, and the model needs "
                f"{self.min_length // 2}."
            )
        return values


class ImageTooLargeError(ValueError):
    """An image has far more pixels than any of the training images."""


@dataclass(frozen=True)
class ImageLoader:
    """A loader of images of about the size of the training images.

    Attributes
    ----------
    side : int
        The median shorter side of the training images, in pixels.
    max_pixels : int
        The pixel count of the largest training image.
    max_side : int or None
        The side to which larger images are downscaled. Only models of format 1 have one.
    """

    side: int
    max_pixels: int
    max_side: int | None = None

    def load(self, path: Path) -> Array:
        """Read the image at `path` as 8-bit grey, and reject it if it is too large or small."""
        image = read_image(path)
        # A defect is a small part of a larger image, which would be classified as undamaged.
        if image.size > _MAX_AREA_RATIO * self.max_pixels:
            raise ImageTooLargeError(
                f"{path} is {image.shape[1]} x {image.shape[0]} pixels, and the model learnt from "
                f"images about {self.side} across. Judge it tile by tile with --maps."
            )
        picture = Image.fromarray(image)
        if self.max_side:
            picture.thumbnail((self.max_side, self.max_side))
        check_image_size(path, *picture.size)
        return np.asarray(picture)


def check_image_size(path: Path, width: int, height: int) -> None:
    """Raise ValueError if the image at `path` is too small for its features."""
    if min(width, height) < _MIN_IMAGE_SIDE:
        raise ValueError(f"{path} is {width} x {height} pixels; sides need {_MIN_IMAGE_SIDE}.")
