"""Convolution by plain sums, in the array's own library. Each result depends only on its own terms."""

import math
from collections.abc import Sequence

import numpy as np

from fftune._arrays import HOST, NUMPY, Array, Library

# Bounds the memory of the products that exist at once.
_MOST_PRODUCTS = 1 << 24


def _between(x: Array, axis: int, first: int, end: int) -> Array:
    return x[(*[slice(None)] * axis, slice(first, end))]


def _windows(library: Library, x: Array, lengths: Sequence[int]) -> Array:
    """x[i + j], with the axes of i and then those of j that are longer than 1."""
    for axis, length in enumerate(lengths):
        if length > 1:
            frames = library.frames(library.xp.swapaxes(x, axis, -1), length, 1)
            x = library.xp.swapaxes(frames, -2, axis)
    return x


def _sliding_sums(library: Library, x: Array, taps: Array, is_sample: Array | None = None) -> Array:
    """Element i is the sum of x[i + j] * taps[j], without the terms that `is_sample` marks as padding."""
    lengths = list(taps.shape)
    sizes = [n - length + 1 for n, length in zip(x.shape, lengths, strict=True)]
    if math.prod(sizes) * math.prod(lengths) <= _MOST_PRODUCTS:
        windows = _windows(library, x, lengths)
        terms = windows * taps.reshape(tuple(windows.shape[x.ndim :]))
        if is_sample is not None:
            terms = library.xp.where(_windows(library, is_sample, lengths), terms, 0)
        return terms.sum(tuple(range(x.ndim, terms.ndim))) if terms.ndim > x.ndim else terms

    splits_taps = max(lengths) > max(sizes)
    halved, other = (lengths, sizes) if splits_taps else (sizes, lengths)
    axis, halves = halved.index(max(halved)), []
    for first, end in ((0, halved[axis] // 2), (halved[axis] // 2, halved[axis])):
        reach = axis, first, end + other[axis] - 1
        marks = None if is_sample is None else _between(is_sample, *reach)
        own = _between(taps, axis, first, end) if splits_taps else taps
        halves.append(_sliding_sums(library, _between(x, *reach), own, marks))
    return halves[0] + halves[1] if splits_taps else library.xp.concatenate(halves, axis)


def _widths(x: Array, h: Array, parts: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    return [
        (taps - 1 - start, start + size - length)
        for length, taps, (start, size) in zip(x.shape, h.shape, parts, strict=True)
    ]


def convolve_padded(library: Library, x: Array, h: Array, parts: Sequence[tuple[int, int]]) -> Array:
    """A part of the full convolution of arrays of one type, by its start and size along each axis.

    `x` is padded with zeros, which turn an infinite tap into NaN.
    """
    taps = library.xp.flip(h, tuple(range(h.ndim)))
    return _sliding_sums(library, library.pad(x, _widths(x, h, parts)), taps)


def _numpy_can_read(library: Library, x: Array) -> bool:
    return not (library.is_traced(x) or getattr(x, "requires_grad", False)) and library.read(x)[1][3] == HOST


def convolve_vectors(library: Library, x: Array, h: Array, part: tuple[int, int]) -> Array:
    """The same for one axis, where the padding is no term of any sum. `h` is no longer than `x`."""
    (before, after), (start, size) = _widths(x, h, [part])[0], part
    if library is NUMPY:
        return np.convolve(x, h)[start : start + size] if before or after else np.convolve(x, h, "valid")
    if _numpy_can_read(library, x) and _numpy_can_read(library, h):
        sums = convolve_vectors(NUMPY, np.asarray(x), np.asarray(h), part)
        return library.xp.asarray(sums, device=x.device)
    taps, reach = library.xp.flip(h, (0,)), h.shape[0] - 1

    def at_an_end(samples: Array, widths: tuple[int, int]) -> list[Array]:
        if widths[0] + widths[1] == 0:
            return []
        is_sample = library.pad(library.xp.ones_like(samples, dtype=bool), [widths])
        return [_sliding_sums(library, library.pad(samples, [widths]), taps, is_sample)]

    first, last = at_an_end(x[:reach], (before, 0)), at_an_end(x[x.shape[0] - reach :], (0, after))
    return library.xp.concatenate([*first, _sliding_sums(library, x, taps), *last])
