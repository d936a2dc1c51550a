"""Fits the draft of a plan to the arrays of a call: its batch, its strides and how operands broadcast."""

import contextlib
import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from fftune import _core, _draft, _layout, _types
from fftune._arrays import Layout, Shape, check_same_device
from fftune._draft import Draft, Output
from fftune._errors import InputError

# No operand can have these names, since they are no identifiers.
INPUT, FILTER, OUTPUT = "the input", "the filter", "the output"
OUTPUTS = (OUTPUT, *(f"the output 'also[{number}]'" for number in range(7)))

_Said = TypeVar("_Said", Draft, Output)


class Fit(NamedTuple):
    draft: Draft
    shape: Shape  # of the result
    word: str
    copied: dict[str, Shape]  # the arrays that must first be broadcast to this shape, and packed
    also: tuple[tuple[Shape, str], ...] = ()  # the shape and the word of each further result


class _Operand(NamedTuple):
    steps: Shape  # along the input's leading axes once it is packed; 0 where it is broadcast
    rest: Shape  # its axes that lie along the plan's own
    is_packed: bool


@contextlib.contextmanager
def blaming_output(number: int) -> Iterator[None]:
    """Errors gain the name of any output but the first, as the library's do."""
    try:
        yield
    except (InputError, TypeError) as error:
        if number > 0:
            error.args = (f"in {OUTPUTS[number]}: {error}",)
        raise


def outline(draft: Draft) -> _core.Description:
    """Where the batch is left out, for one that holds whole runs."""
    runs = [max(one.run, 1) for one in _draft.outputs(draft)]
    return _core.outline(draft._replace(batch=math.lcm(*runs)) if draft.batch is None else draft)


def _own_axes(tensor: "_core.Tensor", shape: Shape) -> "_core.Tensor":
    """Without those that the library adds to an ishape= or an oshape=."""
    return ((tensor[0][0], *shape), *tensor[1:]) if shape else tensor


def _check_type(name: str, layout: Layout, word: str) -> None:
    if layout[2] != word:
        raise TypeError(
            f"{name} holds {_types.name_of(layout[2])}, but the plan takes {_types.name_of(word)}"
        )


def _leading(name: str, layout: Layout, wanted: "_core.Tensor", is_any_batch: bool = False) -> Shape:
    """The axes of an array that together are the first of `wanted`. Raises unless it fits."""
    shape, ((batch, *axes), _, word) = tuple(layout[0]), wanted
    _check_type(name, layout, word)
    count = len(shape) - len(axes)
    if count < 0 or list(shape[count:]) != axes or not (is_any_batch or math.prod(shape[:count]) == batch):
        takes = f"(..., {', '.join(map(str, axes))})" if is_any_batch else (batch, *axes)
        raise InputError(f"{name} has the shape {shape}, but the plan takes {takes}")
    return shape[:count]


def _check_span(layout: Layout, wanted: "_core.Tensor") -> None:
    shape, strides, word = wanted
    _check_type(INPUT, layout, word)
    span = _layout.extent(shape, strides)[1]
    if not _layout.is_packed(*layout[:2]) or math.prod(layout[0]) < span:
        raise InputError(f"with istrides=, the input must be a packed array of at least {span} elements")


def significant(shape: Shape) -> Shape:
    """Without the axes of length 1 at its start, which broadcasting would add."""
    return tuple(itertools.dropwhile(lambda length: length == 1, shape))


def _spreads(own: Shape, leading: Shape) -> bool:
    """Whether NumPy would repeat the input along an axis of the other array, which no plan does."""
    pairs = list(itertools.zip_longest(own[::-1], leading[::-1], fillvalue=1))
    return all(n == m or 1 in (n, m) for n, m in pairs) and any(n > m == 1 for n, m in pairs)


def _check_filter(said: Draft, form: _core.Description, layout: Layout | None, leading: Shape) -> None:
    """Member b takes filter b mod N. The filters must not look as if they broadcast otherwise."""
    wanted = form.filter
    if not wanted:
        if layout:
            raise InputError("the plan takes no filter")
        return
    if not layout:
        raise InputError(f"the plan needs a filter of the shape {wanted[0]} as its second argument")
    own = significant(_leading(FILTER, layout, wanted))
    members = (*leading, *(n for axis, n in enumerate(said.shape) if said.axes and axis not in said.axes))
    if _spreads(own, members) or 0 < math.prod(members) < math.prod(own):
        raise InputError(
            f"the filters lie along axes of {own}, which do not broadcast to the members' {members}; "
            "give them the same leading axes, or broadcast the input to one member for each filter"
        )
    if not own or own == members[-len(own) :] or sum(length > 1 for length in members) <= 1:
        return
    # A flat list may span several axes. Where the words count the members, it may span anything.
    spans = [math.prod(members[axis:]) for axis in range(len(members))]
    if len(own) > 1 or (said.batch is None and math.prod(leading) > 1 and own[0] not in spans):
        raise InputError(
            f"the filters lie along axes of {own}, which are not the last of the members' {members}; "
            f"broadcast them to that shape and say filters={math.prod(members)}, or reorder the input's axes"
        )


