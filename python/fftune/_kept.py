"""The engines that a process keeps, within bounds, and the shortcuts to them."""

import itertools
import os
import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

from fftune import _captures, _core

MAX_ENGINES = 4096
MAX_HELD_BYTES = 1 << 30
# So many stay whatever they hold, or a loop over a few large plans would make each one again and again.
MIN_ENGINES = 8
MAX_SHORTCUTS_EACH = 64
MAX_REMEMBERED = 4 * MAX_ENGINES

clock = itertools.count()


class Engine:
    """A plan of the library's."""

    __slots__ = ("__weakref__", "earlier_use", "execute", "last_use", "made", "plan", "result", "shortcuts")

    def __init__(self, plan: "_core.Plan") -> None:
        self.plan = plan
        self.execute = plan.execute
        self.result: dict[str, Any] = {}  # few are ever asked for it
        self.made = self.last_use = next(clock)
        self.earlier_use: int | None = None  # of an equal engine that was dropped
        self.shortcuts: list[Hashable] | None = []  # None once it is dropped

    def refresh_result(self) -> dict[str, Any]:
        """In place, since a Plan keeps the result for longer than the engine."""
        self.result.update(self.plan.result)
        return self.result

    @property
    def rank(self) -> int:
        """The lowest is dropped first.

        A loop over more shapes than fit would always find the least recently used one gone. So one that was
        made again keeps its old place until the loop comes round to it, and the others stay.
        """
        if self.earlier_use is None or 2 * (self.last_use - self.made) >= self.made - self.earlier_use:
            return self.last_use
        return self.earlier_use


_lock = threading.RLock()
_engines: dict[Hashable, Engine] = {}
# The last use of those that were dropped, by the hash of their key.
_dropped: OrderedDict[int, int] = OrderedDict()
_held_bytes = 0
_added_since_count = 0
# From the raw arguments of a call, so that a repeated one skips all checking and describing.
shortcuts: dict[Hashable, Any] = {}
# By device and options. They hold no memory, since a family lasts as long as its engines.
families: dict[Hashable, _core.Families] = {}
find = _engines.get


def add(key: Hashable, engine: Engine) -> Engine:
    """Gives the one that is kept, since another thread may have been quicker."""
    global _held_bytes, _added_since_count  # noqa: PLW0603
    _captures.release_finished()
    with _lock:
        if (kept := _engines.setdefault(key, engine)) is not engine:
            return kept
        if _dropped:
            engine.earlier_use = _dropped.pop(hash(key), None)
        _held_bytes += engine.plan.held_bytes
        _added_since_count += 1
        # Tuning changes what engines hold, so all are counted again now and then.
        is_due = len(_engines) > MAX_ENGINES or _held_bytes > MAX_HELD_BYTES
        dropped = _make_room() if is_due or 2 * _added_since_count > len(_engines) else []
    del dropped  # only now, since that waits for the device
    return engine


def _make_room() -> list[Engine]:
    """Past a bound, it goes a sixteenth below, so that few new engines pay for the counting."""
    global _held_bytes, _added_since_count  # noqa: PLW0603
    held = {engine: engine.plan.held_bytes for engine in _engines.values()}
    _held_bytes, _added_since_count = sum(held.values()), 0
    if len(_engines) <= MAX_ENGINES and _held_bytes <= MAX_HELD_BYTES:
        return []
    for engine in _engines.values():
        if engine.plan.take_unseen_use():
            engine.last_use = next(clock)
    by_use = sorted(_engines.items(), key=lambda entry: entry[1].last_use)
    dropped = []
    for key, engine in sorted(by_use[: -min(MIN_ENGINES, MAX_ENGINES)], key=lambda entry: entry[1].rank):
        if len(_engines) <= MAX_ENGINES - MAX_ENGINES // 16 and _held_bytes <= MAX_HELD_BYTES // 16 * 15:
            break
        _held_bytes -= held[engine]
        dropped.append(_drop(key))
    return dropped


def _drop(key: Hashable) -> Engine:
    engine = _engines.pop(key)
    for shortcut in engine.shortcuts or ():
        shortcuts.pop(shortcut, None)
    engine.shortcuts = None
    _dropped[hash(key)] = engine.last_use
    if len(_dropped) > MAX_REMEMBERED:
        _dropped.popitem(last=False)
    return engine


def clear() -> None:
    global _held_bytes  # noqa: PLW0603
    with _lock:
        dropped = [_drop(key) for key in list(_engines)]
        _dropped.clear()
        families.clear()
        _held_bytes = 0
    del dropped
    _captures.release_finished()


def engines() -> list[Engine]:
    with _lock:
        return sorted(_engines.values(), key=lambda engine: engine.last_use)


def remember(key: Hashable, engine: Engine, shortcut: object) -> None:
    with _lock:
        if engine.shortcuts is None or key in shortcuts:
            return
        if len(engine.shortcuts) >= MAX_SHORTCUTS_EACH:
            del shortcuts[engine.shortcuts.pop(0)]
        engine.shortcuts.append(key)
        shortcuts[key] = shortcut


def _start_afresh() -> None:
    global _lock, _held_bytes  # noqa: PLW0603
    _lock, _held_bytes = threading.RLock(), 0
    _engines.clear()
    shortcuts.clear()
    families.clear()


os.register_at_fork(after_in_child=_start_afresh)
