"""Waits for a script, and runs it as __main__. Until then, it loads what the script may need.

sandy-runner is at the other end of descriptor 3, and sends one line of JSON for each request:

    {"preload": [NAME...]}                     answered with an empty line, once they are loaded
    {"argv": [...], "env": [...], "cwd": ...}  answered with a line of names for the next sandbox to preload

The second also has "seed", and perhaps "replay". Descriptor 4 is a nameless file for the clock's readings.
"""

from __future__ import annotations

import gc
import io
import json
import os
import select
import sys
import types
from typing import Any, Callable

from sandy import _clock, _preload, _random

LINK = 3
CLOCK_READINGS = 4
DEBIAN_PACKAGES = {"boto3": "python3-boto3", "botocore": "python3-boto3", "kubernetes": "python3-kubernetes"}


def await_job() -> dict[str, Any]:
    with open(LINK, "rb", closefd=False) as link:
        request: dict[str, Any] = json.loads(link.readline())
        if "preload" not in request:
            return request
        # Both requests may have been read at once. Then the job starts after the preloading.
        warm_up(_preload.steps(request["preload"]))
        request = json.loads(link.readline())
        return request


def warm_up(steps: list[Callable[[], object]]) -> None:
    """Stops early if the job comes."""
    for step in steps:
        if select.select([LINK], [], [], 0)[0]:
            break
        try:
            step()
        except Exception:
            pass  # A script that needs a missing or broken package will meet the error itself.
    # The script's collections, and the one at exit, then need not visit any of this.
    gc.freeze()
    os.write(LINK, b"\n")


def report(error: BaseException) -> None:
    """Prints an uncaught error as Python would, without this file's frame."""
    trace = error.__traceback__ and error.__traceback__.tb_next
    sys.excepthook(type(error), error.with_traceback(trace), trace)
    if isinstance(error, ModuleNotFoundError) and error.name:
        package = DEBIAN_PACKAGES.get(error.name) if os.path.exists("/usr/bin/apt") else None
        how = f"with `apt install {package}`" if package else "on the host"
        print(
            f"sandy: a sandbox cannot install {error.name}. An operator can add it to {sys.executable} {how}, "
            "or name a Python that has it in the policy's tools.prefixes",
            file=sys.stderr,
        )


def hold_clock_and_seed(job: dict[str, Any]) -> None:
    if "replay" in job:
        _clock.replay(job["replay"]["clock"], job["replay"]["startedAtMs"])
    elif job["seed"]:
        _clock.record(CLOCK_READINGS)
    os.close(CLOCK_READINGS)
    if job["seed"]:
        _random.seed(job["seed"])


def run(job: dict[str, Any]) -> None:
    os.environ.update(entry.split("=", 1) for entry in job["env"])
    os.chdir(job["cwd"])
    sys.argv = job["argv"]
    script = sys.argv[0]
    sys.path[0] = os.path.dirname(script)
    # What a script has printed must not be lost if it is killed.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    with open(script, "rb") as file:
        source = file.read()
    os.write(LINK, " ".join(_preload.names_in(source)).encode() + b"\n")
    os.close(LINK)
    hold_clock_and_seed(job)

    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = script
    try:
        exec(compile(source, script, "exec", dont_inherit=True), main.__dict__)
    except Exception as error:
        report(error)
        sys.exit(1)


if __name__ == "__main__":
    _clock.intercept()
    _random.intercept()
    run(await_job())
