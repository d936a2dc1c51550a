"""SciPy's `workers`: the most threads that a transform may take on the CPU. Here 0 stands for no limit."""

import contextvars
import operator
import os
from collections.abc import Mapping
from typing import Any

_CPUS = os.cpu_count() or 1

# For calls that name none. Each thread has its own, as in SciPy.
default = contextvars.ContextVar("workers", default=0)


def count(workers: Any) -> int:
    """A negative number counts back from all CPUs."""
    if workers is None:
        return 0
    number = operator.index(workers)
    if number == 0:
        raise ValueError("workers must not be zero")
    if number < -_CPUS:
        raise ValueError(f"workers value out of range: {number} counts back further than there are CPUs")
    return number if number > 0 else _CPUS + 1 + number


def narrowed(only: Mapping[str, Any] | None, workers: int) -> Mapping[str, Any] | None:
    """The option `only`, with no more threads than `workers`."""
    given = (only or {}).get("threads")
    # A narrowing has its own winners in the cache, so there is none where it would change nothing.
    if not given and workers >= len(os.sched_getaffinity(0)):
        return only
    counts = given or [workers, *(1 << power for power in range(workers.bit_length()))]
    return {**(only or {}), "threads": sorted({min(threads, workers) for threads in counts})}
