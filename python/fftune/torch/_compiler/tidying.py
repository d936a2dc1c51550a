"""Rewrites what PyTorch has spelled in a way that hides it from the pipelines."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch.fx import Node

from fftune.torch._compiler import private
from fftune.torch._compiler.editing import (
    Editor,
    arguments,
    is_call,
    is_returned,
    is_tensor,
    spelling,
    tensors_of,
    val,
)
from fftune.torch._compiler.growing import kind_of
from fftune.torch._compiler.table import ROWS, Kind

aten, prims = torch.ops.aten, torch.ops.prims
_EXTREMES = {aten.max.dim: aten.amax.default, aten.min.dim: aten.amin.default}
_RESHAPES = (aten.view.default, aten.reshape.default, aten._unsafe_view.default)


def _below(node: Any, *targets: Any) -> Any:
    while is_call(node, *targets):
        node = node.args[0]
    return node


def _overlap_add(editor: Editor, node: Node) -> Node | None:
    """It arrives as an atomic scatter to the frames of a range."""
    if not is_call(node, aten.index_put.default, aten._unsafe_index_put.default):
        return None
    zeros, (*others, index), flat, accumulates = arguments(node)
    frames = _below(index, *_RESHAPES, aten.clone.default)
    if not accumulates or any(others) or not is_call(zeros, aten.full.default) or zeros.args[1] != 0:
        return None
    if not is_call(frames, aten.unfold.default) or not is_call(samples := frames.args[0], prims.iota.default):
        return None
    dim, shape, given = len(others), list(val(node).shape), list(val(flat).shape)
    is_range = arguments(samples)[1:3] == [0, 1] and spelling(val(samples).shape) == spelling([shape[dim]])
    if not is_range or val(index).ndim != 1 or len(given) != len(shape) or not val(node).is_floating_point():
        return None
    if spelling([given[dim]]) != spelling(val(index).shape) or val(flat).dtype != val(node).dtype:
        return None
    emit = functools.partial(editor.emit, node)
    split = emit(aten.reshape.default, flat, [*given[:dim], *val(frames).shape, *given[dim + 1 :]])
    last = emit(aten.permute.default, split, [*range(dim + 1), *range(dim + 2, len(given) + 1), dim + 1])
    # The window's envelope in istft is one sum for all of the batch.
    total = emit(
        aten.unfold_backward.default,
        last,
        [*given[:dim], shape[dim], *given[dim + 1 :]],
        dim,
        *frames.args[2:],
    )
    if spelling(val(total).shape) == spelling(shape):
        return total
    spread = emit(aten.expand.default, total, shape)
    return emit(aten.clone.default, spread) if is_returned(node) else spread


def _maximum(editor: Editor, node: Node) -> Node | None:
    """Or a minimum, without its indices."""
    if is_call(node, aten.max.default, aten.min.default):
        return editor.emit(node, _EXTREMES[node.target.overloadpacket.dim], node.args[0])
    if is_call(node, operator.getitem) and node.args[1] == 0 and is_call(both := node.args[0], *_EXTREMES):
        x, dim, keeps = arguments(both)
        return editor.emit(node, _EXTREMES[both.target], x, [dim], keeps) if len(both.users) == 1 else None
    return None


def _part(editor: Editor, node: Node) -> Node | None:
    """Of a split."""
    if not is_call(node, operator.getitem) or is_returned(node):
        return None
    whole, place = node.args
    if is_call(whole, aten.unbind.int):
        return editor.emit(node, aten.select.int, *arguments(whole), place)
    if is_call(whole, aten.split.Tensor, aten.split_with_sizes.default):
        x, _, dim = arguments(whole)
        first = sum(part.shape[dim] for part in val(whole)[:place])
        return editor.emit(node, aten.slice.Tensor, x, dim, first, first + val(node).shape[dim])
    return None


def _adopt_numbers(editor: Editor, node: Node) -> None:
    """A tensor of no axes may be a double, or on the CPU, in any operation. Python's floats become those."""
    if kind_of(node) is not Kind.ARITHMETIC or not is_tensor(node) or not editor.reaches(node):
        return
    result, operands = val(node), tensors_of(node)
    # Otherwise the number decides the result's type.
    if not result.ndim or not any(val(one).ndim and val(one).dtype == result.dtype for one in operands):
        return
    for old in operands:
        if (
            val(old).ndim
            or not val(old).is_floating_point()
            or not (result.is_floating_point() or result.is_complex())
        ):
            continue
        new, dtype = old, torch.promote_types(result.dtype.to_real(), torch.float32)
        if val(new).device != result.device:
            # Inductor passes it to a kernel by value, where a copy would wait for the stream.
            one = editor.emit(node, aten.full.default, [], 1, dtype=val(new).dtype, device=result.device)
            new = editor.emit(node, aten.mul.Tensor, one, new)
        if val(new).dtype.itemsize > dtype.itemsize:
            new = editor.emit(node, prims.convert_element_type.default, new, dtype)
        node.replace_input_with(old, new)


