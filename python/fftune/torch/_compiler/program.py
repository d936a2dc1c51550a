"""The piece of a PyTorch graph that a pipeline stands for, as text that the operator carries.

It holds PyTorch's own operations, with sizes as formulas. So it is lowered anew for the sizes of a call,
in any process, and PyTorch can run it as it stands if that fails.
"""

import dataclasses
import functools
import json
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from fftune._arrays import Shape
from fftune.torch._compiler import private

aten = torch.ops.aten

# A formula is a number, {"size": the place of one among the call's sizes}, or {an operation: its operands}.
ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "Pow": operator.pow,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Max": torch.sym_max,
    "Min": torch.sym_min,
}


def _c2r(x: torch.Tensor, dims: list[int], normalization: int, length: int) -> torch.Tensor:
    """As on the CPU, for any spectrum. cuFFT's result is defined only for a Hermitian one."""
    x = aten._fft_c2c(x, dims[:-1], normalization, False) if len(dims) > 1 else x.clone()
    for real_bin in {0, length // 2} if length % 2 == 0 else {0}:
        x.imag.select(dims[-1], real_bin).zero_()
    return aten._fft_c2r(x, dims[-1:], normalization, length)


# What takes the place of an operation that asks more of its input's strides than a call promises.
_LENIENT = {
    aten._fft_c2r.default: _c2r,
    aten.view.default: aten.reshape.default,
    aten._unsafe_view.default: aten.reshape.default,
    aten._conj.default: torch.conj_physical,
    aten._neg_view.default: torch.neg,
    aten.view_as_complex.default: lambda x: torch.view_as_complex(
        x.clone(memory_format=torch.contiguous_format)
    ),
}


class Size(int):
    """A number that changes with the sizes of a call."""


@dataclasses.dataclass(eq=False)
class Step:
    number: int
    op: Any  # None for an input, which has the same number among the operator's
    args: tuple[Any, ...]  # all of the schema's, in its order
    shape: Shape
    dtype: torch.dtype


@dataclasses.dataclass(frozen=True)
class Program:
    steps: tuple[Step, ...]  # the inputs first, and the result last
    strides: Shape  # of the result


def evaluate(formula: Any, sizes: Sequence[Any], call: Callable[..., Any] = lambda f, a, b: f(a, b)) -> Any:
    if not isinstance(formula, dict):
        return formula
    ((name, operands),) = formula.items()
    if name == "size":
        return sizes[operands]
    parts = [evaluate(one, sizes, call) for one in operands]
    return functools.reduce(lambda a, b: call(ARITHMETIC[name], a, b), parts)


def written(value: Any) -> Any:
    """An argument that is neither a tensor nor a size, for JSON."""
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    if isinstance(value, torch.dtype | torch.layout | torch.memory_format):
        return {"torch": str(value).removeprefix("torch.")}
    return {"device": None} if isinstance(value, torch.device) else value


@functools.lru_cache(maxsize=1024)
def _parsed(text: str) -> Any:
    return json.loads(text)


def result_form(text: str, sizes: Sequence[Any]) -> tuple[list[Any], list[Any], torch.dtype]:
    """The shape, the strides and the type. The sizes may be symbols."""
    (*_, (_, _, shape, dtype)), strides = _parsed(text)
    return [evaluate(n, sizes) for n in shape], [evaluate(n, sizes) for n in strides], getattr(torch, dtype)


def read(text: str, sizes: Sequence[int]) -> Program:
    steps: list[Step] = []

    def argument(value: Any) -> Any:
        if isinstance(value, list):
            return [argument(one) for one in value]
        if not isinstance(value, dict):
            return value
        if "step" in value:
            return steps[value["step"]]
        if "torch" in value:
            return getattr(torch, value["torch"])
        if "device" in value:
            return torch.device("meta")
        return complex(*value["complex"]) if "complex" in value else Size(evaluate(value, sizes))

    rows, strides = _parsed(text)
    for name, args, shape, dtype in rows:
        op = operator.attrgetter(name)(torch.ops) if name else None
        lengths = tuple(evaluate(n, sizes) for n in shape)
        steps.append(Step(len(steps), op, tuple(argument(args)), lengths, getattr(torch, dtype)))
    return Program(tuple(steps), tuple(evaluate(n, sizes) for n in strides))


def run(step: Step, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
    """By PyTorch's own kernels."""
    done, device = dict(enumerate(inputs)), inputs[0].device

    def value(one: Any) -> Any:
        if isinstance(one, list):
            return [value(each) for each in one]
        if not isinstance(one, Step):
            return device if isinstance(one, torch.device) else int(one) if isinstance(one, Size) else one
        if one.number not in done:
            given = list(zip(private.arguments(one.op), map(value, one.args), strict=True))
            in_order = [each for formal, each in given if not formal.kwarg_only]
            by_name = {formal.name: each for formal, each in given if formal.kwarg_only}
            done[one.number] = _LENIENT.get(one.op, one.op)(*in_order, **by_name)
        return done[one.number]

    return value(step)
