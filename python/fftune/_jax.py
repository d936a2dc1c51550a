"""JAX as an array library. Imported at its first array."""

from collections.abc import Hashable
from typing import Any

import jax
import numpy as np

from fftune._arrays import Array, Library, Shape
from fftune._errors import InputError


class _Jax(Library):
    name = "JAX"
    xp = jax.numpy
    waits = True

    def adopt(self, x: Any) -> Array:
        if isinstance(x, jax.core.Tracer):
            raise TypeError("fftune cannot run under jax.jit, jax.grad or jax.vmap; call it outside them")
        return x

    def glance(self, x: Any) -> tuple[int, Hashable] | None:
        return self.read(self.adopt(x)) if isinstance(x, jax.Array) else None

    def _export(self, x: Array) -> object:
        return x.block_until_ready().__dlpack__()

    def dtype(self, word: str) -> Any:
        if word in ("f64", "c128") and self.widest() != "f64":
            raise TypeError("JAX has no double precision unless jax_enable_x64 is set")
        return super().dtype(word)

    def widest(self) -> str:
        return "f64" if jax.config.jax_enable_x64 else "f32"

    def empty(self, like: Array, shape: Shape, word: str) -> Array:
        return self.xp.zeros(shape, self.dtype(word), device=like.device)

    def upload(self, like: Array, values: Any, word: str) -> Array:
        return self.xp.asarray(values, self.dtype(word), device=like.device)

    def will_write(self, x: Any, name: str) -> None:
        raise InputError(f"{name} would be written, and JAX arrays cannot be")

    def packed(self, x: Array) -> Array:
        return x.reshape(-1).reshape(x.shape)

    def frames(self, x: Array, length: int, hop: int) -> Array:
        return x[..., np.arange(0, x.shape[-1] - length + 1, hop)[:, None] + np.arange(length)]


JAX = _Jax()
