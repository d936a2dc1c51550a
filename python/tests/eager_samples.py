"""Runs the samples that PyTorch installs for its FFT operators, with and without fftune behind them.

Importing those changes PyTorch's global state, so `check` wants a process of its own.
"""

import collections
import contextlib
import sys
import types
import unittest
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import torch

from fftune import _core, _engines
from fftune.torch import _eager
from fftune.torch._eager_route import Limits


def at_once(device: str) -> _eager.Switch:
    """Serves every call that it can, however small or slow."""
    return _eager.Switch(Limits(device, least_input=0, least_moved=0, repaying=0, heats=0))


@contextlib.contextmanager
def calls_of_ours() -> Iterator[list[None]]:
    calls: list[None] = []
    run = _engines.Call.run

    def counted(*arguments: Any) -> Any:
        result = run(*arguments)
        calls.append(None)
        return result

    with mock.patch.object(_engines.Call, "run", counted):
        yield calls


def settled(work: Callable[[], Any]) -> tuple[Any, bool]:
    """Its result once both twins have had their comparison, and whether a plan of ours ran for it."""
    # On busy cores an idle GPU is sometimes missed.
    with mock.patch.object(_core, "is_idle", return_value=True):
        for _ in range(6):
            work()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
    with calls_of_ours() as calls:
        return work(), bool(calls)


def operators() -> list[Any]:
    # PyTorch's tests import it, but its samples do not use it.
    sys.modules.setdefault("expecttest", types.SimpleNamespace(TestCase=unittest.TestCase))  # type: ignore[arg-type]
    from torch.testing._internal.common_methods_invocations import op_db

    return [op for op in op_db if op.name.startswith("fft.") or op.name in ("stft", "istft")]


def check(device: str, in_halves: bool = False) -> dict[str, int]:
    """Gives the number of samples that each side ran. Only a GPU has transforms of halves."""
    dtypes = (torch.float16, torch.complex32) if in_halves else (torch.float32, torch.complex128)
    warnings.simplefilter("ignore")
    counts: collections.Counter[str] = collections.Counter()
    for op in operators():
        served = 0
        for dtype in set(dtypes) & set(op.supported_dtypes(device)):
            for sample in op.sample_inputs(device, dtype):
                work = partial(op, sample.input, *sample.args, **sample.kwargs)
                expected = work()
                with at_once(device):
                    actual, is_ours = settled(work)
                said = f"{op.name} {sample.summary()}"
                assert (actual.dtype, actual.is_conj()) == (expected.dtype, expected.is_conj()), said
                assert [n for n, length in zip(actual.stride(), actual.shape, strict=True) if length > 1] == [
                    n for n, length in zip(expected.stride(), expected.shape, strict=True) if length > 1
                ], said
                if is_ours:
                    wide = [x.to(torch.complex128) for x in (actual, expected)]
                    bound = 10 * torch.finfo(actual.dtype).eps * wide[1].norm()
                    assert (wide[0] - wide[1]).norm() <= bound, said
                else:
                    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True, msg=said)
                served += is_ours
                counts["fftune" if is_ours else "PyTorch"] += 1
        # The results of ihfft may be lazy conjugates, which ours never are.
        assert served or "shift" in op.name or "ihfft" in op.name or in_halves, op.name
    assert counts["fftune"]
    return counts
