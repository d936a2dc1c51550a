"""The numbers and integer arrays of a call: how they travel, and what they are to a traced function."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from fftune import _core, _types
from fftune._arithmetic import Value
from fftune._errors import InputError

# The forms of a number. A long one is the sum of two doubles, and a huge one can only be a Real.
_FLAG, _WHOLE, _LONG, _HUGE, _REAL = "flag", "whole", "long", "huge", "real"
WHOLES = (_FLAG, _WHOLE, _LONG)
NUMBERS = (*WHOLES, _HUGE, _REAL)
_INTEGERS = (*_types.SMALL_INTEGERS, "i32", *WHOLES)  # that the library reads as Reals unless told otherwise
FORMS = (*_INTEGERS, *NUMBERS)  # that a function must be told


def as_scalar(value: Any) -> tuple[str, tuple[float, ...]]:
    """The form of a number, and the parts that an engine takes for it. Anything else has the form ""."""
    if isinstance(value, np.timedelta64):  # which NumPy counts among the integers
        return "", ()
    if isinstance(value, bool | np.bool_):
        return _FLAG, (float(value),)
    if isinstance(value, int | np.integer):
        whole = int(value)
        if not -(2**63) <= whole < 2**63:
            return _HUGE, (float(whole),)
        head = min(float(whole), 2.0**63 - 1024)  # each part must fit an int64
        return (_WHOLE, (head,)) if head == whole else (_LONG, (head, float(whole - int(head))))
    if isinstance(value, numbers.Real):
        return _REAL, (float(value),)
    if isinstance(value, numbers.Complex):
        return "complex", (float(value.real), float(value.imag))
    return "", ()


class _Integer(Value):
    """Where a Real is enough it is read as one, so that `x * gain` has one key for 2 and 0.5."""

    def __init__(self, real: Value, is_flag: bool) -> None:
        super().__init__(
            real.graph, real.to("bool").node if is_flag else real.graph.read_as(real.node, "i64")
        )
        self._real = real

    def to(self, word: str) -> Value:
        is_enough = word in ("f32", "c64") or (word in ("f64", "c128") and self._real.type == "f64")
        return self._real.to(word) if is_enough or word == "bool" else super().to(word)


def read(graph: _core.Graph, name: str, form: str, at: Sequence[int] = ()) -> Value | None:
    """`form` is that of a number, or the type of an array. None if the call has no such operand."""
    if form == _HUGE:
        raise InputError(f"{name} does not fit 64 bits with a sign; give it as a float")
    if (node := graph.element(name, at)) is None:
        return None
    return _Integer(Value(graph, node), form == _FLAG) if form in _INTEGERS else Value(graph, node)
