"""Puts stand-ins in place of the standard library's functions, and tells them who is calling."""

from __future__ import annotations

import sys
from types import FrameType, ModuleType
from typing import Any, Callable

# These read the time only when they are asked for it, so what counts is who asked them.
HELPERS = frozenset(["arrow", "dateutil", "email", "humanize", "pandas", "pendulum"])


class StandIn:
    """Passes for a built-in function. Unlike a Python function, it does not become a method in a class's body."""

    __wrapped__: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> str:
        return type(self).__name__


def replace(module: ModuleType, name: str, wrap: Callable[[Any], Callable[..., Any]]) -> None:
    """`wrap` takes the real function, and returns the one to call in its place."""
    real = getattr(module, name)
    members = {
        "__call__": staticmethod(wrap(real)),
        "__wrapped__": staticmethod(real),
        "__module__": module.__name__,
        "__doc__": real.__doc__,
    }
    setattr(module, name, type(name, (StandIn,), members)())


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def is_called_by_user() -> bool:
    """Whether the function that asks this was called by code in the workspace."""
    frame = sys._getframe(1).f_back
    while frame is not None:
        file = frame.f_code.co_filename
        if file.startswith("/workspace/"):
            return True
        # "<string>" is generated code, such as the __init__ of a dataclass.
        if file != "<string>" and package_of(frame) not in HELPERS:
            return False
        frame = frame.f_back
    return False
