"""fftune.signal against SciPy and PyTorch."""

import itertools
from typing import Any

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from places import Place, noise, place_named

import fftune
from fftune import _convolve, _engines, signal

MODES: Any = ["full", "same", "valid"]


@pytest.fixture(params=["numpy", "torch_gpu"])
def either(request: pytest.FixtureRequest) -> Place:
    """One place for each way of computing, where the cases are many."""
    return place_named(request.param)


def test_each_function_in_each_library(place: Place) -> None:
    x, h = noise(3, 40), noise(3, 7)
    given, taps = place.put(x), place.put(h)
    place.check(signal.fftconvolve(given, taps, "same"), scipy.signal.fftconvolve(x, h, "same"))
    place.check(signal.oaconvolve(taps, given, axes=1), scipy.signal.oaconvolve(h, x, axes=1))
    place.check(signal.correlate(given, taps, method="fft"), scipy.signal.correlate(x, h))
    place.check(signal.causal_conv(given, taps), scipy.signal.fftconvolve(x, h, axes=1)[:, :40])
    place.check(signal.welch(given, nperseg=16)[1], scipy.signal.welch(x, nperseg=16)[1])
    window = place.put(np.hamming(8).astype(np.float32))
    place.check(signal.istft(signal.stft(given, 8, window=window), 8, window=window), x)
    place.check(signal.fourier_crop(given, 15), scipy.signal.resample(x, 15, axis=1))
    whole = noise(9, dtype=np.int16)
    exact = signal.correlate(place.put(whole), place.put(whole[:4]), method="fft")
    np.testing.assert_array_equal(place.get(exact), scipy.signal.correlate(whole, whole[:4]), strict=True)


@pytest.mark.parametrize(
    ("first", "second", "axes"),
    [
        ((17,), (4,), None),
        ((4,), (17,), None),
        ((9, 12), (3, 4), None),
        ((1, 12), (4, 5), None),
        ((5, 1), (1, 4), None),
        ((3, 2, 9), (3, 1, 4), -1),
        ((1, 9, 2), (3, 4, 2), 1),
        ((7, 3, 6), (2, 3, 3), (2, 0)),
        ((4, 3, 5, 3), (2, 2, 3, 2), None),
    ],
)
def test_fftconvolve(either: Place, first: Any, second: Any, axes: Any) -> None:
    for mode, dtype in zip(MODES, (np.float64, np.complex128, np.int32), strict=True):
        x, h = noise(*first, dtype=dtype), noise(*second, dtype=np.float64)
        expected = scipy.signal.fftconvolve(x, h, mode, axes)
        either.check(signal.fftconvolve(either.put(x), either.put(h), mode, axes), expected)


def test_oaconvolve_filters_with_the_smaller_array() -> None:
    x, h = noise(1, 100), noise(3, 5)
    for pair in ((x, h), (h, x)):
        fftune.cache.clear_plans()
        signal.oaconvolve(*pair, axes=1)
        assert fftune.cache.plans()[0].problem.endswith(" filter=5 filters=3")


def test_a_convolution_of_many_axes(either: Place) -> None:
    for rank, is_one_plan in ((5, True), (9, False)):
        fftune.cache.clear_plans()
        x, h = noise(*[3] * rank), noise(*[2] * rank)
        either.check(signal.fftconvolve(either.put(x), either.put(h)), scipy.signal.fftconvolve(x, h))
        assert (len(fftune.cache.plans()) == 1) == is_one_plan


@pytest.mark.parametrize("where", ["numpy", "torch", "jax"])
def test_result_types_are_scipys(where: str) -> None:
    place = place_named(where)
    types = ["?", "i1", "u1", "i2", "u2", "i4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
    # JAX compiles each operation for each type.
    types = ["i4", "f4"] if where == "jax" else types
    for first, second in itertools.product(types, repeat=2):
        x, h = np.array([1, 0, 12, 3, 0], first), np.array([11, 0, 2], second)
        for name, pair in itertools.product(("correlate", "fftconvolve"), ((x, h), (x, h[:1]), (x[2], h[2]))):
            expected = getattr(scipy.signal, name)(*pair)
            actual = place.get(getattr(signal, name)(*map(place.put, pair)))
            assert actual.dtype == expected.dtype, (name, first, second)
            np.testing.assert_allclose(actual, expected, atol=1e-3)
    for dtype in types:
        x = noise(32, dtype=dtype)
        ours = signal.welch(place.put(x), nperseg=8, return_onesided=False)[1]
        assert place.get(ours).dtype == scipy.signal.welch(x, nperseg=8, return_onesided=False)[1].dtype


def test_no_length_wraps_around() -> None:
    for first, second, mode in itertools.product((2, 7, 8, 9, 17), (2, 3, 8, 10), MODES):
        x, h = noise(first, dtype=np.complex128), noise(second, dtype=np.complex128)
        expected = scipy.signal.correlate(x, h, mode, method="direct")
        place_named("numpy").check(signal.correlate(x, h, mode, "fft"), expected)


@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        ((3,), (3, 3), {}),
        ((3,), (3,), {"mode": "wrap"}),
        ((3, 5), (4, 4), {"mode": "valid"}),
        ((3, 5), (4, 4), {"axes": 1}),
        ((3,), (3,), {"axes": ()}),
        ((3,), (3,), {"axes": 1}),
    ],
)
def test_fftconvolve_refuses_what_scipy_does(first: Any, second: Any, named: dict[str, Any]) -> None:
    for module in (scipy.signal, signal):
        with pytest.raises(ValueError):
            module.fftconvolve(noise(*first), noise(*second), **named)


