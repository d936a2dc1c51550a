"""Any problem or pipeline, called on arrays."""

import contextlib
import dataclasses
import functools
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from fftune import (
    _core,
    _draft,
    _engines,
    _fitting,
    _kept,
    _layout,
    _operands,
    _options,
    _trace,
    _types,
)
from fftune._arrays import Array, Layout, Library, Shape
from fftune._draft import Draft
from fftune._errors import InputError
from fftune._fitting import FILTER, INPUT, OUTPUT, OUTPUTS
from fftune._libraries import adopt_numbers, library_of
from fftune._plan_step import PlanStep

Expression: TypeAlias = str | Callable[..., Any]

_STRIDES_FROM_OUT = "a Plan takes the output's strides from out=, not from ostrides="

# By the key of the plan, since equal plans share one traced step.
_engines_of_steps: weakref.WeakValueDictionary[str, _kept.Engine] = weakref.WeakValueDictionary()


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


@dataclasses.dataclass(frozen=True)
class Output:
    """A further result of a `Plan`, with words and expressions of its own.

    The words are `to= shift=out oroll= oshape= otype= real_output reduce= over= matrix=`. In place of
    the `ostrides=` of C++, a call's `out=` gives the strides.
    """

    words: str = ""
    _: dataclasses.KW_ONLY
    store: Expression = ""
    at: Expression = ""
    after: Expression = ""


class _Binding(NamedTuple):
    """A plan for arrays of certain layouts."""

    call: _engines.Call
    copied: dict[str, Shape]  # as in a Fit
    written: tuple[str, ...]
    extents: dict[str, tuple[int, int]]  # of each array, in bytes from its first element
    staged: tuple[str, ...]  # the further outputs that are not packed, to which new arrays are copied


