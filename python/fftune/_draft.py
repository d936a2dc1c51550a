"""What the package asks of the library: the fields of its `Draft`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from fftune import _core
from fftune._arrays import Shape

# The user's text, or what adds the new value of the element to a graph and gives its node. It is part of a
# key, so equal ones should compare equal.
Expression: TypeAlias = str | Callable[[_core.Graph], int]
# Likewise, for the subscripts of an output.
Place: TypeAlias = str | Callable[[_core.Graph], Sequence["_core.Subscript"]]
# For each transformed axis, segments that words cannot say, or none.
Map: TypeAlias = tuple[tuple[tuple[int, int, int, int], ...], ...]


class Output(NamedTuple):
    """A further output. A draft has the same fields for its first."""

    to_sizes: Shape = ()
    to_offsets: Shape = ()
    to_map: Map = ()
    shift_out: bool = False
    oroll: Shape = ()
    oshape: Shape = ()
    ostrides: Shape = ()
    otype: str | None = None
    real_output: bool = False
    reduce: str = "none"
    run: int = 1
    over: Shape = ()
    matrix: str = ""
    store: Expression = ""
    at: Place = ""
    after: Expression = ""


class Draft(NamedTuple):
    """A problem or pipeline. Fields mean what the words of their name do, and an empty one says nothing."""

    shape: Shape
    axes: Shape = ()
    batch: int | None = 1  # None until an array says it
    istrides: Shape = ()
    ostrides: Shape = ()
    kind: str = "c2c"
    operation: str = "transform"
    precision: str = "f32"
    direction: str = "forward"
    norm: str = "none"
    inplace: bool = False
    overwrite: bool = False
    # Sizes, offsets and taps have a value for each transformed axis.
    from_sizes: Shape = ()
    from_offsets: Shape = ()
    pad: str = "zero"
    to_sizes: Shape = ()
    to_offsets: Shape = ()
    shift_in: bool = False
    shift_out: bool = False
    iroll: Shape = ()
    oroll: Shape = ()
    from_map: Map = ()
    to_map: Map = ()
    ishape: Shape = ()
    oshape: Shape = ()
    real_input: bool = False
    complex_input: bool = False
    itype: str | None = None
    otype: str | None = None
    real_output: bool = False
    filter: str = "unsaid"
    taps: Shape = ()
    filters: int = 1
    reduce: str = "none"
    run: int = 1
    over: Shape = ()
    matrix: str = ""
    deterministic: bool = False

    load: Expression = ""
    spectrum: Expression = ""
    store: Expression = ""
    at: Place = ""
    after: Expression = ""
    also: tuple[Output, ...] = ()
    # In the order in which calls give them.
    arrays: tuple[
        tuple[str, str, Shape] | tuple[str, str, Shape, Shape], ...
    ] = ()  # name, type, shape, strides
    # Name, whether it has two parts, and whether their sum is an integer.
    scalars: tuple[tuple[str, bool] | tuple[str, bool, bool], ...] = ()
    rounded_shape: Shape = ()  # a longer shape with the same result, which drafts of nearby sizes share
    hidden_axes: int = 0  # at the start of the shape, before i0's axis; ishape and oshape leave them out
    words: _core.Words | None = None  # that the fields were read from


_Said = TypeVar("_Said", Draft, Output)
_PLACES = ("load", "spectrum", "store", "at", "after")


def outputs(draft: Draft) -> list[Draft | Output]:
    return [draft, *draft.also]


def expressions(draft: Draft) -> list[tuple[str, Any]]:
    """Each after the name of its place."""
    return [(place, getattr(one, place, "")) for one in outputs(draft) for place in _PLACES]


def with_expressions(draft: Draft, change: Callable[[str, Any], Any]) -> Draft:
    def changed(one: _Said) -> _Said:
        return one._replace(
            **{place: change(place, getattr(one, place)) for place in _PLACES if place in one._fields}
        )

    return changed(draft)._replace(also=tuple(map(changed, draft.also)))


_FIELD_NUMBERS = {name: place for place, name in enumerate(Draft._fields)}


def replaced(draft: Draft, **fields: object) -> Draft:
    """As `_replace`, in a third of the time."""
    values: list[object] = list(draft)
    for name, value in fields.items():
        values[_FIELD_NUMBERS[name]] = value
    return tuple.__new__(Draft, values)


def parse(text: str) -> Draft:
    """Raises for a bad word, but does not check that the words fit together."""
    words = _core.Words(text)
    return Draft(**words.fields(), words=words)
