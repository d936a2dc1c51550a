from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

Show: TypeAlias = Callable[[str, int, float, float], None]
# The shape and the strides, of the batch and then each axis, and the type.
Tensor: TypeAlias = tuple[tuple[int, ...], tuple[int, ...], str]
# The positions from the first up to the second lead to the element third + fourth * position.
Segments: TypeAlias = Sequence[tuple[int, int, int, int]]
# A node, or an offset and a step for the batch and each axis.
Subscript: TypeAlias = int | tuple[int, Segments] | tuple[int, Sequence[int], Segments]

VERSION: str
HOST: int
WRONG_SCRATCH: int

def gpu_count() -> int: ...
def read_dlpack(array: object) -> tuple[int, tuple[int, ...], tuple[int, ...], int]: ...

class Options:
    def __init__(self, given: dict[str, Any], /) -> None: ...
    mode: str

class Words:
    text: str
    def __init__(self, text: str, /) -> None: ...
    def fields(self) -> dict[str, Any]: ...
    def output_fields(self, words: str, /) -> dict[str, Any]: ...

class Graph:
    """Lent to an expression for one call. Nodes are numbers, and operations are the library's."""

    result: str
    place: str
    def named(self, name: str, /) -> int | None: ...
    def element(self, name: str, subscripts: Sequence[Subscript], /) -> int | None: ...
    def type_of(self, node: int, /) -> str: ...
    def constant(self, value: float, type: str, /) -> int: ...
    def integer(self, value: int, type: str, /) -> int: ...
    def cast(self, node: int, type: str, /) -> int: ...
    def read_as(self, leaf: int, type: str, /) -> int: ...
    def apply(self, name: str, inputs: Sequence[int], /) -> int: ...

class Description:
    text: str
    named: set[str]
    input: Tensor
    output: Tensor
    outputs: list[Tensor]
    filter: Tensor | None
    preserves_input: bool
    def with_rows(self, count: int, length: int, /) -> Description: ...
    def with_convolution(
        self, length: int, samples: int, taps: int, start: int, size: int, /
    ) -> Description: ...

# These take a Draft. An outline leaves out the expressions, and only answers for shapes and types.
def describe(draft: object, /) -> Description: ...
def outline(draft: object, /) -> Description: ...
def require_matrices(draft: object, /) -> None: ...

# Each word of an expression, with the most subscripts that it has.
def uses_of(text: str, /) -> dict[str, int]: ...
def overlaps_itself(shape: Sequence[int], strides: Sequence[int], /) -> bool: ...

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
    def take_unseen_use(self) -> bool: ...
    result: dict[str, Any]
    held_bytes: int
    scratch_bytes: int

class GpuPlan(Plan):
    def stand_by(self, stream: int, /) -> None: ...

class Families:
    def __init__(self, device: int, waits: bool, /) -> None: ...
    def join(self, description: Description, rounded: Description, /) -> GpuPlan | None: ...
    def make(
        self, description: Description, rounded: Description, options: Options, stream: int, show: Show, /
    ) -> GpuPlan: ...

class StreamedPlan(Plan):
    def __init__(self, description: Description, options: Options, show: Show, /) -> None: ...

class GraphLife:
    def __init__(self, device: int, stream: int, /) -> None: ...
    is_over: bool

# The work may ask CUDA about events and allocate, without breaking another thread's capture.
# Its calls of plans give no search a turn, so they can be timed.
def call_aside(work: Callable[[], Any], /) -> Any: ...

# Only the first call of either for a device may wait for all streams. The wait for `stream` is bounded.
def prepare_is_idle(device: int, /) -> None: ...
def is_idle(device: int, stream: int, seconds: float, /) -> bool: ...

# While detours are open, a call goes to `target` if its first argument is of one of `classes`, no objection
# holds, and its `nbytes` are enough and not in `left_alone`. Only the first objection is heard before those.
# Now and then a call gets through despite `left_alone`, since calls of one size may differ.
def add_detour(
    function: Callable[..., Any], target: Callable[..., Any], left_alone: set[int], /
) -> Callable[..., Any]: ...
def open_detours(
    classes: tuple[type, ...], objections: tuple[Callable[[], Any], ...], least_bytes: int, /
) -> None: ...
def close_detours() -> None: ...
def graphs_ended() -> int: ...
def capture_number(device: int, stream: int, /) -> int: ...
def tune_together(
    descriptions: list[Description],
    any_size: list[Description],
    options: Options,
    seconds: float,
    stream: int,
    show: Show,
    /,
) -> None: ...
def is_memory_short(description: Description, device: int, /) -> bool: ...

class CpuPlan(Plan):
    def __init__(self, description: Description, options: Options, show: Show, /) -> None: ...

class XlaCall:
    def __init__(self, plan: Plan, values: Sequence[float], /) -> None: ...

def xla_handlers(
    bind: Callable[[str, int, int], XlaCall], minor_version: int, /
) -> tuple[object, object]: ...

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
