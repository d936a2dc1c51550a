"""Unchanged PyTorch steps in eager mode, under Inductor, and under torch.compile(backend="fftune").

    python tools/bench/compiled.py [STEP ...]

The column "by hand" has the plans of pipelines.py. Both caches start empty, so the first calls include all
compiling and tuning.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import pipelines
import torch
from steps import STEPS, Step
from timing import milliseconds

import fftune


def first_call(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    torch.cuda.synchronize()
    return time.perf_counter() - start, result


def peak_mebibytes(work: Callable[[], Any]) -> int:
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    work()
    return int(torch.cuda.max_memory_allocated() - before) >> 20


def row(name: str, step: Step) -> float:
    """Prints it, and gives the gain on eager mode."""
    torch.compiler.reset()
    fftune.configure(mode="tune")
    eager, by_hand = step.run, getattr(pipelines, name)(*step.inputs)
    inductor, ours = torch.compile(eager), torch.compile(eager, backend="fftune")
    (their_seconds, _), (seconds, result) = first_call(inductor), first_call(ours)
    expected = eager().to(torch.complex128)
    error = float((result - expected).norm() / expected.norm())
    if not error <= (1e-2 if result.dtype.itemsize == 2 else 1e-5):
        raise SystemExit(f"{name} has a relative error of {error:.1e}")
    times = milliseconds([eager, inductor, ours, by_hand])
    cells = [
        *(name, *(f"{one:.3f}" for one in times), f"{times[0] / times[2]:.2f}x"),
        *(f"{peak_mebibytes(eager)}, {peak_mebibytes(ours)}", f"{their_seconds:.0f}, {seconds:.0f}"),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return times[0] / times[2]


def main() -> None:
    print(
        "| step | eager ms | Inductor | ours | by hand | gain | MiB: eager, ours | first s: Inductor, ours |"
    )
    print("|---|---:|---:|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(FFTUNE_CACHE=f"{folder}/cache.db", TORCHINDUCTOR_CACHE_DIR=folder)
        steps = ((name, STEPS[name]()) for name in sys.argv[1:] or STEPS)
        gains = [row(name, step) for name, step in steps if step.is_compilable]
    print(f"| geometric mean | | | | | {statistics.geometric_mean(gains):.2f}x | | |")


if __name__ == "__main__":
    main()
