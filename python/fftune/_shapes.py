"""Reads arguments that name lengths and axes, by SciPy's rules."""

import numbers
import operator
from collections.abc import Sequence
from typing import Any


def _is_symbol(value: Any) -> bool:
    """torch.export has a type for them. Under torch.compile they pass for ints."""
    return type(value).__name__ == "SymInt"


def integer(value: Any, name: str) -> int:
    try:
        # index() would fix a symbol to one value.
        return value if isinstance(value, int) or _is_symbol(value) else operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None


def integers(values: Any, name: str) -> list[int]:
    try:
        is_one = isinstance(values, numbers.Number) or _is_symbol(values)
        return [integer(value, name) for value in ([values] if is_one else values)]
    except TypeError as error:
        raise ValueError(f"{name} must be a scalar or iterable of integers") from error


def axes_and_lengths(shape: Sequence[int], s: Any, axes: Any) -> tuple[list[int], list[int]]:
    """Without `axes`, `s` is for the last ones. A length of -1, or no `s`, stands for the array's own."""
    rank = len(shape)
    lengths = None if s is None else integers(s, "shape")
    if axes is None:
        if lengths is not None and len(lengths) > rank:
            raise ValueError("shape requires more axes than are present")
        axes = range(0 if lengths is None else rank - len(lengths), rank)
    axes = integers(axes, "axes")
    if any(not -rank <= axis < rank for axis in axes):
        raise ValueError("axes exceeds dimensionality of input")
    axes = [axis % rank for axis in axes]
    if len(set(axes)) != len(axes):
        raise ValueError("all axes must be unique")
    if lengths is None or not axes:
        return axes, [shape[axis] for axis in axes]
    if len(lengths) != len(axes):
        raise ValueError("when given, axes and shape arguments have to be of the same length")
    return axes, [shape[axis] if n == -1 else n for axis, n in zip(axes, lengths, strict=True)]
