"""Makes the library's plans, here called engines, keeps a bounded number of them, and runs them."""

import functools
import itertools
import os
import threading
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from fftune import _core, _workers
from fftune._arrays import HOST, Array, Library, Shape
from fftune._errors import DeviceError, OutOfMemory
from fftune._progress import Progress

# In force unless FFTUNE_MODE or an option says otherwise.
DEFAULT_MODE = "adaptive"

MAX_ENGINES = 256
MAX_HELD_BYTES = 1 << 30
# So many stay whatever they hold, or a loop over a few large plans would make each one again and again.
MIN_ENGINES = 8
MAX_SHORTCUTS = 4096


class Request(NamedTuple):
    """All that decides an engine, but for the options."""

    words: str
    device: int  # of the arrays
    load: str = ""
    spectrum: str = ""
    store: str = ""
    arrays: tuple[tuple[str, str, Shape], ...] = ()  # name, type and shape
    scalars: tuple[str, ...] = ()
    operand_bytes: tuple[int, ...] = ()  # of each array, and then of the filter
    workers: int = 0  # the most threads on the CPU, or 0 for any number

    def description(self, more_words: str = "") -> _core.Description:
        expressions = self.load, self.spectrum, self.store
        return _core.Description(self.words + more_words, *expressions, self.arrays, self.scalars)


class Engine:
    __slots__ = ("__weakref__", "borrows_scratch", "execute", "last_use", "plan", "result")

    def __init__(self, plan: Any, borrows_scratch: bool) -> None:
        self.plan = plan
        self.execute = plan.execute
        self.result: dict[str, Any] = plan.result
        self.borrows_scratch = borrows_scratch
        self.last_use = next(_clock)

    def refresh_result(self) -> dict[str, Any]:
        """In place, since a Plan keeps the result for longer than the engine."""
        self.result.update(self.plan.result)
        return self.result

    @property
    def held_bytes(self) -> int:
        return int(self.plan.workspace_bytes - (self.plan.scratch_bytes if self.borrows_scratch else 0))


class Call:
    """An engine, and how it gets its result and scratch from an array library."""

    __slots__ = ("device", "engine", "library", "make_result", "make_scratch", "scratch_bytes")

    def __init__(self, library: Library, engine: Engine, shape: Shape, word: str, device: int) -> None:
        self.library, self.engine, self.device = library, engine, device
        self.make_result = library.allocator(shape, word, device)
        self._size_scratch()

    def _size_scratch(self) -> None:
        self.scratch_bytes: int = self.engine.plan.scratch_bytes if self.engine.borrows_scratch else 0
        self.make_scratch = self.library.allocator((self.scratch_bytes,), "u8", self.device)

    def run(
        self,
        x: Array,
        pointer: int,
        operands: Sequence[int] = (),
        scalars: Sequence[float] = (),
        out: Array | None = None,
    ) -> Array:
        """Nothing is checked here: the addresses must be those of arrays that fit the engine."""
        library, engine = self.library, self.engine
        engine.last_use = next(_clock)
        if out is None:
            out = self.make_result(x)
        result, stream = library.pointer(out), library.stream(self.device)
        while True:
            address = size = 0
            if self.scratch_bytes:
                # The pool gets it back on return, and lends it only to later work on the same stream.
                scratch = self.make_scratch(x)
                address, size = library.pointer(scratch), scratch.shape[0]
            if engine.execute(pointer, result, address, size, stream, operands, scalars):
                return out
            self._size_scratch()  # another recipe has taken over


_clock = itertools.count()
_lock = threading.RLock()
_engines: dict[Hashable, Engine] = {}
# CUDA graphs may still launch these, and nothing tells us when the last such graph is gone.
_captured: list[Engine] = []
_options: dict[str, Any] = {}
_is_forked = False
# From the raw arguments of a call, so that a repeated one skips all checking and describing.
shortcuts: dict[Hashable, Any] = {}


def configure(**options: Any) -> None:
    """Sets the options of all plans made from now on, in place of those set before.

    They are the fields of the C++ `Options`, such as `mode="cache-only"`, `time_limit=2`, `memory="2GiB"`,
    `cache="tuned.db"` and `strategy=["cufft"]`. What is not given takes its `FFTUNE_*` variable. `device`
    says where arrays in host memory are transformed: "host", or a GPU's number.
    """
    native_options({**dict.fromkeys(_options), **options})
    clear()
    _options.clear()
    _options.update(options)


