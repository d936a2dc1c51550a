"""Downsampling by cropping a spectrum."""

import math
from collections.abc import Sequence
from typing import Any

from fftune import _layout, _shapes, _types
from fftune._arrays import Array, beside_input, library_of
from fftune._plan import Plan
from fftune._transform import OPPOSITE_NORM


@beside_input
def fourier_crop(x: Any, shape: int | Sequence[int], norm: str = "forward") -> Array:
    """Resamples the last axes, up to eight, to a smaller `shape` by keeping their lowest frequencies.

    Of m frequencies on an axis, m // 2 are negative. Both transforms are scaled by `norm`: "forward" keeps
    the mean, "backward" the sum, as binning does, and "ortho" the energy of what is kept. Integers of up to
    16 bits and halves are read as they are, and give float32.
    """
    library = library_of(x)
    x = library.adopt(x)
    small = _shapes.integers(shape, "shape")
    if not 0 < len(small) <= min(x.ndim, _layout.MAX_AXES):
        raise ValueError(f"shape needs from 1 to 8 lengths, and no more than the input's {x.ndim} axes")
    leading, large = tuple(x.shape[: -len(small)]), tuple(x.shape[-len(small) :])
    if any(not 0 < new <= old for new, old in zip(small, large, strict=True)):
        raise ValueError(f"cannot crop {large} to {tuple(small)}: each length is from 1 up to the input's")
    if norm not in OPPOSITE_NORM:
        raise ValueError(f"norm is 'backward', 'ortho' or 'forward', not {norm!r}")

    word = library.type_of(x)
    if word in _types.LONG_DOUBLE:
        raise TypeError("fftune has no long double; convert to float64")
    if word == "cf16":
        word = "c64"
    elif word not in (*_types.FLOATING, *_types.SMALL_INTEGERS):
        word = library.widest()
    x = library.cast(x, word)
    precision = "f64" if word in ("f64", "c128") else "f32"
    if 0 in leading:
        return library.empty(x, (*leading, *small), word if word in _types.COMPLEX else precision)
    if word in _types.COMPLEX:
        there, back, bins = "c2c", "c2c inverse", small
    else:
        there, back, bins = f"r2c itype={word}", "c2r", [*small[:-1], small[-1] // 2 + 1]
    common = f"{precision} batch={math.prod(leading)} norm={norm}"
    spectrum = Plan(f"{there} {_layout.joined(large)} to={_layout.joined(bins)} {common}")(x)
    return Plan(f"{back} {_layout.joined(small)} {common}")(spectrum)
