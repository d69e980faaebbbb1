"""The results of the `your_data` notebook, which never replace those of an earlier run."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from shmlib.formatting import escape_markdown
from shmlib.io.files import find_result_directory
from shmlib.pipeline.config import find_project_root
from shmlib.pipeline.report import Report, display_markdown


class StudyReport(Report):
    """A report that, in an interactive kernel, stays in a temporary directory until `publish`.

    Parameters
    ----------
    data_directory : Path
        The directory that is studied.
    data : {"simulated", "measured"}
        Stated on every table and figure.
    """

    def __init__(self, data_directory: Path, data: str) -> None:
        self.data_directory = data_directory
        self._staging = None if os.environ.get("SHMLIB_OUTPUT") else TemporaryDirectory()
        super().__init__("your_data", data, Path(self._staging.name) if self._staging else None)

    def publish(self) -> None:
        """Copy the results to a new `destination`. Under the runner, the runner publishes them."""
        if not self._staging:
            return
        destination = find_result_directory(self.data_directory, find_project_root())
        destination.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".unfinished-", dir=destination.parent) as temporary:
            shutil.copytree(self.directory, Path(temporary, "new")).rename(destination)
        self.destination = str(destination)
        display_markdown(f"The results are in {escape_markdown(self.destination)}.")
        if destination.name != "1":
            display_markdown(
                "Earlier studies of this data are unchanged, under the lower numbers beside it."
            )
