"""Complex arithmetic outside the pipelines as real and imaginary parts, which Inductor can fuse."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import torch
from torch import fx
from torch.fx import Node

from fftune.torch._compiler import editing, private
from fftune.torch._compiler.editing import Editor, arguments, is_call, is_tensor, tensors_of, val
from fftune.torch._compiler.growing import kind_of
from fftune.torch._compiler.table import ROWS, Kind

aten, prims = torch.ops.aten, torch.ops.prims
# A tensor that broadcasts to the node's shape, or a number. None is a zero that multiplies nothing.
Real: TypeAlias = Any
Pair: TypeAlias = tuple[Real, Real]


@dataclasses.dataclass
class _Arithmetic:
    """Emits before one node, in its precision."""

    emit: Callable[..., Node]

    def add(self, a: Real, b: Real) -> Real:
        if a is None or b is None:
            return b if a is None else a
        return self.commuted(aten.add.Tensor, a, b) if is_tensor(a) or is_tensor(b) else a + b

    def mul(self, a: Real, b: Real) -> Real:
        if a is None or b is None:
            return None
        return self.commuted(aten.mul.Tensor, a, b) if is_tensor(a) or is_tensor(b) else a * b

    def commuted(self, op: Any, a: Real, b: Real) -> Node:
        return self.emit(op, a, b) if is_tensor(a) else self.emit(op, b, a)

    def neg(self, a: Real) -> Real:
        return self.emit(aten.neg.default, a) if is_tensor(a) else self.mul(a, -1)

    def sum(self, x: Pair, y: Pair, alpha: Pair) -> Pair:
        y = y if alpha == (1, None) else self.product(y, alpha)
        return self.add(x[0], y[0]), self.add(x[1], y[1])

    def product(self, x: Pair, y: Pair) -> Pair:
        (a, b), (c, d) = x, y
        return self.add(self.mul(a, c), self.neg(self.mul(b, d))), self.add(self.mul(a, d), self.mul(b, c))

    def quotient(self, x: Pair, y: Pair) -> Pair:
        c, d = y
        if not isinstance(c, Node | torch.SymInt):
            return self.product(x, _of_number(1 / complex(c or 0, d or 0)))
        if d is not None:
            # Smith's ratio, as in PyTorch: no square overflows, and an infinite divisor gives 0.
            is_wide = self.emit(aten.ge.Tensor, *(self.emit(aten.abs.default, part) for part in y))
            large, small = (self.emit(aten.where.self, is_wide, *two) for two in ((c, d), (d, c)))
            is_zero = self.equal(y, (0, 0))
            ratio = self.where(is_zero, 0, self.emit(aten.div.Tensor, small, large))
            unit = self.where(is_wide, 1, ratio), self.neg(self.where(is_wide, ratio, 1))
            x, c = self.product(x, unit), self.where(is_zero, 0, self.add(large, self.mul(small, ratio)))
        a, b = (
            self.emit(aten.div.Tensor, part, c)
            if is_tensor(part)
            else self.mul(part, self.emit(aten.reciprocal.default, c))
            for part in x
        )
        return a, b

    def where(self, condition: Node, *options: Real) -> Node:
        fake = val(next(filter(is_tensor, options)))
        tensors = (
            one
            if is_tensor(one)
            else self.emit(aten.scalar_tensor.default, one, dtype=fake.dtype, device=fake.device)
            for one in options
        )
        return self.emit(aten.where.self, condition, *tensors)

    def polar(self, radius: Real, angle: Real) -> Pair:
        return self.mul(radius, self.emit(aten.cos.default, angle)), self.mul(
            radius, self.emit(aten.sin.default, angle)
        )

    def power(self, x: Pair, exponent: Pair) -> Pair:
        if exponent[0] in (2, 3):
            square = self.product(x, x)
            return square if exponent[0] == 2 else self.product(square, x)
        radius = self.emit(aten.pow.Tensor_Scalar, self.size(x), exponent[0])
        return self.polar(radius, self.mul(self.angle(x), exponent[0]))

    def size(self, x: Pair) -> Node:
        return self.emit(aten.hypot.default, *x)

    def angle(self, x: Pair) -> Node:
        return self.emit(aten.atan2.default, x[1], x[0])

    def equal(self, x: Pair, y: Pair) -> Node:
        same = (self.emit(aten.eq.Scalar, a, 0 if b is None else b) for a, b in zip(x, y, strict=True))
        return self.emit(aten.logical_and.default, *same)


def _of_number(number: complex) -> Pair:
    return number.real if number.real or not number.imag else None, number.imag or None


def _rules(names: list[Any], rule: Callable[..., Any]) -> dict[Any, Callable[..., Any]]:
    return dict.fromkeys(names, rule)


# Each takes an _Arithmetic and the pairs of the arguments. It gives a pair, or a real result.
_RULES: dict[Any, Callable[..., Any]] = {
    **_rules([aten.add.Tensor, aten.add.Scalar], _Arithmetic.sum),
    **_rules(
        [aten.sub.Tensor, aten.sub.Scalar], lambda do, x, y, alpha: do.sum(x, tuple(map(do.neg, y)), alpha)
    ),
    **_rules([aten.mul.Tensor, aten.mul.Scalar], _Arithmetic.product),
    **_rules([aten.div.Tensor, aten.div.Scalar], _Arithmetic.quotient),
    aten.reciprocal.default: lambda do, x: do.quotient((1, None), x),
    aten.neg.default: lambda do, x: (do.neg(x[0]), do.neg(x[1])),
    **_rules([aten._conj.default, aten._conj_physical.default], lambda do, x: (x[0], do.neg(x[1]))),
    aten.exp.default: lambda do, x: do.polar(do.emit(aten.exp.default, x[0]), x[1]),
    aten.pow.Tensor_Scalar: _Arithmetic.power,
    aten.sqrt.default: lambda do, x: do.power(x, (0.5, None)),
    aten.log.default: lambda do, x: (do.emit(aten.log.default, do.size(x)), do.angle(x)),
    aten.complex.default: lambda do, x, y: (x[0], y[0]),
    aten.polar.default: lambda do, x, y: do.polar(x[0], y[0]),
    prims.convert_element_type.default: lambda do, x: x,
    aten.abs.default: _Arithmetic.size,
    aten.eq.Scalar: _Arithmetic.equal,
    aten.ne.Scalar: lambda do, x, y: do.emit(aten.logical_not.default, do.equal(x, y)),
}


def _is_complex(one: Any) -> bool:
    return is_tensor(one) and val(one).is_complex()


def _is_linear(node: Node) -> bool:
    """Whether it does the same to both parts."""
    if kind_of(node) not in (Kind.VIEW, Kind.MOVE, Kind.COMBINE) and not is_call(node, aten.where.self):
        return False
    is_index = is_call(node, aten.where.self, aten.index.Tensor, aten._unsafe_index.Tensor)
    operands = [val(one).dtype for one in tensors_of(node)]
    return (
        _is_complex(node)
        and not is_call(
            node,
            aten._neg_view.default,
            aten.copy.default,
            aten.empty.memory_format,
            aten.mm.default,
            aten.bmm.default,
        )
        and all(
            dtype == val(node).dtype or (is_index and dtype in (torch.bool, torch.int32, torch.int64))
            for dtype in operands
        )
    )


class _Splitter:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.parts: dict[Node, tuple[Node, Node]] = {}
        self.computed: set[Node] = set()  # those whose parts are more than views of memory

    def takes(self, node: Node) -> bool:
        if node.op != "call_function" or not any(map(_is_complex, (node, *node.all_input_nodes))):
            return False
        if self.editor.obstacle(node) or self.editor.is_rigid(node):
            return False
        tensors = tensors_of(node)
        if any(val(one).dtype is torch.complex32 for one in (node, *tensors)) or not editing.count(node):
            return False
        if any((val(one).is_conj() or val(one).is_neg()) and one not in self.parts for one in tensors):
            return False
        if node.target not in _RULES:
            return _is_linear(node)
        if is_call(node, aten.div.Tensor, aten.div.Scalar):
            return is_tensor(node.args[1]) or (node.args[1] != 0 and _is_complex(node.args[0]))
        if is_call(node, aten.pow.Tensor_Scalar):
            return isinstance(node.args[1], int | float) and node.args[1] != 0 and _is_complex(node.args[0])
        return _is_complex(node) or not is_call(node, prims.convert_element_type.default)

    def is_alone(self, node: Node) -> bool:
        """One operation from memory to memory is as quick in PyTorch's own kernel."""
        is_fed = any(
            one in self.computed or (one.target in ROWS and not editing.is_view(one) and not _is_complex(one))
            for one in tensors_of(node)
        )
        is_used = any(
            user.target in _RULES or _is_linear(user) or not _is_complex(user) and user.target in ROWS
            for user in editing.consumers(node)
        )
        return _is_complex(node) and not editing.is_view(node) and not is_fed and not is_used

    def pair(self, before: Node, x: Node) -> tuple[Node, Node]:
        # Inductor would compute a small factor, such as a phase ramp, again for each element that it meets.
        is_spread = (
            x in self.computed and 8 * editing.count(x) <= editing.count(before) and not val(x).is_conj()
        )
        if x in self.parts and not is_spread:
            return self.parts[x]
        emit = functools.partial(self.editor.emit, before)
        both = emit(aten.view_as_real.default, x)
        parts = emit(aten.select.int, both, -1, 0), emit(aten.select.int, both, -1, 1)
        self.parts.setdefault(x, parts)
        return parts

    def linear(self, node: Node) -> Pair:
        def part(one: Any, name: str, which: int) -> Any:
            if name in ("value", "fill_value", "s"):
                return ((one, 0) if isinstance(one, Node) else (one.real, one.imag))[which]
            if name == "dtype":
                return val(node).dtype.to_real()
            return fx.map_arg(one, lambda x: self.pair(node, x)[which] if _is_complex(x) else x)

        names = [one.name for one in private.arguments(node.target)]
        target = (
            aten.reshape.default
            if is_call(node, aten.view.default, aten._unsafe_view.default)
            else node.target
        )
        kwargs = {**node.kwargs, "dtype": None} if not tensors_of(node) else node.kwargs
        real, imag = (
            self.editor.emit(
                node,
                target,
                *(part(one, name, which) for one, name in zip(node.args, names, strict=False)),
                **{name: part(one, name, which) for name, one in kwargs.items()},
            )
            for which in (0, 1)
        )
        return real, imag

    def computed_by_rule(self, node: Node) -> Any:
        emit = functools.partial(self.editor.emit, node)
        dtype = val(node if _is_complex(node) else node.args[0]).dtype.to_real()

        def operand(one: Any) -> Pair:
            if not isinstance(one, Node):
                return _of_number(one)
            if not is_tensor(one):  # a size
                return val(one), None
            a, b = (
                emit(prims.convert_element_type.default, part, dtype)
                if part and val(part).dtype != dtype
                else part
                for part in (self.pair(node, one) if _is_complex(one) else (one, None))
            )
            return a, b

        operands = [operand(one) for one in arguments(node) if not isinstance(one, torch.dtype)]
        return _RULES[node.target](_Arithmetic(emit), *operands)

    def whole(self, node: Node, part: Real) -> Node:
        """With the node's shape."""
        fake = val(node)
        if not is_tensor(part):
            number = 0 if part is None else part
            return self.editor.emit(
                node,
                aten.full.default,
                list(fake.shape),
                number,
                dtype=fake.dtype.to_real(),
                device=fake.device,
            )
        if editing.spelling(val(part).shape) == editing.spelling(fake.shape):
            return part
        return self.editor.emit(node, aten.expand.default, part, list(fake.shape))

    def stacked(self, before: Node, parts: Iterable[Node]) -> Node:
        """Along a new last axis. One kernel writes that, where `stack` would take two."""
        emit, device = functools.partial(self.editor.emit, before), val(before).device
        which = emit(
            prims.iota.default, 2, start=0, step=1, dtype=torch.int32, device=device, requires_grad=False
        )
        options = (emit(aten.unsqueeze.default, part, -1) for part in parts)
        both = emit(aten.where.self, emit(aten.eq.Scalar, which, 0), *options)
        return emit(aten.clone.default, both, memory_format=torch.contiguous_format)

    def packed(self, node: Node, *parts: Node) -> Node:
        """A complex tensor with the node's strides."""
        emit, order = functools.partial(self.editor.emit, node), editing.memory_order(node)
        if order == sorted(order):
            made = emit(aten.view_as_complex.default, self.stacked(node, parts))
        else:
            both = self.stacked(node, [emit(aten.permute.default, part, order) for part in parts])
            back = [order.index(axis) for axis in range(len(order))]
            made = emit(aten.permute.default, emit(aten.view_as_complex.default, both), back)
        # Autograd would not let the caller change a view in place.
        return emit(aten.detach.default, made) if editing.is_returned(node) else made

    def open_view(self, node: Node) -> None:
        """Those who take a computed tensor apart get its parts, and it is never put together."""
        x = node.args[0]
        if x not in self.computed or editing.is_returned(node) or self.editor.is_rigid(node):
            return
        for user in list(node.users):
            if (
                is_call(user, aten.select.int)
                and user.args[1] in (-1, val(x).ndim)
                and isinstance(user.args[2], int)
            ):
                user.replace_all_uses_with(self.parts[x][user.args[2]])
        node.replace_all_uses_with(self.stacked(node, self.parts[x]))

    def visit(self, node: Node) -> None:
        if is_call(node, aten.view_as_real.default):
            self.open_view(node)
        elif is_call(node, aten.view_as_complex.default) and not self.editor.obstacle(node):
            real, imag = (
                self.editor.emit(node, aten.select.int, node.args[0], -1, which) for which in (0, 1)
            )
            self.parts[node] = real, imag
        elif self.takes(node) and not self.is_alone(node):
            made = self.computed_by_rule(node) if node.target in _RULES else self.linear(node)
            if isinstance(made, Node):
                node.replace_all_uses_with(made)
                made.meta["val"] = val(node)
                return
            parts, stands = (self.whole(node, made[0]), self.whole(node, made[1])), node
            # A view stays one, so that it aliases what it did.
            if not editing.is_view(node):
                node.replace_all_uses_with(stands := self.packed(node, *parts))
                stands.meta["val"] = val(node)
            self.parts[stands] = parts
            if stands is not node or node.args[0] in self.computed:
                self.computed.add(stands)


def split(editor: Editor) -> None:
    splitter = _Splitter(editor)
    for node in list(editor.graph.nodes):
        splitter.visit(node)
    editor.graph.eliminate_dead_code()
