"""Find the rate, start, units and channel names of an array in a MAT, HDF5 or NPZ file."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from shmlib.arrays import Array
from shmlib.io.stated_rates import convert_to_hertz, find_stated_rates
from shmlib.io.time_axis import infer_unix_unit, is_time_name

type Variables = dict[str, Array]

# Pairs of (variable name, whether it is a time step), by priority. "rate" is last, since it is as
# often a shaft speed.
_RATE_NAMES = [
    (re.compile(rf"(?:{name})(?:_?(?P<unit>{unit}))?"), is_step)
    for name, unit, is_step in [
        (r"f_?s|sr|sampl(e|ing)_?(rate|freq|frequency)|data_?rate", "k?hz", False),
        (
            r"dt|delta_?t|time_?step|sampl(e|ing)_?(interval|period)|wf_increment",
            "(?<=_)(s|sec|ms|[uμµ]s|ns)",
            True,
        ),
        ("rate", "k?hz", False),
    ]
]
_UNIT_SUFFIX = r"_?units?(_?string)?"
# The prefixes of the unit of any rate or time step, as in "rate_unit" and "time_unit".
_RATE_PREFIX, _STEP_PREFIX = r"fs|(sampl(e|ing)_?)?(rate|freq|frequency)", r"dt|t|time|wf_x"
_NUMBER_WITH_UNIT = re.compile(r"(?P<number>\d*\.?\d+([eE][-+]?\d+)?)\s*(?P<unit>[^\W\d]*)")
_START_NAME = re.compile(r"t_?0|t_?start|(wf_)?start_?(time(stamp)?|date(time)?)(_?utc|_s)?")
# The unit of the values, and not of the time axis or the rate.
_UNIT_NAME = re.compile(
    r"(?!(wf_)?x|t_|dt|delta_?t|time|f_?s|sr_|.*(rate|freq|sampl|increment))"
    r"(.*units?(_?(string|label|name|description)s?)?|eu)"
)
_MIN_SIGNAL_SIZE = 100  # a group whose arrays are all smaller holds settings; empirical


@dataclass(frozen=True)
class ArrayMetadata:
    """The variables and attributes of a file. Those of an array precede those of its group.

    Attributes
    ----------
    groups : dict of str to dict of str to ndarray
        The variables of each struct or group, by its path.
    attributes : dict of str to dict of str to ndarray
        The HDF5 attributes of each group and data set, by its path.
    """

    groups: dict[str, Variables]
    attributes: dict[str, Variables]

    def partition_by_timing(self, group: str, names: list[str]) -> list[list[str]]:
        """Partition the arrays `names` by rate and start. One with neither joins the first."""
        if not any(self._get_attributes(group, name) for name in names):
            return [names]
        partition: dict[Any, list[str]] = defaultdict(list)
        for name in names:
            rates, error, start = self.find_timing(group, [name])
            is_shared = is_time_name(name) and not self._get_attributes(group, name)
            has_timing = (rates or error or start is not None) and not is_shared
            partition[(frozenset(rates.values()), start) if has_timing else None].append(name)
        untimed, parts = partition.pop(None, []), list(partition.values()) or [[]]
        parts[0] = [name for name in names if name in parts[0] or name in untimed]
        return parts

    def find_timing(
        self, group: str, names: list[str]
    ) -> tuple[dict[str, float], str, float | str | None]:
        """Return the `rate_hints` and `rate_error` of `names`, and the start as seconds or text."""
        array_scopes = [{f"{group}/{name}": self._get_attributes(group, name)} for name in names]
        ancestors = self._list_ancestors(group)
        settings = {
            path: variables
            for path, variables in self.groups.items()
            if path not in ancestors and all(v.size < _MIN_SIGNAL_SIZE for v in variables.values())
        }
        scopes = [
            *array_scopes,
            *({path: self.groups.get(path, {})} for path in ancestors),
            settings,
        ]
        # Only attributes give a start: a MAT variable does not show whether it counts days.
        paths = [f"{group}/{name}".lstrip("/") for name in names] + ancestors
        starts = (_find_start(self.attributes.get(path, {})) for path in paths)
        rates, error = next(filter(any, map(self._find_rates, scopes)), ({}, ""))
        return rates, error, next((start for start in starts if start is not None), None)

    def find_units(
        self, group: str, name: str, channel_count: int, is_only_matrix: bool = False
    ) -> list[str]:
        """Return the unit of each channel of the array `name`; "" where the file gives none."""
        scopes = [self._get_attributes(group, name)]
        if channel_count > 1 or not is_time_name(name):
            scopes += [self._get_shared_variables(path) for path in self._list_ancestors(group)]
        for depth, variables in enumerate(scopes):
            shapes = [(), (channel_count,)] if depth == 0 or is_only_matrix else [()]
            for key, texts in _find_texts(variables, shapes).items():
                if _UNIT_NAME.fullmatch(key):
                    return texts * (channel_count // len(texts))
        return [""] * channel_count

    def find_channel_names(
        self, group: str, name: str, channel_count: int, is_only_matrix: bool
    ) -> list[str]:
        """Return the name of each channel of the matrix `name`; "" if it needs and has none."""
        shared = self.groups[group] if is_only_matrix else {}
        for variables in (self._get_attributes(group, name), shared):
            texts = _find_texts(variables, [(channel_count,)])
            texts = {key: strings for key, strings in texts.items() if "unit" not in key}
            labelled = [texts[key] for key in texts if re.search("label|name|chan", key)]
            if len(candidates := labelled or list(texts.values())) == 1:
                return candidates[0]
        return ["" if is_only_matrix else f"{name} {k + 1}" for k in range(channel_count)]

    def _find_rates(self, scopes: dict[str, Variables]) -> tuple[dict[str, float], str]:
        """Return the rates in Hz that the variables of `scopes` state, by path, or an error."""
        for pattern, is_step in _RATE_NAMES:
            rates: dict[str, float] = {}
            for scope, variables in scopes.items():
                for key, value in variables.items():
                    if match := pattern.fullmatch(_normalise_key(key)):
                        path = f"{scope}/{key}".lstrip("/")
                        unit = match["unit"] or self._find_rate_unit(path, variables, is_step)
                        rate = _parse_rate(value, unit, is_step)
                        if rate and math.isnan(rate):
                            quantity = f"{_decode_text(value.item())} {unit}".strip()
                            return {}, f"{path} = {quantity!r} has an unknown unit"
                        rates |= {path: rate} if rate else {}
            if rates:
                return rates, ""
        return {}, ""

    def _find_rate_unit(self, path: str, siblings: Variables, is_step: bool) -> str:
        """Return the unit of the rate or time step at `path`, or "" if the file gives none."""
        for variables, prefix in [
            (self.attributes.get(path, {}), ""),
            (siblings, _normalise_key(path.rpartition("/")[2])),
            (siblings, _STEP_PREFIX if is_step else _RATE_PREFIX),
        ]:
            for key, (text,) in _find_texts(variables, [()]).items():
                if text and re.fullmatch(f"({prefix}){_UNIT_SUFFIX}", key):
                    return text
        return ""

    def _get_attributes(self, group: str, name: str) -> Variables:
        """Return the attributes of an array, and the variables named after it, as "acc_unit"."""
        named = {
            key.removeprefix(f"{name}_"): value
            for key, value in self.groups[group].items()
            if key.startswith(f"{name}_")
        }
        return named | self.attributes.get(f"{group}/{name}".lstrip("/"), {})

    def _get_shared_variables(self, group: str) -> Variables:
        """Return the variables of `group` that are not named after one of its arrays."""
        variables = self.groups.get(group, {})
        return {k: value for k, value in variables.items() if k.rpartition("_")[0] not in variables}

    @staticmethod
    def _list_ancestors(group: str) -> list[str]:
        """Return `group` and the groups that enclose it, from the nearest to the root."""
        parts = group.split("/") if group else []
        return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def _normalise_key(key: str) -> str:
    return re.sub(r"\W+", "_", key.lower()).strip("_")


def _decode_text(text: Any) -> str:
    return (text.decode(errors="replace") if isinstance(text, bytes) else str(text)).strip()


def _find_texts(variables: Variables, shapes: list[Any]) -> dict[str, list[str]]:
    """Return the string variables that have one of `shapes`, by their normalised names."""
    return {
        _normalise_key(key): list(map(_decode_text, value.flat))
        for key, value in variables.items()
        if value.dtype.kind in "OUS" and value.shape in shapes
    }


def _parse_rate(value: Array, unit: str, is_step: bool) -> float | None:
    """Convert a rate or a time step in `unit`, or text such as "1 kHz", to Hz.

    Returns None if `value` is no positive number, and NaN if its unit is unknown.
    """
    for (text,) in _find_texts({"": value}, [()]).values():
        if not (match := _NUMBER_WITH_UNIT.fullmatch(text)):
            rates = find_stated_rates(f"{'dt' if is_step else 'fs'} {text} {unit}")
            return next(iter(rates.values()), None)
        value, unit = np.array(float(match["number"])), match["unit"] or unit
    if value.ndim == 0 and value.dtype.kind in "fiu" and value > 0:
        return convert_to_hertz(float(value), unit or ("s" if is_step else "Hz")) or math.nan
    return None


def _find_start(attributes: Variables) -> float | str | None:
    """Return the start that `attributes` state, in seconds or as the text of a date."""
    for key, value in attributes.items():
        if _START_NAME.fullmatch(_normalise_key(key)) and value.ndim == 0:
            if value.dtype.kind in "fiu":
                return float(value) * infer_unix_unit(float(value))
            for (text,) in _find_texts({key: value}, [()]).values():
                return text
    return None
