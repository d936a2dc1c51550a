"""Decides who runs the calls of one form: PyTorch, or a twin of ours that is as right and no slower."""

import logging
import math
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import torch

from fftune import _core, _kept, _layout
from fftune._arrays import Array
from fftune._errors import CacheMiss
from fftune.torch._eager_twins import Function
from fftune.torch._operators import TORCH

_log = logging.getLogger("fftune.torch")
_run_backward = torch.autograd.graph._engine_run_backward

# By the bytes of a real number: the most relative error that rounding explains.
_TOLERANCES = {2: 5e-3, 4: 5e-6, 8: 1e-13}
# Seconds, for an idle GPU. Each miss doubles the wait, and the number of calls before the next.
_FIRST_WAIT, _LONGEST_WAIT, _MOST_MISSES = 0.025, 0.4, 10
# Both are often the same cuFFT kernel at first, and then noise should not decide.
_TIE = 1.01


class Limits(NamedTuple):
    """Which calls are worth the trouble. Tests set others."""

    device: str = "cuda"
    least_input: int = 256 << 10  # bytes
    least_moved: int = 16 << 20  # by input and result together; below, the launch takes most of the time
    repaying: int = 8 << 30  # what the calls of a form move before it is planned
    brief_seconds: float = 60e-6  # if PyTorch wins with less, even our lookup would show
    heats: int = 4  # of a race; with none, we win


class Form(NamedTuple):
    """What a route knows of its calls."""

    label: str
    patience: int  # so many repay a plan
    limits: Limits
    overhead: float = 10e-6  # seconds of the host that a served call takes beside its twin
    keeps_strides: bool = True


class _Stopwatch:
    """Times some work on the host and on the GPU, without waiting."""

    def __init__(self, device: Any, work: Callable[[], object]) -> None:
        self._events = [torch.cuda.Event(enable_timing=True) for _ in range(2 * (device.type == "cuda"))]
        stream = torch.cuda.current_stream(device) if self._events else None
        for event in self._events[:1]:
            event.record(stream)
        start = perf_counter()
        work()
        self.on_host = perf_counter() - start
        for event in self._events[1:]:
            event.record(stream)

    def is_done(self) -> bool:
        return all(event.query() for event in self._events[1:])

    def on_gpu(self) -> float:
        return 1e-3 * self._events[0].elapsed_time(self._events[1]) if self._events else 0.0