class DraftPlan:
    """Runs a draft on whatever arrays fit it. It is cheap to make, since equal ones share their engines."""

    def __init__(self, draft: Draft, workers: int = 0, options: Mapping[str, Any] | None = None) -> None:
        self._draft, self._workers, self._options = draft, workers, options or {}
        self._key = repr((draft, workers, options))  # text, which keeps its hash
        self._result: dict[str, Any] | None = None
        self._engine: Callable[[], _kept.Engine | None] = lambda: None
        self._uses = [
            use
            for _, one in _draft.expressions(draft)
            if one
            for use in (_core.uses_of(one).items() if isinstance(one, str) else getattr(one, "uses", ()))
        ]
        self._tables = {name for name, count in self._uses if count > len(draft.shape)}

    @property
    def result(self) -> Result | None:
        """That of the engine of the latest call, or None before the first."""
        if engine := self._engine():
            self._result = engine.refresh_result()
        return Result(**self._result) if self._result else None

    def __call__(
        self, x: Array, filter: Array | None = None, *, out: Array | None = None, **operands: Any
    ) -> Array:
        """Gives the result as a new array of the kind of `x`, or in `out`.

        The leading axes of `x` together are the batch, and the result keeps them. `filter` is for conv and
        corr. `operands` are the arrays and numbers that the expressions name. With `also`, it gives a tuple,
        and `out` is the first result's array, or a tuple with an array or None for each.
        """
        library, shortcut = library_of(x), None
        if filter is not None:
            operands[FILTER] = filter
        if out is None and (seen := library.glance(x)):
            key, pointers, values = [self._key, library, seen[1]], [], []
            for name, value in operands.items():
                if type(value) is float:
                    key.append(name)
                    values.append(value)
                elif operand := library.glance(value):
                    key += name, operand[1]
                    pointers.append(operand[0])
                elif (number := _number(name, value))[0]:
                    key += name, number[0]
                    values += number[1]
                else:
                    break
            else:
                if call := _kept.shortcuts.get(shortcut := tuple(key)):
                    self._note(call.engine)
                    return call.run(x, seen[0], pointers, values)

        outs = self._outs(out)
        arguments = x, *outs.values(), *operands.values()
        if library.traces_plan(self._draft, arguments):
            return self._as_step(library, x, operands, outs)
        run = functools.partial(self._run, library, x, operands, outs, shortcut)
        return library.call_beside(x, lambda: library.call_untraced(run, arguments))

    def _outs(self, out: Any) -> dict[str, Array]:
        """Those that are given, under their names in OUTPUTS."""
        if isinstance(out, list):
            raise TypeError("out is an array or a tuple of them, not a list")
        if not isinstance(out, tuple):
            out = (out,)
        elif len(out) != (count := 1 + len(self._draft.also)):
            raise InputError(f"out needs an array or None for each result: that is {count}, not {len(out)}")
        return {name: one for name, one in zip(OUTPUTS, out, strict=False) if one is not None}

    def _as_step(self, library: Library, x: Array, operands: dict[str, Any], outs: dict[str, Array]) -> Array:
        for name, out in outs.items():
            library.will_write(out, name)
        numbers = {name: value for name, value in operands.items() if _number(name, value)[0]}
        arrays = {
            name: adopt_numbers(library, operands[name], name) for name in operands if name not in numbers
        }
        shapes = tuple(one.shape for one in (x, *arrays.values()))
        counts_members = ("b", 0) in self._uses
        whole = _fitting.whole(self._draft, arrays, self._tables)
        step = PlanStep(
            self._key, tuple(arrays), numbers, shapes, self._draft, counts_members, whole, self._run_as
        )
        self._engine, self._result = functools.partial(_engines_of_steps.get, self._key), None
        return library.apply_traced(step, (x, *arrays.values()))

    def _run_as(self, library: Library, draft: Draft, x: Array, operands: dict[str, Any]) -> Array:
        twin = DraftPlan(draft, self._workers, self._options)
        result = twin._run(library, x, operands, {}, None)
        if engine := twin._engine():
            _engines_of_steps[self._key] = engine
        return result

    def _note(self, engine: _kept.Engine) -> None:
        if self._result is not engine.result:
            # Weakly, so that an evicted engine frees its memory.
            self._engine, self._result = weakref.ref(engine), engine.result or engine.refresh_result()

    def _run(
        self, library: Library, x: Array, operands: dict[str, Any], outs: dict[str, Array], shortcut: Hashable
    ) -> Array:
        """A call that neither copies nor writes an array is remembered under `shortcut`."""
        given, forms, scalars = {INPUT: x}, {}, {}
        for name, value in operands.items():
            form, parts = _number(name, value)
            if form:
                forms[name], scalars[name] = form, parts
            else:
                given[name] = value
        given |= outs
        arrays, pointers, layouts = [], [], []
        for name, value in given.items():
            arrays.append(adopt_numbers(library, value, name))
            pointer, layout = library.read(arrays[-1])
            pointers.append(pointer)
            layouts.append(layout)
        key = _Binding, self._key, library, library.wants_equal_bits(), *forms.items(), *layouts, *given
        binding: _Binding | None = _kept.shortcuts.get(key)
        if binding is None:
            by_name = dict(zip(given, layouts, strict=True))
            declared = tuple(
                (name, len(scalars[name]) == 2, forms[name] in _operands.WHOLES) for name in forms
            )
            forms |= {name: layout[2] for name, layout in by_name.items()}
            said = _taking(self._draft, forms)._replace(scalars=declared)
            if library.wants_equal_bits() and any(one.at for one in _draft.outputs(said)):
                said = said._replace(deterministic=True)
            fit = _fitting.fit(said, by_name, self._tables)
            if 0 in fit.shape:
                results = [
                    outs[name] if name in outs else library.empty(arrays[0], *form)
                    for name, form in zip(OUTPUTS, [(fit.shape, fit.word), *fit.also], strict=False)
                ]
                return x if self._draft.inplace else tuple(results) if fit.also else results[0]
            binding = self._bind(library, fit, by_name)
            _kept.remember(key, binding.call.engine, binding)
        call, copied, written, extents, staged = binding

        woven: set[str] = set()
        for name in written:
            library.will_write(given[name], name)
            woven |= _woven(name, dict(zip(given, zip(pointers, layouts, strict=True), strict=True)), extents)
        if copied:
            arrays = [
                library.packed(library.xp.broadcast_to(one, copied[name])) if name in copied else one
                for name, one in zip(given, arrays, strict=True)
            ]
            pointers = list(map(library.pointer, arrays))
        # The library lets only the input and the first output lie in each other's gaps.
        for place, name in enumerate(given if woven else ()):
            if name in woven and name in OUTPUTS[1:]:
                staged += (name,) * (name not in staged)
            elif name in woven and name not in (INPUT, OUTPUT, *copied):
                # The plan reads each value of a broadcast view from one place.
                once = tuple(slice(None if stride else 1) for stride in layouts[place][1])
                arrays[place] = library.packed(library.xp.stack((arrays[place][once],)))
                pointers[place] = library.pointer(arrays[place])

        if shortcut and not written and not copied:
            _kept.remember(shortcut, call.engine, call)
        out = x if self._draft.inplace else outs.get(OUTPUT)
        names = OUTPUTS[: 1 + len(self._draft.also)]
        if outs and self._draft.also:
            out = tuple(None if name in staged else outs.get(name) for name in names)
        out = call.run(
            arrays[0], pointers[0], pointers[1 : len(given) - len(outs)], sum(scalars.values(), ()), out
        )
        self._note(call.engine)
        for name in staged:
            outs[name][...] = out[names.index(name)]
        return tuple(map(outs.get, names, out)) if staged else out

    def _bind(self, library: Library, fit: _fitting.Fit, layouts: dict[str, Layout]) -> _Binding:
        """Finds or makes the engine."""
        draft, device = fit.draft, layouts[INPUT][3]
        description = _core.describe(draft)
        # Where the types of operands change nothing, as in `x * gain`, 2 and 0.5 share an engine.
        reals = tuple(one if one[1] else (one[0], False, False) for one in draft.scalars)
        if (untyped := _taking(draft, {})._replace(scalars=reals)) != draft:
            with contextlib.suppress(InputError):
                draft = untyped if _core.describe(untyped).text == description.text else draft
        for name, *_ in (*draft.arrays, *draft.scalars):
            if name not in description.named:
                # A call might hope to set one.
                has_function = any(callable(one) for _, one in _draft.expressions(draft))
                hint = "; a parameter with a default is a constant" if has_function else ""
                raise InputError(f"the plan takes no operand {name!r}{hint}")
        for number, (_, word) in enumerate([(fit.shape, fit.word), *fit.also]):
            if OUTPUTS[number] not in layouts:
                with _fitting.blaming_output(number):
                    library.dtype(word)  # raises before the sweep, if there is none
        call = _engines.call_for(
            library, draft, device, fit.shape, fit.word, self._workers, self._options, fit.also
        )

        extents = {}
        for name, (shape, steps, word, _) in layouts.items():
            low, high = _layout.extent(shape, steps)
            extents[name] = low * _types.BYTES[word], high * _types.BYTES[word]
        written = [
            name for name in layouts if name in OUTPUTS or (name == INPUT and not description.preserves_input)
        ]
        staged = [
            name for name in OUTPUTS[1:] if name in layouts and not _layout.is_packed(*layouts[name][:2])
        ]
        return _Binding(call, fit.copied, tuple(written), extents, tuple(staged))


