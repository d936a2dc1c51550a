"""What a program that uses the GPU can rely on: its streams, graphs, memory and context stay its own."""

import gc
import threading
import time
from typing import Any

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from places import Place, needs_gpu, noise, place_named, run

import fftune
from fftune import fft, signal

pytestmark = needs_gpu
torch = pytest.importorskip("torch")
MIB = 1 << 20


@pytest.fixture
def cupy() -> Any:
    return pytest.importorskip("cupy")


@pytest.mark.parametrize("options", [{}, {"strategy": ["cufft"], "tile": [8], "streams": [3]}])
def test_a_call_waits_for_no_other_stream(gpu: Place, options: dict[str, Any]) -> None:
    plan, values = fftune.Plan("conv 1024 batch=64", **options), noise(64, 1024, dtype=np.complex64)
    x, held, free = gpu.put(values), torch.cuda.Stream(), torch.cuda.Stream()
    for stream in (held, free):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(10)
            plan(x, x[0])
    torch.cuda.synchronize()
    with torch.cuda.stream(held):
        torch.cuda._sleep(1_000_000_000)
        plan(x, x[0])
    with torch.cuda.stream(free):
        y = plan(x, x[1])
    free.synchronize()
    assert not held.query()
    gpu.check(y, scipy.fft.ifft(scipy.fft.fft(values) * scipy.fft.fft(values[1])))


def test_graphs_of_equal_plans_keep_their_own_filters(gpu: Place) -> None:
    graphs, results, expected = [], [], []
    x, filters = torch.randn(2048, 4096, dtype=torch.complex64, device="cuda"), gpu.put(noise(2, 4096)) + 0j
    for h in filters:
        plan = fftune.Plan("conv c2c 4096 batch=2048")
        expected.append(plan(x, h))
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1]):
            results.append(plan(x, h))
    streams = [torch.cuda.Stream() for _ in graphs]
    for _ in range(10):
        for graph, stream in zip(graphs, streams, strict=True):
            with torch.cuda.stream(stream):
                graph.replay()
        torch.cuda.synchronize()
        assert all(map(torch.equal, results, expected))


def free_bytes() -> int:
    gc.collect()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    return int(torch.cuda.mem_get_info()[0])


def test_deleted_graphs_give_their_plans_back() -> None:
    x = torch.randn(1_100_000, dtype=torch.complex64, device="cuda")
    fft.fft(x[:1000003])
    fftune.cache.clear_plans()
    # What PyTorch sets up for its first capture is not ours.
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        x.add_(0)
    before = free_bytes()
    for length in range(1000005, 1000025, 2):
        fft.fft(x[:length])
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            fft.fft(x[:length])
        del graph
    free_bytes()
    fftune.cache.clear_plans()
    assert before - free_bytes() < 100 * MIB


def test_plans_hold_no_more_than_their_bound() -> None:
    x = torch.randn(2_000_000, device="cuda")
    fft.rfft(x[:1000003])
    before = free_bytes()
    for length in range(1_500_001, 1_500_081, 2):
        fft.rfft(x[:length])
    assert before - free_bytes() < 1024 * MIB


def test_a_full_but_idle_pool_is_emptied() -> None:
    x = torch.randn(64, 52329, dtype=torch.complex64, device="cuda")
    expected = torch.fft.fft(x)
    torch.empty(free_bytes() - 48 * MIB, dtype=torch.uint8, device="cuda")
    assert (fft.fft(x) - expected).abs().max() < 1e-5 * expected.abs().max()
    assert "tile=" not in fftune.cache.plans()[-1].recipe


