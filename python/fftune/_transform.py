"""The one transform behind all of `fftune.fft`."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from fftune import _core, _cosine, _engines, _kept, _layout, _steps, _types, _workers
from fftune._arrays import HOST, Array, Layout, Library, Shape
from fftune._draft import Draft, replaced
from fftune._errors import OutOfMemory
from fftune._trace import trace

# The name that a norm has for the transform in the other direction.
OPPOSITE_NORM = {"backward": "forward", "ortho": "ortho", "forward": "backward"}

_CONJUGATE = trace(lambda x: x.conj())


class Transform(NamedTuple):
    """A `Step`. As in SciPy, each axis of the input is cut, or padded at its end, to fit."""

    kind: str  # as in a problem
    inverse: bool  # for a Fourier kind the sign of the exponent, so ihfft is an inverse r2c
    axes: Sequence[int]  # the last is the halved one
    lengths: Sequence[int]  # of the signal
    norm: str
    workers: int = 0  # the most threads on the CPU, or 0 for the caller's default
    inner: float = 1.0  # in a halved spectrum, the factor of the bins that also stand for their mirror images
    kept: Sequence[int] = ()  # for a Fourier kind, how much of each axis the output holds; by default all

    def shape_of(self, side: str, shape: Sequence[int]) -> Shape:
        """Of the "input" or "output", whose other axes are as in `shape`."""
        result = list(shape)
        for axis, length in zip(self.axes, self.lengths, strict=True):
            result[axis] = length
        if self.kind == ("c2r" if side == "input" else "r2c"):
            result[self.axes[-1]] = self.lengths[-1] // 2 + 1
        for axis, length in zip(self.axes, self.kept if side == "output" else (), strict=False):
            result[axis] = length
        return tuple(result)

    def output(self, library: Library, /, *arrays: Array) -> tuple[Shape, str]:
        result = _types.complex_of if self.kind in ("c2c", "r2c") else _types.real_of
        return self.shape_of("output", arrays[0].shape), result(library.type_of(arrays[0]))

    def compute(self, library: Library, /, *arrays: Array) -> Array:
        x, shortcuts = arrays[0], None
        if seen := library.glance(x):
            shortcut = repr(self), _workers.default.get(), seen[1], library
            if call := _kept.shortcuts.get(shortcut):
                return call.run(x, seen[0], (), weighted("x", 0, self.lengths[-1], self.inner)[1])
            shortcuts = Shortcuts(shortcut)
        return compute(library, x, self, shortcuts)

    def reversed(self) -> "Transform":
        """In the other direction, with the same scale. For a Fourier kind that is the adjoint."""
        other = self._replace(inverse=not self.inverse, norm=OPPOSITE_NORM[self.norm], kept=())
        if self.kind not in ("r2c", "c2r"):
            return other
        return other._replace(kind=self.kind[::-1], inner=self.inner * (0.5 if self.kind == "r2c" else 2.0))

    def adjoint(self, library: Library, place: int, gradient: Array, arrays: Sequence[Array]) -> Array:
        # The ends of a cosine kind have weights of their own, unless ortho has evened them out.
        of_input, of_output = ((), ()) if self.norm == "ortho" else _cosine.ends(self.kind, self.inverse)
        gradient = _scale_ends(library, gradient, self.axes, of_output, 2.0)
        back, shape = self.reversed(), arrays[0].shape
        full = self.shape_of("input", shape)
        if self.kind not in _cosine.KINDS and any(shape[axis] < full[axis] for axis in self.axes):
            back = back._replace(kept=[min(shape[axis], full[axis]) for axis in self.axes])
        gradient = _scale_ends(library, _steps.apply(library, back, gradient), self.axes, of_input, 0.5)
        # A view would keep all the padding alive.
        return library.packed(fit(library, gradient, shape))

    def free_axes(self, *arrays: Array) -> Sequence[int]:
        return [axis for axis in range(arrays[0].ndim) if axis not in self.axes]

    def batched(self) -> "Transform":
        return self._replace(axes=[axis + 1 for axis in self.axes])


class Rows(NamedTuple):
    """A call on packed rows, from which one on more, fewer, longer or shorter rows is quickly made."""

    draft: Draft
    description: _core.Description
    longest: int  # of the rows that need not be cut
    outputs: int  # of each row
    word: str
    workers: int

    def call(self, library: Library, layout: Layout) -> _engines.Call | None:
        """None unless the array is such rows."""
        shape, strides, _, device = layout
        if strides != _layout.packed_strides(shape) or 0 in shape or shape[-1] > self.longest:
            return None
        leading = tuple(shape)[:-1]
        count, length = math.prod(leading), shape[-1]
        draft, result = replaced(self.draft, batch=count, from_sizes=(length,)), (*leading, self.outputs)
        description = self.description.with_rows(count, length)
        try:
            return _engines.call_for(
                library, draft, device, result, self.word, self.workers, described=(description, description)
            )
        except OutOfMemory:
            return None  # `compute` may find another way


class Shortcuts(NamedTuple):
    """The keys under which to remember a call: for arrays of its layout, and if not None as `Rows`."""

    layout: Hashable
    rows: Hashable = None


def _scale_ends(library: Library, x: Array, axes: Sequence[int], ends: Sequence[int], factor: float) -> Array:
    for axis in axes if ends else ():
        widths = int(0 in ends), int(-1 in ends)
        inner = library.zeros(x, (x.shape[axis] - sum(widths),), _types.real_of(library.type_of(x)))
        x = x * along(library.pad(inner + (1 - factor), [widths]) + factor, axis, x.ndim)
    return x


def transform(library: Library, x: Array, what: Transform, shortcuts: Shortcuts | None = None) -> Array:
    """Converts `x` as SciPy does.

    If one call on `x` as it is does all the work, that call is remembered under `shortcuts`.
    """
    given = library.type_of(x)
    if given in _types.LONG_DOUBLE:
        raise TypeError("fftune has no long double; convert to float64, or use scipy.fft")
    if what.kind in _cosine.KINDS and given in _types.COMPLEX:
        return library.from_parts(transform(library, library.parts(x), what))
    word = given if given in _types.FLOATING else library.widest()
    if what.kind in ("c2c", "c2r"):
        word = _types.complex_of(word)  # even for c2c, since released caches have the complex problem
    if word != given:
        x, shortcuts = library.cast(x, word), None
    if library.is_traced(x):
        return library.apply_traced(what, (x,))
    return compute(library, x, what, shortcuts)


def cut(x: Array, shape: Sequence[int]) -> Array:
    """The leading part that fits `shape`."""
    if all(have <= wanted for have, wanted in zip(x.shape, shape, strict=True)):
        return x
    return x[tuple(slice(0, length) for length in shape)]


def fit(library: Library, x: Array, shape: Sequence[int]) -> Array:
    """Cuts each axis, or pads it at its end."""
    x = cut(x, shape)
    widths = [(0, wanted - have) for have, wanted in zip(x.shape, shape, strict=True)]
    return library.pad(x, widths) if any(after for _, after in widths) else x


def along(vector: Array, axis: int, rank: int) -> Array:
    """So that it broadcasts along one axis."""
    return vector.reshape((-1,) + (1,) * (rank - 1 - axis))


def _in_groups(library: Library, x: Array, what: Transform) -> Array:
    """For more axes than a plan takes. The group with the halved axis works on the real side."""
    half, kind = len(what.axes) // 2, what.kind if what.kind in _cosine.KINDS else "c2c"
    last = what._replace(axes=what.axes[half:], lengths=what.lengths[half:])
    rest = what._replace(kind=kind, axes=what.axes[:half], lengths=what.lengths[:half], inner=1.0)
    if what.kind == "c2r":
        return compute(library, compute(library, x, rest), last)
    return compute(library, compute(library, x, last), rest)


def _cut_afterwards(library: Library, x: Array, what: Transform) -> Array:
    whole = compute(library, x, what._replace(kept=()))
    return library.packed(cut(whole, what.shape_of("output", x.shape)))


def _order(what: Transform, rank: int) -> list[int]:
    """The problem halves its highest transformed axis, so that axis may have to move."""
    order = list(range(rank))
    if what.kind in ("r2c", "c2r"):
        order.insert(max(what.axes), order.pop(what.axes[-1]))
    return order


def _is_hermitian(what: Transform) -> bool:
    """As hfft and ihfft, whose sign is not that of their kind."""
    return what.kind == ("r2c" if what.inverse else "c2r")


def weighted(value: str, axis: int, length: int, inner: float) -> tuple[str, tuple[float, ...]]:
    """Text that applies `Transform.inner` to a value, and the scalar `middle` if it needs one.

    With a scalar all lengths share a kernel, but single precision holds only so large a one.
    """
    if inner == 1:
        return value, ()
    middle, scalars = ("middle", (length / 2,)) if length < 1 << 23 else (repr(length / 2), ())
    return f"{value} * (i{axis} == 0 || i{axis} == {middle} ? Real(1) : Real({inner}))", scalars


def _unfused(library: Library, x: Array, what: Transform) -> Array:
    """The array library applies the conjugates."""
    opposite = what._replace(inverse=not what.inverse, norm=OPPOSITE_NORM[what.norm])
    if what.kind == "c2r":
        return compute(library, library.conj(x), opposite)
    return library.conj(compute(library, x, opposite))


def compute(library: Library, x: Array, what: Transform, shortcuts: Shortcuts | None = None) -> Array:
    """`x` is complex for c2r, real or complex for c2c, and of a real floating type for the other kinds."""
    if not _layout.fits_one_problem(what.axes, x.ndim):
        return (_cut_afterwards if what.kept else _in_groups)(library, x, what)
    full, (out_shape, out_type) = what.shape_of("input", x.shape), what.output(library, x)
    if 0 in x.shape or 0 in out_shape:
        return library.zeros(x, out_shape, out_type)
    given, x = x, cut(x, full)
    # For so little arithmetic, a pass of the array library beats the CPU's interpreter, most on short rows.
    if _is_hermitian(what) and library.read(x)[1][3] == HOST:
        return _unfused(library, x, what)

    # `from=` pads a spectrum in its middle, and SciPy at its end. Both agree on the halved axis. An inverse
    # c2c is also the conjugate of the forward one of the conjugate, whose input is a signal.
    inverse = what.kind == "c2r" or (what.kind == "c2c" and what.inverse)
    if what.kind in _cosine.KINDS:
        inverse = what.inverse
    elif inverse and what.kind == "c2c" and tuple(x.shape) != full:
        inverse = False
    elif inverse:
        halved = what.axes[-1] if what.kind == "c2r" else None
        x = fit(library, x, [x.shape[axis] if axis == halved else n for axis, n in enumerate(full)])
    conjugates = inverse != what.inverse

    order, lengths = _order(what, x.ndim), dict(zip(what.axes, what.lengths, strict=True))
    x, draft = _layout.describe(library, x, order, lengths, out_shape)
    pointer, (_, _, word, device) = library.read(x)
    transformed = [axis for axis in order if axis in lengths]
    draft = draft._replace(
        kind=what.kind,
        precision=_types.real_of(word),
        direction="inverse" if inverse else "forward",
        norm=OPPOSITE_NORM[what.norm] if conjugates else what.norm,
        from_sizes=tuple(x.shape[axis] for axis in transformed),
        itype=word if word in _types.HALVES else None,
        real_input=what.kind == "c2c" and word not in _types.COMPLEX,
        load=_CONJUGATE if conjugates and what.kind != "r2c" else "",
        store=_CONJUGATE if conjugates and what.kind != "c2r" else "",
    )
    if what.kept:
        # By maps, since `to=` alone would crop a spectrum in its middle.
        sizes = tuple(out_shape[axis] for axis in transformed)
        draft = draft._replace(to_sizes=sizes, to_map=tuple(((0, size, 0, 1),) for size in sizes))
    scalars: tuple[float, ...] = ()
    if what.inner != 1:
        axis = draft.axes[transformed.index(what.axes[-1])]
        text, scalars = weighted("conj(x)" if conjugates else "x", axis, what.lengths[-1], what.inner)
        draft = draft._replace(load=text) if what.kind == "c2r" else draft._replace(store=text)
        draft = draft._replace(scalars=(("middle", False),) * len(scalars))

    workers = what.workers or _workers.default.get()
    try:
        call = _engines.call_for(library, draft, device, out_shape, out_type, workers)
    except OutOfMemory:
        if device != HOST or (tuple(cut(given, full).shape) == full and not draft.itype and not what.kept):
            raise
        # Only a bare problem can be split to fit.
        whole = fit(library, library.cast(given, "f32") if draft.itype else given, full)
        return _cut_afterwards(library, whole, what)
    out = call.run(x, pointer, (), scalars)
    if shortcuts and library.pointer(given) == pointer:
        _kept.remember(shortcuts.layout, call.engine, call)
        if shortcuts.rows and x is given and what.axes[0] == x.ndim - 1:
            packed = draft._replace(shape=tuple(what.lengths), axes=(0,), istrides=(), ostrides=())
            rows = Rows(packed, _core.describe(packed), full[-1], out_shape[-1], out_type, workers)
            _kept.remember(shortcuts.rows, call.engine, rows)
    return out
