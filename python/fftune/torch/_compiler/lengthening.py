"""Gives a linear convolution a length that is fast.

Programs often pad to exactly n + k - 1, which may have a large prime factor. Any greater length gives the
same result. This works on Dynamo's graph, before there are gradients, which so get the new length too.
"""

import operator
from collections.abc import Collection
from typing import Any, NamedTuple

import torch
from torch import fft, fx
from torch.fx import Node

from fftune.fft import next_fast_len
from fftune.torch._compiler import private
from fftune.torch._compiler.editing import is_call

# The general form of each, and the axes that it takes by default.
_FORMS = {
    **{one: (fft.fftn, dims) for one, dims in ((fft.fft, -1), (fft.fft2, (-2, -1)), (fft.fftn, None))},
    **{one: (fft.ifftn, dims) for one, dims in ((fft.ifft, -1), (fft.ifft2, (-2, -1)), (fft.ifftn, None))},
    **{one: (fft.rfftn, dims) for one, dims in ((fft.rfft, -1), (fft.rfft2, (-2, -1)), (fft.rfftn, None))},
    **{
        one: (fft.irfftn, dims) for one, dims in ((fft.irfft, -1), (fft.irfft2, (-2, -1)), (fft.irfftn, None))
    },
}
_FORWARD_OF = {fft.ifftn: fft.fftn, fft.irfftn: fft.rfftn}


class _Transform(NamedTuple):
    function: Any
    x: Node
    lengths: list[int]
    dims: list[int]  # counted from the end, as operands broadcast


def _transform(node: Any) -> _Transform | None:
    """If it has lengths that are numbers, and the usual scale."""
    if not is_call(node, *_FORMS):
        return None
    function, usual_dims = _FORMS[node.target]
    given = dict(zip(("input", "s", "dim", "norm"), node.args, strict=False)) | dict(node.kwargs)
    x, lengths, dims = given.pop("input"), given.pop("s", given.pop("n", None)), given.pop("dim", usual_dims)
    if given.pop("norm", None) not in (None, "backward") or given:
        return None
    lengths = list(lengths) if isinstance(lengths, list | tuple) else [lengths]
    dims = range(-len(lengths), 0) if dims is None else dims if isinstance(dims, list | tuple) else [dims]
    shape = private.example(x).shape
    if not all(isinstance(n, int) for n in (*lengths, *dims)) or min(lengths) < 1:
        return None
    return _Transform(function, x, lengths, [dim % len(shape) - len(shape) for dim in dims])


def _fast(length: int) -> int:
    rest = length
    for prime in (2, 3, 5, 7, 11, 13):
        while rest % prime == 0:
            rest //= prime
    return length if rest == 1 else 2 * next_fast_len((length + 1) // 2, real=True)


def _lengthen(graph: fx.Graph, node: Node) -> None:
    inverse = _transform(node)
    if not inverse or inverse.function not in _FORWARD_OF or not private.example(node).is_contiguous():
        return
    product = inverse.x
    if not is_call(product, operator.mul, torch.mul) or product.kwargs or len(product.users) > 1:
        return
    factors = list(filter(None, map(_transform, product.args)))
    wanted = _FORWARD_OF[inverse.function], inverse.lengths, inverse.dims
    if [(one.function, one.lengths, one.dims) for one in factors] != [wanted] * 2:
        return
    # Another user might change a spectrum in place.
    if any(len(one.users) > 1 for one in product.all_input_nodes):
        return
    lengths = list(inverse.lengths)
    for axis, dim in enumerate(inverse.dims):
        given = [private.example(one.x).shape[dim] for one in factors]
        if all(isinstance(n, int) for n in given) and sum(given) - 1 <= lengths[axis]:
            lengths[axis] = _fast(lengths[axis])
    if lengths == inverse.lengths:
        return
    for old, one in zip((*product.args, node), (*factors, inverse), strict=True):
        old.target, old.args, old.kwargs = one.function, (one.x, lengths, one.dims), {}
    users, result = list(node.users), node
    with graph.inserting_before(node.next):
        for dim, length in zip(inverse.dims, inverse.lengths, strict=True):
            result = graph.call_function(torch.narrow, (result, dim, 0, length))
        # AOTAutograd would cache no graph that calls a method of a node without an example.
        result = graph.call_function(torch.clone, (result,), {"memory_format": torch.contiguous_format})
    result.meta = dict(node.meta)
    for user in users:
        user.replace_input_with(node, result)


def lengthen(module: fx.GraphModule, devices: Collection[str]) -> None:
    for node in list(module.graph.nodes):
        if is_call(node, *_FORMS) and private.example(node).device.type in devices:
            _lengthen(module.graph, node)
    module.recompile()
