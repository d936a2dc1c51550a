"""Loops the steps of pipelines.py through Python's defaults, each for a second and from an empty cache.

It prints how much of its tuned speed a step then has, and the longest time by which a call after the first
was held up. One process runs all steps, which share no problem. The sweeps for the tuned speed come last, and
go on from what the loops have stored. Needs a GPU.
"""

import argparse
import gc
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pipelines
import torch
from steps import STEPS
from takeovers import Takeovers

import fftune

BURSTS = 7
SECONDS_PER_BURST = 0.002


class Loop(NamedTuple):
    """Times are in seconds."""

    first_call: float
    untuned: float
    after: float
    held_up: float
    takeovers: str


def timed(work: pipelines.Work, calls: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def in_bursts(work: pipelines.Work) -> float:
    """So brief that a search gets little further meanwhile."""
    calls = max(5, round(SECONDS_PER_BURST / min(timed(work) for _ in range(3))))
    return statistics.median(timed(work, calls) for _ in range(BURSTS))


def work_of(name: str) -> pipelines.Work:
    fftune.cache.clear_plans()
    torch.cuda.empty_cache()
    torch.manual_seed(1)
    work: pipelines.Work = getattr(pipelines, name)(*STEPS[name]().inputs)
    torch.cuda.synchronize()
    return work


def loop(work: pipelines.Work, seconds: float, after_call: Callable[[float], None] = lambda _: None) -> Loop:
    """Waits for each call. One is held up by what it takes beyond the usual time of those before it."""
    first_call, calls = timed(work), []
    takeovers, end = Takeovers(), time.perf_counter() + seconds
    while time.perf_counter() < end:
        calls.append(timed(work))
        after_call(calls[-1])
        takeovers.look()
    after = in_bursts(work)
    untuned = statistics.median(calls[:7])
    usual = [min(statistics.median(calls[max(i - 30, 0) : i + 1]), untuned) for i in range(len(calls))]
    usual[:7] = [untuned] * len(usual[:7])
    return Loop(first_call, untuned, after, max(map(float.__sub__, calls, usual)), takeovers.text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"by default all: {', '.join(STEPS)}")
    parser.add_argument("--seconds", type=float, default=1, help="of each loop")
    parser.add_argument(
        "--tuned", metavar="FILE", help="a cache that pipelines.py has filled, to save the sweeps"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.steps) - set(STEPS):
        parser.error(f"there is no step {', '.join(sorted(unknown))}")
    names = arguments.steps or list(STEPS)
    gc.disable()  # its pauses are not ours
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder, "first.db")
        fftune.configure(cache=cache)
        loops = [loop(work_of(name), arguments.seconds) for name in names]
        fftune.configure(cache=arguments.tuned or cache, mode="tune")
        print(
            f"{'ms of':17} {'first call':>10} {'untuned':>8} {'looped':>8} {'tuned':>8} {'held up':>8}  share"
        )
        shares = []
        for name, one in zip(names, loops, strict=True):
            tuned = in_bursts(work_of(name))
            shares.append(tuned / one.after)
            times = "".join(
                f" {1e3 * seconds:8.3f}" for seconds in (one.untuned, one.after, tuned, one.held_up)
            )
            print(f"{name:17} {1e3 * one.first_call:10.0f}{times}  {shares[-1]:5.0%}")
            print(one.takeovers, flush=True)
        fftune.cache.clear_plans()
    print(f"geometric mean of the shares: {statistics.geometric_mean(shares):.0%}")
    print(f"longest hold-up: {1e3 * max(one.held_up for one in loops):.1f} ms")


if __name__ == "__main__":
    main()
