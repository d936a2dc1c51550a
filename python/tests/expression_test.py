"""The expressions of a Plan, as text and as Python functions."""

import functools
import math
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.fft
import scipy.special
from places import Place, check_values, needs_gpu, noise, place_named

import fftune
from fftune import InputError, Plan

SPELLINGS: Any = [
    ("x * window * gate", "norm(x) * scale"),
    (lambda x, window, gate: x * window * gate, lambda bin, *, scale: abs(bin) ** 2 * scale),
]


@pytest.mark.parametrize(("load", "store"), SPELLINGS)
def test_operands_change_on_every_call(place: Place, load: Any, store: Any) -> None:
    x, gate = noise(2, 3, 16), noise(2, 3, 16)
    plan = Plan("r2c 16 batch=6 real_output", load=load, store=store)
    for scale in (2, 0.5, 3, np.float32(4), np.True_):
        window = noise(16)
        actual = plan(place.put(x), window=place.put(window), gate=place.put(gate), scale=scale)
        place.check(actual, abs(scipy.fft.rfft(x * window * gate)) ** 2 * np.float32(scale))
    assert len(fftune.cache.plans()) == 1


@needs_gpu
def test_operands_in_host_memory_go_through_a_named_gpu() -> None:
    x, h, window, mask = noise(2, 3, 16), noise(3, 5), noise(16), noise(2, 1, 16) > 0
    plan = Plan("conv r2c 16 filter=5 filters=3", load=lambda x, a, z: x * a, store="z ? x : 0", device=0)
    expected = scipy.fft.irfft(scipy.fft.rfft(x * window) * scipy.fft.rfft(h, 16)) * mask
    check_values(plan(x, h, z=mask, a=window), expected)


def test_complex_scalars_and_exact_arrays(place: Place) -> None:
    def load(x: Any, mask: Any, keys: Any, turn: Any, gain: Any) -> Any:
        return np.where(~mask & (keys % 2 == 1), x * turn, gain)

    plan, x = Plan("c2c 16", load=load), noise(3, 16, dtype=np.complex64)
    mask, keys = noise(3, 1) > 0, 2**60 + np.arange(16)
    mask[:2, 0] = True, False
    for turn, gain in ((1j, 2.0), (2 - 1j, 3.0), (0.5, 1j), (np.complex64(3j), 1), (4.0, 2.0)):
        actual = plan(place.put(x), mask=place.put(mask), turn=turn, keys=place.put(keys), gain=gain)
        place.check(actual, scipy.fft.fft(load(x, mask, keys, turn, gain)))


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_integer_scalars_are_exact(place: Place, precision: str) -> None:
    def load(x: Any, i0: Any, n: Any) -> Any:
        return x * ((i0 + n) % 7 + (i0 & n) + (n >> 45) % 5)

    x = noise(8, dtype=np.float32 if precision == "f32" else np.float64)
    plan = Plan(f"r2c 8 {precision}", load=load)
    short = 100000001, 0, -1, -(2**24) - 1, 2**48 - 1, np.int32(-77), np.uint8(3)
    for n in (*short, 2**48, 2**63 - 9, -(2**63), -(2**53) - 1):
        expected = scipy.fft.rfft(load(x, np.arange(8), int(n)).astype(x.dtype))
        place.check(plan(place.put(x), n=n), expected)
    short_plan, long_plan = fftune.cache.plans()
    assert short_plan.problem == long_plan.problem
    place.check(Plan(f"r2c 8 {precision}", load="x / n")(place.put(x), n=2**64), scipy.fft.rfft(x / 2.0**64))
    with pytest.raises(InputError, match="n does not fit"):
        plan(place.put(x), n=2**63)


def test_a_scalar_may_change_its_type_and_is_real_in_text(place: Place) -> None:
    x, plan = noise(8), Plan("r2c 8", load=lambda x, g: x * g, store="x * (g / 4)")
    halved = Plan("r2c 8", load=lambda x, g: x * (g / 2), store="x * (g / 2)")
    for g in (2, 0.5, True, 3, 2.0, True):
        place.check(plan(place.put(x), g=g), scipy.fft.rfft(x * g) * (g / 4))
        place.check(halved(place.put(x), g=g), scipy.fft.rfft(x * g) * (g / 4))


def test_bool_scalars_and_eight_integers(place: Place) -> None:
    x, mask = noise(8), np.arange(8) % 3 == 0
    plan = Plan("r2c 8", load=lambda x, mask, flag: x * (mask & flag | ~mask & ~flag))
    for flag in (True, False, np.True_):
        place.check(plan(place.put(x), mask=place.put(mask), flag=flag), scipy.fft.rfft(x * (mask == flag)))
    plan = Plan("r2c 8", load=lambda x, c, d, e, f, g, h, j, k: x * (c | d | e | f | g | h | j | k))
    bits: Any = {name: 1 << place for place, name in enumerate("cdefghjk")}
    place.check(plan(place.put(x), **bits), scipy.fft.rfft(x * 255))