@pytest.mark.parametrize(
    ("u", "k"), [((2, 3, 10), (3, 10)), ((2, 3, 9), (4,)), ((5,), (2, 8)), ((2, 3, 7), (2, 1, 3))]
)
def test_causal_conv(either: Place, u: Any, k: Any) -> None:
    x, h = noise(*u), noise(*k)
    expected = np.vectorize(lambda a, b: np.convolve(a, b)[: len(a)], signature="(n),(m)->(n)")(x, h)
    either.check(signal.causal_conv(either.put(x), either.put(h)), expected)


@pytest.mark.parametrize(
    ("u_type", "k_type", "dtype"),
    [("f4", "f4", "f4"), ("c8", "c8", "c8"), ("f8", "f8", "f8"), ("f4", "c8", "c8"), ("i2", "f8", "f8")],
)
def test_causal_conv_tells_types_and_views_apart_when_called_again(
    either: Place, u_type: str, k_type: str, dtype: str
) -> None:
    for step in (1, 1, 2, 2):
        u, k = noise(2, 3, 40, dtype=u_type), noise(3, 8 * step, dtype=k_type)
        expected = scipy.signal.fftconvolve(u.astype(dtype), k[None, :, ::step], axes=2)[..., :40]
        either.check(signal.causal_conv(either.put(u), either.put(k)[:, ::step]), expected)


def test_causal_conv_keeps_a_nan_to_its_row(either: Place) -> None:
    u, k = noise(3, 20), noise(3, 4)
    u[1, -1] = np.nan
    expected = scipy.signal.fftconvolve(u, k, axes=1)[:, :20]
    either.check(signal.causal_conv(either.put(u), either.put(k)), expected)


def test_causal_conv_sums_halves_in_single_precision(either: Place) -> None:
    u, k = np.full(64, 4000, np.float16), np.full(64, 1 / 64, np.float16)
    expected = (62.5 * np.arange(1, 65)).astype(np.float16)
    either.check(signal.causal_conv(either.put(u), either.put(k)), expected, 1e-3)


@pytest.mark.parametrize(
    ("dtype", "named"),
    [
        (np.float32, {"fs": 10.0}),
        (np.int16, {"nperseg": 33, "noverlap": 5, "nfft": 65, "detrend": False}),
        (np.int16, {"nperseg": 32, "window": "hamming", "scaling": "spectrum"}),
        (np.float64, {"window": np.hanning(20), "detrend": "linear", "average": "median"}),
        (np.float64, {"nperseg": 16, "return_onesided": False, "detrend": lambda x: x - 1}),
        (np.complex64, {"nperseg": 16, "return_onesided": False}),
        (np.float32, {"nperseg": 2, "axis": 0}),
    ],
)
def test_welch(either: Place, dtype: Any, named: dict[str, Any]) -> None:
    x = noise(4, 600, dtype=dtype)
    actual, expected = signal.welch(either.put(x), **named), scipy.signal.welch(x, **named)
    either.check(actual[0], expected[0])
    either.check(actual[1], expected[1])


@pytest.mark.parametrize(
    "named", [{"nperseg": 8, "noverlap": 8}, {"nperseg": 8, "nfft": 4}, {"scaling": "db"}]
)
def test_welch_refuses_what_scipy_does(named: dict[str, Any]) -> None:
    for module in (scipy.signal, signal):
        with pytest.raises(ValueError):
            module.welch(noise(300), **named)


@pytest.mark.parametrize(
    ("dtype", "n_fft", "named"),
    [
        (np.float32, 16, {}),
        (np.float64, 15, {"hop_length": 4, "win_length": 10, "normalized": True}),
        (np.float32, 16, {"center": False, "onesided": False}),
        (np.complex64, 16, {"hop_length": 5}),
    ],
)
def test_stft_and_istft(either: Place, dtype: Any, n_fft: int, named: dict[str, Any]) -> None:
    torch = pytest.importorskip("torch")
    x = noise(2, 101, dtype=dtype)
    window = np.hamming(named.get("win_length", n_fft)).astype(x.real.dtype)
    theirs, ours = {**named, "window": torch.tensor(window)}, {**named, "window": either.put(window)}
    for mode in ("reflect", "constant", "replicate", "circular"):
        spectra = torch.stft(torch.tensor(x), n_fft, pad_mode=mode, return_complex=True, **theirs)
        either.check(signal.stft(either.put(x), n_fft, pad_mode=mode, **ours), spectra.numpy())
    for length in (None, 90):
        more: Any = {"length": length, "return_complex": x.dtype.kind == "c"}
        expected = torch.istft(spectra, n_fft, **theirs, **more).numpy()
        either.check(signal.istft(either.put(spectra.numpy()), n_fft, **ours, **more), expected)


