"""Times the steps of steps.py with fftune's pipelines, and as PyTorch or CuPy users write them.

Each step's peer is the faster of PyTorch as written and under torch.compile, or CuPy. Tuning and compiling
come before the timing. The exit status is 1 if a step fails or its results differ. Needs a GPU.
"""

import argparse
import importlib
import statistics
import sys
import traceback
from collections.abc import Callable
from typing import Any

import torch
from steps import STEPS
from timing import milliseconds

import fftune

# Each function takes the inputs of the step of its name, and gives that step with fftune.
Work = Callable[[], Any]


def causal_conv(signal: Any, taps: Any) -> Work:
    return lambda: fftune.signal.causal_conv(signal, taps)


def gated_conv_bf16(signal: Any, filters: Any, before: Any, after: Any) -> Work:
    plan = fftune.Plan(
        "conv r2c bf16 2048 batch=49152 from=1024 to=1024 filter=spectrum filters=768",
        load="x * before",
        store="x * after",
    )
    return lambda: plan(signal, filters, before=before, after=after)


def spectrogram(audio: Any, hann: Any) -> Work:
    plan = fftune.Plan("r2c 1024 real_output", load=lambda x, hann: x * hann, store=lambda x: abs(x) ** 2)
    return lambda: plan(audio.unfold(1, 1024, 256), hann=hann).mT


def welch(samples: Any, hann: Any) -> Work:
    plan = fftune.Plan(
        "r2c 4095x4096 axes=1 batch=8 itype=i16 real_output reduce=sum:4095",
        load="x * hann",
        store="norm(x) * (1.0f / 4095)",
    )
    return lambda: plan(samples.unfold(1, 4096, 2048), hann=hann)


def template_search(templates: Any, image: Any) -> Work:
    plan = fftune.Plan("conv r2c 4096x4096 batch=8 from=192x192 reduce=max:8", spectrum="conj(x) * image")
    return lambda: plan(templates, image=image)


def fourier_bin(counts: Any, gain: Any) -> Work:
    there = fftune.Plan("r2c 4092x5760 batch=8 itype=u8 to=2046x1441", load="x * gain")
    back = fftune.Plan("c2r 2046x2880 batch=8 norm=backward overwrite")
    return lambda: back(there(counts, gain=gain))


def low_modes(fields: Any) -> Work:
    plan = fftune.Plan("r2c 256x256 batch=1024 to=32x16 norm=forward")
    return lambda: plan(fields)


def from_low_modes(modes: Any) -> Work:
    plan = fftune.Plan("c2r 256x256 batch=1024 from=32x16 norm=forward")
    return lambda: plan(modes)


def far_field(patches: Any, probe: Any) -> Work:
    plan = fftune.Plan(
        "c2c 256x256 norm=ortho shift=out real_output",
        load=lambda x, probe: x * probe,
        store=lambda x: abs(x) ** 2,
    )
    return lambda: plan(patches, probe=probe)


def coil_combine(kspace: Any) -> Work:
    plan = fftune.Plan(
        "c2c inverse 640x368 batch=240 norm=ortho shift=both real_output reduce=sum:15", store="norm(x)"
    )
    return lambda: plan(kspace).sqrt_()


def blur(image: Any, kernel: Any) -> Work:
    return lambda: fftune.signal.fftconvolve(image, kernel, "same")


def reciprocal_space(charge: Any, green: Any) -> Work:
    # conv divides by the number of points, and this step does not.
    plan = fftune.Plan("conv r2c 96x96x96", spectrum=f"x * (green * {96**3}.0f)")
    return lambda: plan(charge, green=green)


def poisson_dct(source: Any, weights: Any) -> Work:
    there = fftune.Plan("dct2 256x256x256", store="x * weights")
    return lambda: fftune.fft.idctn(there(source, weights=weights))


def difference(ours: Any, theirs: Any) -> float:
    theirs = torch.as_tensor(theirs, device=ours.device)
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        raise ValueError(f"ours is {ours.dtype} {ours.shape}, and the peer's {theirs.dtype} {theirs.shape}")
    wide = torch.complex128 if ours.is_complex() else torch.float64
    return float((ours.to(wide) - theirs.to(wide)).norm() / theirs.to(wide).norm())


def measure(name: str, peers: str, with_nvmath: bool) -> tuple[float, float | None]:
    """Prints a step's lines, and gives its time and its gain."""
    step = STEPS[name]()
    work = globals()[name](*step.inputs)
    contenders = {"fftune": work}
    if peers != "none":
        contenders["peer"] = step.run
    if peers == "all" and step.is_compilable:
        contenders["compiled"] = torch.compile(step.run)
    if with_nvmath and (callbacks := importlib.import_module("with_callbacks").STEPS.get(name)):
        contenders["nvmath"] = callbacks(*step.inputs)
    # Of the relative L2 difference. In bfloat16 the peer rounds to 8 bits three times, and we once.
    tolerance = 6e-3 if work().dtype == torch.bfloat16 else 1e-5
    times = dict(zip(contenders, milliseconds(list(contenders.values())), strict=True))
    line = f"{name:17}" + "".join(f"  {who} {time:.4f} ms" for who, time in times.items())
    ours = times.pop("fftune")
    gain = min((time / ours for who, time in times.items() if who != "nvmath"), default=None)
    error = max((difference(work(), contenders[who]()) for who in times), default=0.0)
    print(line + (f"  gain {gain:.2f}x  difference {error:.1e}" if gain else ""))
    for plan in fftune.cache.plans():
        print(f"    {plan.problem}")
        print(
            f"      {plan.source} in {plan.tune_seconds:.1f} s, {plan.time_ms:.4f} ms: {plan.recipe}",
            flush=True,
        )
    if not error <= tolerance:
        raise ValueError(f"the results differ by {error:.1e}, which is more than {tolerance:.0e}")
    return ours, gain


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"by default all: {', '.join(STEPS)}")
    parser.add_argument(
        "--peers",
        choices=("all", "eager", "none"),
        default="all",
        help="eager leaves out torch.compile; with none, results are not compared",
    )
    parser.add_argument("--nvmath", action="store_true", help="also time nvmath-python, on three steps")
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help="of each sweep")
    arguments = parser.parse_args()
    if unknown := set(arguments.steps) - set(STEPS):
        parser.error(f"there is no step {', '.join(sorted(unknown))}")
    fftune.configure(mode="tune", time_limit=arguments.time_limit)
    torch.manual_seed(1)
    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, fftune {fftune.__version__}",
        flush=True,
    )

    results, failed = [], []
    for name in arguments.steps or STEPS:
        try:
            results.append(measure(name, arguments.peers, arguments.nvmath))
        except Exception:
            traceback.print_exc()
            failed.append(name)
        fftune.cache.clear_plans()
        torch.cuda.empty_cache()
    if results:
        times, gains = zip(*results, strict=True)
        summary = f"geometric mean of {len(times)} steps: {statistics.geometric_mean(times):.4f} ms"
        if arguments.peers != "none":
            summary += f", gain {statistics.geometric_mean(gains):.2f}x, least {min(gains):.2f}x"
        print(summary)
    if failed:
        print(f"failed: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
