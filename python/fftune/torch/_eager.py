"""Stands behind `torch.fft`, `torch.stft` and `torch.istft`.

A kernel in PyTorch's dispatcher would add 4 us to each call, and a small transform takes 10. So the binding
looks at a call before PyTorch does, and sends only large ones here.
"""

import itertools
import numbers
import threading
from collections import Counter, deque
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch.autograd import forward_ad

from fftune import _core
from fftune._arrays import Array
from fftune._torch import PLAIN_CLASSES
from fftune.torch import _eager_twins
from fftune.torch._eager_gradient import Routes
from fftune.torch._eager_route import Form, Limits, Route, is_capturing
from fftune.torch._eager_twins import Function

_MOST_FORMS = 4096  # of each function
_LITERALS = (int, str, type(None))
_OBJECTIONS = (
    # Such a mode would see the question for the size. It calls the function again once it has seen the call.
    torch._C._is_torch_function_mode_enabled,
    # torch.compile would trace our Python.
    torch._C._dynamo.eval_frame.get_eval_frame_callback,
    torch._C._get_deterministic_algorithms,
    torch._C._are_functorch_transforms_active,
    torch._C._len_torch_dispatch_stack,
    torch._C._is_tracing,
)


def _key(value: Any) -> Hashable:
    """Raises TypeError unless that is all that PyTorch's choices can depend on."""
    kind = type(value)
    if kind in _LITERALS:
        return value  # type: ignore[no-any-return]
    if kind is bool:
        return "bool", value  # since True equals 1
    if kind in PLAIN_CLASSES and (value.is_floating_point() or value.is_complex()):
        flags = value.is_conj(), value.is_neg(), value.requires_grad
        return value.shape, value.stride(), value.dtype, value.device, flags
    if kind in (tuple, list, torch.Size):
        return tuple(map(_key, value))
    if isinstance(value, numbers.Integral):
        return int(value)
    raise TypeError(kind)


class _StandIn:
    """For one of PyTorch's functions."""

    def __init__(self, name: str, builtin: Function) -> None:
        self._name = name
        self.routes: dict[Hashable, Route | Routes | None] = {}  # None for what is left to PyTorch
        # The sizes of inputs that the binding passes on by itself, and the number of routes that need each.
        self.left_alone: set[int] = set()
        self._needed: Counter[int] = Counter()
        self._theirs = _core.add_detour(builtin, self, self.left_alone)

    def __call__(self, *args: Any, **kwargs: Any) -> Array:
        x, limits = args[0], _limits
        if (
            limits is None
            or x.device.type != limits.device
            or forward_ad._current_level >= 0
            or "out" in kwargs
        ):
            return self._theirs(*args, **kwargs)
        has_gradient = torch.is_grad_enabled() and any(
            getattr(value, "requires_grad", False) for value in (*args, *kwargs.values())
        )
        try:
            key = _key(args), *kwargs, *map(_key, kwargs.values()), has_gradient
        except (TypeError, RuntimeError):
            key = None
        # A checkpoint runs its work twice, and both times must save the same tensors.
        if key is None or (has_gradient and torch._C._autograd._top_saved_tensors_default_hooks(False)):
            return self._theirs(*args, **kwargs)
        if route := self.routes.get(key):
            return route.run(args, kwargs)
        # So PyTorch checks the arguments, and shows what the result must look like.
        result = self._theirs(*args, **kwargs)
        if key not in self.routes and not is_capturing(x):
            self._add(key, limits, result, args, kwargs)
        return result

    def _add(
        self, key: Hashable, limits: Limits, result: Array, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        if len(self.routes) >= _MOST_FORMS:
            self.forget()
        x, size, moved = args[0], args[0].nbytes, args[0].nbytes + result.nbytes

        def leave_alone() -> None:
            self._needed[size] -= self.routes.get(key) is not None
            self.routes[key] = None
            if not self._needed[size]:
                self.left_alone.add(size)

        if moved < limits.least_moved:
            leave_alone()
            return
        try:
            what = _eager_twins.transform_of(self._name, result, *args, **kwargs)
        except TypeError:
            leave_alone()
            return
        if x.is_cuda:
            # This may wait for all streams, as PyTorch does when it plans.
            _core.prepare_is_idle(x.get_device())
        form = Form(f"{self._name} of {tuple(x.shape)}, {x.dtype}", limits.repaying // max(moved, 1), limits)
        twins = partial(_eager_twins.twins, self._name)
        self._needed[size] += 1
        self.left_alone.discard(size)
        if what and result.requires_grad:
            self.routes[key] = Routes(form, self._theirs, twins, leave_alone, what, x)
        else:
            self.routes[key] = Route(form, self._theirs, twins, leave_alone, trains=result.requires_grad)

    def forget(self) -> None:
        self.routes.clear()
        self.left_alone.clear()
        self._needed.clear()


_lock = threading.Lock()
_stand_ins: list[_StandIn] = []
_limits: Limits | None = None  # None while disabled


class Switch:
    """Sets the limits, or with None disables. The latest switch counts, and a `with` takes its own away."""

    def __init__(self, limits: Limits | None) -> None:
        self.limits, self.is_scoped, self.thread = limits, False, threading.get_ident()
        with _lock:
            _switches.append(self)
            _follow_latest()

    def __enter__(self) -> None:
        self.is_scoped = True

    def __exit__(self, *exception: object) -> None:
        with _lock:
            # Plain calls within the block end with it. What other threads have set goes on.
            later = list(itertools.dropwhile(lambda switch: switch is not self, _switches))
            for switch in later:
                if switch is self or (switch.thread == self.thread and not switch.is_scoped):
                    _switches.remove(switch)
            _follow_latest()


_switches: deque[Switch] = deque(maxlen=1024)


def _follow_latest() -> None:
    global _limits  # noqa: PLW0603
    _limits = _switches[-1].limits if _switches else None
    if _limits is None:
        _core.close_detours()
        return
    if not _stand_ins:
        _stand_ins.extend(_StandIn(*named) for named in _eager_twins.builtins().items())
    _core.open_detours(PLAIN_CLASSES, _OBJECTIONS, _limits.least_input)


def enable() -> Switch:
    """From now on, in all threads, fftune runs those calls on CUDA tensors that it runs faster.

    That covers `torch.fft`, `torch.stft` and `torch.istft`. In a `with`, it lasts until the block ends.
    """
    return Switch(Limits())


def disable() -> Switch:
    """Leaves all calls to PyTorch again. In a `with`, it lasts until the block ends."""
    return Switch(None)
