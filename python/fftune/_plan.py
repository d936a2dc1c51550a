"""Any problem or pipeline, called on arrays."""

import dataclasses
import functools
import itertools
import math
import numbers
import weakref
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from fftune import _core, _engines, _kept, _layout, _options, _types
from fftune._arrays import Array, Layout, Library, Shape, adopt_beside, check_same_device, library_of
from fftune._errors import InputError


@dataclasses.dataclass(frozen=True)
class Result:
    """The recipe of a plan, and where it came from. Times that were never measured are 0."""

    problem: str  # the key in the cache
    device: str
    source: str  # tuned, cache, pinned or default
    recipe: str
    time_ms: float
    baseline_ms: float
    workspace_bytes: int
    trials: int
    tune_seconds: float


class _Binding(NamedTuple):
    """A plan for arrays of certain layouts."""

    call: _engines.Call
    copied: tuple[str, ...]  # the arrays that must be packed first
    written: tuple[str, ...]
    extents: dict[str, tuple[int, int]]  # of each array, in bytes from its first element


# No operand can have these names, since they are no identifiers.
_INPUT, _FILTER, _OUTPUT = "the input", "the filter", "the output"


def _leading(name: str, layout: Layout, wanted: list[int], word: str) -> Shape:
    """The axes of an array that together are the first of `wanted`. Raises unless it fits."""
    shape, _, given, _ = layout
    if given != word:
        raise TypeError(f"{name} holds {_types.name_of(given)}, but the plan takes {_types.name_of(word)}")
    count = len(shape) - len(wanted) + 1
    if count < 0 or list(shape[count:]) != wanted[1:] or math.prod(shape[:count]) != wanted[0]:
        raise InputError(f"{name} has the shape {tuple(shape)}, but the plan takes {tuple(wanted)}")
    return tuple(shape[:count])


def _strides(layout: Layout, leading: int) -> list[int] | None:
    """The batch's and each axis's, if a problem can say them."""
    shape, strides, _, _ = layout
    batch = _layout.common_stride(shape[:leading], strides[:leading])
    rest = [stride if n > 1 else 1 for n, stride in zip(shape[leading:], strides[leading:], strict=True)]
    return None if batch is None or min(batch, *rest) < 0 else [batch, *rest]


def _significant(shape: Shape) -> Shape:
    """Without the axes of length 1 at its start, which broadcasting would add."""
    return tuple(itertools.dropwhile(lambda length: length == 1, shape))


def _folded(name: str, shape: Shape, leading: Shape, rank: int) -> Shape:
    """A named array's shape with the axes of the batch as one."""
    count, batch = max(len(shape) - rank, 0), math.prod(leading)
    own = _significant(shape[:count])
    if own not in ((), (batch,), _significant(leading)):
        raise InputError(
            f"{name} has the leading axes {tuple(shape[:count])}, and so does not broadcast to the batch; "
            f"it needs none, or all of the input's {leading}"
        )
    return (batch, *shape[count:]) if own else tuple(shape[count:])


def _check_filter_axes(own: Shape, members: Shape) -> None:
    """Member b takes filter b mod N. Filters on several axes must not look as if they broadcast otherwise."""
    own = _significant(own)
    if len(own) > 1 and own != members[-len(own) :] and sum(length > 1 for length in members) > 1:
        raise InputError(
            f"the filters lie along axes of {own}, which are not the last of the members' {members}; "
            f"broadcast them to that shape and say filters={math.prod(members)}, or reorder the input's axes"
        )