def _operand(said: Draft, name: str, layout: Layout, leading: Shape) -> _Operand:
    shape, strides = tuple(layout[0]), layout[1]
    count = max(len(shape) - len(said.shape), 0)
    own, rest = significant(shape[:count]), shape[count:]
    is_packed = _layout.is_packed(shape, strides)
    if len(own) <= len(leading) and all(n in (1, m) for n, m in zip(own[::-1], leading[::-1], strict=False)):
        # A view that is already broadcast holds each of its values once.
        held = tuple(n if stride else 1 for n, stride in zip(shape[:count], strides, strict=False))
        if _layout.is_packed(held + rest, strides):
            own, is_packed = significant(held), True
        own = (1,) * (len(leading) - len(own)) + own
    elif (
        math.prod(own) == said.batch
        and 1 in (len(own), len(significant(leading)))
        and not _spreads(own, leading)
    ):
        own = leading  # one of the two is a flat list
    else:
        has_after = any(one.after for one in _draft.outputs(said))
        raise InputError(
            f"{name} has the leading axes {shape[:count]}, and so does not broadcast to the input's {leading}"
            + ("; for after, give it an axis of length 1 for each that the result drops" if has_after else "")
        )
    steps = tuple(step if n > 1 else 0 for n, step in zip(own, _layout.packed_strides(own), strict=True))
    return _Operand(steps, rest, is_packed)


def _merged(leading: Shape, walks: Sequence[Shape]) -> Shape:
    """The leading axes, with neighbours as one wherever each of these lists of strides allows it."""
    lengths: list[int] = []
    axes = [axis for axis, length in enumerate(leading) if length > 1]
    for outer, axis in zip([None, *axes], axes, strict=False):
        if outer is not None and all(steps[outer] == leading[axis] * steps[axis] for steps in walks):
            lengths[-1] *= leading[axis]
        else:
            lengths.append(leading[axis])
    return tuple(lengths) or (1,)


def _split(said: Draft, layouts: Mapping[str, Layout], leading: Shape, walks: list[Shape]) -> Draft:
    """Leading axes that cannot be one become untransformed axes of the problem, as far as it has room."""
    views = []
    if said.batch is None and min(layouts[INPUT][1], default=0) >= 0:
        views.append(layouts[INPUT][1])
    if said.batch is None and OUTPUT in layouts and said.run == 1:
        views.append(layouts[OUTPUT][1])
    choices = (_merged(leading, some) for some in (walks + views, walks, []))
    batch, *more = next(one for one in choices if len(one) - 1 + len(said.shape) <= _layout.MAX_AXES)
    axes = tuple(len(more) + axis for axis in said.axes or range(len(said.shape)))

    def moved(one: _Said) -> _Said:
        return one._replace(over=tuple(axis + len(more) if axis >= 0 else axis for axis in one.over))

    draft = moved(said)._replace(also=tuple(map(moved, said.also)))
    return draft._replace(shape=(*more, *said.shape), axes=axes, batch=batch, hidden_axes=len(more))


def _result_shape(
    said: Draft, output: Draft | Output, tensor: "_core.Tensor", leading: Shape, entries: int
) -> Shape:
    """It has no axes that a reduction has used up. `tensor` is for a batch of `entries`, which is never 0."""
    batch, *axes = _own_axes(tensor, output.oshape)[0]
    if output.run == 1:
        return (
            *leading,
            *(n for axis, n in enumerate(axes) if not {axis, axis - len(axes)} & {*output.over}),
        )
    kept = [
        n for axis, n in enumerate(axes) if n > 1 or said.shape[axis] == 1 or axis in (said.axes or [axis])
    ]
    for count in range(len(leading), -1, -1):
        if math.prod(leading[count:]) * batch == entries:
            return (*leading[:count], *kept)
    return (0 if 0 in leading else batch, *kept)


