"""`fftune.torch.enable()`. Limits of the tests' own let it serve small tensors, on the CPU too."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pytest
from places import Place, noise, run

import fftune

torch = pytest.importorskip("torch")
from eager_samples import at_once, calls_of_ours, settled  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from fftune.torch import _eager, _eager_gradient, _eager_route, _eager_twins  # noqa: E402
from fftune.torch._eager_gradient import Routes  # noqa: E402
from fftune.torch._eager_route import Form, Limits, Route  # noqa: E402
from fftune.torch._operators import Unsaved  # noqa: E402

EARLY_RFFT = torch.fft.rfft
EARLY_TABLE = {torch.fft.rfft, torch.istft}


@pytest.fixture(autouse=True)
def forgetting() -> Iterator[None]:
    yield
    for stand_in in _eager._stand_ins:
        stand_in.forget()


@pytest.fixture
def x(tensors: Place) -> Iterator[Any]:
    """`torch.fft.rfft` of it is ours."""
    x = tensors.put(noise(3, 16, dtype=np.float64))
    with at_once(x.device.type):
        assert settled(lambda: torch.fft.rfft(x))[1]
        yield x


def is_served(work: Callable[[], object]) -> bool:
    with calls_of_ours() as calls:
        work()
    return bool(calls)


SAMPLES = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import eager_samples\n"


def test_pytorchs_own_samples(tensors: Place) -> None:
    run(f"eager_samples.check({tensors.put(np.zeros(1)).device.type!r})", SAMPLES)


def test_pytorchs_own_samples_in_halves(gpu: Place) -> None:
    run("eager_samples.check('cuda', in_halves=True)", SAMPLES)


def test_the_switch(x: Any) -> None:
    assert torch.fft.rfft is EARLY_RFFT and {torch.fft.rfft, torch.istft} == EARLY_TABLE
    with fftune.torch.disable():
        assert not is_served(lambda: EARLY_RFFT(x))
        with fftune.torch.enable():
            assert not is_served(lambda: [EARLY_RFFT(x) for _ in range(100)])  # it is too small
        assert not is_served(lambda: EARLY_RFFT(x))
    assert is_served(lambda: EARLY_RFFT(x))
    fftune.torch.disable()
    assert not is_served(lambda: EARLY_RFFT(x))


def test_blocks_of_two_threads_may_overlap() -> None:
    first, second = (contextlib.ExitStack() for _ in range(2))
    first.enter_context(fftune.torch.enable())
    second.enter_context(fftune.torch.enable())
    first.close()
    assert _eager._limits is not None
    second.close()
    assert _eager._limits is None


def test_a_block_does_not_undo_another_threads_switch() -> None:
    with fftune.torch.disable():
        thread = threading.Thread(target=fftune.torch.enable)
        thread.start()
        thread.join()
    assert _eager._limits is not None
    _eager._switches.clear()
    fftune.torch.disable()


def test_a_spectrum_serves_several_backward_passes(x: Any) -> None:
    w = x.to(torch.complex128).requires_grad_()
    assert settled(lambda: torch.fft.fft(w))[1]
    gradients = []
    for switch in (contextlib.nullcontext, fftune.torch.disable):
        with switch():
            w.grad, spectrum = None, torch.fft.fft(w)
            for _ in range(2):
                (spectrum * x).abs().sum().backward()
        gradients.append(w.grad)
    torch.testing.assert_close(*gradients)


def test_the_programs_random_numbers_stay(x: Any) -> None:
    draws = []
    for work in (lambda: None, lambda: settled(lambda: torch.fft.fft2(x))):
        torch.manual_seed(3)
        work()
        draws.append(torch.rand(4, device=x.device))
    assert torch.equal(*draws)


def test_errors_are_pytorchs(x: Any) -> None:
    with pytest.raises(RuntimeError, match="Invalid normalization mode"):
        torch.fft.rfft(x, norm="other")
    assert settled(lambda: torch.fft.rfft(x, 1))[1]
    with pytest.raises(TypeError, match="not bool"):
        torch.fft.rfft(x, True)
    with pytest.raises(TypeError, match="missing 1 required"):
        torch.fft.rfft()
    with pytest.raises(NotImplementedError, match="Sparse"):
        torch.fft.rfft(x.to_sparse())
    spectra, window = torch.fft.rfft(x).mT, torch.ones_like(x[0])
    assert settled(lambda: torch.istft(spectra, 16, window=window))[1]
    with pytest.raises(RuntimeError, match="window overlap add min"):
        torch.istft(spectra, 16, window=0 * window)


FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "padded": lambda x: torch.fft.irfft(torch.fft.rfft(x, n=32).square(), n=32, norm="forward"),
    "not Hermitian": lambda x: torch.fft.irfft2(torch.fft.fft(x).exp()[:, :7], s=(3, 12)),
    "long": lambda x: torch.fft.irfft((x[0] * (1 + 1j)).repeat(2, 1025)[:, :16385].cumsum(1) / 100),
    "first axis": lambda x: torch.fft.rfft(x.mT.contiguous(), None, 0, "ortho").mul_(2),
    "rotated": lambda x: torch.fft.fft(x.reshape(3, 2, 8) * 1j, dim=0),
    "stft in parts": lambda x: torch.stft(x[0], 4, window=x[1, :4], return_complex=False),
    "conjugate": lambda x: torch.fft.ifftn((x * (1 + 2j)).conj(), [4, np.int64(7)]),
    "broadcast": lambda x: torch.fft.fft2(x[0].expand(2, 4, 16)),
    "stft": lambda x: torch.stft(x, 8, 3, 6, x[0, :6], return_complex=True),
    "istft": lambda x: torch.istft(
        x.reshape(6, 8)[:5] * (1 + 1j), 8, 2, window=x[0, :8].abs() + 1, length=11
    ),
}


@pytest.mark.filterwarnings("ignore:stft with return_complex")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_results_and_gradients_are_pytorchs(x: Any, name: str) -> None:
    def step() -> Any:
        y = FUNCTIONS[name](x)
        (first,) = torch.autograd.grad((y + 1).abs().pow(3).sum(), x, create_graph=True)
        return y, first, *torch.autograd.grad(first.square().sum(), x)

    x = (x / 8).requires_grad_()
    with fftune.torch.disable():
        expected = step()
    actual, was_served = settled(step)
    assert was_served
    torch.testing.assert_close(actual, expected)
    assert actual[0].stride() == expected[0].stride()
    assert expected[0]._is_view() or not actual[0]._is_view()


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_gradients_of_either_side_are_pytorchs(x: Any, name: str) -> None:
    """In the first steps PyTorch's operators run for us, and in the last our plans."""
    x = x.reshape(3, 2, 8) * (1 if name in ("rfft", "ihfft", "ifft") else 1 + 2j)
    x = (x + x.flip(0).conj()).requires_grad_()
    losses: list[Callable[[Any], Any]] = [lambda y: y.mul_(2).abs().sum(), lambda y: y.conj().sum().real]
    for s, norm in (((4, 11), None), ((2, 20), "ortho"), ((3, 1), "forward"), (None, None)):
        for loss in losses:

            def step(s: Any = s, norm: Any = norm, loss: Any = loss) -> Any:
                return torch.autograd.grad(loss(getattr(torch.fft, name + "n")(x, s, (0, 2), norm)), x)[0]

            with fftune.torch.disable():
                expected = step()
            for actual in (step(), step(), settled(step)[0]):
                torch.testing.assert_close(actual, expected)
                assert actual.is_contiguous() or not expected.is_contiguous()
            y = getattr(torch.fft, name + "n")(x, s, (0, 2), norm)
            assert is_served(partial(torch.autograd.grad, loss(y), x))


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn"])
@pytest.mark.parametrize("s", [(4, 11), (2, 20), (4, 6), None])
def test_gradients_have_the_strides_of_a_gpu(name: str, s: Any) -> None:
    """Meta tensors get cuFFT's strides, which the CPU's transforms may not show."""

    def gradients(x: Any) -> tuple[Any, ...]:
        y = getattr(torch.fft, name)(x, s, (0, 2))
        given = torch.randn_like(y)
        return _eager_twins.transform_of(name, y, x, s, (0, 2)), given, *torch.autograd.grad(y, x, given)

    x = Unsaved((3, 2, 8), torch.float64 if name in ("rfftn", "ihfftn") else torch.complex128)
    what, given, form = gradients(torch.empty(x.shape, dtype=x.dtype, device="meta", requires_grad=True))
    assert _eager_gradient._their_adjoint(what, x, given).stride() == form.stride()
    _, given, expected = gradients(torch.randn(x.shape, dtype=x.dtype, requires_grad=True))
    (twin,) = _eager_gradient._adjoint_twins(what, x, form, given)
    torch.testing.assert_close(actual := twin(given), expected)
    assert _eager_twins.order_of(actual) == _eager_twins.order_of(form)