def test_the_phase_of_a_mixer_is_accurate_at_a_large_offset(place: Place) -> None:
    def mix(x: Any, i0: Any, start: Any, hertz: Any, rate: Any) -> Any:
        return x * np.exp(2j * np.pi * hertz / rate * (i0 + start)) * np.cos(0.123 * (i0 + start))

    x, plan = noise(64, dtype=np.complex64), Plan("64", load=mix)
    for start, hertz, rate in ((100000001, 440.1, 48000), (100000065, 997.3, 48000), (7, 440, 44100.5)):
        expected = scipy.fft.fft(mix(x, np.arange(64), start, hertz, rate)).astype(np.complex64)
        for _ in range(2):
            place.check(plan(place.put(x), start=start, hertz=hertz, rate=rate), expected)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.int32])
def test_narrow_integer_arrays_are_exact(place: Place, dtype: Any) -> None:
    x, plan = noise(8), Plan("r2c 8", load=lambda x, t: x * (abs(t) % 7 + (t & 1)))
    for first in (0, 3):
        t = (np.iinfo(dtype).max - np.arange(first, first + 8)).astype(dtype)
        expected = scipy.fft.rfft(x * (t % 7 + (t & 1)).astype(np.float32))
        place.check(plan(place.put(x), t=place.put(t)), expected)


def test_int32_is_exact_in_a_function_and_a_real_in_text() -> None:
    t = np.array([2**24 + 1], np.int32)
    actual = Plan("r2c 1", load=lambda x, t: t % 7, store="x * t / (2 * t)")(noise(1), t=t)
    check_values(actual, (t % 7 / 2).astype(np.complex64))


def test_text_refuses_an_operand_that_it_does_not_name() -> None:
    for gain in (3, 0.5, noise(8)):
        with pytest.raises(InputError, match=r"takes no operand 'gain'$"):
            Plan("r2c 8", load="x * 2")(noise(8), gain=gain)


def test_a_spectrum_function_and_indices(place: Place) -> None:
    x = noise(2, 6, 8)
    plan = Plan("conv r2c 6x8", spectrum=lambda x, i1, b, i0: x / (1 + b + i0 + 2 * i1))
    b, i0, i1 = np.ogrid[:2, :6, :5]
    expected = scipy.fft.irfft2(scipy.fft.rfft2(x) / (1 + b + i0 + 2 * i1))
    place.check(plan(place.put(x)), expected.astype(np.float32))


def test_the_phase_of_a_long_chirp_is_accurate(place: Place) -> None:
    def chirp(x: Any, i0: Any) -> Any:
        return x * np.exp(-1j * np.pi * i0**2 / 4096)

    x = noise(4096, dtype=np.complex64)
    expected = scipy.fft.fft(chirp(x, np.arange(4096))).astype(np.complex64)
    place.check(Plan("4096", load=chirp)(place.put(x)), expected)


