"""The Jupyter kernel that runs a notebook: its manager, and an IPython extension for it."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

INPUT_ERROR_FILE = ".input_error"
_TERMINATION_TIMEOUT = 5  # seconds between SIGTERM and SIGKILL


class CurrentPythonKernelManager(AsyncKernelManager):
    """Start this interpreter, whichever kernels are installed or named in the notebook."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

    async def shutdown_kernel(self, now: bool = False, restart: bool = False) -> None:  # type: ignore[override]
        """Stop the kernel with SIGTERM, and kill it only if that times out.

        By default the kernel is interrupted first, and prints a traceback. SIGKILL would also end
        joblib's resource tracker, which survives SIGTERM and releases the shared memory.
        """
        if self.has_kernel and self.provisioner:
            await self.provisioner.terminate(restart)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.provisioner.wait(), _TERMINATION_TIMEOUT)
        await super().shutdown_kernel(now=True, restart=restart)


def load_ipython_extension(shell: Any) -> None:
    """Make the kernel create `INPUT_ERROR_FILE` in the output directory after an input error.

    The Jupyter protocol carries only an exception's name, so its type must be tested in the kernel.
    """

    def record_input_error(result: Any) -> None:
        if isinstance(result.error_in_exec, ValueError | FileNotFoundError):
            Path(os.environ["SHMLIB_OUTPUT"], INPUT_ERROR_FILE).touch()

    shell.events.register("post_run_cell", record_input_error)
