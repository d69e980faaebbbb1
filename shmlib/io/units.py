"""Recognise, normalise and convert the units in column headings."""

import re
import unicodedata

import pandas as pd

_TIME_UNIT_NAMES = {
    3600: "h hours",
    60: "min minutes",
    1: "s sec secs second seconds",
    1e-3: "ms msec millis milliseconds",
    1e-6: "us µs μs usec micros microseconds",
    1e-9: "ns nanoseconds",
}
SECONDS_PER_UNIT = {name: s for s, names in _TIME_UNIT_NAMES.items() for name in names.split()}
_UNIT = re.compile(
    r"[\[(].*[\])]|-|%|ts|rn|[yhd]{2}.*[-:].*"
    r"|[mμukc]?(s|g|v|a|m|n|e|ε|pa|hz|gal|strain|rad|in|ft|lbf?|kip|psi)([/*^ ].*|-?\d)?"
    r"|(milli|micro|kilo)?(sec|second|volt|newton|strain|count|degree|meter|metre)s?(/.*)?"
    r"|min|°.?|deg ?[cf]?|[cfk]|rpm"
)
_SYNONYMS = {"volts": "v", "volt": "v", "newtons": "n", "g's": "g", "gs": "g", "gal": "cm/s2"}
_SYNONYMS |= dict.fromkeys(["microstrain", "ustrain", "uε", "ue"], "um/m")
_CELSIUS = re.compile(r"(°|deg) ?c\b|[\[(]c[\])]|celsius")
_FAHRENHEIT = re.compile(r"(\b|_|deg|temp|temperature)f\b|fahrenheit")
_MIN_KELVIN = 200  # no ambient temperature is this high in °C or °F, or this low in kelvin


def is_unit(text: str) -> bool:
    """Return whether `text` has the form of a unit."""
    return bool(_UNIT.fullmatch(unicodedata.normalize("NFKC", text).lower()))


def parse_unit(name: str) -> str:
    """Return the unit in brackets at the end of `name`, or "".

    Examples
    --------
    >>> parse_unit("deck [m/s²]"), parse_unit("deck (north)")
    ('m/s²', '')
    """
    match = re.search(r"[\[(]([^\[\]()]+)[\])]$", name)
    return match[1] if match and is_unit(match[1]) else ""


def normalise_unit(unit: str) -> str:
    """Return the canonical spelling of `unit`, for comparison.

    Examples
    --------
    >>> {normalise_unit(unit) for unit in ("m/s²", "m/s^2", "m s-2", "[m/s/s]", "m/sec**2")}
    {'m/s2'}
    """
    text = re.sub(r"[\s^*·\[\]()]", "", unicodedata.normalize("NFKC", unit).lower())
    text = text.replace("μ", "u").replace("sec", "s").replace("−", "-")
    text = re.sub(r"/s/s$|s-2$", "/s2", text)
    return _SYNONYMS.get(text, text)


def has_temperature_unit(heading: str) -> bool:
    """Return whether `heading` states degrees Celsius or Fahrenheit."""
    heading = unicodedata.normalize("NFKC", heading).lower()
    return bool(re.search(rf"{_CELSIUS.pattern}|{_FAHRENHEIT.pattern}|(_|temp| )c\b", heading))


def convert_to_celsius(
    temperatures: pd.Series, heading: str, sample: pd.Series | None = None
) -> pd.Series:
    """Convert a column of temperatures to °C.

    Parameters
    ----------
    temperatures : pandas.Series of float
        In °F if `heading` says so, in kelvin if their median exceeds 200, and otherwise in °C.
    heading : str
        The column's name and unit, such as ``temp_f`` or ``Deck (°F)``.
    sample : pandas.Series of float, optional
        The values whose median decides, by default all of `temperatures`.

    Returns
    -------
    temperatures : pandas.Series of float
        In °C.

    Examples
    --------
    >>> convert_to_celsius(pd.Series([32.0, 50.0]), "temp_f").tolist()
    [0.0, 10.0]
    """
    heading = unicodedata.normalize("NFKC", heading).lower()
    if _FAHRENHEIT.search(heading) and not _CELSIUS.search(heading):
        return (temperatures - 32) / 1.8
    sample = temperatures if sample is None else sample
    return temperatures - 273.15 if sample.median() > _MIN_KELVIN else temperatures
