"""Keeps what a CUDA graph uses for as long as that graph lives."""

import os
import threading
from collections.abc import Hashable
from typing import Any, NamedTuple

from fftune import _core


class _Capture(NamedTuple):
    life: _core.GraphLife
    kept: dict[Hashable, Any]


_lock = threading.RLock()
_captures: dict[int, _Capture] = {}


def kept_by(number: int, device: int, stream: int) -> dict[Hashable, Any]:
    """For the capture of this number, which the stream is in. It is dropped once the graph is gone."""
    if number not in _captures:
        release_finished()
        with _lock:
            _captures.setdefault(number, _Capture(_core.GraphLife(device, stream), {}))
    return _captures[number].kept


def release_finished() -> None:
    with _lock:
        over = [number for number, capture in _captures.items() if capture.life.is_over]
        dropped = [_captures.pop(number) for number in over]
    del dropped  # only now, since that waits for the device


def _start_afresh() -> None:
    global _lock  # noqa: PLW0603
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_start_afresh)
