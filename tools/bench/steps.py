"""Thirteen steps of real programs, as PyTorch or CuPy users write them. Nothing here uses fftune."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import fft


class Step(NamedTuple):
    inputs: tuple[Any, ...]
    run: Callable[[], Any]
    is_compilable: bool = True


def real(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.randn(shape, dtype=dtype, device="cuda")


def complex_(*shape: int) -> Any:
    return real(*shape, dtype=torch.complex64)


def causal_conv() -> Step:
    """A long-convolution layer, whose filters are learnt and so differ on every call."""
    signal, taps = real(8, 768, 8192), real(768, 8192)

    def run() -> Any:
        product = fft.rfft(signal, 16384) * fft.rfft(taps, 16384)
        return fft.irfft(product, 16384)[..., :8192].contiguous()

    return Step((signal, taps), run)


def gated_conv_bf16() -> Step:
    """The same in bfloat16 between two gates, with filters that are given as spectra."""
    signal, before, after = (real(64, 768, 1024, dtype=torch.bfloat16) for _ in range(3))
    filters = fft.rfft(real(768, 1024), 2048)

    def run() -> Any:
        spectra = fft.rfft((signal * before).float(), 2048)
        return fft.irfft(spectra * filters, 2048)[..., :1024].bfloat16() * after

    return Step((signal, filters, before, after), run)


def spectrogram() -> Step:
    """The power in windowed frames of 30 s of audio."""
    audio, hann = real(32, 661500), torch.hann_window(1024, device="cuda")

    def run() -> Any:
        return torch.stft(audio, 1024, 256, window=hann, center=False, return_complex=True).abs().square()

    return Step((audio, hann), run)


def welch() -> Step:
    """The mean power of half-overlapping frames of 16-bit samples."""
    samples, hann = (real(8, 2**23) * 1000).short(), torch.hann_window(4096, device="cuda")
    return Step(
        (samples, hann), lambda: fft.rfft(samples.unfold(1, 4096, 2048) * hann).abs().square().mean(1)
    )


def template_search() -> Step:
    """The best correlation of eight small templates with an image, whose spectrum is known, at each pixel."""
    templates, image = real(8, 192, 192), fft.rfft2(real(4096, 4096)).contiguous()

    def run() -> Any:
        return fft.irfft2(fft.rfft2(templates, (4096, 4096)).conj() * image, (4096, 4096)).amax(0)

    return Step((templates, image), run)


def fourier_bin() -> Step:
    """Frames of 8-bit counts, corrected for each pixel's gain, at half the resolution."""
    counts, gain = torch.randint(20, (8, 4092, 5760), dtype=torch.uint8, device="cuda"), real(4092, 5760)

    def run() -> Any:
        low = fft.rfft2(counts * gain)[..., :1441]
        return fft.irfft2(torch.cat((low[:, :1023], low[:, -1023:]), 1), (2046, 2880))

    return Step((counts, gain), run)


def low_modes() -> Step:
    """The lowest 32 x 16 modes, which a Fourier neural operator keeps."""
    fields = real(1024, 256, 256)

    def run() -> Any:
        low = fft.rfft2(fields, norm="forward")[..., :16]
        return torch.cat((low[:, :16], low[:, -16:]), 1)

    return Step((fields,), run)


def from_low_modes() -> Step:
    """The fields that such modes stand for."""
    modes = complex_(1024, 32, 16)
    # cuFFT's result is defined only if the first column is Hermitian.
    modes[..., 0] = fft.fft(real(1024, 32))
    modes[:, 16, 0] = 0

    def run() -> Any:
        spectra = modes.new_zeros(1024, 256, 129)
        spectra[:, :16, :16] = modes[:, :16]
        spectra[:, -16:, :16] = modes[:, 16:]
        return fft.irfft2(spectra, (256, 256), norm="forward")

    return Step((modes,), run)


def far_field() -> Step:
    """Ptychography: the centred diffraction pattern of each patch under a probe."""
    patches, probe = complex_(512, 256, 256), complex_(256, 256)

    def run() -> Any:
        return fft.fftshift(fft.fft2(patches * probe, norm="ortho").abs().square(), (1, 2))

    return Step((patches, probe), run)


def coil_combine() -> Step:
    """MRI: images from centred k-space, combined over 15 coils as the root of a sum of squares."""
    kspace = complex_(16, 15, 640, 368)

    def run() -> Any:
        images = fft.fftshift(fft.ifft2(fft.ifftshift(kspace, (2, 3)), norm="ortho"), (2, 3))
        return images.abs().square().sum(1).sqrt()

    return Step((kspace,), run)


def blur() -> Step:
    """An image convolved with a small kernel, at its own size."""
    image, kernel = real(4000, 4000), real(65, 65)

    def run() -> Any:
        import cupy
        from cupyx.scipy import signal

        return signal.fftconvolve(cupy.asarray(image), cupy.asarray(kernel), "same")

    return Step((image, kernel), run, is_compilable=False)


def reciprocal_space() -> Step:
    """Particle-mesh Ewald: the potential of one small grid, so launches and Python count."""
    charge, green = real(96, 96, 96), real(96, 96, 49)
    return Step((charge, green), lambda: fft.irfftn(fft.rfftn(charge) * green, charge.shape, norm="forward"))


def poisson_dct() -> Step:
    """Poisson's equation between walls, whose eigenvectors are cosines."""
    source, weights = real(256, 256, 256), real(256, 256, 256)

    def run() -> Any:
        import cupy
        from cupyx.scipy.fft import dctn, idctn

        return idctn(dctn(cupy.asarray(source)) * cupy.asarray(weights))

    return Step((source, weights), run, is_compilable=False)


STEPS = {
    step.__name__: step
    for step in (
        *(causal_conv, gated_conv_bf16, spectrogram, welch, template_search, fourier_bin),
        *(low_modes, from_low_modes, far_field, coil_combine, blur, reciprocal_space, poisson_dct),
    )
}
