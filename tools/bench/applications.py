"""Times the steps of applications_eager.py as written, and on fftune's plans.

Tuning comes before the timing. The exit status is 1 if a step fails or its results differ. It needs a GPU,
unless it only checks small sizes.
"""

import argparse
import math
import sys
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from applications_eager import APPLICATIONS
from timing import milliseconds

import fftune
from fftune import Output, Plan

# Each function takes the inputs of the application of its name, and gives that step with fftune. What depends
# only on constants is done once, as in the original.
Work = Callable[[], Any]


def _centred_frames(length: int, width: int, hop: int) -> tuple[str, str]:
    """The words for the frames that torch.stft takes, and where an element of one lies in the signal."""
    words = f"r2c {1 + length // hop}x{width} axes=1 ishape={length} pad=reflect"
    return words, f"{hop}*i0 + i1 - {width // 2}"


def mel_spectrogram(audio: Any, window: Any, hop: int, bank: Any) -> Work:
    frames, sample = _centred_frames(audio.shape[1], len(window), hop)
    plan = Plan(
        f"{frames} real_output matrix=bank",
        load=f"x[{sample}] * window",
        store="norm(x)",
        after="log10(fmax(x, 1e-10f))",
    )
    return lambda: plan(audio, window=window, bank=bank).mT


def template_matching(slices: Any, transfer: Any, image: Any, record: Any) -> Work:
    count, box, _ = slices.shape
    transfer = transfer.clone()
    transfer[0, 0] = 0  # takes each view's mean away
    project = Plan(
        f"c2r {box}x{box} norm=backward shift=out",
        load="x * transfer",
        also=[Output("shift=out reduce=sum over=1", store="x * x")],
    )
    match = Plan(
        f"conv r2c {record.shape[0]}x{record.shape[1]} from={box}x{box} reduce=max:{count}",
        load=f"x * rsqrt(energy / {box * box - 1})",
        spectrum="conj(x) * image",
        after="fmax(x, record)",
        also=[
            Output(f"reduce=argmax:{count}"),
            Output(f"reduce=sum:{count}"),
            Output(f"reduce=sum:{count}", store="x * x"),
        ],
    )

    def step() -> Any:
        views, rows = project(slices, transfer=transfer)  # a sum along rows fuses into their pass
        return match(views, energy=rows.sum(1)[:, None, None], image=image, record=record)

    return step


def ptychography(probe: Any, specimen: Any, top: Any, left: Any, measured: Any, peak: Any) -> Work:
    probes = probe.expand(len(measured), *probe.shape)
    waves, pixel = "x".join(map(str, probes.shape)) + " axes=2,3", "top + i2, left + i3"
    patch = {"specimen": specimen, "top": top[:, None], "left": left[:, None]}
    measured = torch.fft.ifftshift(measured, dim=(1, 2))[:, None]  # a spectrum expression sees FFT order
    detect = Plan(
        f"{waves} norm=ortho real_output reduce=sum over=1",
        load=f"x * specimen[{pixel}]",
        store="norm(x)",
        after="measured / (sqrt(x) + 1e-3f) - 1",
    )
    correct = Plan(
        f"conv {waves} oshape={specimen.shape[0]}x{specimen.shape[1]}",
        load=f"x * specimen[{pixel}]",
        spectrum="x * excess",
        store="x * weight",
        at=pixel,
    )
    weight = probe.conj().resolve_conj() / peak

    def step() -> Any:
        excess = detect(probes, measured=measured, **patch)
        return correct(probes, excess=excess[:, None], weight=weight, **patch)

    return step


