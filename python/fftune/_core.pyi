from collections.abc import Callable, Sequence
from typing import Any

VERSION: str
HOST: int

def gpu_count() -> int: ...
def read_dlpack(array: object) -> tuple[int, tuple[int, ...], tuple[int, ...], int]: ...

class Options:
    def __init__(self, given: dict[str, Any], /) -> None: ...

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

class GpuPlan:
    def __init__(
        self,
        description: Description,
        options: Options,
        stream: int,
        uploads: Sequence[int],
        waits: bool,
        borrows_scratch: bool,
        show: Callable[[str, int, float, float], None],
        /,
    ) -> None: ...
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
    ) -> bool: ...
    result: dict[str, Any]
    workspace_bytes: int
    scratch_bytes: int
    is_captured: bool

class CpuPlan:
    def __init__(
        self, description: Description, options: Options, show: Callable[[str, int, float, float], None], /
    ) -> None: ...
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
    ) -> bool: ...
    result: dict[str, Any]
    workspace_bytes: int
    scratch_bytes: int
    is_captured: bool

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

def advise(
    request: AdviceRequest, times: bool, options: Options, show: Callable[[str, int, float, float], None], /
) -> list[dict[str, Any]]: ...
