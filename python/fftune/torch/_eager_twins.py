"""For each of PyTorch's functions, the ones of ours that may give the same result for the same arguments."""

import itertools
import math
import numbers
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import torch

from fftune import _types, fft, signal
from fftune._arrays import Array
from fftune._draft import Draft
from fftune._plan import DraftPlan
from fftune._transform import Transform
from fftune.torch._operators import TORCH

Function: TypeAlias = Callable[..., Array]

_FAMILIES = {"fft": "c2c", "ifft": "c2c", "rfft": "r2c", "irfft": "c2r", "hfft": "c2r", "ihfft": "r2c"}
_SHIFTS = {"fftshift": 1, "ifftshift": -1}
_MOST_CORNERS = 16
_HALVES = torch.float16, torch.complex32
# Of a longer c2r, the rounding of halves would hide what cuFFT does with the first and last bins.
_LONGEST_HALF_C2R = 4096


def builtins() -> dict[str, Function]:
    """`torch.stft` is a Python function, which pads and then calls this one."""
    names = [*(family + suffix for family in _FAMILIES for suffix in ("", "2", "n")), *_SHIFTS]
    return {
        "stft": torch._VF.stft,
        "istft": torch.istft,
        **{name: getattr(torch.fft, name) for name in names},
    }


def transform_of(name: str, result: Array, *args: Any, **kwargs: Any) -> Transform | None:
    """Given a call that PyTorch took, and its result. None for the functions that are no single transform.

    Raises TypeError for arguments that we do not serve.
    """
    if result.requires_grad and (name in _SHIFTS or result.dtype in _HALVES):
        raise TypeError("it needs a gradient")
    family = name.rstrip("2n")
    if family not in _FAMILIES:
        return None
    x, s, dim, norm = {"": _one_axis, "2": _two_axes, "n": _any_axes}[name.removeprefix(family)](
        *args, **kwargs
    )
    kind, axes = _FAMILIES[family], _axes(x, dim)
    lengths = [result.shape[axis] for axis in axes]
    if kind == "r2c":
        lengths[-1] = x.shape[axes[-1]] if s is None or s[-1] == -1 else int(s[-1])
    return Transform(kind, family.startswith("i"), axes, lengths, norm or "backward")


def twins(name: str, result: Array, *args: Any, **kwargs: Any) -> list[Function]:
    """Likewise. They serve only calls of the same form. Only those of frames have gradients of their own."""
    if what := transform_of(name, result, *args, **kwargs):
        return _of_transform(name.rstrip("2n"), what, result, args[0])
    if name in _SHIFTS:
        return [_shift(_SHIFTS[name], result, *args, **kwargs)]
    return [_stft] if name == "stft" else [signal.istft, _crossed_istft]


def _axes(x: Array, dim: Any) -> list[int]:
    axes = [dim] if isinstance(dim, numbers.Integral) else dim
    if not x.ndim or not len(axes):
        raise TypeError("there are no axes")
    return [int(axis) % x.ndim for axis in axes]