def stft_denoise(audio: Any, window: Any, hop: int) -> Work:
    length = audio.shape[1]
    frames, sample = _centred_frames(length, len(window), hop)
    load, count = f"x[{sample}] * window", 1 + length // hop
    mean_power = Plan(
        f"{frames} real_output reduce=sum over=0", load=load, store="norm(x)", after=f"x / {count}"
    )
    gate = Plan(
        f"conv {frames} oshape={length}",
        load=load,
        spectrum="x * (norm(x) / (norm(x) + mean))",
        store="x * window",
        at=sample,
        after="x / cover",
    )
    squares = window.square()[:, None].expand(-1, count)
    span = (1, hop * (count - 1) + len(window))
    cover = torch.nn.functional.fold(squares, span, (1, len(window)), stride=(1, hop)).flatten()
    cover = cover[len(window) // 2 :][:length].clone()
    return lambda: gate(audio, window=window, cover=cover, mean=mean_power(audio, window=window)[:, None])


def navier_stokes(start: Any, viscosity: float, dt: float) -> Work:
    # The state holds only the modes that the 2/3 rule keeps, so that padding and cropping do the dealiasing.
    # Its components are the second axis. They then lie close together, and are read again from the cache.
    n = start.shape[1]
    top = math.ceil(n / 3)
    halves = (slice(top), slice(1 - top, None))
    blocks = [(x, slice(None), y, slice(top)) for x in halves for y in halves]
    change, state = torch.zeros_like(start), start.new_empty(2 * top - 1, 3, 2 * top - 1, top)
    for block in blocks:
        state[block] = start.transpose(0, 1)[block]

    def wave_vector(*place: Any) -> list[Any]:
        return [np.where(index < top, index, index - len(state)).astype(np.float64) for index in place]

    def component(number: Any, vector: list[Any]) -> Any:
        return np.where(number == 0, vector[0], np.where(number == 1, vector[1], vector[2]))

    def curl(x: Any, i0: Any, i1: Any, i2: Any, i3: Any) -> Any:
        k, p, q = wave_vector(i0, i2, i3), (i1 + 1) % 3, (i1 + 2) % 3
        return 1j * (component(p, k) * x[q, i2, i3] - component(q, k) * x[p, i2, i3])

    def cross(x: Any, other: Any, i1: Any, i2: Any, i3: Any) -> Any:
        p, q = ((i1 + 1) % 3, i2, i3), ((i1 + 2) % 3, i2, i3)
        return x[p] * other[q] - x[q] * other[p]

    def advanced(
        x: Any, modes: Any, first: Any, share: Any, time: Any, i0: Any, i1: Any, i2: Any, i3: Any
    ) -> Any:
        k = wave_vector(i0, i2, i3)
        k_squared = sum(one * one for one in k)
        pressure = sum(k[c] * x[c, i2, i3] for c in range(3)) / np.maximum(k_squared, 1)
        return share * first + time * (x - component(i1, k) * pressure - viscosity * k_squared * modes)

    grid, low = f"f64 {n}x3x{n}x{n} axes=0,2,3", f"{len(state)}x{len(state)}x{top}"
    velocity = Plan(f"c2r {grid} from={low} norm=backward")
    vorticity = Plan(f"c2r {grid} from={low} norm=backward", load=curl)
    advance = Plan(f"r2c {grid} to={low}", load=cross, store=advanced)

    def stage(modes: Any, share: float, time: float) -> Any:
        return advance(
            velocity(modes), other=vorticity(modes), modes=modes, first=state, share=share, time=time
        )

    def step() -> Any:
        result = stage(stage(state, 1.0, dt / 2), 0.0, dt)
        for block in blocks:
            change.transpose(0, 1)[block] = result[block]
        return change

    return step


def istft_1024(spectra: Any, window: Any, hop: int) -> Work:
    return lambda: fftune.signal.istft(spectra, len(window), hop, window=window)


istft_2048 = istft_1024


def compare(ours: Any, theirs: Any) -> float:
    """Gives the largest relative L2 difference of the results, and raises if they differ by too much."""
    worst = 0.0
    for a, b in zip(*(one if isinstance(one, tuple) else (one,) for one in (ours, theirs)), strict=True):
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            raise ValueError(f"a result is {a.dtype} {tuple(a.shape)}, and not {b.dtype} {tuple(b.shape)}")
        if b.dtype == torch.int64:  # where two scores are nearly equal, either may win
            difference, tolerance = float((a != b).double().mean()), 1e-4
        else:
            difference = float(torch.linalg.vector_norm(a - b) / torch.linalg.vector_norm(b))
            tolerance, worst = 1e-12 if b.dtype == torch.complex128 else 1e-5, max(worst, difference)
        if not difference <= tolerance:
            raise ValueError(f"the results differ by {difference:.1e}, which is more than {tolerance:.0e}")
    return worst


def measure(name: str, device: str, small: bool) -> None:
    original = APPLICATIONS[name](device, small)
    work = globals()[name](**original.inputs)
    line = f"{name:18}  difference {compare(work(), original.step()):.1e}"
    if small:
        print(line)
        return
    ours, eager = milliseconds([work, original.step], least_calls=3)
    print(f"{line}  fftune {ours:.4f} ms  eager {eager:.4f} ms  gain {eager / ours:.2f}x")
    for plan in fftune.cache.plans():
        print(f"    {plan.problem}\n      {plan.source}, {plan.time_ms:.4f} ms: {plan.recipe}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(APPLICATIONS)}")
    parser.add_argument("--check", choices=("cpu", "cuda"), help="only compare results, at small sizes")
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help="of each sweep")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(APPLICATIONS):
        parser.error(f"there is no application {', '.join(sorted(unknown))}")
    fftune.configure(mode="off" if arguments.check else "tune", time_limit=arguments.time_limit)
    torch.manual_seed(1)
    if not arguments.check:
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, fftune {fftune.__version__}")

    failed = []
    for name in arguments.names or APPLICATIONS:
        try:
            measure(name, arguments.check or "cuda", arguments.check is not None)
        except Exception:
            traceback.print_exc()
            failed.append(name)
        fftune.cache.clear_plans()
        torch.cuda.empty_cache()
    if failed:
        print(f"failed: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
