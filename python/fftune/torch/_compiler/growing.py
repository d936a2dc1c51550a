"""The rule for where a pipeline ends: the fewest bytes cross memory."""

import enum
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch.fx import Node

from fftune.torch._compiler import editing, private, table
from fftune.torch._compiler.editing import Editor, count, hints, is_call, size, tensors_of, val
from fftune.torch._compiler.pipeline import is_forward
from fftune.torch._compiler.table import ROWS, Kind

aten, prims = torch.ops.aten, torch.ops.prims
MOST_NODES = 96  # on each side of a transform
# What a pipeline can compute before its transform, from the cheapest.
MOVABLE = (Kind.VIEW, Kind.MOVE, Kind.ARITHMETIC)
_ON_CHIP_BYTES, _IN_CACHE_BYTES = 1 << 18, 1 << 23
_INDEXES = aten.index.Tensor, aten._unsafe_index.Tensor
_FREE = aten.clone.default, prims.convert_element_type.default, aten.full.default, aten.scalar_tensor.default


class Use(enum.IntEnum):
    """How often a pipeline needs each element of a node."""

    ONCE = 0
    FRAMED = 1
    BROADCAST = 2


class Part(NamedTuple):
    """Some nodes that a pipeline computes, and the bytes that it reads of others for them."""

    nodes: frozenset[Node]
    reads: dict[Node, float]

    @property
    def cost(self) -> float:
        return sum(self.reads.values())


def kind_of(node: Node) -> Kind | None:
    return ROWS[node.target].kind if node.target in ROWS else None


def is_pointwise(node: Node) -> bool:
    return torch.Tag.pointwise in getattr(node.target, "tags", ())


def ranges_of(node: Node) -> set[Node] | None:
    """The nodes that make its indices from nothing but ranges and numbers. None if they are data."""
    found = tensors_of(node)[1:] if is_call(node, *_INDEXES) else []
    for one in found:
        if not (one.target in ROWS or is_pointwise(one)) or val(one).is_floating_point():
            return None
        found += [each for each in tensors_of(one) if each not in found]
    return set(found)


def _operands(node: Node) -> list[Node]:
    return tensors_of(node)[:1] if is_call(node, *_INDEXES) else tensors_of(node)


def _is_held(node: Node, ignored: set[Node] | None = None) -> bool:
    """Whether it is in memory whatever we do, since one of its users is no work that Inductor fuses."""
    return any(
        is_call(user, aten.mm.default, aten.bmm.default) or not (user.target in ROWS or is_pointwise(user))
        for user in editing.consumers(node)
        if ignored is None or user not in ignored
    )


def _splits(node: Node) -> bool:
    if not is_call(node, aten.view.default):
        return is_call(node, aten.view_as_complex.default)
    new, old = (sum(n != 1 for n in hints(val(one).shape)) for one in (node, node.args[0]))
    return new > old


def _use(node: Node, operand: Node) -> Use:
    is_spread = kind_of(node) is Kind.ARITHMETIC or is_call(node, aten.expand.default)
    # A product's other operand is its matrix.
    if kind_of(node) is Kind.COMBINE or (is_spread and 2 * count(operand) <= count(node)):
        return Use.BROADCAST
    return Use.FRAMED if is_call(node, aten.unfold.default) else Use.ONCE


def _joined(parts: Iterable[Part]) -> Part:
    nodes: set[Node] = set()
    reads: dict[Node, float] = {}
    for part in parts:
        nodes |= part.nodes
        for node, amount in part.reads.items():
            reads[node] = min(reads.get(node, 0) + amount, size(node))
    return Part(frozenset(nodes), reads)


def _cost_inside(transform: Node) -> float:
    """The bytes whose crossing takes as long as this transform adds to a pipeline."""
    lengths = hints(val(transform).shape)
    member = math.prod(lengths[dim] for dim in transform.args[1]) * val(transform).dtype.itemsize
    return size(transform) * (0.75 if member <= _ON_CHIP_BYTES else 1 if member <= _IN_CACHE_BYTES else 2)


