"""A build hook that packs the compendium into the wheel, beside the package."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_EXCLUDED_NAMES = {"__pycache__", ".ipynb_checkpoints", "model.npz"}


class CompendiumBuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # it uses the checkout itself
            return
        root = Path(self.root)
        for name in self.metadata.config["tool"]["shmlib"]["contents"]:
            for path in [root / name, *(root / name).rglob("*")]:
                if path.is_file() and not _EXCLUDED_NAMES & set(path.relative_to(root).parts):
                    relative_path = path.relative_to(root).as_posix()
                    build_data["force_include"][str(path)] = f"shmlib_compendium/{relative_path}"
