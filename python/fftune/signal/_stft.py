"""The short-time Fourier transform and its inverse, as in PyTorch."""

from typing import Any

from fftune import _shapes, _types
from fftune._arrays import Array, Library
from fftune._libraries import adopt_numbers, beside_input, library_of
from fftune._transform import Transform, fit, transform


def _pad_last(library: Library, x: Array, before: int, after: int, mode: str = "constant") -> Array:
    return library.pad(x, [(0, 0)] * (x.ndim - 1) + [(before, after)], mode) if before or after else x


def _hop_and_window(
    library: Library, like: Array, n_fft: int, hop_length: int | None, win_length: int | None, window: Any
) -> tuple[int, Array]:
    """The window is centred in `n_fft` samples. Its precision is the higher of its own and that of `like`."""
    hop = _shapes.integer(n_fft // 4 if hop_length is None else hop_length)
    win_length = _shapes.integer(n_fft if win_length is None else win_length)
    if hop < 1 or not 0 < win_length <= n_fft:
        raise ValueError(
            f"expected hop_length > 0 and 0 < win_length <= n_fft, not {hop}, {win_length}, {n_fft}"
        )
    word = _types.real_of(library.type_of(like))
    if window is None:
        window = library.zeros(like, (win_length,), word) + 1
    window = adopt_numbers(library, window, "the window")
    if tuple(window.shape) != (win_length,):
        raise ValueError(f"the window has the shape {tuple(window.shape)}, but win_length is {win_length}")
    own = library.type_of(window)
    if own in _types.LONG_DOUBLE:
        raise TypeError("fftune has no long double; convert the window to float64")
    window = library.cast(window, _types.promoted(word, own) if own in _types.FLOATING else word)
    before = (n_fft - win_length) // 2
    return hop, _pad_last(library, window, before, n_fft - win_length - before)


@beside_input
def stft(
    input: Any,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Any = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Array:
    """The spectra of overlapping frames of the last axis, as `torch.stft`: (..., frequencies, frames).

    The frames are read where they lie. The result is complex, unless `return_complex` is False, which adds
    a last axis for the real and imaginary parts.
    """
    library = library_of(input)
    x = adopt_numbers(library, input, "the input")
    if library.type_of(x) in _types.LONG_DOUBLE:
        raise TypeError("fftune has no long double; convert to float64")
    if library.type_of(x) not in _types.FLOATING:
        x = library.cast(x, library.widest())
    if pad_mode not in ("constant", "reflect", "replicate", "circular"):
        raise ValueError(f"pad_mode is constant, reflect, replicate or circular, not {pad_mode!r}")
    if x.ndim == 0 or x.shape[-1] == 0:
        raise ValueError("the input needs at least one axis, and samples along the last")
    if center and align_to_window is not None:
        raise ValueError("align_to_window is only for center=False")
    hop, window = _hop_and_window(library, x, n_fft, hop_length, win_length, window)
    is_complex = library.type_of(x) in _types.COMPLEX or library.type_of(window) in _types.COMPLEX
    if onesided and is_complex:
        raise ValueError("the result cannot be onesided if the input or the window is complex")
    if center:
        most = {"reflect": x.shape[-1] - 1, "circular": x.shape[-1]}.get(pad_mode)
        if most is not None and n_fft // 2 > most:
            raise ValueError(f"{pad_mode} padding by {n_fft // 2} needs more than {x.shape[-1]} samples")
        x = _pad_last(library, x, n_fft // 2, n_fft // 2, pad_mode)
    if n_fft > x.shape[-1]:
        raise ValueError(f"n_fft is {n_fft}, but the signal has only {x.shape[-1]} samples")
    if align_to_window and win_length is not None:
        spare = n_fft - win_length
        x = _pad_last(library, x, spare // 2, spare - spare // 2)

    kind = "c2c" if is_complex or (onesided is not None and not onesided) else "r2c"
    # Before framing repeats the samples.
    word = _types.promoted(library.type_of(x), library.type_of(window))
    if kind == "c2c" or word == "f64":
        x = library.cast(x, _types.complex_of(word) if kind == "c2c" else word)
    what = Transform(kind, False, [x.ndim], [n_fft], "ortho" if normalized else "backward")
    spectra = library.xp.swapaxes(transform(library, library.frames(x, n_fft, hop), what, window), -1, -2)
    if return_complex is None or return_complex:
        return spectra
    return library.xp.stack((spectra.real, spectra.imag), -1)


def _overlap_add(library: Library, frames: Array, hop: int) -> Array:
    """From (..., frames, samples). Cut into hops, the n-th pieces of all frames do not overlap."""
    *leading, count, length = frames.shape
    pieces = -(-length // hop)
    total = None
    for piece in range(pieces):
        row = fit(library, frames[..., piece * hop :], (*leading, count, hop)).reshape(
            (*leading, count * hop)
        )
        row = _pad_last(library, row, piece * hop, (pieces - 1 - piece) * hop)
        total = row if total is None else total + row
    return fit(library, total, (*leading, length + hop * (count - 1)))


@beside_input
def istft(
    input: Any,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Any = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Array:
    """The inverse of `stft`, as `torch.istft`. It waits for the device, to check the windows' overlap."""
    library = library_of(input)
    spectra = adopt_numbers(library, input, "the input")
    if library.type_of(spectra) not in _types.COMPLEX or spectra.ndim < 2 or 0 in spectra.shape:
        raise ValueError("the input must be a complex array of (..., frequencies, frames), and not empty")
    hop, window = _hop_and_window(library, spectra, n_fft, hop_length, win_length, window)
    if hop > (win_length or n_fft):
        raise ValueError(f"hop_length is {hop}, so windows of {win_length or n_fft} leave gaps")
    if length is not None and _shapes.integer(length) < 1:
        raise ValueError(f"length must be positive, not {length}")
    bins, count = spectra.shape[-2:]
    onesided = bins != n_fft if onesided is None else onesided
    if bins != (n_fft // 2 + 1 if onesided else n_fft):
        raise ValueError(f"{bins} frequencies do not fit n_fft={n_fft} with onesided={onesided}")
    if return_complex and onesided:
        raise ValueError("the result cannot be complex if the input is onesided")
    if not return_complex and library.type_of(window) in _types.COMPLEX:
        raise ValueError("a complex window needs return_complex=True")

    kind, norm = "c2c" if return_complex else "c2r", "ortho" if normalized else "backward"
    what = Transform(kind, True, [spectra.ndim - 1], [n_fft], norm)
    frames = transform(library, library.xp.swapaxes(spectra, -1, -2), what)
    start = n_fft // 2 if center else 0
    kept = slice(start, n_fft + hop * (count - 1) - start if length is None else start + length)
    signal = _overlap_add(library, frames * window, hop)[..., kept]
    cover = _overlap_add(library, library.xp.broadcast_to(window * window, (count, n_fft)), hop)[kept]
    if bool((abs(cover) < 1e-11).any()):
        raise ValueError("the overlapping windows leave some samples without weight, so there is no inverse")
    signal = signal / cover
    return signal if length is None else fit(library, signal, (*signal.shape[:-1], length))
