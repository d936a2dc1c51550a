"""The one convolution behind `fftune.signal`."""

import functools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from fftune import _core, _engines, _kept, _layout, _options, _steps, _types, _workers
from fftune._arrays import HOST, Array, Library, Shape, check_same_device
from fftune._draft import Draft, replaced

# Of padded signals. A plan that sums along an outer axis works on all of them at once.
_MOST_SUMMED_BYTES = 256 << 20


class Convolution(NamedTuple):
    """A `Step`: a part of a linear convolution along some axes. The others broadcast.

    Element i is the sum over j of x[i + start - j] * h[j], or if it correlates, of x[i + j] * conj(h[j]).
    The arrays have one rank. `h` has the type of the arithmetic; a real `x` may be stored in halves.
    """

    axes: Sequence[int]  # ascending
    starts: Sequence[int]  # all 0 if it correlates
    sizes: Sequence[int]
    correlates: bool
    output_type: str
    summed: Sequence[int] = ()  # other axes, along which neither array is broadcast. They keep a length of 1

    def output(self, library: Library, /, *arrays: Array) -> tuple[Shape, str]:
        shape = _steps.broadcast(*(x.shape for x in arrays))
        for axis, size in zip(self.axes, self.sizes, strict=True):
            shape[axis] = size
        for axis in self.summed:
            shape[axis] = 1
        return tuple(shape), self.output_type

    def compute(self, library: Library, /, *arrays: Array) -> Array:
        return compute(library, arrays[0], arrays[1], self)

    def adjoint(self, library: Library, place: int, gradient: Array, arrays: Sequence[Array]) -> Array:
        (x, h), like, arithmetic = arrays, arrays[place], library.type_of(arrays[1])
        if any(start != 0 for start in self.starts):
            # It is then the gradient of the part that starts at 0.
            starts = dict(zip(self.axes, self.starts, strict=True))
            gradient = library.pad(gradient, [(starts.get(axis, 0), 0) for axis in range(gradient.ndim)])
        others = [axis for axis in range(gradient.ndim) if axis not in self.axes]
        summed = [axis for axis in others if like.shape[axis] == 1 and gradient.shape[axis] != 1]
        sizes, word = [like.shape[axis] for axis in self.axes], library.type_of(like)
        correlates = place == 1 or not self.correlates
        part = Convolution(self.axes, [0] * len(sizes), sizes, correlates, arithmetic if summed else word)
        if not library.shards:  # or else each device is to work on its own members
            part = part._replace(summed=summed)
        signal, taps = (gradient, h) if place == 0 else (x, gradient) if self.correlates else (gradient, x)
        return _steps.apply(library, part, signal, library.cast(taps, arithmetic))

    def free_axes(self, *arrays: Array) -> Sequence[int]:
        return [axis for axis in range(arrays[0].ndim) if axis not in (*self.axes, *self.summed)]

    def batched(self) -> "Convolution":
        return self._replace(axes=[axis + 1 for axis in self.axes], summed=[axis + 1 for axis in self.summed])


