"""Has botocore serialise and sign every operation, in each protocol that its service lists. Nothing is sent.

    python3 serialise.py botocore|awscli KEY_ID SECRET [SERVICE...]

The first line of output is the version. Each further line is JSON that describes one request.
"""

import hashlib
import importlib
import json
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

PACKAGE, KEY_ID, SECRET, *SERVICES = sys.argv[1:]
# Importing awscli makes the name botocore stand for its own copy.
VERSION = importlib.import_module(PACKAGE).__version__
sessions = importlib.import_module("botocore.session")
Config = importlib.import_module("botocore.config").Config

SERVICES_PER_SESSION = 20  # A session keeps every model that it has loaded.
MAX_DEPTH = 4
KINESIS = "arn:aws:kinesis:eu-west-1:111122223333"
SCALARS = {"boolean": True, "blob": b"x", "timestamp": 0, "integer": 1, "long": 1, "float": 1.0, "double": 1.0}

# Members that become part of a host name, or that botocore itself checks.
SPECIAL = {
    "AccountId": "111122223333",
    "Bucket": "photos",
    "ChannelARN": f"{KINESIS}:channel/c",
    "ConsumerARN": f"{KINESIS}:stream/s/consumer/c:1",
    "CopySource": "photos/a",
    "KvsARN": "arn:aws:cloudfront::111122223333:key-value-store/s",
    "Policy": "{}",
    "PredictEndpoint": "https://realtime.machinelearning.eu-west-1.amazonaws.com",
    "QueueARN": f"{KINESIS}:queue/q",
    "QueueUrl": "https://sqs.eu-west-1.amazonaws.com/111122223333/q",
    "RequestRoute": "route",
    "ResourceARN": f"{KINESIS}:stream/s",
    "SourceRegion": "eu-west-2",
    "StreamARN": f"{KINESIS}:stream/s",
    "assetSHA256": hashlib.sha256(b"x").hexdigest(),
    "graphIdentifier": "g-1",
}

ONLY_REGIONS = {"agenttoolkit": "us-east-1"}

# Timestream would first ask which of its hosts to use.
ENDPOINTS = {
    "timestream-query": "https://query-cell1.timestream.{}.amazonaws.com",
    "timestream-write": "https://ingest-cell1.timestream.{}.amazonaws.com",
}


class Caught(BaseException):
    """Not an Exception, so that botocore does not retry."""


def catch(request: Any, **_: Any) -> None:
    raise Caught(request)


def example(shape: Any, name: str, places: tuple[str, ...] = (), depth: int = 0) -> Any:
    """A value for `shape`. A structure gets its required members, and those that go in one of `places`."""
    if shape.type_name == "list":
        return [] if depth > MAX_DEPTH else [example(shape.member, name, depth=depth + 1)]
    if shape.type_name == "map":
        return {} if depth > MAX_DEPTH else {"k": example(shape.value, name, depth=depth + 1)}
    if shape.type_name != "structure":
        text = "a" if shape.serialization.get("location") == "header" else "a:b/c é+%"
        return SCALARS.get(shape.type_name, SPECIAL.get(name, text))
    wanted = list(shape.members)[: int(depth <= MAX_DEPTH)] if shape.is_tagged_union else shape.required_members
    return {
        key: example(member, key, depth=depth + 1)
        for key, member in shape.members.items()
        if key in wanted or key == "AccountId" or member.serialization.get("location") in places
    }


def inputs_of(shape: Any) -> list[Any]:
    """The least input, and if it differs, one with every query parameter too."""
    if shape is None:
        return [{}]
    least, most = example(shape, "", ("uri",)), example(shape, "", ("uri", "querystring"))
    return [least] if least == most else [least, most]


def to_wire(request: Any) -> str:
    """The request as HTTP/1.1, in hexadecimal."""
    body = request.body.read() if hasattr(request.body, "read") else request.body or b""
    body = body.encode() if isinstance(body, str) else bytes(body)
    url = urlsplit(request.url)
    fields = {key.lower(): text.decode() if isinstance(text, bytes) else text for key, text in request.headers.items()}
    fields["host"] = url.netloc
    if "transfer-encoding" in fields:
        body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body) if body else b"0\r\n\r\n"
    else:
        fields["content-length"] = len(body)
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    head = [f"{request.method} {target} HTTP/1.1", *(f"{name}: {text}" for name, text in fields.items()), "", ""]
    return ("\r\n".join(head).encode() + body).hex()


def attempt(client: Any, operation: str, parameters: Any) -> dict[str, str]:
    try:
        client._make_api_call(operation, parameters)
    except Caught as caught:
        return {"wire": to_wire(caught.args[0])}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}
    raise AssertionError(f"{operation} was sent")


def new_client(session: Any, service: str, region: str) -> Any:
    client = session.create_client(
        service,
        region_name=region,
        aws_access_key_id=KEY_ID,
        aws_secret_access_key=SECRET,
        endpoint_url=ENDPOINTS[service].format(region) if service in ENDPOINTS else None,
        config=Config(parameter_validation=False),
    )
    client.meta.events.register("before-send", catch)
    return client


def requests_of(session: Any, service: str) -> Iterator[dict[str, str]]:
    loader = session.get_component("data_loader")
    metadata = loader.load_service_model(service, "service-2", api_version=None)["metadata"]
    for protocol in metadata.get("protocols", [metadata["protocol"]]):
        metadata.update(protocol=protocol, protocols=[protocol])  # The loader keeps this, and gives it to the client.
        # Many services have a host of another form in us-east-1. One operation is enough to try that.
        for region, count in ((ONLY_REGIONS.get(service, "eu-west-1"), None), ("us-east-1", 1)):
            client = new_client(session, service, region)
            model = client.meta.service_model
            about = {"service": metadata["serviceId"], "signingName": model.signing_name, "protocol": protocol}
            for operation in model.operation_names[:count]:
                for parameters in inputs_of(model.operation_model(operation).input_shape):
                    yield {**about, "operation": operation, **attempt(client, operation, parameters)}


def main() -> None:
    print(f"{PACKAGE}/{VERSION}")
    available = sessions.Session().get_available_services()
    services = [service for service in available if service in SERVICES or not SERVICES]
    for start in range(0, len(services), SERVICES_PER_SESSION):
        session = sessions.Session()
        for service in services[start:start + SERVICES_PER_SESSION]:
            for request in requests_of(session, service):
                print(json.dumps(request))


main()
