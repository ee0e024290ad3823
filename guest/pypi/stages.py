"""What the two stages share."""
import os
import re
from pathlib import Path
from typing import NoReturn

# The first stage leaves these for the second.
WHEELS = Path("/build/wheels")
INTEGRITY = Path("/build/integrity")

# pip reads no settings file, keeps nothing, and asks nothing.
PIP_VARIABLES = {
    "PIP_CONFIG_FILE": os.devnull,
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_CACHE_DIR": "1",
    "PIP_NO_INPUT": "1",
    "PIP_PROGRESS_BAR": "off",
}

MAX_ERROR_LINES = 6


def fail(message: str) -> NoReturn:
    """Ends the stage at once. Inside pip, an exception would be caught and printed output redirected."""
    os.write(2, f"{message}\n".encode(errors="replace"))
    os._exit(1)


def name_in(requirement: str) -> str:
    """The package's name at the start of `requirement`, in its normal form (PEP 503)."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def errors_in(output: str) -> str:
    """The lines of pip's output that say why it failed."""
    lines = [line.strip() for line in output[max(0, output.find("ERROR:")):].splitlines() if line.strip()]
    crashed = any(line.startswith("Traceback") for line in lines)
    return "\n".join(lines[-1:] if crashed else lines[:MAX_ERROR_LINES])
