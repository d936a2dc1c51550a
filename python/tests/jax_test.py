"""The package under JAX's transformations, on JAX's default device: the GPU, where there is one."""

import functools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from places import check_values, noise, run

import fftune
from fftune import InputError, Output, Plan, _kept, fft, signal

jax = pytest.importorskip("jax")
jnp = jax.numpy
ON_GPU = jax.default_backend() == "gpu"
IMPORTS = "import fftune, jax, jax.numpy as jnp, numpy as np\n"
C64 = np.complex64


@pytest.fixture(autouse=True)
def as_by_default() -> Any:
    with jax.enable_x64(False):
        yield


def check(actual: Any, expected: Any, tolerance: float = 2e-5) -> None:
    for ours, theirs in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert isinstance(ours, jax.Array)
        narrowed = np.asarray(theirs, jax.dtypes.canonicalize_dtype(theirs.dtype))
        check_values(np.asarray(ours), narrowed, tolerance)


def on_cpu(function: Any, *arguments: Any) -> Any:
    """For JAX's own FFTs. XLA does not wait for a new cuFFT plan's tables, and may crash on a busy GPU."""
    with jax.default_device(jax.devices("cpu")[0]):
        return function(*arguments)


def causal(u: Any, k: Any) -> Any:
    n = 2 * u.shape[-1]
    return jnp.fft.irfft(jnp.fft.rfft(u, n) * jnp.fft.rfft(k, n), n)[..., : u.shape[-1]]


def short_time(x: Any, window: Any) -> Any:
    padded = jnp.pad(x, [(0, 0), (4, 4)], "reflect")
    frames = padded[:, np.arange(0, x.shape[1] + 1, 4)[:, None] + np.arange(8)]
    return jnp.fft.rfft(frames * window).swapaxes(-1, -2)


def cosine(x: Any) -> Any:
    return jnp.matmul(x, scipy.fft.dct(np.eye(x.shape[-1], dtype=np.float32)), precision="highest")


def both(name: str, **arguments: Any) -> Any:
    return (functools.partial(getattr(module, name), **arguments) for module in (fft, jnp.fft))