class Surroundings:
    """The nodes around one transform. A `store` lists those from the transform to a pipeline's result."""

    def __init__(self, editor: Editor, transform: Node) -> None:
        self.editor, self.transform = editor, transform
        self.refused: dict[Node, str] = {}  # by lowering, with the reason
        self._obstacles: dict[Node, str] = {}

    def obstacle(self, node: Node) -> str:
        """Why no pipeline can hold it, if none can."""
        if node not in self._obstacles:
            self._obstacles[node] = self._obstacle(node)
        return self._obstacles[node]

    def _obstacle(self, node: Node) -> str:
        if node.target not in ROWS:
            return "no pipeline has this operation"
        if (ranges := ranges_of(node)) is None:
            return "its indices are data"
        if found := next(filter(None, map(self.editor.obstacle, [node, *ranges])), ""):
            return found
        is_computed = kind_of(node) is Kind.ARITHMETIC or is_call(node, prims.convert_element_type.default)
        if is_computed and val(node).dtype in (torch.half, torch.bfloat16) and private.rounds_halves():
            return "emulate_precision_casts asks to round it"
        is_known = all(val(one).dtype in table.COMPUTED_AS for one in (node, *tensors_of(node)))
        return "" if is_known else "no pipeline has its type"

    def is_movable(self, node: Node) -> bool:
        return kind_of(node) in MOVABLE and not self.obstacle(node) and node not in self.refused

    def exits(self, transform: Node) -> list[list[Node]]:
        """For each node through which all uses of the transform lead, the nodes from the transform to it."""
        inside, found = [transform], []
        while len(inside) < MOST_NODES:
            waiting = [[user for user in node.users if user not in inside] for node in inside]
            if not any(waiting[:-1]):
                found.append(list(inside))
            node = min((user for users in waiting for user in users), default=None)
            if node is None or self.obstacle(node) or kind_of(node) is Kind.TRANSFORM:
                break
            inside.append(node)
        return found

    def stores(self) -> list[list[Node]]:
        """The best first. A result that Inductor goes on with is not only written, but read again."""
        exits = self.exits(self.transform)[::-1]
        return sorted(exits, key=lambda nodes: size(nodes[-1]) * (1 if _is_held(nodes[-1]) else 2))

    def cone(self, roots: Iterable[Node], stage: Node | None = None) -> set[Node]:
        """The nodes that a pipeline could compute for these, and the nodes that those read."""
        found = list(dict.fromkeys(one for root in roots for one in _operands(root)))
        for node in found:
            if len(found) < 2 * MOST_NODES and (node is stage or self.is_movable(node)):
                found += [one for one in _operands(node) if one not in found]
        return set(found)

    def first_stages(self, store: list[Node]) -> list[Node]:
        """The forward transforms that are better computed inside than read, the best first."""
        if is_forward(self.transform.target, self.transform.args):
            return []
        apart = Growth(self, store, None).part.cost
        # The backward pass can compute a spectrum again, and need not have it saved.
        ignored = None if store[-1] in self.editor.backward else self.editor.backward
        ranks = {}
        for node in sorted(self.cone([self.transform])):
            if (
                kind_of(node) is Kind.TRANSFORM
                and is_forward(node.target, node.args)
                and not self.obstacle(node)
            ):
                growth = Growth(self, store, node)
                writing = 0 if _is_held(node, ignored) else size(node)
                gain = apart + writing - growth.part.cost - _cost_inside(node)
                if node in growth.part.nodes and (node in growth.own or gain > size(node) / 8):
                    ranks[node] = node in growth.own, size(node), gain
        return sorted(ranks, key=ranks.__getitem__, reverse=True)


class Growth:
    """All of these kinds that is worth computing inside a pipeline with this store and first stage."""

    def __init__(
        self, around: Surroundings, store: list[Node], stage: Node | None, kinds: Sequence[Kind] = MOVABLE
    ) -> None:
        self._around, self._store, self._stage, self._kinds = around, store, stage, kinds
        self._cone = around.cone(store, stage) - set(store)
        self.own = set(store)  # the nodes that nothing else needs
        for node in sorted(self._cone, reverse=True):
            if self.own.issuperset(node.users) and (node is stage or around.is_movable(node)):
                self.own.add(node)
        earlier = [node for node in self._cone if kind_of(node) is Kind.TRANSFORM and node is not stage]
        self._results = set(map(self._least_result, earlier))
        self._known: dict[tuple[Node, Use], Part] = {}

        part = _joined(self._operands(node, Use.ONCE) for node in store)
        if stage in part.nodes:
            part = _joined([part, self._operands(stage, Use.ONCE)])
        self.part = Part(part.nodes | set(store), part.reads)

    def _least_result(self, transform: Node) -> Node:
        """An earlier pipeline had better write as little as it can."""
        exits = self._around.exits(transform)
        if self._stage:
            exits = [nodes for nodes in exits if self._stage not in self._around.cone(nodes[1:])]
        return min((nodes[-1] for nodes in exits), key=size)

    def _operands(self, node: Node, use: Use) -> Part:
        keys = [(one, max(use, _use(node, one))) for one in _operands(node) if one not in self._store]
        for key in keys:
            if key not in self._known:
                self._known[key] = self._computed(*key) or Part(frozenset(), {key[0]: size(key[0])})
        return _joined(self._known[key] for key in keys)

    def _computed(self, node: Node, use: Use) -> Part | None:
        """None if it is better read."""
        if node is self._stage:
            return Part(frozenset([node]), {})
        kind = kind_of(node)
        if kind not in self._kinds or not self._around.is_movable(node) or node in self._results:
            return None
        is_repeated = use >= (Use.FRAMED if kind is Kind.ARITHMETIC else Use.BROADCAST)
        is_free = kind is Kind.VIEW or is_call(node, *_FREE)
        if (is_repeated and not is_free) or not self._cone.issuperset(_operands(node)):
            return None
        nodes, reads = self._operands(node, use)
        # In memory, an axis is split by strides alone, and a complex number is one read.
        if _splits(node) and all(kind_of(one) is Kind.VIEW for one in nodes):
            return None
        if is_call(node, aten.slice.Tensor, aten.select.int):
            reads = {one: amount * count(node) / max(count(node.args[0]), 1) for one, amount in reads.items()}
        part = Part(nodes | {node}, reads)
        # What others need too is computed twice only if that reads no more than its value would.
        is_cheaper = part.cost <= (0.75 if _is_held(node) else 1.25) * size(node)
        return part if kind is Kind.VIEW or node in self.own or is_cheaper else None