def _check_output(said: Draft, name: str, layout: Layout, shape: Shape, word: str) -> None:
    if said.inplace:
        raise InputError("an inplace plan takes no out=")
    if tuple(layout[0]) != shape:
        raise InputError(f"{name} has the shape {tuple(layout[0])}, but the plan gives {shape}")
    _check_type(name, layout, word)
    # The library sees the strides of only the first.
    if name != OUTPUT and 0 not in shape and _core.overlaps_itself(shape, [*map(abs, layout[1])]):
        raise InputError(f"{name} overlaps itself, with the strides {tuple(layout[1])}")


def _with_strides(draft: Draft, layouts: Mapping[str, Layout], copied: dict[str, Shape]) -> Draft:
    form = outline(draft)
    if not draft.istrides:
        strides = _layout.reshaped(*layouts[INPUT][:2], form.input[0])
        if strides is None and draft.inplace:
            raise InputError("the input of an inplace plan has strides that no problem can say")
        if strides is None:
            copied[INPUT] = layouts[INPUT][0]
        draft = draft._replace(istrides=strides or ())
    if OUTPUT in layouts:
        strides = _layout.reshaped(*layouts[OUTPUT][:2], form.output[0])
        if strides is None:
            raise InputError(f"{OUTPUT} has strides that no problem can say: {tuple(layouts[OUTPUT][1])}")
        draft = draft._replace(ostrides=strides)
    return draft


def whole(said: Draft, names: Collection[str], tables: Collection[str]) -> list[str]:
    """The arrays that every member reads all of."""
    matrices = {one.matrix for one in _draft.outputs(said)}
    return [name for name in names if name in tables or name in matrices]


def fit(said: Draft, layouts: Mapping[str, Layout], tables: Collection[str] = ()) -> Fit:
    """Raises unless the arrays suit the draft. If the result is empty, nothing is to be run.

    No axis of the arrays named in `tables` broadcasts against the input's leading ones.
    """
    for name, layout in layouts.items():
        check_same_device(layouts[INPUT][3], layout[3], name)
    named = [name for name in layouts if name not in (INPUT, FILTER, *OUTPUTS)]
    for name in named:
        if (word := layouts[name][2]) not in _types.NAMES:
            advice = "convert it to int64 or float64"
            raise InputError(f"{name} holds {word}, which is no type of an array of a plan; {advice}")
    apart = whole(said, named, tables)
    said = said._replace(arrays=tuple((name, layouts[name][2], tuple(layouts[name][0])) for name in apart))
    _core.require_matrices(said._replace(batch=1))  # before an array meant for one fails to broadcast
    form = outline(said)
    if said.istrides:
        _check_span(layouts[INPUT], form.input)
        leading = form.input[0][:1]
    else:
        leading = _leading(
            INPUT, layouts[INPUT], _own_axes(form.input, said.ishape), is_any_batch=said.batch is None
        )
    _check_filter(said, form, layouts.get(FILTER), leading)
    form = outline(said._replace(batch=math.prod(leading) or None))
    results = []
    for number, (output, tensor) in enumerate(zip(_draft.outputs(said), form.outputs, strict=True)):
        with blaming_output(number):
            results.append((_result_shape(said, output, tensor, leading, form.input[0][0]), tensor[2]))
        if (name := OUTPUTS[number]) in layouts:
            _check_output(said, name, layouts[name], *results[-1])
    (shape, word), *also = results
    operands = {
        name: _Operand((0,) * len(leading), tuple(layouts[name][0]), _layout.is_packed(*layouts[name][:2]))
        if name in apart
        else _operand(said, name, layouts[name], leading)
        for name in named
    }
    if 0 in leading:
        return Fit(said, shape, word, {}, tuple(also))

    draft = (
        said if said.istrides else _split(said, layouts, leading, [one.steps for one in operands.values()])
    )
    outer = (draft.batch or 1, *draft.shape[: draft.hidden_axes])
    arrays, copied = [], {}
    for name, (steps, rest, is_packed) in operands.items():
        given, _, own_word, _ = layouts[name]
        along = _layout.reshaped(leading, steps, outer)
        if along is None:
            copied[name] = (*[1] * (len(given) - len(leading) - len(rest)), *leading, *rest)
        elif not is_packed:
            copied[name] = given
        own = outer if along is None else [n if step else 1 for n, step in zip(outer, along, strict=True)]
        arrays.append((name, own_word, (*own, *rest) if math.prod(own) > 1 else rest))
    if FILTER in layouts and not _layout.is_packed(*layouts[FILTER][:2]):
        copied[FILTER] = layouts[FILTER][0]
    draft = _with_strides(draft, layouts, copied)._replace(arrays=tuple(arrays))
    return Fit(draft, shape, word, copied, tuple(also))
