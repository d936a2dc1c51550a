"""The one table of PyTorch's operations that a pipeline can hold.

A row gives the value of one element of an operation's result. It asks a `Reader` for elements of the inputs,
at indices of its choice, and so maps compose as the reader goes from a result back to the arrays in memory.
"""

import enum
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from fftune._arrays import Shape
from fftune.torch._compiler import indices, private, values
from fftune.torch._compiler.indices import Index, Parts, Piece, Split, Unfit, Variable
from fftune.torch._compiler.program import Size, Step
from fftune.torch._compiler.values import COMPLEX_OF, REAL_OF, Value, apply

aten, prims = torch.ops.aten, torch.ops.prims
At = tuple[Index, ...]

R2C, C2R, C2C = aten._fft_r2c.default, aten._fft_c2r.default, aten._fft_c2c.default
# The type in which each is computed. As in Inductor, halves are rounded only when they are stored.
COMPUTED_AS = {
    **dict.fromkeys((torch.float16, torch.bfloat16, torch.float32), "f32"),
    **dict.fromkeys((torch.complex32, torch.complex64), "c64"),
    **dict.fromkeys((torch.int8, torch.uint8, torch.int16, torch.uint16, torch.int32), "small"),
    **{torch.float64: "f64", torch.complex128: "c128", torch.int64: "i64", torch.bool: "bool"},
}


class Kind(enum.Enum):
    VIEW = enum.auto()  # changes only strides, or what they lead to
    MOVE = enum.auto()  # copies elements, or makes them from nothing
    ARITHMETIC = enum.auto()
    COMBINE = enum.auto()  # of many elements into one, which only a pipeline's write can
    TRANSFORM = enum.auto()


class Row(NamedTuple):
    kind: Kind
    value: Callable[..., Value]  # of the reader, the step, the indices, and the step's arguments


ROWS: dict[Any, Row] = {}


class Reader:
    """Works out elements of a program's steps, in a pipeline of that precision."""

    def __init__(self, precision: str) -> None:
        self.precision = precision
        self._known: dict[tuple[Step, At], Value] = {}

    def __call__(self, step: Step, at: Sequence[Index]) -> Value:
        key = step, tuple(at)
        if key not in self._known:
            self._known[key] = self._value(*key)
        return self._known[key]

    def _value(self, step: Step, at: At) -> Value:
        if not all(index.pieces for index in at):
            return values.constant(0, self.type_of(step))
        if step.op is None:
            if self.precision == "f32" and step.dtype in (torch.float64, torch.complex128, torch.int32):
                raise Unfit(f"a transform in single precision cannot read {step.dtype}")
            return Value("read", self.type_of(step), data=step.number, at=at)
        try:
            return ROWS[step.op].value(self, step, at, *step.args).to(self.type_of(step))
        except (Unfit, Split) as error:
            error.step = step.number if error.step is None else error.step
            raise

    def type_of(self, step: Step) -> str:
        word = COMPUTED_AS[step.dtype]
        return self.precision if word == "small" else word

    def broadcast(self, operand: Any, at: At, word: str) -> Value:
        """A tensor or a number, in the precision of `word`. It is complex only if it was."""
        real = REAL_OF.get(word, word)
        if isinstance(operand, Step):
            own = zip(operand.shape, at[len(at) - len(operand.shape) :], strict=True)
            value = self(operand, [index if n > 1 else indices.constant(0) for n, index in own])
            return value.to(COMPLEX_OF[real] if value.is_complex else real)
        if isinstance(operand, Size) and real == self.precision:
            return Value("scalar", real, data=float(operand))
        return values.constant(operand, COMPLEX_OF[real] if isinstance(operand, complex) else real)


def _operations(names: str) -> list[Any]:
    """Those that this PyTorch has. A name without an overload means the default one."""
    found = []
    for name in names.split():
        packet, _, overload = name.removeprefix("prims.").partition(".")
        group = getattr(prims if name.startswith("prims.") else aten, packet, None)
        found.append(getattr(group, overload or "default", None))
    return [op for op in found if op is not None]


def row(kind: Kind, names: str) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    def add(function: Callable[..., Value]) -> Callable[..., Value]:
        ROWS.update(dict.fromkeys(_operations(names), Row(kind, function)))
        return function

    return add


