"""The functions of `scipy.fft`, for arrays of PyTorch, CuPy, JAX and NumPy.

The module is also a backend: `scipy.fft.set_backend(fftune.fft)`. Signatures, types and errors are SciPy's.
`overwrite_x` allows what is never needed. `workers` is the most threads that a transform takes on the CPU;
without it their number is tuned.
"""

import contextlib
import functools
import importlib
import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, ParamSpec, TypeAlias

import numpy as np

from fftune import _cosine, _kept, _shapes, _types, _workers
from fftune._arrays import NUMPY, Array
from fftune._libraries import beside_input, library_of
from fftune._transform import OPPOSITE_NORM, Rows, Shortcuts, Transform, transform

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Integers: TypeAlias = int | Sequence[int] | None
_Arguments = ParamSpec("_Arguments")

_TRANSFORMS = [
    *("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"),
    *("fft2", "ifft2", "rfft2", "irfft2", "hfft2", "ihfft2"),
    *("fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn"),
    *("dct", "idct", "dst", "idst", "dctn", "idctn", "dstn", "idstn"),
]
_PLAIN = (type(None), int, tuple, list)
_LEFT_TO_SCIPY = (
    *("fht", "ifht", "fhtoffset"),
    *("set_backend", "skip_backend", "set_global_backend", "register_backend", "get_workers"),
)


def _explains_dim(function: Callable[_Arguments, Array]) -> Callable[_Arguments, Array]:
    own = "axis" if "axis" in inspect.signature(function).parameters else "axes"
    message = (
        f"fftune.fft.{function.__name__} takes SciPy's {own}=, and not PyTorch's dim=; "
        "or keep torch.fft, and call fftune.torch.enable() once"
    )

    @functools.wraps(function)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Array:
        if "dim" in kwargs:
            raise TypeError(message)
        return function(*args, **kwargs)

    # torch.compile allows only a few graphs for one piece of code.
    call.__code__ = call.__code__.replace(co_name=function.__name__)  # type: ignore[attr-defined]
    return call


def _one_axis(x: Array, n: Any, axis: Any, halved: bool) -> tuple[list[int], list[int]]:
    """The axis and its length, each in a list."""
    axis = _shapes.integer(axis, "axis")
    if not -x.ndim <= axis < x.ndim:
        raise IndexError(f"axis {axis} is out of range for an array of {x.ndim} dimensions")
    if n is None:
        n = 2 * (x.shape[axis] - 1) if halved else x.shape[axis]
    return [axis % x.ndim], [_shapes.integer(n, "n")]


def _many_axes(x: Array, s: Integers, axes: Integers, halved: bool) -> tuple[list[int], list[int]]:
    axes, lengths = _shapes.axes_and_lengths(x.shape, s, axes)
    if halved and axes and s is None:
        # SciPy takes a single bin for a single sample here, though it refuses one in irfft and hfft.
        lengths[-1] = 1 if lengths[-1] == 1 else 2 * (lengths[-1] - 1)
    return axes, lengths


def _kind(family: str, number: Any) -> str:
    number = operator.index(number)
    if not 1 <= number <= 4:
        raise ValueError(f"invalid {family.upper()} type {number}, should be 1, 2, 3 or 4")
    return family + "1234"[number - 1]


