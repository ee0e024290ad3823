"""Records the times that the user's code reads, and gives them back in a replay.

Libraries always get the real time: how often they read it differs from run to run, and the gateway checks their
signatures against it. guest/node/clock-readings.ts describes the text of the readings, which here are in nanoseconds.
"""

from __future__ import annotations

import datetime
import functools
import gc
import mmap
import os
import re
import sys
import threading
import time
from typing import Any, Callable, Iterator

from sandy._callers import is_called_by_user, replace

MAX_BYTES = 500 * 1024  # For each of the two clocks. sandyd keeps 1 MiB in all.
SECOND = 10**9


class Clock:
    """Gives the real time, until it is told to record or replay."""

    def __init__(self, letter: str, real: Callable[[], int]) -> None:
        self.letter = letter
        self.real = real
        self.lock = threading.RLock()  # A signal handler may read the clock too.
        self.is_held = False
        self.latest = 0
        self.notes: mmap.mmap | None = None
        self.bytes_left = MAX_BYTES
        self.entries: Iterator[re.Match[str]] | None = None
        self.offset = 0  # From the real clock to this one, once a replay's readings have run out.

    def record(self, notes: mmap.mmap) -> None:
        self.notes = notes
        self.is_held = True

    def replay(self, text: str, start: int) -> None:
        """If the text has no reading of this clock, it goes on from `start`."""
        self.entries = re.finditer(self.letter + r"(-?[0-9]{1,19}) ", text)
        self.offset = start - self.real()
        self.is_held = True

    def leave_to_parent(self) -> None:
        """The readings of a forked process would mix with its parent's in no fixed order."""
        self.lock = threading.RLock()
        self.notes = self.entries = None

    def read(self) -> int:
        with self.lock:
            now = self.real()
            if self.notes is not None:
                step, self.latest = now - self.latest, now
                self.bytes_left -= self.notes.write(f"{self.letter}{step} ".encode())
                if self.bytes_left <= 0:
                    self.notes, self.is_held = None, False
            elif self.entries is not None and (entry := next(self.entries, None)):
                self.latest += int(entry[1])
                self.offset = self.latest - now
            return now + self.offset


wall = Clock("w", time.time_ns)
monotonic = Clock("m", time.monotonic_ns)
real_localtime = time.localtime
# The interpreter's caches may still point to a replaced method, without owning it.
replaced_methods: list[object] = []


def in_nanoseconds(clock: Clock, real: Callable[[], int]) -> Callable[[], int]:
    return lambda: clock.read() if clock.is_held and is_called_by_user() else real()


def in_seconds(clock: Clock, real: Callable[[], float]) -> Callable[[], float]:
    return lambda: clock.read() / SECOND if clock.is_held and is_called_by_user() else real()


def with_default_time(position: int, convert: Callable[[int], object], real: Callable[..., Any]) -> Callable[..., Any]:
    """For a function whose last argument, at `position`, is the present time if it is left out."""

    def call(*args: Any) -> Any:
        is_left_out = len(args) == position or (convert is int and args == (None,))
        if is_left_out and wall.is_held and is_called_by_user():
            return real(*args[:position], convert(wall.read() // SECOND))
        return real(*args)

    return call


def timestamp() -> float:
    """In whole microseconds, so that fromtimestamp() does not round it up."""
    return wall.read() // 1000 / 10**6


def replace_class_method(owner: type, name: str, held: Callable[..., Any]) -> None:
    """Edits the built-in class itself. A subclass in its place would show in type(), repr(), pickles and C code."""
    members = gc.get_referents(owner.__dict__)[0]
    real = members[name]
    replaced_methods.append(real)

    @functools.wraps(real)
    def method(cls: type, /, *args: Any, **kwargs: Any) -> Any:
        chosen = held if wall.is_held and is_called_by_user() else real
        return chosen(cls, *args, **kwargs)

    members[name] = classmethod(method)


def now(cls: type[datetime.datetime], tz: datetime.tzinfo | None = None) -> datetime.datetime:
    return cls.fromtimestamp(timestamp(), tz)


def utcnow(cls: type[datetime.datetime]) -> datetime.datetime:
    return cls.fromtimestamp(timestamp(), datetime.timezone.utc).replace(tzinfo=None)


def today(cls: type[datetime.date]) -> datetime.date:
    return cls.fromtimestamp(timestamp())


def intercept() -> None:
    """Call this before any library loads, since some keep the functions that they find."""
    for name, clock in [("time", wall), ("monotonic", monotonic), ("perf_counter", monotonic)]:
        replace(time, name, functools.partial(in_seconds, clock))
        replace(time, f"{name}_ns", functools.partial(in_nanoseconds, clock))
    for name in ["gmtime", "localtime", "ctime"]:
        replace(time, name, functools.partial(with_default_time, 0, int))
    replace(time, "asctime", functools.partial(with_default_time, 0, real_localtime))
    replace(time, "strftime", functools.partial(with_default_time, 1, real_localtime))
    replace_class_method(datetime.datetime, "now", now)
    replace_class_method(datetime.datetime, "utcnow", utcnow)
    replace_class_method(datetime.date, "today", today)
    getattr(sys, "_clear_internal_caches" if sys.version_info >= (3, 13) else "_clear_type_cache")()
    for clock in [wall, monotonic]:
        os.register_at_fork(after_in_child=clock.leave_to_parent)


def record(descriptor: int) -> None:
    """Notes each reading in memory that sandy-runner shares, so that none is lost however this process ends."""
    notes = mmap.mmap(descriptor, 0)
    wall.record(notes)
    monotonic.record(notes)


def replay(text: str, started_at_ms: int) -> None:
    wall.replay(text, started_at_ms * 10**6)
    monotonic.replay(text, monotonic.real())
