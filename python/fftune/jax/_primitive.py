"""One primitive for every step and plan. Its rules are the step's own."""

import contextlib
import functools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import jax
from jax import lax
from jax import numpy as jnp
from jax.extend.core import Primitive, jaxpr_as_fun
from jax.interpreters import ad, batching, mlir
from jax.sharding import AbstractMesh, NamedSharding

from fftune import _kept, _steps, _workers
from fftune._arrays import Array, Library
from fftune._errors import InputError
from fftune._plan_step import PlanStep
from fftune.jax import _sharding
from fftune.jax._arrays import STAGED, promoting

_step = Primitive("fftune")
_step.multiple_results = True


@contextlib.contextmanager
def _outside_meshes() -> Iterator[None]:
    """A step knows nothing of shardings, so it is traced on types that have none."""
    with jax.sharding.use_abstract_mesh(AbstractMesh((), ())), jax.disable_jit(False), promoting():
        yield


class _Work:
    """A step for arrays of certain shapes and types. Equal ones share what is traced and compiled."""

    def __init__(self, library: Library, step: Any, arrays: Sequence[Array], is_local: bool) -> None:
        self.library, self.step = library, step
        self.arrays = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in arrays]
        self.workers, self.has_x64 = _workers.default.get(), jax.config.jax_enable_x64
        self.is_local = is_local  # whether the arrays are one device's parts
        self._key = repr((step, self.arrays, self.workers, self.has_x64, is_local))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Work) and self._key == other._key

    def __repr__(self) -> str:
        return str(self.step)

    @contextlib.contextmanager
    def settings(self) -> Iterator[None]:
        """Those of the call, since XLA may ask for its work much later."""
        token = _workers.default.set(self.workers)
        try:
            with jax.enable_x64(self.has_x64):
                yield
        finally:
            _workers.default.reset(token)

    def _on_parts(self, *parts: Array) -> list[Array]:
        with self.settings():
            work = _traced(_Work(self.library, self.step, parts, is_local=True))
            return work.bind(*parts)

    def bind(self, *arrays: Array) -> list[Array]:
        # `body` is a parameter so that JAX finds its partitioned call, which it must know of before lowering.
        results: list[Array] = _step.bind(*arrays, work=self, body=self.body)
        return results

    def _free_axes(self, results: Sequence[Any]) -> _sharding.FreeAxes:
        if isinstance(self.step, PlanStep):
            return self.step.free_axes(self.arrays, results)
        axes = [axis for axis in self.step.free_axes(*self.arrays) if results[0].shape[axis] > 1]
        return {axis: [axis if x.shape[axis] > 1 else None for x in self.arrays] for axis in axes}

    def _compute(self, arrays: Sequence[Array]) -> list[Array]:
        # A plan's indices are int64. Without x64 they come and go as int32, as JAX's own do.
        with jax.enable_x64(self.has_x64 or isinstance(self.step, PlanStep)):
            results = jax.tree.leaves(self.step.compute(STAGED, *arrays))
            words = [STAGED.type_of(x) for x in results]
            if not self.has_x64:
                results = [x.astype(jnp.int32) if x.dtype == jnp.int64 else x for x in results]
        for word in set(words) - {"i64"}:
            STAGED.dtype(word)  # raises for double precision without x64
        return list(results)

    def trace(self) -> None:
        staged = jax.jit(lambda *arrays: self._compute(arrays))
        with _outside_meshes():
            results = jax.eval_shape(staged, *self.arrays)
            self.free = self._free_axes(results)
            if not self.is_local:
                staged = _sharding.partitioned(
                    staged, self._on_parts, self._key, self.free, self.arrays, results
                )
            self.body = jax.make_jaxpr(staged)(*self.arrays)
        self.compiled = jax.jit(self.bind)


@functools.lru_cache(_kept.MAX_ENGINES)
def _traced(work: _Work) -> _Work:
    work.trace()
    return work


def _resharded(x: Array, sharding: Any) -> Array:
    """Only a mesh's explicit axes show in types. XLA sees to the others."""
    return jax.sharding.reshard(x, sharding) if jax.typeof(x).sharding.spec != sharding.spec else x


def _bind(library: Library, step: Any, arrays: Sequence[Array]) -> list[Array]:
    if not all(isinstance(length, int) for x in arrays for length in x.shape):
        raise InputError("fftune plans for fixed sizes, so it cannot be exported with a symbolic shape")
    is_local = bool(jax.sharding.get_abstract_mesh().manual_axes)
    if is_local and len(arrays) > 1:
        # Under shard_map, so that all vary alike and a shared one's gradient is summed. XLA removes it.
        flag = functools.reduce(operator.or_, (lax.full_like(x, False, bool, ()) for x in arrays))
        arrays = [lax.select(flag, x, x) for x in arrays]
    return _traced(_Work(library, step, arrays, is_local)).bind(*arrays)


