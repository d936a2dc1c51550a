"""Questions about PyTorch's graphs, and edits that keep each node's fake tensor."""

import json
import math
import operator
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import torch
from torch import fx
from torch.fx import Node

from fftune.torch._compiler import private, program
from fftune.torch._compiler.indices import Unfit

aten = torch.ops.aten
_NOT_INHERITED = ("val", "tensor_meta", "original_aten", "eager_input_vals", "unbacked_bindings")
_ASK_SIZES = (aten.sym_size.int, aten.sym_stride.int, aten.sym_numel.default)


def val(node: Node) -> Any:
    return node.meta.get("val")


def is_tensor(node: Any) -> bool:
    return isinstance(node, Node) and isinstance(val(node), torch.Tensor)


def is_call(node: Any, *targets: Any) -> bool:
    return isinstance(node, Node) and node.op == "call_function" and node.target in targets


def is_view(node: Node) -> bool:
    if is_call(node, operator.getitem):
        return is_view(node.all_input_nodes[0])
    return bool(getattr(node.target, "is_view", False)) or is_call(node, aten._unsafe_view.default)


def tensors_of(node: Node) -> list[Node]:
    return [one for one in node.all_input_nodes if is_tensor(one)]


def hints(sizes: Iterable[Any]) -> tuple[int, ...]:
    return tuple(map(private.hint, sizes))


def spelling(sizes: Iterable[Any]) -> list[str]:
    """To compare sizes without a guard."""
    return [str(n) for n in sizes]


def count(node: Node) -> int:
    return math.prod(1 if n is None else n for n in hints(val(node).shape))


def size(node: Node) -> int:
    """In bytes."""
    return count(node) * int(val(node).dtype.itemsize)


def arguments(node: Node) -> list[Any]:
    """All of the schema's, in its order."""
    rest = private.arguments(node.target)[len(node.args) :]
    return [*node.args, *(node.kwargs.get(one.name, one.default_value) for one in rest)]


def consumers(node: Node) -> list[Node]:
    """The users of it and of its views that are no views."""
    return [one for user in node.users for one in (consumers(user) if is_view(user) else [user])]


def is_returned(node: Node) -> bool:
    """Whether the caller gets its memory, and so sees its strides and what it aliases."""
    return any(user.op == "output" for user in consumers(node))


def memory_order(node: Node) -> list[int]:
    """Its axes, the outermost first."""
    strides = hints(val(node).stride())
    return sorted(range(len(strides)), key=lambda axis: -(strides[axis] or 0))


def closure(graph: fx.Graph, seeds: Iterable[Node], *, upwards: bool = False) -> set[Node]:
    """With all that depends on them, or on which they depend."""
    found = set(seeds)
    for node in reversed(graph.nodes) if upwards else graph.nodes:
        if not found.isdisjoint(node.users if upwards else node.all_input_nodes):
            found.add(node)
    return found


def _follows(node: Node, operand: Node) -> bool:
    """Whether its strides may depend on the operand's."""
    if is_call(node, aten.as_strided_scatter.default):
        return operand is node.args[0]
    is_packed = (
        is_call(node, aten.clone.default) and node.kwargs.get("memory_format") == torch.contiguous_format
    )
    return not is_packed and not is_call(node, aten.mm.default, aten.bmm.default, aten.addmm.default)


