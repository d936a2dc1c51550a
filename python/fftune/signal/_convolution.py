"""Linear convolution and correlation."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from fftune import _layout, _shapes, _steps, _types, fft
from fftune._arrays import NUMPY, Array, Library
from fftune._convolve import Convolution, causal_at_once
from fftune._errors import InputError
from fftune._libraries import adopt_beside, adopt_numbers, beside_input, library_of
from fftune.signal import _direct

Mode: TypeAlias = Literal["full", "same", "valid"]

_NOT_VALID = "For 'valid' mode, one must be at least as large as the other in every dimension"


def _adopt_pair(in1: Any, in2: Any, mode: Mode) -> tuple[Library, Array, Array]:
    library = library_of(in1)
    x, h = library.adopt(in1), adopt_beside(library, in2, "in2")
    if x.ndim != h.ndim:
        raise ValueError("in1 and in2 should have the same dimensionality")
    if mode not in ("full", "same", "valid"):
        raise ValueError("acceptable mode flags are 'valid', 'same', or 'full'")
    return library, x, h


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
    return {"f64": "f32", "c128": "c64", "i64": "i32"}.get(word, word)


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


def _convolved(in1: Any, in2: Any, mode: Mode, axes: int | Sequence[int] | None, in_blocks: bool) -> Array:
    library, x, h = _adopt_pair(in1, in2, mode)
    word = _arithmetic(library, x, h)
    if x.ndim == 0:
        return _product(library, x, h)
    if 0 in x.shape or 0 in h.shape:
        # Made of both arrays, so that they get gradients.
        nothing = _product(library, x.reshape(-1)[:0], h.reshape(-1)[:0])
        return library.cast(nothing.real, library.widest())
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
    # The filter's spectra are kept in scratch, so it should have fewer members. Blocks need a short one too.
    counted = range(x.ndim) if in_blocks else others
    if math.prod([h.shape[axis] for axis in counted]) > math.prod([x.shape[axis] for axis in counted]):
        x, h = h, x
    return _steps.apply(library, what, x, h)


@beside_input
def fftconvolve(in1: Any, in2: Any, mode: Mode = "full", axes: int | Sequence[int] | None = None) -> Array:
    """The linear convolution of two arrays of one rank, as `scipy.signal.fftconvolve`.

    "same" gives the centre at the size of `in1`, and "valid" the part that no padding reaches. Axes other
    than `axes` broadcast.
    """
    return _convolved(in1, in2, mode, axes, False)


@beside_input
def oaconvolve(in1: Any, in2: Any, mode: Mode = "full", axes: int | Sequence[int] | None = None) -> Array:
    """The same convolution for arrays of very different sizes, as `scipy.signal.oaconvolve`.

    The smaller array is the filter, whichever comes first. As in `fftconvolve`, a GPU cuts the other into
    blocks if tuning finds that faster, or if the whole transform exceeds the budget. Otherwise, and always
    on the CPU, it is one transform, which must fit the budget, and a NaN may reach every result.
    """
    return _convolved(in1, in2, mode, axes, True)


def _sums_are_expected(first: Sequence[int], second: Sequence[int], mode: Mode) -> bool:
    """True wherever SciPy's "auto" sums directly, since programs rely on that for a NaN or a huge sample."""
    products = math.prod(first) * math.prod(second)
    if mode == "valid":
        kept = [abs(a - b) + 1 for a, b in zip(first, second, strict=True)]
        products = min(math.prod(first), math.prod(second)) * math.prod(kept)
    points = math.prod([a + b - 1 for a, b in zip(first, second, strict=True)])
    always, per_step = (6e6, 25) if len(first) == 1 else (7e3, 0.3)
    return products <= always or products <= always + per_step * points * math.log2(points)


def _mirrored(library: Library, h: Array) -> Array:
    """Convolving with this is correlating with `h`."""
    return library.xp.flip(library.conj(h), tuple(range(h.ndim)))


def _correlate_by_sums(library: Library, x: Array, h: Array, mode: Mode, wanted: str) -> Array:
    if wanted in _types.SINGLE:
        word = "c64" if wanted in _types.COMPLEX else "f32"
    elif wanted in (*_types.FLOATING, *_types.LONG_DOUBLE):
        word = wanted
    else:
        word = "i64" if library.widest() == "f64" else "i32"
    x, h = library.cast(x, word), _mirrored(library, library.cast(h, word))
    parts = [_part(mode, a, b) for a, b in zip(x.shape, h.shape, strict=True)]
    is_larger = math.prod(h.shape) > math.prod(x.shape)
    if is_larger and mode != "same":
        x, h = h, x
    # SciPy multiplies the padding too, except where it leaves the work to NumPy.
    if x.ndim == 1 and x.shape[0] >= h.shape[0]:
        return _direct.convolve_vectors(library, x, h, parts[0])
    return _direct.convolve_padded(library, x, h, parts)


