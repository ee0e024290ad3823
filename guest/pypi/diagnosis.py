"""Says why a download failed. pip reports most causes alike, as "No matching distribution found"."""
import collections
import importlib
import logging
import platform
import re
import sys
from typing import Any, Optional

from settings import without_credentials
from stages import errors_in, name_in

OTHER_PYTHON = "an operator can name a folder that has another Python in the policy's tools.prefixes"
VERSIONS_SHOWN = 3


def version_of(link: Any) -> Any:
    """The version in a file's name, or None."""
    parts = link.splitext()[0].split("-")
    try:
        return importlib.import_module("pip._vendor.packaging.version").Version(parts[1 if link.is_wheel else -1])
    except (IndexError, ValueError):
        return None


def allows(specifiers: Optional[str], version: object) -> bool:
    try:
        allowed = importlib.import_module("pip._vendor.packaging.specifiers").SpecifierSet(specifiers or "")
        return bool(allowed.contains(str(version), prereleases=True))
    except ValueError:
        return True


def why_none_fits(name: str, specifiers: str, links: list[Any]) -> str:
    wanted = name + specifiers
    links = [link for link in links if version_of(link) is not None]
    if not links:
        return f"the index has no package named {name}"
    matching = [link for link in links if allows(specifiers, version_of(link))]
    if not matching:
        newest = sorted({version_of(link) for link in links}, reverse=True)[:VERSIONS_SHOWN]
        return f"the index has no version that matches {wanted}; its newest are {', '.join(map(str, newest))}"
    wheels = [link for link in matching if link.is_wheel]
    if not wheels:
        return (f"the index has only a source archive of {wanted}, and building one would run its code; "
                "choose a version that has a wheel, or have an operator add one to the index")
    python = f"{sys.executable} is Python {platform.python_version()}"
    if not any(allows(link.requires_python, platform.python_version()) for link in wheels):
        return f"{wanted} needs Python {wheels[-1].requires_python}, and {python}; {OTHER_PYTHON}"
    return (f"no wheel of {wanted} fits this host, where {python} on {platform.machine()}; "
            f"one of them is {wheels[-1].filename}. Choose another version, or {OTHER_PYTHON}")


class Diagnosis:
    """Follows what pip learns from the index, from when it is made."""

    def __init__(self) -> None:
        self._links: dict[str, list[Any]] = collections.defaultdict(list)  # By package.
        self._unread: list[str] = []  # Why pages of the index could not be read.
        evaluator = importlib.import_module("pip._internal.index.package_finder").LinkEvaluator
        evaluate = evaluator.evaluate_link

        def note_and_evaluate(instance: Any, link: Any) -> Any:
            self._links[name_in(instance.project_name)].append(link)
            return evaluate(instance, link)

        evaluator.evaluate_link = note_and_evaluate
        collector = logging.getLogger("pip._internal.index.collector")
        collector.setLevel(logging.DEBUG)
        collector.addFilter(self._note_unread)

    def _note_unread(self, record: logging.LogRecord) -> bool:
        failure = re.match(r"Could not fetch URL (\S+): (.*) - skipping", record.getMessage(), re.DOTALL)
        if failure and not failure[2].startswith("404"):
            self._unread.append(f"{without_credentials(failure[1])}: {without_credentials(failure[2])}")
        return False

    def missed_an_index(self) -> bool:
        return bool(self._unread)

    def explain(self, output: str) -> str:
        if self._unread:
            return (f"cannot read the index at {self._unread[0]}\n"
                    "An operator can check root's pip settings and the policy's network")
        if missing := re.search(r"No matching distribution found for ([\w.-]+)(?:\[.*?\])?([^;\s]*)", output):
            name = name_in(missing[1])
            return why_none_fits(name, missing[2], self._links[name])
        if tampered := re.search(r"DO NOT MATCH THE HASHES.*?([^/\s]+\.whl)", output, re.DOTALL):
            return f"{tampered[1]} does not match the hash that the index lists for it"
        errors = without_credentials(errors_in(output))
        return f"{errors}; {OTHER_PYTHON}" if "requires a different Python" in errors else errors
