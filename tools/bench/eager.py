"""Times unchanged PyTorch code with and without `fftune.torch.enable()`, from an empty cache.

Needs a GPU. The exit status is 1 if results differ.
"""

import argparse
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from timing import milliseconds

import fftune.torch


def calls() -> Iterator[tuple[str, Callable[[], Any]]]:
    real = partial(torch.randn, device="cuda")
    spectra = partial(real, dtype=torch.complex64)
    yield "fft of 1024 points", partial(torch.fft.fft, spectra(1024))
    yield "rfft of 512x2048", partial(torch.fft.rfft, real(512, 2048))
    grid, influence = real(108, 108, 80), real(108, 108, 41)
    yield "a PME step on 108x108x80", lambda: torch.fft.irfftn(torch.fft.rfftn(grid) * influence, grid.shape)
    yield "ifft2 of 576x256x256", partial(torch.fft.ifft2, spectra(576, 256, 256))
    yield "rfft2 of 8x256x256, padded to 2046x2880", partial(torch.fft.rfft2, real(8, 256, 256), (2046, 2880))
    yield "irfft2 of 512x220x111", partial(torch.fft.irfft2, spectra(512, 220, 111))
    yield "fft2 of 576x256x256 reals", partial(torch.fft.fft2, real(576, 256, 256))
    yield "fftshift of 576x256x256", partial(torch.fft.fftshift, spectra(576, 256, 256), (1, 2))
    yield "rfft2 of 8192x64x64 halves", partial(torch.fft.rfft2, real(8192, 64, 64).half(), norm="ortho")
    u, upstream = real(2048, 16384, requires_grad=True), spectra(2048, 16385)
    yield (
        "rfft of 2048x16384, padded to 32768, and its gradient",
        lambda: torch.autograd.grad(torch.fft.rfft(u, 32768), u, upstream)[0],
    )
    window = torch.hann_window(1024, device="cuda")
    yield "stft of 32x160000", partial(torch.stft, real(32, 160000), 1024, window=window, return_complex=True)
    yield "istft of 32x513x626", partial(torch.istft, spectra(32, 626, 513).mT, 1024, window=window)


def measure(name: str, work: Callable[[], Any], seconds: float) -> None:
    expected = work()
    with fftune.torch.enable():
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            for _ in range(10):
                actual = work()
            torch.cuda.synchronize()
    ours, theirs = (x.to(torch.complex64) for x in (actual, expected))
    error = float((ours - theirs).norm() / theirs.norm())
    if not error < 10 * torch.finfo(expected.dtype).eps:
        sys.exit(f"{name}: the results differ by {error:.1e}")

    def twenty(switch: Callable[[], Any]) -> None:
        with switch():
            for _ in range(20):
                work()

    switches = fftune.torch.enable, fftune.torch.disable
    enabled, plain = (ms / 20 for ms in milliseconds([partial(twenty, one) for one in switches], 1))
    print(
        f"{name}: PyTorch {plain:.4f} ms, enabled {enabled:.4f} ms, gain {plain / enabled:.2f}x", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seconds", type=float, default=5, help="for which each call loops before it is timed"
    )
    parser.add_argument("--first", type=int, metavar="N", help="only so many of the calls")
    arguments = parser.parse_args()
    fftune.configure(cache=":memory:")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, fftune {fftune.__version__}")
    for name, work in itertools.islice(calls(), arguments.first):
        measure(name, work, arguments.seconds)


if __name__ == "__main__":
    main()