def _with(at: At, dim: int, *new: Index) -> At:
    dim %= len(at)
    return (*at[:dim], *new, *at[dim + 1 :])


def _sliced(length: int, start: int | None, end: int | None, step: int) -> range:
    return range(length)[start:end:step]


# Views and moves


@row(Kind.VIEW, "alias detach")
@row(Kind.MOVE, "clone")
def _same(read: Reader, step: Step, at: At, x: Step, *_: Any) -> Value:
    return read(x, at)


@row(Kind.VIEW, "expand")
def _expand(read: Reader, step: Step, at: At, x: Step, *_: Any) -> Value:
    return read.broadcast(x, at, read.type_of(step))


@row(Kind.VIEW, "permute")
def _permute(read: Reader, step: Step, at: At, x: Step, dims: list[int]) -> Value:
    order = [dim % len(at) for dim in dims]
    return read(x, [at[order.index(dim)] for dim in range(len(at))])


def _groups(old: Shape, new: Shape) -> list[tuple[list[int], list[int]]]:
    """The shortest runs of axes that hold the same elements in both shapes, without axes of length 1."""
    olds, news = ([axis for axis, n in enumerate(shape) if n > 1] for shape in (old, new))
    groups = []
    while olds:
        left, right = [olds.pop(0)], [news.pop(0)]
        while more := math.prod(old[axis] for axis in left) - math.prod(new[axis] for axis in right):
            (right if more > 0 else left).append((news if more > 0 else olds).pop(0))
        groups.append((left, right))
    return groups


@row(Kind.VIEW, "view reshape _unsafe_view unsqueeze squeeze squeeze.dim squeeze.dims")
def _reshape(read: Reader, step: Step, at: At, x: Step, *_: Any) -> Value:
    own = [indices.constant(0)] * len(x.shape)
    for olds, news in _groups(x.shape, step.shape):
        index = at[news[0]]
        if len(news) > 1:
            index = indices.added(
                [(at[axis], math.prod(step.shape[axis + 1 : news[-1] + 1])) for axis in news]
            )
        for axis in olds[:0:-1]:
            index, own[axis] = indices.divided(index, x.shape[axis])
        own[olds[0]] = index.within(0, x.shape[olds[0]])
    return read(x, own)


@row(Kind.VIEW, "slice.Tensor")
def _slice(read: Reader, step: Step, at: At, x: Step, dim: int, *bounds: Any) -> Value:
    kept = _sliced(x.shape[dim], *bounds)
    return read(x, _with(at, dim, at[dim].through([Piece(0, len(kept), kept.start, kept.step)])))


@row(Kind.VIEW, "select.int")
def _select(read: Reader, step: Step, at: At, x: Step, dim: int, index: int) -> Value:
    dim %= len(x.shape)
    return read(x, (*at[:dim], indices.constant(index % x.shape[dim]), *at[dim:]))


@row(Kind.VIEW, "unfold")
def _unfold(read: Reader, step: Step, at: At, x: Step, dim: int, size: int, hop: int) -> Value:
    if not x.shape:
        return read(x, ())
    sample = indices.added([(at[:-1][dim], hop), (at[-1], 1)]).within(0, x.shape[dim])
    return read(x, _with(at[:-1], dim, sample))


@row(Kind.VIEW, "view_as_real")
def _view_as_real(read: Reader, step: Step, at: At, x: Step) -> Value:
    if at[-1].terms:
        raise Parts(at[-1].variable)
    return apply("imag" if at[-1].elements[0] else "real", read(x, at[:-1]))


@row(Kind.VIEW, "view_as_complex")
def _view_as_complex(read: Reader, step: Step, at: At, x: Step) -> Value:
    return apply("complex", *(read(x, (*at, indices.constant(part))) for part in (0, 1)))


@row(Kind.MOVE, "prims.rev flip")
def _flip(read: Reader, step: Step, at: At, x: Step, dims: list[int]) -> Value:
    for dim in dims if at else ():
        at = _with(at, dim, at[dim].through([Piece(0, x.shape[dim], x.shape[dim] - 1, -1)]))
    return read(x, at)


