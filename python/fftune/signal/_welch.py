"""Welch's estimate of a power spectrum."""

import importlib
import math
import warnings
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from fftune import _engines, _types
from fftune._arrays import Array, Library, library_of
from fftune._errors import InputError
from fftune._plan import Plan
from fftune._transform import Transform, transform

Detrend: TypeAlias = Literal["constant", "linear", False] | Callable[[Array], Array]


def _window(window: Any, nperseg: int | None, samples: int) -> Array:
    """Its values, in NumPy."""
    if getattr(window, "requires_grad", False):
        raise InputError("welch has no gradient, but the window requires one; detach it")
    if not isinstance(window, str | tuple):
        values = np.asarray(window.tolist() if hasattr(window, "tolist") else window)
        if values.ndim != 1 or not 0 < len(values) <= samples:
            raise ValueError("window must be 1-D, and no longer than the input signal")
        if nperseg is not None and nperseg != len(values):
            raise ValueError("value specified for nperseg is different from length of window")
        return values
    length = 256 if nperseg is None else int(nperseg)
    if length < 1:
        raise ValueError("nperseg must be a positive integer")
    if length > samples:
        warnings.warn(
            f"nperseg={length} is greater than the signal's length, {samples}; using that", stacklevel=3
        )
        length = samples
    if window in ("hann", "hann_periodic"):
        return np.hanning(length + 1)[:-1] if length > 1 else np.ones(1)
    return importlib.import_module("scipy.signal").get_window(window, length)


def _detrended(library: Library, frames: Array, detrend: Detrend) -> Array:
    if callable(detrend):
        return detrend(frames)
    if detrend:
        frames = frames - frames.mean(-1)[..., None]
    if detrend == "linear" and frames.shape[-1] > 1:
        times = np.arange(frames.shape[-1]) - (frames.shape[-1] - 1) / 2
        ramp = library.upload(frames, times / np.linalg.norm(times), library.type_of(frames))
        frames = frames - (frames * ramp).sum(-1)[..., None] * ramp
    return frames


def _fused_sum(library: Library, frames: Array, window: Array, what: Transform, removes_mean: bool) -> Array:
    """The sum of the frames' power spectra, in one pass over samples that stay in their own type."""
    signals, count, length = frames.shape
    word, precision = library.type_of(frames), library.type_of(window)
    words = f"{what.kind} {precision} {count}x{what.lengths[0]} axes=1 batch={signals} from={count}x{length}"
    words += f" real_output reduce=sum:{count}" + ("" if word in _types.COMPLEX else f" itype={word}")
    if not removes_mean:
        return Plan(words, load="x * window", store="norm(x)")(frames, window=window)
    levels = (
        frames.sum(-1, dtype=library.dtype(word if word in _types.COMPLEX else precision))[..., None] / length
    )
    return Plan(words, load="(x - level) * window", store="norm(x)")(frames, window=window, level=levels)


def welch(
    x: Any,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Literal["density", "spectrum"] = "density",
    axis: int = -1,
    average: Literal["mean", "median"] = "mean",
) -> tuple[Array, Array]:
    """The frequencies and the average power of overlapping segments, as `scipy.signal.welch`.

    `window` is a real array, or a name. Names other than "hann" need SciPy.
    """
    library = library_of(x)
    x = library.xp.moveaxis(library.adopt(x), axis, -1)
    word = library.type_of(x)
    precision = "f32" if _types.promoted(word, "f32") in _types.SINGLE else library.widest()
    if scaling not in ("density", "spectrum") or average not in ("mean", "median"):
        raise ValueError(
            f"scaling is density or spectrum and average mean or median, not {scaling!r}, {average!r}"
        )
    if not callable(detrend) and detrend not in ("constant", "linear", False, None):
        raise ValueError(f"detrend is 'constant', 'linear', False or a function, not {detrend!r}")
    if word in _types.LONG_DOUBLE:
        raise TypeError("fftune has no long double; convert to float64, or use scipy.signal")
    if 0 in x.shape:
        nothing = library.xp.moveaxis(library.empty(x, tuple(x.shape), precision), -1, axis)
        return nothing, nothing
    values = _window(window, nperseg, x.shape[-1])
    length = len(values)
    hop, nfft = (
        length - (length // 2 if noverlap is None else int(noverlap)),
        length if nfft is None else int(nfft),
    )
    if hop < 1:
        raise ValueError("noverlap must be less than nperseg")
    if nfft < length:
        raise ValueError("nfft must be greater than or equal to nperseg")
    if np.iscomplexobj(values):
        raise TypeError("the window must be real")

    onesided = return_onesided and word not in _types.COMPLEX
    arithmetic = precision if onesided else _types.complex_of(precision)
    is_fused = average == "mean" and detrend in ("constant", False, None) and not library.is_traced(x)
    is_fused = is_fused and _engines.runs_on_gpu(library.read(x)[1][3])
    if not (is_fused and onesided and word in _types.HALVES + _types.SMALL_INTEGERS):
        x = library.cast(x, arithmetic if is_fused or word in _types.COMPLEX else precision)
    frames = library.frames(x.reshape((-1, x.shape[-1])), length, hop)
    count = frames.shape[1]
    what = Transform("r2c" if onesided else "c2c", False, [2], [nfft], "backward")
    weights = library.upload(x, values, precision)
    if is_fused:
        power = _fused_sum(library, frames, weights, what, removes_mean=bool(detrend)) / count
    else:
        power = abs(transform(library, _detrended(library, frames, detrend), what, weights)) ** 2
        # The median of exponential variables falls short of their mean by this alternating sum.
        bias = math.fsum((-1) ** (n + 1) / n for n in range(1, count + count % 2))
        power = power.mean(1) if average == "mean" else library.median(power, 1) / bias

    frequencies = (np.fft.rfftfreq if onesided else np.fft.fftfreq)(nfft, 1 / fs)
    scale = np.full(
        len(frequencies), 1 / (fs * (values**2).sum() if scaling == "density" else values.sum() ** 2)
    )
    if onesided:
        scale[1 : (nfft + 1) // 2] *= 2
    power = power.reshape((*x.shape[:-1], len(frequencies))) * library.upload(x, scale, precision)
    return library.upload(x, frequencies, library.widest()), library.xp.moveaxis(power, -1, axis)
