"""Installs a third-party MCP server from PyPI. None of its code runs here.

Usage: python3 main.py download|install NAME[EXTRAS]==VERSION

Each stage has a jail of its own, and only the first has a network and the index's credentials. What a stage prints
is shown to the user whose server it is. This file must also load on a Python that is too old for the others.
"""
import importlib
import re
import sys

OLDEST_PYTHON = (3, 9)
OLDEST_PIP = (21, 2)
ELSEWHERE = "or name a folder that has a newer Python in the policy's tools.prefixes"


def check_tools() -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("{} is Python {}, and Sandy needs {}.{}; an operator can upgrade it, {}".format(
            sys.executable, sys.version.split()[0], *OLDEST_PYTHON, ELSEWHERE))
    try:
        version = importlib.import_module("pip").__version__
    except ImportError:
        sys.exit("{} has no pip; an operator can install it, on most hosts as the package python3-pip".format(
            sys.executable))
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_PIP:
        sys.exit("{} has pip {}, and Sandy needs {}.{}; an operator can upgrade it, {}".format(
            sys.executable, version, *OLDEST_PIP, ELSEWHERE))


if __name__ == "__main__":
    check_tools()
    importlib.import_module(sys.argv[1]).main(sys.argv[2])