def test_a_capture_under_cuda_malloc_async(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PYTORCH_CUDA_ALLOC_CONF", "backend:cudaMallocAsync")
    program = """
        import torch
        u, k = torch.randn(2, 64, 4096, device="cuda")
        step = lambda: fftune.fft.rfft(fftune.signal.causal_conv(u * 2, k * 2))
        expected, graph = step(), torch.cuda.CUDAGraph()
        y = torch.zeros_like(expected)
        with torch.cuda.graph(graph):
            y.copy_(step())
        graph.replay()
        print(torch.cuda.get_allocator_backend(), torch.equal(y, expected))
    """
    assert run(program) == "cudaMallocAsync True"


CUPY_STEPS: dict[str, Any] = {
    "scratch": lambda x: fft.irfft2(fft.rfft2(x)),
    "copies": lambda x: signal.fftconvolve(x[::-1], x[:3, 5::-1]),
    "padding": lambda x: fft.fft(x, 4099),
    "plan": lambda x: fftune.Plan("conv r2c 512 batch=64")(x, x[0, ::-1]),
}


@pytest.mark.parametrize("name", CUPY_STEPS)
def test_a_cupy_graph_writes_only_its_own_memory(cupy: Any, name: str) -> None:
    other = cupy.array(noise(8))
    step, pool = CUPY_STEPS[name], cupy.cuda.MemoryPool()
    with cupy.cuda.Stream(non_blocking=True) as stream, cupy.cuda.using_allocator(pool.malloc):
        x = cupy.array(noise(64, 512))
        expected = step(x).get()
        stream.begin_capture()
        y = step(x)
        graph = stream.end_capture()
        later = [cupy.zeros(4096, "u1") for _ in range(pool.free_bytes() // 4096)]
        graph.launch(stream)
        assert not any(array.get().any() for array in later)
        np.testing.assert_array_equal(y.get(), expected)
        del x, y, later, graph
    for _ in range(1000):  # CUDA tells of a graph's end on a thread of its own
        cupy.cuda.Device().synchronize()
        fft.fft(other)
        if pool.used_bytes() == 0:
            break
        time.sleep(0.005)
    assert pool.used_bytes() == 0


def test_a_cupy_capture_under_malloc_async(cupy: Any) -> None:
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x, y = cupy.array(noise(64, 4099)), cupy.empty((64, 2050), "c8")
        expected = fft.rfft(x).get()
        with cupy.cuda.using_allocator(cupy.cuda.malloc_async):
            stream.begin_capture()
            y[...] = fft.rfft(x)
            graph = stream.end_capture()
        for _ in range(2):
            graph.launch(stream)
        np.testing.assert_array_equal(y.get(), expected)


def test_cupy_views_give_what_numpys_do(cupy: Any) -> None:
    place, values = place_named("cupy"), noise(6, 65)
    views: Any = (
        lambda x: x[::-1],
        lambda x: x[:, ::-1],
        lambda x: x[0, 1::-1],
        lambda x: x[:, :64].view("c8"),  # its rows are not whole elements apart
        lambda x: x[0, 1:].view("c8"),
    )
    for view in views:
        x, same = view(place.put(values)), view(values).copy()
        place.check(fft.fft(x), scipy.fft.fft(same))
        place.check(signal.fftconvolve(x, x), scipy.signal.fftconvolve(same, same), 1e-5)
        kind, expected = ("r2c", scipy.fft.rfft) if same.dtype.kind == "f" else ("c2c", scipy.fft.fft)
        place.check(fftune.Plan(f"{kind} {same.shape[-1]} batch={same[..., 0].size}")(x), expected(same))


def test_a_convolution_beyond_the_memory_limit_runs_in_blocks(gpu: Place) -> None:
    x, h = noise(1 << 23), noise(257)
    expected = scipy.signal.oaconvolve(x, h, "same")
    for place in (gpu, place_named("numpy")):
        fftune.configure(memory="16MiB", device=0)
        place.check(signal.oaconvolve(place.put(x), place.put(h), "same"), expected)
        assert "strategy=overlap-save" in fftune.cache.plans()[0].recipe


def test_host_arrays_leave_cuda_unstarted() -> None:
    program = """
        import ctypes
        fftune.signal.fftconvolve(fftune.fft.irfft(np.ones(33)), np.ones(3))
        print(ctypes.CDLL("libcuda.so.1").cuDeviceGetCount(ctypes.byref(ctypes.c_int())))
    """
    assert run(program) == "3"  # CUDA_ERROR_NOT_INITIALIZED


def test_host_arrays_on_a_named_gpu_leave_the_programs_work_alone(gpu: Place) -> None:
    fftune.configure(device=0)
    values, x, results = noise(8, 256), gpu.put(noise(8)), []
    fft.rfft(values)
    assert "data=pageable" in fftune.cache.plans()[-1].problem
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = x * 2
        thread = threading.Thread(target=lambda: results.append(fft.rfft(values)))
        thread.start()
        thread.join()
    graph.replay()
    assert torch.equal(y, x * 2)
    place_named("numpy").check(results[0], scipy.fft.rfft(values))
    torch.cuda._sleep(1_000_000_000)
    fft.rfft(values)
    assert not torch.cuda.current_stream().query()


def test_a_forked_worker_that_inherits_a_gpu_uses_the_cpu() -> None:
    program = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        fftune.configure(device=0)
        fftune.fft.fft(np.ones(8))
        if os.fork() == 0:
            os._exit(int(fftune.fft.fft(np.ones(8))[0].real))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run(program) == "8"


def test_plans_stay_in_the_programs_own_context() -> None:
    pytest.importorskip("cuda.bindings")
    program = """
        from cuda.bindings import driver
        driver.cuInit(0)
        device = driver.cuDeviceGet(0)[1]
        context = driver.cuCtxCreate(None, 0, device)[1]
        fftune.configure(device=0)
        assert fftune.fft.rfft(np.ones((4, 64)))[0, 0] == 64
        fftune.cache.clear_plans()
        print(driver.cuDevicePrimaryCtxGetState(device)[2], int(driver.cuCtxGetCurrent()[1]) == int(context))
    """
    assert run(program) == "0 True"