def _correlate_by_ffts(library: Library, x: Array, h: Array, mode: Mode, wanted: str) -> Array | None:
    """None for integers that might not come out exactly."""
    word = _arithmetic(library, x, h)
    if wanted in _types.SINGLE:
        word = "c64" if wanted in _types.COMPLEX else "f32"
    x, h = library.cast(x, word), _mirrored(library, library.cast(h, word))
    if wanted in _types.FLOATING:
        result = fftconvolve(x, h, mode)
        if library is NUMPY and not np.isfinite(result.flat[0]):
            message = "Use of fft convolution on a NaN or an infinity spoils all results; try method='direct'"
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return result
    if not (library.has_values(x) and library.has_values(h)):
        return None
    # The error of a convolution by FFTs is a few roundings of the product of the norms.
    size = math.prod(math.sqrt(float((array**2).sum())) for array in (x, h))
    if size > (2**20 if word == "f32" else 2**49):
        return None
    return library.cast(library.xp.round(fftconvolve(x, h, mode)), "i32" if word == "f32" else "i64")


@beside_input
def correlate(
    in1: Any, in2: Any, mode: Mode = "full", method: Literal["auto", "direct", "fft"] = "auto"
) -> Array:
    """The cross-correlation of two arrays, as `scipy.signal.correlate`.

    "direct" sums the products, so a NaN or a huge sample reaches only the results that it is a term of.
    "auto" does so wherever SciPy does: for few taps, small arrays and large integers. On a GPU, "fft" is
    much faster for a long signal even then.
    """
    if method not in ("auto", "direct", "fft"):
        raise ValueError("Acceptable method flags are 'auto', 'direct', or 'fft'.")
    if any(
        library_of(array) is NUMPY and np.asarray(array).dtype.kind not in "biufc" for array in (in1, in2)
    ):
        raise TypeError("correlate takes arrays of numbers, and none of objects or text")
    library, x, h = _adopt_pair(in1, in2, mode)
    if x.ndim == 0:
        return _product(library, x, library.conj(h))
    if 0 in x.shape or 0 in h.shape:
        raise ValueError("in1 and in2 cannot be empty")
    excess = [a - b for a, b in zip(x.shape, h.shape, strict=True)]
    if mode == "valid" and min(excess) < 0 < max(excess):
        raise ValueError(_NOT_VALID)

    # Unlike fftconvolve, SciPy gives the type of the arrays' product.
    wanted, result = _promoted(library, x, h), None
    has_plans = wanted not in _types.LONG_DOUBLE
    if method == "fft" or (method == "auto" and has_plans and not _sums_are_expected(x.shape, h.shape, mode)):
        result = _correlate_by_ffts(library, x, h, mode, wanted)
    if result is None and method == "fft":
        raise InputError(
            "these integers are too large to correlate exactly by FFTs, or their size is unknown, "
            "as under a compiler, vmap or a capture; use method='direct'"
        )
    if result is None:
        result = _correlate_by_sums(library, x, h, mode, wanted)
    # Integers come in a wide type, so that a sum too large for their own wraps around, as in SciPy.
    return result != 0 if wanted == "bool" else library.cast(result, wanted)


@beside_input
def causal_conv(u: Any, k: Any) -> Array:
    """Filters the last axis by FFTs: y[t] = sum of k[j] * u[t - j], over j from 0 to t.

    As in any convolution by FFTs, rounding errors follow the size of the whole row, later samples included,
    and a NaN or an infinity spoils the whole row.

    The other axes broadcast, so `u` of (batch, channels, length) takes `k` of (channels, taps). The result
    has the length of `u`. If `u` is float16 or bfloat16 so is the result, but the arithmetic is float32.
    """
    library = library_of(u)
    if (result := causal_at_once(library, u, k)) is not None:
        return result
    u, k = adopt_numbers(library, u, "u"), adopt_numbers(library, k, "k")
    rank = max(u.ndim, k.ndim)
    if min(u.ndim, k.ndim) == 0:
        raise ValueError("u and k need at least one axis")
    if u.ndim != k.ndim:
        u, k = u[(None,) * (rank - u.ndim)], k[(None,) * (rank - k.ndim)]
    if any(a != b and a != 1 and b != 1 for a, b in zip(u.shape[:-1], k.shape[:-1], strict=True)):
        raise ValueError(
            f"the leading axes of u and k do not broadcast: {tuple(u.shape)} and {tuple(k.shape)}"
        )
    word = _arithmetic(library, u, k)
    stored = library.type_of(u) if word == "f32" else word
    length = u.shape[-1]
    what = Convolution([rank - 1], [0], [length], False, stored)
    return _steps.apply(library, what, library.cast(u, stored), library.cast(k[..., :length], word))
