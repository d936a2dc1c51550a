"""Gives the gradient of one of PyTorch's transforms routes of its own.

Either direction may be ours without the other: PyTorch's gradient of an r2c is a whole complex transform.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import torch

from fftune import _steps
from fftune._arrays import Array
from fftune._transform import Transform
from fftune.torch._eager_route import Form, Route
from fftune.torch._eager_twins import Function, order_of, permuted
from fftune.torch._operators import TORCH, Unsaved

_OVERHEAD = 25e-6  # seconds of the host, to find a route and to pass through a node of Python's
_MOST_LAYOUTS = 16


def _resized(x: Array, shape: Sequence[int]) -> Array:
    """As the gradients of padding and of cutting do. Only the first keeps the order of the strides."""
    widths = [width for axis in reversed(range(x.ndim)) for width in (0, min(shape[axis] - x.shape[axis], 0))]
    x = torch.constant_pad_nd(x, widths) if any(widths) else x
    if x.shape == shape:
        return x
    whole = x.new_zeros(shape)
    whole[tuple(map(slice, x.shape))].copy_(x)
    return whole


def _their_adjoint(what: Transform, x: Unsaved, gradient: Array) -> Array:
    """With the operators that PyTorch's autograd would run, which also decide the result's strides."""
    # It divides by that power of the size's square root.
    scale = 1 if what.norm == "ortho" else 2 * (what.inverse == (what.norm == "backward"))
    # In hfftn and ihfftn, the last axis has an operator of its own.
    is_split = what.kind == ("r2c" if what.inverse else "c2r")
    others, axes = (what.axes[:-1], what.axes[-1:]) if is_split else ([], what.axes)

    def c2c(y: Array, axes: Sequence[int]) -> Array:
        return torch.ops.aten._fft_c2c.default(y, axes, scale, what.inverse) if axes else y

    if what.kind == "c2r":
        result = torch.ops.aten._fft_r2c.default(gradient, axes, scale, True)
        result.narrow(axes[-1], min(what.lengths[-1] // 2, 1), (what.lengths[-1] - 1) // 2).mul_(2)
        result = c2c(result if what.inverse else result.conj(), others)
    else:
        whole = _resized(c2c(gradient, others), what._replace(kind="c2c").shape_of("output", x.shape))
        result = c2c(whole, axes)
    return _resized(result if x.dtype.is_complex else torch.real(result), x.shape)


def _adjoint_twins(what: Transform, x: Unsaved, result: Array, _: Array) -> list[Function]:
    order = order_of(result)
    what = what._replace(axes=[order.index(axis) for axis in what.axes])
    x = x._replace(shape=tuple(x.shape[axis] for axis in order))

    def adjoint(gradient: Array) -> Array:
        return TORCH.packed(_steps.adjoint(TORCH, what, 0, TORCH.adopt(gradient), [x]))

    return [permuted(order, adjoint)]


class Routes:
    """For the calls of one form: a route forward, and one back for each layout of a gradient."""

    def __init__(
        self,
        form: Form,
        theirs: Function,
        find_twins: Callable[..., Sequence[Function]],
        leave_alone: Callable[[], None],
        what: Transform,
        x: Array,
    ) -> None:
        form, unsaved = form._replace(overhead=_OVERHEAD), Unsaved(tuple(x.shape), x.dtype)
        self._theirs, self._leave_alone = theirs, leave_alone
        self.forward = Route(form, theirs, find_twins, self._note_decline)
        self._backward: dict[Hashable, Route] = {}
        self._their_adjoint = partial(_their_adjoint, what, unsaved)
        self._new_backward = partial(
            Route,
            form._replace(label=f"the gradient of {form.label}", keeps_strides=False),
            self._their_adjoint,
            partial(_adjoint_twins, what, unsaved),
            self._note_decline,
        )

    def _note_decline(self) -> None:
        """Our node costs the host time in both directions, which a brief call cannot spare."""
        routes = [self.forward, *self._backward.values()]
        if any(one.is_brief for one in routes) or (self._backward and all(one.is_declined for one in routes)):
            self._leave_alone()

    def run(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Array:
        if self.forward.skips():
            return self._theirs(*args, **kwargs)
        return _Transform.apply(self, args, kwargs, args[0])

    def adjoint(self, gradient: Array) -> Array:
        # That leaves higher derivatives, tracing, and batched or sparse gradients to PyTorch.
        seen = TORCH.glance(gradient.conj() if gradient.is_conj() else gradient)
        if not seen or TORCH.wants_equal_bits():
            return self._their_adjoint(gradient)
        key = seen[1], gradient.is_conj()
        if key not in self._backward and len(self._backward) < _MOST_LAYOUTS:
            self._backward[key] = self._new_backward()
        route = self._backward.get(key)
        return route.run([gradient], {}) if route else self._their_adjoint(gradient)


class _Transform(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, routes: Routes, args: Sequence[Any], kwargs: Mapping[str, Any], _: Array) -> Array:
        ctx.routes = routes
        ctx.set_materialize_grads(False)
        result = routes.forward.run(args, kwargs)
        # Autograd lets no one write to a view that was made here.
        return result.detach() if result._is_view() else result

    @staticmethod
    def backward(ctx: Any, gradient: Array | None) -> tuple[Array | None, ...]:
        return None, None, None, None if gradient is None else ctx.routes.adjoint(gradient)
