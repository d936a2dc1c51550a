"""Each kind of step as a PyTorch operator, for autograd, torch.func, torch.compile and torch.export.

Gradients and tangents are made of the same operators, so they can be compiled and differentiated in turn.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch._C._dynamo import eval_frame
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from fftune import _steps
from fftune._arrays import Array, Shape
from fftune._convolve import Convolution
from fftune._frames import Frames
from fftune._steps import Step
from fftune._torch import Torch
from fftune._transform import Transform

_LIBRARY = torch.library.Library("fftune", "FRAGMENT")
_is_in_torch_func = torch._C._are_functorch_transforms_active


def _operate(step: Any, arrays: Sequence[Array]) -> Array:
    return _OPERATORS[type(step).__name__](*arrays, *step)


class _WithOperators(Torch):
    def apply_traced(self, step: Any, arrays: Sequence[Array]) -> Array:
        for x in arrays:
            if self.needs_dispatcher(x):
                return _operate(step, arrays)
        return _Derivatives.apply(step, *arrays)


TORCH = _WithOperators()


class Unsaved(NamedTuple):
    """All that a gradient needs of its own array."""

    shape: Shape
    dtype: Any


# Unlike a plain Function it serves one level of torch.func, as PyTorch's own formulas do.
class _Derivatives(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, step: Step, *arrays: Array) -> Array:
        ctx.step, ctx.unsaved = step, [Unsaved(x.shape, x.dtype) for x in arrays]
        ctx.set_materialize_grads(False)
        # The gradient of each array needs only the others.
        wanted = ctx.needs_input_grad[1:]
        ctx.save_for_backward(*(x if sum(wanted) > wanted[place] else None for place, x in enumerate(arrays)))
        ctx.save_for_forward(*arrays)
        with torch._C._AutoDispatchBelowAutograd():
            if not _is_in_torch_func():
                return _steps.apply(TORCH, step, *arrays)
            # A Function turns both modes off, but the outer levels need them.
            with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
                return _operate(step, arrays)

    @staticmethod
    def backward(ctx: Any, gradient: Array | None) -> tuple[Array | None, ...]:
        # A step of one array saves nothing, so like PyTorch's it can run again after its graph was released.
        saved = ctx.saved_tensors if len(ctx.unsaved) > 1 else [None]
        arrays = [unsaved if x is None else x for x, unsaved in zip(saved, ctx.unsaved, strict=True)]
        results = [None] * len(arrays)
        if gradient is None:
            return None, *results
        # The gradient of a sparse `gather` or `embedding` is sparse.
        gradient = gradient if gradient.layout == torch.strided else gradient.to_dense()
        # A filter's first, since its scratch and its terms are gone again before the other needs memory.
        for place in reversed(range(len(arrays))):
            if ctx.needs_input_grad[1 + place]:
                results[place] = _steps.adjoint(TORCH, ctx.step, place, gradient, arrays)
        return None, *results

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Array | None) -> Array:
        # Without their tangents, which would otherwise be differentiated again, for ever.
        arrays = [forward_ad.unpack_dual(x, level=0).primal for x in ctx.saved_tensors]
        with forward_ad._set_fwd_grad_enabled(True):
            first, *others = (
                _operate(ctx.step, (*arrays[:place], tangent.to(x.dtype), *arrays[place + 1 :]))
                for place, (x, tangent) in enumerate(zip(arrays, tangents, strict=True))
                if tangent is not None
            )
            return sum(others, first)


def _hide_from_compile(function: Callable[..., Any]) -> None:
    """As torch.compiler.disable, which takes seconds to import."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))


def _define(name: str, kind: Callable[..., Step], signature: str) -> Callable[..., Array]:
    count = signature.count("Tensor")

    def run(*arguments: Any) -> Array:
        return kind(*arguments[count:]).compute(TORCH, *arguments[:count])

    def fake(*arguments: Any) -> Array:
        return TORCH.empty(arguments[0], *kind(*arguments[count:]).output(TORCH, *arguments[:count]))

    def record(*arguments: Any) -> Array:
        arrays = arguments[:count]
        has_gradient = torch.is_grad_enabled() and any(x.requires_grad for x in arrays)
        if has_gradient or forward_ad._current_level >= 0 or _is_in_torch_func():
            with enable_single_level_autograd_function():
                return _Derivatives.apply(kind(*arguments[count:]), *arrays)
        with torch._C._AutoDispatchBelowAutograd():
            return operator(*arguments)

    def batch(_: Any, axes: Sequence[Any], *arguments: Any) -> tuple[Array, int]:
        pairs = zip(arguments[:count], axes[:count], strict=True)
        arrays = [x[None] if axis is None else x.movedim(axis, 0) for x, axis in pairs]
        return _operate(kind(*arguments[count:]).batched(), arrays), 0

    _LIBRARY.define(f"{name}({signature}) -> Tensor", tags=(torch.Tag.pt2_compliant_tag,))
    operator: Callable[..., Array] = getattr(torch.ops.fftune, name).default
    for key, kernel in (("CompositeExplicitAutograd", run), ("Autograd", record)):
        _hide_from_compile(kernel)
        _LIBRARY.impl(name, kernel, key)
    torch.library.register_fake(operator, fake, lib=_LIBRARY)
    torch.library.register_vmap(operator, batch, lib=_LIBRARY)
    return operator


_hide_from_compile(_Derivatives.backward)
_OPERATORS = {
    "Transform": _define(
        "transform",
        Transform,
        "Tensor x, str kind, bool inverse, int[] axes, SymInt[] lengths, str norm, int workers, float inner, "
        "SymInt[] kept=[]",
    ),
    "Convolution": _define(
        "convolve",
        Convolution,
        "Tensor x, Tensor h, int[] axes, SymInt[] starts, SymInt[] sizes, bool correlates, str output_type, "
        "int[] summed=[]",
    ),
    "Frames": _define(
        "frames",
        Frames,
        "Tensor x, Tensor window, str kind, bool inverse, SymInt hop, SymInt before, SymInt size, str pad, "
        "str norm, float inner",
    ),
}
