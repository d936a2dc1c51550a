"""The size advisor."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal

from fftune import _core, _options
from fftune._errors import InputError
from fftune._progress import Progress


@dataclasses.dataclass(frozen=True)
class Advice:
    """One size. `gain` and the times are 0 unless it was timed."""

    problem: str  # for fftune.Plan
    shape: tuple[int, ...]
    batch: int  # the one asked for, or max_batch if that is less
    axis_order: tuple[int, ...]  # the axis of the original that each axis holds
    original: bool
    change_percent: float
    data_bytes: int
    workspace_bytes: int
    max_batch: int | None
    estimated: bool  # there was no GPU to ask about memory
    predicted_gain: float
    gain: float
    transform_ms: float
    batch_ms: float
    failure: str  # why it cannot run; empty if it can


def advise(
    problem: str,
    *,
    measure: bool = False,
    engine: Literal["fftune", "cufft"] = "fftune",
    count: int = 10,
    max_change: float = 25,
    crop: bool = False,
    square: bool = False,
    transpose: bool = False,
    fixed_axes: Sequence[int] = (),
    **options: Any,
) -> list[Advice]:
    """Nearby sizes of a problem such as "r2c 2273x2273", the fastest first. One row is the original.

    They are ranked by a model, which needs no GPU, or with `measure` by timing. A size has up to `max_change`
    percent more elements, or fewer with `crop`. Padding or cropping changes a transform's frequencies.
    `options` are those of `fftune.configure`.
    """
    if engine not in ("fftune", "cufft"):
        raise InputError(f"engine is 'fftune' or 'cufft', not {engine!r}")
    request = _core.AdviceRequest(
        problem, engine == "cufft", count, max_change, crop, square, transpose, fixed_axes
    )
    # The advice is for a GPU even where host arrays are kept off it.
    native = _options.native({"device": None, **options})
    with Progress() as show:
        return [Advice(**row) for row in _core.advise(request, measure, native, show)]
