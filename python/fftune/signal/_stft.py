"""The short-time Fourier transform and its inverse, as in PyTorch."""

from typing import Any

from fftune import _shapes, _steps, _types
from fftune._arrays import Array, Library
from fftune._frames import Frames
from fftune._libraries import adopt_numbers, beside_input, library_of
from fftune._transform import fit

_LEAST_COVER = 1e-11  # as in PyTorch


def _pad_last(library: Library, x: Array, before: int, after: int, mode: str = "constant") -> Array:
    return library.pad(x, [(0, 0)] * (x.ndim - 1) + [(before, after)], mode) if before or after else x


def _hop_and_window(
    library: Library, like: Array, n_fft: int, hop_length: int | None, win_length: int | None, window: Any
) -> tuple[int, Array]:
    """The window is centred in `n_fft` samples. Its precision is the higher of its own and that of `like`."""
    n_fft = _shapes.integer(n_fft, "n_fft")
    hop = _shapes.integer(n_fft // 4 if hop_length is None else hop_length, "hop_length")
    win_length = _shapes.integer(n_fft if win_length is None else win_length, "win_length")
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
    if x.ndim == 0 or (x.shape[-1] == 0 and pad_mode != "constant"):
        raise ValueError("the input needs at least one axis, and samples along the last")
    if center and align_to_window is not None:
        raise ValueError("align_to_window is only for center=False")
    hop, window = _hop_and_window(library, x, n_fft, hop_length, win_length, window)
    is_complex = library.type_of(x) in _types.COMPLEX or library.type_of(window) in _types.COMPLEX
    if onesided and is_complex:
        raise ValueError("the result cannot be onesided if the input or the window is complex")
    samples, before, after = x.shape[-1], 0, 0
    if center:
        most = {"reflect": samples - 1, "circular": samples}.get(pad_mode)
        if most is not None and n_fft // 2 > most:
            raise ValueError(f"{pad_mode} padding by {n_fft // 2} needs more than {samples} samples")
        before = after = n_fft // 2
    if n_fft > before + samples + after:
        raise ValueError(f"n_fft is {n_fft}, but the signal has only {before + samples + after} samples")
    if align_to_window and win_length is not None:
        before, after = (n_fft - win_length) // 2, (n_fft - win_length + 1) // 2

    kind = "c2c" if is_complex or (onesided is not None and not onesided) else "r2c"
    word = _types.promoted(library.type_of(x), library.type_of(window))
    # A plan reads halves, and real samples for a complex transform, as they are.
    if library.type_of(x) == "cf16" or word not in _types.SINGLE:
        x = library.cast(x, _types.complex_of(word) if library.type_of(x) in _types.COMPLEX else "f64")
    count, norm = (before + samples + after - n_fft) // hop + 1, "ortho" if normalized else "backward"
    what = Frames(kind, False, hop, before, count, pad_mode if center else "constant", norm)
    if samples == 0:  # which no plan takes
        x, what = _pad_last(library, x, before, after), what._replace(before=0)
    spectra = library.xp.swapaxes(_steps.apply(library, what, x, window[(None,) * (x.ndim - 1)]), -1, -2)
    if return_complex is None or return_complex:
        return spectra
    return library.xp.stack((spectra.real, spectra.imag), -1)


def _cover(library: Library, window: Array, what: Frames, count: int) -> Array:
    """The sum of the squared windows of `count` frames at each sample."""
    pieces = -(-window.shape[0] // what.hop)
    squares = fit(library, window * window, (pieces * what.hop,)).reshape((pieces, what.hop))
    # Hop r of the signal has piece p of frame r - p, if there is such a frame.
    is_frame = _pad_last(library, library.zeros(window, (count,), "f32") + 1, pieces - 1, pieces - 1)
    terms = library.frames(is_frame, pieces, 1)[..., None] * library.xp.flip(squares, (0,))
    return terms.sum(1).reshape((-1,))[what.before : what.before + what.size]


def _checked_cover(library: Library, window: Array, what: Frames, count: int) -> Array:
    def checked() -> Array:
        cover = _cover(library, window, what, count)
        if not library.has_values(cover):
            return library.xp.where(abs(cover) < _LEAST_COVER, float("nan"), cover)
        if bool((abs(cover) < _LEAST_COVER).any()):
            raise ValueError(
                "the overlapping windows leave some samples without weight, so there is no inverse"
            )
        return cover

    if library.is_traced(window) or not library.has_values(window):
        return checked()
    # To fetch the window is much quicker than to launch all that.
    key = library.download(window).tobytes(), library.type_of(window), what, count
    return library.constant(window, key, checked)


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
    """The inverse of `stft`, as `torch.istft`.

    It waits for the device, to check the windows' overlap. Where it cannot, as under a compiler, vmap or a
    capture, samples that no window covers are NaN.
    """
    library = library_of(input)
    spectra = adopt_numbers(library, input, "the input")
    if library.type_of(spectra) not in _types.COMPLEX or spectra.ndim < 2 or 0 in spectra.shape:
        raise ValueError("the input must be a complex array of (..., frequencies, frames), and not empty")
    hop, window = _hop_and_window(library, spectra, n_fft, hop_length, win_length, window)
    if hop > (win_length or n_fft):
        raise ValueError(f"hop_length is {hop}, so windows of {win_length or n_fft} leave gaps")
    if length is not None and _shapes.integer(length, "length") < 1:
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
    if library.type_of(window) in ("f64", "c128") or library.type_of(spectra) == "cf16":
        spectra = library.cast(spectra, _types.complex_of(library.type_of(window)))
    before = n_fft // 2 if center else 0
    reach = n_fft + hop * (count - 1) - before
    size = reach - before if length is None else min(length, reach)
    what = Frames(kind, True, hop, before, size, "constant", norm)
    cover = _checked_cover(library, window, what, count)
    spectra = library.xp.swapaxes(spectra if return_complex else spectra[..., : n_fft // 2 + 1, :], -1, -2)
    window = window[(None,) * (spectra.ndim - 2)]
    if library.is_traced(spectra) or library.is_traced(window):
        signal = library.apply_traced(what, (spectra, window)) / cover
    else:
        signal = what.compute(library, spectra, window, cover)
    return signal if length is None else fit(library, signal, (*signal.shape[:-1], length))
