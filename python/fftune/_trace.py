"""Python functions as expressions.

A function is called once, on symbols that note its steps. Types come later, with the arrays of a call.
"""

import dataclasses
import functools
import inspect
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from fftune import _core, _operands, _types
from fftune._arithmetic import RULES, Operators, Value, weak
from fftune._errors import InputError

# No problem has more elements.
_MOST_INDEX = 2**44
# Numbers are kept as text, since in a key 1 would equal 1.0, and 0.0 would equal -0.0.
_NUMBERS: dict[str, Callable[[str], Any]] = {
    "bool": "True".__eq__,
    "int": int,
    "float": float,
    "complex": complex,
}
_ELEMENT = "[]"
_CAPTURED = (
    "an array from outside cannot be traced; make it a parameter, and give it by that name in each call"
)
_FOREIGN = "use Python's operators and NumPy's functions, such as np.sin, whichever library holds the arrays"


@dataclasses.dataclass(frozen=True)
class Trace:
    """Each step is a name, a number, or a rule or a subscripting with the places of earlier steps."""

    steps: tuple[tuple[Any, ...], ...]
    result: int | tuple[int, ...]  # several for the subscripts of an output
    forms: tuple[tuple[str, str], ...] = ()  # of operands, by name; see _operands.read

    @property
    def names(self) -> list[str]:
        return [step[1] for step in self.steps if step[0] == "name"]

    @property
    def uses(self) -> list[tuple[str, int]]:
        """Each name with no subscripts, and again with the number of those in each use that has any."""
        elements = [(self.steps[step[1]][1], len(step) - 2) for step in self.steps if step[0] == _ELEMENT]
        return [*((name, 0) for name in self.names), *elements]

    def taking(self, forms: Mapping[str, str]) -> "Trace":
        own = tuple((name, forms[name]) for name in self.names if forms.get(name) in _operands.FORMS)
        return dataclasses.replace(self, forms=own)

    def __str__(self) -> str:
        return f"<function of {', '.join(self.names)}>"

    def __call__(self, graph: _core.Graph) -> Any:
        forms, results = dict(self.forms), self.result if isinstance(self.result, tuple) else (self.result,)
        # An array that is only subscripted need not broadcast, and nor need an input that is not used.
        unread = {0, *(step[1] for step in self.steps if step[0] == _ELEMENT)} - {*results}
        unread -= {place for rule, *given in self.steps for place in given[rule == _ELEMENT :]}
        values: list[Value] = []
        of_numbers: list[bool] = []  # whether a step depends on nothing but constants and a call's numbers

        @functools.cache
        def in_double(place: int) -> Value:
            rule, *arguments = self.steps[place]
            if values[place].type not in _types.SINGLE or rule in ("to_f32", "to_c64"):
                return values[place]
            if rule == "name":
                return Value(graph, graph.read_as(values[place].node, "f64"))
            return _applied(graph, rule, list(map(in_double, arguments)))

        for rule, *arguments in self.steps:
            if len(values) in unread:
                values.append(weak(graph, 0))
                of_numbers.append(False)
            elif rule == _ELEMENT:
                name, at = self.steps[arguments[0]][1], [_subscript(values[place]) for place in arguments[1:]]
                values.append(_named(graph, name, forms.get(name, ""), at=at))
                of_numbers.append(False)
            elif rule == "name":
                values.append(_named(graph, arguments[0], forms.get(arguments[0], "")))
                of_numbers.append(forms.get(arguments[0]) in _operands.NUMBERS)
            elif rule in _NUMBERS:
                values.append(weak(graph, _NUMBERS[rule](*arguments)))
                of_numbers.append(True)
            else:
                given = [values[place] for place in arguments]
                # As in NumPy, `f * i0` is double, so that the integer is not rounded.
                has_integer = any(one.type == "i64" and one.number is None for one in given)
                floating = [place for place in arguments if values[place].type in _types.FLOATING]
                if has_integer and all(of_numbers[place] for place in floating):
                    given = list(map(in_double, arguments))
                values.append(_applied(graph, rule, given))
                of_numbers.append(all(of_numbers[place] for place in arguments))
        if isinstance(self.result, tuple):
            return [_subscript(values[place]) for place in results]
        result = values[self.result]
        if result.type in _types.COMPLEX and graph.result not in _types.COMPLEX:
            raise InputError(
                f"the {graph.place} function gives a complex number where the data is real; "
                "take abs() or .real of it"
            )
        return result.to(graph.result).node