# Of a complex z, real u and v, integers m and n, bools p and q, and an index i.
CASES = """
    z + u; 1 - z; z * z.conj(); 2j * u; z / (z + 1); u / z; z / 3; -z; +z; z.real - z.imag; u.imag; m.real
    abs(z); abs(z) ** 2; abs(u) ** 2; abs(m); z == z; z != 1; z == u; u < v; 0.5 >= u; m <= n; 2 > m; p == q
    z ** 2; z ** 3; z ** -2; z ** 0; z ** 0.5; z ** u; z ** z; 2 ** z; 1j ** i; (0 * z) ** i; u ** 2; u ** -1
    u ** 3; abs(u) ** v; u ** m; 2 ** u; m ** 2; m ** 5; m ** 0; (-1) ** i; 2 ** i; 2.0 ** m; i ** 0.5
    m / n; i / 2; m // n; m % n; m // 3; m % -3; -7 // n; 7 % n; i // 3; i % 3; (i - 5) % 3; (i - 5) // 3
    i * 2**61 % 7; u // v; u % v; u % 1; u // -0.25; m % 2.5; divmod(m, 4)[1]; np.divmod(u, v)[0]
    m & n; m | 5; 3 ^ m; ~m; m << 2; m >> 1; 1 << i; m >> 3 * i; m << 64; i & 1; m + p; p * 3; p * u; p / 2
    p & q; p | q; p ^ q; ~p; p + q; p * q; abs(p); p & True; ~(u < 0); ~(p & q); ~np.where(u > 0, p, q); p & m
    np.where(p, z, 0); np.where(u, 1, 2.5); np.where(z, m, u); np.where(p, 1j, u); np.where(True, u, v)
    np.clip(u, -0.5, v); np.clip(m, None, 2); np.real(z); np.imag(z); np.angle(z); np.angle(u)
    np.angle(z, True); np.float64(1) < u; np.isfinite(u / m); np.log(abs(m))
    np.sinc(u); np.sinc(i); np.sinc(z); np.round(u, 1); np.round(m / 2); np.around(z); np.ldexp(u, m)
    u.astype(int); m.astype(bool); m.astype(float) / 2; u.astype(np.float32); u * np.float32(2)
    np.maximum(u, np.log(v)); np.fmax(u, np.log(v)); np.isnan(np.sqrt(u)); np.isinf(z / m)
    np.tanh(1000 * z); np.heaviside(m, 0.5); np.logaddexp(1000 * u, v); np.reciprocal(2 * m + 1)
    np.float_power(m, 2); scipy.special.erf(u); scipy.special.gammaln(u); np.logical_not(z)
    np.logical_xor(u, m)
"""
OF_ANY = "sin cos tan sinh cosh tanh exp exp2 sqrt log log2 log10 square sign rint conjugate isnan absolute"
OF_REALS = (
    "arcsin arccos arctan arcsinh arccosh arctanh expm1 log1p cbrt fabs floor ceil trunc signbit degrees"
)
OF_PAIRS = "arctan2 hypot copysign nextafter fmod minimum maximum fmin fmax logaddexp logaddexp2 logical_and"
FORMULAS = [case.strip() for case in CASES.strip().replace("\n", ";").split(";")]
FORMULAS += [f"np.{name}({one})" for name in OF_ANY.split() for one in "zum"]
FORMULAS += [f"np.{name}({one})" for name in OF_REALS.split() for one in "um"]
FORMULAS += [f"np.{name}({two})" for name in OF_PAIRS.split() for two in ("u, v", "m, n")]


def test_functions_mean_what_they_do_in_numpy() -> None:
    """Each member has one of the formulas, and a transform of one point changes nothing."""

    def load(z: Any, u: Any, v: Any, m: Any, n: Any, p: Any, q: Any, b: Any, i0: Any) -> Any:
        names = {"np": np, "scipy": scipy, "i": i0, **locals()}
        for number, formula in enumerate(FORMULAS):
            z = np.where(b // 40 == number, eval(formula, names), z)
        return z

    z, (u, v) = noise(40, 1, dtype=np.complex128), noise(2, 40, 1, dtype=np.float64)
    i0 = np.arange(40)[:, None]
    operands = {"u": u, "v": v, "m": i0 % 19 - 9, "n": i0 % 7 - 3, "p": u > 0, "q": v > 0}
    with np.errstate(all="ignore"):
        expected = load(z, **operands, b=40 * np.arange(len(FORMULAS))[:, None, None], i0=i0)
    actual = Plan("f64 40x1 axes=1", load=load)(np.broadcast_to(z, expected.shape), **operands)
    finite = np.isfinite(expected)
    wrong = np.where(finite, ~np.isclose(actual, expected, 1e-12, 1e-14), np.isfinite(actual))
    assert [formula for formula, row in zip(FORMULAS, wrong, strict=True) if row.any()] == []


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda x, w, g: g * (w * x), "x * w * g"),
        (lambda x, w, g: x * 0.1 + w * np.sqrt(2) - g, "x * 0.1f + w * 1.41421356f - g"),
        (lambda x, w, g: np.log10(abs(x) ** 2 + w**2) / g, "log10(norm(x) + w * w) / g"),
        (lambda x, w, g: np.where((w > 0) & (w < g), np.conj(x), 0), "w > 0 && w < g ? conj(x) : 0"),
        (lambda x, w, g, i0, b: x * (i0 % 2 + b // 2) * w**g, "x * (i0 % 2 + b / 2) * pow(w, g)"),
        (
            lambda x, w, g, i0: x * np.exp(-0.5 * i0) + 1j * w * g,
            "x * exp(-0.5 * i0) + complex(0, 1) * w * g",
        ),
    ],
)
def test_a_function_and_its_text_share_a_key(function: Callable[..., Any], text: str) -> None:
    def key(store: Any) -> str:
        plan = Plan("r2c 8 batch=3", store=store)
        plan(noise(3, 8), w=noise(5), g=2.0)
        assert plan.result is not None
        return plan.result.problem

    assert key(function) == key(text) != key(f"2 * ({text})")


def test_numbers_that_compare_equal_are_told_apart() -> None:
    x = noise(1)
    for zero in (0.0, -0.0):
        actual = Plan("r2c 1", load=lambda x, zero=zero: np.copysign(x, zero))(x)
        assert actual.real == np.copysign(x, zero)


