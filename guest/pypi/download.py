"""The first stage: downloads the wheels of a package and of its dependencies."""
import contextlib
import email
import importlib
import io
import os
import re
import zipfile
from pathlib import Path

from diagnosis import Diagnosis
from index_only import IndexOnly, digest_of
from settings import apply_host_settings
from stages import INTEGRITY, PIP_VARIABLES, WHEELS, fail, name_in


def check_extras(wheel: Path, requirement: str) -> None:
    """pip only warns of an unknown extra, so each made-up name would install another copy of the package."""
    with zipfile.ZipFile(wheel) as archive:
        path = next(name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
        metadata = email.message_from_bytes(archive.read(path))
    offered = {name_in(extra) for extra in metadata.get_all("Provides-Extra", [])}
    for extra in filter(None, requirement.partition("[")[2].partition("]")[0].split(",")):
        if extra not in offered:
            fail(f"{name_in(requirement)} has no extra named {extra}")


def main(requirement: str) -> None:
    os.environ.update(PIP_VARIABLES)
    apply_host_settings()
    pip = importlib.import_module("pip._internal.cli.main")
    index_only = IndexOnly()
    diagnosis = Diagnosis()
    # pip's own output can have the index's credentials, so none of it is shown as it is.
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        status = pip.main(["download", "--only-binary=:all:", "--retries=1", f"--dest={WHEELS}", requirement])
    # If one of several indexes is down, pip takes a package of the same name from another.
    if status != 0 or diagnosis.missed_an_index():
        fail(diagnosis.explain(output.getvalue()))

    wheels = {name_in(wheel.name.split("-")[0]): wheel for wheel in WHEELS.iterdir()}
    for wheel in WHEELS.iterdir():
        index_only.check(wheel)
    own = wheels[name_in(requirement)]
    # To pip, "==1.0" also matches "1.0+other".
    if "+" in own.name and "+" not in requirement:
        fail(f"the index gave {own.name} in place of {requirement}")
    check_extras(own, requirement)
    INTEGRITY.write_text("sha256:" + digest_of(own, "sha256"))