class Plan(DraftPlan):
    """A problem or pipeline in words, with expressions for what happens on the way.

        power = fftune.Plan("r2c 1024 real_output", load=lambda x, window: x * window, store="norm(x)")
        spectra = power(frames, window=window)

    An expression is text as in CUDA C++, or a function that is traced once, here. Its first parameter is the
    element. The others are operands of a call, or the member `b` and the indices `i0`, `i1` and so on.
    `x[p, q]` and `operand[p, q]` read elsewhere. `at` gives the subscripts of the output at which an element
    is added, `after` follows a reduction, and `also` lists further results.

    The first call on each device makes the library's plan. Arrays of other sizes share one where they can.
    `options` are those of `fftune.configure`, for this plan alone.
    """

    def __init__(
        self,
        problem: str,
        *,
        load: Expression = "",
        spectrum: Expression = "",
        store: Expression = "",
        at: Expression = "",
        after: Expression = "",
        also: Sequence[Output] = (),
        **options: Any,
    ):
        _options.native(options)
        self._problem = problem
        self._expressions = _traced(load=load, spectrum=spectrum, store=store, at=at, after=after)
        if not isinstance(also, Sequence) or not all(isinstance(one, Output) for one in also):
            raise TypeError(f"also is a list of fftune.Output, not {also!r}")
        draft = _draft.parse(_text(problem))._replace(**self._expressions)
        words = draft.words
        assert words
        self._also = []
        for number, one in enumerate(also):
            with _fitting.blaming_output(1 + number):
                own = _traced(store=one.store, at=one.at, after=one.after)
                output = _draft.Output(**words.output_fields(_text(one.words)), **own)
                if output.ostrides:
                    raise InputError(_STRIDES_FROM_OUT)
            self._also.append(Output(one.words, **own))
            draft = draft._replace(also=(*draft.also, output))
        # Where the words give strides, the array has no axes that could say the batch.
        has_strides = draft.istrides or (draft.inplace and draft.ostrides)
        if has_strides and draft.batch is None:
            draft = draft._replace(batch=1)
        form = _fitting.outline(draft)
        if not draft.inplace and not _layout.is_packed(*form.output[:2]):
            raise InputError(_STRIDES_FROM_OUT)
        if draft.inplace and form.input[2] != form.output[2]:
            raise InputError("r2c and c2r cannot be inplace, since an array has one type")
        super().__init__(
            draft._replace(istrides=form.input[1] if has_strides else (), ostrides=()), 0, options
        )

    def __reduce__(self) -> tuple[Callable[[str], "Plan"], tuple[str]]:
        return functools.partial(Plan, **self._expressions, also=self._also, **self._options), (
            self._problem,
        )

    def __repr__(self) -> str:
        said = [
            f", {place}={one if callable(one) else repr(one)}"
            for place, one in self._expressions.items()
            if one
        ]
        also = f", also={self._also}" if self._also else ""
        return f"Plan({self._problem!r}{''.join(said)}{also})"