def test_any_callable_is_traced_once() -> None:
    calls = []

    def scaled(x: Any, gain: float) -> Any:
        calls.append(x)
        x *= gain
        return x

    plan = Plan("r2c 8 real_output", load=functools.partial(scaled, gain=3), store=np.abs)
    for x in (noise(8), noise(2, 8)):
        check_values(plan(x), abs(scipy.fft.rfft(3 * x)))
    assert len(calls) == 1
    with pytest.raises(InputError, match="no operand 'gain'"):
        plan(x, gain=2.0)
    check_values(Plan("r2c 8", load=lambda x: 2, store=abs)(x[0]), np.array([16, 0, 0, 0, 0], np.complex64))


def test_a_plan_of_lambdas_can_be_pickled() -> None:
    plan, x, w = Plan("r2c 8", load=lambda x, w: x * w, store="2 * x"), noise(3, 8), noise(8)
    copy = pickle.loads(pickle.dumps(plan))
    check_values(copy(x, w=w), 2 * scipy.fft.rfft(x * w))
    assert repr(copy) == "Plan('r2c 8', load=<function of x, w>, store='2 * x')"


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x > 0 else 0, "write np.where"),
        (lambda x: max(x, 0), "np.maximum"),
        (lambda x: 2 * math.sin(x), r"write np.sin\(x\)"),
        (lambda x: complex(x, x), r"a \+ 1j \* b"),
        (lambda x: 2 * np.float32(x), "astype"),
        (lambda x: 2 * np.asarray(x), "cannot become"),
        (lambda x: x * np.ones(8), "make it a parameter"),
        (lambda x: np.ones(8) * x, "make it a parameter"),
        (lambda x, i0: np.ones(8)[i0], "make it a parameter"),
        (lambda x, w, i0: (2 * w)[i0], "cannot be indexed"),
        (lambda x, w: w[0, :], "in place of `:`"),
        (lambda x: x - np.mean(x), "mean cannot be traced"),
        (lambda x: x - x.mean(), "no attribute 'mean'"),
        (lambda x: x - np.add.reduce(x), "called plainly"),
        (lambda x: np.multiply(x, 2, out=x), "called plainly"),
        (lambda x: np.where(x > 0), "these arguments"),
        (lambda x: None, "None stands where one number is needed"),
        (lambda: 1, "first parameter"),
        (lambda element, x: element * x, "cannot be named 'x'"),
    ],
)
def test_what_cannot_be_traced_is_explained(function: Callable[..., Any], message: str) -> None:
    with pytest.raises(InputError, match=f"in the load function, .*{message}"):
        Plan("r2c 8", load=function)


def test_other_libraries_cannot_be_traced(place: Place) -> None:
    window = place.put(noise(8))
    with pytest.raises(InputError, match="make it a parameter"):
        Plan("r2c 8", load=lambda x: x * window)


@pytest.mark.parametrize("name", ["torch", "jax.numpy"])
def test_functions_of_other_libraries_are_explained(name: str) -> None:
    module = pytest.importorskip(name)
    with pytest.raises(InputError, match=r"np\.sin"):
        Plan("r2c 8", load=lambda x: 2 * module.sin(x))
    with pytest.raises(InputError, match="a parameter"):
        Plan("r2c 8", load=lambda x: module.ones(8) * x)


@pytest.mark.parametrize(
    ("load", "message"),
    [
        ("x * window", "character 5: 'window' is not"),
        ("x * ", "expected a value"),
        ("x * i1", "'i1' is not"),
        (lambda x, window: x * window, "the parameter 'window', but the call gives no operand"),
        (lambda x, i1: x * i1, "'i1', but the shape has no such axis"),
        (lambda x: x * 1j, "complex number where the data is real"),
        (lambda x: x * 1j < 1, "less of complex64 and int64"),
        (lambda x: x & 1, "takes integers"),
        (lambda x: -(x > 0), "bools cannot"),
        (lambda x, i0: i0 + 2**70, "does not fit 64 bits"),
    ],
)
def test_mistakes_are_reported_before_planning(load: Any, message: str) -> None:
    with pytest.raises(InputError, match=message):
        Plan("r2c 8", load=load, device=0)(noise(4, 3, 8)[:, :2])


def test_a_plan_may_be_made_under_torch_compile() -> None:
    place, x = place_named("torch"), noise(3, 8)

    def model(x: Any) -> Any:
        return Plan("r2c 8", load=lambda x, w: x * np.sin(w))(x + 1, w=x)

    compiled = pytest.importorskip("torch").compile(model, backend="eager")
    place.check(compiled(place.put(x)), scipy.fft.rfft((x + 1) * np.sin(x)))
