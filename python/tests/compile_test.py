"""What the pass of torch.compile(backend="fftune") makes of programs."""

import re
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import pytest

torch = pytest.importorskip("torch")

from compiling import ON_HOST, Fused, assert_as_eager, assert_close  # noqa: E402
from programs import Program  # noqa: E402
from torch import fft  # noqa: E402
from torch._subclasses import FakeTensorMode  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.nn import functional  # noqa: E402

import fftune.torch  # noqa: E402
from fftune import _engines  # noqa: E402
from fftune.torch._compiler import backend, private, running  # noqa: E402


@pytest.fixture(autouse=True)
def strict(monkeypatch: pytest.MonkeyPatch) -> Iterator[Callable[..., Any]]:
    """A pipeline that PyTorch ran instead would prove nothing. Gives the function that does so."""
    by_pytorch = running._by_pytorch
    monkeypatch.setattr(running, "_by_pytorch", None)
    torch.manual_seed(0)
    yield by_pytorch
    torch.compiler.reset()
    running.reset()


def noise(*shape: int, dtype: Any = torch.float32, grad: bool = False) -> Any:
    return torch.randn(shape, dtype=dtype, requires_grad=grad)


def words(fused: Fused) -> list[str]:
    return [re.sub(r" f32| expressions=\w+", "", text) for text in fused.pipelines]


def check(function: Callable[..., Any], *arguments: Any, **options: Any) -> Fused:
    assert_as_eager(fused := Fused(function), function, *arguments, **options)
    return fused


@pytest.mark.parametrize("seed", [*range(11), *range(12, 31)])  # PyTorch 2.9 cannot trace the other
def test_random_programs(seed: int) -> None:
    program = Program(seed)
    print(program.source)
    assert check(program.function, *program.arguments, floor=1, slack=10).pipelines


@pytest.mark.parametrize("seed", [1, 4])
def test_random_programs_of_symbolic_sizes(seed: int) -> None:
    program = Program(seed)
    fused = Fused(program.function, dynamic=True)
    assert_as_eager(fused, program.function, *program.arguments, floor=1, slack=10)
    assert fused.pipelines


def test_every_function_of_the_table() -> None:
    unary = (
        "sqrt exp log rsqrt exp2 expm1 log2 log10 log1p erf erfc sin cos tan asin acos atan sinh cosh tanh"
    )
    functions = [
        getattr(torch, name)
        for name in f"{unary} asinh atanh floor ceil trunc round sign reciprocal relu".split()
    ]
    pairs = [
        getattr(torch, name)
        for name in [
            "minimum",
            "maximum",
            "hypot",
            "atan2",
            "pow",
            "fmod",
            "eq",
            "ne",
            "lt",
            "le",
            "gt",
            "ge",
        ]
    ]
    functions += [lambda x, f=f: f(x, 1 - x) for f in pairs]
    functions += [
        lambda x: (x - 0.5) % 0.3,
        lambda x: (x - 0.5) % -0.3,
        functional.silu,
        lambda x: x.addcdiv(x, x + 1, value=2),
    ]
    functions += [lambda x, n=n: x**n for n in (3, -1, -2, -0.5, 1.7)]
    functions += [lambda x: x.clamp(0.3, 0.6), lambda x: 2**x, lambda x: ((x > 0.2) & ~(x > 0.7)) | x.isnan()]

    def function(x: Any) -> Any:
        return tuple(
            fft.rfft(
                sum(
                    f(x * (1 - first / 20)) * (1 + number / 8) for number, f in enumerate(functions[first::3])
                )
            )
            for first in range(3)
        )

    x = 0.1 + 0.8 * torch.rand(3, 16, dtype=torch.float64)
    check(function, x)
    assert "outside" not in fftune.torch.explain(function, x, options=ON_HOST)


