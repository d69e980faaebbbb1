"""Read a geometry directory: a structure's nodes and lines, and the position of each channel."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import product, takewhile
from pathlib import Path

import numpy as np

from shmlib.formatting import format_truncated_list
from shmlib.io.tables import normalise_name
from shmlib.io.text_tables import TextRow, read_lines, read_rows
from shmlib.io.units import normalise_unit
from shmlib.modal.geometry import (
    DERIVATIVE_ORDERS,
    UNIT_SPELLINGS,
    UNITS,
    Constraint,
    Sensor,
    Structure,
    Vector,
)

_AXES = "xyz"
_ZERO = (0.0, 0.0, 0.0)
_NODE = r"(node|point)(name|id|no|nr|number)?"
_QUANTITY_HEADINGS = {
    "channel": r"channel(name|id|no|nr|number)?|ch|column",
    "quantity": r"quantity|type",
    "unit": r"units?",
    "gain": r"gain",
}
_CONSTRAINT_COLUMNS = [
    name for role in ("parent", "child") for name in (role, *(f"{role}_{a}" for a in _AXES))
]
# For each table: the pattern of each column's heading, and the required columns.
_TABLES: dict[str, tuple[dict[str, str], list[str]]] = {
    "nodes": (
        {"node": f"{_NODE}|name|id"} | {a: f"{a}(coord|coordinate|[cm]?m)?" for a in _AXES},
        ["node", "x", "y"],
    ),
    "lines": (
        {
            "from": r"(from|start)(node)?|node(name)?(1|a|i|from)",
            "to": r"(to|end)(node)?|node(name)?(2|b|j|to)",
        },
        ["from", "to"],
    ),
    "channels": (
        _QUANTITY_HEADINGS
        | {
            "file": r"file(name)?|setup|record",
            "node": _NODE,
            "direction": r"direction|dir|axis|dof",
        }
        | {angle: f"{angle}(deg|degrees)?" for angle in ("azimuth", "elevation")}
        | {f"d{a}": f"(d|dir|direction)?{a}" for a in _AXES},
        ["channel", "node"],
    ),
    "quantities": (_QUANTITY_HEADINGS, ["channel", "quantity"]),
    "constraints": ({c: c.replace("_", "") for c in _CONSTRAINT_COLUMNS}, ["parent", "child"]),
}
# pyOMA's files, whose columns are separated by white space and identified by position.
_PYOMA_FILES = {
    r"grid": ("nodes", ["node", *_AXES]),
    r"lines": ("lines", ["from", "to"]),
    r"channel_dofs(_\d+)?": ("channels", ["channel", "node", "azimuth", "elevation", "alias"]),
    r"parent_child_assignments": ("constraints", _CONSTRAINT_COLUMNS),
}
_UNCALIBRATED_UNITS = ("", "-", "v", "mv", "count", "counts")
_QUANTITY_PATTERNS = {
    "acceleration": r"a|acc|accel\w*",
    "velocity": r"v|vel|velo\w*",
    "displacement": r"d|disp\w*",
    "unused": r"unused|none|ignored?",
    **{quantity: quantity for quantity in ("strain", "force", "rotation", "pressure", "other")},
}


@dataclass(frozen=True)
class Geometry:
    """The content of a geometry directory.

    Attributes
    ----------
    structure : Structure
    channels : list of (TextRow, Sensor)
        Each row of the channel table, and its sensor, which has no channel index yet.
    paths : list of Path
        The files that were read.
    """

    structure: Structure
    channels: list[tuple[TextRow, Sensor]]
    paths: list[Path]

    def check_file_names(self, paths: Sequence[Path]) -> list[str]:
        """Return a note on the names in the column `file` that match none of the records `paths`.

        Raises
        ------
        ValueError
            If there is such a name while a record has no row, which suggests a typing error.
        """
        rows = {row["file"]: row for row, _ in reversed(self.channels) if row["file"]}
        labels = [
            label for label in reversed(rows) if not any(_is_same_file(label, p) for p in paths)
        ]
        names = [p.name for p in paths if not any(_is_same_file(label, p) for label in rows)]
        if labels and names:
            label, name = max(
                product(labels, names), key=lambda p: SequenceMatcher(None, *p).ratio()
            )
            raise rows[label].build_error(
                f"file {label!r} matches no record. The nearest record that has no row is {name}. "
                "Correct the name, or leave that record out."
            )
        note = f"The geometry's rows for file {format_truncated_list(labels, 12)} match no record."
        return [note] if labels else []

    def list_sensors(
        self,
        path: Path,
        channels: Sequence[str],
        units: Sequence[str] | None = None,
        list_all_channels: Callable[[], Sequence[str]] | None = None,
    ) -> list[Sensor]:
        """Return the sensors of one record, without those whose quantity is "unused".

        Parameters
        ----------
        path : Path
            The record's file.
        channels : sequence of str
            The names of the channels that were analysed.
        units : sequence of str, optional
            Their units according to the file. The geometry's take precedence.
        list_all_channels : callable, optional
            Returns the names of all the file's channels, if `channels` may be a selection.

        Returns
        -------
        sensors : list of Sensor
            Empty if the geometry has rows for particular files, but none for `path`.

        Raises
        ------
        ValueError
            If a row for this file names a channel that it lacks, or two rows name one channel.
        """
        rows = [pair for pair in self.channels if _is_same_file(pair[0]["file"], path)]
        if not rows and any(row["file"] for row, _ in self.channels):
            return []
        rows += [pair for pair in self.channels if not pair[0]["file"]]
        sensors = []
        row_numbers: dict[str, int] = {}
        for row, sensor in rows:
            name = find_channel(row["channel"], channels, by_position=False)
            if name is None:
                all_channels = list_all_channels() if list_all_channels else channels
                name = find_channel(row["channel"], all_channels)
                if name is None and (row["file"] or row["channel"].isdecimal()):
                    raise row.build_error(
                        f"{path.name} has no channel {row['channel']!r}, only "
                        f"{format_truncated_list(all_channels, 12)}. Numbers start at 1."
                    )
            if name is None or name not in channels:
                continue
            if name in row_numbers:
                raise row.build_error(
                    f"row {row_numbers[name]} also gives {name!r} of {path.name}. "
                    "If the sensor roves, name each row's record in a column 'file'."
                )
            row_numbers[name], index = row.number, channels.index(name)
            if sensor.quantity != "unused":
                sensor = replace(sensor, channel=index, name=name)
                sensors.append(add_file_unit(sensor, units[index] if units else ""))
        return sensors


def read_geometry(directory: Path) -> Geometry:
    """Read the tables of a geometry directory, in shmlib's layout or in pyOMA's.

    Parameters
    ----------
    directory : Path
        It has `nodes.csv` and `channels.csv`, and may have `lines.csv`, `quantities.csv` and
        `constraints.csv`. `docs/mode-shapes.md` describes them.

    Returns
    -------
    geometry : Geometry

    Raises
    ------
    FileNotFoundError
        If the directory or a required table is missing.
    ValueError
        If a table is invalid. The message names the file, the row and the cause.
    """
    if not directory.is_dir():
        raise FileNotFoundError(f"There is no geometry directory {directory}.")
    tables, paths = _read_tables(directory)
    for name in ("nodes", "channels"):
        if not tables[name]:
            raise FileNotFoundError(f"{directory} has no {name}.csv, or that table has no rows.")
    nodes: dict[str, Vector] = {}
    names: dict[str, str] = {}
    for row in tables["nodes"]:
        if not row["node"] or _normalise_label(row["node"]) in names:
            raise row.build_error(f"node {row['node']!r} is empty or defined twice.")
        names[_normalise_label(row["node"])] = row["node"]
        z = row.parse_number("z") if "z" in row.cells else 0.0
        nodes[row["node"]] = (row.parse_number("x"), row.parse_number("y"), z)

    def get_node(row: TextRow, column: str) -> str:
        if (label := _normalise_label(row[column])) not in names:
            raise row.build_error(f"node {row[column]!r} is not in {tables['nodes'][0].path.name}.")
        return names[label]

    lines = [(get_node(row, "from"), get_node(row, "to")) for row in tables["lines"]]
    constraints = [
        Constraint(
            get_node(row, "parent"),
            _parse_vector(row, "parent_"),
            get_node(row, "child"),
            _parse_vector(row, "child_"),
        )
        for row in tables["constraints"]
    ]
    quantity_rows = _match_quantity_rows(tables["quantities"], tables["channels"])
    channels = []
    for row, quantity_row in zip(tables["channels"], quantity_rows, strict=True):
        if not row["channel"]:
            raise row.build_error("the channel is empty.")
        quantity, unit, gain = _parse_quantity(quantity_row)
        is_used = quantity != "unused"
        node, direction = (get_node(row, "node"), _parse_direction(row)) if is_used else ("", _ZERO)
        channels.append((row, Sensor(-1, row["channel"], node, direction, quantity, unit, gain)))
    return Geometry(Structure(nodes, lines, constraints), channels, paths)


def find_channel(label: str, channels: Sequence[str], by_position: bool = True) -> str | None:
    """Return the channel that `label` names, with or without its unit, or numbers from 1.

    Examples
    --------
    >>> [find_channel(label, ["Deck [g]", "pier"]) for label in ("deck", "2", "tower")]
    ['Deck [g]', 'pier', None]
    """
    key = _normalise_label(label)
    for pattern in ("$", r"\s*[\[(][^\[(]*$"):
        for name in channels:
            if _normalise_label(re.sub(pattern, "", name)) in (key, f"channel {key}"):
                return name
    is_position = by_position and key.isdecimal() and 1 <= int(key) <= len(channels)
    return channels[int(key) - 1] if is_position else None


def add_file_unit(sensor: Sensor, unit: str) -> Sensor:
    """Give `sensor` the unit that its record states, unless it has one or another quantity."""
    unit = normalise_unit(unit)
    quantity = UNITS[unit][0] if unit in UNITS else sensor.quantity
    if sensor.unit or sensor.quantity not in ("", quantity):
        return sensor
    return replace(sensor, quantity="strain" if unit == "um/m" else quantity, unit=unit)


def _read_tables(directory: Path) -> tuple[dict[str, list[TextRow]], list[Path]]:
    """Return the rows of each of `_TABLES`, and the files that they come from."""
    tables: dict[str, list[TextRow]] = {name: [] for name in _TABLES}
    files = {path.name.lower(): path for path in sorted(directory.iterdir())}
    is_pyoma, paths = "grid.txt" in files, []
    for name, path in files.items():
        stem, _, suffix = name.rpartition(".")
        pattern = next((p for p in _PYOMA_FILES if re.fullmatch(rf"{p}\.txt", name)), None)
        if is_pyoma and pattern:
            table, columns = _PYOMA_FILES[pattern]
            tables[table] += _read_pyoma_rows(path, columns)
        elif stem in _TABLES and suffix in ("csv", "tsv", "txt"):
            if tables[stem]:
                raise ValueError(f"{tables[stem][0].path} and {path} are both {stem}. Keep one.")
            tables[stem] = read_rows(path, *_TABLES[stem])
        else:
            continue
        paths.append(path)
    return tables, paths


def _read_pyoma_rows(path: Path, columns: list[str]) -> list[TextRow]:
    """Read the lines between the header and the first comment."""
    rows = []
    lines = takewhile(lambda line: not line.startswith("#"), read_lines(path)[1:])
    for number, line in enumerate(lines, 2):
        if cells := dict(zip(columns, line.strip().split(None, len(columns) - 1), strict=False)):
            if cells.get("channel", "").isdecimal():  # pyOMA numbers channels from 0
                cells["channel"] = str(int(cells["channel"]) + 1)
                cells["file"] = "".join(re.findall(r"\d+", path.stem))
            rows.append(TextRow(path, number, cells))
    return rows


def _normalise_label(label: str) -> str:
    """Return the form in which labels are compared. A spreadsheet may save "01" as 1 or 1.0."""
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", normalise_name(label))


def _is_same_file(label: str, path: Path) -> bool:
    """Return whether `label` ends the path, with or without its suffix, or is its last number."""
    key = _normalise_label(label.replace("\\", "/").removeprefix("./"))
    if key.isdecimal():
        return [key] == [_normalise_label(text) for text in re.findall(r"\d+", path.stem)[-1:]]
    candidates = [normalise_name(p.absolute().as_posix()) for p in (path, path.with_suffix(""))]
    return bool(key) and any(f"/{text}".endswith(f"/{key}") for text in candidates)


def _match_quantity_rows(quantities: list[TextRow], channels: list[TextRow]) -> list[TextRow]:
    """Return the row that states each channel's quantity: one of `quantities`, or its own."""
    matches = list(channels)
    for quantity_row in quantities:
        label = _normalise_label(quantity_row["channel"])
        indices = [
            index
            for index, row in enumerate(channels)
            if label and label in map(_normalise_label, (row["channel"], row["alias"]))
        ]
        if not indices:
            raise quantity_row.build_error(f"the channel table has no {quantity_row['channel']!r}.")
        for index in indices:
            matches[index] = quantity_row
    return matches


