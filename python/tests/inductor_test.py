"""torch.compile(backend="fftune") as users call it, through all of Inductor."""

import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from places import HAS_GPU, needs_gpu, run

torch = pytest.importorskip("torch")

from compiling import ON_HOST, assert_as_eager, assert_close  # noqa: E402
from programs import Program  # noqa: E402
from torch import fft  # noqa: E402
from torch._inductor import config  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

import fftune  # noqa: E402
from fftune.torch._compiler import backend, pairs, planning, private, running  # noqa: E402

DEVICE = "cuda" if HAS_GPU else "cpu"
# Vector code for the CPU takes several times as long to compile.
QUICK = {"cpp.vec_isa_ok": False, "compile_threads": 1}
AS_ON_A_GPU = {"disable_padding_cpu": False}


@pytest.fixture(autouse=True)
def calls(monkeypatch: pytest.MonkeyPatch) -> Iterator[list[str]]:
    """The programs for which the operator has made a plan. It may not leave any to PyTorch."""
    planned, made = running._planned, []

    def noted(text: str, *rest: Any) -> Any:
        made.append(text)
        return planned(text, *rest)

    monkeypatch.setattr(running, "_planned", noted)
    monkeypatch.setattr(running, "_by_pytorch", None)
    monkeypatch.setenv("FFTUNE_TIME_LIMIT", "0.3")
    fftune.configure()
    torch.manual_seed(0)
    with warnings.catch_warnings(), config.patch(QUICK | AS_ON_A_GPU):
        warnings.filterwarnings("error", "fftune")
        yield made
    torch.compiler.reset()


def compiled(function: Callable[..., Any], **arguments: Any) -> Any:
    return torch.compile(function, backend="fftune", **({} if HAS_GPU else {"options": ON_HOST}), **arguments)


def noise(*shape: int, dtype: Any = torch.float32, grad: bool = False) -> Any:
    return torch.randn(shape, dtype=dtype, device=DEVICE, requires_grad=grad)


def layer(u: Any, k: Any) -> Any:
    n = 2 * u.shape[-1]
    return fft.irfft(fft.rfft(u, n) * fft.rfft(k, n), n)[..., : u.shape[-1]]


def test_results_have_eager_strides_aliases_and_gradients(calls: list[str]) -> None:
    def function(u: Any, k: Any, z: Any) -> Any:
        spectrum = fft.fft2(z * k)
        mixed = (spectrum.mT * z.mT.conj() + 1j).exp()
        return layer(u, k), spectrum, spectrum[1:].mT, mixed, torch.view_as_real(mixed), (mixed - 1).abs()

    arguments = noise(2, 3, 7, grad=True), noise(3, 7, grad=True), 0.1 * noise(3, 7, dtype=torch.complex64)
    for ours, expected in assert_as_eager(compiled(function), function, *arguments):
        assert ours.stride() == expected.stride()
    assert calls


@pytest.mark.parametrize(("other", "pads"), [(fft.rfft2, False), (torch.exp, True)])
def test_inductor_may_pad_strides_only_in_graphs_without_a_transform(other: Any, pads: bool) -> None:
    """With padding, PyTorch 2.11 gives the product a wrong view of `images`."""

    def function(x: Any, weights: Any) -> Any:
        images = x.tanh().sum(-1)
        return weights @ images.flatten(2), other(images)

    seen = []
    with config.patch(post_grad_custom_post_pass=lambda _: seen.append(config.comprehensive_padding)):
        assert_as_eager(compiled(function), function, noise(2, 3, 34, 34, 9), noise(2, 3, 3))
    assert seen == [pads]


def test_a_complex_number_has_a_gradient_where_nothing_is_fused() -> None:
    def function(z: Any) -> Any:
        return 2j * z / (1 - 3j)

    z = torch.randn(3, 5, dtype=torch.complex64, requires_grad=True)
    assert_as_eager(torch.compile(function, backend="fftune"), function, z)


