"""Runs functions compiled and in eager mode, and compares all that a caller can see."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch

from fftune import _core
from fftune.torch._compiler import backend, private

ON_HOST = {"fuse_on_host": True}
TOLERANCES = {2: 4e-3, 4: 2e-5, 8: 1e-12}


class Fused:
    """A function after our pass, but without Inductor's code, which takes seconds to compile."""

    def __init__(self, function: Callable[..., Any], **arguments: Any) -> None:
        self.graphs = 0
        self.drafts: list[Any] = []
        self.pipelines: list[str] = []
        self.left: list[str] = []  # the operations on complex tensors that are no views, and the transforms
        self.run = torch.compile(function, backend=self.backend, **arguments)

    def backend(self, module: torch.fx.GraphModule, inputs: Any) -> Any:
        backend.prepare(module, on_host=True)
        return private.without_code(self.change)(module, inputs)

    def change(self, graph: torch.fx.Graph) -> None:
        self.graphs += 1
        for record in backend.fuse(graph, on_host=True):
            if record.pipeline:
                self.drafts.append(backend.draft_of(record.pipeline))
                self.pipelines.append(_core.describe(self.drafts[-1]).text)
        for node in graph.nodes:
            fakes = [one.meta.get("val") for one in (node, *node.all_input_nodes)]
            is_complex = any(isinstance(one, torch.Tensor) and one.is_complex() for one in fakes)
            if is_complex and str(node.target).startswith("aten.") and not node.target.is_view:
                self.left.append(str(node.target))

    def __call__(self, *arguments: Any) -> Any:
        return self.run(*arguments)


def assert_close(ours: torch.Tensor, expected: torch.Tensor, floor: float = 0, slack: float = 1) -> None:
    assert (ours.shape, ours.dtype, ours.device) == (expected.shape, expected.dtype, expected.device)
    if not (expected.is_floating_point() or expected.is_complex()):
        assert torch.equal(ours, expected)
        return
    tolerance = slack * TOLERANCES[expected.dtype.to_real().itemsize]
    ours, expected = (one.detach().cpu().to(torch.complex128) for one in (ours, expected))
    assert (ours - expected).norm() <= tolerance * (expected.norm() + floor)


def outcome(function: Callable[..., Any], arguments: Sequence[Any]) -> tuple[list[torch.Tensor], list[Any]]:
    """The results, and the gradients of a fixed sum of them."""
    results = function(*arguments)
    results = list(results) if isinstance(results, tuple) else [results]
    leaves = [one for one in arguments if getattr(one, "requires_grad", False)]
    roots = [one for one in results if one.requires_grad]
    if not roots:
        return results, []
    generator = torch.Generator().manual_seed(0)
    weights = [torch.randn(one.shape, dtype=one.dtype, generator=generator).to(one.device) for one in roots]
    weights = [one.conj() for one in weights]  # as the derivative of conj gives them
    return results, list(torch.autograd.grad(roots, leaves, weights, materialize_grads=True))


def sharing(tensors: Sequence[Any]) -> list[int]:
    """For each, the first that has the same memory."""
    addresses = [one.untyped_storage().data_ptr() for one in tensors if isinstance(one, torch.Tensor)]
    return [addresses.index(address) for address in addresses]


def assert_as_eager(
    compiled: Callable[..., Any],
    function: Callable[..., Any],
    *arguments: Any,
    floor: float = 0,
    slack: float = 1,
) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Gives each result beside eager mode's."""
    expected, expected_gradients = outcome(function, arguments)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "fftune")
        results, gradients = outcome(compiled, arguments)
    for ours, theirs in zip(results + gradients, expected + expected_gradients, strict=True):
        assert_close(ours, theirs, floor, slack)
    assert sharing([*arguments, *results]) == sharing([*arguments, *expected])
    return list(zip(results, expected, strict=True))
