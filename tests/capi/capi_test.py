"""The C API of $LIBRARY, through ctypes. With DEVICE=host, only what needs no GPU."""

import ctypes
import os
import threading
import unittest
from ctypes import byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p, sizeof
from typing import Any

import harness
import numpy as np
from device_memory import allocate, distance, download, upload

SUCCESS, INPUT, OUT_OF_MEMORY, DEVICE, DEVICE_LOST, CACHE_MISS = range(6)
TEXTS = ["memory", "tile", "streams", "block", "grid", "ept", "fpb", "strategy", "log", "profile"]


# Written out again on purpose: programs in other languages depend on these layouts.
class Options(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("device", c_int),
        *[(name, c_char_p) for name in ("mode", "cache", "site_cache")],
        *[(name, c_double) for name in ("time_limit", "total_time_limit")],
        *[(name, c_char_p) for name in TEXTS],
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
    ]


class LaterOptions(Options):
    _fields_ = [("novelty", c_int64)]


class Info(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *[(name, c_char_p) for name in ("problem", "device", "source", "recipe")],
        *[(name, c_double) for name in ("time_ms", "baseline_ms", "tune_seconds")],
        *[(name + "_bytes", c_size_t) for name in ("input", "output", "workspace", "scratch")],
    ]


api = ctypes.CDLL(os.environ["LIBRARY"])
api.fftune_last_error.restype = api.fftune_version.restype = c_char_p


def options(layout: type[Options] = Options, **fields: Any) -> Options:
    made = layout()
    assert api.fftune_options_init(byref(made), c_size_t(sizeof(made))) == SUCCESS
    for name, value in ({"cache": b":memory:"} | fields).items():
        setattr(made, name, value)
    return made


def create(problem: bytes | None, given: Options | None = None) -> int:
    return int(api.fftune_plan_create(byref(c_void_p()), problem, given and byref(given), None))


def add_array(pipeline: c_void_p, name: bytes, dtype: bytes, *shape: int) -> int:
    lengths = (c_int64 * len(shape))(*shape)
    return int(api.fftune_pipeline_add_array(pipeline, name, dtype, lengths, c_size_t(len(shape))))


class ApiTest(harness.CommandTest):
    def assert_fails(self, status: int, expected: int, cause: str) -> None:
        message = api.fftune_last_error().decode()
        self.assertEqual(status, expected, message)
        self.assertIn(cause, message)

    def succeed(self, status: int) -> None:
        self.assertEqual(status, SUCCESS, api.fftune_last_error())

    def pipeline(self, words: bytes) -> c_void_p:
        made = c_void_p()
        self.succeed(api.fftune_pipeline_create(byref(made), words))
        self.addCleanup(api.fftune_pipeline_destroy, made)
        return made

    def operands(self) -> c_void_p:
        made = c_void_p()
        self.succeed(api.fftune_operands_create(byref(made)))
        self.addCleanup(api.fftune_operands_destroy, made)
        return made


