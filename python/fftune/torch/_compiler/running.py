"""The operator that runs a pipeline.

A cached graph never meets the pass. So the operator carries its program, and its company: all the pipelines
of its graph, and the time that they got to tune. A later process asks our cache for just the same.
"""

import base64
import contextlib
import functools
import json
import warnings
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import fx

from fftune import _core, _kept
from fftune._arrays import Shape
from fftune._draft import Draft
from fftune._errors import CacheMiss, InputError, OutOfMemory
from fftune.torch._compiler import drafting, planning, private, program
from fftune.torch._compiler.drafting import Lowered
from fftune.torch._compiler.editing import hints, val
from fftune.torch._compiler.indices import Unfit

_definitions = torch.library.Library("fftune", "FRAGMENT")
_EXACT = tuple(filter(None, [getattr(torch.Tag, "needs_exact_strides", None)]))
_definitions.define(
    'pipeline(Tensor[] inputs, SymInt[] sizes, str program, str company="") -> Tensor', tags=_EXACT
)
_definitions.define("snapshot(Tensor x) -> Tensor", tags=_EXACT)
PIPELINE, SNAPSHOT = torch.ops.fftune.pipeline.default, torch.ops.fftune.snapshot.default
Runner = Callable[[Sequence[torch.Tensor]], torch.Tensor]
Example = tuple[str, Shape, tuple[Shape, ...]]  # a program, its sizes, and the strides of its inputs
# How often each call has found no plan.
_failures: dict[tuple[Any, ...], int] = {}


@functools.lru_cache(maxsize=1024)
def lowered(text: str, sizes: Shape, strides: tuple[Shape, ...]) -> Lowered:
    """Raises Unfit unless the library takes it."""
    made = drafting.lower(program.read(text, sizes), strides)
    try:
        _core.describe(made.draft)
    except InputError as error:
        raise Unfit(str(error)) from None
    return made


def example_of(inputs: Sequence[fx.Node], sizes: Sequence[fx.Node], text: str, *_: Any) -> Example:
    """The call that is being compiled."""
    return text, hints(map(val, sizes)), tuple(hints(val(x).stride()) for x in inputs)


def company_of(examples: Iterable[Example], seconds: int) -> str:
    return base64.b64encode(zlib.compress(json.dumps([seconds, list(examples)]).encode())).decode()


@functools.lru_cache(maxsize=1024)
def tune(company: str, place: torch.device) -> None:
    seconds, examples = json.loads(zlib.decompress(base64.b64decode(company)))
    drafts: tuple[list[Draft], list[Draft]] = [], []
    for text, sizes, strides in examples:
        with contextlib.suppress(Unfit):
            drafts[bool(sizes)].append(lowered(text, tuple(sizes), tuple(map(tuple, strides))).draft)
    planning.spend(seconds)
    planning.tune(*drafts, place, seconds)


def _planned(text: str, sizes: Shape, inputs: Sequence[torch.Tensor]) -> tuple[_kept.Engine, Runner]:
    draft, (first, start), arrays, scalars = lowered(text, sizes, tuple(x.stride() for x in inputs))
    shape, strides, dtype = program.result_form(text, sizes)
    place = inputs[0].device
    call = planning.call_for(draft, place, is_static=not sizes)

    def run(inputs: Sequence[torch.Tensor]) -> torch.Tensor:
        out = torch.empty_strided(shape, strides, dtype=dtype, device=place)
        operands = [inputs[number].data_ptr() + offset for number, offset in arrays]
        return call.run(out, inputs[first].data_ptr() + start, operands, scalars, out)

    return call.engine, run


def _by_pytorch(text: str, sizes: Shape, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
    shape, strides, dtype = program.result_form(text, sizes)
    with private.real_tensors(), torch.no_grad(), torch.autocast(inputs[0].device.type, enabled=False):
        result = program.run(program.read(text, sizes).steps[-1], inputs)
        return torch.empty_strided(shape, strides, dtype=dtype, device=result.device).copy_(result)


def _new_runner(
    key: tuple[Any, ...], text: str, sizes: Shape, company: str, inputs: Sequence[torch.Tensor]
) -> Runner | None:
    """None if PyTorch must run it. A try may drop all other plans, so tries come ever more rarely."""
    failures = _failures.pop(key, 0)
    if failures & (failures - 1) == 0:
        try:
            if company:
                tune(company, inputs[0].device)
            engine, run = _planned(text, sizes, inputs)
            _kept.remember(key, engine, run)
            return run
        except CacheMiss:
            raise  # the user has asked for that
        except Exception as error:
            # Other sizes can make an index map into one that no pipeline has, and memory can be short.
            if not isinstance(error, Unfit | OutOfMemory):
                warnings.warn(f"fftune leaves a transform to PyTorch, after {error!r}", stacklevel=1)
    if len(_failures) >= _kept.MAX_REMEMBERED:
        _failures.clear()
    _failures[key] = failures + 1
    return None


def _run(inputs: list[torch.Tensor], sizes: list[int], text: str, company: str = "") -> torch.Tensor:
    key: list[Any] = [text, *sizes, inputs[0].device, torch.are_deterministic_algorithms_enabled()]
    for number, x in enumerate(inputs):
        if x.is_conj() or x.is_neg():
            with private.real_tensors():
                inputs[number] = x.resolve_conj().resolve_neg()
        key.append(inputs[number].stride())
    run = _kept.shortcuts.get(tuple(key)) or _new_runner(tuple(key), text, tuple(sizes), company, inputs)
    return run(inputs) if run else _by_pytorch(text, tuple(sizes), inputs)


def _fake(inputs: list[torch.Tensor], sizes: list[Any], text: str, company: str = "") -> torch.Tensor:
    shape, strides, dtype = program.result_form(text, sizes)
    return torch.empty_strided(shape, strides, dtype=dtype, device=inputs[0].device)


def _alike(x: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device)


def _snapshot(x: torch.Tensor) -> torch.Tensor:
    """A copy that Inductor cannot drop. It has the same strides, even where they overlap."""
    with private.real_tensors() if x.is_conj() or x.is_neg() else contextlib.nullcontext():
        made = _alike(x)
        span = [made.untyped_storage().nbytes() // x.itemsize]
        made.as_strided(span, [1]).copy_(x.as_strided(span, [1]))
    return made


def reset() -> None:
    tune.cache_clear()
    _failures.clear()
    private.reset_graphs()


_definitions.impl("pipeline", _run, "CompositeExplicitAutograd")
_definitions.impl("snapshot", _snapshot, "CompositeExplicitAutograd")
# PyTorch would resolve a lazy conjugate first, and so change its strides.
for _key in ("Conjugate", "Negative"):
    _definitions.impl("snapshot", torch.library.fallthrough_kernel, _key)
torch.library.register_fake(PIPELINE, _fake, lib=_definitions)
torch.library.register_fake(SNAPSHOT, _alike, lib=_definitions)
