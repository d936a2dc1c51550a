"""NumPy's arithmetic, in the operations of the library's graph.

Types are NumPy's, except that an integer beside a floating value, and a real value beside a complex one, take
the precision of the other, as they do in expression text.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from fftune import _core, _types
from fftune._errors import InputError

Number: TypeAlias = bool | int | float | complex

_BOOL, _INTEGER, _REAL, _COMPLEX = range(4)
_KINDS = {"bool": _BOOL, "f32": _REAL, "f64": _REAL, "c64": _COMPLEX, "c128": _COMPLEX}
_MOST_INTEGER = 2**63 - 1


def _unary(name: str) -> Callable[[Any], Any]:
    return lambda a: a._call(name, a)


def _binary(name: str) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    """The operator, and its reflection."""
    return lambda a, b: a._call(name, a, b), lambda a, b: a._call(name, b, a)


class Operators:
    """Turns Python's operators into the names of rules."""

    __slots__ = ()

    def _call(self, name: str, *arguments: Any) -> Any:
        raise NotImplementedError

    __add__, __radd__ = _binary("add")
    __sub__, __rsub__ = _binary("subtract")
    __mul__, __rmul__ = _binary("multiply")
    __truediv__, __rtruediv__ = _binary("divide")
    __floordiv__, __rfloordiv__ = _binary("floor_divide")
    __mod__, __rmod__ = _binary("remainder")
    __pow__, __rpow__ = _binary("power")
    __and__, __rand__ = _binary("bitwise_and")
    __or__, __ror__ = _binary("bitwise_or")
    __xor__, __rxor__ = _binary("bitwise_xor")
    __lshift__, __rlshift__ = _binary("left_shift")
    __rshift__, __rrshift__ = _binary("right_shift")
    __lt__, __gt__ = _binary("less")
    __le__, __ge__ = _binary("less_equal")
    __eq__, __ne__ = _binary("equal")[0], _binary("not_equal")[0]
    __neg__, __pos__, __invert__ = _unary("negative"), _unary("positive"), _unary("invert")
    __abs__ = _unary("absolute")
    conj = conjugate = _unary("conjugate")
    real: Any = property(_unary("real"))
    imag: Any = property(_unary("imag"))


class Value(Operators):
    """A node of a graph."""

    def __init__(self, graph: _core.Graph, node: int, most: int | None = None) -> None:
        self.graph, self.node, self.type = graph, node, graph.type_of(node)
        self.kind = _KINDS.get(self.type, _INTEGER)
        self.most = most  # if it is known to be an integer from 0 to this
        self.number: Any = None  # if it is a Python number, whose precision is that of its neighbours
        self.size_of: Value | None = None  # if it is the absolute value of a complex number

    def _call(self, name: str, *arguments: Any) -> Any:
        return RULES[name](*(one if isinstance(one, Value) else weak(self.graph, one) for one in arguments))

    def to(self, word: str) -> "Value":
        number = self.number
        if number is not None and word in ("f32", "f64") and self.kind != _COMPLEX:
            return Value(self.graph, self.graph.constant(float(number), word))
        if number is not None and word in _types.COMPLEX:
            parts = [
                self.graph.constant(float(part), _types.real_of(word)) for part in (number.real, number.imag)
            ]
            return Value(self.graph, self.graph.apply("complex", parts))
        if word == "bool" and self.kind == _COMPLEX:
            return _apply("||", self.real, self.imag)
        if word == "i64" and isinstance(number, int) and not -_MOST_INTEGER - 1 <= number <= _MOST_INTEGER:
            raise InputError(f"{number} does not fit 64 bits")
        return Value(self.graph, self.graph.cast(self.node, word), self.most if word == "i64" else None)


def weak(graph: _core.Graph, number: Number) -> Value:
    if isinstance(number, int):
        fits = -_MOST_INTEGER - 1 <= number <= _MOST_INTEGER
        node = graph.integer(int(number) if fits else 0, "bool" if isinstance(number, bool) else "i64")
        value = Value(graph, node, number if fits and number >= 0 else None)
    else:
        value = Value(graph, graph.constant(number.real, "c128" if isinstance(number, complex) else "f64"))
    value.number = number
    return value


def _apply(operation: str, *values: Value) -> Value:
    return Value(values[0].graph, values[0].graph.apply(operation, [value.node for value in values]))


