"""A cache of records: a study makes several passes, and reads what fits in memory only once."""

from dataclasses import dataclass, field
from pathlib import Path

from shmlib.io.records import Record, load_record


@dataclass
class RecordCache:
    """A reader of records that keeps the first ones, up to `free_bytes` in all.

    Attributes
    ----------
    fs : float or None
        The sampling rate that the user gave.
    channels : list of str or None
        The channels that the user selected.
    """

    fs: float | None
    channels: list[str] | None
    free_bytes: float = 100e6
    records: dict[Path, Record] = field(default_factory=dict)

    def read_record(self, path: Path) -> Record:
        """Return the record at `path`, from the cache if it is there."""
        if path in self.records:
            return self.records[path]
        record = load_record(path, self.fs, channels=self.channels)
        if record.values.nbytes < self.free_bytes:
            self.free_bytes -= record.values.nbytes
            self.records[path] = record
        return record

    def disable_caching(self) -> None:
        """Release the cached records, and cache no more."""
        self.free_bytes = 0
        self.records.clear()
