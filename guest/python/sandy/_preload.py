"""Loads boto3, its models of services, and the Kubernetes client, before a script needs them.

A name is "kubernetes", "boto3", or "boto3.SERVICE". Nothing here sends a request or reads a credential.
"""

from __future__ import annotations

import functools
import importlib
import re
from typing import Any, Callable

CLIENT = re.compile(rb"""\b(?:create_client|client|resource)\(\s*(?:service_name\s*=\s*)?["']([a-z0-9-]{2,40})["']""")
IMPORT = re.compile(rb"^\s*(?:import|from)\s.*?\b(boto3|kubernetes)\b", re.MULTILINE)
MOST_NAMES = 16


def names_in(source: bytes) -> list[str]:
    """Guesses what a script uses. A wrong guess costs only time."""
    names = [name.decode() for name in IMPORT.findall(source)]
    if "boto3" in names:
        names += [f"boto3.{service.decode()}" for service in CLIENT.findall(source)]
    return list(dict.fromkeys(names))[:MOST_NAMES]


def steps(names: list[str]) -> list[Callable[[], object]]:
    return [functools.partial(load, name) for name in names]


def load(name: str) -> None:
    package, _, service = name.partition(".")
    if package == "kubernetes":
        importlib.import_module("kubernetes")
    elif package == "boto3":
        rehearse(service or "sts")


@functools.cache
def rehearsal_session() -> Any:
    # Each session would make its own loader, and parse the models again. Let them all share one.
    sessions: Any = importlib.import_module("botocore.session")
    sessions.create_loader = functools.cache(sessions.create_loader)
    return importlib.import_module("boto3").Session("rehearsal", "rehearsal", region_name="us-east-1")


def rehearse(service: str) -> None:
    """Making a client imports the rest of botocore, and leaves the service's models in the loader."""
    client = rehearsal_session().client(service)
    client.can_paginate(next(iter(client.meta.method_to_api_mapping)))