def option(name: str) -> Any:
    return _options.get(name)


def native_options(own: Mapping[str, Any], device: int | None = None) -> _core.Options:
    """Raises for a bad option."""
    options = {name: value for name, value in {**_options, **own}.items() if value is not None}
    if not os.environ.get("FFTUNE_MODE"):
        options.setdefault("mode", DEFAULT_MODE)
    if options.get("device") == "host":
        options["device"] = HOST
    if device is not None:
        options["device"] = device
    if isinstance(options.get("cache"), os.PathLike):
        options["cache"] = os.fspath(options["cache"])
    return _core.Options(options)


_gpu_count = functools.cache(_core.gpu_count)


def runs_on_gpu(device: int, own_options: Mapping[str, Any] | None = None) -> bool:
    """For arrays on `device`. Those in host memory stream through a GPU if there is one."""
    if device != HOST:
        return True
    chosen = {**_options, **(own_options or {})}.get("device")
    if chosen is not None:
        return chosen not in ("host", HOST)
    # CUDA does not survive a fork, and any library of the parent may have started it.
    return not _is_forked and _gpu_count() > 0


def _make_plan(library: Library, request: Request, own_options: Mapping[str, Any]) -> Any:
    with Progress() as show:
        if request.device != HOST:
            options, stream = native_options(own_options, request.device), library.stream(request.device)
            return _core.GpuPlan(request.description(), options, stream, (), library.waits, True, show)
        if runs_on_gpu(HOST, own_options):
            description = request.description(" data=pageable")
            return _core.GpuPlan(
                description, native_options(own_options), 0, request.operand_bytes, True, False, show
            )
        if not hasattr(_core, "CpuPlan"):
            raise DeviceError("this build of fftune needs a GPU, because it was made without FFTW")
        if request.workers:
            own_options = {**own_options, "only": _workers.narrowed(option("only"), request.workers)}
        return _core.CpuPlan(request.description(), native_options(own_options), show)


def engine_for(library: Library, request: Request, own_options: Mapping[str, Any] | None = None) -> Engine:
    """In the mode `tune`, the first request of its kind waits for a sweep unless the cache has the answer."""
    key = request, library.waits, repr(own_options or None)
    if engine := _engines.get(key):
        return engine
    try:
        plan = _make_plan(library, request, own_options or {})
    except OutOfMemory:
        clear()
        library.release_idle_memory()
        plan = _make_plan(library, request, own_options or {})
    engine = Engine(plan, borrows_scratch=request.device != HOST)
    with _lock:
        evicted = _evict(MAX_ENGINES - 1, MAX_HELD_BYTES - engine.held_bytes)
        engine = _engines.setdefault(key, engine)
    del evicted  # only now, since that waits for the device
    return engine


def _evict(most_engines: int, most_bytes: int) -> list[Engine]:
    """Takes out those used least recently. Any that a graph has captured stay, and do not count."""
    free = [(key, engine) for key, engine in _engines.items() if not engine.plan.is_captured]
    held = sum(engine.held_bytes for _, engine in free)
    evicted: list[Engine] = []
    for key, engine in sorted(free, key=lambda item: item[1].last_use):
        left = len(free) - len(evicted)
        if left <= most_engines and (held <= most_bytes or left < MIN_ENGINES):
            break
        held -= engine.held_bytes
        evicted.append(_engines.pop(key))
        shortcuts.clear()
    return evicted


def clear() -> None:
    with _lock:
        dropped = list(_engines.values())
        _captured.extend(engine for engine in dropped if engine.plan.is_captured)
        _engines.clear()
        shortcuts.clear()


def engines() -> list[Engine]:
    with _lock:
        return sorted(_engines.values(), key=lambda engine: engine.last_use)


def remember(key: Hashable, engine: Engine, shortcut: object) -> None:
    with _lock:
        if len(shortcuts) >= MAX_SHORTCUTS:
            shortcuts.clear()
        # Another thread may have evicted it, and a graph must not capture what only a shortcut keeps alive.
        if engine in _engines.values():
            shortcuts[key] = shortcut


def _start_afresh() -> None:
    global _lock, _is_forked  # noqa: PLW0603
    _lock, _is_forked = threading.RLock(), True
    _engines.clear()
    shortcuts.clear()


os.register_at_fork(after_in_child=_start_afresh)
