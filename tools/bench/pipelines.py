"""Times thirteen steps of real programs with fftune's pipelines, and as PyTorch or CuPy users write them.

Each step's peer is the faster of PyTorch as written and under torch.compile, or CuPy. Tuning and compiling
come before the timing. The exit status is 1 if a step fails or its results differ. Needs a GPU.
"""

import argparse
import statistics
import sys
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from timing import milliseconds
from torch import fft

import fftune


class Step(NamedTuple):
    ours: Callable[[], Any]
    peer: Callable[[], Any]
    is_compilable: bool = True
    tolerance: float = 1e-5  # of the relative L2 difference


def real(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.randn(shape, dtype=dtype, device="cuda")


def complex_(*shape: int) -> Any:
    return real(*shape, dtype=torch.complex64)


def causal_conv() -> Step:
    """A long-convolution layer, whose filters are learnt and so differ on every call."""
    signal, taps = real(8, 768, 8192), real(768, 8192)

    def peer() -> Any:
        product = fft.rfft(signal, 16384) * fft.rfft(taps, 16384)
        return fft.irfft(product, 16384)[..., :8192].contiguous()

    return Step(lambda: fftune.signal.causal_conv(signal, taps), peer)


def gated_conv_bf16() -> Step:
    """The same in bfloat16 between two gates, with filters that are given as spectra."""
    signal, before, after = (real(64, 768, 1024, dtype=torch.bfloat16) for _ in range(3))
    filters = fft.rfft(real(768, 1024), 2048)
    plan = fftune.Plan(
        "conv r2c bf16 2048 batch=49152 from=1024 to=1024 filter=spectrum filters=768",
        load="x * before",
        store="x * after",
    )

    def peer() -> Any:
        spectra = fft.rfft((signal * before).float(), 2048)
        return fft.irfft(spectra * filters, 2048)[..., :1024].bfloat16() * after

    # The peer rounds to 8 bits three times, and we once.
    return Step(lambda: plan(signal, filters, before=before, after=after), peer, tolerance=6e-3)


def spectrogram() -> Step:
    """The power in windowed frames of 30 s of audio."""
    audio, hann = real(32, 661500), torch.hann_window(1024, device="cuda")
    plan = fftune.Plan("r2c 2580x1024 axes=1 batch=32 real_output", load="x * hann", store="norm(x)")

    def peer() -> Any:
        return torch.stft(audio, 1024, 256, window=hann, center=False, return_complex=True).abs().square()

    return Step(lambda: plan(audio.unfold(1, 1024, 256), hann=hann).mT, peer)


def welch() -> Step:
    """The mean power of half-overlapping frames of 16-bit samples."""
    samples, hann = (real(8, 2**23) * 1000).short(), torch.hann_window(4096, device="cuda")
    plan = fftune.Plan(
        "r2c 4095x4096 axes=1 batch=8 itype=i16 real_output reduce=sum:4095",
        load="x * hann",
        store="norm(x) * (1.0f / 4095)",
    )

    def peer() -> Any:
        return fft.rfft(samples.unfold(1, 4096, 2048) * hann).abs().square().mean(1)

    return Step(lambda: plan(samples.unfold(1, 4096, 2048), hann=hann), peer)


def template_search() -> Step:
    """The best correlation of eight small templates with an image, whose spectrum is known, at each pixel."""
    templates, image = real(8, 192, 192), fft.rfft2(real(4096, 4096)).contiguous()
    plan = fftune.Plan("conv r2c 4096x4096 batch=8 from=192x192 reduce=max:8", spectrum="conj(x) * image")

    def peer() -> Any:
        return fft.irfft2(fft.rfft2(templates, (4096, 4096)).conj() * image, (4096, 4096)).amax(0)

    return Step(lambda: plan(templates, image=image), peer)


def fourier_bin() -> Step:
    """Frames of 8-bit counts, corrected for each pixel's gain, at half the resolution."""
    counts, gain = torch.randint(20, (8, 4092, 5760), dtype=torch.uint8, device="cuda"), real(4092, 5760)
    there = fftune.Plan("r2c 4092x5760 batch=8 itype=u8 to=2046x1441", load="x * gain")
    back = fftune.Plan("c2r 2046x2880 batch=8 norm=backward overwrite")

    def peer() -> Any:
        low = fft.rfft2(counts * gain)[..., :1441]
        return fft.irfft2(torch.cat((low[:, :1023], low[:, -1023:]), 1), (2046, 2880))

    return Step(lambda: back(there(counts, gain=gain)), peer)


def low_modes() -> Step:
    """The lowest 32 x 16 modes, which a Fourier neural operator keeps."""
    fields = real(1024, 256, 256)
    plan = fftune.Plan("r2c 256x256 batch=1024 to=32x16 norm=forward")

    def peer() -> Any:
        low = fft.rfft2(fields, norm="forward")[..., :16]
        return torch.cat((low[:, :16], low[:, -16:]), 1)

    return Step(lambda: plan(fields), peer)


def from_low_modes() -> Step:
    """The fields that such modes stand for."""
    modes = complex_(1024, 32, 16)
    # cuFFT's result is defined only if the first column is Hermitian.
    modes[..., 0] = fft.fft(real(1024, 32))
    modes[:, 16, 0] = 0
    plan = fftune.Plan("c2r 256x256 batch=1024 from=32x16 norm=forward")

    def peer() -> Any:
        spectra = modes.new_zeros(1024, 256, 129)
        spectra[:, :16, :16] = modes[:, :16]
        spectra[:, -16:, :16] = modes[:, 16:]
        return fft.irfft2(spectra, (256, 256), norm="forward")

    return Step(lambda: plan(modes), peer)


def far_field() -> Step:
    """Ptychography: the centred diffraction pattern of each patch under a probe."""
    patches, probe = complex_(512, 256, 256), complex_(256, 256)
    plan = fftune.Plan(
        "c2c 256x256 batch=512 norm=ortho shift=out real_output", load="x * probe", store="norm(x)"
    )

    def peer() -> Any:
        return fft.fftshift(fft.fft2(patches * probe, norm="ortho").abs().square(), (1, 2))

    return Step(lambda: plan(patches, probe=probe), peer)


def coil_combine() -> Step:
    """MRI: images from centred k-space, combined over 15 coils as the root of a sum of squares."""
    kspace = complex_(16, 15, 640, 368)
    plan = fftune.Plan(
        "c2c inverse 640x368 batch=240 norm=ortho shift=both real_output reduce=sum:15", store="norm(x)"
    )

    def peer() -> Any:
        images = fft.fftshift(fft.ifft2(fft.ifftshift(kspace, (2, 3)), norm="ortho"), (2, 3))
        return images.abs().square().sum(1).sqrt()

    return Step(lambda: plan(kspace).sqrt_(), peer)


def blur() -> Step:
    """An image convolved with a small kernel, at its own size."""
    image, kernel = real(4000, 4000), real(65, 65)

    def peer() -> Any:
        import cupy
        from cupyx.scipy import signal

        return signal.fftconvolve(cupy.asarray(image), cupy.asarray(kernel), "same")

    return Step(lambda: fftune.signal.fftconvolve(image, kernel, "same"), peer, is_compilable=False)


def reciprocal_space() -> Step:
    """Particle-mesh Ewald: the potential of one small grid, so launches and Python count."""
    charge, green = real(96, 96, 96), real(96, 96, 49)
    # conv divides by the number of points, and this step does not.
    plan = fftune.Plan("conv r2c 96x96x96", spectrum=f"x * (green * {96**3}.0f)")

    def peer() -> Any:
        return fft.irfftn(fft.rfftn(charge) * green, charge.shape, norm="forward")

    return Step(lambda: plan(charge, green=green), peer)


def poisson_dct() -> Step:
    """Poisson's equation between walls, whose eigenvectors are cosines."""
    source, weights = real(256, 256, 256), real(256, 256, 256)
    there = fftune.Plan("dct2 256x256x256", store="x * weights")

    def peer() -> Any:
        import cupy
        from cupyx.scipy.fft import dctn, idctn

        return idctn(dctn(cupy.asarray(source)) * cupy.asarray(weights))

    return Step(lambda: fftune.fft.idctn(there(source, weights=weights)), peer, is_compilable=False)


STEPS = {
    step.__name__: step
    for step in (
        *(causal_conv, gated_conv_bf16, spectrogram, welch, template_search, fourier_bin),
        *(low_modes, from_low_modes, far_field, coil_combine, blur, reciprocal_space, poisson_dct),
    )
}


def difference(ours: Any, theirs: Any) -> float:
    theirs = torch.as_tensor(theirs, device=ours.device)
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        raise ValueError(f"ours is {ours.dtype} {ours.shape}, and the peer's {theirs.dtype} {theirs.shape}")
    wide = torch.complex128 if ours.is_complex() else torch.float64
    return float((ours.to(wide) - theirs.to(wide)).norm() / theirs.to(wide).norm())


def measure(name: str, peers: str) -> tuple[float, float | None]:
    """Prints a step's lines, and gives its time and its gain."""
    step = STEPS[name]()
    contenders = {"fftune": step.ours}
    if peers != "none":
        contenders["peer"] = step.peer
    if peers == "all" and step.is_compilable:
        contenders["compiled"] = torch.compile(step.peer)
    step.ours()
    times = dict(zip(contenders, milliseconds(list(contenders.values())), strict=True))
    line = f"{name:17}" + "".join(f"  {who} {time:.4f} ms" for who, time in times.items())
    ours = times.pop("fftune")
    gain = min(times.values()) / ours if times else None
    error = max((difference(step.ours(), contenders[who]()) for who in times), default=0.0)
    print(line + (f"  gain {gain:.2f}x  difference {error:.1e}" if gain else ""))
    for plan in fftune.cache.plans():
        print(f"    {plan.problem}")
        print(
            f"      {plan.source} in {plan.tune_seconds:.1f} s, {plan.time_ms:.4f} ms: {plan.recipe}",
            flush=True,
        )
    if not error <= step.tolerance:
        raise ValueError(f"the results differ by {error:.1e}, which is more than {step.tolerance:.0e}")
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
            results.append(measure(name, arguments.peers))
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