def _common_type(*values: Value, least: int = _BOOL) -> str:
    kind = max(least, *(value.kind for value in values))
    if kind < _REAL:
        return "i64" if kind == _INTEGER else "bool"
    strong = [value for value in values if value.number is None and value.kind > _BOOL]
    highest = max((value.kind for value in strong), default=_BOOL)
    # Arithmetic on indices is double, which the phase of a chirp or a ramp needs.
    words = [value.type for value in strong if value.kind == highest] or [values[0].graph.result]
    precision = max(map(_types.real_of, words))
    return _types.complex_of(precision) if kind == _COMPLEX else precision


def _alike(*values: Value, least: int = _BOOL) -> list[Value]:
    word = _common_type(*values, least=least)
    return [value.to(word) for value in values]


def _plain(operation: str, least: int = _INTEGER) -> Callable[..., Value]:
    return lambda *values: _apply(operation, *_alike(*values, least=least))


def _by_kind(usual: Callable[..., Any], **others: Callable[..., Any]) -> Callable[..., Any]:
    """`others` are for `bools`, `integers`, which include those, and `complexes`."""
    integers = others.get("integers", usual)
    rules = others.get("bools", integers), integers, usual, others.get("complexes", usual)
    return lambda *values: rules[max(value.kind for value in values)](*values)


def _logical(operation: str) -> Callable[..., Value]:
    return lambda *values: _apply(operation, *(value.to("bool") for value in values))


def _bounded(operation: str, bound: Callable[[int, int], int]) -> Callable[[Value, Value], Value]:
    """An operation on integers that keeps them from becoming negative, unless it overflows."""

    def rule(a: Value, b: Value) -> Value:
        result = _plain(operation)(a, b)
        if a.most is not None and b.most is not None and bound(a.most, b.most) <= _MOST_INTEGER:
            result.most = bound(a.most, b.most)
        return result

    return rule


def _scaling(operation: str) -> Callable[[Value, Value], Value]:
    """A real factor or divisor of a complex number stays real."""

    def rule(*values: Value) -> Value:
        word = _common_type(*values, least=_REAL)
        return _apply(
            operation, *(one.to(word if one.kind == _COMPLEX else _types.real_of(word)) for one in values)
        )

    return rule


def _refuse_bools(*values: Value) -> Value:
    raise InputError("bools cannot be subtracted or negated; use ^ or ~")


def _where(condition: Value, a: Any, b: Any) -> Any:
    a, b = _alike(*(one if isinstance(one, Value) else weak(condition.graph, one) for one in (a, b)))
    return _apply("?:", condition.to("bool"), a, b).to(a.type)


def _divide_whole(a: Value, b: Value) -> tuple[Any, Any]:
    """Python's divmod, which rounds down where C++ rounds towards zero."""
    if a.most is not None and b.most is not None:
        return _bounded("/", lambda most, _: most)(a, b), _bounded("%", min)(a, b)
    a, b = _alike(a, b, least=_INTEGER)
    rest: Any = _apply("%" if a.kind == _INTEGER else "fmod", a, b)
    is_over = (rest != 0) & ((rest < 0) ^ (b < 0))
    remainder = _where(is_over, rest + b, rest)
    if a.kind == _INTEGER:
        return _apply("/", a, b) - is_over, remainder
    return _where(b == 0, a / b, _apply("rint", (a - rest) / b) - is_over), _apply("copysign", remainder, b)


def _shift(operation: str) -> Callable[[Value, Value], Any]:
    """The library's counts wrap around, and NumPy's shift everything out."""

    def rule(a: Value, count: Value) -> Any:
        shifted = _plain(operation)(a, count)
        if count.most is not None and count.most < 64:
            return shifted
        return _where((count >= 0) & (count < 64), shifted, 0 if operation == "<<" else a >> 63)

    return rule


def _absolute(a: Value) -> Value:
    size = _apply("abs", a)
    size.size_of = a if a.kind == _COMPLEX else None
    return size


