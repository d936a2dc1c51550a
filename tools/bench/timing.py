"""Times work that PyTorch or CuPy enqueues on a GPU."""

import statistics
import time
from collections.abc import Callable, Sequence

import torch

ROUNDS = 7
SECONDS_PER_SAMPLE = 0.01


def _seconds_a_call(work: Callable[[], object], calls: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def milliseconds(contenders: Sequence[Callable[[], object]], least_calls: int = 10) -> list[float]:
    """The median time of a call of each, in a loop and with the host's share. They take turns."""
    calls = []
    for work in contenders:
        _seconds_a_call(work, 2)  # may plan and compile
        calls.append(max(least_calls, round(SECONDS_PER_SAMPLE / _seconds_a_call(work, 3))))
    rounds = [list(map(_seconds_a_call, contenders, calls)) for _ in range(ROUNDS)]
    return [1e3 * statistics.median(samples) for samples in zip(*rounds, strict=True)]
