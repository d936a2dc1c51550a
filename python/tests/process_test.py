"""Tuning, the caches, threads, signals, forks and exit."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pytest
import scipy.fft
from places import Place, noise, place_named, python, run

import fftune
from fftune import _kept

# Its sweep has more than enough candidates to fill any limit used here.
LONG_SWEEP = "fftune.Plan('f64 360x420 batch=8', mode='tune', time_limit={})(np.ones((8, 360, 420), complex))"


def test_a_winner_is_stored_and_found(mutable: Place, tmp_path: Path) -> None:
    fftune.configure(mode="tune", time_limit=0.5, cache=tmp_path / "own.db")
    x = noise(16, 60, dtype=np.complex64)
    for source in ("tuned", "cache"):
        fftune.cache.clear_plans()
        mutable.check(fftune.fft.fft(mutable.put(x)), scipy.fft.fft(x))
        (plan,) = fftune.cache.plans()
        assert plan.source == source
    assert [(row["problem"], row["recipe"]) for row in fftune.cache.rows()] == [(plan.problem, plan.recipe)]


def test_by_default_a_plan_is_tuned_while_it_runs(mutable: Place, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("FFTUNE_MODE")
    fftune.configure(time_limit=2)
    x = noise(64, 30, 34, dtype=np.complex64)
    plan, array = fftune.Plan("30x34 batch=64"), mutable.put(x)
    mutable.check(plan(array), scipy.fft.fft2(x))
    assert plan.result and plan.result.source == "default"
    deadline = time.monotonic() + 100
    while plan.result.source != "tuned" and time.monotonic() < deadline:
        plan(array)
    mutable.check(plan(array), scipy.fft.fft2(x))
    assert [known.source for known in fftune.cache.plans()] == ["tuned"]
    assert [row["problem"] for row in fftune.cache.rows()] == [plan.result.problem]


def test_a_search_does_not_disturb_the_exit() -> None:
    program = """
        import time
        fftune.configure(mode="adaptive")
        x, end = np.ones((200, 1021), np.complex64), time.monotonic() + 0.5
        while time.monotonic() < end:
            fftune.fft.fft(x)
    """
    assert run(program) == ""


def test_strict_mode_raises_and_records_the_miss() -> None:
    program = """
        try:
            fftune.Plan("r2c 77", mode="strict", device="host")(np.ones(77, np.float32))
        except fftune.CacheMiss:
            print("missed")
    """
    assert run(program) == "missed"
    assert [row["problem"] for row in fftune.cache.misses()] == ["r2c f32 77"]


def test_a_file_that_is_no_cache(tmp_path: Path) -> None:
    (tmp_path / "notes").write_text("notes")
    with pytest.raises(fftune.Error, match="notes"):
        fftune.cache.rows(tmp_path / "notes")


def test_bad_options_change_nothing() -> None:
    fftune.configure(mode="strict")
    with pytest.raises(fftune.InputError, match="lots"):
        fftune.configure(memory="lots")
    with pytest.raises(fftune.CacheMiss):
        fftune.fft.fft(noise(5))


def test_plans_are_bounded_and_the_oldest_goes(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_kept, "MAX_ENGINES", 3)
    for length in (4, 5, 6, 4, 7):
        fftune.fft.rfft(noise(length))
    assert [plan.problem.split()[2] for plan in fftune.cache.plans()] == ["6", "4", "7"]


def test_a_loop_over_a_thousand_shapes_plans_each_once() -> None:
    x, before = noise(1000, 4), None
    for _ in range(2):
        for batch in range(1, 1001):
            fftune.fft.rfft(x[:batch])
        before = before or _kept.engines()
    assert _kept.engines() == before
    assert len(before) == 1000


@pytest.mark.parametrize("calls", [1, 3])
def test_a_loop_over_too_many_shapes_keeps_most_of_its_plans(
    monkeypatch: pytest.MonkeyPatch, calls: int
) -> None:
    monkeypatch.setattr(_kept, "MAX_ENGINES", 64)
    x, add = noise(200, 4), mock.Mock(wraps=_kept.add)
    monkeypatch.setattr(_kept, "add", add)

    def plans_made(batches: range) -> int:
        for _ in range(4):
            add.reset_mock()
            for batch in sorted([*batches] * calls):
                fftune.fft.rfft(x[:batch])
        return add.call_count

    assert plans_made(range(1, 71)) <= 24
    assert plans_made(range(101, 151)) == 0
    assert plans_made(range(1, 51)) == 0
    assert len(_kept.shortcuts) <= 64 + 1  # and one for rows of any size


def test_the_bound_counts_fftws_tables(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_kept, "MAX_HELD_BYTES", 4 << 20)
    for length in range(40001, 40041, 2):
        fftune.fft.fft(np.ones(length, complex))
    assert len(fftune.cache.plans()) == _kept.MIN_ENGINES


def test_a_plan_beyond_its_limit_drops_no_other() -> None:
    fftune.fft.rfft(noise(8))
    with pytest.raises(fftune.OutOfMemory):
        fftune.Plan("r2c 65536 from=100", memory="1KiB")(noise(100))
    assert len(fftune.cache.plans()) == 1


def test_equal_calls_on_the_cpu_run_side_by_side() -> None:
    x, h = noise(4, 8, 30000, dtype=np.float64), noise(4, 30000, dtype=np.float64)
    plan, expected = (
        fftune.Plan("conv r2c f64 30000", mode="off"),
        scipy.fft.rfft(x) * scipy.fft.rfft(h)[:, None],
    )
    plan(x[0], h[0])
    (engine,), deadline = _kept.engines(), time.monotonic() + 60
    alone = engine.plan.held_bytes
    with ThreadPoolExecutor(4) as pool:
        while engine.plan.held_bytes == alone:  # until a call has found the plan busy, and not waited
            assert time.monotonic() < deadline
            place_named("numpy").check(np.stack(list(pool.map(plan, x, h))), scipy.fft.irfft(expected, 30000))


def test_plans_share_their_threads() -> None:
    x = noise(100, 4096)
    fftune.configure(only={"threads": [2]})
    fftune.fft.rfft(x)
    before = len(os.listdir("/proc/self/task"))
    for batch in range(50, 100):
        fftune.fft.rfft(x[:batch])
    assert {"threads=2" in plan.recipe for plan in fftune.cache.plans()} == {True}
    assert len(os.listdir("/proc/self/task")) < before + 10


def test_deterministic_algorithms_repeat_bit_for_bit(tensors: Place) -> None:
    torch = pytest.importorskip("torch")
    fftune.configure(mode="adaptive", time_limit=1)
    x, plan = tensors.put(noise(512, 1019, dtype=np.complex64)), fftune.Plan("1019 batch=512 norm=backward")
    steps: Any = (fftune.fft.fft, plan, lambda x: fftune.signal.causal_conv(x.real, x.imag))

    def strictly() -> list[object]:
        torch.use_deterministic_algorithms(True)
        try:
            return [step(x) for step in steps]
        finally:
            torch.use_deterministic_algorithms(False)

    first, deadline = strictly(), time.monotonic() + 100
    while not (plan.result and plan.result.source == "tuned") and time.monotonic() < deadline:
        plan(x)
    for _ in range(2):
        assert all(map(torch.equal, strictly(), first))
        assert plan.result and plan.result.source == "default"
        fftune.cache.clear_plans()
    plan(x)
    assert plan.result and plan.result.source == "cache"


def test_threads_share_and_evict_plans(mutable: Place, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_kept, "MAX_ENGINES", 3)
    arrays = [noise(4, 30 + number % 5) for number in range(100)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(fftune.fft.rfft, map(mutable.put, arrays)))
    for x, result in zip(arrays, results, strict=True):
        mutable.check(result, scipy.fft.rfft(x))


def test_a_transform_releases_the_gil() -> None:
    plan, x = fftune.Plan("r2c f64 1000003"), noise(1000003, dtype=np.float64)
    out = plan(x)
    out[-1] = np.nan
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # so this thread runs only when the other lets go
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(plan, x, out=out)
            is_unfinished = np.isnan(out[-1])
    finally:
        sys.setswitchinterval(interval)
    assert is_unfinished
    place_named("numpy").check(out, scipy.fft.rfft(x))


def test_a_terminal_shows_a_sweep_and_ctrl_c_stops_it() -> None:
    program = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts by ignoring it
        try:
            {LONG_SWEEP.format(300)}
        except KeyboardInterrupt:
            print("stopped", len(fftune.cache.plans()), fftune.fft.fft([1, 1])[0])
    """
    terminal, stderr = pty.openpty()
    with subprocess.Popen(python(program), stdout=subprocess.PIPE, stderr=stderr, text=True) as child:
        os.close(stderr)
        shown = b""
        while b"360x420" not in shown:
            shown += os.read(terminal, 1000)
        child.send_signal(signal.SIGINT)
        assert (child.communicate(timeout=60)[0], child.returncode) == ("stopped 0 (2+0j)\n", 0), shown
    os.close(terminal)
    assert b"trials" in shown
    assert [row["complete"] for row in fftune.cache.rows()] in ([], [False])


