"""Gradients, torch.compile, streams and CUDA graphs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pytest
from places import Place, noise, run

import fftune
from fftune import _convolve, _engines, _options, fft, signal

torch = pytest.importorskip("torch")
REAL, COMPLEX = np.float64, np.complex128


def leaf(place: Place, *shape: int, dtype: Any = REAL) -> Any:
    return place.put(noise(*shape, dtype=dtype)).requires_grad_()


def check_gradients(function: Callable[..., Any], *inputs: Any) -> None:
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True, check_fwd_over_rev=True)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_gradients_of_transforms(tensors: Place, name: str) -> None:
    dtype = REAL if name in ("rfft", "ihfft") else COMPLEX
    for n, norm in ((None, None), (4, "ortho"), (11, "forward")):
        check_gradients(
            lambda x, n=n, norm=norm: getattr(fft, name)(x, n, 0, norm), leaf(tensors, 5, 2, dtype=dtype)
        )
    for s in ((5, 2), (2, 7)):
        check_gradients(
            lambda x, s=s: getattr(fft, name + "n")(x, s, (2, 0)), leaf(tensors, 3, 2, 4, dtype=dtype)
        )


@pytest.mark.parametrize("name", ["dct", "idct", "dst", "idst"])
@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_gradients_of_cosine_transforms(tensors: Place, name: str, number: int) -> None:
    for n, norm in ((None, None), (4, "ortho"), (7, "forward")):
        check_gradients(partial(getattr(fft, name), type=number, n=n, axis=0, norm=norm), leaf(tensors, 5, 2))
    many = partial(getattr(fft, name + "n"), type=number, s=(5, 2), axes=(2, 0))
    check_gradients(partial(many, norm="ortho", orthogonalize=False), leaf(tensors, 3, 2, 4, dtype=COMPLEX))


def test_gradient_of_real_input_to_a_complex_transform(tensors: Place) -> None:
    check_gradients(fft.fftn, leaf(tensors, 2, 3, 2, 3))


@pytest.mark.parametrize("dtype", [REAL, COMPLEX])
def test_gradients_of_convolutions(tensors: Place, dtype: Any) -> None:
    check_gradients(signal.causal_conv, leaf(tensors, 2, 3, 7, dtype=dtype), leaf(tensors, 3, 4, dtype=dtype))
    check_gradients(signal.causal_conv, leaf(tensors, 2, 1, 4), leaf(tensors, 3, 6, dtype=dtype))
    cases: Any = (("full", (5, 4), (2, 3)), ("same", (3, 4), (8, 3)), ("valid", (6, 5), (3, 5)))
    for mode, first, second in cases:
        inputs = leaf(tensors, *first, dtype=dtype), leaf(tensors, *second, dtype=dtype)
        check_gradients(lambda x, h, mode=mode: signal.fftconvolve(x, h, mode), *inputs)


def test_a_filters_gradient_is_summed_in_its_plan(tensors: Place, monkeypatch: pytest.MonkeyPatch) -> None:
    summing = mock.Mock(wraps=_convolve._summing)
    monkeypatch.setattr(_convolve, "_summing", summing)
    monkeypatch.setattr(_convolve, "HOST", None)  # so that the CPU does as a GPU does
    monkeypatch.setattr(_options, "mode", lambda: "adaptive")
    _convolve._first_shapes.cache_clear()
    for first, second, axes in (
        ((2, 3, 9), (1, 3, 4), [2]),
        ((2, 1, 9), (1, 5, 4), [2]),
        ((6, 2, 5, 4), (3, 1, 2, 1), [0, 2]),
    ):
        summing.reset_mock()
        inputs = leaf(tensors, *first, dtype=COMPLEX), leaf(tensors, *second, dtype=COMPLEX)
        check_gradients(partial(signal.fftconvolve, mode="full", axes=axes), *inputs)
        assert summing.called

    summing.reset_mock()  # a length that varies stays on the plan that sizes share
    inputs = leaf(tensors, 2, 3, 11, dtype=COMPLEX), leaf(tensors, 1, 3, 4, dtype=COMPLEX)
    check_gradients(partial(signal.fftconvolve, axes=2), *inputs)
    assert not summing.called


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn", "dctn"])
def test_the_gradient_of_a_padded_transform_holds_no_padding(tensors: Place, name: str) -> None:
    x = leaf(tensors, 2, 3, 4, dtype=REAL if name in ("rfftn", "dctn") else COMPLEX)
    (gradient,) = torch.autograd.grad(getattr(fft, name)(x, s=(5, 12)).abs().sum(), x)
    assert gradient.is_contiguous() and gradient.untyped_storage().nbytes() == x.nbytes


@pytest.mark.parametrize(("dtype", "n_fft"), [(REAL, 8), (REAL, 7), (COMPLEX, 7)])
def test_gradients_of_stft(tensors: Place, dtype: Any, n_fft: int) -> None:
    inputs = leaf(tensors, 2, 21, dtype=dtype), leaf(tensors, n_fft)
    for mode in ("reflect", "constant", "replicate", "circular") if dtype is REAL else ("reflect",):
        check_gradients(lambda x, w, mode=mode: signal.stft(x, n_fft, 3, window=w, pad_mode=mode), *inputs)
    is_complex, window = dtype is COMPLEX, (inputs[1].detach().abs() + 1).requires_grad_()
    spectra = leaf(tensors, 2, n_fft if is_complex else n_fft // 2 + 1, 5, dtype=COMPLEX)
    for length in (None, 7, 30):
        inverse = partial(signal.istft, n_fft=n_fft, hop_length=3, length=length, return_complex=is_complex)
        check_gradients(lambda x, w, inverse=inverse: inverse(x, window=w), spectra, window)


@pytest.mark.parametrize("dtype", [REAL, COMPLEX])
def test_gradients_of_fourier_crop(tensors: Place, dtype: Any) -> None:
    x = leaf(tensors, 2, 6, 7, dtype=dtype)
    for shape in ((3, 4), (4, 3), (1, 7)):
        torch.testing.assert_close(signal.fourier_crop(x, shape), signal.fourier_crop(x.detach(), shape))
    check_gradients(partial(signal.fourier_crop, shape=(4, 4), norm="ortho"), x)


def test_dim_is_explained() -> None:
    for function, own in (
        (fft.rfft, "axis="),
        (fft.ifft2, "axes="),
        (fft.fftshift, "axes="),
        (fft.dct, "axis="),
    ):
        with pytest.raises(TypeError, match=rf"{own}.*fftune\.torch\.enable\(\)"):
            function(torch.ones(4, 4), dim=0)  # type: ignore[call-arg]


def test_an_exported_model_loads_in_another_program(tmp_path: Path) -> None:
    class Model(torch.nn.Module):  # type: ignore[name-defined,misc]
        def forward(self, x: Any, window: Any) -> Any:
            spectra = signal.stft(signal.causal_conv(x, window), 8, window=window)
            return fft.dct(signal.istft(spectra, 8, window=window))

    inputs = torch.randn(2, 30), torch.hann_window(8)
    sizes = dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC), None
    torch.export.save(torch.export.export(Model(), inputs, dynamic_shapes=sizes), tmp_path / "model.pt2")
    inputs = torch.randn(3, 41), torch.hamming_window(8)
    torch.save((inputs, Model()(*inputs)), tmp_path / "case.pt")
    run(
        f"""
        inputs, expected = torch.load({str(tmp_path / "case.pt")!r})
        model = torch.export.load({str(tmp_path / "model.pt2")!r}).module()
        torch.testing.assert_close(model(*inputs), expected)
        """,
        "import torch, warnings, fftune.torch\nwarnings.simplefilter('ignore')\n",
    )


def test_gradients_in_bfloat16(tensors: Place) -> None:
    u, k = (leaf(tensors, *shape).bfloat16().detach().requires_grad_() for shape in ((2, 3, 32), (3, 32)))
    y = signal.causal_conv(u, k)
    exact = torch.fft.irfft(torch.fft.rfft(u.double(), 64) * torch.fft.rfft(k.double(), 64))[..., :32]
    assert y.dtype == torch.bfloat16
    for ours, theirs in zip(*(torch.autograd.grad(z.sum(), (u, k)) for z in (y, exact)), strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0.02, atol=0.02)


def test_lazy_conjugates_and_negations(tensors: Place) -> None:
    x = tensors.put(noise(8, dtype=COMPLEX))
    for view in (x.conj(), x.conj().imag):
        torch.testing.assert_close(fft.fft(view), torch.fft.fft(view))
    torch.testing.assert_close(fftune.Plan("f64 8")(x.conj()), torch.fft.fft(x.conj()))


def by_transforms(u: Any, k: Any) -> Any:
    n = u.shape[-1] + k.shape[-1]
    return torch.fft.irfft(torch.fft.rfft(u, n) * torch.fft.rfft(k, n), n)[..., : n - 1]


def cosines(x: Any) -> Any:
    return x @ (2 * torch.cos(torch.pi / 8 * torch.outer(*(torch.arange(8).to(x) + s for s in (0.5, 0)))))


# Ours and PyTorch's, of real input of (..., 8).
TWINS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "fft": (fft.fft, torch.fft.fft),
    "rfft": (partial(fft.rfft, n=6), partial(torch.fft.rfft, n=6)),
    "irfft": (partial(fft.irfft, n=20), partial(torch.fft.irfft, n=20)),
    "dct": (fft.dct, cosines),
    "complex dct": (lambda x: fft.dct(x * 1j), lambda x: cosines(x) * 1j),
    "causal_conv": (lambda x: signal.causal_conv(x, x), lambda x: by_transforms(x, x)[..., :8]),
    "fftconvolve": (lambda x: signal.fftconvolve(x, x, "same", -1), lambda x: by_transforms(x, x)[..., 3:11]),
    "stft": tuple(  # type: ignore[dict-item]
        lambda x, f=f: f(
            x,
            4,
            2,
            window=torch.ones(4, dtype=x.dtype, device=x.device),
            pad_mode="constant",
            return_complex=True,
        )
        for f in (signal.stft, torch.stft)
    ),
}


class Subclass(torch.Tensor):  # type: ignore[name-defined,misc]
    pass


def zeros_without_memory(*shape: int, like: Any) -> Any:
    return torch._efficientzerotensor(shape, dtype=like.dtype, device=like.device)


@pytest.mark.parametrize("name", TWINS)
def test_every_form_of_a_dense_tensor(tensors: Place, name: str) -> None:
    (ours, theirs), x = TWINS[name], tensors.put(noise(2, 8, dtype=REAL))
    ours(x)  # a remembered call must not take another form for this one
    forms = [
        zeros_without_memory(2, 8, like=x),
        zeros_without_memory(3, 8, like=x)[1:],
        (x * 1j).conj().imag,
        x[0].expand(2, 8),
        x[0, 0].expand(2, 8),
        x.as_subclass(Subclass),
        torch.nn.Parameter(x),
    ]
    for form in forms:
        actual, expected = ours(form), theirs(form.clone())
        assert type(actual) is type(expected)
        torch.testing.assert_close(actual, expected)
    with pytest.raises(TypeError, match="sparse"):
        ours(x.to_sparse())


@pytest.mark.parametrize("name", TWINS)
def test_every_form_of_a_gradient(tensors: Place, name: str) -> None:
    x = leaf(tensors, 2, 8)
    ours, theirs = (function(x) for function in TWINS[name])
    dense = theirs.detach() + 1
    forms = [
        zeros_without_memory(*dense.shape, like=dense),
        torch._neg_view(dense),
        dense.conj(),
        dense.flatten()[0].expand(dense.shape),
    ]
    grad = partial(torch.autograd.grad, inputs=x, retain_graph=True)
    for form in forms:
        torch.testing.assert_close(grad(ours, grad_outputs=form), grad(theirs, grad_outputs=form.clone()))
    torch.testing.assert_close(*(grad(y.real.sgn().sum()) for y in (ours, theirs)))
    several = torch.stack((dense, 2 * dense.flip(0)))
    torch.testing.assert_close(
        *(grad(y, grad_outputs=several, is_grads_batched=True) for y in (ours, theirs))
    )


def energy(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: (function(x) + 1).abs().pow(3).sum()


@pytest.mark.filterwarnings("error:There is a performance drop.*fftune")
@pytest.mark.parametrize("name", TWINS)
def test_the_transforms_of_torch_func(tensors: Place, name: str) -> None:
    func, x = torch.func, tensors.put(noise(3, 2, 8, dtype=REAL))
    uses: list[Callable[[Any], Any]] = [
        lambda f: func.vmap(f, 1)(x),
        lambda f: func.vmap(func.vmap(f))(x),
        lambda f: func.vmap(func.grad(energy(f)))(x),
        lambda f: func.grad(energy(func.vmap(f)))(x),
        lambda f: func.jvp(f, (x[0],), (x[1],)),
        lambda f: func.hessian(energy(f))(x[0]),
        lambda f: func.jacrev(func.jacfwd(energy(f)))(x[0]),
        lambda f: func.jacfwd(func.jacfwd(energy(f)))(x[0]),
        lambda f: func.functionalize(f)(x[0]),
    ]
    for use in uses:
        torch.testing.assert_close(*map(use, TWINS[name]))


@pytest.mark.parametrize("mapped", [(0, None), (None, 0), (0, 0)])
def test_vmap_over_either_array(tensors: Place, mapped: tuple[int | None, ...]) -> None:
    signals, taps = tensors.put(noise(3, 2, 20, dtype=REAL)), tensors.put(abs(noise(3, 8, dtype=REAL)) + 1)
    functions: Any = (
        signal.causal_conv,
        lambda x, h: signal.correlate(x[0], h),
        lambda x, h: signal.correlate(x, h[None], "same"),
        lambda x, w: signal.welch(x, window=w, detrend=lambda part: part - part[0], axis=1)[1],
        lambda x, h: fft.fftshift(signal.fourier_crop(x, 8) * h),
        lambda x, w: signal.stft(x, 8, window=w),
        lambda x, w: signal.istft(x.reshape(5, 8) * 1j, 8, window=w),
    )
    for function in functions:
        rows = [
            function(signals[0 if mapped[0] is None else i], taps[0 if mapped[1] is None else i])
            for i in range(3)
        ]
        given = [x[0] if axis is None else x for x, axis in zip((signals, taps), mapped, strict=True)]
        torch.testing.assert_close(torch.vmap(function, mapped)(*given), torch.stack(rows))


def test_a_sparse_gradient(tensors: Place) -> None:
    x = leaf(tensors, 2, 8)
    rows = torch.tensor([1, 1], device=x.device)
    for name in ("dct", "causal_conv"):
        ours, theirs = (function(x) for function in TWINS[name])
        losses = torch.nn.functional.embedding(rows, ours, sparse=True).sum(), theirs[rows].sum()
        torch.testing.assert_close(*(torch.autograd.grad(loss, x) for loss in losses))


def test_a_plan_reads_zeros_without_memory_and_writes_none(tensors: Place) -> None:
    plan, x = fftune.Plan("f64 8"), tensors.put(noise(8, dtype=COMPLEX))
    plan(x)
    zeros = zeros_without_memory(16, like=x)[8:]
    torch.testing.assert_close(plan(zeros), torch.zeros_like(x))
    with pytest.raises(fftune.InputError, match="cannot be written"):
        plan(x, out=zeros)
    wrapper = pytest.importorskip("torch.testing._internal.two_tensor").TwoTensor(*[x.repeat(2)[8:]] * 2)
    torch.testing.assert_close(fft.fft(wrapper).a, torch.fft.fft(x))
    with pytest.raises(fftune.InputError, match="no memory of its own"):
        plan(wrapper)


@pytest.mark.parametrize(
    ("function", "shapes", "result"),
    [
        (partial(fft.rfft, n=32), [(0, 64)], (0, 17)),
        (partial(fft.irfft, n=8), [(0, 64)], (0, 8)),
        (partial(fft.ifft2, s=(2, 9)), [(0, 4, 4)], (0, 2, 9)),
        (partial(fft.fft, n=4), [(3, 0)], (3, 4)),
        (partial(fft.hfftn, s=(2, 2), axes=(0, 2)), [(4, 0, 4)], (2, 0, 2)),
        (lambda x: fft.dct(x * 1j, 1, 3), [(0, 8)], (0, 3)),
        (partial(fft.idst, n=3), [(2, 0)], (2, 3)),
        (fft.fftshift, [(0, 3)], (0, 3)),
        (signal.causal_conv, [(0, 3, 8), (3, 4)], (0, 3, 8)),
        (signal.causal_conv, [(1, 8), (0, 4)], (0, 8)),
        (signal.causal_conv, [(2, 0), (2, 4)], (2, 0)),
        (signal.causal_conv, [(2, 8), (2, 0)], (2, 8)),
        (signal.fftconvolve, [(0, 8), (2, 4)], (0,)),
        (lambda x, window: signal.stft(x, 8, window=window), [(0, 20), (8,)], (0, 5, 11)),
        (lambda x: signal.welch(x)[1], [(0, 20)], (0, 20)),
    ],
)
def test_empty_tensors_have_zero_gradients(tensors: Place, function: Any, shapes: Any, result: Any) -> None:
    inputs = [leaf(tensors, *shape) for shape in shapes]
    y = function(*inputs)
    assert y.shape == result and not y.any()
    gradients = torch.autograd.grad((y * y).real.sum(), inputs, create_graph=True)
    torch.testing.assert_close(list(gradients), [torch.zeros_like(x) for x in inputs])
    torch.autograd.backward([gradient.sum() for gradient in gradients])


@pytest.mark.parametrize("method", ["direct", "fft"])
def test_gradients_of_correlate(tensors: Place, method: str) -> None:
    for mode, first, second in (("full", (3,), (7,)), ("same", (7,), (4,)), ("same", (3, 4), (5, 2))):
        inputs = leaf(tensors, *first), leaf(tensors, *second, dtype=COMPLEX)
        correlate = partial(signal.correlate, mode=mode, method=method)  # type: ignore[arg-type]
        tensors.check(correlate(*inputs), correlate(*map(tensors.get, inputs)))
        check_gradients(correlate, *inputs)


def test_no_gradient_is_dropped(tensors: Place) -> None:
    x, plan = tensors.put(noise(8, dtype=REAL)), fftune.Plan("r2c f64 8", load="x * w")
    for arguments in ((leaf(tensors, 8), x), (x, leaf(tensors, 8))):
        with pytest.raises(fftune.InputError, match="no gradient"):
            plan(arguments[0], w=arguments[1])
    with torch.no_grad():
        assert not fftune.Plan("r2c f64 8")(leaf(tensors, 8)).requires_grad
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        plan(x, w=torch.autograd.forward_ad.make_dual(x, x))


def test_autograd_notices_a_plan_that_writes(tensors: Place) -> None:
    saved = tensors.put(noise(8, dtype=COMPLEX))
    loss = (leaf(tensors, 8) * saved).abs().sum()
    fftune.Plan("f64 8 inplace")(saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("name", TWINS)
def test_meta_tensors(name: str) -> None:
    x = torch.empty(2, 8, device="meta", requires_grad=True)
    ours, theirs = (function(x.detach()) for function in TWINS[name])
    assert (ours.shape, ours.dtype, ours.device) == (theirs.shape, theirs.dtype, theirs.device)
    assert torch.autograd.grad(TWINS[name][0](x).abs().sum(), x)[0].shape == x.shape


def test_a_plan_says_what_it_cannot_take() -> None:
    plan, x = fftune.Plan("r2c 8"), torch.ones(2, 8)
    with pytest.raises(fftune.InputError, match="meta"):
        plan(x.to("meta"))
    for transformed in (torch.vmap(plan), torch.func.functionalize(plan)):
        with pytest.raises(NotImplementedError, match="a Plan cannot run under torch.vmap or torch.func"):
            transformed(x)


def model(u: Any, k: Any, single: Any) -> Any:
    y = signal.causal_conv(u, k) + signal.fftconvolve(u, k[None, :, :5], "same", axes=-1)
    y = fft.idstn(fft.dct(y, 1, y.shape[-1] + 2), axes=(1, 2), orthogonalize=True)
    spectra = fft.dct(signal.stft(y, 8, window=torch.hann_window(8, dtype=u.dtype, device=u.device)))
    y = signal.correlate(y, single) + signal.correlate(y, single, method="fft")
    return (
        fft.irfft2(fft.rfft2(y, workers=1) * 2, y.shape[-2:]).square().sum()
        + fft.ifft(spectra, 12).abs().sum()
    )


def test_istft_compiles_without_a_graph_break(tensors: Place) -> None:
    def loss(spectra: Any, window: Any) -> Any:
        return signal.fourier_crop(signal.istft(spectra, 8, window=window.exp(), length=9), 4).square().sum()

    inputs = leaf(tensors, 2, 5, 4, dtype=COMPLEX), leaf(tensors, 8)
    losses = torch.compile(loss, fullgraph=True, backend="aot_eager")(*inputs), loss(*inputs)
    torch.testing.assert_close(*((one, *torch.autograd.grad(one, inputs)) for one in losses))


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiles_without_a_graph_break(tensors: Place, dynamic: bool) -> None:
    torch.compiler.reset()
    # Inductor would spend a minute on C++ for the CPU.
    backend = "inductor" if leaf(tensors, 1).is_cuda and not dynamic else "aot_eager"
    compiled = torch.compile(model, fullgraph=True, dynamic=dynamic, backend=backend)
    for length in (20, 27)[: 1 + dynamic]:
        inputs = leaf(tensors, 2, 3, length), leaf(tensors, 3, 9), leaf(tensors, 1, 2, 3, dtype=np.float32)
        losses = compiled(*inputs), model(*inputs)
        torch.testing.assert_close(*losses)
        torch.testing.assert_close(*(torch.autograd.grad(loss, inputs) for loss in losses))


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_plan_runs_between_compiled_graphs(tensors: Place, monkeypatch: pytest.MonkeyPatch) -> None:
    plan, x, traced = fftune.Plan("r2c 8", load="x * w * gain"), tensors.put(noise(8)), []
    unwatched = _engines.Call.run

    def watched(*arguments: Any) -> Any:
        traced.append(torch.compiler.is_compiling())
        return unwatched(*arguments)

    def step(x: Any) -> Any:
        return plan(x + 1, w=x, gain=2) * 2

    monkeypatch.setattr(_engines.Call, "run", watched)
    torch.compiler.reset()
    compiled = torch.compile(step, backend="eager")
    for _ in range(3):
        torch.testing.assert_close(compiled(x), torch.fft.rfft((x + 1) * x) * 4)
    assert traced == [False] * 3


def test_work_is_ordered_on_the_current_stream(gpu: Place) -> None:
    x = gpu.put(np.zeros((64, 4099), np.complex64))
    fft.fft(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        y = fft.fft(x.fill_(1))
        assert not torch.cuda.current_stream().query()
        torch.testing.assert_close(y[:, 0], torch.full_like(y[:, 0], 4099))


def test_scratch_comes_from_the_pool(gpu: Place) -> None:
    x = gpu.put(noise(64, 52329, dtype=np.complex64))
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    fft.fft(x)
    assert torch.cuda.max_memory_allocated() - before > 1.5 * x.nbytes
    assert torch.cuda.memory_allocated() == before


def test_a_graph_outlives_the_cache_of_plans(gpu: Place) -> None:
    u, k = gpu.put(noise(2, 3, 4099)), gpu.put(noise(3, 50))

    def step() -> Any:
        return fft.fft(signal.causal_conv(u, k))

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = step()
    fftune.cache.clear_plans()
    k.mul_(2)
    graph.replay()
    torch.testing.assert_close(y, step())


def test_planning_in_a_capture_is_refused(gpu: Place) -> None:
    x = gpu.put(noise(24))
    with torch.cuda.graph(torch.cuda.CUDAGraph()), pytest.raises(fftune.Error, match="before the capture"):
        fft.rfft(x + 1)


def test_a_trace_replays_the_transform_or_is_refused(tensors: Place) -> None:
    make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx
    x, y = (tensors.put(noise(8, dtype=np.complex64)) for _ in range(2))
    plan = fftune.Plan("8")

    def by_function(x: Any) -> Any:
        return fft.fft(x)

    def by_plan(x: Any) -> Any:
        return plan(x)

    by_function(x), by_plan(x)
    tensors.check(make_fx(by_function)(x)(y), tensors.get(torch.fft.fft(y)))
    with pytest.raises(NotImplementedError, match="cannot be traced"):
        make_fx(by_plan)(x)
    with pytest.raises(NotImplementedError, match="jit"):
        torch.jit.trace(by_plan, x)


@pytest.mark.parametrize(
    "named", [{}, {"detrend": "linear", "scaling": "spectrum"}, {"average": "median", "detrend": False}]
)
def test_welch_has_gradients_and_can_be_mapped(tensors: Place, named: dict[str, Any]) -> None:
    def power(x: Any, window: Any) -> Any:
        return signal.welch(x, 2.0, window, **named)[1]

    x, window = leaf(tensors, 2, 21), leaf(tensors, 8)
    with torch.inference_mode():
        expected = power(x.detach(), window.detach())
    torch.testing.assert_close(power(x, window), expected)
    torch.testing.assert_close(torch.vmap(power, (0, None))(x, window), expected)
    check_gradients(power, x, window)
    assert power(x.to("meta"), window.to("meta")).shape == expected.shape


def test_kept_constants_follow_the_arguments(tensors: Place) -> None:
    x, window = tensors.put(noise(40)), tensors.put(np.ones(8, np.float32))
    for _ in range(2):
        torch.testing.assert_close(signal.istft(signal.stft(x, 8, window=window), 8, window=window), x)
        window.data[3] += 1
        frequencies = signal.welch(x, nperseg=8)[0]
        assert frequencies.tolist() == np.fft.rfftfreq(8).tolist()
        frequencies += 1


def test_what_cannot_be_checked_under_vmap(tensors: Place) -> None:
    spectra, window = tensors.put(noise(2, 5, 3, dtype=COMPLEX)), tensors.put(np.array([0.0, *[1] * 7]))
    signals = torch.vmap(lambda x: signal.istft(x, 8, 4, window=window, center=False))(spectra)
    assert signals.isnan().tolist() == [[True] + [False] * 15] * 2
    with pytest.raises(fftune.InputError, match="unknown"):
        torch.vmap(lambda x: signal.correlate(x, x, method="fft"))(tensors.put(noise(2, 8, dtype=np.int32)))


def test_istft_and_welch_in_a_graph(gpu: Place) -> None:
    x, window = gpu.put(noise(3, 4000)), gpu.put(np.hanning(258)[1:-1].astype(np.float32))

    def step() -> Any:
        y = signal.istft(signal.stft(x, 256, window=window) * 2, 256, window=window)
        return y, *signal.welch(x), *signal.welch(x, window=window, detrend="linear")

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    fftune.cache.clear_plans()
    x.normal_()
    window.add_(0.5)
    graph.replay()
    for actual, expected in zip(captured, step(), strict=True):
        gpu.check(actual, gpu.get(expected))


def test_a_training_step_in_a_graph(gpu: Place) -> None:
    u, k = gpu.put(noise(2, 3, 100)).requires_grad_(), gpu.put(noise(3, 100)).requires_grad_()

    def step() -> Any:
        return torch.autograd.grad(signal.causal_conv(u, k).square().sum(), (u, k))

    with torch.cuda.stream(torch.cuda.Stream()):
        step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    k.data.copy_(gpu.put(noise(3, 100)))
    graph.replay()
    for actual, expected in zip(captured, step(), strict=True):
        gpu.check(actual, gpu.get(expected))