def test_arithmetic_on_a_range_is_an_index_map() -> None:
    def function(x: Any) -> Any:
        i = torch.arange(12)
        lists = (
            (i - 15) % 7,
            -i // 1,
            (2 * i - 4).clamp(0, 11) * 0 + 3,
            (4 - i).abs().clamp(max=5),
            (i + 9).fmod(12),
        )
        return tuple(fft.rfft(x[:, one] * 2) for one in lists)

    check(function, x := noise(3, 12))
    assert fftune.torch.explain(function, x, options=ON_HOST).count("outside") == 1  # the division


def test_a_range_may_lie_wholly_beyond_its_bound() -> None:
    def function(x: Any) -> Any:
        edges = functional.pad(x, (8, 8), mode="replicate")
        lists = (torch.arange(4).clamp(min=6), (torch.arange(4) + 9).clamp(max=2))
        return tuple(map(fft.rfft, (edges[..., :6], edges[..., -6:], *(x[..., one] for one in lists))))

    assert len(check(function, noise(2, 3, 12)).pipelines) == 4


def parts(z: Any) -> Any:
    return torch.view_as_real(z)


WHOLE = {
    "sum of a line": lambda x, z: fft.rfft(x).abs().sum(-1).sqrt(),
    "least of a line": lambda x, z: fft.irfft(fft.rfft(x) * z[..., :9]).min(-1).values,
    "parts": lambda x, z: parts(fft.fft2(z)).roll(3, 2) * x[..., None],
    "sum of parts": lambda x, z: parts(fft.rfft(x)).square().mean((1, -1)),
    "chunks": lambda x, z: fft.fft(torch.mul(*z.chunk(2, 1))).split([4, 12], -1)[0].abs(),
    "unbind": lambda x, z: fft.fft(z.unbind(1)[1] * 2),
    "repeat": lambda x, z: fft.ifft(fft.fft(x) * z[:, :2, :8].repeat(1, 2, 2)),
    "circular pad": lambda x, z: fft.rfft(functional.pad(x, (3, 3), mode="circular")),
    "complex and polar": lambda x, z: fft.ifft(torch.complex(x, z.imag) * torch.polar(x * x, z.real)),
    "complex power": lambda x, z: fft.fft(z) ** 0.7,
}


@pytest.mark.parametrize("name", WHOLE)
def test_steps_that_are_one_pipeline(name: str) -> None:
    x, z = noise(3, 4, 16), noise(3, 4, 16, dtype=torch.complex64)
    text = fftune.torch.explain(WHOLE[name], x, z, options=ON_HOST)
    assert text.count("pipeline") == 1 and "outside" not in text
    check(WHOLE[name], x, z)
    check(WHOLE[name], x.requires_grad_(), z.requires_grad_())


def test_a_loss_writes_one_number_for_each_line() -> None:
    def losses(audio: Any, target: Any) -> Any:
        size = torch.stft(audio, 16, 4, return_complex=True).abs()
        return functional.l1_loss(size, target), fft.rfft(audio).abs().max()

    fused = check(losses, noise(3, 40), noise(3, 9, 11))
    assert ["over=" in text for text in fused.pipelines] == [True, True]


def test_a_double_of_no_axes_ends_no_pipeline() -> None:
    fused = check(lambda x, s: fft.irfft(fft.rfft(x) / s), noise(3, 8), noise(dtype=torch.float64))
    assert len(fused.pipelines) == 1


def test_a_number_on_the_cpu_ends_no_pipeline_on_a_gpu() -> None:
    def function(z: Any, step: Any) -> Any:
        return torch.ops.aten._fft_c2c(torch.ops.aten.mul.Tensor(z, step), [1], 0, True)

    with FakeTensorMode():
        z, step = (
            torch.empty(3, 8, dtype=torch.complex64, device="meta"),
            torch.empty((), dtype=torch.float64),
        )
        z.fake_device = torch.device("cuda", 0)
        graph = make_fx(function)(z, step).graph
    assert [record.inside for record in backend.fuse(graph, on_host=False)] == [["mul", "_fft_c2c"]]