def _subscript(value: Value) -> int:
    # In NumPy a bool would be a mask.
    if value.type != "i64":
        raise InputError(
            f"in the {value.graph.place} function, a subscript must be an integer, "
            f"not {_types.name_of(value.type)}; divide by //, or write .astype(np.int64)"
        )
    return value.node


def _applied(graph: _core.Graph, rule: str, given: list[Value]) -> Value:
    try:
        result: Value = RULES[rule](*given)
    except InputError as error:
        types = " and ".join(_types.name_of(one.type) for one in given)
        raise InputError(f"the {graph.place} function has {rule} of {types}: {error}") from None
    return result


def _named(graph: _core.Graph, name: str, form: str, at: Sequence[int] = ()) -> Value:
    value, is_index = _operands.read(graph, name, form, at), re.fullmatch("b|i[0-9]", name)
    if value is None:
        lack = "the shape has no such axis" if is_index else "the call gives no operand of that name"
        raise InputError(f"the {graph.place} function has the parameter {name!r}, but {lack}")
    return Value(graph, value.node, _MOST_INDEX) if is_index else value


class _Tape:
    def __init__(self, place: str) -> None:
        self.place = place
        self.steps: list[tuple[Any, ...]] = []

    def refuse(self, reason: str) -> NoReturn:
        raise InputError(f"in the {self.place} function, {reason}")

    def add(self, *step: Any) -> "TracedElement":
        self.steps.append(step)
        return TracedElement(self, len(self.steps) - 1)

    def place_of(self, value: Any) -> int:
        if isinstance(value, TracedElement):
            return value._place if value._tape is self else self.refuse("a value comes from another function")
        if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
            value = value.item()
        kinds: Any = (bool, bool), (numbers.Integral, int), (numbers.Real, float), (numbers.Complex, complex)
        for kind, own in kinds:
            if isinstance(value, kind):
                return self.add(own.__name__, repr(own(value)))._place
        return self.refuse(
            _CAPTURED if hasattr(value, "shape") else f"{value!r} stands where one number is needed"
        )


class TracedElement(Operators):
    """Stands for a value at one element."""

    __slots__ = ("_place", "_tape")

    def __init__(self, tape: _Tape, place: int) -> None:
        self._tape, self._place = tape, place

    def _call(self, name: str, *arguments: Any) -> Any:
        return self._tape.add(name, *map(self._tape.place_of, arguments))

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __round__(self, decimals: int = 0) -> Any:
        return (
            self._call("round", self * 10.0**decimals) / 10.0**decimals
            if decimals
            else self._call("round", self)
        )

    def astype(self, dtype: Any) -> Any:
        rule = f"to_{_types.WORDS.get(np.dtype(dtype).name)}"
        if rule not in RULES:
            self._tape.refuse("astype takes bool, int64, float32, float64, complex64 or complex128")
        return self._call(rule, self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, **named: Any) -> Any:
        name = ufunc.__name__
        if method != "__call__" or named:
            self._tape.refuse(f"{name} must be called plainly, on the values of one element")
        if name == "divmod":
            return self._call("floor_divide", *arguments), self._call("remainder", *arguments)
        return self._call(name, *arguments) if name in RULES else self._lacks(name)

    def __array_function__(
        self, function: Any, _: Any, arguments: Sequence[Any], named: Mapping[str, Any]
    ) -> Any:
        if function.__name__ not in _FUNCTIONS:
            self._lacks(function.__name__)
        own = _FUNCTIONS[function.__name__]
        try:
            bound = inspect.signature(own).bind(self, *arguments, **named)
        except TypeError as error:
            self._tape.refuse(f"{function.__name__} cannot be traced with these arguments: {error}")
        return own(*bound.args, **bound.kwargs)

    def _lacks(self, name: str) -> NoReturn:
        self._tape.refuse(
            f"{name} cannot be traced; write it with operators, np.where and other ufuncs of one element"
        )

    def _as_condition(self) -> NoReturn:
        self._tape.refuse(
            "a value cannot decide `if`, `and`, `or`, `not`, `min`, `max` or `a < x < b`; "
            "write np.where(condition, a, b), &, |, ~, np.minimum or np.maximum"
        )

    def _as_number(self, *_: Any, **__: Any) -> NoReturn:
        self._tape.refuse(
            "a value cannot become a Python number; write np.sin(x) for math.sin(x), "
            "x.astype(float) for float(x), and a + 1j * b for complex(a, b)"
        )

    def _as_index(self, *_: Any, **__: Any) -> NoReturn:
        self._tape.refuse(
            "a value cannot become an array, an index or a count; write x.astype(np.float32) for "
            "np.float32(x). To read an array, make it a parameter"
        )

    __bool__ = _as_condition
    __float__ = __int__ = __complex__ = __floor__ = __ceil__ = __trunc__ = _as_number
    __index__ = __array__ = _as_index

    def __getitem__(self, subscripts: Any) -> Any:
        if self._tape.steps[self._place][0] == _ELEMENT:
            self._tape.refuse("write all subscripts in one bracket, as in image[i0, i1]")
        if self._tape.steps[self._place][0] != "name":
            self._tape.refuse(
                "a computed value is that of one element, and cannot be indexed; index a parameter"
            )
        given = subscripts if isinstance(subscripts, tuple) else (subscripts,)
        given = given[1:] if given and given[0] is ... else given
        if any(one is None or one is ... or isinstance(one, slice) for one in given):
            self._tape.refuse(
                "subscripts are integers for the last axes; write an index such as i1 in place of `:`"
            )
        return self._call(_ELEMENT, self, *given)

    def __iter__(self) -> NoReturn:
        self._tape.refuse("a value cannot be iterated over; write sum(x[m, i1] for m in range(3))")


