"""The output directory of a command, which receives a complete result or stays unchanged."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from shmlib.io.directories import OUTPUT_MANIFEST, STUDY_MANIFEST
from shmlib.io.files import compute_sha256

WORK_DIRECTORY = ".shmlib-unfinished"  # within the output directory, so that a rename is atomic
_MTIME_TOLERANCE = 1  # seconds between a file and a manifest without checksums

# The manifests of shmlib 0.2 name no command. Any other file but report.html is from `cracks`.
_LEGACY_COMMANDS = {
    "chart.csv": "monitor",
    "modes.csv": "modes",
    "shapes.csv": "modes",
    "model.npz": "study --masks",
    "metrics.json": "study --masks",
}


class _Entry(NamedTuple):
    checksum: str
    command: str


class OutputDirectory:
    """A directory in which a command replaces only its own, unmodified files.

    A hidden manifest has a line ``NAME<tab>SHA256 COMMAND`` for each published file. Files that
    it does not list belong to the user, and are never touched.

    Parameters
    ----------
    path : Path
        The directory, which need not exist.
    command : str
        The command that owns the result. "study" needs a directory that is empty or its own.
    names : collection of str
        The files that the command may write. They are checked at once, before any computation.
    accumulate : bool
        If True, keep the command's earlier files that are not in `names`, such as the masks of
        other photographs. If False, remove every file of its previous result.

    Raises
    ------
    FileExistsError
        If a result would replace a file of the user, of another command, or a modified one.
    RuntimeError
        If another command is writing to `path`.
    """

    def __init__(
        self, path: Path, command: str, names: Collection[str] = (), accumulate: bool = False
    ) -> None:
        self.path, self.command, self.names, self.accumulate = path, command, names, accumulate
        self._manifest_name = STUDY_MANIFEST if command == "study" else OUTPUT_MANIFEST
        self._work_directory = path / WORK_DIRECTORY
        self._staged, self._replaced = self._work_directory / "new", self._work_directory / "old"
        self._journal = self._work_directory / "journal"
        if path.exists() and not path.is_dir():
            raise FileExistsError(f"The output directory {path} is a file. Choose another.")
        with self._acquire_lock():
            self._roll_back()
            self.list_replaced_files(names)

    @contextmanager
    def stage_result(self) -> Iterator[Path]:
        """Yield an empty directory, and publish its files if the block raises no exception."""
        with self._acquire_lock():
            is_new = not self.path.exists()
            try:
                self._roll_back()
                self._staged.mkdir(parents=True)
                yield self._staged
                self._publish_result()
            finally:
                self._roll_back()
                if is_new:
                    with suppress(OSError):  # it is empty only after a failure
                        self.path.rmdir()

    def prepare_cache_path(self, name: str) -> Path:
        """Create the directory, and return the path of a hidden cache file in it.

        The file is in no manifest: it survives a failed run, and the user may delete it.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        return self.path / f".shmlib-cache-{name}"

    def list_replaced_files(self, names: Iterable[str] = ()) -> set[str]:
        """Return the existing files that a result with the files `names` replaces or removes.

        Raises
        ------
        FileExistsError
            If one of them is not this command's, or has been modified.
        """
        manifest = self.path / self._manifest_name
        is_used = any(path.name != WORK_DIRECTORY for path in self.path.glob("*"))
        if self.command == "study" and is_used and not manifest.is_file():
            raise FileExistsError(
                f"{self.path} exists and was not written by `shmlib study`. Choose another --out."
            )
        entries = self._read_manifest(OUTPUT_MANIFEST) | self._read_manifest(STUDY_MANIFEST)
        owned = {name for name, entry in entries.items() if entry.command == self.command}
        replaced = owned.intersection(self.names) if self.accumulate else owned
        replaced |= {name for name in names if os.path.lexists(self.path / name)}
        for name in sorted(replaced):
            path = self.path / name
            if name not in entries:
                problem = f"was not written by `shmlib {self.command}`"
            elif entries[name].command != self.command:
                problem = f"was written by `shmlib {entries[name].command}`"
            elif _is_modified(path, entries[name].checksum, manifest):
                problem = f"has changed since `shmlib {self.command}` wrote it"
            else:
                continue
            raise FileExistsError(
                f"{path} {problem}, and would be overwritten. "
                "Rename it, or choose another output directory."
            )
        return replaced

    def _acquire_lock(self) -> AbstractContextManager[Any]:
        key = hashlib.sha256(bytes(self.path.resolve())).hexdigest()[:16]
        try:
            return FileLock(Path(tempfile.gettempdir(), f"shmlib-{key}.lock")).acquire(timeout=0)
        except Timeout:
            raise RuntimeError(
                f"Another command is writing to {self.path}. "
                "Wait, or choose another output directory."
            ) from None

    def _read_manifest(self, manifest_name: str) -> dict[str, _Entry]:
        """Return the entries of the files that still exist, by name."""
        manifest = self.path / manifest_name
        if not manifest.is_file():
            return {}
        existing_names = {path.name for path in self.path.iterdir() if path.is_file()}
        entries, legacy_command = {}, ""
        for line in manifest.read_text(encoding="utf-8").splitlines():
            name, fields = line.rsplit("\t", 1) if "\t" in line else (line, "")
            checksum, _, command = fields.partition(" ")
            if manifest_name == STUDY_MANIFEST:
                legacy_command = "study"
            elif name != "report.html":  # a report followed the other files of its command
                legacy_command = _LEGACY_COMMANDS.get(name, "cracks")
            if name in existing_names:
                entries[name] = _Entry(checksum, command or legacy_command)
        return entries

    def _publish_result(self) -> None:
        """Move the staged files into place. Deleting the journal commits the result."""
        names = sorted(path.name for path in self._staged.iterdir())
        replaced = self.list_replaced_files(names)
        entries = self._read_manifest(self._manifest_name)
        entries = {name: entry for name, entry in entries.items() if name not in replaced}
        for name in names:
            entries[name] = _Entry(compute_sha256(self._staged / name), self.command)
        lines = [f"{name}\t{checksum} {command}\n" for name, (checksum, command) in entries.items()]
        (self._staged / self._manifest_name).write_text("".join(lines), encoding="utf-8")
        names.append(self._manifest_name)
        if (self.path / self._manifest_name).exists():
            replaced.add(self._manifest_name)

        self._replaced.mkdir()
        self._journal.write_text("/".join(names), encoding="utf-8")  # no name contains a slash
        for name in replaced:
            (self.path / name).rename(self._replaced / name)
        for name in names:
            (self._staged / name).rename(self.path / name)
        self._journal.unlink()

    def _roll_back(self) -> None:
        """Undo an uncommitted publication, even a killed process's, and delete the work files."""
        if self._journal.exists():
            for name in self._journal.read_text(encoding="utf-8").split("/"):
                if not (self._staged / name).exists() and (self.path / name).exists():
                    (self.path / name).rename(self._staged / name)
            for path in list(self._replaced.iterdir()):
                path.rename(self.path / path.name)
            self._journal.unlink()
        shutil.rmtree(self._work_directory, ignore_errors=True)


def _is_modified(path: Path, checksum: str, manifest: Path) -> bool:
    if checksum:
        return compute_sha256(path) != checksum
    # The manifest of shmlib 0.1 has no checksums, which leaves only the modification time.
    return path.stat().st_mtime > manifest.stat().st_mtime + _MTIME_TOLERANCE
