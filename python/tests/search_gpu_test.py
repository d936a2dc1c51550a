"""Searches on a GPU: beside a running program, in short sweeps, and for many plans at once."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from places import check_values, needs_gpu, noise

import fftune
from fftune import _draft, _engines, _together
from fftune._libraries import library_of

pytestmark = needs_gpu
torch = pytest.importorskip("torch")


@pytest.mark.parametrize("library", ["fftune", "torch"], ids=["python", "preload"])
def test_a_search_hurts_no_stream_capture_or_allocation(library: str) -> None:
    pytest.importorskip("cupy")
    preload = [sys.executable, "-m", "fftune", "exec", "--"] if library == "torch" else []
    done = subprocess.run(
        [*preload, sys.executable, Path(__file__).with_name("search_cases.py"), library],
        env={**os.environ, "FFTUNE_LOG": "info", "FFTUNE_MODE": ""},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr[-3000:]
    assert ["while it runs" in log for log in done.stderr.split("begin ")[1:]] == [True] * 3, done.stderr


def test_a_search_takes_over_under_jit(monkeypatch: pytest.MonkeyPatch) -> None:
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("needs JAX for CUDA")
    monkeypatch.setenv("FFTUNE_MODE", "")
    plan, values = fftune.Plan("r2c 1024 real_output", store="norm(x)"), noise(8192, 1024)
    step, x, deadline = jax.jit(plan), jax.numpy.asarray(values), time.monotonic() + 30
    while not plan.result or plan.result.source == "default":
        assert time.monotonic() < deadline
        jax.block_until_ready([step(x) for _ in range(20)])
    check_values(np.asarray(step(x))[:64], np.abs(np.fft.rfft(values[:64])).astype(np.float32) ** 2, 1e-5)


def test_the_first_of_300_batches_can_be_captured_afterwards() -> None:
    x = torch.randn(300, 256, dtype=torch.complex64, device="cuda")
    for batch in range(1, 301):
        fftune.fft.fft(x[:batch])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        spectrum = fftune.fft.fft(x[:1])
    graph.replay()
    torch.testing.assert_close(spectrum, torch.fft.fft(x[:1]), atol=1e-4, rtol=1e-4)


def test_a_sweep_that_is_shorter_than_a_compile_ends_fused() -> None:
    x, spectra = torch.randn(4096, 1024, device="cuda"), torch.randn(64, 1025, device="cuda") + 0j
    words = "conv r2c 2048 batch=4096 from=1024 to=1024 filter=spectrum filters=64"
    plan = fftune.Plan(words, mode="tune", time_limit=0.05)
    product = torch.fft.rfft(x, 2048).view(64, 64, -1) * spectra
    expected = torch.fft.irfft(product, 2048)[..., :1024].flatten(0, 1)
    torch.testing.assert_close(plan(x, spectra), expected, atol=1e-4, rtol=1e-4)
    assert plan.result and plan.result.recipe.startswith("strategy=block")


def test_plans_that_are_tuned_together_are_hits(capfd: Any) -> None:
    library = library_of(torch.zeros(1, device="cuda"))
    problems = [
        "r2c 1024 batch=8192 from=400",
        "conv 512 batch=4096 from=256 to=256",
        "128x128 batch=256 to=8x8",
    ]
    drafts = [_draft.parse(problem) for problem in problems]
    _together.tune_together(library, [*drafts, drafts[0]], 0, 1.5)
    fftune.configure(log="info")
    _together.tune_together(library, [*drafts, drafts[0]], 0, 1.5)
    engines = [_engines.engine_for(library, draft, 0, 0, _together.settled()) for draft in drafts]
    results = [engine.refresh_result() for engine in engines]
    assert {one["source"] for one in results} == {"cache"}
    assert all(one["time_ms"] < one["baseline_ms"] for one in results), results
    assert "chose" not in capfd.readouterr().err