def test_assigned_corners_need_no_expression() -> None:
    def function(modes: Any) -> Any:
        spectra = modes.new_zeros(3, 16, 9)
        spectra[:, :2, :2], spectra[:, -2:, :2] = modes[:, :2], modes[:, 2:]
        return fft.irfft2(spectra, norm="forward")

    assert check(function, noise(3, 4, 2, dtype=torch.complex64)).pipelines == [
        "c2r f32 16x16 batch=3 from=4x2"
    ]


def test_padded_frames_have_no_length_in_their_expressions() -> None:
    """Or each length would need kernels of its own."""

    def function(audio: Any) -> Any:
        return torch.stft(audio, 16, 4, pad_mode="constant", return_complex=True).abs()

    (draft,) = check(function, noise(3, 50)).drafts
    assert [step[1] for step in draft.load.steps] == ["element"]


def test_strides_follow_a_pipeline_that_writes_in_another_order(monkeypatch: pytest.MonkeyPatch) -> None:
    """On a GPU, the rfft2 of one image is transposed, and Triton cannot copy complex numbers."""

    def note(graph: Any) -> None:
        backend.fuse(graph, on_host=True)
        for node in graph.find_nodes(op="call_function", target=torch.ops.aten.sin.default):
            strides.append((node.args[0].meta["val"].stride(), node.meta["val"].stride()))

    monkeypatch.setattr(torch._meta_registrations, "device_hint", lambda _: "cuda")
    strides: list[Any] = []
    functions: list[Any] = [lambda x: fft.irfft2(fft.rfft2(x).sin()), lambda x: fft.rfft2(x).sin()]
    for function in functions:
        assert_close(
            torch.compile(function, backend=private.without_code(note))(x := noise(7, 10) / 9), function(x)
        )
    assert strides == [((6, 1), (6, 1)), ((1, 7), (1, 7))]


def test_a_complex_infinity_divides_to_zero() -> None:
    z, w = noise(2, 5, dtype=torch.complex64)
    w[:3] = torch.tensor([complex(torch.inf, 0), complex(1, -torch.inf), 0])
    fused = Fused(lambda z, w: (z + 1) / w)
    torch.testing.assert_close(parts(fused(z, w)), parts((z + 1) / w))
    assert not fused.left
    w[2] = 1e30 + 1e30j
    assert check(lambda z, w: fft.ifft(fft.fft(z) / w), z, w).pipelines


def test_a_layer_trains_without_saving_the_signal_s_spectrum() -> None:
    def layer(u: Any, k: Any) -> Any:
        return fft.irfft(fft.rfft(u, 64) * fft.rfft(k, 64))[..., :32] + u

    u, k = noise(8, 3, 32, grad=True), noise(3, 32, grad=True)
    fused = check(layer, u, k)
    assert sum("conv" in text for text in fused.pipelines) == 2
    assert not any("c2c" in text for text in fused.pipelines)
    saved: list[Any] = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, saved.append):
        fused(u, k)
    assert u.nbytes <= sum(x.nbytes for x in saved) <= u.nbytes + 4 * k.nbytes


def test_a_sum_over_coils_is_one_pipeline() -> None:
    def combine(k: Any) -> Any:
        return fft.fftshift(fft.ifft2(fft.ifftshift(k, (2, 3))), (2, 3)).abs().square().sum(1)

    fused = check(combine, noise(2, 3, 5, 7, dtype=torch.complex64))
    assert words(fused) == [
        "c2c 3x5x7 inverse batch=2 axes=1,2 norm=backward iroll=3,4 oroll=2,3 real_output reduce=sum:3"
    ]
    assert not fused.left


