"""All that the backend takes from private parts of PyTorch. CI tests the oldest and the newest version."""

import contextlib
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import fx

HOOK = "joint_custom_pre_pass"
Pass = Callable[[fx.Graph], None]


def has_hook() -> bool:
    """Whether Inductor lets a pass change the joint graph, and keeps its caches if one does."""
    try:
        from torch._inductor import config
        from torch._inductor.custom_graph_pass import CustomGraphPass  # noqa: F401
    except ImportError:
        return False
    return hasattr(config, HOOK) and hasattr(torch.Tag, "needs_exact_strides")


def settings(mode: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """What torch.compile makes of these arguments for Inductor. It checks them."""
    return dict(torch._TorchCompileInductorWrapper(mode, options, None).config)


class _Table(dict[Any, Any]):
    def __reduce__(self) -> Any:
        return _decompositions, ()  # Inductor pickles it for the keys of its cache, but cannot pickle rules


def _decompositions() -> dict[Any, Any]:
    """Inductor's, but for a complex sum. It spells that in nine nodes, which fail on some strides."""
    from torch._inductor.decomposition import select_decomp_table

    rules = select_decomp_table().items()
    return _Table(
        rule for rule in rules if getattr(rule[0], "overloadpacket", rule[0]) is not torch.ops.aten.add
    )


def inductor(module: fx.GraphModule, inputs: Sequence[Any], chosen: dict[str, Any]) -> Any:
    from torch._inductor.compile_fx import compile_fx

    return compile_fx(module, inputs, config_patches=chosen)


def is_for_dynamo(error: Exception) -> bool:
    """Whether it is no failure, but tells Dynamo to trace again or to skip the frame."""
    from torch._dynamo.exc import TorchDynamoException
    from torch._inductor.exc import InductorError

    return isinstance(error, TorchDynamoException) and not isinstance(error, InductorError)


def _demands_strides(module: fx.GraphModule) -> bool:
    """Whether it calls an operator of ours, or one on complex numbers, for which Inductor has no code."""
    graphs = [part.graph for part in module.modules() if isinstance(part, fx.GraphModule)]
    return any(
        getattr(node.target, "namespace", None) == "fftune"
        or (isinstance(value := node.meta.get("val"), torch.Tensor) and value.is_complex())
        for graph in graphs
        for node in graph.nodes
    )


def _uncompiled(module: fx.GraphModule) -> Any:
    from torch._functorch.aot_autograd import make_boxed_func
    from torch._inductor.fx_passes.post_grad import view_to_reshape

    view_to_reshape(module)
    module.recompile()
    return make_boxed_func(module)


def inductor_with(
    change: Pass, identity: str, module: fx.GraphModule, inputs: Sequence[Any], chosen: dict[str, Any]
) -> Any:
    """`identity` goes into the keys of Inductor's caches. The user's own passes run first."""
    from torch._inductor import config
    from torch._inductor.compile_fx import compile_fx, compile_fx_inner
    from torch._inductor.custom_graph_pass import CustomGraphPass

    given = chosen.get(HOOK, getattr(config, HOOK)) or []
    others = list(given) if isinstance(given, list | tuple) else [given]

    def call(_: Any, graph: fx.Graph) -> None:
        for other in others:
            other(graph)
        # PyTorch 2.9 calls it twice.
        if not graph.output_node().meta.get(__name__):
            graph.output_node().meta[__name__] = True
            change(graph)

    def uuid(_: Any) -> Any:
        known = [other.uuid() if isinstance(other, CustomGraphPass) else None for other in others]
        return None if None in known else (identity, *known)

    def generate(half: fx.GraphModule, *args: Any, **kwargs: Any) -> Any:
        # On a GPU, Inductor pads the strides of its buffers. If an operator then demands eager mode's, it
        # writes the buffer twice, and PyTorch 2.11 still reads earlier views of it as padded.
        with config.patch({"comprehensive_padding": False} if _demands_strides(half) else {}):
            if not kwargs.get("is_backward"):
                return compile_fx_inner(half, *args, **kwargs)
            # This half is compiled in the first backward(), when it is too late to start again without us.
            whole = fx.Graph()
            whole.output(whole.graph_copy(half.graph, {}))
            try:
                return compile_fx_inner(half, *args, **kwargs)
            except Exception as error:
                warnings.warn(f"fftune runs a backward graph without Inductor, after {error!r}", stacklevel=1)
                return _uncompiled(fx.GraphModule(half, whole))

    with config.patch(chosen):
        table = _decompositions()
    hook = type("Fuse", (CustomGraphPass,), {"__call__": call, "uuid": uuid})()
    return compile_fx(module, inputs, generate, config_patches={**chosen, HOOK: hook}, decompositions=table)


def rounds_halves() -> bool:
    """Whether the user has asked for eager mode's rounding after each operation."""
    from torch._inductor import config

    return bool(config.emulate_precision_casts)


def reset_graphs() -> None:
    """Frees what mode="reduce-overhead" has captured."""
    if trees := sys.modules.get("torch._inductor.cudagraph_trees"):
        trees.reset_cudagraph_trees()


def without_code(change: Pass) -> Any:
    """A backend that gives the pass the graphs that Inductor would, and then runs them in eager mode."""
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch.partitioners import min_cut_rematerialization_partition

    def changed(module: fx.GraphModule) -> fx.GraphModule:
        change(module.graph)
        return module

    return aot_autograd(
        fw_compiler=lambda module, _: _uncompiled(module),
        inference_compiler=lambda module, _: _uncompiled(changed(module)),
        partition_fn=lambda module, *a, **k: min_cut_rematerialization_partition(changed(module), *a, **k),
        decompositions=_decompositions(),
        keep_inference_input_mutations=True,
    )


def fake_call(mode: Any, function: Any, args: Any, kwargs: Any) -> Any:
    from torch._dispatch.python import enable_python_dispatcher

    with mode, enable_python_dispatcher():
        return function(*args, **kwargs)


def pin_strides(node: fx.Node) -> None:
    """Makes Inductor give the operator its inputs with the strides that they have now."""
    node.meta["eager_input_vals"] = fx.map_arg((node.args, dict(node.kwargs)), lambda one: one.meta["val"])


def example(node: fx.Node) -> Any:
    """The fake tensor of a node in Dynamo's graph."""
    return node.meta["example_value"]


def trace_jit_isinstance() -> None:
    """torchaudio's spectrograms call it, and Dynamo then breaks the graph between their FFT and the rest."""
    from torch._dynamo.trace_rules import get_torch_obj_rule_map
    from torch._dynamo.variables import SkipFunctionVariable
    from torch._jit_internal import _isinstance

    def traced(obj: Any, target_type: Any) -> Any:
        is_plain = target_type is bool or target_type is int or target_type is float or target_type is str
        return isinstance(obj, target_type) if is_plain else _isinstance(obj, target_type)

    if get_torch_obj_rule_map().get(torch.jit.isinstance) is SkipFunctionVariable:
        del get_torch_obj_rule_map()[torch.jit.isinstance]
        torch.compiler.substitute_in_graph(torch.jit.isinstance)(traced)


def trace_tensorly_einsum() -> None:
    """neuraloperator's layers call it, and Dynamo then breaks the graph between their two FFTs."""
    if tensorly := sys.modules.get("tensorly"):

        def traced(equation: Any, *operands: Any) -> Any:
            is_torch = all(isinstance(one, torch.Tensor) for one in operands)
            return (torch if is_torch else tensorly.backend.current_backend()).einsum(equation, *operands)

        torch.compiler.substitute_in_graph(tensorly.einsum, skip_signature_check=True)(traced)


def is_gradient(node: fx.Node) -> bool:
    """Whether it is an input that only the backward half of a joint graph has."""
    return node.op == "placeholder" and "tangents" in str(node.target)


def marks(node: fx.Node) -> tuple[Any, ...]:
    """What tells the partitioner in which half to compute it."""
    return node.meta.get("recompute"), node.meta.get("partitioner_tag")


def is_checkpointed(node: fx.Node) -> bool:
    return node.meta.get("recompute") is not None


def save_for_backward(node: fx.Node) -> None:
    """Takes away the marks that it has from its neighbour."""
    for key in ("recompute", "partitioner_tag", "ac_graph_id"):
        node.meta.pop(key, None)


def notes_of_call() -> Any:
    """A mapping that lasts as long as the outermost call of a compiled function."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    calls = [frame for frame in frames if frame.f_code.co_name == "compile_wrapper"]
    return calls[-1].f_locals if calls else {}


def expression(size: Any) -> Any:
    """In SymPy."""
    return size.node.expr


def hint(size: Any) -> Any:
    """The value in the call that is being compiled, without a guard. None if it depends on data."""
    return size.node.hint if isinstance(size, torch.SymInt) else size


def arguments(op: Any) -> Any:
    return op._schema.arguments


def mutates(op: Any) -> bool:
    return isinstance(op, torch._ops.OpOverload) and bool(op._schema.is_mutable)


@contextlib.contextmanager
def real_tensors() -> Iterator[None]:
    """Neither fake nor traced. A compiled function's first call also turns off lazy conjugates."""
    from torch.utils._python_dispatch import _disable_current_modes

    keys, exclude = torch._C.DispatchKey, torch._C._SetExcludeDispatchKeyGuard
    with _disable_current_modes(), exclude(keys.Conjugate, False), exclude(keys.Negative, False):
        yield