def _shift(sign: int, result: Array, input: Array, dim: Any = None) -> Function:
    """In one pass, where PyTorch takes one for each axis. Each corner is copied to the opposite one."""
    axes = _axes(input, range(input.ndim) if dim is None else dim)
    pieces = []
    for axis, length in enumerate(input.shape):
        by = sign * (length // 2) * axes.count(axis) % max(length, 1)
        # The length of each, and where it starts in the input and in the result.
        pieces.append([(length - by, 0, by), (by, length - by, 0)] if by else [(length, 0, 0)])
    if math.prod(map(len, pieces)) > _MOST_CORNERS:
        raise TypeError("there are too many axes")
    shape, reading, writing = result.shape, input.stride(), result.stride()
    corners = []
    for corner in itertools.product(*pieces):
        lengths, sources, targets = zip(*corner, strict=True)
        corners.append(
            (lengths, sum(map(operator.mul, sources, reading)), sum(map(operator.mul, targets, writing)))
        )

    def shifted(x: Array, *_: Any, **__: Any) -> Array:
        out, start = x.new_empty_strided(shape, writing), x.storage_offset()
        for lengths, source, target in corners:
            out.as_strided(lengths, writing, target).copy_(x.as_strided(lengths, reading, start + source))
        return out

    return shifted


def _stft(input: Array, *args: Any, **kwargs: Any) -> Array:
    names = "n_fft", "hop_length", "win_length", "window", "normalized", "onesided", "return_complex"
    given = dict(zip((*names, "align_to_window"), args, strict=False), **kwargs)
    is_complex = given.pop("return_complex", None) is not False
    spectra = signal.stft(input, center=False, **given)
    spectra = spectra._base.transpose_(-1, -2) if spectra._is_view() else spectra
    return spectra if is_complex else torch.view_as_real(spectra)


def _restored(x: Array, order: Sequence[int]) -> Array:
    """Undoes `permute(order)` in place. PyTorch's results are no views, which `detach_` would refuse."""
    order = list(order)
    for axis in range(x.ndim):
        if (other := order.index(axis)) != axis:
            x.transpose_(axis, other)
            order[other] = order[axis]
            order[axis] = axis
    return x


def _one_axis(input: Array, n: Any = None, dim: Any = -1, norm: Any = None) -> tuple[Any, ...]:
    return input, None if n is None else [n], [dim], norm


def _two_axes(input: Array, s: Any = None, dim: Any = (-2, -1), norm: Any = None) -> tuple[Any, ...]:
    return input, s, dim, norm


def _any_axes(input: Array, s: Any = None, dim: Any = None, norm: Any = None) -> tuple[Any, ...]:
    return input, s, range(-(input.ndim if s is None else len(s)), 0) if dim is None else dim, norm


def order_of(result: Array) -> list[int]:
    """Our results are packed. With the axes in this order, so is PyTorch's."""
    order = list(range(result.ndim))
    return order if result.is_contiguous() else sorted(order, key=lambda axis: -result.stride(axis))


def permuted(order: Sequence[int], packed: Function) -> Function:
    """A twin that shows `packed` the axes in this order."""
    if list(order) == sorted(order):
        return lambda x, *_, **__: packed(x)
    return lambda x, *_, **__: _restored(packed(x.permute(order)), order)


def _of_transform(family: str, what: Transform, result: Array, x: Array) -> list[Function]:
    order = order_of(result)
    what = what._replace(axes=[order.index(axis) for axis in what.axes])
    is_whole = what.shape_of("input", shape := tuple(x.shape[axis] for axis in order)) == shape
    is_last = what.axes == list(range(x.ndim - len(what.axes), x.ndim))
    ours: list[Function]
    if what.kind == "c2c" and x.dtype in (torch.float32, torch.float64):
        ours = [lambda x: what.compute(TORCH, TORCH.adopt(x))]  # fftune.fft would make a complex copy
    elif x.dtype not in _HALVES:
        ours = [partial(getattr(fft, family + "n"), s=what.lengths, axes=what.axes, norm=what.norm)]
    elif what.kind == "c2r" and what.lengths[-1] > _LONGEST_HALF_C2R:
        raise TypeError("the rounding of halves would hide a difference")
    else:
        ours = [in_halves(family, what.lengths, what.norm)]
    if family == "irfft" and what.lengths[-1] % 2 == 0 and is_whole and is_last:
        ours.append(partial(_crossed, _crossed_plan(what, TORCH.type_of(x))))
    return [permuted(order, packed) for packed in ours]


def in_halves(family: str, lengths: Sequence[int], norm: str | None) -> Function:
    """Along the last axes, neither cut nor padded. Halves are stored, as by cuFFT, but not computed with."""
    direction = "inverse" if family.startswith("i") else "forward"
    draft = Draft(tuple(lengths), batch=None, kind=_FAMILIES[family], direction=direction)
    return DraftPlan(draft._replace(norm=norm or "backward", itype="f16", otype="f16"))


# cuFFT runs some c2r as a complex transform of half the length. The imaginary parts of the first and the last
# bin, which we ignore, then each go to the other's real part. PyTorch's gradient knows nothing of that.


def _crossed_plan(what: Transform, word: str) -> DraftPlan:
    """Such a c2r along the last axes."""
    stored = "f16" if word == "cf16" else None
    bin_index, last = f"i{len(what.lengths) - 1}", what.lengths[-1] // 2
    other = f"{bin_index} == 0 ? last : {bin_index} == {last} ? first : complex(0, 0)"
    draft = Draft(tuple(what.lengths), batch=None, kind="c2r", direction="inverse", norm=what.norm)
    draft = draft._replace(precision=_types.real_of(word), itype=stored, otype=stored)
    return DraftPlan(draft._replace(load=f"x + complex(0, 1) * ({other})"))


def _crossed(plan: DraftPlan, x: Array) -> Array:
    x, word = TORCH.adopt(x), _types.complex_of(TORCH.type_of(x))
    first, last = (TORCH.packed(TORCH.cast(end, word)) for end in (x[..., :1], x[..., -1:]))
    return plan(x, first=first, last=last)


def _crossed_istft(input: Array, *args: Any, **kwargs: Any) -> Array:
    changed, given = input.clone(), input.detach()
    for place, other in ((0, -1), (-1, 0)):
        changed[..., place, :].add_(given[..., other, :], alpha=1j)
    return signal.istft(changed, *args, **kwargs)
