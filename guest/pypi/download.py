"""The first stage: downloads the wheels of a package and of its dependencies."""
import contextlib
import importlib
import io
import os

from diagnosis import Diagnosis
from index_only import IndexOnly, digest_of
from settings import apply_host_settings
from stages import INTEGRITY, PIP_VARIABLES, WHEELS, fail, name_in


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
    if status != 0:
        fail(diagnosis.explain(output.getvalue()))

    wheels = {name_in(wheel.name.split("-")[0]): wheel for wheel in WHEELS.iterdir()}
    for wheel in WHEELS.iterdir():
        index_only.check(wheel)
    own = wheels[name_in(requirement)]
    # To pip, "==1.0" also matches "1.0+other".
    if "+" in own.name and "+" not in requirement:
        fail(f"the index gave {own.name} in place of {requirement}")
    INTEGRITY.write_text("sha256:" + digest_of(own, "sha256"))
