"""Tunes the pipelines of a graph together, and makes plans whose results never change."""

import copy
import functools
from collections.abc import Sequence

import torch

from fftune import _engines, _options, _together
from fftune._arrays import HOST, Library
from fftune._draft import Draft
from fftune._libraries import library_of
from fftune.torch._compiler import private

# For all the graphs of one call. Each leaves a quarter, since it cannot know if more will come.
SECONDS_IN_ALL, LARGEST_SHARE = 14.0, 0.75
OVERRUN_SECONDS = 0.5
SMALL_BYTES = 1 << 20  # below which a launch takes longer than the work


def seconds_for(pipelines: int, most_bytes: int) -> int:
    """No clock has a say. A later process that asked for longer would tune again."""
    left = SECONDS_IN_ALL - private.notes_of_call().get(__name__, 0)
    return max(0, int(min(2 if most_bytes < SMALL_BYTES else 5 + pipelines, LARGEST_SHARE * left)))


def spend(seconds: int) -> None:
    notes = private.notes_of_call()
    notes[__name__] = notes.get(__name__, 0) + seconds + OVERRUN_SECONDS


@functools.cache
def _library(is_static: bool) -> Library:
    """A pipeline of fixed sizes has a plan of its own, and never its family's."""
    with private.real_tensors():
        library = copy.copy(library_of(torch.empty(0, device="cpu")))
    library.has_fixed_shapes = is_static
    return library


def tune(fixed: Sequence[Draft], any_size: Sequence[Draft], place: torch.device, seconds: int) -> None:
    """`any_size` has the drafts of symbolic sizes, at their examples."""
    # Two runs that each tune may choose different recipes.
    if place.type == "cuda" and not torch.are_deterministic_algorithms_enabled():
        with private.real_tensors():
            _together.tune_together(_library(is_static=True), fixed, place.index, seconds, any_size)


def call_for(draft: Draft, place: torch.device, is_static: bool) -> _engines.Call:
    """It is given its result."""
    library, device = _library(is_static), place.index if place.type == "cuda" else HOST
    # Nothing has tuned a plan for the host ahead, so one that is told to sweep does.
    sweeps = device == HOST and _options.native({}).mode != "adaptive"
    options = {} if sweeps or library.wants_equal_bits() else _together.settled()
    if device == HOST:
        options["device"] = "host"  # whatever is configured
    engine = _engines.engine_for(library, draft, device, own_options=options)
    return _engines.Call(library, engine, (0,), "u8", device)