def test_results_can_be_changed_in_place() -> None:
    def function(z: Any) -> Any:
        return fft.fft(z) * z, (z.mT * z.mT + 1) * 2j, (z - 1) * z

    z = noise(3, 5, dtype=torch.complex64, grad=True)
    ours = compiled(function)
    assert_as_eager(
        lambda z: tuple(one.mul_(2) for one in ours(z)), lambda z: tuple(2 * x for x in function(z)), z
    )


def test_an_input_is_read_before_it_is_changed() -> None:
    def function(z: Any) -> Any:
        spectrum, square = fft.fft(z.roll(1, 1)), z * z + 1
        z.mul_(2j).add_(spectrum)
        return spectrum * z, square

    ours, theirs = noise(3, 5, dtype=torch.complex64).expand(2, 3, 5).clone()
    assert_as_eager(lambda: compiled(function)(ours), lambda: function(theirs))
    assert_close(ours, theirs)


def test_a_lazy_conjugate_counts_on_the_first_call(calls: list[str]) -> None:
    def function(z: Any, w: Any) -> Any:
        return fft.ifft(fft.fft(z) * w)

    z, w = noise(2, 3, 6, dtype=torch.complex64).conj()
    ours = compiled(function)
    for _ in range(2):
        assert_as_eager(ours, function, z, w)
    assert len(calls) == 1


def test_lazy_conjugates_reach_arithmetic_outside_the_pipelines() -> None:
    def function(z: Any, w: Any) -> Any:
        return (z * w + 1) * w, (w * w + 1).abs()

    z, w = noise(3, 6, dtype=torch.complex64, grad=True), noise(3, 6, dtype=torch.complex64).conj()
    ours = compiled(function)
    for _ in range(2):
        assert_as_eager(ours, function, z, w)


def test_inputs_may_change_before_the_backward_pass() -> None:
    def step(layer: Any) -> Any:
        def run(u: Any, k: Any) -> Any:
            h, state = u * 1, u.detach() + 1
            return h.add_(layer(h, state, k)), state

        return run

    def function(h: Any, state: Any, k: Any) -> Any:
        y = layer(h, k) + layer(state, k)
        state.mul_(0.5)
        return y

    assert_as_eager(
        step(compiled(function)), step(function), noise(8, 3, 8, grad=True), noise(3, 8, grad=True)
    )


def test_the_graphs_of_a_call_share_the_time_to_tune(monkeypatch: pytest.MonkeyPatch) -> None:
    def tune(fixed: Any, any_size: Any, place: Any, seconds: int) -> None:
        asked.append((len(fixed), seconds))

    def function(x: Any) -> Any:
        x = fft.fft(x, 7)
        torch._dynamo.graph_break()
        x = fft.fft(fft.fft(x, 12), 13)
        torch._dynamo.graph_break()
        x = fft.fft(x, 9)
        torch._dynamo.graph_break()
        return fft.fft(x, 10)

    asked: list[tuple[int, int]] = []
    monkeypatch.setattr(planning, "tune", tune)
    monkeypatch.setattr(planning, "SMALL_BYTES", 200)
    x = noise(3, 4, dtype=torch.complex64)
    with torch.compiler.config.patch(cache_key_tag=os.urandom(8).hex()):
        # Whether or not Inductor's cache has the graphs, ours is never asked for a longer search.
        for passes in (backend.fuse, None):
            monkeypatch.setattr(backend, "fuse", passes)
            compiled(function)(x)
            assert asked == [(1, 2), (2, 7), (1, 3), (1, 0)]
            torch.compiler.reset()
            fftune.cache.clear_plans()
            asked.clear()


def test_new_batches_and_lengths_need_no_new_graph(calls: list[str]) -> None:
    def function(audio: Any, window: Any) -> Any:
        return torch.stft(audio, 16, 4, window=window, return_complex=True).abs().square().mean(-1)

    ours, window = compiled(function), noise(16)
    for number, shape in enumerate([(3, 50), (5, 71), (2, 400)]):
        audio = noise(*shape, grad=True)
        torch._dynamo.mark_dynamic(audio, [0, 1])
        with torch.compiler.set_stance("fail_on_recompile" if number else "default"):
            assert_as_eager(ours, function, audio, window)
    assert len(calls) == 3 * len(set(calls)) > 0