def test_a_failure_of_ours_fails_no_backward_pass(x: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    x = x.clone().requires_grad_()
    expected, was_served = settled(lambda: torch.autograd.grad(torch.fft.rfft(x).abs().sum(), x))
    loss = torch.fft.rfft(x).abs().sum()
    monkeypatch.setattr(fftune._engines.Call, "run", mock.Mock(side_effect=fftune.DeviceError("no launch")))
    torch.testing.assert_close(torch.autograd.grad(loss, x), expected)
    assert was_served


@pytest.mark.parametrize("name", ["padded", "stft", "istft"])
def test_only_an_idle_device_gets_new_plans(x: Any, name: str, monkeypatch: pytest.MonkeyPatch) -> None:
    def step(loss: Callable[[Any], Any]) -> Any:
        return torch.autograd.grad(loss(FUNCTIONS[name](x)).abs(), x)

    x, before = x.clone().requires_grad_(), len(fftune.cache.plans())
    monkeypatch.setattr(_eager_route, "_is_idle", is_idle := mock.Mock(return_value=False))
    for _ in range(60):
        step(lambda y: y.square().sum())
    assert len(fftune.cache.plans()) == before and is_idle.call_count < 30
    is_idle.return_value = True
    for _ in range(20):
        step(lambda y: y.square().sum())
    is_idle.return_value, before = False, len(fftune.cache.plans())
    assert settled(partial(step, torch.sum))[1] and len(fftune.cache.plans()) == before


@pytest.mark.parametrize("name", ["fft2", "ifft2"])
def test_real_input_is_read_as_it_is(x: Any, name: str) -> None:
    for work in (partial(getattr(torch.fft, name), x, s) for s in (None, (4, 12))):
        with fftune.torch.disable():
            expected = work()
        actual, was_served = settled(work)
        torch.testing.assert_close(actual, expected)
        assert was_served and "real_input" in fftune.cache.plans()[-1].problem


def test_a_transform_of_no_axes_is_a_copy(x: Any) -> None:
    x = x * 1j
    assert settled(lambda: torch.fft.fftn(x, dim=()))[0].data_ptr() != x.data_ptr()


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts(x: Any, name: str) -> None:
    view, shift = x.reshape(3, 2, 8)[..., 1:].transpose(0, 1), getattr(torch.fft, name)
    for dim in (None, 1, (-2, -1), (2, 2, 0)):
        with fftune.torch.disable():
            expected = shift(view, dim)
        actual = settled(partial(shift, view, dim))[0]
        assert torch.equal(actual, expected) and actual.stride() == expected.stride()
    (routes,) = (one.routes for one in _eager._stand_ins if one._name == name)
    assert [isinstance(route, Route) and route.is_ours for route in routes.values()] == [True] * 4


def test_where_it_serves(x: Any) -> None:
    for context in (torch.inference_mode(), torch.no_grad(), torch.device(x.device)):
        with context:
            assert is_served(lambda: torch.fft.rfft(x))
    thread = threading.Thread(target=torch.fft.rfft, args=(x,))
    assert is_served(lambda: (thread.start(), thread.join()))  # type: ignore[func-returns-value]


class Subclass(torch.Tensor):  # type: ignore[name-defined,misc]
    pass


def test_what_it_leaves_to_pytorch(x: Any) -> None:
    def rfft(x: Any) -> Any:
        return torch.fft.rfft(x)

    def deterministic() -> Any:
        torch.use_deterministic_algorithms(True)
        try:
            return rfft(x)
        finally:
            torch.use_deterministic_algorithms(False)

    expected, out = rfft(x), torch.empty_like(rfft(x))
    uses = [
        deterministic,
        lambda: torch.fft.rfft(x, out=out) is out and out,
        lambda: torch.fft.rfft(x, torch.tensor(16)),
        lambda: torch.fft.rfft(x, axis=1),
        lambda: rfft(x.as_subclass(Subclass)).as_subclass(torch.Tensor),
        lambda: torch.vmap(rfft)(x[None])[0],
        lambda: torch.func.jvp(rfft, (x,), (x,))[1],
    ]
    for use in uses:
        actual, was_served = settled(use)
        assert not was_served
        torch.testing.assert_close(actual, expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_compilers_see_pytorchs_operator(x: Any) -> None:
    def rfft(x: torch.Tensor) -> torch.Tensor:  # type: ignore[name-defined]
        return torch.fft.rfft(x)

    graphs = []
    torch.compiler.reset()
    compiled = torch.compile(rfft, fullgraph=True, backend=lambda graph, _: graphs.append(graph) or graph)  # type: ignore[func-returns-value]
    traced = torch.fx.experimental.proxy_tensor.make_fx(rfft)(x)
    for function in (compiled, traced, torch.jit.trace(rfft, x), torch.jit.script(rfft)):
        torch.testing.assert_close(function(2 * x), 2 * rfft(x))
    assert "fft_rfft" in graphs[0].code and "fftune" not in graphs[0].code + traced.code


def test_a_checkpoint_does_not_notice_a_takeover(x: Any) -> None:
    def loss(x: Any) -> Any:
        return torch.fft.rfft(x * x).abs().sum()

    x = x.clone().requires_grad_()
    checkpointed = [checkpoint(loss, x, use_reentrant=False) for _ in range(5)]
    expected, was_served = settled(lambda: torch.autograd.grad(loss(x), x))
    assert was_served
    for value in checkpointed:
        torch.testing.assert_close(torch.autograd.grad(value, x), expected)


def test_halves_are_stored_as_halves(tensors: Place) -> None:
    x = tensors.put(noise(2, 3, 8, 16)).half()
    spectra = _eager_twins.in_halves("rfft", [8, 16], "ortho")(x)
    assert spectra.dtype == torch.complex32
    close = partial(torch.testing.assert_close, atol=5e-3, rtol=0)
    close(torch.view_as_real(spectra).float(), torch.view_as_real(torch.fft.rfft2(x.float(), norm="ortho")))
    close(_eager_twins.in_halves("irfft", [8, 16], "ortho")(spectra), x)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_halves_find_their_twins(name: str) -> None:
    def theirs(x: Any) -> Any:
        y = by_half_the_length(x.cfloat()) if name == "irfft" else getattr(torch.fft, name)(x.to(wide))
        return y.to(torch.complex32 if y.is_complex() else torch.float16)

    wide, narrow = (torch.float32, torch.float16) if name == "rfft" else (torch.complex64, torch.complex32)
    x = torch.randn(3, 5 if name == "irfft" else 8, dtype=wide).to(narrow)
    route = Route(
        Form("", 0, Limits("cpu", heats=0)), theirs, partial(_eager_twins.twins, name), lambda: None
    )
    actual, was_served = settled(partial(route.run, [x], {}))
    assert was_served
    torch.testing.assert_close(actual, theirs(x), atol=1e-2, rtol=0)


def by_half_the_length(spectra: Any) -> Any:
    """A c2r of length 8, as cuFFT computes some."""
    here, mirror = spectra[..., :4], spectra[..., 1:].flip(-1).conj()
    turns = torch.exp(2j * torch.pi / 8 * torch.arange(4, dtype=torch.float64))
    return torch.view_as_real(torch.fft.ifft(here + mirror + 1j * turns * (here - mirror))).flatten(-2) / 2


@pytest.mark.parametrize(
    ("theirs", "is_ours"),
    [
        (torch.fft.irfft, True),
        (by_half_the_length, True),
        (lambda x: torch.fft.irfft(x) + x[:, :1].imag, False),
    ],
)
def test_a_spectrum_that_is_not_hermitian(theirs: Callable[[Any], Any], is_ours: bool) -> None:
    spectra = torch.randn(3, 5, dtype=torch.complex128, requires_grad=True)
    what = _eager_twins.transform_of("irfft", theirs(spectra), spectra)
    assert what
    form, twins = Form("", 0, Limits("cpu", heats=0)), partial(_eager_twins.twins, "irfft")
    routes = Routes(form, theirs, twins, lambda: None, what, spectra)
    for _ in range(5):
        actual = routes.run([spectra], {})
        torch.testing.assert_close(actual, theirs(spectra))
        with calls_of_ours() as backward:
            gradient = torch.autograd.grad(actual, spectra, actual.detach())
        expected = torch.autograd.grad(torch.fft.irfft(spectra), spectra, actual.detach())
        torch.testing.assert_close(gradient, expected)
    assert routes.forward.is_ours == is_ours and backward


def test_a_race_times_the_gradient_out_of_the_programs_sight(x: Any) -> None:
    x, seen = x.clone().requires_grad_(), []  # type: ignore[var-annotated]
    x.register_hook(seen.append)
    with _eager.Switch(Limits(x.device.type, 0, 0, 0)):
        settled(lambda: torch.stft(x, 8, window=x.new_ones(8), return_complex=True))
    assert any(plan.problem.startswith("c2r") for plan in fftune.cache.plans())
    assert x.grad is None and not seen


def test_a_large_call_is_found_after_many_small_ones(x: Any) -> None:
    with _eager.Switch(Limits(x.device.type, x.nbytes)):
        for _ in range(1100):
            torch.fft.rfft(x[0])
        assert [is_served(lambda: torch.fft.rfft(x)) for _ in range(200)][-4:] == [True] * 4


@pytest.mark.parametrize("is_first", [True, False])
def test_a_small_call_hides_no_large_one_on_the_same_input(x: Any, is_first: bool) -> None:
    with _eager.Switch(Limits(x.device.type, 0, 4 * x.nbytes, 0, heats=0)):
        for _ in range(is_first):
            torch.fft.fft(x)
        assert any(is_served(lambda: torch.fft.fft(x, 64)) for _ in range(1000))
        settled(lambda: (torch.fft.fft(x), torch.fft.fft(x, 64)))
        assert all(is_served(lambda: torch.fft.fft(x, 64)) for _ in range(10))


class Race:
    """Between two contenders that take what they are told to, on a clock of their own."""

    def __init__(self, monkeypatch: pytest.MonkeyPatch, ours: float, theirs: float) -> None:
        self.seconds, self.calls, self.now = {"ours": ours, "theirs": theirs}, {"ours": 0, "theirs": 0}, 0.0
        self.left_alone: list[bool] = []
        monkeypatch.setattr(_eager_route, "perf_counter", lambda: self.now)
        ours_, theirs_ = (partial(self.work, name) for name in self.seconds)
        self.route = Route(
            Form("", 10, Limits("cpu")), theirs_, lambda *_: [ours_], partial(self.left_alone.append, True)
        )

    def work(self, name: str, x: Any) -> Any:
        self.now += self.seconds[name]
        self.calls[name] += 1
        return fftune.fft.fft(x) if name == "ours" else torch.fft.fft(x)

    def run(self, count: int) -> int:
        """Gives the number of times that ours ran."""
        before = self.calls["ours"]
        for _ in range(count):
            self.route.run([torch.ones(8)], {})
        return self.calls["ours"] - before


def test_the_faster_one_gets_the_calls(monkeypatch: pytest.MonkeyPatch) -> None:
    race = Race(monkeypatch, ours=1e-3, theirs=2e-3)
    assert race.run(9) == 0
    race.run(10)
    assert race.run(20) == 20
    # Its plan is dropped, and comes back slower.
    fftune.cache.clear_plans()
    race.seconds["ours"] = 3e-3
    race.run(20)
    assert race.run(20) == 0 and not race.left_alone


def test_a_new_recipe_gets_a_new_race(monkeypatch: pytest.MonkeyPatch) -> None:
    race = Race(monkeypatch, ours=2.1e-3, theirs=2e-3)
    race.run(20)
    race.seconds["ours"] = 1e-3
    assert race.run(20) == 0
    monkeypatch.setattr(fftune._kept.Engine, "refresh_result", lambda _: {"recipe": "another"})
    race.run(10)
    assert race.run(20) == 20


def test_a_brief_call_that_pytorch_wins_is_left_alone(monkeypatch: pytest.MonkeyPatch) -> None:
    race = Race(monkeypatch, ours=29e-6, theirs=30e-6)
    race.run(20)
    assert race.left_alone and race.run(1000) == 0


def test_a_failure_of_ours_fails_no_call(x: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    def fail(*_: Any) -> None:
        raise fftune.DeviceError("a launch failed")

    expected = torch.fft.rfft(x)
    monkeypatch.setattr(fftune._engines.Call, "run", fail)
    torch.testing.assert_close(torch.fft.rfft(x), expected)


def test_a_lack_of_memory_is_seldom_met_again(x: Any) -> None:
    with mock.patch.object(fftune._engines.Call, "run", side_effect=torch.OutOfMemoryError) as attempts:
        for _ in range(100):
            torch.fft.rfft(x)
    assert any(is_served(lambda: torch.fft.rfft(x)) for _ in range(200))
    assert 0 < attempts.call_count < 8


def test_a_busy_stream_holds_up_no_call(gpu: Place) -> None:
    x, side = gpu.put(noise(8, 60)), torch.cuda.Stream()
    with _eager.Switch(Limits("cuda", 0, 0, 0, heats=0)):
        torch.cuda._sleep(1)
        torch.fft.rfft(x)
        with torch.cuda.stream(side):
            torch.cuda._sleep(2 * 10**9)
        for _ in range(20):
            torch.fft.rfft(x)
        assert not side.query()
        side.synchronize()
        assert any(is_served(lambda: torch.fft.rfft(x).cpu()) for _ in range(5000))


def test_a_large_call_is_served_by_default_and_can_be_captured(gpu: Place) -> None:
    x = torch.randn(64, 512, 512, dtype=torch.complex64, device="cuda")
    work, graph = partial(torch.fft.ifft2, x), torch.cuda.CUDAGraph()
    with fftune.torch.enable():
        deadline = time.monotonic() + 30
        while not all(is_served(work) for _ in range(20)):
            assert time.monotonic() < deadline
            torch.cuda.synchronize()
        with torch.cuda.graph(graph), calls_of_ours() as calls:
            y = work()
    assert calls
    x.normal_()
    graph.replay()
    torch.testing.assert_close(y, work(), atol=1e-7, rtol=0)


def test_no_stage_breaks_a_capture(gpu: Place) -> None:
    x = gpu.put(noise(8, 60))
    expected = torch.fft.rfft(x)
    with _eager.Switch(Limits("cuda", 0, 0, 0)):
        for _ in range(9):
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                y = torch.fft.rfft(x)
            graph.replay()
            torch.testing.assert_close((y, torch.fft.rfft(x)), (expected, expected))
