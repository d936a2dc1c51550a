"""Measures calls of which each has a size that the process has not met, beside PyTorch's.

Needs a GPU. Each side starts in a new process, with an empty cache. Each call is waited for, and the first
is left out. The sides take three rounds in turn, and the round with the median ratio is printed. The exit
status is 1 if results differ.
"""

import argparse
import multiprocessing
import random
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch

import fftune

NAMES = "stft", "causal_conv", "rfft", "batches"
SHORTEST, LONGEST = 16_000, 200_000
# On a new machine, the side that runs first waits about 0.1 s more for one of cuFFT's plans.
ROUNDS = 3


class Case(NamedTuple):
    array: Callable[[int], Any]  # of a size
    ours: Callable[[Any], Any]
    theirs: Callable[[Any], Any]
    sizes: range = range(SHORTEST, LONGEST)


def cases() -> dict[str, Case]:
    pool, window = torch.randn(4 * LONGEST, device="cuda"), torch.hann_window(400, device="cuda")
    taps = torch.randn(4, 255, device="cuda")

    def rows(length: int) -> Any:
        return pool[: 4 * length].view(4, length)

    def convolve(x: Any) -> Any:
        n = 1 << (x.shape[-1] + 253).bit_length()
        return torch.fft.irfft(torch.fft.rfft(x, n) * torch.fft.rfft(taps, n), n)[..., : x.shape[-1]]

    return {
        "stft": Case(
            rows,
            lambda x: fftune.signal.stft(x, 400, 160, window=window),
            lambda x: torch.stft(x, 400, 160, window=window, return_complex=True),
        ),
        "causal_conv": Case(rows, lambda x: fftune.signal.causal_conv(x, taps), convolve),
        "rfft": Case(rows, lambda x: fftune.fft.rfft(x, 1 << 18), lambda x: torch.fft.rfft(x, 1 << 18)),
        "batches": Case(
            lambda batch: pool[: 512 * batch].view(batch, 512),
            fftune.fft.rfft,
            torch.fft.rfft,
            range(1, 1500),
        ),
    }


def run(name: str, is_ours: bool, count: int, folder: str) -> tuple[list[float], int]:
    """Gives the milliseconds of each call but the first, and how many plans we made."""
    fftune.configure(cache=f"{folder}/cache.db")
    case, times = cases()[name], []
    function = case.ours if is_ours else case.theirs
    arrays = [case.array(size) for size in random.Random(1).sample(case.sizes, count + 1)]
    torch.cuda.synchronize()
    for x in arrays:
        start = time.perf_counter()
        function(x)
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    plans = len({plan.problem for plan in fftune.cache.plans()})
    for x in arrays[::25] if is_ours else ():
        expected = case.theirs(x)
        if not (error := float((case.ours(x) - expected).norm() / expected.norm())) < 1e-5:
            raise ArithmeticError(f"{name} of {tuple(x.shape)} differs by {error:.1e}")
    return times[1:], plans


def in_a_new_process(name: str, is_ours: bool, count: int) -> tuple[list[float], int]:
    """Both sides use cuFFT, which would otherwise load its kernels at the cost of whichever ran first."""
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(run, name, is_ours, count, folder).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(NAMES)}; by default all")
    parser.add_argument("--count", type=int, default=500, help="of new sizes, up to 1498")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    for name in arguments.names or NAMES:
        rounds = [
            [in_a_new_process(name, side, arguments.count) for side in (True, False)] for _ in range(ROUNDS)
        ]
        ratios = [sum(ours) / sum(theirs) for (ours, _), (theirs, _) in rounds]
        (ours, plans), (theirs, _) = rounds[ratios.index(median(ratios))]
        figures = "; ".join(
            f"{who} mean {fmean(times):.3f} median {median(times):.3f} most {max(times):.1f} ms"
            for who, times in (("fftune", ours), ("torch", theirs))
        )
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        print(f"{name}: {figures}; ratio {median(ratios):.2f} (of {each}); {plans} plans", flush=True)


if __name__ == "__main__":
    main()