def test_a_float_that_changes_ends_no_pipeline(calls: list[str]) -> None:
    def function(x: Any, step: float) -> Any:
        return fft.irfft(fft.rfft(x) * step)

    ours, x = compiled(function), noise(3, 8)
    for step in (0.5, 0.25, 3.0):
        assert_as_eager(ours, function, x, step)
    assert all("_fft_r2c" in text and "_fft_c2r" in text for text in calls)


def test_graph_breaks_and_checkpoints(calls: list[str]) -> None:
    def function(u: Any, k: Any) -> Any:
        y = checkpoint(lambda u: layer(layer(u, k) * u, k), u, use_reentrant=False)
        torch._dynamo.graph_break()
        return fft.rfft(y).real * 2

    assert_as_eager(compiled(function), function, noise(2, 3, 8, grad=True), noise(3, 8))
    assert calls


@pytest.mark.parametrize("seed", range(3))
def test_random_programs(seed: int) -> None:
    program = Program(seed, DEVICE)
    print(program.source)
    for ours, expected in assert_as_eager(
        compiled(program.function), program.function, *program.arguments, floor=1, slack=10
    ):
        assert [s for s, n in zip(ours.stride(), ours.shape, strict=True) if n > 1] == [
            s for s, n in zip(expected.stride(), ours.shape, strict=True) if n > 1
        ]


def test_host_tensors_are_left_to_inductor_by_default(calls: list[str]) -> None:
    assert_as_eager(torch.compile(fft.fft, backend="fftune"), fft.fft, torch.randn(3, 8))
    assert not calls


def test_options_are_checked() -> None:
    for options, message in (
        ({"fuse_on_host": 1}, "True or False"),
        ({"fuse_on_hots": True}, "fuse_on_hots"),
    ):
        with pytest.raises(Exception, match=message):
            torch.compile(lambda x: fft.fft(x, 4), backend="fftune", options=options)(torch.ones(4))