def test_a_pipe_shows_no_progress() -> None:
    assert run(LONG_SWEEP.format(1.5)) == ""


def test_exit_with_daemon_threads_at_work() -> None:
    program = f"""
        import atexit, threading, time
        def transform():
            while True:
                fftune.fft.fft(np.ones((64, 1024)))
        fftune.fft.fft(np.ones((64, 1024)))
        for work in (transform, transform, lambda: {LONG_SWEEP.format(300)}):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.5)
        atexit.register(lambda: print(fftune.fft.fft([1, 1])[0]))
    """
    assert run(program) == "(2+0j)"


def test_an_exit_handler_may_wait_for_a_thread_that_transforms() -> None:
    program = """
        import atexit, queue, threading
        work, done = queue.Queue(), []
        def finish():
            work.put(np.ones(64))
            work.join()
            print(done[0][0])
        atexit.register(finish)  # before the import, so that it runs after the package's own handler
        import fftune, numpy as np
        def serve():
            done.append(fftune.fft.rfft(work.get()))
            work.task_done()
        threading.Thread(target=serve, daemon=True).start()
    """
    assert run(program, imports="") == "(64+0j)"


def test_a_forked_child_transforms_and_exits() -> None:
    program = """
        import os, sys, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        plan, x = fftune.Plan("r2c f64 1024 batch=64"), np.ones((64, 1024))
        plan(x)
        def transform():
            while True:
                plan(x)
        threading.Thread(target=transform, daemon=True).start()
        for _ in range(5):
            if os.fork() == 0:
                sys.exit(0 if plan(x)[0, 0] == 1024 else 1)
            print(os.wait()[1], end="", flush=True)
    """
    assert run(program) == "00000"


