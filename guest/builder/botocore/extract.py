"""Prints the facts that Sandy needs from botocore's models, for guest/packages/botocore.txt.

    python3 extract.py BOTOCORE_FOLDER...

Give the newest botocore first. The Python that runs this must have a botocore at least as new, which evaluates the
endpoint rules. ../catalog-botocore.ts describes the format, and docs/gateway.md says when to run this.
"""

import gzip
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hosts import Json, legacy_hosts, resolved_hosts, to_pattern
from operations import facts, is_elsewhere, route

PROTOCOLS = {"smithy-rpc-v2-cbor": "cbor"}


@dataclass
class Api:
    """What all the given versions say of one service."""

    protocols: set[str] = field(default_factory=set)
    hosts: dict[str, str] = field(default_factory=dict)
    facts: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    routes: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The operation that each route, less its optional keys, belongs to.
    owners: dict[str, str] = field(default_factory=dict)
    target: str = "-"

    def add_host(self, host: str, signing_region: str) -> None:
        pattern, region = to_pattern(host, signing_region)
        self.hosts[pattern] = region if self.hosts.get(pattern, region) == region else "*"

    def add_operations(self, model: Json, neighbours: list["Api"]) -> None:
        """`neighbours` are the APIs that share a host and a signing name with this one, which is among them."""
        is_rest = model["metadata"]["protocol"].startswith("rest-")
        # Where two names have one route, AWS runs the newer operation. It comes first, and the other is left out.
        for name, operation in sorted(model["operations"].items(), key=lambda item: is_superseded(item[1], model)):
            if is_rest and not is_elsewhere(operation):
                words = route(operation, model["shapes"])
                key = " ".join(word for word in words if word[0] != "?")
                if any(api.owners.get(key, name) != name for api in neighbours):
                    continue
                self.owners[key] = name
                self.routes[name].add(" ".join(words))
            self.facts[name] |= facts(operation, model)

    def lines(self) -> Iterator[str]:
        for region in sorted(set(self.hosts.values())):
            yield " ".join(["hosts", region, *sorted(host for host in self.hosts if self.hosts[host] == region)])
        for name in sorted(self.facts):
            for one in fewest(self.routes[name]) or [""]:
                yield " ".join([name, *one.split(), *sorted(self.facts[name])])


def is_superseded(operation: Json, model: Json) -> bool:
    """Old models do not mark S3's GetBucketLifecycle, for example, as deprecated."""
    return bool(operation.get("deprecated")) or f"{operation['name']}Configuration" in model["operations"]


def fewest(routes: set[str]) -> list[str]:
    """Leaves out a route that differs from another only by lacking optional keys."""
    def is_covered(one: str, other: str) -> bool:
        mine, theirs = set(one.split()), set(other.split())
        return mine < theirs and all(word[0] == "?" for word in theirs - mine)

    return sorted(one for one in routes if not any(is_covered(one, other) for other in routes))


def read(stem: Path) -> Json:
    plain = stem.with_name(f"{stem.name}.json")
    data = plain.read_bytes() if plain.exists() else gzip.decompress(plain.with_suffix(".json.gz").read_bytes())
    document: Json = json.loads(data)
    return document


def version_of(folder: Path) -> str:
    """The AWS CLI's copy of botocore has no version of its own."""
    package = folder.parent if folder.parent.name == "awscli" else folder
    found = re.search(r"^__version__ = '(.+)'", (package / "__init__.py").read_text(), re.MULTILINE)
    if found is None:
        sys.exit(f"{package}/__init__.py states no version")
    return f"{package.name}/{found[1]}"


def add_botocore(apis: dict[tuple[str, str], Api], data: Path, partitions: Json) -> None:
    endpoints = read(data / "endpoints")
    for service in sorted(path for path in data.iterdir() if path.is_dir()):
        # A client uses the latest version of a service's API.
        folder = max(path.parent for path in service.glob("*/service-2.json*"))
        model = read(folder / "service-2")
        metadata = model["metadata"]
        if metadata["signatureVersion"] == "v2":
            continue  # The gateway checks only SigV4.
        signing_name = metadata.get("signingName", metadata["endpointPrefix"])
        api = apis[metadata["serviceId"].replace(" ", "-").lower(), signing_name]
        api.protocols |= {PROTOCOLS.get(name, name) for name in metadata.get("protocols", [metadata["protocol"]])}
        if api.target == "-":
            api.target = metadata.get("targetPrefix", "-")
        rules = read(folder / "endpoint-rule-set-1")
        # Old rules make up FIPS and IPv6 hosts that never existed, so only the newest say which there are.
        hosts = resolved_hosts(model, signing_name, rules, partitions, variants=not api.facts)
        for host in [*hosts, *legacy_hosts(model, endpoints)]:
            api.add_host(*host)
        namesakes = [other for (_, name), other in apis.items() if name == signing_name]
        api.add_operations(model, [other for other in namesakes if other.hosts.keys() & api.hosts.keys()])


def main(folders: list[Path]) -> None:
    if not folders or not all((folder / "data/endpoints.json").exists() for folder in folders):
        sys.exit("usage: extract.py BOTOCORE_FOLDER...\nEach folder must hold botocore's data/endpoints.json.")
    apis: dict[tuple[str, str], Api] = defaultdict(Api)
    for folder in folders:
        add_botocore(apis, folder / "data", read(folders[0] / "data/partitions"))
    print("# Generated by guest/builder/botocore/extract.py from botocore's models (Apache-2.0). Do not edit.")
    print("# sources:", *map(version_of, folders))
    for (name, signing_name), api in sorted(apis.items()):
        print("api", name, signing_name, ",".join(sorted(api.protocols)), api.target)
        print(*api.lines(), sep="\n")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
