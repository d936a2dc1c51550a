"""Turns the shapes and strides of arrays into those of a problem."""

import types
from collections.abc import Mapping, Sequence

import numpy as np

from fftune import _types
from fftune._arrays import Array, Layout, Library, Shape
from fftune._draft import Draft

MAX_AXES = 8
# The exact test of overlap can take exponential time, though never for slices of one array.
_MOST_OVERLAP_WORK = 10**6


def packed_strides(shape: Sequence[int]) -> Shape:
    strides, step = [], 1
    for length in shape[::-1]:
        strides.append(step)
        step *= length
    return tuple(strides[::-1])


def is_packed(shape: Shape, strides: Shape) -> bool:
    return all(n == 1 or a == b for n, a, b in zip(shape, strides, packed_strides(shape), strict=True))


def extent(shape: Shape, strides: Shape) -> tuple[int, int]:
    """The lowest element of an array and the one after its highest, counted from its first."""
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    return sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches) + 1


def _stand_in(pointer: int, layout: Layout) -> Array:
    """Its address may be a GPU's, so it must never be read or printed."""
    size = _types.BYTES[layout[2]]
    strides = tuple(size * stride for stride in layout[1])
    fields = {"data": (pointer, True), "shape": tuple(layout[0]), "strides": strides, "typestr": f"|V{size}"}
    return np.asarray(types.SimpleNamespace(__array_interface__=fields))


def overlap(one: tuple[int, Layout], other: tuple[int, Layout]) -> bool:
    """Whether the arrays at two addresses share a byte, or that is too hard to rule out."""
    try:
        return np.shares_memory(_stand_in(*one), _stand_in(*other), _MOST_OVERLAP_WORK)
    except RuntimeError:  # TooHardError, which has moved between versions of NumPy
        return True


def reshaped(shape: Shape, strides: Shape, wanted: Shape) -> Shape | None:
    """The strides of the same elements in another shape, if that takes no copy and none is negative."""
    axes = [(length, stride) for length, stride in zip(shape, strides, strict=True) if length > 1]
    result = []
    for length in reversed(wanted):
        have, stride = axes.pop() if length > 1 else (1, 1)
        while have % length:
            outer, outer_stride = axes.pop()
            if outer_stride != have * stride:
                return None
            have *= outer
        if have > length:
            axes.append((have // length, stride * length))
        result.append(stride)
    return None if any(stride < 0 for stride in result) else tuple(reversed(result))


def fits_one_problem(axes: Sequence[int], rank: int) -> bool:
    """Of a packed array. Each run of other axes after a transformed one takes an axis of the problem too."""
    runs = sum(axis + 1 < rank and axis + 1 not in axes for axis in axes)
    return len(axes) + runs <= MAX_AXES


def _merged_dims(
    order: Sequence[int], lengths: Mapping[int, int], out_shape: Shape, shape: Shape, strides: Shape
) -> tuple[list[tuple[int, int, int]], list[int]]:
    """The length and both strides of the batch and each axis of a problem, and its transformed axes."""
    out_strides = packed_strides(out_shape)
    dims = [(1, 1, 1)]
    axes: list[int] = []
    for axis in order:
        length, ostride = lengths.get(axis, out_shape[axis]), out_strides[axis]
        istride = 0 if shape[axis] == 1 else strides[axis]  # it may then be broadcast
        if axis in lengths:
            axes.append(len(dims) - 1)
        elif length == 1:
            continue
        elif not axes or axes[-1] != len(dims) - 2:
            outer, *outer_strides = dims[-1]
            if outer == 1 or outer_strides == [length * istride, length * ostride]:
                length *= dims.pop()[0]
        dims.append((length, istride, ostride))
    return dims, axes


def describe(
    library: Library, x: Array, order: Sequence[int], lengths: Mapping[int, int], out_shape: Shape
) -> tuple[Array, Draft]:
    """The shape, batch, axes and strides of a transform of `x` into a packed array.

    `order` lists the arrays' axes as the problem is to have them, and `lengths` has the full length of each
    transformed one. Also gives `x`, or a copy if no problem can say its strides.
    """
    shape, strides = library.read(x)[1][:2]
    dims, axes = _merged_dims(order, lengths, out_shape, shape, strides)
    if len(dims) - 1 > MAX_AXES or min(dim[1] for dim in dims) < 0:
        x = library.packed(x)
        dims, axes = _merged_dims(order, lengths, out_shape, shape, packed_strides(shape))
    counts, istrides, ostrides = zip(*dims, strict=True)
    return x, Draft(counts[1:], tuple(axes), counts[0], istrides, ostrides)
