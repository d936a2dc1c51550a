"""Puts a pipeline in the place of each transform and of the nodes around it that lowering accepts."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import Node

from fftune.torch._compiler import editing, running
from fftune.torch._compiler.drafting import Lowered
from fftune.torch._compiler.editing import Editor, hints, is_call, size, tensors_of, val
from fftune.torch._compiler.growing import MOST_NODES, MOVABLE, Growth, Surroundings, kind_of, ranges_of
from fftune.torch._compiler.indices import Unfit
from fftune.torch._compiler.table import Kind

aten = torch.ops.aten
# Each reduction, and its form that takes axes.
_TOTALS = {
    **dict.fromkeys((aten.sum.default, aten.sum.dim_IntList), aten.sum.dim_IntList),
    **dict.fromkeys((aten.mean.default, aten.mean.dim), aten.mean.dim),
    **{one: one for one in (aten.amax.default, aten.amin.default)},
}
_FEWEST_TERMS = 8


@dataclasses.dataclass
class Record:
    """What became of one transform, for `explain`."""

    transform: str
    pipeline: Node | None = None
    inside: list[str] = dataclasses.field(default_factory=list)
    outside: list[tuple[str, str]] = dataclasses.field(default_factory=list)  # an operation, and why


def _name(node: Node) -> str:
    return str(getattr(node.target, "__name__", node.target)).partition(".")[0]


class _Region(Surroundings):
    def strides(self, node: Node) -> list[Any]:
        """As in eager mode wherever that shows. Otherwise without gaps, and in the order that is fastest."""
        shape, lengths, steps = val(node).shape, hints(val(node).shape), hints(val(node).stride())
        order = editing.memory_order(node)
        if val(node).is_conj() or val(node).is_neg():
            raise Unfit("it is a lazy conjugate or negation")
        if self.editor.is_rigid(node) and editing.is_view(node):
            raise Unfit("as_strided may read around it")
        if self.editor.shows_strides(node):
            long = [axis for axis in order if lengths[axis] > 1]
            reaches = [(lengths[axis] - 1) * steps[axis] for axis in long]
            if any(steps[axis] <= sum(reaches[place + 1 :]) for place, axis in enumerate(long)):
                raise Unfit("its elements overlap")
            return list(val(node).stride())
        # cuFFT leaves some results of several axes transposed.
        is_transposed = len(self.transform.args[1]) > 1 and order == editing.memory_order(self.transform)
        if is_transposed and order != sorted(order) and not self.editor.shows_order(node):
            order.sort()
        return [math.prod(shape[one] for one in order[order.index(axis) + 1 :]) for axis in range(len(shape))]

    def arguments(self, inside: Iterable[Node]) -> tuple[list[Node], list[Node], str]:
        """The operator's. Raises Unfit, and notes the node at fault if there is one."""
        nodes = {one for node in inside for one in (node, *(ranges_of(node) or ()))}
        steps = sorted(nodes)
        inputs = list(dict.fromkeys(one for node in steps for one in tensors_of(node) if one not in nodes))
        text, symbols = self.editor.text_of([*inputs, *steps], len(inputs), self.strides(steps[-1]))
        try:
            running.lowered(*running.example_of(inputs, symbols, text))
        except Unfit as error:
            if error.step is not None:
                self.refused[[*inputs, *steps, steps[-1]][error.step]] = str(error)
            raise
        return inputs, symbols, text

    def store(self) -> list[Node]:
        for nodes in self.stores():
            try:
                self.arguments(nodes)
                return nodes
            except Unfit as error:
                self.refused.setdefault(nodes[-1], str(error))
        raise Unfit(self.refused[self.transform])

    def corners(self) -> tuple[list[Node], list[Node]]:
        """Small blocks of one shape through which all uses of the transform lead, and the nodes to them."""
        inside, corners = [self.transform], []
        for node in inside:
            is_cut_further = all(is_call(user, aten.slice.Tensor) for user in node.users)
            if 4 * size(node) <= size(self.transform) and not is_cut_further:
                corners.append(node)
            elif len(inside) < MOST_NODES and all(map(self.is_movable, node.users)):
                inside += [user for user in node.users if user not in inside]
            else:
                return [], []
        is_closed = all(
            one in inside or one < self.transform for node in inside for one in node.all_input_nodes
        )
        is_alike = len({(val(one).dtype, *editing.spelling(val(one).shape)) for one in corners}) == 1
        is_seen = any(editing.is_returned(one) or self.editor.is_rigid(one) for one in corners)
        is_last = all(user not in inside for one in corners for user in one.users)
        corners.sort(key=lambda one: hints([val(one).storage_offset()]))
        return (corners, inside) if is_closed and is_alike and is_last and not is_seen else ([], [])

    def join_corners(self) -> None:
        """Makes them parts of one tensor, so that a pipeline need write no more, as of the lowest modes."""
        corners, inside = self.corners()
        if len(corners) < 2 or any(4 * size(one[-1]) <= size(self.transform) for one in self.stores()):
            return
        following = self.transform.next
        for node in sorted(inside)[1:]:
            if node is following:
                following = node.next
            else:
                following.prepend(node)
        for dim, length in enumerate(val(corners[0]).shape):
            joined = self.editor.emit(following, aten.cat.default, corners, dim)
            if not self.fits([*inside, joined]):
                self.editor.prune(joined)
                continue
            for place, corner in enumerate(corners):
                bounds = place * length, (place + 1) * length
                part = self.editor.emit(following, aten.slice.Tensor, joined, dim, *bounds)
                for user in [user for user in corner.users if user is not joined]:
                    user.replace_input_with(corner, part)
            return

    def split_total(self) -> None:
        """A loss reduces many axes at once. The pipeline can take the line, and leave little to write."""
        nodes = self.exits(self.transform)[-1]
        total = next((node for node in nodes if node.target in _TOTALS), None)
        if total is None or len(self.transform.args[1]) > 1 or total.kwargs.get("dtype"):
            return
        given: list[Any] = [*editing.arguments(total), None, False]
        x, dims, keeps = given[:3]
        rank, op = val(x).ndim, _TOTALS[total.target]
        dims = [dim % rank for dim in dims] if dims and rank else list(range(rank))
        before = nodes[: nodes.index(total)]
        if len(dims) < 2 or before[-1] is not x or val(x).dtype.itemsize < 4 or self.fits([*before, total]):
            return
        for dim in dims:
            if hints(val(x).shape)[dim] < _FEWEST_TERMS:
                continue
            partial = self.editor.emit(total, op, x, [dim], True)
            if (lowered := self.fits([*before, partial])) and lowered.draft.over:
                self.editor.replace(total, self.editor.emit(total, op, partial, dims, bool(keeps)))
                return
            self.editor.prune(partial)

    def fits(self, nodes: list[Node]) -> Lowered | None:
        """Blames no node."""
        refused = dict(self.refused)
        try:
            return running.lowered(*running.example_of(*self.arguments(nodes)))
        except Unfit:
            return None
        finally:
            self.refused = refused

    def fuse(self, record: Record) -> None:
        """Leaves out each node that lowering blames. If it blames none, tries a plainer pipeline."""
        if reason := self.obstacle(self.transform):
            raise Unfit(reason)
        self.join_corners()
        self.split_total()
        store = self.store()
        attempts = [(stage, len(MOVABLE)) for stage in self.first_stages(store)]
        for stage, kinds in [*attempts, *((None, kinds) for kinds in range(len(MOVABLE), -1, -1))]:
            while True:
                nodes, known = Growth(self, store, stage, MOVABLE[:kinds]).part.nodes, set(self.refused)
                try:
                    self.replace(nodes, record)
                    return
                except Unfit as error:
                    if known.union(store).issuperset(self.refused):
                        record.outside.append((_name(stage) if stage else "more of its input", str(error)))
                        break

    def replace(self, nodes: frozenset[Node], record: Record) -> None:
        inputs, symbols, text = self.arguments(nodes)
        result = max(nodes)
        for node in (*inputs, *result.users):
            reason = self.refused.get(node) or self.obstacle(node) or "more bytes would cross memory"
            if node in inputs and kind_of(node) is Kind.COMBINE:
                reason = "a pipeline combines elements only as it writes them"
            if node.op == "call_function" and node.target is not running.PIPELINE:
                record.outside.append((_name(node), reason))
        record.inside = [_name(node) for node in sorted(nodes)]
        record.pipeline = self.editor.emit(result, running.PIPELINE, inputs, symbols, text)
        self.editor.replace(result, record.pipeline)


def fuse(editor: Editor) -> list[Record]:
    """From the last transform to the first, so that each sees which of its uses are left."""
    records = []
    for node in [node for node in reversed(editor.graph.nodes) if kind_of(node) is Kind.TRANSFORM]:
        if node.users:
            x = val(node.args[0])
            records.append(Record(f"{_name(node)} of {str(x.dtype).removeprefix('torch.')} {list(x.shape)}"))
            try:
                _Region(editor, node).fuse(records[-1])
            except Unfit as error:
                records[-1].outside.append((_name(node), str(error)))
    return records[::-1]
