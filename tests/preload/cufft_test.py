"""The preload over the real cuFFT, whose own results are the reference."""

import harness
from preloading import OUR_KERNELS, PreloadTest

TILES = {"FFTUNE_STRATEGY": "cufft", "FFTUNE_TILE": "10", "FFTUNE_STREAMS": "3", "FFTUNE_TIME_LIMIT": "0.3"}


class Layouts(PreloadTest):
    def test_each_plan_call_keeps_its_layout(self) -> None:
        log = self.script_log("cufft_calls.py", "every_plan_call", **OUR_KERNELS)
        self.assertTrue(f"made {log.count(': ran ')} plans" in log, log)

    def test_spectra_that_are_not_hermitian_are_served_with_cuffts_result(self) -> None:
        log = self.script_log("cufft_calls.py", "spectra_that_are_not_hermitian", **OUR_KERNELS)
        self.assertTrue(f"made {log.count(': ran ')} plans" in log, log)


class Trouble(PreloadTest):
    def test_plans_are_made_afresh_after_a_device_reset(self) -> None:
        log = self.script_log("cufft_calls.py", "device_reset", **OUR_KERNELS)
        self.assertEqual((log.count("served by"), log.count(": ran ")), (2, 2), log)

    def test_cufft_judges_unusual_calls(self) -> None:
        log = self.script_log("cufft_calls.py", "unusual_calls", **OUR_KERNELS)
        for reason in ("not of the plan's type", "neither single nor double"):
            self.assertIn(reason, log)
        self.assertNotIn(": ran ", log)


class Tuning(PreloadTest):
    def use_for(self, seconds: str, **variables: str) -> str:
        return self.script_log("cufft_calls.py", "long_use", seconds, FFTUNE_LOG="info", **variables)

    def test_brief_use_is_only_recorded(self) -> None:
        log = self.use_for("0.01", FFTUNE_MODE="tune", FFTUNE_TIME_LIMIT="10")
        self.assertNotIn("tuning c2c", log)
        self.assertIn("c2c f32 52329 batch=128", self.call("cache misses")[0], log)

    def test_long_use_is_tuned_and_then_served_at_once(self) -> None:
        self.assertRegex(
            self.use_for("3", FFTUNE_MODE="tune", **TILES),
            r"(?s)has not been tuned.*tuning c2c.*served by.*\(tuned\)",
        )
        self.assertRegex(self.use_for("0.01", **TILES), r"served by.*tile=10.*\(cache\)")

    def test_by_default_it_is_tuned_while_it_runs(self) -> None:
        self.assertRegex(
            self.use_for("5", FFTUNE_TIME_LIMIT="10"), r"(?s)while it runs.*served by.*\(tuned\)"
        )
        self.assertRegex(self.use_for("0.01", FFTUNE_TIME_LIMIT="10"), r"served by.*\(cache\)")


if __name__ == "__main__":
    harness.main()
