"""JAX's arrays, as they are when a call runs at once and when it becomes part of a program."""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeAlias

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import mlir

from fftune import _layout
from fftune._arrays import HOST, NUMPY, Array, Layout, Library, Shape
from fftune._errors import InputError
from fftune.jax import _handler
from fftune.jax._text import Request

_Forms: TypeAlias = Sequence[tuple[Shape, str]]

# It does nothing, but gives a tracer just if JAX is building a program.
_probe = Primitive("fftune_probe")
_probe.def_impl(lambda: np.False_)
_probe.def_abstract_eval(lambda: jax.typeof(np.False_))
mlir.register_lowering(_probe, mlir.lower_fun(lambda: np.False_, multiple_results=False))


def is_traced(x: Any) -> bool:
    """Under jit or a mesh even a constant is, since whatever is made of it is a tracer, or sharded."""
    if isinstance(x, jax.core.Tracer) or not jax.sharding.get_abstract_mesh().empty:
        return True
    is_sharded = isinstance(x, jax.Array) and x.sharding.num_devices > 1
    return is_sharded or isinstance(_probe.bind(), jax.core.Tracer)


@contextlib.contextmanager
def promoting() -> Iterator[None]:
    """Our own arithmetic follows NumPy's rules, even where a program forbids itself those."""
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        yield


class Eager(Library):
    """For arrays that lie on one device."""

    name = "JAX"
    xp = jax.numpy
    waits = True
    takes_numpy = True
    shards = True

    def adopt(self, x: Any) -> Array:
        return x if isinstance(x, jax.Array) else self.xp.asarray(NUMPY.adopt(x))

    def _device(self, x: Array) -> int:
        if x.device.platform not in ("cpu", "gpu"):
            raise InputError(f"the array is on {x.device}, neither in host memory nor on an NVIDIA GPU")
        return HOST if x.device.platform == "cpu" else int(x.device.local_hardware_id)

    def read(self, x: Array) -> tuple[int, Layout]:
        if (word := self.type_of(x)) in ("f64", "c128", "i64"):
            self.dtype(word)  # raises if jit would narrow it
        address: Any = _handler.Address(x)
        return address, (x.shape, _layout.packed_strides(x.shape), word, self._device(x))

    def glance(self, x: Any) -> tuple[int, Hashable] | None:
        if not isinstance(x, jax.Array) or is_traced(x):
            return None
        address: Any = _handler.Address(x)
        return address, (x.shape, x.dtype, x.device, self.widest())

    def deferred_call(self, draft: Any, device: int, results: _Forms, workers: int, options: Any) -> Any:
        # A program holds its numbers, so each new one would take a compilation.
        return None if draft.scalars else self._custom_call(draft, device, results, workers, options)

    def _custom_call(
        self, draft: Any, device: int | None, results: _Forms, workers: int, options: Any
    ) -> Any:
        forms = tuple(jax.ShapeDtypeStruct(shape, self.dtype(word)) for shape, word in results)
        return _handler.CustomCall(
            Request(draft, (), workers, options), forms if forms[1:] else forms[0], device
        )

    def dtype(self, word: str) -> Any:
        if word in ("f64", "c128") and self.widest() != "f64":
            raise TypeError("JAX has no double precision unless jax_enable_x64 is set")
        if word == "i64" and self.widest() != "f64":
            raise TypeError("JAX has no int64 unless jax_enable_x64 is set")
        return super().dtype(word)

    def widest(self) -> str:
        return "f64" if jax.config.jax_enable_x64 else "f32"

    def empty(self, like: Array, shape: Shape, word: str) -> Array:
        return self.xp.zeros(shape, self.dtype(word), device=None if is_traced(like) else like.device)

    def upload(self, like: Array, values: Any, word: str) -> Array:
        return self.xp.asarray(values, self.dtype(word), device=None if is_traced(like) else like.device)

    def call_beside(self, x: Array, work: Callable[[], Array]) -> Array:
        with promoting():
            return work()

    def wants_equal_bits(self) -> bool:
        return _handler.wants_equal_bits()

    def will_write(self, x: Any, name: str) -> None:
        raise InputError(f"{name} would be written, and JAX arrays cannot be")

    def packed(self, x: Array) -> Array:
        return x

    def parts(self, x: Array) -> Array:
        return self.xp.stack((x.real, x.imag), -1)

    def from_parts(self, x: Array) -> Array:
        return jax.lax.complex(x[..., 0], x[..., 1])

    def frames(self, x: Array, length: int, hop: int) -> Array:
        return x[..., self.xp.arange(0, x.shape[-1] - length + 1, hop)[:, None] + self.xp.arange(length)]


class _Staged(Eager):
    """For the arrays of a program."""

    def _device(self, x: Array) -> int:
        # It only guides choices. A program that was traced for one device runs on any.
        return HOST if jax.default_backend() == "cpu" else 0

    def glance(self, x: Any) -> None:
        return None

    def deferred_call(self, draft: Any, device: int, results: _Forms, workers: int, options: Any) -> Any:
        return self._custom_call(draft, None, results, workers, options)


STAGED = _Staged()