class Editor:
    def __init__(self, graph: fx.Graph, devices: Collection[str]) -> None:
        self.graph, self._devices = graph, devices
        self._mode = next((val(node).fake_mode for node in graph.nodes if is_tensor(node)), None)
        self._symbols = {
            private.expression(val(node)): node
            for node in graph.find_nodes(op="placeholder")
            if isinstance(val(node), torch.SymInt)
        }
        gradients = [node for node in graph.nodes if private.is_gradient(node)]
        self.backward = closure(graph, gradients)
        self._rigid: set[Node] = set()
        for node in reversed(graph.nodes):
            # What these give, or whether they work, depends on the strides of what comes before them.
            is_strided = "as_strided" in str(node.target) or is_call(node, aten.view.dtype)
            if is_strided or any(user in self._rigid and _follows(user, node) for user in node.users):
                self._rigid.add(node)
        changers = [node for node in graph.nodes if private.mutates(node.target) and node.args]
        self.changed = {node.args[0] for node in changers if isinstance(node.args[0], Node)}
        # Work that moved into the backward pass would see their new values, and no copy can stand in.
        self._changing = closure(graph, self.changed & self._rigid if gradients else [])
        self._restrided: set[Node] = set()

    def reaches(self, node: Node) -> bool:
        """Whether it is a plain tensor on one of our devices."""
        fake = val(node)
        return fake.device.type in self._devices and fake.layout == torch.strided and not fake.is_nested

    def obstacle(self, node: Node) -> str:
        """Why the node must stay as it is, if it must."""
        if node.op != "call_function" or not is_tensor(node):
            return "it gives no single tensor"
        if val(node).device.type not in self._devices:
            return f"it is on the device {val(node).device.type}"
        if any(val(one).layout != torch.strided or val(one).is_nested for one in (node, *tensors_of(node))):
            return "it has a sparse or nested tensor"
        if any(val(one).device != val(node).device for one in tensors_of(node)):
            return "it has tensors on two devices"
        if node in self._changing:
            return "it depends on an input that as_strided reads and that is changed in place"
        try:
            for one in [node] if is_call(node, operator.getitem) else [node, *node.all_input_nodes]:
                for n in (*val(one).shape, *val(one).stride()) if is_tensor(one) else [val(one)]:
                    self.formula(n, [])
        except Unfit as error:
            return str(error)
        return ""

    def is_rigid(self, node: Node) -> bool:
        """Whether a result depends on its strides."""
        return node in self._rigid

    def shows_strides(self, node: Node) -> bool:
        """Autograd gives a gradient the strides that it wants."""
        return node in self._rigid or (node not in self.backward and is_returned(node))

    def shows_order(self, node: Node) -> bool:
        """Whether a complex result may inherit the order of its axes. Triton could not restore that."""
        found = [node]
        for one in found:
            for user in one.users:
                is_heir = getattr(user.target, "namespace", "") == "aten" and user not in found
                is_assigned = is_call(user, aten.slice_scatter.default) and user.args[0] is not one
                if is_heir and not is_assigned and is_tensor(user) and val(user).is_complex():
                    found.append(user)
        return any(map(self.shows_strides, found))

    def formula(self, number: Any, symbols: list[Node]) -> Any:
        """Adds to `symbols` those that it needs."""

        def written(part: Any) -> Any:
            if part.is_Integer:
                return int(part)
            if part.is_Symbol and part in self._symbols:
                if self._symbols[part] not in symbols:
                    symbols.append(self._symbols[part])
                return {"size": symbols.index(self._symbols[part])}
            name = type(part).__name__
            if name not in program.ARITHMETIC or not part.is_integer:
                raise Unfit("a size or a number in it depends on data")
            return {name: [written(one) for one in part.args]}

        if not isinstance(number, int | torch.SymInt):
            raise Unfit("a number in it is not known when it is compiled")
        return number if isinstance(number, int) else written(private.expression(number))

    def emit(self, before: Node, target: Any, *args: Any, **kwargs: Any) -> Node:
        """Sizes among the arguments may be symbolic."""

        def argument(one: Any) -> Any:
            if not isinstance(one, torch.SymInt):
                return one
            symbols: list[Node] = []
            return program.evaluate(
                self.formula(one, symbols), symbols, lambda *call: self.emit(before, *call)
            )

        args = fx.node.map_aggregate(args, argument)
        fake = private.fake_call(self._mode, target, *fx.map_arg((args, kwargs), val))
        with self.graph.inserting_before(before):
            node = self.graph.call_function(target, args, kwargs)
        node.meta = {key: value for key, value in before.meta.items() if key not in _NOT_INHERITED}
        node.meta["val"] = fake
        for marked in (self.backward, self._changing):
            if not marked.isdisjoint(node.all_input_nodes):
                marked.add(node)
        if before in self._rigid:
            self._rigid.add(node)
        return node

    def _is_result(self, node: Node) -> bool:
        return node not in self.backward and any(user.op == "output" for user in node.users)

    def refresh(self) -> None:
        """Passes new strides on, or Inductor would copy to restore the old. Triton has no complex type."""
        for node in self.graph.nodes:
            is_aten = getattr(node.target, "namespace", "") in ("aten", "prims") and not node.is_impure()
            if self._restrided.isdisjoint(node.all_input_nodes) or not is_aten or self.obstacle(node):
                continue
            if is_call(node, aten.view.default, aten._unsafe_view.default):
                node.target = aten.reshape.default
            if self._is_result(node) or is_call(node, aten.view_as_complex.default, aten.view.dtype):
                continue
            fake = private.fake_call(self._mode, node.target, *fx.map_arg((node.args, node.kwargs), val))
            if spelling(fake.stride()) != spelling(val(node).stride()):
                node.meta["val"] = fake
                self._restrided.add(node)
        self._restrided.clear()

    def replace(self, old: Node, new: Node) -> None:
        """`new` must have memory of its own if `old` is returned."""
        if self._is_result(old):
            new.meta["val"] = val(old)  # Inductor gives a result the strides that it finds here
        elif is_tensor(old) and spelling(val(new).stride()) != spelling(val(old).stride()):
            self._restrided.add(new)
        old.replace_all_uses_with(new)
        self.prune(old)

    def prune(self, node: Node) -> None:
        """Erases it if it is unused, and so on upwards."""
        pending, erased = [node], set()
        while pending:
            node = pending.pop()
            if node.op == "call_function" and not node.users and node not in erased and not node.is_impure():
                pending += node.all_input_nodes
                erased.add(node)
                self.graph.erase_node(node)

    def detach_sizes(self) -> None:
        """A tensor should not stay alive because something asks for its size."""
        for node in [node for node in self.graph.nodes if is_call(node, *_ASK_SIZES)]:
            try:
                symbols: list[Node] = []
                formula = self.formula(val(node), symbols)
            except Unfit:
                continue
            new = program.evaluate(formula, symbols, lambda *call, at=node: self.emit(at, *call))
            if isinstance(new, Node) and not is_returned(node):
                self.replace(node, new)

    def text_of(self, nodes: Sequence[Node], inputs: int, strides: Sequence[Any]) -> tuple[str, list[Node]]:
        """The program of these nodes, of which the first are `inputs`, and the nodes of its sizes."""
        numbers, symbols = {node: number for number, node in enumerate(nodes)}, list[Node]()

        def written(one: Any) -> Any:
            if isinstance(one, Node):
                return {"step": numbers[one]} if one in numbers else self.formula(val(one), symbols)
            if isinstance(one, list | tuple):
                return [written(each) for each in one]
            return self.formula(one, symbols) if isinstance(one, torch.SymInt) else program.written(one)

        rows = []
        for node in nodes:
            is_input = numbers[node] < inputs
            call = ("", []) if is_input else (str(node.target), written(arguments(node)))
            rows.append([*call, written(val(node).shape), program.written(val(node).dtype)["torch"]])
        return json.dumps([rows, written(strides)], separators=(",", ":")), symbols