def _fast_length(least: int) -> int:
    """At most 20% more, and a power of two but for a few small factors."""
    if least < 8:
        return least
    unit = 1 << max(least.bit_length() - 4, 0)
    factor = -(-least // unit)
    return (factor + (factor in (11, 13))) * unit


def _round_length(length: int, rank: int) -> int:
    """One of few. The excess of several axes multiplies, so theirs lie closer together."""
    power = 1 << (length - 1).bit_length()
    return power // 4 * 3 if rank > 1 and power // 4 * 3 >= length else power


def _circular_length(signal: int, taps: int, start: int, size: int, correlates: bool) -> int:
    """Long enough that nothing wraps around into the part that is wanted."""
    clear = size + taps - 1 if correlates else signal + taps - 1 - start
    return _fast_length(max(signal, taps, start + size, clear))


def _convolving(draft: Draft, word: str, output_type: str, correlates: bool, filters: int) -> Draft:
    return draft._replace(
        kind="c2c" if word in _types.COMPLEX else "r2c",
        operation="corr" if correlates else "conv",
        precision=_types.real_of(word),
        itype=word if word in _types.HALVES else None,
        otype=output_type if output_type in _types.HALVES else None,
        filter="signal",
        filters=filters,
    )


def _lengths(what: Convolution, x_shape: Shape, h_shape: Shape) -> dict[int, int]:
    return {
        axis: _circular_length(x_shape[axis], h_shape[axis], start, size, what.correlates)
        for axis, start, size in zip(what.axes, what.starts, what.sizes, strict=True)
    }


@functools.lru_cache(256)
def _first_shapes(_form: Hashable) -> list[tuple[Shape, Shape]]:
    return []


def _sums_in_plan(library: Library, x: Array, h: Array, what: Convolution) -> bool:
    """A plan on a GPU may add the spectra, and invert only their sums. Or else the array library adds."""
    shapes = tuple(x.shape), tuple(h.shape)
    _, strides, word, device = library.read(x)[1]
    if device == HOST or x.ndim > _layout.MAX_AXES or min(strides) < 0:
        return False
    # Sizes that vary share a plan, whose kernels cannot sum.
    channels = tuple(n for axis, n in enumerate(h.shape) if axis not in (*what.axes, *what.summed))
    first = _first_shapes((channels, word, device))
    if not first:
        first.append(shapes)
    if shapes != first[0] and _options.mode() == "adaptive" and not library.wants_equal_bits():
        return False
    lengths = _lengths(what, *shapes)
    points = math.prod(lengths.get(axis, n) for axis, n in enumerate(_steps.broadcast(*shapes)))
    return points * _types.BYTES[library.type_of(h)] <= _MOST_SUMMED_BYTES


def _summing(
    library: Library,
    x: Array,
    order: Sequence[int],
    lengths: Mapping[int, int],
    out_shape: Shape,
    summed: Sequence[int],
) -> Draft:
    """As `_layout.describe`, but with no batch, which could not be summed, and no axes merged."""
    shape, strides = library.read(x)[1][:2]
    axes = [axis for axis in order if axis in lengths or axis in summed or out_shape[axis] > 1]
    out_strides = _layout.packed_strides(out_shape)
    return Draft(
        shape=tuple(lengths.get(axis, max(shape[axis], out_shape[axis])) for axis in axes),
        axes=tuple(map(axes.index, lengths)),
        istrides=(1, *(0 if shape[axis] == 1 else strides[axis] for axis in axes)),
        ostrides=(1, *(out_strides[axis] for axis in axes)),
        reduce="sum",
        over=tuple(map(axes.index, summed)),
    )


def _arranged(
    library: Library, x: Array, h: Array, what: Convolution, out_shape: Shape
) -> tuple[Array, Array, Draft]:
    """Also gives the arrays as the draft takes them."""
    lengths = _lengths(what, x.shape, h.shape)
    # Member b takes filter b mod N, so the axes along which it changes must come last among the others.
    others = [axis for axis in range(x.ndim) if axis not in lengths]
    changing = [axis for axis in others if h.shape[axis] > 1]
    places = iter([axis for axis in others if axis not in changing] + changing)
    order = [axis if axis in lengths else next(places) for axis in range(x.ndim)]
    if what.summed:
        draft = _summing(library, x, order, lengths, out_shape, what.summed)
    else:
        x, draft = _layout.describe(library, x, order, lengths, out_shape)
    filters = math.prod(h.shape[axis] for axis in changing)
    rounded = tuple(
        _round_length(length, len(lengths)) if axis in draft.axes else length
        for axis, length in enumerate(draft.shape)
    )
    draft = _convolving(draft, library.type_of(x), what.output_type, what.correlates, filters)._replace(
        rounded_shape=rounded if rounded != draft.shape and not what.summed else (),
        from_sizes=tuple(x.shape[axis] for axis in what.axes),
        to_sizes=tuple(what.sizes),
        to_offsets=tuple(what.starts),
        taps=tuple(h.shape[axis] for axis in what.axes),
    )
    return x, library.xp.moveaxis(h, tuple(what.axes), tuple(range(len(others), x.ndim))), draft


def _are_rows(shape: Shape, strides: Shape, h_shape: Shape, axes: Sequence[int]) -> bool:
    """Whether they are packed, and their filters already come in turn."""
    first = 0
    while first < axes[0] and h_shape[first] == 1:
        first += 1
    is_last = axes[0] == len(shape) - 1 and shape[-1] > 1
    return is_last and h_shape[first:-1] == shape[first:-1] and strides == _layout.packed_strides(shape)


@functools.lru_cache(256)
def _any_rows(
    batch: int, word: str, output_type: str, correlates: bool, filters: int
) -> tuple[Draft, _core.Description]:
    draft = _convolving(Draft((2,), (0,), batch), word, output_type, correlates, filters)
    return draft, _core.describe(draft)


def _of_rows(what: Convolution, word: str, shape: Shape, h_shape: Shape) -> tuple[Draft, _engines.Described]:
    """As `_arranged`, but quickly enough for a new length in every call."""
    sizes = samples, taps, start, size = shape[-1], h_shape[-1], what.starts[0], what.sizes[0]
    length = _circular_length(*sizes, what.correlates)
    longer = _round_length(length, 1)
    draft, any_rows = _any_rows(
        math.prod(shape[:-1]), word, what.output_type, what.correlates, math.prod(h_shape[:-1])
    )
    draft = replaced(
        draft,
        shape=(length,),
        rounded_shape=(longer,) if longer > length else (),
        from_sizes=(samples,),
        to_sizes=(size,),
        to_offsets=(start,),
        taps=(taps,),
    )
    description = any_rows.with_convolution(length, *sizes)
    return draft, (description, any_rows.with_convolution(longer, *sizes) if longer > length else description)


def compute(library: Library, x: Array, h: Array, what: Convolution) -> Array:
    shortcut, signal, kernel = None, library.glance(x), library.glance(h)
    workers = _workers.default.get()
    if signal and kernel:
        shortcut = (
            (*what.axes, *what.starts, *what.sizes),
            *what[3:5],
            tuple(what.summed),
            workers,
            signal[1],
            kernel[1],
            library,
        )
        if known := _kept.shortcuts.get(shortcut):
            return known.run(x, signal[0], (kernel[0],))

    x_shape, h_shape, out_shape = tuple(x.shape), tuple(h.shape), what.output(library, x, h)[0]
    if 0 in x_shape or 0 in h_shape or 0 in out_shape:
        return library.zeros(x, out_shape, what.output_type)
    if what.summed and not _sums_in_plan(library, x, h, what):
        return compute(library, x, h, what._replace(summed=())).sum(axis=tuple(what.summed), keepdims=True)
    pointer, (_, strides, word, device) = library.read(x)
    described = None
    if not what.summed and _are_rows(x_shape, strides, h_shape, what.axes):
        draft, described = _of_rows(what, word, x_shape, h_shape)
    else:
        x, h, draft = _arranged(library, x, h, what, out_shape)
        pointer = library.read(x)[0]
    h = library.packed(h)
    filter_pointer, (_, _, _, filter_device) = library.read(h)
    check_same_device(device, filter_device, "the second array")
    call = _engines.call_for(
        library, draft, device, out_shape, what.output_type, workers, described=described
    )
    if signal and kernel and (signal[0], kernel[0]) == (pointer, filter_pointer):
        _kept.remember(shortcut, call.engine, call)
    return call.run(x, pointer, (filter_pointer,))


def _causal_call(library: Library, u: Array, k: Array, workers: int) -> _engines.Call | None:
    shape, strides, word, device = library.read(u)[1]
    h_shape, h_strides, arithmetic, h_device = library.read(k)[1]
    shape, filters = tuple(shape), (1,) * (len(shape) - len(h_shape)) + tuple(h_shape)
    if arithmetic != ("f32" if word in _types.HALVES else word) or h_device != device:
        return None
    if arithmetic not in ("f32", "c64", library.widest(), _types.complex_of(library.widest())):
        return None
    if not 0 < len(h_shape) <= len(shape) or 0 in shape or not 0 < h_shape[-1] <= shape[-1]:
        return None
    what = Convolution([len(shape) - 1], [0], [shape[-1]], False, word)
    if h_strides != _layout.packed_strides(h_shape) or not _are_rows(shape, strides, filters, what.axes):
        return None
    draft, described = _of_rows(what, word, shape, filters)
    return _engines.call_for(library, draft, device, shape, word, workers, described=described)


def causal_at_once(library: Library, u: Array, k: Array) -> Array | None:
    """`causal_conv`, if the arrays can run as they are. The general way takes as long as a small call."""
    signal, kernel = library.glance(u), library.glance(k)
    if not signal or not kernel:
        return None
    workers = _workers.default.get()
    shortcut = causal_at_once, workers, signal[1], kernel[1], library
    call = _kept.shortcuts.get(shortcut)
    if not call and (call := _causal_call(library, u, k, workers)):
        _kept.remember(shortcut, call.engine, call)
    return call.run(u, signal[0], (kernel[0],)) if call else None