def _repeated(a: Value, count: int) -> Any:
    if count < 2:
        return a if count else weak(a.graph, 1).to(a.type)
    half = _repeated(a, count // 2)
    return half * half * a if count % 2 else half * half


def _power(a: Value, b: Value) -> Any:
    exponent, word = b.number, _common_type(a, b, least=_INTEGER)
    if a.size_of is not None and exponent == 2 and b.kind != _COMPLEX:
        return _apply("norm", a.size_of)
    if word == "i64" and a.number == -1:
        return 1 - 2 * (b & 1)
    if word == "i64" and exponent is not None and exponent >= 0:
        return _repeated(a.to(word), exponent)
    word = _common_type(a, b, least=_REAL)
    if exponent == 0.5:
        return _apply("sqrt", a.to(word))
    if exponent in (-1, 0, 1) or (word in _types.COMPLEX and exponent in range(-100, 100)):
        product = _repeated(a.to(word), abs(int(exponent.real)))
        return 1 / product if exponent.real < 0 else product
    if word not in _types.COMPLEX:
        return _plain("pow", _REAL)(a, b)
    a, b = _alike(a, b)
    return _where(a == 0, b == 0, _apply("exp", b * _apply("log", a)))


def _complex(real: Value, imag: Value) -> Value:
    return _apply("complex", real, imag)


def _differ(*values: Value) -> Any:
    a, b = _alike(*values)
    return (a.real != b.real) | (a.imag != b.imag)


def _sinh(z: Any) -> Any:
    return _complex(
        _apply("sinh", z.real) * _apply("cos", z.imag), _apply("cosh", z.real) * _apply("sin", z.imag)
    )


def _cosh(z: Any) -> Any:
    return _complex(
        _apply("cosh", z.real) * _apply("cos", z.imag), _apply("sinh", z.real) * _apply("sin", z.imag)
    )


def _tanh(z: Any) -> Any:
    """By the sum of two arguments, so that nothing overflows."""
    real, imag = _apply("tanh", z.real), _apply("tan", z.imag)
    return _complex(real, imag) / (1 + _complex(0 * real, real * imag))


def _circular(hyperbolic: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """-i f(i z), which for an odd function is f with the parts swapped on both sides."""

    def rule(z: Any) -> Any:
        value = hyperbolic(_complex(z.imag, z.real))
        return _complex(value.imag, value.real)

    return rule


def _of_parts(operation: str, join: Callable[[Value, Value], Value]) -> Callable[[Any], Value]:
    return lambda z: join(_apply(operation, z.real), _apply(operation, z.imag))


def _log_of_sum(exp: str, unit: float) -> Callable[[Value, Value], Any]:
    def rule(a: Value, b: Value) -> Any:
        a, b = _alike(a, b, least=_REAL)
        gap = _where(a == b, 0, abs(a - b))  # equal infinities have none
        return _apply("maximum", a, b) + _apply("log1p", _apply(exp, -gap)) * unit

    return rule


def _sinc(a: Value) -> Any:
    (a,) = _alike(a, least=_REAL)
    sine = RULES["sin"](math.pi * a) if a.kind == _COMPLEX else _apply("sinpi", a)
    return _where(a == 0, 1, sine / (math.pi * a))


def _ldexp(a: Value, count: Value) -> Value:
    if count.kind > _INTEGER:
        raise InputError("the exponent must be an integer")
    within = _where(count > 9999, 9999, _where(count < -9999, -9999, count))
    return _apply("ldexp", *_alike(a, least=_REAL), within.to("i32"))


def _floating(operation: str, **others: Callable[..., Any]) -> Callable[..., Any]:
    return _by_kind(_plain(operation, _REAL), **others)


def _same(a: Value) -> Value:
    return a


_OR, _AND = _logical("||"), _logical("&&")
_SAME_NAMES = (
    "sqrt cbrt exp expm1 log log1p hypot fabs copysign nextafter signbit erf erfc erfcx erfinv erfcinv"
)
_OTHER_NAMES = {"arctan2": "atan2", "gamma": "tgamma", "gammaln": "lgamma"}

# By the names of NumPy's functions, and some of scipy.special's.
RULES: dict[str, Callable[..., Any]] = {
    **{name: _floating(name) for name in _SAME_NAMES.split()},
    **{name: _floating(own) for name, own in _OTHER_NAMES.items()},
    **{f"arc{name}": _floating(f"a{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: _floating(name, integers=_same) for name in ("floor", "ceil", "trunc")},
    **{
        f"to_{word}": lambda a, word=word: a.to(word) for word in ("bool", "i64", "f32", "f64", "c64", "c128")
    },
    "add": _by_kind(_plain("+"), bools=_OR, integers=_bounded("+", lambda a, b: a + b)),
    "subtract": _by_kind(_plain("-"), bools=_refuse_bools),
    "multiply": _by_kind(_scaling("*"), bools=_AND, integers=_bounded("*", lambda a, b: a * b)),
    "divide": _scaling("/"),
    "floor_divide": lambda a, b: _divide_whole(a, b)[0],
    "remainder": lambda a, b: _divide_whole(a, b)[1],
    "fmod": _floating("fmod", integers=_plain("%")),
    "power": _power,
    "float_power": lambda a, b: a.to("c128" if a.kind == _COMPLEX else "f64") ** b,
    "square": lambda a: a**2,
    "reciprocal": _by_kind(lambda a: 1 / a, integers=lambda a: _plain("/")(weak(a.graph, 1), a)),
    "negative": _by_kind(_plain("-"), bools=_refuse_bools),
    "positive": _same,
    "absolute": _by_kind(_absolute, bools=_same),
    "sign": _by_kind(
        lambda a: _where(a > 0, 1, _where(a < 0, -1, a)), complexes=lambda z: _where(z == 0, 0, z / abs(z))
    ),
    "heaviside": lambda a, b: _where(a == 0, b, _where(a < 0, 0.0, a._call("sign", a * 1.0))),
    "conjugate": _by_kind(_same, complexes=_plain("conj")),
    "real": _by_kind(_same, complexes=_plain("real")),
    "imag": lambda a: _apply("imag", a),
    "angle": _by_kind(lambda a: a._call("arctan2", 0, a), complexes=_plain("arg")),
    "less": _plain("<"),
    "less_equal": _plain("<="),
    "greater": _plain(">"),
    "greater_equal": _plain(">="),
    "equal": _by_kind(_plain("=="), complexes=lambda a, b: ~(a != b)),
    "not_equal": _by_kind(_plain("!="), complexes=_differ),
    "logical_and": _AND,
    "logical_or": _OR,
    "logical_xor": _logical("!="),
    "logical_not": _logical("!"),
    "bitwise_and": _by_kind(_bounded("&", min), bools=_AND),
    "bitwise_or": _by_kind(_plain("|"), bools=_OR),
    "bitwise_xor": _by_kind(_plain("^"), bools=_logical("!=")),
    "invert": _by_kind(_plain("~"), bools=_logical("!")),
    "left_shift": _shift("<<"),
    "right_shift": _shift(">>"),
    "where": _where,
    "maximum": _by_kind(_plain("maximum"), bools=_OR),
    "minimum": _by_kind(_plain("minimum"), bools=_AND),
    "fmax": _by_kind(_plain("max"), bools=_OR),
    "fmin": _by_kind(_plain("min"), bools=_AND),
    "isnan": _floating("isnan", complexes=_of_parts("isnan", _OR)),
    "isinf": _floating("isinf", complexes=_of_parts("isinf", _OR)),
    "isfinite": _floating("isfinite", complexes=_of_parts("isfinite", _AND)),
    "rint": _floating("rint", complexes=_of_parts("rint", _complex)),
    "round": _floating("rint", integers=_same, complexes=_of_parts("rint", _complex)),
    "sinh": _floating("sinh", complexes=_sinh),
    "cosh": _floating("cosh", complexes=_cosh),
    "tanh": _floating("tanh", complexes=_tanh),
    "sin": _floating("sin", complexes=_circular(_sinh)),
    "cos": _floating("cos", complexes=lambda z: _cosh(_complex(-z.imag, z.real))),
    "tan": _floating("tan", complexes=_circular(_tanh)),
    "sinc": _sinc,
    "exp2": _floating("exp2", complexes=lambda z: _apply("exp", z * math.log(2))),
    "log2": _floating("log2", complexes=lambda z: _apply("log", z) / math.log(2)),
    "log10": _floating("log10", complexes=lambda z: _apply("log", z) / math.log(10)),
    "logaddexp": _log_of_sum("exp", 1),
    "logaddexp2": _log_of_sum("exp2", 1 / math.log(2)),
    "ldexp": _ldexp,
    **dict.fromkeys(("deg2rad", "radians"), lambda a: a * (math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda a: a * (180 / math.pi)),
}
