"""Reads from a botocore model how each operation appears on the wire, and what its reply holds."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hosts import Json

# Wider than the names that ../access.ts looks for, so that its rules can change without a new extract.
NOTABLE_FIELD = re.compile(r"pass(word|phrase)|secret|(.key|token|url|credentials|seed)$", re.IGNORECASE)
BOOKMARK = re.compile(r"(next|page|pagination|continuation|client|clientRequest)token$", re.IGNORECASE)


def member_term(name: str, member: Json, is_required: bool, shapes: Json) -> str | None:
    key = member.get("locationName", name)
    if member.get("location") == "querystring":
        if shapes[member["shape"]]["type"] == "map":
            return "?*"
        return ("!" if is_required else "?") + str(key)
    return f"^{key.lower()}" if member.get("location") == "header" and is_required else None


def route(operation: Json, shapes: Json) -> list[str]:
    """METHOD PATH TERM..., as ../catalog-routes.ts describes them."""
    template, _, query = operation["http"]["requestUri"].partition("?")
    path = re.sub(r"\{[^}]*\}", "*", re.sub(r"\{[^}]*\+\}", "**", template))
    request = shapes[operation["input"]["shape"]] if "input" in operation else {"members": {}}
    required = request.get("required", [])
    terms = [f"!{term}" for term in query.split("&") if term and not term.startswith("x-id=")]
    found = (member_term(name, member, name in required, shapes) for name, member in request["members"].items())
    return [operation["http"]["method"], path, *sorted(terms + [term for term in found if term])]


def reply_fields(name: str, reference: Json, shapes: Json, seen: set[str]) -> Iterator[str]:
    """Each notable string or blob at any depth, with a final ! if the model hides it in logs."""
    shape = shapes[reference["shape"]]
    if shape["type"] in ("list", "map"):
        yield from reply_fields(name, shape.get("member") or shape["value"], shapes, seen)
    elif shape["type"] in ("string", "blob"):
        if NOTABLE_FIELD.search(name) and not BOOKMARK.search(name):
            yield name + ("!" if shape.get("sensitive") else "")
    elif shape["type"] == "structure" and reference["shape"] not in seen:
        seen.add(reference["shape"])
        for member, inner in shape["members"].items():
            yield from reply_fields(member, inner, shapes, seen)


def is_unsigned(operation: Json, metadata: Json) -> bool:
    """Whether it is sent with no signature, or with a bearer token in place of one."""
    schemes = operation.get("auth") or metadata.get("auth") or ["aws.auth#sigv4"]
    kind = operation.get("authtype") or metadata["signatureVersion"]
    return kind in ("none", "bearer") or not any(scheme.startswith("aws.auth#sigv4") for scheme in schemes)


def is_elsewhere(operation: Json) -> bool:
    """Whether a caller's value goes into its host. S3 Control's account is checked, and so does not count."""
    prefix = operation.get("endpoint", {}).get("hostPrefix", "")
    is_express = "UseS3ExpressControlEndpoint" in operation.get("staticContextParams", {})
    return ("{" in prefix and prefix != "{AccountId}.") or (is_express and operation["http"]["requestUri"] == "/")


def facts(operation: Json, model: Json) -> set[str]:
    output = operation.get("output")
    found = {f"={field}" for field in reply_fields("", output, model["shapes"], set())} if output else set()
    return found | ({"@unsigned"} if is_unsigned(operation, model["metadata"]) else set())
