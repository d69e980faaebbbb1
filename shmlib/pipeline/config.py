"""The project's root directory, and its settings in `params.yaml`."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_snake
from ruamel.yaml import YAML, YAMLError

from shmlib.pipeline.schema import Section

PROFILES = ("standard", "paper", "smoke")
_SCHEMAS = {to_snake(schema.__name__): schema for schema in Section.__subclasses__()}


class Settings(dict[str, Any]):
    """A dictionary whose keys are also attributes, as in `params.som.steps`."""

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"params.yaml has no key {key!r}{_format_suggestion(key, self)}")
        return self[key]


def _format_suggestion(key: str, known_keys: Iterable[str]) -> str:
    """End an error message about an unknown `key`, naming the closest of `known_keys`."""
    matches = get_close_matches(key, list(known_keys), n=1)
    return f"; the nearest is {matches[0]!r}." if matches else "."


def find_project_root() -> Path:
    """Find the nearest directory, from the working directory upwards, that holds `params.yaml`."""
    for directory in (Path.cwd(), *Path.cwd().parents):
        if (directory / "params.yaml").is_file():
            return directory
    raise FileNotFoundError(f"No params.yaml in {Path.cwd()} or above: run this in the compendium.")


def read_pins() -> str:
    """Read the project's `requirements.txt`. Return an empty string if it has none."""
    path = find_project_root() / "requirements.txt"
    return path.read_text(encoding="utf-8") if path.exists() else ""


def parse_yaml(text: str) -> Any:
    """Parse YAML 1.2 as DVC does, so that `1e-3` is a number."""
    try:
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        raise ValueError(f"Not valid YAML: {error}") from error


def load_params(overrides: Mapping[str, Any] | None = None) -> Settings:
    """Read `params.yaml`, validate it against the schema, and select a profile.

    Parameters
    ----------
    overrides : mapping, optional
        Values that replace the file's, such as ``{"profile": "smoke", "som.steps": 500}``.

    Returns
    -------
    params : Settings
        `profile`, and a `Settings` for each section.

    Raises
    ------
    ValueError
        If a key is unknown or missing, or a value is invalid, in any profile.
    """
    sections = parse_yaml((find_project_root() / "params.yaml").read_text(encoding="utf-8"))
    overrides = dict(overrides or {})
    profile = overrides.pop("profile", sections.pop("profile", None))
    _require_known_keys(sections, [*_SCHEMAS, "profile"])
    if profile not in PROFILES:
        raise ValueError(f"profile must be one of {PROFILES}, got {profile!r}.")
    settings = [f"{name}.{key}" for name in sections for key in _SCHEMAS[name].model_fields]
    _require_known_keys(overrides, [*settings, "profile"])
    params = Settings(profile=profile)
    for name, section in sections.items():
        by_profile = {key: _validate_section(name, section, key) for key in PROFILES}
        changes = {
            key.removeprefix(f"{name}."): value
            for key, value in overrides.items()
            if key.startswith(f"{name}.")
        }
        params[name] = _validate_section(name, by_profile[profile] | changes, profile)
    return params


def _require_known_keys(keys: Iterable[str], known_keys: list[str]) -> None:
    for key in keys:
        if key not in known_keys:
            raise ValueError(
                f"Unknown setting {key!r}{_format_suggestion(str(key), known_keys)} "
                "The keys of params.yaml are declared in shmlib/pipeline/schema.py."
            )


def _validate_section(name: str, section: Any, profile: str) -> Settings:
    """Apply the entries of `profile` to a section, and validate the result."""
    if not isinstance(section, dict) or not isinstance(section.get(profile, {}), dict):
        raise ValueError(f"{name} and its profiles must be mappings of settings; got {section!r}.")
    values = {key: value for key, value in section.items() if key not in PROFILES}
    values |= section.get(profile, {})
    known_keys = [f"{name}.{key}" for key in [*_SCHEMAS[name].model_fields, *PROFILES]]
    _require_known_keys([f"{name}.{key}" for key in values], known_keys)
    try:
        return Settings(_SCHEMAS[name].model_validate(values))
    except ValidationError as error:
        first_error = error.errors()[0]
        key = str(first_error["loc"][0])
        if key not in values:
            raise ValueError(f"{name}.{key} is missing from params.yaml.") from None
        reason = first_error["msg"].removeprefix("Value error, ")
        raise ValueError(f"Invalid setting {name}.{key} = {values[key]!r}: {reason}.") from None


def get_cache_directory(profile: str, measured: bool = False) -> Path:
    """Return the directory of the fit cache for one profile of the main or measured pipeline."""
    return find_project_root() / "runs" / "cache" / (f"{profile}-measured" if measured else profile)