def _as_in_training(function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """With the gradient if the call has one, and out of sight of the program's own graph."""
    leaves = []

    def apart(value: Any) -> Any:
        if not (torch.is_grad_enabled() and getattr(value, "requires_grad", False)):
            return value
        leaves.append(value.detach().requires_grad_())
        return leaves[-1]

    result = function(*map(apart, args), **{name: apart(value) for name, value in kwargs.items()})
    if leaves:
        # torch.autograd.grad takes seconds to import SymPy, and waking a thread would hide the times.
        with torch.autograd.set_multithreading_enabled(False):
            _run_backward(
                (result,), (result.detach(),), False, False, tuple(leaves), True, accumulate_grad=False
            )


def _with_gradient_as_raced(result: Array) -> Array:
    """A gradient with other strides than the result would take a new plan, so it is copied."""
    order = sorted(range(result.ndim), key=lambda axis: -result.stride(axis))
    back = sorted(range(result.ndim), key=order.__getitem__)

    def copied(gradients: Sequence[Array]) -> tuple[Array] | None:
        (gradient,) = gradients
        if gradient is None or gradient.layout != torch.strided:
            return None
        return (gradient.permute(order).contiguous().permute(back),)

    result.grad_fn.register_prehook(copied)
    return result


def _noise_like(x: Array) -> Array:
    """With the same strides, and without moving the program's random numbers."""
    shape = _layout.extent(x.shape, x.stride())[1], *[2] * x.is_complex()
    generator = torch.Generator(x.device).manual_seed(1)
    values = torch.randn(shape, dtype=x.dtype.to_real(), device=x.device, generator=generator)
    noise = (torch.view_as_complex(values) if x.is_complex() else values).as_strided(x.shape, x.stride())
    return noise.conj() if x.is_conj() else torch._neg_view(noise) if x.is_neg() else noise


def _form(x: Array) -> tuple[Any, ...]:
    strides = [stride for length, stride in zip(x.shape, x.stride(), strict=True) if length > 1]
    return x.shape, strides, x.dtype, x.is_conj()


def _size(x: Array) -> Array:
    return torch.linalg.vector_norm(x, dtype=torch.promote_types(x.dtype, torch.float32))


def _error(ours: Array, theirs: Array, keeps_strides: bool) -> Array:
    """As a multiple of what rounding explains. It overwrites `ours`."""
    if keeps_strides and _form(ours) != _form(theirs):
        raise NotImplementedError(f"our result has the form {_form(ours)}, and PyTorch's {_form(theirs)}")
    ours, theirs = (TORCH.parts(x) if x.is_complex() else x for x in (ours, theirs))
    return _size(ours.sub_(theirs)) / _size(theirs) / _TOLERANCES[theirs.element_size()]


class Route:
    """PyTorch runs the calls until they have repaid a plan, a twin has matched it, and that has won a race.

    The comparison and the race are extra work beside a call, and later calls read their outcome. So the last
    bits of results change only when the winner or its recipe does. Only the comparison makes plans or loads
    kernels, which waits for all streams, so it needs an idle GPU.
    """

    def __init__(
        self,
        form: Form,
        theirs: Function,
        find_twins: Callable[..., Sequence[Function]],
        leave_alone: Callable[[], None],
        trains: bool = False,
    ) -> None:
        """`find_twins` gets PyTorch's result and the call's arguments. With `trains`, gradients race too."""
        self._form, self._theirs, self._find_twins, self._trains = form, theirs, find_twins, trains
        self._leave_alone = leave_alone
        self.is_ours = self.is_brief = False
        self._lock = threading.Lock()
        self._calls, self._due, self._rematch, self._misses = 0, form.patience, 0, 0
        self._stage: Callable[..., None] | None = self._compare
        self._twins: Sequence[Function] = ()
        self._error: Array = None
        self._watches: list[tuple[bool, _Stopwatch]] = []  # and whether each timed ours
        self._engines: dict[weakref.ref[_kept.Engine], str] = {}  # of the twin, with their recipes

    @property
    def is_declined(self) -> bool:
        return not self.is_ours and self._stage is None

    def skips(self) -> bool:
        """For a caller who runs PyTorch's function itself until the calls have repaid a plan."""
        is_early = self._calls < self._form.patience
        self._calls += is_early
        return is_early

    def run(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Array:
        x = args[0]
        if any(engine() is None for engine in self._engines):
            # A plan that was dropped must be made again, and may come back untuned.
            self._start_again(self._compare, self._form.patience)
            self._engines = {}
        # A backward pass may need a plan that a capture cannot make.
        if self.is_ours and not (self._trains and is_capturing(x)):
            try:
                result = self._twins[0](*args, **kwargs)
                return _with_gradient_as_raced(result) if self._trains else result
            except Exception as error:
                self._fail(error, x)
        elif self._stage and not is_capturing(x) and self._lock.acquire(blocking=False):
            try:
                self._calls += 1
                if (stage := self._stage if self._calls >= self._due else None) == self._stand_by:
                    self._stand_by(x)
                elif stage:
                    _core.call_aside(partial(stage, *args, **kwargs))
            except Exception as error:
                self._fail(error, x)
            finally:
                self._lock.release()
        return self._theirs(*args, **kwargs)

    def _start_again(self, stage: Callable[..., None], pause: int) -> None:
        self._stage, self._watches, self._due, self.is_ours = stage, [], self._calls + pause, False

    def _fail(self, error: Exception, x: Array) -> None:
        if isinstance(error, CacheMiss):
            raise error
        if isinstance(error, torch.OutOfMemoryError | MemoryError):
            # Each attempt has PyTorch's allocator wait for the GPU and empty its cache.
            self._start_again(self._stage or self._race, self._calls)
        elif not is_capturing(x):
            self._decline(repr(error))

    def _decline(self, reason: str) -> None:
        _log.info("%s is left to PyTorch: %s", self._form.label, reason)
        self.is_ours, self._stage, self._engines = False, None, {}
        self._leave_alone()

    def _compare(self, x: Array, *args: Any, **kwargs: Any) -> None:
        if not self._watches:
            # A long queue needs a long wait. That costs the GPU nothing, but the stream may be blocked.
            if not _is_idle(x, min(_FIRST_WAIT * 2**self._misses, _LONGEST_WAIT)):
                self._due, self._misses = self._calls + 2**self._misses, min(self._misses + 1, _MOST_MISSES)
                return
            self._watches = [(True, _Stopwatch(x.device, partial(self._measure, x, args, kwargs)))]
        if not self._watches[0][1].is_done():
            return
        self._watches, self._misses = [], 0
        if float(self._error) <= 1:
            self._stage = self._race
        elif len(self._twins) > 1:
            self._twins = self._twins[1:]
        else:
            self._decline(f"results differ by {float(self._error):.3g} times what rounding explains")

    def _measure(self, x: Array, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        """On noise, since what cuFFT makes of a spectrum that is not Hermitian changes with the shape."""
        since = next(_kept.clock)
        with torch.no_grad():
            noise = _noise_like(x)
            theirs = self._theirs(noise, *args, **kwargs)
            self._twins = self._twins or self._find_twins(theirs, noise, *args, **kwargs)
            error = _error(self._twins[0](noise, *args, **kwargs), theirs, self._form.keeps_strides)
            self._error = error.to("cpu", non_blocking=True)
        del noise, theirs
        for function in (self._twins[0], self._theirs) if self._trains else ():
            _as_in_training(function, (x, *args), kwargs)
        self._engines = {weakref.ref(engine): "" for engine in _kept.engines() if engine.last_use > since}

    def _recipes(self) -> dict[weakref.ref[_kept.Engine], str]:
        return {one: engine.refresh_result()["recipe"] if (engine := one()) else "" for one in self._engines}

    def _race(self, *args: Any, **kwargs: Any) -> None:
        if not self._watches:
            self._engines = self._recipes()
        if len(self._watches) < 2 * self._form.limits.heats:
            # In either order, since the second finds its input in the GPU's cache.
            for is_ours in (True, False) if len(self._watches) % 4 else (False, True):
                function = self._twins[0] if is_ours else self._theirs
                self._watches.append(
                    (is_ours, _Stopwatch(args[0].device, partial(_as_in_training, function, args, kwargs)))
                )
        elif all(watch.is_done() for _, watch in self._watches):
            self._judge()

    def _best(self, side: bool) -> tuple[float, float]:
        """Its seconds on the host and on the GPU. In a loop, the slower of the two sets the pace."""
        watches = [watch for is_ours, watch in self._watches if is_ours == side]
        on_host = min((watch.on_host for watch in watches), default=math.inf) + side * self._form.overhead
        return on_host, min((watch.on_gpu() for watch in watches), default=math.inf)

    def _judge(self) -> None:
        (on_host, on_gpu), theirs = self._best(True), max(self._best(False))
        ours, self._watches = max(on_host, on_gpu), []
        times = f"ours takes {1e3 * ours:.3f} ms ({1e3 * on_host:.3f} on the host), theirs {1e3 * theirs:.3f}"
        if ours <= _TIE * theirs:
            _log.info("%s is served: %s", self._form.label, times)
            self.is_ours, self._stage = True, None
        elif theirs < self._form.limits.brief_seconds:
            self.is_brief = True
            self._decline(times)
        else:
            _log.info("%s stays with PyTorch for now: %s", self._form.label, times)
            self._stage, self._rematch = self._stand_by, 4 * self._calls + 100

    def _stand_by(self, x: Array) -> None:
        """PyTorch's calls pay for the search of our plans, and a new recipe gets a new race."""
        for reference in self._engines if x.is_cuda else ():
            engine: Any = reference()
            if engine is not None:
                engine.plan.stand_by(TORCH.stream(x.get_device()))
        if self._calls >= self._rematch or self._recipes() != self._engines:
            self._stage = self._race


def is_capturing(x: Array) -> bool:
    return bool(x.is_cuda and _core.capture_number(x.get_device(), TORCH.stream(x.get_device())))


def _is_idle(x: Array, seconds: float) -> bool:
    return not x.is_cuda or _core.is_idle(x.get_device(), TORCH.stream(x.get_device()), seconds)