def _call(
    kind: str,
    inverse: bool,
    choose: Callable[..., tuple[list[int], list[int]]],
    x: Any,
    s: Any,
    axes: Any,
    norm: Norm,
    workers: int | None,
    plan: None,
    orthogonalize: bool | None = None,
) -> Array:
    if plan is not None:
        raise NotImplementedError("these functions take no precomputed plan; to hold one, use fftune.Plan")
    threads = 0 if workers is None else _workers.count(workers)
    library = library_of(x)
    shortcuts = None
    if type(s) in _PLAIN and type(axes) in _PLAIN and (seen := library.glance(x)):
        # As text, since lists cannot be keys, and (4.0,) must not pass for (4,).
        is_one_axis = type(axes) is int and (s is None or type(s) is int)
        sizes = (s, axes) if is_one_axis else repr((s, axes))
        threads = threads or _workers.default.get()
        shortcut = kind, inverse, choose, sizes, norm, orthogonalize, threads, seen[1], library
        if call := _kept.shortcuts.get(shortcut):
            return call.run(x, seen[0])
        rows_key = None
        if is_one_axis and choose is _one_axis and x.ndim:
            shape, _, *form = layout = library.read(x)[1]
            length = shape[-1] if s is None else shape[-1] < s  # padding may change how they are transformed
            rows_key = Rows, shortcut[:-2], library, len(shape), length, *form
            if (rows := _kept.shortcuts.get(rows_key)) and (call := rows.call(library, layout)):
                _kept.remember(shortcut, call.engine, call)
                return call.run(x, seen[0])
        shortcuts = Shortcuts(shortcut, rows_key)
    return _checked(x, kind, inverse, choose, s, axes, norm, threads, orthogonalize, shortcuts)


@beside_input
def _checked(
    x: Any,
    kind: str,
    inverse: bool,
    choose: Callable[..., tuple[list[int], list[int]]],
    s: Any,
    axes: Any,
    norm: Norm,
    threads: int,
    orthogonalize: bool | None,
    shortcuts: Shortcuts | None,
) -> Array:
    library = library_of(x)
    x = library.adopt(x)
    if kind == "r2c" and library.type_of(x) in _types.COMPLEX:
        raise TypeError("x must be a real sequence")
    axes, lengths = choose(x, s, axes, kind == "c2r")
    if any(length < 1 for length in lengths):
        raise ValueError(f"invalid number of data points ({', '.join(map(str, lengths))}) specified")
    if kind == "dct1" and any(length == 1 for length in lengths):
        raise ValueError("a DCT of type 1 needs at least 2 points on every transformed axis")
    if not axes and kind in ("r2c", "c2r"):
        raise ValueError("at least 1 axis must be transformed")
    if not axes:
        return x
    if norm is not None and norm not in OPPOSITE_NORM:
        raise ValueError(f'Invalid norm value {norm!r}, should be "backward", "ortho" or "forward"')
    what = Transform(kind, inverse, axes, lengths, norm or "backward", threads)
    if orthogonalize is not None:
        if isinstance(orthogonalize, str):
            raise TypeError(f"orthogonalize is True, False or None, not {orthogonalize!r}")
        planned, factor = _cosine.norm_and_factor(kind, inverse, lengths, what.norm, bool(orthogonalize))
        if factor is not None:
            return transform(library, x, what._replace(norm=planned)) * factor
    return transform(library, x, what, shortcuts)


@_explains_dim
def fft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The discrete Fourier transform, along one axis. `n` cuts or pads the input."""
    return _call("c2c", False, _one_axis, x, n, axis, norm, workers, plan)


@_explains_dim
def ifft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The inverse discrete Fourier transform, along one axis. `n` cuts or pads the input."""
    return _call("c2c", True, _one_axis, x, n, axis, norm, workers, plan)


@_explains_dim
def rfft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The transform of real input, along one axis. It gives the non-negative frequencies."""
    return _call("r2c", False, _one_axis, x, n, axis, norm, workers, plan)


@_explains_dim
def irfft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The inverse of `rfft`, along one axis. `n` is the size of the result."""
    return _call("c2r", True, _one_axis, x, n, axis, norm, workers, plan)


@_explains_dim
def hfft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The real transform of Hermitian input, along one axis. `n` is the size of the result."""
    return _call("c2r", False, _one_axis, x, n, axis, norm, workers, plan)


@_explains_dim
def ihfft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The inverse of `hfft`, along one axis. It gives the non-negative frequencies."""
    return _call("r2c", True, _one_axis, x, n, axis, norm, workers, plan)


