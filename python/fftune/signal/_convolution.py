"""Linear convolution and correlation."""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from fftune import _layout, _shapes, _types, fft
from fftune._arrays import Array, Library, adopt_beside, library_of
from fftune._convolve import Convolution, convolve
from fftune._errors import InputError

Mode: TypeAlias = Literal["full", "same", "valid"]

_NOT_VALID = "For 'valid' mode, one must be at least as large as the other in every dimension"


def _arithmetic(library: Library, *arrays: Array) -> str:
    words = [library.type_of(x) for x in arrays]
    if any(word in _types.LONG_DOUBLE for word in words):
        raise TypeError("fftune has no long double; convert to float64, or use scipy.signal")
    precision = "f32" if all(word in _types.SINGLE for word in words) else library.widest()
    return _types.complex_of(precision) if any(word in _types.COMPLEX for word in words) else precision


def _promoted(library: Library, x: Array, h: Array) -> str:
    word = _types.promoted(library.type_of(x), library.type_of(h))
    if library.widest() == "f64":
        return word
    return {"f64": "f32", "c128": "c64", "int64": "i32"}.get(word, word)


def _product(library: Library, x: Array, h: Array) -> Array:
    """Where there is nothing to sum, SciPy transforms nothing, and so integers stay integers."""
    word = _promoted(library, x, h)
    return library.cast(x, word) * library.cast(h, word)


def _part(mode: Mode, first: int, second: int) -> tuple[int, int]:
    """The start and size, in the full convolution of two lengths, of the part that a mode keeps."""
    if mode == "same":
        return (second - 1) // 2, first
    if mode == "valid":
        return min(first, second) - 1, abs(first - second) + 1
    return 0, first + second - 1


def _by_transforms(library: Library, x: Array, h: Array, what: Convolution) -> Array:
    """For more axes than a plan takes."""
    forward, inverse = (
        (fft.fftn, fft.ifftn) if what.output_type in _types.COMPLEX else (fft.rfftn, fft.irfftn)
    )
    lengths = [x.shape[axis] + h.shape[axis] - 1 for axis in what.axes]
    full = inverse(forward(x, lengths, what.axes) * forward(h, lengths, what.axes), lengths, what.axes)
    part = [slice(None)] * x.ndim
    for axis, start, size in zip(what.axes, what.starts, what.sizes, strict=True):
        part[axis] = slice(start, start + size)
    return library.packed(full[tuple(part)])