class BadInput(ApiTest):
    def test_the_version_is_the_commands(self) -> None:
        self.assertEqual(self.call("--version")[0].split()[1], api.fftune_version().decode())

    def test_a_failure_leaves_no_plan(self) -> None:
        plan = c_void_p(1)
        self.assert_fails(api.fftune_plan_create(byref(plan), b"64 sideways", None, None), INPUT, "sideways")
        self.assertIsNone(plan.value)
        api.fftune_plan_destroy(plan)

    def test_null_arguments_are_named(self) -> None:
        self.assert_fails(create(None), INPUT, "problem is null")
        self.assert_fails(api.fftune_options_init(None, c_size_t(sizeof(Options))), INPUT, "options is null")
        self.assert_fails(api.fftune_plan_clone(byref(c_void_p()), None), INPUT, "plan is null")
        self.assert_fails(api.fftune_plan_get_info(None, byref(Info(sizeof(Info)))), INPUT, "plan is null")
        for name in ("create", "execute", "execute_batch", "set_filter", "set_workspace"):
            with self.subTest(name):
                self.assert_fails(getattr(api, "fftune_plan_" + name)(*[None] * 5), INPUT, "plan is null")

    def test_what_is_wrong_with_a_pipeline_is_named(self) -> None:
        made = c_void_p(1)
        self.assert_fails(api.fftune_pipeline_create(byref(made), b"64 from=65"), INPUT, "outside the shape")
        self.assertIsNone(made.value)
        self.assert_fails(create(b"64 real_output"), INPUT, "needs a store expression")
        pipeline = self.pipeline(b"64 batch=2")
        self.assert_fails(add_array(pipeline, b"w", b"float", 64), INPUT, "no type of an array")
        self.assert_fails(api.fftune_pipeline_add_scalar(pipeline, b"x"), INPUT, "is taken")
        self.assert_fails(api.fftune_pipeline_set_expression(pipeline, b"before", b"x"), INPUT, "'before'")
        self.assert_fails(api.fftune_pipeline_set_expression(pipeline, b"store", b"(x"), INPUT, "store")
        self.succeed(add_array(pipeline, b"w", b"f32", 3, 64))
        self.succeed(api.fftune_pipeline_set_expression(pipeline, b"load", b"x * w"))
        status = api.fftune_plan_create_pipeline(byref(made), pipeline, None, None)
        self.assert_fails(status, INPUT, "does not broadcast to 2x64")
        self.succeed(api.fftune_pipeline_add_complex_scalar(pipeline, b"c"))
        self.succeed(api.fftune_pipeline_set_expression(pipeline, b"load", b"c < 1"))
        status = api.fftune_plan_create_pipeline(byref(made), pipeline, None, None)
        self.assert_fails(status, INPUT, "character 3: '<' takes no complex number")

    def test_further_outputs_and_their_expressions_reach_the_pipeline(self) -> None:
        pipeline, made = self.pipeline(b"64 oshape=9"), c_void_p()
        add = api.fftune_pipeline_add_output
        self.assert_fails(add(pipeline, b"y", b"reduce=max over=0", None, None, None), INPUT, "real_output")
        self.succeed(add(pipeline, b"y", b"oshape=5", None, b"x * b", b"i0"))
        for at, cause in ((b"i0 + 9", "no element"), (b"i0", "the after expression")):
            self.succeed(api.fftune_pipeline_set_expression(pipeline, b"at", at))
            self.assert_fails(
                api.fftune_plan_create_pipeline(byref(made), pipeline, None, None), INPUT, cause
            )

    def test_cosine_kinds_and_many_axes_are_words_like_any_other(self) -> None:
        self.pipeline(b"dst4 inverse 2x3x4x5x6 from=2x3x4x5x3")
        self.assert_fails(create(b"dct1 8x1"), INPUT, "dct1 needs a length of at least 2")

    def test_null_arguments_of_pipelines_are_named(self) -> None:
        pipeline, operands, one = self.pipeline(b"64"), self.operands(), c_size_t(1)
        for name, arguments, null in (
            ("pipeline_create", (byref(c_void_p()), None), "words"),
            ("pipeline_add_array", (pipeline, b"w", b"f32", None, one), "shape"),
            ("operands_set_output", (operands, None, None), "name"),
            ("pipeline_add_scalar", (None, b"s"), "pipeline"),
            ("pipeline_set_expression", (pipeline, b"load", None), "expression"),
            ("plan_create_pipeline", (byref(c_void_p()), None, None, None), "pipeline"),
            ("operands_create", (None,), "operands"),
            ("operands_set_array", (operands, None, None), "name"),
            ("operands_set_scalar", (None, b"s", c_double(1)), "operands"),
            ("operands_set_filter", (operands, None), "filter"),
            ("plan_execute_operands", (None, None, None, operands, None, c_int64(-1)), "plan"),
        ):
            with self.subTest(name):
                self.assert_fails(getattr(api, "fftune_" + name)(*arguments), INPUT, null + " is null")

    def test_bad_settings_are_named(self) -> None:
        bad = dict.fromkeys(["mode", *TEXTS[:-1]], b"x=1") | {"time_limit": -2, "total_time_limit": np.nan}
        for name, value in (bad | {"device": -2, "workspace_bytes": 8}).items():
            with self.subTest(name):
                self.assert_fails(
                    create(b"64", options(Options, **{name: value})), INPUT, name.removesuffix("_bytes")
                )

    def test_structs_carry_their_size(self) -> None:
        self.assert_fails(create(b"64", options(size=0)), INPUT, "give sizeof(fftune_options)")
        self.assert_fails(api.fftune_plan_get_info(None, byref(Info(8))), INPUT, "sizeof(fftune_plan_info)")
        self.assert_fails(create(b"64", options(LaterOptions, novelty=1)), INPUT, "does not have")
        self.assert_fails(create(b"64", options(LaterOptions, mode=b"fast")), INPUT, "'fast' is not a mode")

    def test_each_thread_has_its_own_last_error(self) -> None:
        status = create(b"64 mine")
        other = threading.Thread(target=create, args=(b"64 theirs",))
        other.start()
        other.join()
        self.assert_fails(status, INPUT, "mine")

    @unittest.skipUnless(harness.DEVICE == "host", "CTest hides the GPUs only then")
    def test_no_gpu_is_a_device_error(self) -> None:
        self.assert_fails(create(b"64", options()), DEVICE, "no usable GPU")


