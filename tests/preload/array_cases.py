"""An ordinary PyTorch or CuPy script, which knows nothing of fftune: array_cases.py torch|cupy FUNCTION

It runs the function's share of 200 seeded cases, and reports each on stderr with its error against NumPy.
Instead, `long` runs a length for which cuFFT wants a work area, and `deterministic` switches PyTorch's flag.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Transform = Callable[[Any, Any], Any]

CASES = 200
# Lengths in single and in double precision. They are few because each problem compiles a kernel.
LENGTHS: dict[str, list[tuple[int, ...]]] = {
    "fft": [(137,), (256,)],
    "ifft": [(1000,), (51,)],
    "rfft": [(75,), (202,)],
    "irfft": [(96,), (61,)],
    "fft2": [(16, 24), (30, 17)],
    "fftn": [(8, 6, 10), (12, 5, 7)],
}
BATCH = 6
STREAMS = ["default", "side", "graph"]


@dataclass
class Case:
    number: int
    function: str
    is_double: bool
    lengths: tuple[int, ...]
    layout: str
    is_padded: bool
    norm: str
    stream: str

    @staticmethod
    def numbered(number: int) -> "Case":
        rng = np.random.default_rng(number)
        function, is_double = list(LENGTHS)[number % len(LENGTHS)], bool(rng.integers(2))
        return Case(
            number,
            function,
            is_double,
            LENGTHS[function][is_double],
            str(rng.choice(["packed", "batch last", "every other", "cropped"])),
            rng.random() < 0.3,
            str(rng.choice(["backward", "ortho", "forward"])),
            str(rng.choice(STREAMS)),
        )

    def data(self) -> Array:
        shape = list(self.lengths)
        if self.function == "irfft":
            shape[-1] = shape[-1] // 2 + 1
        if self.is_padded:
            shape = [length - 2 for length in shape]
        shape[-1] = {"every other": 2 * shape[-1], "cropped": shape[-1] + 4}.get(self.layout, shape[-1])
        shape = [*shape, BATCH] if self.layout == "batch last" else [BATCH, *shape]
        parts = np.random.default_rng(CASES + self.number).uniform(-1, 1, (2, *shape))
        real = parts.astype("float64" if self.is_double else "float32")
        values: Array = real[0] if self.function == "rfft" else real[0] + 1j * real[1]
        return values

    def transform(self, fft: Any, array: Any) -> Any:
        first = 0 if self.layout == "batch last" else 1
        axes = tuple(range(first, first + len(self.lengths)))
        view = array[..., ::2] if self.layout == "every other" else array
        where = (self.lengths[0], axes[0]) if len(axes) == 1 else (self.lengths, axes)
        return getattr(fft, self.function)(view, *where, self.norm)


def run_in_torch(transform: Transform, data: Array, stream: str) -> Any:
    import torch

    source = torch.from_numpy(data).cuda()
    if stream == "default":
        return transform(torch.fft, source).cpu().numpy()
    array = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        transform(torch.fft, array)
        if stream == "side":
            # Work that ignored the stream would run ahead of the copy, and find zeros.
            torch.cuda._sleep(2_000_000)
            return transform(torch.fft, array.copy_(source)).cpu().numpy()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = transform(torch.fft, array)
    array.copy_(source)
    graph.replay()
    return result.cpu().numpy()


def run_in_cupy(transform: Transform, data: Array, stream: str) -> Any:
    import cupy

    if stream == "default":
        return transform(cupy.fft, cupy.asarray(data)).get()
    with cupy.cuda.Stream(non_blocking=True) as side:
        array = cupy.zeros(data.shape, data.dtype)
        transform(cupy.fft, array)
        if stream == "side":
            array.set(data)
            return transform(cupy.fft, array).get()
        side.begin_capture()
        result = transform(cupy.fft, array)
        graph = side.end_capture()
        array.set(data)
        graph.launch(side)
        side.synchronize()
        return result.get()


def cases_of(function: str) -> list[Case]:
    if function == "long":
        return [Case(0, "fft", False, (52329,), "packed", False, "backward", stream) for stream in STREAMS]
    return [case for case in map(Case.numbered, range(CASES)) if case.function == function]


def switch_determinism() -> None:
    import torch

    signal = torch.randn(BATCH, 137, dtype=torch.complex64, device="cuda")
    results = []
    for is_on in (True, False, True):
        torch.use_deterministic_algorithms(is_on)
        print(f"begin {is_on}", file=sys.stderr, flush=True)
        results.append(torch.fft.fft(signal))
    assert torch.equal(results[0], results[2])


def main(library: str, function: str) -> None:
    run = {"torch": run_in_torch, "cupy": run_in_cupy}[library]
    for case in cases_of(function):
        print(f"begin {case}", file=sys.stderr, flush=True)
        data = case.data()
        expected = case.transform(np.fft, data.astype(np.promote_types(data.dtype, "float64")))
        error = np.linalg.norm(run(case.transform, data, case.stream) - expected) / np.linalg.norm(expected)
        print(f"error {error:.2e}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    switch_determinism() if sys.argv[2] == "deterministic" else main(*sys.argv[1:])