def test_stft_refuses_what_cannot_work() -> None:
    with pytest.raises(ValueError, match="only 8 samples"):
        signal.stft(noise(8), 16, center=False)
    with pytest.raises(ValueError, match="win_length is 8"):
        signal.stft(noise(80), 8, window=noise(7))
    with pytest.raises(ValueError, match="without weight"):
        signal.istft(noise(5, 9, dtype=np.complex64), 8, 8, window=np.hanning(8))


@pytest.mark.parametrize("name", ["n_fft", "hop_length", "win_length"])
def test_a_size_that_is_no_integer_is_named(name: str) -> None:
    sizes: Any = {"n_fft": 16, name: 16.0}
    for function, x in ((signal.stft, noise(64)), (signal.istft, noise(9, 4, dtype=np.complex64))):
        with pytest.raises(TypeError, match=rf"^{name} must be an integer, not 16\.0"):
            function(x, **sizes)


def test_stft_of_nothing_but_padding(place: Place) -> None:
    x = place.put(noise(2, 0))
    place.check(signal.stft(x, 4, pad_mode="constant"), np.zeros((2, 3, 1), np.complex64))
    for n_fft, pad_mode, center in ((5, "constant", True), (4, "constant", False), (4, "replicate", True)):
        with pytest.raises(ValueError, match="samples"):
            signal.stft(x, n_fft, center=center, pad_mode=pad_mode)


@pytest.mark.parametrize("mode", ["off", "adaptive", "tune"])
def test_a_convolution_too_large_for_the_cpu_says_what_to_do(mode: str) -> None:
    plan = fftune.Plan("conv r2c 2^20 filter=257", memory="2MiB", mode=mode)
    with pytest.raises(fftune.OutOfMemory, match=r"only a GPU convolves in blocks.*'memory'.*'device'"):
        plan(np.ones(2**20, np.float32), np.ones(257, np.float32))


def test_fourier_crop(either: Place) -> None:
    counts = noise(2, 12, 10, dtype=np.uint8)
    full = scipy.fft.rfft2(counts.astype(np.float32))
    expected = scipy.fft.irfft2(np.concatenate((full[:, :3, :3], full[:, -3:, :3]), 1), (6, 5))
    either.check(signal.fourier_crop(either.put(counts), (6, 5), "backward"), expected)
    waves = np.exp(-4j * np.pi * np.arange(20) / 20)
    either.check(signal.fourier_crop(either.put(waves), 5), waves[::4])
    either.check(signal.fourier_crop(either.put(np.ones((4, 3, 4, 6))), (2, 3, 2, 4)), np.ones((2, 3, 2, 4)))
    with pytest.raises(ValueError, match="cannot crop"):
        signal.fourier_crop(either.put(waves), 21)


def test_correlate_refuses_what_it_cannot_give() -> None:
    large = np.array([2**30 + 1, 3, 5, 7])
    with pytest.raises(ValueError, match="too large"):
        signal.correlate(large, large, method="fft")
    assert signal.correlate(large, large).tolist() == np.correlate(large, large, "full").tolist()
    fitting = np.array([2**24 + 1, 3, 5, 7])
    assert (
        signal.correlate(fitting, fitting, method="fft").tolist()
        == np.correlate(fitting, fitting, "full").tolist()
    )
    with pytest.raises(ValueError, match="at least as large"):
        signal.correlate(np.ones((1, 8)), np.ones((5, 1)), "valid")


@pytest.mark.parametrize(("word", "output_type"), [("f32", "f32"), ("c128", "c128"), ("bf16", "bf16")])
@pytest.mark.parametrize("correlates", [False, True])
def test_rows_are_described_as_their_draft_is(word: str, output_type: str, correlates: bool) -> None:
    for samples, taps, start, size in [(2, 1, 0, 2), (100, 9, 4, 100), (56, 9, 0, 64), (7, 300, 6, 294)]:
        what = _convolve.Convolution([2], [0 if correlates else start], [size], correlates, output_type)
        draft, described = _convolve._of_rows(what, word, (2, 3, samples), (1, 3, taps))
        for quick, slow in zip(described, _engines._described(draft, 0), strict=True):
            for name in ("text", "input", "output", "filter"):
                assert getattr(quick, name) == getattr(slow, name)
