"""Runs the steps of steps.py, unchanged, under a first `fftune exec`. Needs a GPU.

Three processes take turns: one on cuFFT, one under the preload with an empty cache, and one under the preload
with a cache that was tuned ahead. Run this under `taskset` for fewer cores.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROUNDS = 15
SECONDS_PER_SAMPLE = 0.02
# A program waits for the GPU now and then.
CALLS_PER_WAIT = 10


def serve() -> None:
    """Loops a step for some seconds, and answers with the seconds of each call between two waits."""
    import torch
    from steps import STEPS

    cores = os.sched_getaffinity(0)
    made: dict[str, Any] = {}
    for line in sys.stdin:
        name, seconds, is_pinned = json.loads(line)
        if name not in made:
            made.clear()
            torch.cuda.empty_cache()
            torch.manual_seed(1)
            made[name] = STEPS[name]().run
            made[name]()
            torch.cuda.synchronize()
        # A step that its launches bound is faster on some cores than on others.
        os.sched_setaffinity(0, {max(cores)} if is_pinned else cores)
        samples = []
        now = start = time.perf_counter()
        while now - start < seconds:
            for _ in range(CALLS_PER_WAIT):
                made[name]()
            torch.cuda.synchronize()
            last, now = now, time.perf_counter()
            samples.append((now - last) / CALLS_PER_WAIT)
        print(json.dumps(samples), flush=True)


class Worker:
    def __init__(self, *prefix: str) -> None:
        command = [*prefix, sys.executable, __file__, "--serve"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def loop(self, name: str, seconds: float, is_pinned: bool = False) -> list[float]:
        assert self.process.stdin and self.process.stdout
        print(json.dumps([name, seconds, is_pinned]), file=self.process.stdin, flush=True)
        return list(json.loads(self.process.stdout.readline()))


def tune_ahead(fftune: str, cache: str, names: list[str]) -> None:
    """A cache that knows these problems already needs no sweep."""
    scout = Worker(fftune, "exec", "--cache", cache, "--mode", "cache-only", "--")
    for name in names:
        scout.loop(name, 0)
    scout.process.communicate()
    misses = subprocess.check_output([fftune, "cache", "misses", "--cache", cache], text=True)
    if any(line and not line.startswith("#") for line in misses.splitlines()):
        tune = [fftune, "tune", "--cache", cache, "--file", "-"]
        subprocess.run(tune, input=misses, text=True, check=True, stdout=subprocess.DEVNULL)


def in_turn(workers: list[Worker], name: str) -> list[float]:
    rounds = [
        [statistics.median(one.loop(name, SECONDS_PER_SAMPLE, True)) for one in workers]
        for _ in range(ROUNDS)
    ]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def compare(workers: list[Worker], name: str, seconds: float) -> list[float]:
    """Prints a step's line, and gives its ratios of times."""
    for worker in workers:
        worker.loop(name, 0)
    unaided = statistics.mean(workers[0].loop(name, seconds / 10))
    looped = statistics.mean(workers[1].loop(name, seconds))
    plain, first, ahead = in_turn(workers, name)
    ratios = [looped / unaided, first / plain, ahead / plain, first / ahead]
    print(f"{name:17} {1e3 * plain:8.4f}" + "".join(f" {ratio:12.3f}" for ratio in ratios), flush=True)
    return ratios


def main() -> None:
    from steps import STEPS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fftune", help="the path of the command")
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"by default all: {', '.join(STEPS)}")
    parser.add_argument("--seconds", type=float, default=5, help="of the first loop of each step")
    parser.add_argument("--tuned", metavar="FILE", help="keeps the cache that is tuned ahead")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.steps) - set(STEPS):
        parser.error(f"there is no step {', '.join(sorted(unknown))}")
    names = arguments.steps or list(STEPS)
    with tempfile.TemporaryDirectory() as folder:
        caches = [str(Path(folder, "first.db")), arguments.tuned or str(Path(folder, "ahead.db"))]
        workers = [Worker(), *(Worker(arguments.fftune, "exec", "--cache", cache, "--") for cache in caches)]
        tune_ahead(arguments.fftune, caches[1], names)
        titles = ("loop/cuFFT", "after/cuFFT", "ahead/cuFFT", "after/ahead")
        print(f"{'step':17} {'cuFFT ms':>8}" + "".join(f" {title:>12}" for title in titles))
        columns = list(zip(*(compare(workers, name, arguments.seconds) for name in names), strict=True))
        for title, summary in (("geometric mean", statistics.geometric_mean), ("worst", max)):
            print(f"{title:26}" + "".join(f" {summary(column):12.3f}" for column in columns))
        for worker in workers:
            worker.process.communicate()


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