def _conjugate_number(node: Node) -> None:
    """The gradient of `z * 2j` takes the conjugate of a Python number, on which Inductor fails."""
    factor: Any = node.args[1] if is_call(node, aten.mul.Tensor, aten.div.Tensor) else None
    if is_call(factor, aten._conj.default) and isinstance(number := factor.args[0], complex):
        node.update_arg(1, number.conjugate())


def _copied(editor: Editor, node: Node) -> Node | None:
    if is_call(node, aten.copy.default) and not editor.shows_order(node):
        x = node.args[1]
        if (
            is_tensor(x)
            and spelling(val(x).shape) == spelling(val(node).shape)
            and val(x).dtype == val(node).dtype
        ):
            # PyTorch's views of real and imaginary parts need the last axis packed.
            return editor.emit(node, aten.clone.default, x, memory_format=torch.contiguous_format)
    return None


def _slice_beside_assignment(editor: Editor, node: Node) -> Node | None:
    """It does not depend on what was assigned."""
    if not is_call(node, aten.slice.Tensor) or is_returned(node):
        return None
    x, dim, *bounds = arguments(node)
    if not is_call(assigned := _below(x, aten.clone.default), aten.slice_scatter.default):
        return None
    base, _, other_dim, *other_bounds = arguments(assigned)
    length = val(x).shape[dim]
    if (dim - other_dim) % val(x).ndim or not all(
        isinstance(n, int | None) for n in (length, *bounds, *other_bounds)
    ):
        return None
    one, other = range(length)[slice(*bounds)], range(length)[slice(*other_bounds)]
    if one.stop > other.start and other.stop > one.start:
        return None
    new = editor.emit(node, aten.slice.Tensor, base, dim, *bounds)
    return _slice_beside_assignment(editor, new) or new


def _merge_equal(editor: Editor) -> None:
    """An iteration repeats its index ranges and its window's envelope, and a gradient repeats slices."""
    known: dict[Any, Node] = {}
    for node in list(editor.graph.nodes):
        if node.target in ROWS and not editor.obstacle(node) and not is_returned(node):
            key = node.target, repr(arguments(node)), private.marks(node)  # the text tells 1 from 1.0
            if known.setdefault(key, node) is not node:
                node.replace_all_uses_with(known[key])
                editor.graph.erase_node(node)


def _rewrite(editor: Editor, rule: Callable[[Editor, Node], Node | None]) -> None:
    for node in list(editor.graph.nodes):
        is_free = node.users and not editor.is_rigid(node) and not editor.obstacle(node)
        if is_free and (new := rule(editor, node)):
            editor.replace(node, new)


def tidy(editor: Editor) -> None:
    for node in list(editor.graph.nodes):
        _conjugate_number(node)
        _adopt_numbers(editor, node)
    for rule in (_overlap_add, _part, _maximum, _copied, _slice_beside_assignment):
        _rewrite(editor, rule)
    editor.graph.eliminate_dead_code()
    _merge_equal(editor)


def _gathered_overlap(editor: Editor, node: Node) -> Node | None:
    if not is_call(node, aten.unfold_backward.default):
        return None
    frames, _, dim, *framing = arguments(node)
    size, hop = fx.map_arg(framing, val)
    emit, rank, device = functools.partial(editor.emit, node), val(node).ndim, val(node).device

    def counted(length: Any) -> Node:
        return emit(
            prims.iota.default, length, start=0, step=1, dtype=torch.int64, device=device, requires_grad=False
        )

    sample, back = (
        counted(val(node).shape[dim]),
        emit(aten.unsqueeze.default, counted((size + hop - 1) // hop), 1),
    )
    frame = emit(aten.sub.Tensor, emit(aten.div.Tensor_mode, sample, hop, rounding_mode="floor"), back)
    point = emit(aten.sub.Tensor, sample, emit(aten.mul.Tensor, frame, hop))
    kept = [
        emit(aten.clamp_max.default, emit(aten.clamp_min.default, index, 0), length - 1)
        for index, length in ((frame, val(frames).shape[dim]), (point, size))
    ]
    is_in = emit(
        aten.logical_and.default, emit(aten.eq.Tensor, kept[0], frame), emit(aten.eq.Tensor, kept[1], point)
    )
    others = [axis for axis in range(rank) if axis != dim]
    terms = emit(
        aten._unsafe_index.Tensor,
        emit(aten.permute.default, frames, [*others, dim, rank]),
        [*[None] * len(others), *kept],
    )
    zero = emit(aten.scalar_tensor.default, 0, dtype=val(node).dtype, device=device)
    total = emit(aten.sum.dim_IntList, emit(aten.where.self, is_in, terms, zero), [rank - 1])
    return (
        total
        if dim == rank - 1
        else emit(aten.permute.default, total, [*range(dim), rank - 1, *range(dim, rank - 1)])
    )


def gather_overlaps(editor: Editor) -> None:
    """Each sample of an overlap-add that no pipeline has taken sums its own terms, which needs no atomics."""
    _rewrite(editor, _gathered_overlap)
