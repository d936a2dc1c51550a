"""Tuning, the cache, progress and Ctrl-C, with real timings."""

import json
import os
import pty
import signal
import subprocess

import numpy as np
from harness import PROGRAM, CommandTest, main, noise


class Tune(CommandTest):
    def test_second_process_makes_no_trial(self) -> None:
        (first,) = self.rows("tune r2c 96 batch=50")
        self.assertEqual((first["problem"], first["source"]), ("r2c f32 96 batch=50", "tuned"))
        self.assertGreater(first["trials"], 1)
        self.assertGreater(first["time_ms"], 0)
        self.assertGreaterEqual(first["baseline_ms"], first["time_ms"])
        (second,) = self.rows("tune batch=50 96 R2C")
        self.assertEqual(
            second | {"cache_seconds": 0},
            first | {"source": "cache", "trials": 0, "tune_seconds": 0, "cache_seconds": 0},
        )
        self.assertIn(first["recipe"], self.call("tune r2c 96 batch=50")[0])

    def test_modes_that_do_not_tune_leave_the_problem_untuned(self) -> None:
        for flags in ("--mode off", "--mode cache-only", "--dry-run"):
            (row,) = self.rows(f"tune 60 batch=8 {flags}")
            self.assertEqual((row["source"], row["trials"], row["time_ms"]), ("default", 0, None))
        self.assertIn("60 batch=8", self.call("tune 60 batch=8", status=1, FFTUNE_MODE="strict")[1])
        self.assertEqual(self.rows("tune 60 batch=8 --mode tune", FFTUNE_MODE="strict")[0]["source"], "tuned")

    def test_narrowed_sweep_does_not_pass_for_a_whole_one(self) -> None:
        (narrow,) = self.rows("tune 60 batch=8 --strategy tiles --threads 1", FFTUNE_TILE="3")
        self.assertEqual(narrow["recipe"], "strategy=tiles tile=3 threads=1")
        self.assertEqual(self.rows("tune 60 batch=8")[0]["source"], "tuned")

    def test_list_goes_on_after_a_failure(self) -> None:
        (self.folder / "list.txt").write_text("c2r 2048x2048\n32 batch=4\n")
        failed, tuned = self.rows("tune --file list.txt --memory 1MB", status=1)
        self.assertIn("1000000 are available", failed["failure"])
        self.assertEqual(tuned["source"], "tuned")

    def test_list_goes_on_under_ulimit(self) -> None:
        (self.folder / "list.txt").write_text("64\n4294967291\n20000003\n128\n")

        def limited(*words: str) -> "subprocess.CompletedProcess[str]":
            command = ["sh", "-c", 'ulimit -v 1000000 && exec "$@"', "sh", PROGRAM, *words]
            return subprocess.run(
                command, cwd=self.folder, env=self.environment, capture_output=True, text=True, check=False
            )

        if "Sanitizer" in limited("--version").stderr:
            self.skipTest("sanitizers fail under such limits themselves")
        done = limited("tune", "--file", "list.txt", "--json", *self.device_flag)
        first, huge, prime, last = (json.loads(row) for row in done.stdout.splitlines())
        self.assertEqual((done.returncode, first["source"], last["source"]), (1, "tuned", "tuned"))
        for row in (huge, prime):
            self.assertRegex(row["failure"], r"needs \d+ bytes, but \d+ are available")

    def start_until_it_shows(self, line: str, status: bytes) -> "subprocess.Popen[str]":
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        process = self.start(line, terminal)
        os.close(terminal)
        shown = b""
        while status not in shown:
            shown += os.read(screen, 4096)
        return process

    def test_a_signal_during_the_last_slice_writes_nothing(self) -> None:
        np.save(self.folder / "p.npy", noise((8000009,), "complex64"))
        before = self.files()
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.start_until_it_shows("run p.npy p.npy --mode off", b"transforming")
            process.send_signal(number)
            self.assertEqual((process.communicate()[0], process.returncode), ("", 1))
            self.assertTrue(self.files() == before)

    def test_terminal_shows_progress_and_ctrl_c_keeps_the_trials(self) -> None:
        tiles = ",".join(str(width) for width in range(1, 200))
        process = self.start_until_it_shows(
            f"tune 1021 batch=200 --json --time-limit 60 --tile {tiles} --cache t.db", b"best"
        )
        process.send_signal(signal.SIGINT)
        row = json.loads(process.communicate()[0])
        self.assertEqual((process.returncode, row["interrupted"]), (1, True))
        self.assertGreater(row["trials"], 0)
        self.assertIn(row["recipe"], self.call("cache show 1021 batch=200 --cache t.db")[0])
        # The limit is the same, so it is not the reason to go on. An adaptive search pauses in the same way.
        (why,) = self.rows(f"cache explain 1021 batch=200 --time-limit 60 --tile {tiles} --cache t.db")
        self.assertIn("its search is unfinished", why["reason"])


class Devices(CommandTest):
    def test_shows_the_settings_in_force(self) -> None:
        (host,) = self.rows("devices --cache mine.db", FFTUNE_MEMORY="1MiB")
        self.assertEqual((host["id"], host["budget_bytes"]), ("host", 1 << 20))
        self.assertIn("mine.db", host["settings"]["FFTUNE_CACHE"])

    def test_falls_back_on_the_host_and_says_so(self) -> None:
        self.device_flag = []
        out, err = self.call("tune 16 --json --mode off", CUDA_VISIBLE_DEVICES="")
        self.assertIn("no usable GPU", err)
        self.assertTrue(json.loads(out)["device"].startswith("host"))


if __name__ == "__main__":
    main()