class Plan:
    """A problem or pipeline in words, with CUDA C++ expressions for what happens on the way.

        power = fftune.Plan("r2c 1024 batch=500 real_output", load="x * window", store="norm(x)")
        spectra = power(frames, window=window)

    The first call makes the library's plan, and so does the first for arrays of other strides or on another
    device. `options` are those of `fftune.configure`, for this plan alone.
    """

    def __init__(self, problem: str, *, load: str = "", spectrum: str = "", store: str = "", **options: Any):
        _options.native(options)
        self._problem, self._options = problem, options
        self._expressions = load, spectrum, store
        self._description = _core.Description(problem, load, spectrum, store, (), ())
        canonical = self._description.text.split()
        settings = dict(word.split("=") for word in canonical if "=" in word)
        # The canonical text leaves out strides that are the default.
        self._given_strides = settings.get("istrides", "" if "istrides" in problem.lower() else None)
        self._is_inplace = "inplace" in canonical
        self._writes_input = self._is_inplace or "overwrite" in canonical
        if "ostrides" in settings and not self._is_inplace:
            raise InputError("a Plan takes the output's strides from out=, not from ostrides=")
        if self._is_inplace and self._description.input_type != self._description.output_type:
            raise InputError("r2c and c2r cannot be inplace, since an array has one type")
        # The arrays say these.
        said = ("istrides=", "ostrides=", "data=", "in=", "out=", "expressions=")
        self._words = " ".join(word for word in canonical if not word.startswith(said))
        self._key = repr((self._words, self._given_strides, self._expressions, options))
        self._result: dict[str, Any] | None = None
        self._engine: Callable[[], _kept.Engine | None] = lambda: None

    def __reduce__(self) -> tuple[Callable[[str], "Plan"], tuple[str]]:
        named = dict(zip(("load", "spectrum", "store"), self._expressions, strict=True))
        return functools.partial(Plan, **named, **self._options), (self._problem,)

    def __repr__(self) -> str:
        named = zip(("load", "spectrum", "store"), self._expressions, strict=True)
        return f"Plan({self._words!r}{''.join(f', {name}={text!r}' for name, text in named if text)})"

    @property
    def result(self) -> Result | None:
        """That of the engine of the latest call, or None before the first."""
        if engine := self._engine():
            engine.refresh_result()
        return Result(**self._result) if self._result else None

    def __call__(
        self, x: Array, filter: Array | None = None, *, out: Array | None = None, **operands: Any
    ) -> Array:
        """Gives the result as a new array of the kind of `x`, or in `out`.

        The leading axes of `x` together are the batch, and the result keeps them. `filter` is for conv and
        corr. `operands` are the arrays and real numbers that the expressions name.
        """
        library, shortcut = library_of(x), None
        if filter is not None:
            operands[_FILTER] = filter
        if out is None and (seen := library.glance(x)):
            key, pointers, values = [self._key, library, seen[1]], [], []
            for name, value in operands.items():
                if type(value) is float:
                    key.append(name)
                    values.append(value)
                elif operand := library.glance(value):
                    key += name, operand[1]
                    pointers.append(operand[0])
                else:
                    break
            else:
                if call := _kept.shortcuts.get(shortcut := tuple(key)):
                    self._note(call.engine)
                    return call.run(x, seen[0], pointers, values)

        given, scalars = {_INPUT: x}, {}
        for name, value in operands.items():
            if isinstance(value, numbers.Real) and name != _FILTER:
                scalars[name] = float(value)
            else:
                given[name] = value
        if out is not None:
            given[_OUTPUT] = out
        run = library.untraced(self._run, given.values())
        return library.call_beside(x, lambda: run(library, given, scalars, shortcut))

    def _note(self, engine: _kept.Engine) -> None:
        if self._result is not engine.result:
            # Weakly, so that an evicted engine frees its memory.
            self._engine, self._result = weakref.ref(engine), engine.result

    def _run(
        self, library: Library, given: dict[str, Array], scalars: dict[str, float], shortcut: Hashable
    ) -> Array:
        """A call that neither copies nor writes an array is remembered under `shortcut`."""
        kind = type(given[_INPUT])
        arrays, pointers, layouts = [], [], []
        for name, value in given.items():
            array = library.adopt(value) if type(value) is kind else adopt_beside(library, value, name)
            pointer, layout = library.read(array)
            arrays.append(array)
            pointers.append(pointer)
            layouts.append(layout)
        key = (_Binding, self._key, library, library.wants_equal_bits(), *layouts, *given, *scalars)
        binding: _Binding | None = _kept.shortcuts.get(key)
        if binding is None:
            binding = self._bind(library, dict(zip(given, layouts, strict=True)), tuple(scalars))
            _kept.remember(key, binding.call.engine, binding)
        call, copied, written, extents = binding

        for name in written:
            library.will_write(given[name], name)
            _refuse_overlap(name, dict(zip(given, pointers, strict=True)), extents)
        if copied:
            arrays = [
                library.packed(x) if name in copied else x for name, x in zip(given, arrays, strict=True)
            ]
            pointers = list(map(library.pointer, arrays))

        if shortcut and not written and not copied:
            _kept.remember(shortcut, call.engine, call)
        self._note(call.engine)
        out = given[_INPUT] if self._is_inplace else given.get(_OUTPUT)
        operands = pointers[1:-1] if _OUTPUT in given else pointers[1:]
        return call.run(arrays[0], pointers[0], operands, (*scalars.values(),), out)

    def _bind(self, library: Library, layouts: dict[str, Layout], scalars: tuple[str, ...]) -> _Binding:
        """Checks the arrays, and finds or makes the engine."""
        description, device = self._description, layouts[_INPUT][3]
        for name, layout in layouts.items():
            check_same_device(device, layout[3], name)
        leading, strides = self._input_geometry(layouts[_INPUT])
        self._check_filter(layouts.get(_FILTER), leading)
        operands = {name: layout for name, layout in layouts.items() if name not in (_INPUT, _OUTPUT)}
        copied = [name for name, layout in operands.items() if not _layout.is_packed(*layout[:2])]
        words, out_shape = self._words, self._output_shape(leading)
        if strides:
            words += f" istrides={_layout.joined(strides, ',')}"
        elif self._is_inplace:
            raise InputError("the input of an inplace plan has strides that no problem can say")
        else:
            copied.append(_INPUT)
        if _OUTPUT in layouts:
            words += f" ostrides={_layout.joined(self._output_strides(layouts[_OUTPUT], out_shape), ',')}"
        else:
            library.dtype(description.output_type)  # raises before the sweep, if there is none

        rank = len(description.input_shape) - 1
        named = [
            (name, word, shape if name == _FILTER else _folded(name, shape, leading, rank))
            for name, (shape, _, word, _) in operands.items()
        ]
        arrays = tuple(array for array in named if array[0] != _FILTER)
        _core.Description(words, *self._expressions, arrays, scalars)  # refuses a type that has no size
        sizes = tuple(math.prod(shape) * _types.BYTES[word] for _, word, shape in named)
        request = _engines.Request(words, device, *self._expressions, arrays, scalars, sizes)
        engine = _engines.engine_for(library, request, self._options)

        extents = {}
        for name, (shape, steps, word, _) in layouts.items():
            low, high = _layout.extent(shape, steps)
            extents[name] = low * _types.BYTES[word], high * _types.BYTES[word]
        written = [name for name in layouts if name == _OUTPUT or (name == _INPUT and self._writes_input)]
        call = _engines.Call(library, engine, out_shape, description.output_type, device)
        return _Binding(call, tuple(copied), tuple(written), extents)

    def _check_filter(self, layout: Layout | None, leading: Shape) -> None:
        wanted, axes = self._description.filter_shape, self._description.axes
        if wanted and layout:
            others = [
                n for axis, n in enumerate(self._description.input_shape[1:]) if axes and axis not in axes
            ]
            own = _leading(_FILTER, layout, wanted, self._description.filter_type)
            _check_filter_axes(own, (*leading, *others))
        elif wanted:
            raise InputError(f"the plan needs a filter of the shape {tuple(wanted)} as its second argument")
        elif layout:
            raise InputError("the plan takes no filter")

    def _input_geometry(self, layout: Layout) -> tuple[Shape, list[int] | None]:
        """The axes that make the batch, and the strides to plan for."""
        wanted, word = self._description.input_shape, self._description.input_type
        if self._given_strides is None:
            leading = _leading(_INPUT, layout, wanted, word)
            return leading, _strides(layout, len(leading))
        packed = list(_layout.packed_strides(wanted))
        strides = list(map(int, self._given_strides.split(","))) if self._given_strides else packed
        span = _layout.extent(tuple(wanted), tuple(strides))[1]
        _leading(_INPUT, (tuple(wanted), *layout[1:]), wanted, word)
        if not _layout.is_packed(*layout[:2]) or math.prod(layout[0]) < span:
            raise InputError(f"with istrides=, the input must be a packed array of at least {span} elements")
        return tuple(wanted[:1]), strides

    def _output_shape(self, leading: Shape) -> Shape:
        """It has no axes that a reduction has used up."""
        batch, *axes = self._description.output_shape
        transformed = self._description.axes or range(len(axes))
        before = self._description.input_shape[1:]
        kept = [n for axis, n in enumerate(axes) if n > 1 or axis in transformed or before[axis] == 1]
        for count in range(len(leading), -1, -1):
            if math.prod(leading[:count]) == batch:
                return (*leading[:count], *kept)
        return (batch, *kept)

    def _output_strides(self, layout: Layout, shape: Shape) -> list[int]:
        if self._is_inplace:
            raise InputError("an inplace plan takes no out=")
        if tuple(layout[0]) != shape:
            raise InputError(f"{_OUTPUT} has the shape {tuple(layout[0])}, but the plan gives {shape}")
        wanted = self._description.output_shape
        # The axes that the result leaves out have length 1, and so any stride.
        own = [(n, stride) for n, stride in zip(*layout[:2], strict=True) if n > 1]
        axes = [own.pop() if n > 1 else (1, 1) for n in reversed(wanted[1:])][::-1]
        lengths, steps = zip(*own, *axes, strict=True)
        as_planned = (lengths, steps, *layout[2:])
        strides = _strides(
            as_planned, len(_leading(_OUTPUT, as_planned, wanted, self._description.output_type))
        )
        if strides is None:
            raise InputError(f"{_OUTPUT} has strides that no problem can say: {tuple(layout[1])}")
        return strides


def _refuse_overlap(written: str, pointers: dict[str, int], extents: dict[str, tuple[int, int]]) -> None:
    low, high = (pointers[written] + offset for offset in extents[written])
    for name, (before, after) in extents.items():
        if name != written and pointers[name] + before < high and low < pointers[name] + after:
            raise InputError(f"{written} overlaps {name}")