@row(Kind.MOVE, "repeat")
def _repeat(read: Reader, step: Step, at: At, x: Step, *_: Any) -> Value:
    own = []
    for length, whole, index in zip(x.shape[::-1], step.shape[::-1], at[::-1], strict=False):
        copies = (Piece(first, first + length, -first, 1) for first in range(0, whole, length))
        own.append(index.through(copies) if length > 1 else indices.constant(0))
    return read(x, own[::-1])


def _listed(step: Step, at: Index) -> Index:
    """Rolls, reflections and repeated edges arrive as arithmetic on a range, which is linear in pieces."""
    name = step.op.overloadpacket.__name__ if step.op else ""
    if name == "iota":
        return at.through([Piece(0, step.shape[0], *step.args[1:3])])
    ranges = [one for one in step.args if isinstance(one, Step)]
    if len(ranges) != 1 or ranges[0].shape != step.shape or step.dtype not in (torch.int32, torch.int64):
        raise Unfit("its indices are no roll, reflection or slice")
    index, is_first = _listed(ranges[0], at), step.args[0] is ranges[0]
    (low, end), numbers = index.elements, [one for one in step.args if one is not ranges[0]]
    if name in ("add", "sub") and is_first:
        return index.within(low, end, numbers[0] * numbers[1] * (1 if name == "add" else -1))
    if name in ("sub", "mul", "neg"):
        line = (numbers[0], -numbers[1]) if name == "sub" else (0, numbers[0] if numbers else -1)
        return index.through([Piece(low, end, *line)])
    if name == "abs":
        return index.through([Piece(low, 0, 0, -1), Piece(0, end, 0, 1)])
    if name in ("clamp", "clamp_min", "clamp_max"):
        least, most = (None, *numbers) if name == "clamp_max" else (*numbers, None)[:2]
        most = max(end, least or 0) if most is None else most
        least = min(low if least is None else least, most)
        return index.through(
            [Piece(low, least, least, 0), Piece(least, most, 0, 1), Piece(most, end, most, 0)]
        )
    if is_first and (name == "remainder" or (name == "fmod" and low >= 0)) and (period := numbers[0]) > 0:
        starts = range(low - low % period, end, period)
        if len(starts) <= indices.MOST_PIECES:
            return index.through(Piece(start, start + period, -start, 1) for start in starts)
    if name in ("clone", "alias", "convert_element_type"):
        return index
    raise Unfit("its indices are no roll, reflection or slice")


@row(Kind.MOVE, "index.Tensor _unsafe_index.Tensor")
def _index(read: Reader, step: Step, at: At, x: Step, given: list[Step | None]) -> Value:
    (dim, index), *others = [(dim, index) for dim, index in enumerate(given) if index]
    if others or len(index.shape) != 1 or index.dtype not in (torch.int32, torch.int64):
        raise Unfit("it indexes by more than one list of numbers")
    listed, length = _listed(index, at[dim]), x.shape[dim]
    if listed.elements[0] < -length or listed.elements[1] > length:
        raise Unfit("an index is out of range")
    return read(x, _with(at, dim, listed.through([Piece(-length, 0, length, 1), Piece(0, length, 0, 1)])))


