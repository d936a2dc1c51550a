"""What torch.compile(backend="fftune") calls: Inductor, with one more pass."""

import contextlib
import functools
import hashlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import fx

from fftune import _core
from fftune._draft import Draft
from fftune._errors import InputError
from fftune.torch._compiler import (
    editing,
    guarding,
    lengthening,
    pairs,
    planning,
    private,
    regions,
    running,
    tidying,
)
from fftune.torch._compiler.editing import val
from fftune.torch._compiler.indices import Unfit


def _devices(on_host: bool) -> tuple[str, ...]:
    return ("cuda", "cpu") if on_host else ("cuda",)


def prepare(module: fx.GraphModule, on_host: bool) -> None:
    """The pass over Dynamo's graph."""
    lengthening.lengthen(module, _devices(on_host))


def fuse(graph: fx.Graph, on_host: bool) -> list[regions.Record]:
    """The pass over the joint graph."""
    if not any(editing.is_tensor(node) and val(node).is_complex() for node in graph.nodes):
        return []
    editor = editing.Editor(graph, _devices(on_host))
    with guarding.guarded(editor):
        tidying.tidy(editor)
        try:
            records = regions.fuse(editor)
        finally:
            tidying.gather_overlaps(editor)
            editor.refresh()
        pairs.split(editor)
    for node in graph.nodes:
        if editing.is_call(node, running.PIPELINE, running.SNAPSHOT):
            private.pin_strides(node)
    graph.lint()
    return records


def draft_of(node: fx.Node) -> Draft | None:
    """For the call that is being compiled."""
    try:
        return running.lowered(*running.example_of(*node.args)).draft
    except Unfit:
        return None


def _tune(graph: fx.Graph) -> None:
    places: dict[torch.device, list[fx.Node]] = {}
    for node in graph.find_nodes(op="call_function", target=running.PIPELINE):
        places.setdefault(val(node).device, []).append(node)
    for place, nodes in places.items():
        examples = [running.example_of(*node.args) for node in nodes]
        most_bytes = max(editing.size(one) for node in nodes for one in (node, *editing.tensors_of(node)))
        company = running.company_of(examples, planning.seconds_for(len(set(examples)), most_bytes))
        for node in nodes:
            node.args = *node.args, company
            private.pin_strides(node)
        running.tune(company, place)


@contextlib.contextmanager
def _forgiving() -> Iterator[None]:
    """Each edit leaves a whole graph, so a fault of ours need not fail the program."""
    try:
        yield
    except Exception as error:
        warnings.warn(f"fftune leaves the rest of a graph to Inductor, after {error!r}", stacklevel=1)


def _fuse_and_tune(graph: fx.Graph, on_host: bool) -> None:
    with _forgiving():
        fuse(graph, on_host)
        _tune(graph)
    graph.eliminate_dead_code()


@functools.cache
def _identity() -> str:
    """Cached graphs hold what this code has made of them."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(sources + _core.VERSION.encode()).hexdigest()


@functools.cache
def _is_supported() -> bool:
    if not private.has_hook():
        warnings.warn(
            f"fftune cannot fuse under PyTorch {torch.__version__}, and runs plain Inductor", stacklevel=1
        )
    return private.has_hook()


def own_option(options: Mapping[str, Any] | None) -> tuple[bool, dict[str, Any]]:
    """`fuse_on_host`, and the others, which are Inductor's."""
    others = dict(options or {})
    on_host = others.pop("fuse_on_host", False)
    if unknown := [name for name in others if name.startswith("fuse_on")]:
        raise InputError(f"{unknown[0]} is no option. Beside Inductor's there is only fuse_on_host")
    if not isinstance(on_host, bool):
        raise InputError(f"fuse_on_host is True or False, not {on_host!r}")
    return on_host, others


def backend(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Any:
    on_host, others = own_option(options)
    settings = private.settings(mode, others)
    if not _is_supported():
        return private.inductor(module, inputs, settings)
    with _forgiving():
        prepare(module, on_host)
    change = functools.partial(_fuse_and_tune, on_host=on_host)
    try:
        return private.inductor_with(change, f"{_identity()} {on_host}", module, inputs, settings)
    except Exception as error:
        if private.is_for_dynamo(error):
            raise
        compiled = private.inductor(module, inputs, settings)  # raises if the fault is not ours
        warnings.warn(f"fftune leaves a graph to Inductor, after {error!r}", stacklevel=1)
        return compiled


backend.reset = running.reset  # type: ignore[attr-defined]
# torch.compile imports this module before Dynamo traces anything.
with _forgiving():
    private.trace_jit_isinstance()
    private.trace_tensorly_einsum()
