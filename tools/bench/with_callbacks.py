"""Three steps of steps.py with nvmath-python, whose cuFFT calls compiled Python on each load and store.

Each function takes the inputs of the step of its name. A callback gets only one pointer of its own.
"""

from collections.abc import Callable
from typing import Any

import torch
from nvmath import fft

Work = Callable[[], Any]
Callback = tuple[Callable[..., Any], Any]  # a function, and the tensor that it gets


def _name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def _planned(operand: Any, kind: str, rank: int, load: Callback | None, store: Callback) -> Any:
    loaded, stored = ("complex64" if side == "C" else "float32" for side in kind[::2])
    callbacks = {}
    for word, compiler, element, callback in (
        ("prolog", fft.compile_prolog, loaded, load),
        ("epilog", fft.compile_epilog, stored, store),
    ):
        if callback:
            code = compiler(callback[0], element, _name(callback[1].dtype))
            callbacks[word] = {"ltoir": code, "data": callback[1].data_ptr()}
    plan = fft.FFT(operand, axes=tuple(range(-rank, 0)), options={"fft_type": kind})
    plan.plan(**callbacks)
    return plan


def spectrogram(audio: Any, hann: Any) -> Work:
    (clips, samples), length, hop = audio.shape, len(hann), 256
    frames = (samples - length) // hop + 1
    power = audio.new_empty(clips, frames, length // 2 + 1)
    # The operand only gives the shape, so it can carry the window.
    operand = audio.new_empty(clips * frames, length)
    operand[0] = hann

    def load(window: Any, offset: int, signal: Any, _: Any) -> Any:
        frame, index = int(offset) // length, int(offset) % length
        return window[index] * signal[frame // frames * samples + frame % frames * hop + index]

    def store(_: Any, offset: int, x: Any, out: Any, __: Any) -> None:
        out[offset] = x.real * x.real + x.imag * x.imag

    plan = _planned(operand, "R2C", 1, (load, audio), (store, power))
    return lambda: (plan.execute(), power.mT)[1]


def far_field(patches: Any, probe: Any) -> Work:
    side, points = len(probe), probe.numel()
    centre = side // 2 * (side + 1)  # the side is a power of two
    scale = torch.tensor(1 / points).numpy()[()]
    pattern = patches.new_empty(patches.shape, dtype=torch.float32)

    def load(x: Any, offset: int, factors: Any, _: Any) -> Any:
        return x[offset] * factors[int(offset) % points]

    def store(_: Any, offset: int, x: Any, out: Any, __: Any) -> None:
        out[int(offset) ^ centre] = (x.real * x.real + x.imag * x.imag) * scale

    plan = _planned(patches, "C2C", 2, (load, probe), (store, pattern))
    return lambda: (plan.execute(), pattern)[1]


def causal_conv(signal: Any, taps: Any) -> Work:
    channels, half = taps.shape
    length, bins, rows = 2 * half, channels * (half + 1), signal.numel() // half
    zero, scale = torch.tensor([0, 1 / length]).numpy()
    filters = taps.new_empty(channels, half + 1, dtype=torch.complex64)
    result = torch.empty_like(signal)

    def pad(_: Any, offset: int, x: Any, __: Any) -> Any:
        row, index = int(offset) // length, int(offset) % length
        return x[row * half + index] if index < half else zero

    def keep(_: Any, offset: int, x: Any, out: Any, __: Any) -> None:
        out[offset] = x

    def multiply(out: Any, offset: int, x: Any, factors: Any, _: Any) -> None:
        out[offset] = x * factors[int(offset) % bins]

    def crop(_: Any, offset: int, x: Any, out: Any, __: Any) -> None:
        row, index = int(offset) // length, int(offset) % length
        if index < half:
            out[row * half + index] = x * scale

    of_taps = _planned(taps.new_empty(channels, length), "R2C", 1, (pad, taps), (keep, filters))
    forward = _planned(signal.new_empty(rows, length), "R2C", 1, (pad, signal), (multiply, filters))
    inverse = _planned(forward.execute(), "C2R", 1, None, (crop, result))

    def run(_: Any = filters) -> Any:  # the callbacks hold only its address
        of_taps.execute()
        inverse.reset_operand(forward.execute())
        inverse.execute()
        return result

    return run


STEPS = {step.__name__: step for step in (causal_conv, spectrogram, far_field)}
