"""Finds a service's host patterns, as ../catalog-hosts.ts does for a JavaScript client."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any
from urllib.parse import urlsplit

from botocore.endpoint_provider import EndpointProvider  # type: ignore
from botocore.exceptions import EndpointResolutionError  # type: ignore

Json = dict[str, Any]

REGION = re.compile(r"[a-z]{2,4}(-[a-z]+)+-\d+")


def public_partitions(document: Json) -> list[Json]:
    """On the internet, nothing says that the air-gapped partitions' domains belong to AWS."""
    partitions: list[Json] = document["partitions"]
    return [one for one in partitions if not one.get("id", one.get("partition")).startswith("aws-iso")]


def host_choices(model: Json) -> Iterator[tuple[str, Json]]:
    """Each host prefix that the operations use, with what they always pass to the endpoint rules."""
    seen = []
    for operation in model["operations"].values():
        prefix = operation.get("endpoint", {}).get("hostPrefix", "")
        fixed = {name: given["value"] for name, given in operation.get("staticContextParams", {}).items()}
        if "{" not in prefix and (prefix, fixed) not in seen:
            seen.append((prefix, fixed))
            yield prefix, fixed


def resolved_hosts(
    model: Json, signing_name: str, rules: Json, partitions: Json, variants: bool
) -> Iterator[tuple[str, str]]:
    """Each host that takes SigV4 under `signing_name`, with the region to sign for. `variants` adds FIPS and IPv6."""
    provider = EndpointProvider(rules, partitions)
    regions = [region for partition in public_partitions(partitions) for region in partition["regions"]]
    switch = (False, True) if variants else (False,)
    for (prefix, fixed), region, fips, dual_stack in product(host_choices(model), regions, switch, switch):
        given = {**fixed, "Region": region, "UseFIPS": fips, "UseDualStack": dual_stack}
        try:
            endpoint = provider.resolve_endpoint(**{key: given[key] for key in given if key in rules["parameters"]})
        except EndpointResolutionError:
            continue
        host = f"{prefix}{urlsplit(endpoint.url).hostname}"
        # Some rules put a pseudo-region such as aws-global into a host, which then does not exist.
        if not REGION.fullmatch(region) and region in host.split("."):
            continue
        for scheme in endpoint.properties.get("authSchemes") or [{"name": "sigv4"}]:
            signing_region = scheme.get("signingRegion", region)
            is_usual = scheme["name"] == "sigv4" and scheme.get("signingName", signing_name) == signing_name
            if is_usual and REGION.fullmatch(signing_region):
                yield host, signing_region


def legacy_hosts(model: Json, endpoints: Json) -> Iterator[tuple[str, str]]:
    """Clients from before the endpoint rules call a few services by other names, such as queue.amazonaws.com."""
    name = model["metadata"]["endpointPrefix"]
    for partition in public_partitions(endpoints):
        service = partition["services"].get(name, {})
        for region, endpoint in service.get("endpoints", {}).items():
            template = {**service.get("defaults", {}), **endpoint}.get("sslCommonName")
            if template and region in partition["regions"]:
                yield template.format(service=name, region=region, dnsSuffix=partition["dnsSuffix"]), region


def to_pattern(host: str, signing_region: str) -> tuple[str, str]:
    """The first label is never left open, because that is where a customer's choice of name goes."""
    first, *rest = host.split(".")
    pattern = ".".join([first, *("{region}" if REGION.fullmatch(label) else label for label in rest)])
    return pattern, "{region}" if signing_region in rest else signing_region