@unittest.skipIf(harness.DEVICE == "host", "needs a GPU")
class Plans(ApiTest):
    def plan(self, problem: bytes, **fields: Any) -> c_void_p:
        plan = c_void_p()
        self.succeed(api.fftune_plan_create(byref(plan), problem, byref(options(**fields)), None))
        self.addCleanup(api.fftune_plan_destroy, plan)
        return plan

    def info(self, plan: c_void_p) -> Info:
        info = Info(sizeof(Info))
        self.succeed(api.fftune_plan_get_info(plan, byref(info)))
        return info

    def test_a_plan_is_tuned_once_and_transforms_any_part_of_its_batch(self) -> None:
        first, again = (self.plan(b"batch=4 R2C 60", strategy=b"cufft", time_limit=0.5) for _ in range(2))
        info = self.info(first)
        self.assertEqual((info.source, self.info(again).source), (b"tuned", b"cache"))
        self.assertEqual(
            (info.problem, info.input_bytes, info.output_bytes), (b"r2c f32 60 batch=4", 960, 992)
        )
        signal = harness.noise((4, 60), "float32")
        expected = np.fft.rfft(signal).astype("complex64")
        source, target = upload(signal), upload(0 * expected)
        self.succeed(api.fftune_plan_execute_batch(first, source, target, None, c_int64(3)))
        self.assertLess(distance(download(target, expected), expected * [[1], [1], [1], [0]]), 1e-6)
        self.succeed(api.fftune_plan_execute(again, source, target, None))
        self.assertLess(distance(download(target, expected), expected), 1e-6)
        self.assert_fails(api.fftune_plan_execute(first, source, source, None), INPUT, "two arrays")

    def test_the_words_of_a_pipeline_need_nothing_more(self) -> None:
        plan = self.plan(b"r2c 64 batch=3 from=20 to=9 itype=i16", mode=b"off")
        self.assertEqual((self.info(plan).input_bytes, self.info(plan).output_bytes), (120, 216))
        signal = harness.noise((3, 20), "int16")
        expected = np.fft.rfft(signal, 64)[:, :9].astype("complex64", order="C")
        target = upload(0 * expected)
        self.succeed(api.fftune_plan_execute(plan, upload(signal), target, None))
        self.assertLess(distance(download(target, expected), expected), 1e-6)

    def test_a_pipeline_takes_its_operands_on_each_call(self) -> None:
        pipeline, operands, plan = self.pipeline(b"conv 64 batch=2 filter=4"), self.operands(), c_void_p()
        self.succeed(add_array(pipeline, b"w", b"f32", 64))
        self.succeed(api.fftune_pipeline_add_scalar(pipeline, b"s"))
        self.succeed(api.fftune_pipeline_add_complex_scalar(pipeline, b"c"))
        self.succeed(api.fftune_pipeline_set_expression(pipeline, b"load", b"x * w * c"))
        self.succeed(api.fftune_pipeline_set_expression(pipeline, b"store", b"x * s"))
        self.succeed(
            api.fftune_plan_create_pipeline(byref(plan), pipeline, byref(options(mode=b"off")), None)
        )
        self.addCleanup(api.fftune_plan_destroy, plan)
        signal, window = harness.noise((2, 64), "complex64"), harness.noise((64,), "float32")
        source, target = upload(signal), upload(signal)
        self.succeed(api.fftune_operands_set_filter(operands, upload(np.eye(4, dtype="complex64")[3])))
        self.succeed(api.fftune_operands_set_array(operands, b"w", upload(window)))
        call = (plan, source, target, operands, None, c_int64(-1))
        self.assert_fails(api.fftune_plan_execute_operands(*call), INPUT, "'s' is missing")
        self.succeed(api.fftune_operands_set_scalar(operands, b"s", c_double(0.25)))
        self.succeed(api.fftune_operands_set_complex_scalar(operands, b"c", c_double(0), c_double(2)))
        self.succeed(api.fftune_plan_execute_operands(*call))
        self.assertLess(distance(download(target, signal), np.roll(signal * window, 3, axis=1) * 0.5j), 1e-6)

    def test_a_clone_keeps_the_filter(self) -> None:
        plan, clone = self.plan(b"conv 64 inplace", mode=b"off"), c_void_p()
        signal, delay = harness.noise((64,), "complex64"), np.eye(64, dtype="complex64")[3]
        self.succeed(api.fftune_plan_set_filter(plan, upload(delay), None))
        self.succeed(api.fftune_plan_clone(byref(clone), plan))
        data = upload(signal)
        self.succeed(api.fftune_plan_execute(clone, data, data, None))
        self.assertLess(distance(download(data, signal), np.roll(signal, 3)), 1e-6)
        api.fftune_plan_destroy(clone)

    def test_a_workspace_is_borrowed(self) -> None:
        size = 1 << 26
        plan = self.plan(b"52329 inplace", mode=b"off", workspace=allocate(size), workspace_bytes=size)
        self.assertGreater(self.info(plan).scratch_bytes, 0)
        status = api.fftune_plan_set_workspace(plan, allocate(256), c_size_t(256))
        self.assert_fails(status, OUT_OF_MEMORY, "256 are available")
        signal = harness.noise((52329,), "complex64")
        data = upload(signal)
        self.succeed(api.fftune_plan_execute(plan, data, data, None))
        self.assertLess(distance(download(data, signal), np.fft.fft(signal)), 2e-6)

    def test_a_strict_miss_has_its_own_status(self) -> None:
        self.assert_fails(create(b"77", options(mode=b"strict")), CACHE_MISS, "c2c f32 77")


if __name__ == "__main__":
    harness.main()