def _number(name: str, value: Any) -> tuple[str, tuple[float, ...]]:
    return ("", ()) if name == FILTER else _operands.as_scalar(value)


def _text(words: object) -> str:
    if not isinstance(words, str):
        raise TypeError(f"the words are one string, not {words!r}")
    return words


def _traced(**expressions: Expression) -> dict[str, Any]:
    return {
        place: given if isinstance(given, str | _trace.Trace) else _trace.trace(given, place)
        for place, given in expressions.items()
    }


def _taking(draft: Draft, forms: Mapping[str, str]) -> Draft:
    return _draft.with_expressions(
        draft, lambda _, one: one.taking(forms) if isinstance(one, _trace.Trace) else one
    )


def _woven(
    written: str, arrays: dict[str, tuple[int, Layout]], extents: dict[str, tuple[int, int]]
) -> set[str]:
    """The arrays whose extents meet that of `written`, and with any, itself. Raises if elements meet."""
    low, high = (arrays[written][0] + offset for offset in extents[written])
    woven = set()
    for name, (before, after) in extents.items():
        if name != written and arrays[name][0] + before < high and low < arrays[name][0] + after:
            if _layout.overlap(arrays[written], arrays[name]):
                raise InputError(f"{written} overlaps {name}")
            woven |= {written, name}
    return woven