def test_low_modes_are_never_padded_in_memory() -> None:
    def layer(x: Any, low: Any, high: Any) -> Any:
        spectrum = fft.rfft2(x)
        mixed = torch.zeros_like(spectrum)
        mixed[..., :2, :3] = torch.einsum("bixy,ioxy->boxy", spectrum[..., :2, :3], low)
        mixed[..., -2:, :3] = torch.einsum("bixy,ioxy->boxy", spectrum[..., -2:, :3], high)
        return fft.irfft2(mixed, x.shape[-2:])

    weights = (noise(2, 2, 2, 3, dtype=torch.complex64, grad=True) for _ in range(2))
    fused = check(layer, noise(3, 2, 15, 15, grad=True), *weights)
    assert [("to=4x3" in text, "from=4x3" in text) for text in fused.pipelines] == 2 * [
        (True, False),
        (False, True),
    ]


def test_a_mel_spectrogram_is_one_pipeline() -> None:
    def mel(audio: Any, window: Any, bank: Any) -> Any:
        power = torch.stft(audio, 16, 4, window=window, return_complex=True).abs().square()
        return (power.mT @ bank).mT.clamp(min=1e-10).log10(), bank.T @ (
            2 * torch.stft(audio, 16, 5, return_complex=True).real
        )

    fused = check(mel, noise(3, 50), noise(16), torch.rand(9, 4))
    assert [("oshape=13x4" in text, "oshape=11x4" in text) for text in fused.pipelines] == [
        (True, False),
        (False, True),
    ]
    assert not fused.left


@pytest.mark.parametrize(("size", "hop"), [(16, 4), (14, 6)])
def test_a_mask_between_stft_and_istft_is_one_pipeline(size: int, hop: int) -> None:
    def gate(audio: Any, window: Any) -> Any:
        spectra = torch.stft(audio, size, hop, window=window, return_complex=True)
        return torch.istft(spectra / (1 + spectra.abs()), size, hop, window=window)

    fused = check(gate, noise(3, 61, grad=True), 1 + torch.rand(size))
    assert sum("conv" in text and "oshape=" in text for text in fused.pipelines) == 2


def test_only_a_linear_convolution_gets_a_faster_length() -> None:
    def convolve(x: Any, y: Any) -> Any:
        return fft.irfft2(fft.rfft2(x, (17, 19)) * fft.rfft2(y, s=(17, 19)), (17, 19))

    fused = check(convolve, noise(2, 12, 12, grad=True), noise(7, 8, grad=True))
    assert fused.pipelines and all("17x20" in text for text in fused.pipelines)


def test_a_lengthened_graph_can_be_cached() -> None:
    def prepared(module: Any, _: Any) -> Any:
        backend.prepare(module, on_host=True)
        assert module.graph.find_nodes(op="call_function", target=torch.narrow)
        for node in module.graph.nodes:
            torch._functorch._aot_autograd.autograd_cache.check_node_safe(node)
        return module

    def convolve(x: Any, y: Any) -> Any:
        return fft.irfft(fft.rfft(x, 19) * fft.rfft(y, 19), 19).sin()

    assert_as_eager(torch.compile(convolve, backend=prepared), convolve, noise(12), noise(8))


def test_torchaudio_s_test_of_a_type_breaks_no_graph() -> None:
    def function(x: Any, mode: Any) -> Any:
        return fft.rfft(x).abs() * (2 if torch.jit.isinstance(mode, str) else 3)

    for mode in ("window", True):
        assert_as_eager(Fused(function, fullgraph=True), function, noise(8), mode)
    assert Fused(lambda x, y: x + torch.jit.isinstance(y, list[int]))(torch.ones(1), [2]) == 2


def test_tensorly_s_einsum_breaks_no_graph(monkeypatch: pytest.MonkeyPatch) -> None:
    def einsum(*arguments: Any) -> Any:
        torch._dynamo.graph_break()
        return torch.einsum(*arguments)

    def function(x: Any) -> Any:
        return fft.irfft(einsum("bi,ci->ci", fft.rfft(x), fft.rfft(x)))

    monkeypatch.setitem(sys.modules, "tensorly", ModuleType("tensorly"))
    vars(sys.modules["tensorly"]).update(einsum=einsum)
    private.trace_tensorly_einsum()
    assert_as_eager(Fused(function, fullgraph=True), function, noise(3, 8))