@row(Kind.MOVE, "constant_pad_nd")
def _pad(read: Reader, step: Step, at: At, x: Step, widths: list[int], fill: complex) -> Value:
    for back, before in enumerate(widths[::2], 1):
        at = _with(at, -back, at[-back].within(before, before + x.shape[-back], -before))
    value = read(x, at)
    for index in at[::-1][: len(widths) // 2]:
        value = apply("?:", values.mask(index), value, _number(read, step, at, fill))
    return value


def _joined(read: Reader, step: Step, at: At, dim: int, parts: Sequence[tuple[Step, Index]]) -> Value:
    """Each part lies where its index along `dim` is used."""
    parts = [(part, index) for part, index in parts if index.pieces]
    options = [read(part, _with(at, dim, index)).to(read.type_of(step)) for part, index in parts]
    is_across_members = any(variable.is_member for variable, _ in at[dim].terms)
    if is_across_members and sum(option.number is None for option in options) > 1:
        raise Unfit("each transform would read the parts of all others")
    value = options.pop()
    for option, (_, index) in zip(options, parts, strict=False):
        value = apply("?:", values.mask(index), option, value)
    return value


@row(Kind.MOVE, "cat")
def _cat(read: Reader, step: Step, at: At, parts: list[Step], dim: int) -> Value:
    placed, first = [], 0
    for part in parts:
        placed.append((part, at[dim].within(first, first + part.shape[dim], -first)))
        first += part.shape[dim]
    return _joined(read, step, at, dim, placed)


@row(Kind.MOVE, "slice_scatter")
def _slice_scatter(read: Reader, step: Step, at: At, x: Step, part: Step, dim: int, *bounds: Any) -> Value:
    kept = _sliced(x.shape[dim], *bounds)
    if kept.step != 1:
        raise Unfit("it assigns to a slice with a step")
    rest = at[dim].through([Piece(0, kept.start, 0, 1), Piece(kept.stop, x.shape[dim], 0, 1)])
    return _joined(
        read, step, at, dim, [(part, at[dim].within(kept.start, kept.stop, -kept.start)), (x, rest)]
    )


@row(Kind.MOVE, "select_scatter")
def _select_scatter(read: Reader, step: Step, at: At, x: Step, part: Step, dim: int, index: int) -> Value:
    index %= x.shape[dim]
    is_there = values.mask(at[dim].within(index, index + 1))
    if is_there.number == 0:
        return read(x, at)
    value = read(part, _with(at, dim)).to(read.type_of(step))
    return value if is_there.number else apply("?:", is_there, value, read(x, at))


@row(Kind.MOVE, "full")
def _full(read: Reader, step: Step, at: At, shape: Shape, number: complex, *_: Any) -> Value:
    return _number(read, step, at, number)


@row(Kind.MOVE, "empty.memory_format")
def _empty(read: Reader, step: Step, at: At, *_: Any) -> Value:
    return values.constant(0, read.type_of(step))


@row(Kind.MOVE, "scalar_tensor")
def _number(read: Reader, step: Step, at: At, number: complex, *_: Any) -> Value:
    if isinstance(number, Size):
        return read.broadcast(number, at, read.type_of(step))
    with private.real_tensors():  # rounds it to the type
        return values.constant(
            torch.scalar_tensor(number, dtype=step.dtype, device="cpu").item(), read.type_of(step)
        )


@row(Kind.MOVE, "prims.iota")
def _iota(read: Reader, step: Step, at: At, length: int, start: int, stride: int, *_: Any) -> Value:
    if step.dtype != torch.int64:
        raise Unfit(f"it computes in {step.dtype}")
    return Value("index", "i64", at=at) * int(stride) + int(start)


@row(Kind.MOVE, "copy")
def _copy(read: Reader, step: Step, at: At, _old: Step, x: Step, *_: Any) -> Value:
    return _convert(read, step, at, x)


@row(Kind.MOVE, "prims.convert_element_type")
def _convert(read: Reader, step: Step, at: At, x: Step, *_: Any) -> Value:
    if step.dtype != x.dtype and not (step.dtype.is_floating_point or step.dtype.is_complex):
        raise Unfit(f"it converts to {step.dtype}")
    return read.broadcast(x, at, read.type_of(x))


# Arithmetic


def arithmetic(
    names: str, function: Callable[..., Value], also: str = "", kind: Kind = Kind.ARITHMETIC
) -> None:
    """`function` gets elements in the operation's precision. `also` has its types other than real ones."""

    @row(kind, names)
    def value(read: Reader, step: Step, at: At, *args: Any) -> Value:
        word, tensors = COMPUTED_AS[step.dtype], [one for one in args if isinstance(one, Step)]
        if word == "bool":
            # PyTorch would round a number to a half before it compares.
            word, dtype = COMPUTED_AS[tensors[0].dtype], tensors[0].dtype
            is_mixed = any(isinstance(one, float) for one in args) and word in ("i64", "bool")
            if (
                is_mixed
                or any(one.dtype != dtype for one in tensors)
                or dtype in (torch.half, torch.bfloat16)
            ):
                raise Unfit("it compares halves, or numbers of two types")
        is_complex = any(
            isinstance(one, complex) or (one in tensors and one.dtype.is_complex) for one in args
        )
        sort = "complex" if is_complex else REAL_OF.get(word, word)
        if sort not in also.split() and (sort not in ("f32", "f64") or "bool" in also):
            raise Unfit(f"it computes with {'complex numbers' if is_complex else step.dtype}")
        return function(*(None if one is None else read.broadcast(one, at, word) for one in args))


def _named(name: str) -> Callable[..., Value]:
    return lambda *inputs: apply(name, *inputs)


def _power(x: Value, exponent: Value) -> Value:
    if exponent.is_complex:
        raise Unfit("its exponent is complex")
    if exponent.number in (1, 2, 3):
        return x if exponent.number == 1 else x * x if exponent.number == 2 else x * x * x
    if exponent.number in (-1, -2):
        return 1 / (x if exponent.number == -1 else x * x)
    if exponent.number in (0.5, -0.5):
        return apply("sqrt", x) if exponent.number == 0.5 else 1 / apply("sqrt", x)
    if not x.is_complex:
        return apply("pow", x, exponent)
    if not exponent.number:
        raise Unfit("it is a general power of complex numbers")
    return apply("polar", apply("pow", apply("abs", x), exponent), apply("arg", x) * exponent)


def _remainder(x: Value, y: Value) -> Value:
    """It has the divisor's sign."""
    rest, zero = apply("fmod", x, y), values.constant(0, x.type)
    is_below = apply("&&", apply("<", rest, zero), apply("<", zero, y))
    is_above = apply("&&", apply("<", zero, rest), apply("<", y, zero))
    return apply("?:", apply("||", is_below, is_above), rest + y, rest)


def _clamp(x: Value, low: Value | None, high: Value | None = None) -> Value:
    x = x if low is None else apply("maximum", x, low)
    return x if high is None else apply("minimum", x, high)


def _sign(x: Value) -> Value:
    zero = values.constant(0, x.type)
    return apply("<", zero, x).to(x.type) - apply("<", x, zero).to(x.type)


def _equal(x: Value, y: Value) -> Value:
    if not (x.is_complex or y.is_complex):
        return apply("==", x, y)
    x, y = values.alike(x, y)
    return apply("&&", *(apply("==", apply(part, x), apply(part, y)) for part in ("real", "imag")))


@row(Kind.ARITHMETIC, "where.self")
def _where(read: Reader, step: Step, at: At, condition: Step, *options: Step) -> Value:
    word = read.type_of(step)
    return apply(
        "?:",
        read.broadcast(condition, at, "bool"),
        *(read.broadcast(one, at, word).to(word) for one in options),
    )


arithmetic("add.Tensor add.Scalar", lambda x, y, alpha: x + y * alpha, "complex i64")
arithmetic("sub.Tensor sub.Scalar", lambda x, y, alpha: x - y * alpha, "complex i64")
arithmetic("mul.Tensor mul.Scalar", lambda x, y: x * y, "complex i64")
arithmetic("div.Tensor div.Scalar", lambda x, y: x / y, "complex")
arithmetic("neg", lambda x: -x, "complex i64")
arithmetic("_neg_view", lambda x: -x, "complex", Kind.VIEW)
arithmetic("_conj", _named("conj"), "complex", Kind.VIEW)
arithmetic("_conj_physical", _named("conj"), "complex")
arithmetic("reciprocal", lambda x: 1 / x, "complex")
arithmetic("abs", lambda x: apply("fabs" if x.type in COMPLEX_OF else "abs", x), "complex i64")
arithmetic("pow.Tensor_Scalar pow.Tensor_Tensor pow.Scalar", _power, "complex")
arithmetic("clamp_min clamp_min.Tensor clamp clamp.Tensor", _clamp, "i64")
arithmetic("clamp_max clamp_max.Tensor", lambda x, high: _clamp(x, None, high), "i64")
arithmetic("relu", lambda x: _clamp(x, values.constant(0, x.type)))
arithmetic("sigmoid", lambda x: 1 / (apply("exp", -x) + 1))
arithmetic("silu", lambda x: x / (apply("exp", -x) + 1))
arithmetic("addcmul", lambda x, y, z, factor: x + y * z * factor, "complex")
arithmetic("addcdiv", lambda x, y, z, factor: x + y / z * factor, "complex")
arithmetic("remainder.Tensor remainder.Scalar", _remainder)
arithmetic("fmod.Tensor fmod.Scalar", _named("fmod"))
arithmetic("sign", _sign)
arithmetic("round", _named("rint"))
arithmetic("eq.Tensor eq.Scalar", _equal, "complex i64")
arithmetic("ne.Tensor ne.Scalar", lambda x, y: apply("!", _equal(x, y)), "complex i64")
arithmetic("lt.Tensor lt.Scalar", _named("<"), "i64")
arithmetic("le.Tensor le.Scalar", _named("<="), "i64")
arithmetic("gt.Tensor gt.Scalar", lambda x, y: apply("<", y, x), "i64")
arithmetic("ge.Tensor ge.Scalar", lambda x, y: apply("<=", y, x), "i64")
arithmetic("logical_and bitwise_and.Tensor", _named("&&"), "bool")
arithmetic("logical_or bitwise_or.Tensor", _named("||"), "bool")
arithmetic("logical_not bitwise_not", _named("!"), "bool")
for _name in ("sqrt", "exp", "log"):
    arithmetic(_name, _named(_name), "complex")
for _name in (
    *("complex", "polar", "minimum", "maximum", "hypot", "atan2", "rsqrt", "exp2", "expm1", "log2", "log10"),
    *("log1p", "erf", "erfc", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("floor", "ceil", "trunc", "isnan", "isinf", "signbit", "asinh", "acosh", "atanh"),
):
    arithmetic(_name, _named(_name))


# What a pipeline is built around


@row(Kind.TRANSFORM, "_fft_r2c _fft_c2r _fft_c2c")
def _transform(read: Reader, step: Step, at: At, *_: Any) -> Value:
    return Value("result", read.type_of(step), data=step.number, at=at)


@row(Kind.COMBINE, "sum sum.dim_IntList mean mean.dim amax amin")
def _reduce(read: Reader, step: Step, at: At, x: Step, dims: Any = None, *_: Any) -> Value:
    if not (step.dtype.is_floating_point or step.dtype.is_complex) or not x.shape:
        raise Unfit(f"it reduces {step.dtype}, or one number")
    dropped = [dim % len(x.shape) for dim in dims] if isinstance(dims, list) and dims else range(len(x.shape))
    kept = iter(
        at if len(at) < len(x.shape) else [index for dim, index in enumerate(at) if dim not in dropped]
    )
    over = {dim: indices.identity(Variable(x.shape[dim])) for dim in sorted(dropped)}
    own = tuple(over.get(dim) or next(kept) for dim in range(len(x.shape)))
    name = step.op.overloadpacket.__name__
    how = "sum" if name in ("sum", "mean") else "max"

    def term(at: At) -> Value:
        value = read(x, at).to(read.type_of(step))
        return -value if name == "amin" else value

    try:
        value = term(own)
    except Parts as parts:
        dim = next((dim for dim, index in over.items() if index.variable is parts.variable), None)
        if dim is None or x.shape[dim] != 2:
            raise
        del over[dim]
        value = apply(
            "+" if how == "sum" else "maximum", *(term(_with(own, dim, indices.constant(n))) for n in (0, 1))
        )
    if name == "mean":
        value *= Value(
            "scalar", REAL_OF.get(value.type, value.type), data=math.prod(step.shape) / math.prod(x.shape)
        )
    if left := tuple(index for index in over.values() if index.terms):
        value = Value(how, value.type, (value,), at=left)
    return -value if name == "amin" else value


@row(Kind.COMBINE, "unfold_backward")
def _overlap(read: Reader, step: Step, at: At, x: Step, shape: Shape, dim: int, size: int, hop: int) -> Value:
    frame, point = (indices.identity(Variable(n)) for n in (x.shape[:-1][dim], size))
    value = read(x, (*_with(at, dim, frame), point))
    return Value("overlap", value.type, (value,), int(hop), (frame, point, at[dim]))


@row(Kind.COMBINE, "mm bmm")
def _product(read: Reader, step: Step, at: At, left: Step, right: Step) -> Value:
    inner = indices.identity(Variable(left.shape[-1]))
    factors = read(left, (*at[:-1], inner)), read(right, (*at[:-2], inner, at[-1]))
    if any(factor.type != read.precision for factor in factors):
        raise Unfit(f"it multiplies matrices of {step.dtype}")
    # The matrix is the second.
    return Value("matrix", read.precision, factors[:: -1 if factors[0].op == "read" else 1], at=(inner,))
