"""`fftune advise` with real timings, on either device."""

import unittest

from harness import DEVICE, CommandTest, main


class Timed(CommandTest):
    def test_find_is_cached_and_leaves_the_advised_plan_tuned(self) -> None:
        line = "advise find 1021 batch=64 --max-change 1 --count 2"
        rows = self.rows(line)
        best = rows[0]
        (original,) = [row for row in rows if row["original"]]
        self.assertEqual((len(rows), original["shape"], original["gain"]), (3, [1021], 1))
        self.assertLessEqual(best["batch_ms"], 1.01 * min(row["batch_ms"] for row in rows))
        self.assertAlmostEqual(best["gain"], original["transform_ms"] / best["transform_ms"])
        self.assertEqual(self.rows(f"tune {best['problem']}")[0]["source"], "cache")
        self.assertEqual([row["cached"] for row in rows], [False] * 3)
        again = {row["problem"]: row for row in self.rows(line.replace("--count 2", "--count 10"))}
        for before in (*rows[:2], original):
            # A timing from a busy device is not kept, and a test cannot choose how busy that is.
            was_quiet = not self.rows(f"tune {before['problem']} --dry-run")[0]["provisional"]
            after = again[before["problem"]]
            self.assertEqual(after["cached"], was_quiet)
            if was_quiet:
                self.assertEqual(after["batch_ms"], before["batch_ms"])

    def test_timing_of_an_untuned_plan_is_not_kept(self) -> None:
        line = "advise benchmark 1009 batch=20"
        self.rows(line, FFTUNE_TOTAL_TIME_LIMIT="0")
        self.rows("tune 1009 batch=20")
        self.assertFalse(self.rows(line)[0]["cached"])

    def test_benchmark_times_each_variant(self) -> None:
        rows = self.rows(
            "advise benchmark 48x30 batch=4 --real either --forward either --inplace yes --mode off"
        )
        variants = ["c2c f32 inplace", "c2c f32 inverse inplace", "c2r f32 inplace", "r2c f32 inplace"]
        self.assertEqual(sorted(row["variant"] for row in rows), variants)
        for row in rows:
            self.assertEqual((row["shape"], row["failure"]), ([48, 30], None))
            self.assertGreater(row["gflops"], 0)

    @unittest.skipIf(DEVICE == "host", "cuFFT needs a GPU")
    def test_cufft_rows_hold_real_work_sizes(self) -> None:
        rows = self.rows("advise find 52329 batch=900 --engine cufft --max-change 1 --memory 256MB")
        for row in rows:
            self.assertEqual(
                (row["estimated"], row["failure"], row["batch"]), (False, None, row["max_batch"])
            )
            self.assertLessEqual(row["data_bytes"] + row["workspace_bytes"], 256e6)
            self.assertGreater(row["data_bytes"] + row["workspace_bytes"], 240e6)
        self.assertTrue(rows[-1]["original"])


class WithoutGpu(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.device_flag = []
        self.environment["CUDA_VISIBLE_DEVICES"] = ""

    def test_recommend(self) -> None:
        line = "advise recommend r2c 2273x2273 batch=6 --max-change 10% --engine cufft --memory 8GiB"
        rows = self.rows(line)
        best = rows[0]
        self.assertEqual((best["estimated"], best["batch_ms"], rows[-1]["shape"]), (True, None, [2273, 2273]))
        (known,) = [row for row in rows if row["shape"] == [2304, 2304]]
        self.assertAlmostEqual(known["predicted_gain"], 2.4, delta=0.3)  # as measured on an H100
        for words in (f"Use {best['problem']}", "changes the transform", "estimates", "original"):
            self.assertIn(words, self.call(line)[0])

    def test_size_that_is_already_best(self) -> None:
        self.assertIn("Keep c2c f32 4096 batch=999", self.call("advise recommend 4096 batch=999")[0])

    def test_variant_says_overwrite(self) -> None:
        rows = self.rows(
            "advise recommend c2r 1024 overwrite --max-change 0 --forward either --inplace either"
        )
        variants = ["c2r f32 inplace", "c2r f32 overwrite", "r2c f32 inplace", "r2c f32 overwrite"]
        self.assertEqual(sorted(row["variant"] for row in rows), variants)

    def test_batched_needs_a_batch(self) -> None:
        self.assert_refused("advise recommend 100 --batched yes", "batch=N")
        self.assertIn("No batched variant", self.call("advise recommend 100 --batched either")[0])

    def test_limits_that_nothing_meets(self) -> None:
        self.assertIn("No other smooth size", self.call("advise recommend 2273 --max-change 0.01")[0])
        self.assertIn("1000 are available", self.call("advise recommend 2273 --memory 1kB", status=1)[1])
        self.assert_refused("advise recommend 100x900 --square", "no square size")

    def test_bad_requests(self) -> None:
        self.assert_refused("advise recommend 100 --real maybe", "yes, no or either")
        self.assert_refused("advise recommend 100 --count 0", "--count")
        self.assert_refused("advise recommend 100 --max-change=-5", "--max-change")
        self.assert_refused("advise recommend 100 --fixed-axes 1", "axis 1")
        self.assert_refused("advise recommend dct2 100", "cosine and sine kinds")
        self.assert_refused("advise find 9x9x9x9", "at most 3 transformed axes, not 4")
        self.assertTrue(self.rows("advise recommend 9x17x17x17 axes=1,2,3"))
        self.assert_refused("advise find 100 --engine fftw", "--engine")
        self.assertIn("needs a GPU", self.call("advise find 100 --engine cufft", status=1)[1])


if __name__ == "__main__":
    main()
