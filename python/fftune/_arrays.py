"""What the package needs of an array library, and how NumPy provides it."""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from fftune import _core, _types
from fftune._errors import InputError

Array: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]
# The shape, the strides in elements, the word for the type, and a GPU's ordinal or HOST.
Layout: TypeAlias = tuple[Shape, Shape, str, int]
HOST = _core.HOST


@functools.cache
def _word_for(dtype: np.dtype[Any]) -> str:
    return _types.WORDS.get(dtype.name, dtype.name)


class Library:
    """NumPy, and the base of the others. `xp` has the functions that all four spell alike."""

    name = "NumPy"
    xp: Any = np
    # Whether a call on a GPU must finish before it returns, because the library shows us no stream.
    waits = False
    # Whether it compiles for each shape, so that each is worth a plan of its own at once.
    has_fixed_shapes = False
    # Whether a call's other arrays may be NumPy's.
    takes_numpy = False
    # Whether a traced array may turn out to lie on several devices.
    shards = False

    def adopt(self, x: Any) -> Array:
        """The same values as an array whose memory can be read as it lies."""
        x = np.asarray(x)
        if x.dtype.kind not in "biufc":
            return x.astype(np.float64)
        # NumPy's own `aligned` lets a complex number straddle two of its slots.
        if x.dtype.isnative and not any(offset % x.itemsize for offset in (x.ctypes.data, *x.strides)):
            return x
        return np.array(x, x.dtype.newbyteorder("="))

    def read(self, x: Array) -> tuple[int, Layout]:
        """The address of the first element, and the layout."""
        word = self.type_of(x)
        if word in _types.LONG_DOUBLE:
            raise TypeError("fftune has no long double; convert to float64, or use scipy.fft")
        pointer, shape, strides, device = _core.read_dlpack(self._export(x))
        return pointer, (shape, strides, word, device)

    def glance(self, x: Any) -> tuple[int, Hashable] | None:
        """As `read`, for a repeated call, with any key for the layout. None unless `x` can run as it is."""
        is_ready = type(x) is np.ndarray and x.dtype.kind in "biufc" and self.adopt(x) is x
        return self.read(x) if is_ready else None

    def _export(self, x: Array) -> object:
        return x

    def pointer(self, x: Array) -> int:
        return self.read(x)[0]

    def type_of(self, x: Array) -> str:
        return _word_for(x.dtype)

    def dtype(self, word: str) -> Any:
        name = _types.name_of(word)
        if not hasattr(self.xp, name):
            raise TypeError(f"{self.name} has no arrays of {name}")
        return getattr(self.xp, name)

    def widest(self) -> str:
        """The real type in which integers are transformed."""
        return "f64"

    def stream(self, device: int) -> int:
        return 0

    def empty(self, like: Array, shape: Shape, word: str) -> Array:
        """A packed array on the device of `like`."""
        return np.empty(shape, self.dtype(word))

    def allocator(self, shape: Shape, word: str, device: int) -> Callable[[Array], Array]:
        """Makes such arrays again and again, given one that holds real memory on `device`."""
        return lambda like: self.empty(like, shape, word)

    def zeros(self, like: Array, shape: Shape, word: str) -> Array:
        return self.xp.zeros_like(self.empty(like, shape, word))

    def upload(self, like: Array, values: Any, word: str) -> Array:
        """Values from NumPy, on the device of `like`."""
        return self.xp.asarray(values, self.dtype(word))

    def download(self, x: Array) -> Any:
        """The values in NumPy, once they are ready."""
        return np.asarray(x)

    def constant(self, like: Array, key: Hashable, make: Callable[[], Array]) -> Array:
        """What `make` gives on the device of `like`, or gave for an equal key. It must never be written."""
        return make()

    def call_beside(self, x: Array, work: Callable[[], Array]) -> Array:
        """Runs all of one public function whose input is `x`, with whatever arrays that makes on the way."""
        return work()

    def wants_equal_bits(self) -> bool:
        """Whether the program has asked the library for results that repeat bit for bit."""
        return False

    def release_idle_memory(self) -> None:
        """Gives CUDA back what the library's pool holds unused."""

    def will_write(self, x: Any, name: str) -> None:
        """Raises unless what is written to `adopt(x)` arrives in `x`."""
        if not isinstance(x, np.ndarray) or not np.may_share_memory(x, self.adopt(x)):
            raise InputError(f"{name} must be an aligned array in the machine's byte order, to be written")
        if not x.flags.writeable:
            raise InputError(f"{name} is read-only")

    def is_traced(self, x: Array) -> bool:
        """Whether autograd or a compiler must be told what happens to `x`."""
        return False

    def has_values(self, x: Array) -> bool:
        """Whether Python may wait for the values of `x`, and decide by them."""
        return not self.is_traced(x)

    def call_untraced(self, work: Callable[[], Array], arrays: Iterable[Array]) -> Array:
        """Hides `work` from a compiler. Refuses arrays whose gradient it would lose."""
        return work()

    def apply_traced(self, step: Any, arrays: Sequence[Array]) -> Array:
        """Runs a `Step` in a way that autograd and compilers can follow."""
        raise NotImplementedError(f"{self.name} traces nothing")

    def traces_plan(self, draft: Any, arguments: Sequence[Any]) -> bool:
        """Whether this call of a plan is to go to `apply_traced`, as a `PlanStep`."""
        return False

    def deferred_call(
        self, draft: Any, device: int, results: Sequence[tuple[Shape, str]], workers: int, options: Any
    ) -> Any:
        """What stands for an `_engines.Call` if the library's own runtime is to run it, or else None."""
        return None

    def cast(self, x: Array, word: str) -> Array:
        return x if self.type_of(x) == word else x.astype(self.dtype(word))

    def packed(self, x: Array) -> Array:
        return self.xp.asarray(x, order="C")

    def move_axis(self, x: Array, source: int, destination: int) -> Array:
        return self.xp.moveaxis(x, source, destination)

    def conj(self, x: Array) -> Array:
        return self.xp.conj(x) if x.dtype.kind == "c" else x

    def parts(self, x: Array) -> Array:
        """A complex array as a real one, with a new last axis for the real and imaginary parts."""
        return x[..., None].view(self.dtype(_types.real_of(self.type_of(x))))

    def from_parts(self, x: Array) -> Array:
        """The inverse of `parts`, for a packed array."""
        return x.view(self.dtype(_types.complex_of(self.type_of(x)))).reshape(x.shape[:-1])

    def pad(self, x: Array, widths: Sequence[tuple[int, int]], mode: str = "constant") -> Array:
        """`widths` go before and after each axis. Modes are named as in PyTorch."""
        return self.xp.pad(x, widths, {"replicate": "edge", "circular": "wrap"}.get(mode, mode))

    def frames(self, x: Array, length: int, hop: int) -> Array:
        """The last axis as overlapping frames, which are a new last axis."""
        count = (x.shape[-1] - length) // hop + 1
        strides = (*x.strides[:-1], hop * x.strides[-1], x.strides[-1])
        return self.xp.lib.stride_tricks.as_strided(x, (*x.shape[:-1], count, length), strides)

    def median(self, x: Array, axis: int) -> Array:
        return self.xp.median(x, axis=axis)


NUMPY = Library()


def check_same_device(device: int, other: int, name: str) -> None:
    if device != other:
        where = ["the host" if place == HOST else f"GPU {place}" for place in (other, device)]
        raise InputError(f"{name} is on {where[0]}, but the input is on {where[1]}")
