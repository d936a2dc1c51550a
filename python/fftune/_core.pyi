from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, type_check_only

Show: TypeAlias = Callable[[str, int, float, float], None]

VERSION: str
HOST: int
WRONG_SCRATCH: int

def gpu_count() -> int: ...
def read_dlpack(array: object) -> tuple[int, tuple[int, ...], tuple[int, ...], int]: ...

class Options:
    def __init__(self, given: dict[str, Any], /) -> None: ...
    mode: str

class Description:
    def __init__(
        self,
        words: str,
        load: str,
        spectrum: str,
        store: str,
        arrays: Sequence[tuple[str, str, Sequence[int]]],
        scalars: Sequence[str],
        /,
    ) -> None: ...
    text: str
    input_shape: list[int]
    output_shape: list[int]
    filter_shape: list[int]
    input_type: str
    output_type: str
    filter_type: str
    axes: list[int]

@type_check_only
class Plan:
    def execute(
        self,
        x: int,
        out: int,
        scratch: int,
        scratch_bytes: int,
        stream: int,
        pointers: Sequence[int],
        values: Sequence[float],
        /,
    ) -> int: ...
    result: dict[str, Any]
    held_bytes: int
    scratch_bytes: int

class GpuPlan(Plan):
    def __init__(
        self, description: Description, options: Options, stream: int, waits: bool, show: Show, /
    ) -> None: ...

class StreamedPlan(Plan):
    def __init__(
        self, description: Description, options: Options, uploads: Sequence[int], show: Show, /
    ) -> None: ...

class GraphLife:
    def __init__(self, device: int, stream: int, /) -> None: ...
    is_over: bool

def capture_number(device: int, stream: int, /) -> int: ...
def is_memory_short(description: Description, device: int, /) -> bool: ...

class CpuPlan(Plan):
    def __init__(self, description: Description, options: Options, show: Show, /) -> None: ...

class AdviceRequest:
    def __init__(
        self,
        problem: str,
        for_cufft: bool,
        count: int,
        max_change: float,
        crop: bool,
        square: bool,
        transpose: bool,
        fixed_axes: Sequence[int],
        /,
    ) -> None: ...

def advise(request: AdviceRequest, times: bool, options: Options, show: Show, /) -> list[dict[str, Any]]: ...
