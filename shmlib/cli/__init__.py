"""The `shmlib` application: a module per command, HTML templates and saved models."""

from shmlib.cli.application import main

__all__ = ["main"]