def apply(library: Library, step: Any, arrays: Sequence[Array]) -> Array:
    results = _bind(library, step, arrays)
    return results[0] if len(results) == 1 else tuple(results)


def _types(*types: Any, work: _Work, body: Any) -> list[Any]:
    mesh = max((one.sharding.mesh for one in types), key=lambda mesh: len(mesh.axis_names))
    shardings = [
        NamedSharding(mesh, spec) for spec in _sharding.result_specs(work.free, types, body.out_avals)
    ]
    return [
        types[0].update(shape=result.shape, dtype=result.dtype, weak_type=False, sharding=sharding)
        for result, sharding in zip(body.out_avals, shardings, strict=True)
    ]


def _run(*arrays: Array, work: _Work, body: Any) -> Any:
    with jax.disable_jit(False):
        return work.compiled(*arrays)


def _lower(context: Any, *values: Any, work: _Work, body: Any) -> Any:
    if others := set(context.platforms or context.module_context.platforms) - {"cpu", "cuda"}:
        raise InputError(f"fftune runs on CPUs and NVIDIA GPUs, and not on {', '.join(sorted(others))}")
    module = context.module_context
    is_partitioned = not work.is_local and getattr(module.axis_context, "num_devices", 1) > 1
    if is_partitioned and module.lowering_parameters.for_export:
        raise InputError("to export a program for several devices, call fftune inside jax.shard_map")
    plain = context.replace(avals_in=body.in_avals, avals_out=body.out_avals)
    with _outside_meshes(), work.settings():
        return mlir.lower_fun(jaxpr_as_fun(body), multiple_results=True)(plain, *values)


def _differentiate(arrays: Sequence[Array], tangents: Sequence[Any], *, work: _Work, body: Any) -> Any:
    if isinstance(work.step, PlanStep):
        raise InputError(
            "a Plan has no gradient; pass its arrays through jax.lax.stop_gradient, give it one with "
            "jax.custom_vjp, or use fftune.fft or fftune.signal"
        )
    terms = [
        work.bind(*arrays[:place], tangent, *arrays[place + 1 :])[0]
        for place, tangent in enumerate(tangents)
        if not isinstance(tangent, ad.Zero)
    ]
    return work.bind(*arrays), [functools.reduce(operator.add, terms)]


def _transpose(cotangents: Sequence[Any], *arrays: Any, work: _Work, body: Any) -> list[Array | None]:
    places = [place for place, x in enumerate(arrays) if ad.is_undefined_primal(x)]
    if isinstance(work.step, PlanStep) or len(places) > 1:
        raise InputError("only fftune's functions can be transposed, and in one of their arrays at a time")
    (place,), (cotangent,) = places, cotangents
    transposed: list[Array | None] = [None] * len(arrays)
    if not isinstance(cotangent, ad.Zero):
        known = [work.arrays[place] if i == place else jnp.asarray(x) for i, x in enumerate(arrays)]
        # JAX's transpose is not conjugated.
        with promoting():
            adjoint = _steps.adjoint(work.library, work.step, place, jnp.conj(cotangent), known)
        transposed[place] = _resharded(jnp.conj(adjoint), arrays[place].aval.sharding)
    return transposed


def _batch(arrays: Sequence[Array], axes: Sequence[int | None], *, work: _Work, body: Any) -> Any:
    stacked = [
        jnp.expand_dims(x, 0) if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(arrays, axes, strict=True)
    ]
    if isinstance(work.step, PlanStep):
        results = _batch_plan(work, stacked)
    else:
        results = _bind(work.library, work.step.batched(), stacked)
    return results, [0] * len(results)


def _batch_plan(work: _Work, stacked: Sequence[Array]) -> list[Array]:
    (count,) = jnp.broadcast_shapes(*(x.shape[:1] for x in stacked))
    if count > 0 and (joined := work.step.joined(jnp, stacked)):
        # The new axis may be one more than a problem can have.
        with contextlib.suppress(InputError):
            results = zip(_bind(work.library, work.step, joined), work.body.out_avals, strict=True)
            return [result.reshape(count, *one.shape) for result, one in results]

    def call(own: Sequence[Array | None]) -> list[Array]:
        arrays = [x[0] if one is None else one for x, one in zip(stacked, own, strict=True)]
        return _bind(work.library, work.step, arrays)

    in_turn: list[Array] = lax.map(call, [x if len(x) == count else None for x in stacked])
    return in_turn


_step.def_abstract_eval(_types)
_step.def_impl(_run)
mlir.register_lowering(_step, _lower)
ad.primitive_jvps[_step] = _differentiate
ad.primitive_transposes[_step] = _transpose
batching.primitive_batchers[_step] = _batch