# Ours, the same by JAX alone, and the arguments.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "fft": (*both("fft", n=10, axis=0), noise(6, 3, dtype=C64)),
    "ifft of reals": (*both("ifft", n=4, norm="ortho"), noise(3, 6)),
    "rfft2": (*both("rfft2", s=(6, 8)), noise(2, 5, 7)),
    "irfft": (*both("irfft", n=9), noise(3, 5, dtype=C64)),
    "hfft": (*both("hfft"), noise(3, 5, dtype=C64)),
    "dct": (fft.dct, cosine, noise(3, 6, dtype=C64)),
    "causal_conv": (signal.causal_conv, causal, noise(2, 3, 16), noise(3, 5)),
    "fftconvolve": (
        functools.partial(signal.fftconvolve, mode="same"),
        functools.partial(jnp.convolve, mode="same", precision="highest"),
        *(noise(12, dtype=C64), noise(5, dtype=C64)),
    ),
    "stft": (lambda x, window: signal.stft(x, 8, 4, window=window), short_time, noise(2, 24), noise(8)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_tangents_and_gradients_are_those_of_jax(name: str) -> None:
    ours, theirs, *arrays = FUNCTIONS[name]
    tangents = [noise(*x.shape, dtype=x.dtype) for x in arrays]

    def derivatives(function: Any, *arrays: Any) -> Any:
        result, tangent = jax.jvp(function, arrays, tuple(tangents))
        return result, tangent, jax.vjp(function, *arrays)[1](tangent)

    derivatives = jax.jit(derivatives, static_argnums=0)
    check(derivatives(ours, *arrays), on_cpu(derivatives, theirs, *arrays))


@pytest.mark.parametrize("jit", [jax.jit, lambda function: function], ids=["jit", "eager"])
def test_vmap_of_any_argument_along_any_axis(jit: Any) -> None:
    u, k = noise(3, 2, 16), noise(3, 5)
    expected = np.array([[scipy.signal.fftconvolve(a, b[None])[:, :16] for b in k] for a in u])
    of_filters = jax.vmap(signal.causal_conv, (None, 1))
    check(jit(jax.vmap(of_filters, (1, None)))(jnp.array(u.swapaxes(0, 1)), jnp.array(k.T)), expected)
    check(jit(jax.vmap(fft.rfft2, 2, 1))(u), scipy.fft.rfftn(u, axes=(0, 1)).transpose(0, 2, 1))


def test_second_derivatives_and_gradients_without_jit() -> None:
    u, k = jnp.array(noise(2, 8)), jnp.array(noise(3))

    def loss(convolve: Any, k: Any) -> Any:
        return (convolve(u, k) ** 3).sum()

    for derivative in (jax.grad(loss, 1), jax.jit(jax.hessian(loss, 1), static_argnums=0)):
        check(derivative(signal.causal_conv, k), on_cpu(jax.jit(derivative, static_argnums=0), causal, k))


def test_scan_with_gradients_and_a_constant() -> None:
    steps, kernel = noise(5, 16), jnp.array(noise(16))

    def loss(module: Any, x: Any) -> Any:
        def step(x: Any, added: Any) -> Any:
            return module.irfft(module.rfft(x + added) * module.rfft(kernel)) / 4, None

        return (jax.lax.scan(jax.checkpoint(step), x, steps)[0] ** 2).sum()

    gradient, x = jax.jit(jax.value_and_grad(loss, 1), static_argnums=0), noise(16)
    check(gradient(fft, x), on_cpu(gradient, jnp.fft, x))


def test_the_other_functions_of_signal() -> None:
    def others(x: Any, window: Any) -> Any:
        spectra = signal.stft(x, 8, 2, window=window)
        correlated = [signal.correlate(x, x[:, :5], method=method) for method in ("fft", "direct")]
        welch = *signal.welch(x, window=window), signal.welch(x, window=window)[1]
        return signal.istft(spectra, 8, 2, window=window), *correlated, *welch, signal.fourier_crop(x, 12)

    x, window = noise(2, 32), np.hanning(10)[1:-1].astype(np.float32)
    check(jax.jit(others)(x, window), others(x, window))
    constant = jnp.asarray(window)
    check(jax.jit(lambda x: signal.welch(x, window=constant))(x), signal.welch(x, window=window))
    with pytest.raises(fftune.InputError, match="static"):
        jax.jit(signal.welch)(x, 48000.0)
    gradient = jax.jit(jax.grad(lambda x: signal.fourier_crop(x, 8).sum()))(x)
    check(gradient, np.full_like(x, 8 / 32))
    with pytest.raises(InputError, match="direct"):
        jax.jit(lambda x: signal.correlate(x, x, method="fft"))(np.arange(5))


def test_types_follow_x64() -> None:
    whole, rfft = np.arange(8), jax.jit(fft.rfft)
    check(rfft(whole), np.fft.rfft(whole))
    check(rfft(jnp.array(whole, jnp.bfloat16)), np.fft.rfft(whole))
    with pytest.raises(TypeError, match="jax_enable_x64"):
        jax.jit(Plan("r2c f64 8 itype=f32"))(np.float32(whole))
    with jax.enable_x64(True):
        check(rfft(whole), np.fft.rfft(whole), 1e-14)


def test_a_donated_input_and_an_empty_one() -> None:
    x = noise(4, 32, dtype=C64)
    check(jax.jit(lambda x: fft.fft(x) + x, donate_argnums=0)(jnp.array(x)), np.fft.fft(x) + x)
    assert jax.jit(fft.rfft)(np.ones((0, 8), np.float32)).shape == (0, 5)


# A plan, its input and its other arguments.
PLANS = {
    "operands": (
        Plan("r2c 16 real_output", load=lambda x, w, gain: x * w * gain, store="norm(x) + level"),
        noise(2, 3, 16),
        {"w": noise(16), "gain": noise(), "level": noise(2, 1, 1)},
    ),
    "batch and runs": (
        Plan("8 batch=6 real_output reduce=sum:3", store="norm(x)"),
        noise(6, 8, dtype=C64),
        {},
    ),
    "filters": (Plan("conv r2c 16 filter=4 filters=2"), noise(4, 16), {"filter": noise(2, 4)}),
    "frames and a matrix": (
        Plan("r2c 3x8 axes=1 ishape=16 real_output matrix=bank", load="x[4*i0 + i1] * w", store="norm(x)"),
        noise(2, 16),
        {"w": noise(8), "bank": noise(5, 2)},
    ),
    "several results": (
        Plan(
            "c2r 8 reduce=max:3",
            after="x + least",
            also=[Output("reduce=argmax:3"), Output("", store="x * x")],
        ),
        noise(2, 3, 5, dtype=C64),
        {"least": noise(8)},
    ),
    "gather and scatter": (
        Plan(
            "conv r2c 2x8 axes=1 oshape=80",
            load=lambda x, t, at, i1: x * t[at + i1],
            spectrum="conj(x)",
            at=lambda x, at, i1: at + i1,
        ),
        noise(3, 2, 8),
        {"t": noise(80), "at": noise(2, 1, dtype=np.int32)},
    ),
    "members": (Plan("r2c 8", load="x * (b + gain)"), noise(3, 8), {"gain": noise(3, 1)}),
}


@pytest.mark.parametrize("name", PLANS)
def test_a_plan_under_jit_and_vmap(name: str) -> None:
    plan, x, named = PLANS[name]
    arrays = [x, *named.values()]
    stacks = [noise(2, *one.shape, dtype=one.dtype) for one in arrays]

    def call(x: Any, *others: Any) -> Any:
        return plan(x, **dict(zip(named, others, strict=True)))

    # Each array alone, and then all.
    choices = [[0 if i == one else None for i in range(len(arrays))] for one in range(len(arrays))]
    choices.append([0] * len(arrays))

    def mapped(call: Any, stacks: Any, arrays: Any) -> Any:
        for axes in choices:
            yield call(
                axes, *(b if axis is None else a for a, b, axis in zip(stacks, arrays, axes, strict=True))
            )

    def by_numpy(axes: Any, *given: Any) -> Any:
        own = [
            [x if axis is None else x[i, ...] for x, axis in zip(given, axes, strict=True)] for i in (0, 1)
        ]
        return jax.tree.map(lambda *results: np.stack(results), *(call(*one) for one in own))

    def by_jax(stacks: Any, arrays: Any) -> Any:
        return call(*arrays), *mapped(lambda axes, *given: jax.vmap(call, axes)(*given), stacks, arrays)

    check(call(*map(jnp.array, arrays)), call(*arrays))
    check(jax.jit(by_jax)(stacks, arrays), (call(*arrays), *mapped(by_numpy, stacks, arrays)))


def test_vmap_of_a_plan_is_one_call_and_its_numbers_are_constants() -> None:
    plan, x = Plan("r2c 16 batch=3", load=lambda x, gain: x * gain), noise(5, 3, 16)
    for gain in (2, 0.5):
        check(jax.jit(jax.vmap(functools.partial(plan, gain=gain)))(x), np.fft.rfft(x) * gain)
    assert plan.result and "batch=15" in plan.result.problem


def test_without_jit_new_numbers_compile_nothing_and_errors_keep_their_types(
    caplog: pytest.LogCaptureFixture,
) -> None:
    plan, x, w = Plan("r2c 16", load="x * w * gain"), jnp.array(noise(3, 16)), noise(16)
    plan(x, w=w, gain=1.0)
    with jax.log_compiles():
        for gain in (2.0, 3.0):
            check(plan(x, w=w, gain=gain), np.fft.rfft(np.asarray(x) * w) * gain)
    assert "ompil" not in caplog.text
    with pytest.raises(fftune.CacheMiss):
        Plan("r2c 16", mode="strict")(x)


def test_what_cannot_be_done_is_named() -> None:
    plan, x = Plan("r2c 8 real_output", store="norm(x)"), jnp.ones(8)
    with pytest.raises(InputError, match="a Plan has no gradient"):
        jax.grad(lambda x: plan(x).sum())(x)
    check(jax.grad(lambda x: plan(jax.lax.stop_gradient(x))[0] * x[0])(x), np.eye(8)[0] * 64)
    with pytest.raises(InputError, match="the output would be written"):
        jax.jit(lambda x: plan(x, out=x[:5]))(x)
    with pytest.raises(InputError, match="the input would be written"):
        jax.jit(Plan("8 inplace"))(x + 0j)
    with pytest.raises(InputError, match=r"has the shape \(7,\)"):
        jax.jit(plan)(x[:7])
    with pytest.raises(InputError, match="symbolic shape"):
        jax.export.export(jax.jit(fft.rfft))(jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 8"), x.dtype))
    with pytest.raises(InputError, match="not on tpu"):
        jax.jit(fft.rfft).trace(x).lower(lowering_platforms=("tpu",))
    with pytest.raises(jax.errors.JaxRuntimeError, match="fftune: CacheMiss"):
        jax.jit(Plan("r2c 8", mode="strict"))(x).block_until_ready()


def test_a_program_outlives_its_plans_in_any_thread() -> None:
    x, compiled = noise(4, 64), jax.jit(lambda x: fft.irfft(fft.rfft(x)))

    def work(number: int) -> None:
        if number % 8 == 3:
            fftune.cache.clear_plans()
        check(compiled(x + number), x + number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(32)))


def test_a_running_program_needs_no_python_and_keeps_its_plan(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_kept, "MAX_ENGINES", 4)
    monkeypatch.setattr(_kept, "MIN_ENGINES", 2)
    x, compiled = jnp.array(noise(4, 64)), jax.jit(Plan("r2c 64", mode="off"))
    compiled(x).block_until_ready()
    spy = mock.Mock(wraps=fftune._engines.engine_for)
    monkeypatch.setattr(fftune._engines, "engine_for", spy)
    for length in range(1, 9):
        fft.rfft(np.ones(length))
        compiled(x).block_until_ready()
    assert spy.call_count == 8


def test_an_export_runs_in_another_process_that_exits_with_work_pending(tmp_path: Path) -> None:
    plan, x = Plan("r2c 16 real_output", store=lambda x, gain: abs(x) * gain), noise(3, 16)
    allowed = [jax.export.DisabledSafetyCheck.custom_call("fftune")]
    exported = jax.export.export(jax.jit(functools.partial(plan, gain=0.5)), disabled_checks=allowed)(x)
    (tmp_path / "module").write_bytes(exported.mlir_module_serialized)
    np.save(tmp_path / "x.npy", x)
    run(
        f"""
        import dataclasses, pathlib, fftune.jax
        folder = pathlib.Path({str(tmp_path)!r})
        x = np.load(folder / "x.npy")
        # Serializing the rest would need flatbuffers.
        like, module = jax.export.export(jax.jit(lambda x: x[:, :9]))(x), (folder / "module").read_bytes()
        call = jax.jit(dataclasses.replace(like, mlir_module_serialized=module).call)
        np.save(folder / "y.npy", call(x))
        fftune.cache.clear_plans()
        jax.jit(lambda x: jax.lax.fori_loop(0, 2000, lambda _, x: fftune.fft.fft(x), x))(jnp.ones(4096, "F"))
        """,
        IMPORTS,
    )
    check_values(np.load(tmp_path / "y.npy"), abs(np.fft.rfft(x)) / 2)


def test_sharded_arrays(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """JAX makes its CPU devices once, so this takes a process of its own."""
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "4")
    monkeypatch.setenv("PYTHONPATH", __file__.rpartition("/")[0], prepend=":")
    run(f"import jax_shards; jax_shards.main({str(tmp_path)!r})", "")


@pytest.mark.skipif(not ON_GPU, reason="needs a GPU")
def test_scratch_comes_from_xla_and_calls_keep_their_order() -> None:
    u, k = jnp.array(noise(4, 8, 50000)), jnp.array(noise(8, 3000) / 55)

    def repeated(convolve: Any) -> Any:
        return jax.jit(lambda u: jax.lax.fori_loop(0, 4, lambda _, u: jnp.tanh(convolve(u, k) / 4) + u, u))(u)

    check(repeated(signal.causal_conv), on_cpu(repeated, causal))
    assert all("cpu" not in plan.device.lower() for plan in fftune.cache.plans())


def test_a_program_may_forbid_promotion() -> None:
    def loss(x: Any, window: Any) -> Any:
        spectra = signal.stft(fft.dct(x, 1), 8, window=window)
        return signal.welch(signal.istft(spectra, 8, window=window), nperseg=4)[1].sum()

    inputs = jnp.asarray(noise(2, 12)), jnp.asarray(noise(8)) + 5
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        actual = jax.jit(jax.value_and_grad(loss, (0, 1)))(*inputs)
    check(actual[0], loss(*inputs))
    assert [one.shape for one in actual[1]] == [one.shape for one in inputs]