@_explains_dim
def fft2(
    x: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The discrete Fourier transform, over two axes. `s` cuts or pads the input."""
    return _call("c2c", False, _many_axes, x, s, axes, norm, workers, plan)


@_explains_dim
def ifft2(
    x: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The inverse discrete Fourier transform, over two axes. `s` cuts or pads the input."""
    return _call("c2c", True, _many_axes, x, s, axes, norm, workers, plan)


@_explains_dim
def rfft2(
    x: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The transform of real input, over two axes. The last of them is halved."""
    return _call("r2c", False, _many_axes, x, s, axes, norm, workers, plan)


@_explains_dim
def irfft2(
    x: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The inverse of `rfft2`, over two axes. `s` is the size of the result."""
    return _call("c2r", True, _many_axes, x, s, axes, norm, workers, plan)


@_explains_dim
def hfft2(
    x: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The real transform of Hermitian input, over two axes. `s` is the size of the result."""
    return _call("c2r", False, _many_axes, x, s, axes, norm, workers, plan)


@_explains_dim
def ihfft2(
    x: Any,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The inverse of `hfft2`, over two axes. The last of them is halved."""
    return _call("r2c", True, _many_axes, x, s, axes, norm, workers, plan)


@_explains_dim
def fftn(
    x: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The discrete Fourier transform, over any axes, by default all. `s` cuts or pads the input."""
    return _call("c2c", False, _many_axes, x, s, axes, norm, workers, plan)


@_explains_dim
def ifftn(
    x: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The inverse discrete Fourier transform, over any axes, by default all. `s` cuts or pads the input."""
    return _call("c2c", True, _many_axes, x, s, axes, norm, workers, plan)


@_explains_dim
def rfftn(
    x: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The transform of real input, over any axes, by default all. The last of them is halved."""
    return _call("r2c", False, _many_axes, x, s, axes, norm, workers, plan)


@_explains_dim
def irfftn(
    x: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The inverse of `rfftn`, over any axes, by default all. `s` is the size of the result."""
    return _call("c2r", True, _many_axes, x, s, axes, norm, workers, plan)


@_explains_dim
def hfftn(
    x: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The real transform of Hermitian input, over any axes, by default all. `s` is the size of the result."""
    return _call("c2r", False, _many_axes, x, s, axes, norm, workers, plan)


@_explains_dim
def ihfftn(
    x: Any,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
) -> Array:
    """The inverse of `hfftn`, over any axes, by default all. The last of them is halved."""
    return _call("r2c", True, _many_axes, x, s, axes, norm, workers, plan)


@_explains_dim
def dct(
    x: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The cosine transform of type 1 to 4, along one axis. `n` cuts or pads the input."""
    return _call(_kind("dct", type), False, _one_axis, x, n, axis, norm, workers, None, orthogonalize)


@_explains_dim
def idct(
    x: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dct`, along one axis. `n` cuts or pads the input."""
    return _call(_kind("dct", type), True, _one_axis, x, n, axis, norm, workers, None, orthogonalize)


@_explains_dim
def dst(
    x: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The sine transform of type 1 to 4, along one axis. `n` cuts or pads the input."""
    return _call(_kind("dst", type), False, _one_axis, x, n, axis, norm, workers, None, orthogonalize)


@_explains_dim
def idst(
    x: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dst`, along one axis. `n` cuts or pads the input."""
    return _call(_kind("dst", type), True, _one_axis, x, n, axis, norm, workers, None, orthogonalize)


@_explains_dim
def dctn(
    x: Any,
    type: int = 2,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """The cosine transform of type 1 to 4, over any axes, by default all. `s` cuts or pads the input."""
    return _call(_kind("dct", type), False, _many_axes, x, s, axes, norm, workers, None, orthogonalize)


@_explains_dim
def idctn(
    x: Any,
    type: int = 2,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dctn`, over any axes, by default all. `s` cuts or pads the input."""
    return _call(_kind("dct", type), True, _many_axes, x, s, axes, norm, workers, None, orthogonalize)


@_explains_dim
def dstn(
    x: Any,
    type: int = 2,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The sine transform of type 1 to 4, over any axes, by default all. `s` cuts or pads the input."""
    return _call(_kind("dst", type), False, _many_axes, x, s, axes, norm, workers, None, orthogonalize)


@_explains_dim
def idstn(
    x: Any,
    type: int = 2,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dstn`, over any axes, by default all. `s` cuts or pads the input."""
    return _call(_kind("dst", type), True, _many_axes, x, s, axes, norm, workers, None, orthogonalize)


def _shift(x: Any, axes: Integers, sign: int) -> Array:
    library = library_of(x)
    if library is NUMPY:
        x = np.asarray(x)  # of any type, such as labels
    axes = tuple(range(x.ndim) if axes is None else _shapes.integers(axes, "axes"))
    return library.xp.roll(x, tuple(sign * (x.shape[axis] // 2) for axis in axes), axes) if axes else x


@_explains_dim
@beside_input
def fftshift(x: Any, axes: Integers = None) -> Array:
    """Moves the zero frequency to the centre. In a `fftune.Plan`, `shift=out` does so without a copy."""
    return _shift(x, axes, 1)


@_explains_dim
@beside_input
def ifftshift(x: Any, axes: Integers = None) -> Array:
    """The inverse of `fftshift`."""
    return _shift(x, axes, -1)


def _frequencies(name: str, n: int, d: float, xp: Any, device: Any) -> Array:
    xp = np if xp is None else xp
    if not hasattr(getattr(xp, "fft", None), name):
        raise TypeError(f"xp is a module of arrays, such as numpy, torch, cupy or jax.numpy, not {xp!r}")
    function = getattr(xp.fft, name)
    if xp is np and device not in (None, "cpu"):
        raise ValueError(f"NumPy has no device {device!r}; name the library that has it with xp=")
    if xp is np or device is None:
        return function(n, d=d)
    if xp.__name__ == "cupy":
        with xp.cuda.Device(int(device)):
            return function(n, d=d)
    return function(n, d=d, device=device)


def fftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Array:
    """The frequency of each bin of `fft`, for samples `d` apart, as an array of the module `xp`."""
    return _frequencies("fftfreq", n, d, xp, device)


def rfftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Array:
    """The same for `rfft`."""
    return _frequencies("rfftfreq", n, d, xp, device)


@functools.lru_cache
def _smooth_lengths(limit: int, real: bool) -> list[int]:
    lengths = [1]
    for prime in (2, 3, 5) if real else (2, 3, 5, 7, 11):
        for length in lengths:  # which grows meanwhile
            if length * prime <= limit:
                lengths.append(length * prime)  # noqa: B909
    return lengths


def _lengths_around(target: int, real: bool) -> list[int]:
    if operator.index(target) < 0:
        raise ValueError("the target length must not be negative")
    if target > 1 << 60:
        raise ValueError(f"the target length is too large to perform an FFT: {target}")
    return [0, *_smooth_lengths(1 << int(target).bit_length(), bool(real))]


def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from `target` on with no prime factor above 11, or 5 if `real`."""
    return min(length for length in _lengths_around(target, real) if length >= target)


def prev_fast_len(target: int, real: bool = False) -> int:
    """The greatest such length up to `target`."""
    return max(length for length in _lengths_around(target, real) if length <= target)


@contextlib.contextmanager
def set_workers(workers: int) -> Iterator[None]:
    """Within it, the default of `workers` on this thread, for `fftune.signal` and SciPy too. Needs SciPy."""
    with importlib.import_module("scipy.fft").set_workers(workers):
        token = _workers.default.set(_workers.count(workers))
        try:
            yield
        finally:
            _workers.default.reset(token)


def __getattr__(name: str) -> Any:
    if name not in _LEFT_TO_SCIPY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("scipy.fft"), name)


__ua_domain__ = "numpy.scipy.fft"


def __ua_function__(method: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """SciPy's way in. What this declines goes to its next backend, by default its own."""
    if method.__name__ not in _TRANSFORMS or not (args or "x" in kwargs):
        return NotImplemented
    x = args[0] if args else kwargs["x"]
    library = library_of(x)
    if library.type_of(library.adopt(x)) in _types.LONG_DOUBLE:
        return NotImplemented
    # A program that calls SciPy has chosen its threads there, and by default has one.
    token = _workers.default.set(importlib.import_module("scipy.fft").get_workers())
    try:
        return globals()[method.__name__](*args, **kwargs)
    finally:
        _workers.default.reset(token)
