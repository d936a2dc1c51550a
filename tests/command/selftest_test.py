"""`fftune selftest` passes where results are right, fails where they are not, and leaves the cache alone."""

import os
import unittest
from unittest import mock

from harness import DEVICE, CommandTest, main

ON_HOST = DEVICE == "host"
GPU_WORDS = (
    "strategy=cufft strategy=block strategy=passes strategy=split strategy=unfused "
    "launch=direct launch=graph host=stage host=pin"
)


class Selftest(CommandTest):
    def test_every_strategy_is_right_and_no_cache_is_touched(self) -> None:
        (self.folder / "mine.db").write_text("not even a database")
        before = self.files()
        machine, *checks = self.rows("selftest", FFTUNE_CACHE="mine.db", FFTUNE_MODE="strict")
        self.assertEqual(self.files(), before)
        self.assertEqual(list(self.folder.iterdir()), list(before))

        self.assertEqual(self.call("--version")[0], f"fftune {machine['fftune']}\n")
        for library in ("runtime", "cufft", "nvrtc") + (() if ON_HOST else ("driver",)):
            self.assertRegex(machine[library], r"^(CUDA )?\d+\.\d+")
        self.assertIn("FFTUNE_CACHE=mine.db FFTUNE_MODE=strict", machine["variables"])
        self.assertIn(self.rows("devices")[0]["device"], machine["device"])
        if not ON_HOST:
            self.assertIn("max_threads_per_block=1024", machine["limits"])
            if self.rows("devices")[0]["compute_capability"] < 90:
                checks = [check for check in checks if check["check"] != "block cluster"]

        for check in checks:
            self.assertEqual((check["status"], check["reason"]), ("ok", ""), check)
            bound = 1e-14 if "f64" in check["problem"] else 1e-3 if "bf16" in check["problem"] else 1e-6
            self.assertTrue(0 < check["error"] < bound, check)
        recipes = {word for check in checks for word in check["recipe"].split()}
        self.assertLessEqual(set(("strategy=fftw strategy=tiles" if ON_HOST else GPU_WORDS).split()), recipes)
        problems = {word for check in checks for word in check["problem"].split()}
        self.assertLessEqual({"c2c", "r2c", "c2r", "f64", "conv", "251"}, problems)

    def test_a_check_without_room_is_skipped_with_the_reason(self) -> None:
        # Plain FFTW takes nothing from the budget. On a GPU no check is left, and that is no success.
        checks = self.rows("selftest", 0 if ON_HOST else 1, FFTUNE_MEMORY="1")[1:]
        skipped = [check for check in checks if check["status"] != "ok"]
        self.assertTrue(skipped)
        for check in skipped:
            self.assertEqual((check["status"], check["error"]), ("skipped", None), check)
            self.assertRegex(check["reason"], r"needs \d+ bytes|no kernel")

    @unittest.skipUnless(ON_HOST, "only FFTW can be replaced")
    def test_a_wrong_result_fails_and_the_rest_go_on(self) -> None:
        with mock.patch("harness.PROGRAM", os.environ["IDLE_FFTW"]):
            out = self.call("selftest", 1)[0]
        self.assertRegex(out, r"(?m)^wrong +fftw complex .* 1024 .* \| strategy=fftw threads=1 \| \w+")
        self.assertRegex(out, r"(?m)^ok +fftw conv +\d\.\de-1\d ")
        self.assertRegex(out, r"[1-9] wrong, 0 failed\n$")

    @unittest.skipUnless(ON_HOST, "the host's run covers it")
    def test_without_a_gpu_it_says_so(self) -> None:
        self.device_flag = []
        out, err = self.call("selftest", CUDA_VISIBLE_DEVICES="")
        self.assertIn("no usable GPU; using the host", err)
        self.assertRegex(out, r"(?m)^gpus +no usable GPU: \w+")
        self.assertIn("the host, and no GPU, was checked", out)
        self.assert_refused("selftest --device 0", "no usable GPU", CUDA_VISIBLE_DEVICES="")


if __name__ == "__main__":
    main()