def test_an_input_that_is_changed_in_place() -> None:
    def function(state: Any, gain: Any) -> Any:
        y = fft.irfft(fft.rfft(state) * gain)
        state.mul_(0.5).add_(y.detach())
        return y

    for needs_gradient in (False, True):
        gain, state = noise(9, grad=needs_gradient), noise(4, 16)
        fused, states = Fused(function), [state, state.clone()]
        assert_as_eager(
            lambda gain, f=fused, x=states[0]: f(x, gain), lambda gain, x=states[1]: function(x, gain), gain
        )
        assert_close(*states)
        assert any("conv" in text for text in fused.pipelines)


@pytest.mark.parametrize("is_inside", [False, True])
def test_an_input_may_change_before_the_backward_pass(is_inside: bool) -> None:
    def layer(h: Any, k: Any) -> Any:
        y = fft.irfft(fft.rfft(h.mT, 64) * fft.rfft(k, 64))[..., :32].mT
        return h.add_(y) if is_inside else y

    def model(layer: Any) -> Any:
        return lambda u, k: layer(u * 1, k) if is_inside else (h := u * 1).add_(layer(h, k))

    assert_as_eager(
        model(fused := Fused(layer)), model(layer), noise(8, 32, 3, grad=True), noise(3, 32, grad=True)
    )
    assert sum("conv" in text for text in fused.pipelines) == 2


@pytest.mark.parametrize(
    "dtype", [torch.int16, torch.uint8, torch.int32, torch.int64, torch.bool, torch.bfloat16]
)
def test_types_are_promoted_as_in_eager_mode(dtype: Any) -> None:
    def function(x: Any, single: Any, double: Any) -> Any:
        mixed = fft.rfft((x * x) * single) * double, fft.rfft((x * double).float() + 1e4 - 1e4)
        return mixed[0].to(torch.complex64), mixed[1], fft.rfft(x * single).abs().to(torch.bfloat16)

    x = torch.randint(0, 16 if dtype == torch.bfloat16 else 250, (3, 8)).to(dtype)
    assert len(check(function, x, noise(8), noise(3, 1, dtype=torch.float64)).pipelines) == 3


def test_halves_are_rounded_if_inductor_is_told_to() -> None:
    def function(x: Any) -> Any:
        return fft.rfft((x * x).float())

    with torch._inductor.config.patch(emulate_precision_casts=True):
        assert check(function, noise(3, 8, dtype=torch.bfloat16)).pipelines


def test_axes_of_one_element_and_empty_parts() -> None:
    def function(x: Any, counts: Any) -> Any:
        spectrum = fft.fft2(torch.cat((x, x[:, :0]), 1), (1, 5))
        return (
            spectrum[0, 2] * 2,
            fft.irfft(fft.rfft(x, 1) + 1, 1),
            fft.rfft(functional.pad(counts, (1, 2), value=1.5)),
        )

    assert len(check(function, noise(1, 4, grad=True), torch.arange(5, dtype=torch.int16)).pipelines) >= 3


def test_a_c2r_of_any_spectrum_gives_the_result_of_the_cpu() -> None:
    assert check(
        lambda z: fft.irfftn(z, (5, 6, 8)), noise(5, 6, 5, dtype=torch.complex64, grad=True)
    ).pipelines


def test_a_nan_in_padded_places_of_an_array_spreads() -> None:
    window = torch.ones(12).index_fill(0, torch.tensor(11), torch.nan)
    assert Fused(lambda x: fft.rfft(functional.pad(x, (0, 4)) * window))(noise(3, 8)).isnan().all()


def test_as_strided_sees_the_memory_that_it_would() -> None:
    def function(x: Any) -> Any:
        return (fft.fft(x.mT).mT * 2 + 1j)[1:].as_strided((3, 2), (2, 5))

    check(function, noise(4, 6, dtype=torch.complex64))