def _parse_quantity(row: TextRow) -> tuple[str, str, float]:
    """Return the quantity, the unit and the gain. A unit in `UNITS` implies its quantity."""
    text, unit = row["quantity"].lower().rstrip("."), normalise_unit(row["unit"])
    quantity = next(
        (q for q, pattern in _QUANTITY_PATTERNS.items() if re.fullmatch(pattern, text)), ""
    )
    if text and not quantity:
        raise row.build_error(
            f"quantity must be one of {', '.join(_QUANTITY_PATTERNS)}; got {row['quantity']!r}."
        )
    if unit in UNITS and quantity != "unused":
        if quantity not in ("", UNITS[unit][0]):
            raise row.build_error(f"{row['unit']!r} is not a unit of {quantity}.")
        quantity = UNITS[unit][0]
    elif quantity in ("", *DERIVATIVE_ORDERS) and unit not in _UNCALIBRATED_UNITS:
        raise row.build_error(
            f"unit {row['unit']!r} is not recognised. The units of motion are {UNIT_SPELLINGS}; "
            "V, mV and counts are uncalibrated. Any other unit needs a quantity such as strain."
        )
    if not (gain := row.parse_number("gain", 1)):
        raise row.build_error("gain must not be 0.")
    return quantity, unit, gain


def _parse_vector(row: TextRow, prefix: str) -> Vector:
    x, y, z = (row.parse_number(prefix + axis, 0) for axis in _AXES)
    if not (x or y or z):
        raise row.build_error(f"{prefix}x, {prefix}y and {prefix}z must not all be 0 or empty.")
    return x, y, z


