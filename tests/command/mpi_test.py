"""`fftune tune --file` and `fftune bench --distributed` under $MPIRUN with four ranks."""

import json
import os
import subprocess

from harness import DEVICE, PROGRAM, CommandTest, main


class MpiTest(CommandTest):
    def on_four_ranks(
        self, line: str, stdin: str = "", through: str = "env"
    ) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(
            [
                os.environ["MPIRUN"],
                "-n",
                "4",
                *through.split(),
                PROGRAM,
                *line.split(),
                "--json",
                "--device",
                DEVICE,
            ],
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=100,
            check=False,
        )

    def test_misses_of_another_device_are_refused(self) -> None:
        done = self.on_four_ranks("tune --file -", "16  # 1 time on Model A sm_90 132SM 79GiB: untuned")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("misses of Model A", done.stderr)

    def test_each_problem_is_tuned_once_and_stored(self) -> None:
        problems = [f"c2c f32 {length}" for length in (16, 24, 32, 40, 48, 56)]
        for source in ("tuned", "cache"):
            done = self.on_four_ranks("tune --file -", "\n".join(problems))
            self.assertEqual(done.returncode, 0, done.stderr)
            rows = [json.loads(line) for line in done.stdout.splitlines()]
            self.assertEqual(sorted(row["problem"] for row in rows), problems)
            self.assertEqual({row["source"] for row in rows}, {source})

    def test_a_launcher_that_speaks_only_pmix_shares_the_list_out(self) -> None:
        (self.folder / "list").write_text("16\n24\n32\n40\n")
        done = self.on_four_ranks("tune --file list", through="env -u OMPI_COMM_WORLD_SIZE -u PMI_SIZE")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual([json.loads(line)["source"] for line in done.stdout.splitlines()], ["tuned"] * 4)

    def test_a_failure_does_not_cut_the_other_ranks_short(self) -> None:
        (self.folder / "list").write_text("16\n24\n32\n40\n")
        done = self.on_four_ranks("tune --file list --mode strict")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertEqual(done.stdout.count('"failure"'), 4)

    def test_a_bad_list_is_a_usage_error(self) -> None:
        done = self.on_four_ranks("tune --file -", "16\nsixteen\n")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("sixteen", done.stderr)

    def test_a_distributed_transform_is_timed_checked_and_stored(self) -> None:
        for source in ("tuned", "cache"):
            done = self.on_four_ranks("bench --distributed r2c f64 12x8x10 --transposed out")
            self.assertEqual(done.returncode, 0, done.stderr)
            (row,) = (json.loads(line) for line in done.stdout.splitlines())
            self.assertEqual(
                row["problem"], "distributed r2c f64 12x8x10 transposed=out ranks=4 machines=1 devices=1"
            )
            self.assertEqual((row["source"], row["fault"], len(row["local"])), (source, None, 2))
            self.assertEqual(row["exchanged_bytes"], 12 * 8 * 6 * 16 * 3 // 4)
            self.assertGreater(row["time_ms"], 0)
            self.assertLess(row["error"], 1e-14)

    def test_the_misses_of_a_distributed_transform_can_be_tuned_offline(self) -> None:
        job = "bench --distributed 12x8x10 --mode cache-only"
        self.assertEqual(self.on_four_ranks(job).returncode, 0)
        done = self.on_four_ranks("tune --file -", self.call("cache misses")[0])
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(
            [plan["source"] for plan in json.loads(self.on_four_ranks(job).stdout)["local"]], ["cache"] * 2
        )

    def test_every_rank_refuses_what_cannot_be_distributed(self) -> None:
        done = self.on_four_ranks("bench --distributed 4096")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertEqual(done.stderr.count("it is 1D"), 4, done.stderr)
        self.assert_refused("bench --distributed 64x64 from=32x32", "makes it a pipeline")
        self.assert_refused("bench 64x64 --transposed out", "needs --distributed")


if __name__ == "__main__":
    main()