def test_without_the_hook_it_warns_once_and_runs_inductor(
    calls: list[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(private, "HOOK", "a_hook_of_another_version")
    backend._is_supported.cache_clear()
    try:
        with pytest.warns(UserWarning, match="runs plain Inductor") as seen:
            for function in (fft.fft, fft.ifft):
                assert_close(compiled(function)(x := noise(3, 8)), function(x))
    finally:
        backend._is_supported.cache_clear()
    assert not calls
    assert sum("fftune" in str(one.message) for one in seen) == 1


def test_a_fault_in_the_pass_fails_no_program(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(pairs, "split", None)
    with (
        pytest.warns(UserWarning, match="leaves the rest"),
        config.patch(force_disable_caches=True),
    ):
        assert_close(compiled(lambda x: fft.rfft(x, 12))(x := noise(3, 8)), fft.rfft(x, 12))


def test_a_graph_that_inductor_refuses_is_compiled_without_the_pass(
    calls: list[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    def spoil(graph: Any) -> None:
        graph.find_nodes(op="call_function", target=running.PIPELINE)[0].update_arg(2, "no program")

    monkeypatch.setattr(backend, "_tune", spoil)
    with (
        pytest.warns(UserWarning, match="leaves a graph"),
        config.patch(force_disable_caches=True),
    ):
        assert_close(compiled(lambda x: fft.rfft(x, 6))(x := noise(3, 8)), fft.rfft(x, 6))
    assert not calls


def test_a_backward_graph_that_inductor_refuses_runs_without_it(calls: list[str]) -> None:
    def refuse(graph: Any) -> None:
        if any(map(private.is_gradient, graph.nodes)):
            raise RuntimeError("no code")

    u, k = noise(2, 3, 8, grad=True), noise(3, 8)
    with (
        pytest.warns(UserWarning, match="without Inductor"),
        config.patch(post_grad_custom_post_pass=refuse),
    ):
        ours = torch.autograd.grad(compiled(layer)(u, k), u, u)
    assert_close(*ours, *torch.autograd.grad(layer(u, k), u, u))


SECOND_PROCESS = """
    import hashlib, logging, torch
    logging.disable(logging.WARNING)
    from fftune.torch._compiler import backend
    passes, fuse = [], backend.fuse
    backend.fuse = lambda *arguments: passes.append(1) or fuse(*arguments)
    torch._inductor.config.cpp.vec_isa_ok = False
    torch.manual_seed(0)
    torch.distributed.init_process_group("gloo", "file://{store}", rank=0, world_size=1)

    class Filter(torch.nn.Module):
        def __init__(self, gain):
            super().__init__()
            # Each fills a bucket of gradients, at which Dynamo splits the graph.
            self.taps, self.gain = torch.nn.Parameter(torch.randn(1024, 256)), gain

        def forward(self, u):
            spectrum = torch.fft.rfft(u, 512) * torch.fft.rfft(self.taps, 512)
            return torch.fft.irfft(spectrum, 512)[..., :256] * self.gain

    layers = torch.nn.Sequential(Filter(2), Filter(3)).to("{device}")
    model, u = layers[0], torch.randn(1024, 256, device="{device}")
    (expected,) = torch.autograd.grad(layers(u), model.taps, u)
    parallel = torch.nn.parallel.DistributedDataParallel(layers, bucket_cap_mb=1)
    torch.compile(parallel, backend="fftune", options={{"fuse_on_host": True}})(u).backward(u)
    torch.distributed.destroy_process_group()
    assert (model.taps.grad - expected).norm() < 1e-5 * expected.norm()
    plans, bits = fftune.cache.plans(), hashlib.sha1(model.taps.grad.cpu().numpy()).hexdigest()
    print(len(passes), len(plans), bits, *(plan.source for plan in plans))
"""


def test_a_second_process_of_a_parallel_job_compiles_and_tunes_nothing(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    # Inductor's probes of the CPU stay in its usual cache, and a new key makes the first process miss.
    monkeypatch.setenv("TORCH_COMPILE_CACHE_KEY_TAG", os.urandom(8).hex())
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("PYTHONWARNINGS", "ignore,error:fftune")
    first, second = (
        run(SECOND_PROCESS.format(store=tmp_path / name, device=DEVICE)).splitlines()[-1].split()
        for name in ("first", "second")
    )
    assert (first[0], second[0]) == ("2", "0")
    assert int(first[1]) > 0 and first[1:3] == second[1:3]
    assert "tuned" not in second[3:]


@needs_gpu
def test_reduce_overhead() -> None:
    ours, k = compiled(layer, mode="reduce-overhead"), noise(8, 256, grad=True)
    skips = torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
    for _ in range(4):
        torch.compiler.cudagraph_mark_step_begin()
        assert_as_eager(
            lambda u, k: ours(u, k).clone(), lambda u, k: layer(u, k).clone(), noise(4, 8, 256, grad=True), k
        )
    assert torch._dynamo.utils.counters["inductor"]["cudagraph_skips"] == skips


@needs_gpu
def test_a_call_can_be_captured_and_repeats_bit_for_bit() -> None:
    ours, u, k = compiled(layer), noise(4, 8, 256), noise(8, 256)
    ours(u, k)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = ours(u, k)
    u.normal_()
    graph.replay()
    assert_close(y, layer(u, k))
    assert all(torch.equal(ours(u, k), y) for _ in range(200))


@needs_gpu
def test_one_image_whose_spectrum_cufft_would_transpose() -> None:
    def function(x: Any) -> Any:
        return fft.irfft2(fft.rfft2(x).sin()), fft.rfft2(2 * x).cos()

    for ours, expected in assert_as_eager(compiled(function), function, noise(16, 32) / 50):
        assert ours.stride() == expected.stride()


@needs_gpu
def test_halves_and_autocast(calls: list[str]) -> None:
    def function(x: Any, gain: Any, weights: Any) -> Any:
        spectrum = torch.view_as_real(fft.rfft2(x, norm="ortho")) * gain
        y = fft.irfft2(torch.view_as_complex(spectrum), s=(16, 16), norm="ortho")
        with torch.autocast("cuda", torch.float16):
            return y, fft.rfft((y @ weights).float()).abs().half()

    arguments = noise(4, 8, 16, 16).half(), noise(8, 16, 9, 1).half(), noise(16, 16)
    assert_as_eager(compiled(function), function, *arguments)
    assert len(calls) == 2
