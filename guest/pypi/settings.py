"""Takes from root's pip settings only how to reach the index. Any other setting could change what is installed."""
import configparser
import os
import re
from pathlib import Path
from urllib.parse import unquote

from stages import fail

# sandyd puts the files here, in order of rising precedence. It also adds each one's `cert` to the CAs of this jail.
HOST_FILES = Path("/etc/pip.conf.d")
KEYS = {"index-url", "extra-index-url", "no-index", "trusted-host", "proxy", "timeout"}
URL_VARIABLES = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_PROXY")

URL = re.compile(r"(\w+://)(?:\S*@)?([^/\s]*)\S*")
SHORTEST_TOKEN = 8


def apply_host_settings() -> None:
    """Puts the settings in this process's variables, which no other user can read. As in pip, a variable wins."""
    parser = configparser.RawConfigParser()
    try:
        parser.read(sorted(HOST_FILES.iterdir()), encoding="utf-8")
    except (configparser.Error, UnicodeError):
        # The error would quote a line, which may hold a password.
        fail("one of root's pip.conf files cannot be parsed; an operator can see why with `pip config list`")
    settings = {}
    for section in filter(parser.has_section, ("global", "install", "download")):
        for key, value in parser.items(section):
            settings[key.replace("_", "-").removeprefix("--")] = value
    for key in KEYS & settings.keys():
        os.environ.setdefault("PIP_" + key.upper().replace("-", "_"), settings[key])
    # The policy's proxy, which sandyd has put in the usual variables, outranks pip's own.
    if "SANDY_NO_PROXY" in os.environ:
        os.environ.pop("PIP_PROXY", None)
    if os.environ.get("PIP_NO_INDEX", "").lower() in ("1", "true", "yes", "on"):
        fail("root's pip settings have no-index, and Sandy installs only from an index")


def without_credentials(text: str) -> str:
    """Cuts each URL down to its host, since some indexes have their token in the path. pip also prints bare paths."""
    text = URL.sub(r"\1\2", text)
    for url in " ".join(os.environ.get(name, "") for name in URL_VARIABLES).split():
        origin = URL.sub(r"\1\2", url)
        for piece in re.split(r"[:/@?&=]", url):
            if len(piece) >= SHORTEST_TOKEN and piece not in origin:
                text = text.replace(piece, "[hidden]").replace(unquote(piece), "[hidden]")
    return text
