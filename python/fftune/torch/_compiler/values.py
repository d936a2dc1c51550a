"""The value of one element, as a graph of the library's operations over reads."""

import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from fftune.torch._compiler import indices
from fftune.torch._compiler.indices import Index, Variable

REAL_OF = {"c64": "f32", "c128": "f64"}
COMPLEX_OF = {"f32": "c64", "f64": "c128"}


class Value:
    """Equal values are one object. Beside the library's operations, `op` is one of these, with `data`:

    constant  the number, as text
    scalar    a number that changes with the sizes
    read      the number of an input. `at` has an index for each of its axes
    result    the same for a transform
    index     gives the element that its one index is, and `mask` whether that index is used
    sum, max  over the variables of its indices. `combined` stands for it, or the next two, in what follows
    matrix    the sum of the products of its inputs, likewise
    overlap   the hop. Its indices are the frame, the point in it, and the sample to which they are added
    """

    __slots__ = ("__weakref__", "at", "data", "inputs", "op", "type")
    _known: "weakref.WeakValueDictionary[tuple[Any, ...], Value]" = weakref.WeakValueDictionary()

    op: str
    type: str
    inputs: tuple["Value", ...]
    data: Any
    at: tuple[Index, ...]

    def __new__(
        cls,
        op: str,
        type: str,
        inputs: tuple["Value", ...] = (),
        data: Any = None,
        at: tuple[Index, ...] = (),
    ) -> "Value":
        made = super().__new__(cls)
        made.op, made.type, made.inputs, made.data, made.at = op, type, inputs, data, at
        return cls._known.setdefault((op, type, inputs, data, at), made)

    @property
    def is_complex(self) -> bool:
        return self.type in REAL_OF

    @property
    def number(self) -> complex | None:
        """If it is a constant."""
        if self.op == "constant":
            return int(self.data) if self.type in ("bool", "i64") else float(self.data)
        if self.op == "complex" and all(part.op == "constant" for part in self.inputs):
            return complex(*(float(part.data) for part in self.inputs))
        return None

    def to(self, word: str) -> "Value":
        if word == self.type:
            return self
        if self.number is not None:
            return constant(self.number, word)
        if word in REAL_OF and not self.is_complex:
            return apply("complex", self.to(REAL_OF[word]), constant(0, REAL_OF[word]))
        if self.is_complex and word not in REAL_OF:
            return apply("real", self).to(word)
        return Value("cast", word, (self,))

    def _beside(self, other: "Value | complex") -> "Value":
        """A real number stays real, which makes a product cheaper."""
        if isinstance(other, Value):
            return other
        return constant(other, self.type if isinstance(other, complex) else REAL_OF.get(self.type, self.type))

    def __add__(self, other: "Value | complex") -> "Value":
        return apply("+", *alike(self, self._beside(other)))

    def __sub__(self, other: "Value | complex") -> "Value":
        return apply("-", *alike(self, self._beside(other)))

    def __mul__(self, other: "Value | complex") -> "Value":
        return apply("*", self, self._beside(other))

    def __truediv__(self, other: "Value | complex") -> "Value":
        other = self._beside(other)
        if other.number and 1e-30 < abs(other.number) < 1e30:  # as PyTorch does on a GPU
            return self * constant(1 / other.number, other.type)
        return apply("/", self.to(other.type) if other.is_complex else self, other)

    def __neg__(self) -> "Value":
        return apply("-", self)

    def __rtruediv__(self, other: complex) -> "Value":
        return self._beside(other) / self


def constant(number: complex, word: str) -> Value:
    if word in REAL_OF:
        return Value(
            "complex", word, (constant(number.real, REAL_OF[word]), constant(number.imag, REAL_OF[word]))
        )
    whole = bool(number) if word == "bool" else number.real
    return Value("constant", word, data=repr(int(whole) if word in ("bool", "i64") else float(whole)))


def alike(one: Value, other: Value) -> tuple[Value, Value]:
    """Both complex if either is."""
    word = one.type if one.is_complex else other.type
    return one.to(word), other.to(word)


def mask(index: Index) -> Value:
    if index.is_total or not index.pieces:
        return constant(bool(index.pieces), "bool")
    return Value("mask", "bool", at=(indices.used(index),))