def fftconvolve(in1: Any, in2: Any, mode: Mode = "full", axes: int | Sequence[int] | None = None) -> Array:
    """The linear convolution of two arrays of one rank, as `scipy.signal.fftconvolve`.

    "same" gives the centre at the size of `in1`, and "valid" the part that no padding reaches. Axes other
    than `axes` broadcast.
    """
    library = library_of(in1)
    x, h = library.adopt(in1), adopt_beside(library, in2, "in2")
    if x.ndim != h.ndim:
        raise ValueError("in1 and in2 should have the same dimensionality")
    if mode not in ("full", "same", "valid"):
        raise ValueError("acceptable mode flags are 'valid', 'same', or 'full'")
    word = _arithmetic(library, x, h)
    if x.ndim == 0:
        return _product(library, x, h)
    if 0 in x.shape or 0 in h.shape:
        return library.empty(x, (0,), word)
    axes = _shapes.axes_and_lengths(x.shape, None, axes)[0]
    if not axes:
        raise ValueError("when provided, axes cannot be empty")
    # Along an axis of length 1, a convolution is a product.
    axes = [axis for axis in range(x.ndim) if axis in axes and x.shape[axis] > 1 and h.shape[axis] > 1]
    others = [axis for axis in range(x.ndim) if axis not in axes]
    if any(x.shape[axis] != h.shape[axis] and min(x.shape[axis], h.shape[axis]) > 1 for axis in others):
        raise ValueError(f"incompatible shapes for in1 and in2: {tuple(x.shape)} and {tuple(h.shape)}")
    excess = [x.shape[axis] - h.shape[axis] for axis in axes]
    if mode == "valid" and any(n < 0 for n in excess) and any(n > 0 for n in excess):
        raise ValueError(_NOT_VALID)
    if mode == "same":
        middles = [slice((n - 1) // 2, (n + 1) // 2) for n in h.shape]
        h = h[tuple(middles[axis] if x.shape[axis] == 1 else slice(None) for axis in range(x.ndim))]
    if not axes:
        return _product(library, x, h)

    x, h = library.cast(x, word), library.cast(h, word)
    parts = [_part(mode, x.shape[axis], h.shape[axis]) for axis in axes]
    what = Convolution(axes, [start for start, _ in parts], [size for _, size in parts], False, word)
    if x.ndim > _layout.MAX_AXES:
        return _by_transforms(library, x, h, what)
    # The filter's spectra are kept in scratch, so it should be the one with fewer members.
    if math.prod([h.shape[axis] for axis in others]) > math.prod([x.shape[axis] for axis in others]):
        x, h = h, x
    return convolve(library, x, h, what)


def correlate(
    in1: Any, in2: Any, mode: Mode = "full", method: Literal["auto", "direct", "fft"] = "auto"
) -> Array:
    """The cross-correlation of two arrays, as `scipy.signal.correlate`. Every method uses FFTs."""
    if method not in ("auto", "direct", "fft"):
        raise ValueError("Acceptable method flags are 'auto', 'direct', or 'fft'.")
    library = library_of(in1)
    x, h = library.adopt(in1), adopt_beside(library, in2, "in2")
    excess = [a - b for a, b in zip(x.shape, h.shape, strict=False)]
    if mode == "valid" and min(excess, default=0) < 0 < max(excess, default=0):
        raise ValueError(_NOT_VALID)
    if x.ndim == h.ndim == 0:
        return fftconvolve(x, library.conj(h), mode)
    # Unlike fftconvolve, SciPy gives the type of the arrays' product.
    word, wanted = _arithmetic(library, x, h), _promoted(library, x, h)
    if wanted in _types.SINGLE:
        word = "c64" if wanted in _types.COMPLEX else "f32"
    x, h = library.cast(x, word), library.cast(h, word)
    result = fftconvolve(x, library.xp.flip(library.conj(h), tuple(range(h.ndim))), mode)
    if wanted in _types.FLOATING:
        return library.cast(result, wanted)
    # The error of a convolution by FFTs is a few roundings of the product of the norms.
    size = math.prod(math.sqrt(float((array**2).sum())) for array in (x, h))
    if size > (2**20 if word == "f32" else 2**49):
        raise InputError("these integers are too large to correlate exactly by FFTs; convert them to floats")
    # Through a wide integer, so that a sum too large for its type wraps around, as a direct one does.
    whole = library.cast(library.xp.round(result), "i32" if word == "f32" else "int64")
    return whole != 0 if wanted == "bool" else library.cast(whole, wanted)


def causal_conv(u: Any, k: Any) -> Array:
    """Filters the last axis so that no output depends on a later input: y[t] = sum of k[j] * u[t - j].

    The other axes broadcast, so `u` of (batch, channels, length) takes `k` of (channels, taps). The result
    has the length of `u`. If `u` is float16 or bfloat16 so is the result, but the arithmetic is float32.
    """
    library = library_of(u)
    u, k = library.adopt(u), adopt_beside(library, k, "k")
    rank = max(u.ndim, k.ndim)
    if min(u.ndim, k.ndim) == 0:
        raise ValueError("u and k need at least one axis")
    u, k = u[(None,) * (rank - u.ndim)], k[(None,) * (rank - k.ndim)]
    if any(a != b and a != 1 and b != 1 for a, b in zip(u.shape[:-1], k.shape[:-1], strict=True)):
        raise ValueError(
            f"the leading axes of u and k do not broadcast: {tuple(u.shape)} and {tuple(k.shape)}"
        )
    word = _arithmetic(library, u, k)
    stored = library.type_of(u) if word == "f32" else word
    length = u.shape[-1]
    what = Convolution([rank - 1], [0], [length], False, stored)
    return convolve(library, library.cast(u, stored), library.cast(k[..., :length], word), what)
