"""Makes cuFFT calls as a linked program would, and checks their results: cufft_calls.py SCENARIO"""

import ctypes
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_longlong, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
from device_memory import Array, allocate, check, cuda_library, cudart, distance, download, upload

TYPES = {"R2C": 0x2A, "C2R": 0x2C, "C2C": 0x29, "D2Z": 0x6A, "Z2D": 0x6C, "Z2Z": 0x69}
DTYPES = {"R": "float32", "C": "complex64", "D": "float64", "Z": "complex128"}
DATA_TYPES = {"R": 0, "D": 1, "C": 4, "Z": 5}  # cudaDataType
HALF_COMPLEX = 6
FORWARD, INVERSE = -1, 1


class Linked:
    """cuFFT's functions under their symbol version, which is how the dynamic linker finds them."""

    def __getattr__(self, name: str) -> Any:
        dlvsym = ctypes.CDLL(None).dlvsym
        dlvsym.restype = c_void_p
        address = dlvsym(None, name.encode(), cuda_library("libcufft").name.encode())
        return type(real.cufftCreate)(address)


real = ctypes.CDLL(str(cuda_library("libcufft")))
linked = Linked()
Side = tuple[tuple[int, ...], int, int]  # embedding, stride and distance


@dataclass
class Plan:
    maker: str
    type: str
    n: tuple[int, ...]
    batch: int = 1
    inplace: bool = False
    sides: tuple[Side, Side] | None = None
    direction: int = FORWARD

    def make(self, cufft: Any) -> c_int:
        number: Any = c_longlong if self.maker in ("MakePlanMany64", "XtMakePlanMany") else c_int
        numbers = number * len(self.n)
        sides = [[numbers(*embed), number(stride), number(dist)] for embed, stride, dist in self.sides or ()]
        source, target = sides or [[None, number(7), number(7)]] * 2
        handle, work, shape = c_int(), byref(c_size_t()), [len(self.n), numbers(*self.n)]
        if self.maker == "XtMakePlanMany":
            kinds = [DATA_TYPES[letter] for letter in self.type[::2]]
            rest = [*shape, *source, kinds[0], *target, kinds[1], number(self.batch), work, max(kinds)]
        elif "Many" in self.maker:
            rest = [*shape, *source, *target, TYPES[self.type], number(self.batch), work]
        else:
            rest = [*self.n, TYPES[self.type], *([self.batch] if len(self.n) == 1 else []), work]
        if "Make" in self.maker:
            check(cufft.cufftCreate(byref(handle)))
            check(getattr(cufft, "cufft" + self.maker)(handle, *rest))
        else:
            check(getattr(cufft, "cufft" + self.maker)(byref(handle), *rest[:-1]))
        return handle

    def view(self, memory: Array, side: int) -> Array:
        """The elements that cuFFT's manual puts on that side."""
        dtype = np.dtype(DTYPES[self.type[2 * side]])
        is_halved = self.type[0] != self.type[2] and dtype.kind == "c"
        shape = (*self.n[:-1], self.n[-1] // 2 + 1 if is_halved else self.n[-1])
        row = 2 * (self.n[-1] // 2 + 1) if self.inplace and dtype.kind == "f" else shape[-1]
        packed = ((*shape[:-1], row), 1, int(np.prod(shape[:-1])) * row)
        embed, stride, dist = self.sides[side] if self.sides else packed
        steps = [dist] + [stride * int(np.prod(embed[axis + 1 :])) for axis in range(len(shape))]
        return np.ndarray(
            (self.batch, *shape), dtype, memory.data, 0, [step * dtype.itemsize for step in steps]
        )

    def execute(self, cufft: Any, handle: c_int, source: c_void_p, target: c_void_p) -> None:
        name = "cufftXtExec" if self.maker == "XtMakePlanMany" else "cufftExec" + self.type
        check(getattr(cufft, name)(handle, source, target, self.direction))

    def result(self, cufft: Any) -> Array:
        """The input of c2r is not Hermitian."""
        values = np.random.default_rng(1).uniform(-1, 1, (2, self.batch, *self.n))
        signal = values[0] + 1j * values[1] if self.type[0] in "CZ" else values[0]
        memory = np.zeros(max(1 << 18, 2 * values[0].nbytes), "uint8")
        elements = self.view(memory, 0)
        elements[...] = signal[..., : elements.shape[-1]]
        source = upload(memory)
        target = source if self.inplace else upload(np.zeros_like(memory))
        handle = self.make(cufft)
        self.execute(cufft, handle, source, target)
        check(cufft.cufftDestroy(handle))
        return self.view(download(target, memory), 1)

    def compare_with_cufft(self) -> None:
        error = distance(self.result(linked), self.result(real))
        assert error < (1e-6 if self.type[0] in "RC" else 2e-15), f"{self} is off by {error}"


PLANS = [
    Plan("Plan1d", "R2C", (50,), 3, inplace=True),
    Plan("Plan2d", "C2R", (12, 9)),
    Plan("Plan3d", "Z2Z", (4, 6, 5), inplace=True, direction=INVERSE),
    Plan("PlanMany", "C2C", (6, 10), 3, sides=(((7, 12), 2, 200), ((6, 11), 3, 1))),
    Plan("PlanMany", "C2R", (8, 15), 2, inplace=True),
    Plan("MakePlan1d", "Z2D", (21,), 4),
    Plan("MakePlan2d", "D2Z", (10, 14), inplace=True),
    Plan("MakePlan3d", "R2C", (3, 8, 7)),
    Plan("MakePlanMany", "R2C", (30,), 4, inplace=True, sides=(((40,), 1, 40), ((20,), 1, 20))),
    Plan("MakePlanMany64", "C2C", (4, 3, 5), 2, sides=(((4, 4, 6), 1, 100), ((4, 3, 5), 1, 60))),
    Plan("XtMakePlanMany", "D2Z", (18,), 5, sides=(((18,), 5, 1), ((10,), 1, 10))),
]


def every_plan_call() -> None:
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(Plan.compare_with_cufft, PLANS))
    print(f"made {len(PLANS)} plans", file=sys.stderr)


def spectra_that_are_not_hermitian() -> None:
    """cuFFT drops the excess of the first of each pair, but not of the second."""
    plans = [
        Plan("PlanMany", "C2R", (256,), 9),
        Plan("PlanMany", "C2R", (8192,), 9),
        Plan("PlanMany", "C2R", (128, 128), 3, inplace=True),
        Plan("PlanMany", "C2R", (128, 128), 1024),
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(Plan.compare_with_cufft, plans))
    print(f"made {len(plans)} plans", file=sys.stderr)


def device_reset() -> None:
    PLANS[0].compare_with_cufft()
    check(cudart.cudaDeviceReset())
    PLANS[0].compare_with_cufft()


def unusual_calls() -> None:
    half, one, array = c_int(), c_longlong(1), allocate(4096)
    side = (None, one, one, HALF_COMPLEX)
    check(linked.cufftCreate(byref(half)))
    n = byref(c_longlong(64))
    check(linked.cufftXtMakePlanMany(half, 1, n, *side, *side, one, byref(c_size_t()), HALF_COMPLEX))
    check(linked.cufftXtExec(half, array, array, FORWARD))
    plan = Plan("Plan1d", "R2C", (64,))
    ours, theirs = plan.make(linked), plan.make(real)
    assert linked.cufftExecC2C(ours, array, array, FORWARD) == real.cufftExecC2C(
        theirs, array, array, FORWARD
    )


def long_use(seconds: str) -> None:
    """Short-lived plans for one problem, each with a work area of the caller's."""
    plan, size = Plan("Plan1d", "C2C", (52329,), 128), c_size_t()
    signal = np.random.default_rng(1).uniform(-1, 1, (plan.batch, 2 * plan.n[0])).astype("f4").view("c8")
    source, target = upload(signal), allocate(signal.nbytes)
    check(real.cufftGetSize(plan.make(real), byref(size)))
    areas = [allocate(size.value), allocate(size.value)]
    spent = 0.0
    while spent < float(seconds):
        handle = plan.make(linked)
        start = time.monotonic()
        for area in areas * 100:
            check(linked.cufftSetWorkArea(handle, area))
            plan.execute(linked, handle, source, target)
        check(cudart.cudaDeviceSynchronize())
        spent += time.monotonic() - start
        check(linked.cufftDestroy(handle))
    error = distance(download(target, signal)[::127], np.fft.fft(signal[::127].astype("c16")))
    assert error < 2e-6, error


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