def apply(op: str, *inputs: Value) -> Value:
    """Leaves out what the index maps have made needless. The library simplifies the rest."""
    first, last = inputs[0], inputs[-1]
    word = first.type if first.is_complex else last.type
    if op in ("real", "imag", "abs", "norm", "arg"):
        word = REAL_OF.get(word, word)
    elif op in ("complex", "polar"):
        word = COMPLEX_OF[word]
    elif op in ("<", "<=", "==", "!=", "isnan", "isinf", "signbit"):
        word = "bool"

    if op == "?:" and (first.number is not None or inputs[1] is last):
        return inputs[1] if first.number else last
    if (
        op == "?:"
        and last.op == "?:"
        and last.inputs[1] is inputs[1]
        and first.op == last.inputs[0].op == "mask"
    ):
        either = indices.united(first.at[0], last.inputs[0].at[0])
        return apply(op, mask(either), *last.inputs[1:]) if either else Value(op, word, inputs)
    if op == "?:" and word == "bool":
        return apply("||", apply("&&", first, inputs[1]), apply("&&", apply("!", first), last))
    if op in ("real", "imag") and first.op == "complex":
        return first.inputs[op == "imag"]
    if op == "complex" and (first.op, last.op) == ("real", "imag") and first.inputs == last.inputs:
        return first.inputs[0]
    if op == "conj" and not first.is_complex:
        return first
    if op in ("+", "*") and (neutral := int(op == "*")) in (first.number, last.number):
        return (last if first.number == neutral else first).to(word)
    if op == "*" and first is last and first.op == "abs" and first.inputs[0].is_complex:
        return apply("norm", *first.inputs)
    return Value(op, word, inputs)


def walk(*roots: Value) -> Iterator[Value]:
    """Each value once, after its inputs."""
    seen: set[Value] = set()

    def visit(value: Value) -> Iterator[Value]:
        if value not in seen:
            seen.add(value)
            for one in value.inputs:
                yield from visit(one)
            yield value

    for root in roots:
        yield from visit(root)


def rebuilt(root: Value, change: Callable[[Value], Value]) -> Value:
    """`change` gives what stands for each value, whose inputs are new already."""
    new: dict[Value, Value] = {}
    for value in walk(root):
        inputs, made = tuple(new[one] for one in value.inputs), value
        if inputs != value.inputs:
            is_special = value.op == "cast" or value.at
            made = (
                Value(value.op, value.type, inputs, value.data, value.at)
                if is_special
                else apply(value.op, *inputs)
            )
        new[value] = change(made)
    return new[root]


def replacing(root: Value, new: Mapping[Variable, Index]) -> Value:
    def change(value: Value) -> Value:
        at = tuple(index.replacing(new) for index in value.at)
        if value.op == "mask":
            return mask(at[0])
        if not all(index.pieces for index in at):
            return constant(0, value.type)
        return Value(value.op, value.type, value.inputs, value.data, at)

    return rebuilt(root, change)


def with_reads_united(root: Value) -> Value:
    """The parts of a `cat` or of a slice assignment often read one array. Then one read serves them all."""
    groups: list[tuple[Value, list[Value]]] = []
    for value in walk(root):
        if value.op not in ("read", "result"):
            continue
        for place, (known, members) in enumerate(groups):
            if known.data == value.data:
                at = tuple(filter(None, map(indices.united, known.at, value.at)))
                if len(at) == len(value.at):
                    groups[place] = Value(value.op, value.type, (), value.data, at), [*members, value]
                    break
        else:
            groups.append((value, [value]))
    new = {member: known for known, members in groups for member in members}
    return rebuilt(root, lambda value: new.get(value, value))


def support(root: Value, variable: Variable) -> Index:
    """The values of the variable, outside which the root is zero whatever the arrays hold."""
    whole = indices.identity(variable)
    found: dict[Value, Index] = {}

    def either(one: Index, other: Index) -> Index:
        return indices.united(one, other) or whole

    for value in walk(root):
        parts, own = [found[one] for one in value.inputs], whole
        if value.number == 0:
            own = whole.within(0, 0)
        elif value.op == "?:":
            condition = value.inputs[0]
            if condition.op == "mask" and (index := condition.at[0]).variable is variable:
                parts[1:] = parts[1].through(index.pieces), parts[2].through(indices.unused(index).pieces)
            own = either(*parts[1:])
        elif value.op in ("+", "-", "complex", "cast", "conj", "real", "imag"):
            own = either(parts[0], parts[-1])
        elif value.op == "*":
            # Zero times an array's infinity is no zero.
            for factor, other in zip(value.inputs, parts[::-1], strict=True):
                options = factor.inputs[1:] if factor.op == "?:" else [factor]
                if all(one.number is not None and one.number * 0 == 0 for one in options):
                    own = other
        found[value] = own
    return found[root]
