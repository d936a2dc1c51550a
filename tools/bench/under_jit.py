"""Times four steps of steps.py under jax.jit, with fftune and with jax.numpy.

fftune has its default settings and an empty cache, so each step is tuned while it loops. The exit status is 1
if results differ. Needs a GPU.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import numpy as jnp
from jax.numpy import fft
from takeovers import Takeovers

import fftune

ROUNDS = 7
CALLS = 20


class Step(NamedTuple):
    shapes: Sequence[tuple[int, ...]]
    dtype: Any
    ours: Callable[..., Any]
    peer: Callable[..., Any]


def noise(shape: tuple[int, ...], dtype: Any) -> Any:
    """It repeats with a prime period, since drawing all of it would take seconds."""
    values = np.random.default_rng(len(shape)).standard_normal(2 * 1000003, np.float32)
    return jnp.asarray(np.resize(values.view(dtype), shape))


def power(x: Any) -> Any:
    return x.real**2 + x.imag**2


def far_field() -> Step:
    plan = fftune.Plan("256x256 norm=ortho shift=out real_output", load="x * probe", store="norm(x)")

    def peer(patches: Any, probe: Any) -> Any:
        return fft.fftshift(power(fft.fft2(patches * probe, norm="ortho")), (1, 2))

    return Step([(512, 256, 256), (256, 256)], jnp.complex64, lambda x, probe: plan(x, probe=probe), peer)


def causal_conv() -> Step:
    def peer(signal: Any, taps: Any) -> Any:
        return fft.irfft(fft.rfft(signal, 16384) * fft.rfft(taps, 16384), 16384)[..., :8192]

    return Step([(8, 768, 8192), (768, 8192)], jnp.float32, fftune.signal.causal_conv, peer)


def low_modes() -> Step:
    def peer(fields: Any) -> Any:
        low = fft.rfft2(fields, norm="forward")[..., :16]
        return jnp.concatenate((low[:, :16], low[:, -16:]), 1)

    return Step([(1024, 256, 256)], jnp.float32, fftune.Plan("r2c 256x256 to=32x16 norm=forward"), peer)


def coil_combine() -> Step:
    plan = fftune.Plan("inverse 640x368 norm=ortho shift=both real_output reduce=sum:15", store="norm(x)")

    def peer(kspace: Any) -> Any:
        images = fft.fftshift(fft.ifft2(fft.ifftshift(kspace, (2, 3)), norm="ortho"), (2, 3))
        return jnp.sqrt(power(images).sum(1))

    return Step([(16, 15, 640, 368)], jnp.complex64, lambda kspace: jnp.sqrt(plan(kspace)), peer)


def milliseconds(work: Callable[..., Any], arrays: Sequence[Any]) -> float:
    """Of a call in a loop, with the host's share."""
    start = time.perf_counter()
    for _ in range(CALLS):
        result = work(*arrays)
    result.block_until_ready()
    return 1e3 * (time.perf_counter() - start) / CALLS


def measure(make: Callable[[], Step], seconds: float) -> tuple[float, float]:
    """Prints a step's lines, and gives its gain and the relative difference of the results."""
    step = make()
    arrays = [noise(shape, step.dtype) for shape in step.shapes]
    ours, peer = jax.jit(step.ours), jax.jit(step.peer)
    expected = peer(*arrays)
    ours(*arrays).block_until_ready()
    takeovers = Takeovers()
    first, end = milliseconds(ours, arrays), time.perf_counter() + seconds
    while time.perf_counter() < end:
        milliseconds(ours, arrays)
        takeovers.look()
    rounds = [[milliseconds(work, arrays) for work in (ours, peer)] for _ in range(ROUNDS)]
    tuned, theirs = map(statistics.median, zip(*rounds, strict=True))
    error = float(jnp.linalg.norm((ours(*arrays) - expected).ravel()) / jnp.linalg.norm(expected.ravel()))
    print(
        f"{make.__name__:13} fftune {tuned:.4f} ms, at first {first:.4f} ms  jax.numpy {theirs:.4f} ms  "
        f"gain {theirs / tuned:.2f}x  difference {error:.1e}"
    )
    print(takeovers.text(), flush=True)
    fftune.cache.clear_plans()
    return theirs / tuned, error


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="that each step loops before it is timed")
    seconds = parser.parse_args().seconds
    print(f"{jax.devices('gpu')[0].device_kind}, JAX {jax.__version__}, fftune {fftune.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FFTUNE_CACHE"] = f"{folder}/cache.db"
        results = [measure(make, seconds) for make in (far_field, causal_conv, low_modes, coil_combine)]
    gains, errors = zip(*results, strict=True)
    print(f"geometric mean of the gains: {statistics.geometric_mean(gains):.2f}x")
    return 0 if all(error <= 1e-5 for error in errors) else 1


if __name__ == "__main__":
    sys.exit(main())
