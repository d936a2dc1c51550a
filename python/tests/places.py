"""Puts the same values in each array library, compares what comes back, and runs programs."""

import os
import subprocess
import sys
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pytest

from fftune import _core

NAMES = ["numpy", "torch", "jax", "torch_gpu", "cupy"]
HAS_GPU = _core.gpu_count() > 0
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
# Otherwise JAX takes three quarters of the device.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
_random = np.random.default_rng(1)


def noise(*shape: int, dtype: Any = np.float32) -> Any:
    real, imaginary = _random.standard_normal((2, *shape))
    if np.dtype(dtype).kind in "iu":
        return (abs(real) * 20).astype(dtype)
    return np.asarray(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def check_values(actual: Any, expected: Any, tolerance: float | None = None) -> None:
    """Bounds the error of the whole and of each element. Integers are exact, and so is what is finite."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected)
        return
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(np.isfinite(actual), finite)
    tolerance = tolerance or 30 * float(np.finfo(expected.dtype).eps)
    actual, wide = actual[finite], expected[finite].astype(np.result_type(expected, np.float64))
    norm = np.linalg.norm(wide)
    assert np.linalg.norm(actual - wide) <= tolerance * norm
    # An FFT's rounding errors follow the typical element, so a small one is not relatively accurate.
    np.testing.assert_allclose(actual, wide, tolerance, float(tolerance * norm / np.sqrt(max(wide.size, 1))))


class Place(NamedTuple):
    put: Callable[[Any], Any]
    get: Callable[[Any], Any]

    def check(self, actual: Any, expected: Any, tolerance: float | None = None) -> None:
        """`actual` is an array of this place, with the shape and type of `expected` and nearly its values."""
        own = self.put(np.zeros(1, np.float32))
        assert (type(actual), actual.device) == (type(own), own.device)
        check_values(self.get(actual), expected, tolerance)


def place_named(name: str) -> Place:
    if name == "numpy":
        return Place(np.array, np.asarray)
    if name in ("torch_gpu", "cupy") and not HAS_GPU:
        pytest.skip("needs a GPU")
    module = pytest.importorskip(name.removesuffix("_gpu"))
    if name == "cupy":
        return Place(module.array, module.asnumpy)
    if name == "jax":
        module.config.update("jax_enable_x64", True)
        return Place(module.numpy.array, np.asarray)
    device = "cuda" if name == "torch_gpu" else "cpu"
    return Place(lambda x: module.tensor(np.array(x), device=device), lambda x: x.numpy(force=True))


IMPORTS = "import fftune, numpy as np\n"


def python(program: str, imports: str = IMPORTS) -> list[str]:
    return [sys.executable, "-c", imports + textwrap.dedent(program)]


def run(program: str, imports: str = IMPORTS) -> str:
    done = subprocess.run(python(program, imports), capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.strip()