def _clip(
    on: TracedElement, a: Any, a_min: Any = None, a_max: Any = None, min: Any = None, max: Any = None
) -> Any:
    for rule, bound in (("maximum", a_min), ("maximum", min), ("minimum", a_max), ("minimum", max)):
        a = a if bound is None else on._call(rule, a, bound)
    return a


# NumPy's functions that are no ufuncs. Each takes a symbol among its arguments, and then those.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": lambda on, condition, x, y: on._call("where", condition, x, y),
    "real": lambda on, val: val.real,
    "imag": lambda on, val: val.imag,
    "angle": lambda on, z, deg=False: np.degrees(on._call("angle", z)) if deg else on._call("angle", z),
    "sinc": lambda on, x: on._call("sinc", x),
    "clip": _clip,
    **dict.fromkeys(("round", "around"), lambda on, a, decimals=0: round(a, decimals)),
}


def trace(function: Callable[..., Any], place: str = "traced") -> Trace:
    """The first parameter is the element. Others without a default stand for what has their name."""
    if not callable(function):
        raise TypeError(f"{place} is text or a function, not {function!r}")
    tape = _Tape(place)
    try:
        first, *others = inspect.signature(function).parameters.values()
    except ValueError:  # it has no parameters, or does not tell them
        first, others = None, []
    if inspect.isfunction(function) and (first is None or first.kind > first.VAR_POSITIONAL):
        tape.refuse("the first parameter must take the element")
    if first and re.fullmatch("i[0-9]", first.name):
        tape.refuse(f"the first parameter is the element; write another before the index {first.name}")
    in_order, by_name = [tape.add("name", "x")], {}
    for one in others:
        if one.default is not one.empty or one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            continue
        if one.name in ("x", "filter", "out"):
            tape.refuse(f"an operand cannot be named {one.name!r}")
        if one.kind == one.KEYWORD_ONLY:
            by_name[one.name] = tape.add("name", one.name)
        else:
            in_order.append(tape.add("name", one.name))
    try:
        given = function(*in_order, **by_name)
        several = given if isinstance(given, tuple | list) else (given,)
        result = tuple(map(tape.place_of, several)) if place == "at" else tape.place_of(given)
    except (AttributeError, TypeError) as error:
        if TracedElement.__name__ not in str(error):
            raise
        raise InputError(
            f"in the {place} function, {_FOREIGN}, and make any array a parameter: {error}"
        ) from error
    return Trace(tuple(tape.steps), result)
