"""Checksummed, resumable downloads."""

import shutil
import time
from functools import cache
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter, Retry

from shmlib.io.files import compute_sha256, replace_atomically

_CHUNK_BYTES = 2**14
_TIMEOUT = 30  # seconds
_BACKOFF_FACTOR = 0.5  # seconds
_MAX_STALL_COUNT = 5  # consecutive transfers that are cut off and add no byte


def fetch_file(source: str | Path, target: Path, checksum: str) -> None:
    """Download or copy a file, unless `target` already has the right checksum.

    A transfer that is cut off is retried, and resumes from its `.part` file, as does a later call.
    `target` is created atomically.

    Parameters
    ----------
    source : str or Path
        A URL, or a file in a local mirror.
    target : Path
        The destination file.
    checksum : str
        The expected SHA-256 digest, in hexadecimal.

    Raises
    ------
    ValueError
        If the content does not match `checksum`. It is then deleted.
    OSError
        If the server fails, or repeated transfers make no progress.
    """
    if target.exists() and compute_sha256(target) == checksum:
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    partial_path = target.with_name(f"{target.name}.part")
    if isinstance(source, Path):
        shutil.copyfile(source, partial_path)
    else:
        _download_file(source, partial_path, checksum)
    if compute_sha256(partial_path) != checksum:
        partial_path.unlink()
        raise ValueError(f"{source} does not match its checksum {checksum}, and was discarded.")
    replace_atomically(partial_path, target)


@cache
def _get_session() -> requests.Session:
    """Return the shared session, which retries with backoff and honours Retry-After."""
    retry = Retry(
        total=8, backoff_factor=_BACKOFF_FACTOR, status_forcelist=[429, 500, 502, 503, 504]
    )
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def _download_file(url: str, partial_path: Path, checksum: str) -> None:
    """Download `url` to `partial_path`, and request the rest whenever the transfer is cut off."""
    partial_path.touch()
    max_size, stall_count = partial_path.stat().st_size, 0
    while True:
        failure = None
        with _request_remainder(url, partial_path.stat().st_size) as response:
            if response.status_code == requests.codes.range_not_satisfiable:
                return
            response.raise_for_status()
            is_resumed = response.status_code == requests.codes.partial_content
            try:
                with partial_path.open("ab" if is_resumed else "wb") as file:
                    file.writelines(response.iter_content(_CHUNK_BYTES))
            except requests.RequestException as error:
                failure = error
        # Without a Content-Length, only the checksum shows whether the transfer was complete.
        if not failure and (
            "Content-Length" in response.headers or compute_sha256(partial_path) == checksum
        ):
            return
        size = partial_path.stat().st_size
        max_size, stall_count = max(size, max_size), 0 if size > max_size else stall_count + 1
        if stall_count >= _MAX_STALL_COUNT:
            if not failure:
                return
            raise ConnectionError(
                f"The download of {url} stopped at byte {size:,} in {stall_count} consecutive "
                "attempts. Run the command again to resume it."
            ) from failure
        time.sleep(_BACKOFF_FACTOR * (2**stall_count - 1))


def _request_remainder(url: str, offset: int) -> requests.Response:
    """Request the bytes of `url` from `offset`. A server may ignore that and send all of them."""
    # Byte ranges count the bytes as sent, so the server must not compress them.
    headers = {"Range": f"bytes={offset}-", "Accept-Encoding": "identity"}
    return _get_session().get(url, headers=headers, stream=True, timeout=_TIMEOUT)