def test_no_other_array_library_is_imported() -> None:
    program = """
        import sys
        fftune.signal.welch(np.ones(300))
        print([name for name in ("scipy", "torch", "cupy", "jax") if name in sys.modules])
    """
    assert run(program) == "[]"


def test_the_first_tensor_may_come_under_torch_compile() -> None:
    pytest.importorskip("torch")
    program = """
        import torch
        def model(x):  # its factor depends on a length, which makes torch.compile trace it twice
            return fftune.fft.dct(x, norm="ortho", orthogonalize=False)
        print(torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")(torch.ones(8))[0])
    """
    assert run(program) == "tensor(4.)"


def test_pythons_own_sqlite_is_untouched() -> None:
    program = "import sqlite3; print(sqlite3.sqlite_version)"
    assert run(program) == subprocess.check_output([sys.executable, "-c", program], text=True).strip()


def test_the_command_shares_the_cache() -> None:
    arguments = ["tune", "r2c 48", "--device=host", "--mode=tune", "--time-limit=0.2", "--json"]
    tuned = json.loads(subprocess.check_output([sys.executable, "-m", "fftune", *arguments]))
    plan = fftune.Plan("r2c 48", mode="strict", device="host")
    plan(noise(48))
    assert plan.result is not None and plan.result.recipe == tuned["recipe"]


def test_advise() -> None:
    rows = fftune.advise("r2c 2273x2273 batch=6", count=3, max_change=10, memory="8GiB")
    assert len(rows) == 4 and [row.shape for row in rows if row.original] == [(2273, 2273)]
    assert rows[0].predicted_gain > 1 and 0 < rows[0].change_percent <= 10
    assert all(row.change_percent <= 0 for row in fftune.advise("2273", crop=True))
    with pytest.raises(fftune.InputError, match="count"):
        fftune.advise("2273", count=-1)


def test_a_few_plans_stay_whatever_they_hold(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_kept, "MAX_HELD_BYTES", -1)
    for length in range(10, 30):
        fftune.fft.fft(np.ones(length))
    assert len(fftune.cache.plans()) == _kept.MIN_ENGINES
