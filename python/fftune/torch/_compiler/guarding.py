"""Guards the new graph against what could not hurt the old one: lazy conjugates, and changed inputs."""

import contextlib
from collections.abc import Iterable, Iterator

import torch
from torch.fx import Node

from fftune.torch._compiler import editing, private, running
from fftune.torch._compiler.editing import Editor, is_call, is_tensor, is_view, val
from fftune.torch._compiler.growing import MOVABLE, is_pointwise, kind_of

aten = torch.ops.aten


def _base(node: Node) -> Node:
    while is_view(node) and node.all_input_nodes:
        node = node.all_input_nodes[0]
    return node


def _resolve_conjugates(editor: Editor) -> None:
    """A gradient may arrive as one, unlike its example. PyTorch 2.9 drops a clone that resolves one."""
    for node in list(editor.graph.nodes):
        if private.is_gradient(node) and is_tensor(node) and val(node).is_complex() and editor.reaches(node):
            if users := list(node.users):
                resolved = editor.emit(min(users), aten.resolve_conj.default, node)
                for user in users:
                    user.replace_input_with(node, resolved)
        elif is_call(node, aten.clone.default) and not editor.obstacle(node):
            x = node.args[0]
            is_lazy = val(x).is_conj() or val(x).is_neg()
            if is_lazy and x.op == "placeholder":
                node.replace_input_with(x, editor.emit(node, running.SNAPSHOT, x))


def _forward(editor: Editor) -> set[Node]:
    """The nodes that the forward half needs."""
    ends = [
        *editor.graph.output_node().all_input_nodes,
        *(n for n in editor.graph.nodes if private.mutates(n.target)),
    ]
    return editing.closure(editor.graph, [one for one in ends if one not in editor.backward], upwards=True)


def _saved(editor: Editor) -> set[Node]:
    """Has the inputs that eager mode keeps for the backward pass too, as a checkpoint does."""
    forward = _forward(editor)
    return {
        _base(one)
        for node in editor.graph.nodes
        if (node not in forward and node.op != "output") or private.is_checkpointed(node)
        for one in node.all_input_nodes
    }


def _read_again(nodes: Iterable[Node], forward: set[Node]) -> set[Node]:
    """The inputs that these may come to read, since Inductor computes cheap values again to save memory."""
    found = set(pending := list(nodes))
    for node in pending:
        if node not in forward or is_view(node) or is_pointwise(node) or kind_of(node) in MOVABLE:
            pending += [one for one in node.all_input_nodes if one not in found]
            found.update(node.all_input_nodes)
    return {node for node in found if node.op == "placeholder" and is_tensor(node)}


def _redirect(editor: Editor, old: Node, new: Node) -> None:
    """But for what must alias it or changes it."""
    for user in list(old.users):
        if user is new or user.op == "output" or (private.mutates(user.target) and user.args[0] is old):
            continue
        if is_view(user) and any(
            one.op == "output" or private.mutates(one.target) for one in editing.consumers(user)
        ):
            _redirect(editor, user, editor.emit(user, user.target, new, *user.args[1:], **user.kwargs))
        else:
            user.replace_input_with(old, new)


def _snapshot_inputs(editor: Editor, saved: set[Node]) -> None:
    """A program may change an input in place before the backward pass, as in `h += layer(h)`."""
    forward, graph = _forward(editor), editor.graph
    late = [node for node in graph.nodes if node not in forward and node.op == "call_function"]
    exposed = _read_again([node for node in late if node.target is running.PIPELINE], forward) - saved
    exposed |= _read_again(late, forward) & editor.changed
    for node in sorted(exposed - editor.backward):
        users = [user for user in node.users if user.target is not running.SNAPSHOT]
        if users and editor.reaches(node) and not editor.is_rigid(node):
            copy = editor.emit(min(users), running.SNAPSHOT, node)
            private.save_for_backward(copy)
            _redirect(editor, node, copy)


@contextlib.contextmanager
def guarded(editor: Editor) -> Iterator[None]:
    """Around all other edits."""
    editor.detach_sizes()
    saved = _saved(editor)
    _resolve_conjugates(editor)
    try:
        yield
    finally:
        editor.graph.eliminate_dead_code()
        if editor.backward:
            _snapshot_inputs(editor, saved)
