"""The second stage: makes a virtual environment of the downloaded wheels, in /build/out."""
import compileall
import importlib
import importlib.metadata
import json
import os
import platform
import py_compile
import shlex
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

from stages import INTEGRITY, PIP_VARIABLES, WHEELS, errors_in, fail, name_in

# Where the server's sandbox will have it. Here it is in memory and of a fixed size, so no wheel can fill the disk.
ROOT = Path("/sandy/server")
BIN = ROOT / "bin"
OUT = Path("/build/out")
INTERPRETER = os.path.realpath(sys.executable)
INTERPRETER_NAMES = ("python", "python3", f"python3.{sys.version_info.minor}")

# Runs the host's pip in the environment, but imports nothing that it installs there.
RUN_PIP = """
import runpy, sys
sys.path = [path for path in sys.path if not path.startswith(sys.prefix)] + [sys.argv.pop(1)]
runpy.run_module("pip", run_name="__main__")
"""


def write_environment() -> None:
    """Like the venv module, but with no links, which a sealed tree cannot have."""
    BIN.mkdir(exist_ok=True)
    settings = {"home": f"{sys.base_prefix}/bin", "include-system-site-packages": "false",
                "version": platform.python_version()}
    (ROOT / "pyvenv.cfg").write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
    for name in INTERPRETER_NAMES:
        # Python finds its environment by the name under which it starts. With -p, bash loads no start-up code.
        (BIN / name).write_text(f'#!/bin/bash -p\nexec -a {BIN / name} {shlex.quote(INTERPRETER)} "$@"\n')


def unpack_wheels() -> None:
    # In ROOT, they count towards its size.
    wheels = Path(shutil.move(str(WHEELS), ROOT / ".wheels", copy_function=shutil.copyfile))
    host_packages = Path(importlib.import_module("pip").__path__[0]).parent
    flags = ["--no-index", "--no-deps", "--no-compile", "--ignore-installed", "--no-warn-script-location"]
    command = [BIN / "python", "-I", "-B", "-c", RUN_PIP, host_packages, "install", *flags, *sorted(wheels.iterdir())]
    pip = subprocess.run([str(word) for word in command], executable=INTERPRETER, env={**os.environ, **PIP_VARIABLES},
                         stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    if pip.returncode != 0:
        fail(errors_in(pip.stdout) or f"pip install ended with status {pip.returncode}")
    shutil.rmtree(wheels)


def programs_of(name: str, folders: list[Path]) -> list[str]:
    """The package's own console scripts and programs, without those of its dependencies."""
    installed = importlib.metadata.distributions(path=[str(folder) for folder in folders])
    files = [Path(os.path.normpath(str(file.locate())))
             for package in installed if name_in(package.metadata["Name"] or "") == name
             for file in package.files or []]
    return sorted({file.name for file in files if file.parent == BIN} - set(INTERPRETER_NAMES))


def main(requirement: str) -> None:
    write_environment()
    unpack_wheels()
    write_environment()  # A wheel can have files at the same paths.
    for program in BIN.iterdir():
        program.chmod(0o755)
    folders = list(ROOT.glob("lib*/python*/site-packages"))
    warnings.simplefilter("ignore")
    for folder in folders:
        # The sources are sealed, so Python need never compare the bytecode with them. Like pip, this skips a file
        # that does not compile.
        compileall.compile_dir(folder, force=True, quiet=2,
                               invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    (ROOT / "programs.json").write_text(json.dumps(programs_of(name_in(requirement), folders)))
    shutil.copyfile(INTEGRITY, ROOT / "integrity")
    shutil.copytree(ROOT, OUT, copy_function=shutil.copy)