def test_as_strided_holds_back_nothing_before_a_matrix_product() -> None:
    def function(x: Any, weights: Any) -> Any:
        return ((x * x + 1j).abs() @ weights).as_strided((3, 2), (2, 5))

    assert not check(function, noise(4, 6, dtype=torch.complex64, grad=True), noise(6, 5)).left


def test_complex_arithmetic_without_a_transform_becomes_real() -> None:
    def function(z: Any, w: Any, x: Any) -> Any:
        return (
            ((z * w.conj() - 2j) / (w + 3) * x).sum(0).exp().roll(1, 0),
            (z / x).abs(),
            (z * w).log() + (z + 1).sqrt() * (z**0.7 - w**3) * (z * z != 0),
        )

    z, w = (0.3 * noise(3, 5, dtype=torch.complex64) for _ in range(2))
    assert not check(function, z.requires_grad_(), w.requires_grad_(), noise(5).exp()).left


def test_a_small_factor_is_computed_once() -> None:
    def function(z: Any, phase: Any) -> Any:
        return (z * torch.exp(1j * phase)[:, None]).sum(0).abs()

    def note(graph: Any) -> None:
        backend.fuse(graph, on_host=True)
        packed.extend(graph.find_nodes(op="call_function", target=torch.ops.aten.view_as_complex.default))

    packed: list[Any] = []
    ours = torch.compile(function, backend=private.without_code(note))
    assert_as_eager(ours, function, noise(3, 16, dtype=torch.complex64), noise(3))
    assert [node.meta["val"].shape for node in packed] == [(3,)]


def test_sizes_as_numbers_need_no_new_graph() -> None:
    def function(x: Any) -> Any:
        spectra = fft.rfft(x / x.shape[0], 8)
        return spectra.cumsum(0).sum(0) * spectra, x.unfold(1, 3, 2).sin()

    fused = Fused(function)
    for shape in ((4, 5), (7, 7)):
        torch._dynamo.mark_dynamic(x := noise(*shape, grad=True), [0, 1])
        assert_as_eager(fused, function, x)
    assert fused.graphs == 1


def test_pytorch_runs_a_program_that_has_no_plan(strict: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    def refuse(*_: Any, **__: Any) -> None:
        raise fftune.OutOfMemory("nothing fits")

    monkeypatch.setattr(running, "_by_pytorch", strict)
    monkeypatch.setattr(_engines, "engine_for", refuse)
    for seed in (0, 2, 3):
        program = Program(seed)
        assert check(program.function, *program.arguments, floor=1, slack=10).pipelines


def test_a_call_without_a_plan_tries_ever_more_rarely(strict: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    def refuse(*_: Any, **__: Any) -> None:
        tries.append(call)
        raise fftune.OutOfMemory("nothing fits")

    monkeypatch.setattr(running, "_by_pytorch", strict)
    monkeypatch.setattr(_engines, "engine_for", refuse)
    tries: list[int] = []
    z, fused = noise(3, 6, 5, dtype=torch.complex64), Fused(fft.irfft2)
    for call in range(20):  # noqa: B007
        assert_close(fused(z), fft.irfft2(z))
    assert tries == [0, 1, 2, 4, 8, 16]


def test_explain() -> None:
    def function(x: Any, window: Any) -> Any:
        return fft.rfft2(x.cumsum(1) * window).abs().sum(1), fft.fft(x[x[:, 0] > 0])

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        text = fftune.torch.explain(function, noise(6, 8), window=noise(8), options=ON_HOST)
    assert re.sub(r" expressions=\w+|\[u\d+", "", text).splitlines() == [
        "graph 1, forward:",
        "  pipeline r2c f32 6x8 real_output",
        "    inside:  mul, _fft_r2c, abs",
        "    outside: cumsum, because no pipeline has this operation",
        "    outside: sum, because it reduces along a transformed axis, and not just along a short line",
        "  left to PyTorch: _fft_r2c of float32 , 8]",
        "    outside: _fft_r2c, because a size or a number in it depends on data",
    ]
    assert "because it is on the device cpu" in fftune.torch.explain(fft.fft, noise(8))
