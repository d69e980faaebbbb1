"""Tests of `shmlib.io.download`, against a local server."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import repeat

import numpy as np
import pytest

from shmlib.io.download import fetch_file

CONTENT = np.random.default_rng(0).bytes(200_000)
CHECKSUM = hashlib.sha256(CONTENT).hexdigest()


class RangeRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.rejection_count:
            self.server.rejection_count -= 1
            self.send_response(429)
            self.send_header("Retry-After", "1")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        start = int(self.headers["Range"][6:-1]) if self.server.supports_ranges else 0
        self.server.starts.append(start)
        self.send_response(206 if self.server.supports_ranges else 200)
        if self.server.declares_length:
            self.send_header("Content-Length", str(len(CONTENT) - start))
        self.end_headers()
        self.wfile.write(CONTENT[start : next(self.server.end_offsets, None)])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("shmlib.io.download.time.sleep", lambda seconds: None)
    with HTTPServer(("127.0.0.1", 0), RangeRequestHandler) as server:
        server.starts, server.supports_ranges, server.end_offsets = [], True, iter([])
        server.rejection_count, server.declares_length = 0, True
        server.url = f"http://127.0.0.1:{server.server_port}/file"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_fetch_file_resumes_interrupted_download(supports_ranges, server, tmp_path):
    server.supports_ranges, target = supports_ranges, tmp_path / "file"
    server.end_offsets = repeat(100_000)
    with pytest.raises(OSError, match="stopped at byte"):
        fetch_file(server.url, target, CHECKSUM)
    assert not target.exists()
    server.end_offsets, server.starts = iter([]), []
    for _ in range(2):
        fetch_file(server.url, target, CHECKSUM)
    assert target.read_bytes() == CONTENT
    assert [start > 0 for start in server.starts] == [supports_ranges]


@pytest.mark.parametrize("declares_length", [True, False])
@pytest.mark.parametrize("supports_ranges", [True, False])
def test_fetch_file_retries_truncated_transfer(supports_ranges, declares_length, server, tmp_path):
    server.supports_ranges, server.declares_length = supports_ranges, declares_length
    server.end_offsets = iter(range(0, 200_000, 20_000))
    fetch_file(server.url, tmp_path / "file", CHECKSUM)
    assert (tmp_path / "file").read_bytes() == CONTENT
    assert (server.starts[-1] > 150_000) == supports_ranges


def test_fetch_file_deletes_content_with_wrong_checksum(server, tmp_path):
    with pytest.raises(ValueError, match="checksum"):
        fetch_file(server.url, tmp_path / "file", "0" * 64)
    assert not list(tmp_path.iterdir())


def test_fetch_file_honours_retry_after(server, tmp_path, monkeypatch):
    server.rejection_count, delays = 2, []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", delays.append)
    fetch_file(server.url, tmp_path / "file", CHECKSUM)
    assert (tmp_path / "file").read_bytes() == CONTENT
    assert delays == [1, 1]