def _parse_direction(row: TextRow) -> Vector:
    """Return the unit vector from a signed axis, a vector, or an azimuth and an elevation."""
    text = row["direction"].lower().replace("−", "-").replace("–", "-").lstrip("'")
    components = re.split(r"[;,]?\s+|;" if re.search(r"[\s;]", text) else ",", text.strip("()[] "))
    if match := re.fullmatch(r"([-+]?) ?([xyz])|([xyz]) ?([-+])", text):
        vector = np.eye(3)[_AXES.index(match[2] or match[3])] * (-1 if "-" in text else 1)
    elif len(components) == len(_AXES):
        cells = {f"d{axis}": cell for axis, cell in zip(_AXES, components, strict=True)}
        vector = np.array(_parse_vector(replace(row, cells=cells), "d"))
    elif not text and (row["azimuth"] or row["elevation"]):
        azimuth, elevation = np.radians([row.parse_number(c, 0) for c in ("azimuth", "elevation")])
        vector = np.r_[
            np.cos(elevation) * np.r_[np.cos(azimuth), np.sin(azimuth)], np.sin(elevation)
        ]
    elif not text and any(row[f"d{axis}"] for axis in _AXES):
        vector = np.array(_parse_vector(row, "d"))
    else:
        raise row.build_error(
            "direction must be x, y or z with an optional sign, or three numbers, unless the row "
            f"has dx, dy and dz, or azimuth and elevation; got {row['direction']!r}."
        )
    x, y, z = (vector / np.linalg.norm(vector)).tolist()
    return x, y, z
