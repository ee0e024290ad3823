"""Makes the `random` module and uuid.uuid4() follow from the run's seed.

Whatever is meant for keys, such as os.urandom() and `secrets`, is left alone.
"""

from __future__ import annotations

import functools
import os
import random
import sys
import uuid
from typing import Any, Callable

from sandy._callers import is_called_by_user, package_of, replace

# These draw numbers for their retries and temporary names, more in one run than in another. Any other library shares
# the user's generator, as a script that calls random.seed() expects.
CLIENTS = frozenset(["boto3", "botocore", "kubernetes", "s3transfer", "urllib3"])
DRAWN_BY_CLIENTS = ["choice", "randint", "random", "uniform"]

uuid_bits: random.Random | None = None


def apart_for_clients(name: str, shared: Callable[..., Any]) -> Callable[..., Any]:
    apart = getattr(random.SystemRandom(), name)

    def draw(*args: Any, **kwargs: Any) -> Any:
        caller = sys._getframe().f_back
        return (apart if caller and package_of(caller) in CLIENTS else shared)(*args, **kwargs)

    return draw


def seeded_for_user(real: Callable[[], uuid.UUID]) -> Callable[[], uuid.UUID]:
    return lambda: uuid.UUID(int=uuid_bits.getrandbits(128), version=4) if uuid_bits and is_called_by_user() else real()


def leave_to_parent() -> None:
    """A forked process must not repeat its parent's ids. Python itself gives its `random` a new seed."""
    global uuid_bits
    uuid_bits = None


def intercept() -> None:
    """Call this before any library loads, since some keep the functions that they find."""
    for name in DRAWN_BY_CLIENTS:
        replace(random, name, functools.partial(apart_for_clients, name))
    replace(uuid, "uuid4", seeded_for_user)
    os.register_at_fork(after_in_child=leave_to_parent)


def seed(text: str) -> None:
    global uuid_bits
    random.seed(f"{text} random")
    uuid_bits = random.Random(f"{text} uuid")
