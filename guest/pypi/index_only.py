"""Keeps pip to the wheels that the index lists with a hash.

An untrusted package can name any URL as a dependency. Even with --only-binary, pip would fetch it from the host's
network and run its setup.py. pip has no option against that, so this wraps the method through which each file passes
before it is fetched. If a later pip goes another way, it still starts no program, and its files are refused.
"""
import hashlib
import importlib
import sys
from pathlib import Path
from typing import Any

from settings import without_credentials
from stages import fail

STRONG_HASHES = ("sha256", "sha384", "sha512")
STARTS_A_PROGRAM = {"os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system", "subprocess.Popen"}


def digest_of(path: Path, algorithm: str) -> str:
    digest = hashlib.new(algorithm)
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()


def refuse_programs(event: str, _arguments: object) -> None:
    # pip also tries a few programs to describe the host, and does without them.
    if event in STARTS_A_PROGRAM:
        raise PermissionError("no program may run while packages are downloaded")


class IndexOnly:
    """Takes effect when it is made, for the rest of the process."""

    def __init__(self) -> None:
        self._hashes: dict[str, tuple[str, str]] = {}  # The algorithm and digest, by file name.
        sys.addaudithook(refuse_programs)
        preparer = importlib.import_module("pip._internal.operations.prepare").RequirementPreparer
        prepare = preparer.prepare_linked_requirement

        def prepare_if_listed(instance: Any, requirement: Any, *more: Any, **named: Any) -> Any:
            self._admit(requirement.name, requirement.link)
            return prepare(instance, requirement, *more, **named)

        preparer.prepare_linked_requirement = prepare_if_listed

    def _admit(self, name: str, link: Any) -> None:
        # `comes_from` is the page of the index that has the link.
        if not link.comes_from or link.scheme not in ("http", "https") or not link.is_wheel:
            fail(f"the dependency {name} comes from {without_credentials(link.url)}, and is not a wheel of the index")
        hashes = {link.hash_name: link.hash, **getattr(link, "_hashes", {})}
        algorithm = next((one for one in STRONG_HASHES if hashes.get(one)), None)
        if algorithm is None:
            fail(f"the index lists no SHA-256 hash for {link.filename}, so it cannot be checked")
        self._hashes[link.filename] = (algorithm, hashes[algorithm].lower())

    def check(self, wheel: Path) -> None:
        """Some versions of pip check only a weaker hash, or none if the index answers in JSON."""
        if wheel.name not in self._hashes:
            fail(f"this version of pip fetched {wheel.name} in a way that Sandy cannot check")
        algorithm, digest = self._hashes[wheel.name]
        if digest_of(wheel, algorithm) != digest:
            fail(f"{wheel.name} does not match the hash that the index lists for it")
