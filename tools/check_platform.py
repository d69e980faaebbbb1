"""Stop `make` at once where the pinned packages have no wheels. Any Python 3 can run this."""

import platform
import sys


def check_platform(version: tuple, system: str, machine: str) -> str:
    """Return why this Python `version` or platform is unsupported, or else an empty string."""
    if version[:2] != (3, 14):
        return (
            "The compendium needs Python 3.14, the latest that TensorFlow is built for, and this "
            f"is {version[0]}.{version[1]}. Install 3.14, and delete a .venv made with another. "
            "If it is not on the PATH as python3.14, run: make install PYTHON=/path/to/python"
        )
    if (system, machine) == ("Darwin", "x86_64"):
        return "TensorFlow has no build for Intel Macs. Use the dev container, or an Arm Python."
    return ""


if __name__ == "__main__":
    sys.exit(check_platform(tuple(sys.version_info), platform.system(), platform.machine()) or None)
