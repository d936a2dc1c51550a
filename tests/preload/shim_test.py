"""`fftune exec` and the shim, over a mock cuFFT and with no GPU. $CLIENTS holds the programs that use it."""

import contextlib
import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import harness
from preloading import PreloadTest

CLIENTS = Path(os.environ["CLIENTS"])
LINKED = [str(CLIENTS / "cufft_client")]
SHIM = Path(harness.PROGRAM).parent.parent / "lib/libfftune_preload.so"


def in_python(module: str) -> list[str]:
    return [sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(CLIENTS / module)!r}).main()"]


class Calls(PreloadTest):
    def log_of(self, program: list[str], level: str = "info") -> str:
        """Also checks that cuFFT gets the same calls, and the program the same answers."""
        plain = subprocess.run(program, capture_output=True, text=True, check=True).stdout
        self.assertIn("found 1", plain)
        done = self.preloaded(*program, FFTUNE_LOG=level)
        self.assertEqual(done.stdout, plain)
        return done.stderr

    def test_each_plan_becomes_the_problem_that_it_computes(self) -> None:
        problems = [
            "c2c f32 50 batch=3",
            "c2c f32 50 inverse batch=3 inplace",
            "c2r f32 12x9 overwrite",
            "c2c f64 4x6x5 inverse",
            "c2c f32 6x10 batch=3 istrides=200,24,2 ostrides=1,33,3",
            "c2r f64 21 batch=4 inplace",
            "r2c f64 10x14 inplace",
            "r2c f32 3x8x7",
            "r2c f32 30 batch=4",
            "c2c f32 4x3x5 batch=2 istrides=4294967296,24,6,1",
            "r2c f64 4 batch=5 istrides=1,5",
        ]
        for program in (LINKED, in_python("libcufft_module.so")):
            log = self.log_of(program)
            self.assertEqual(re.findall("info: (.*): left to cuFFT: there is no usable GPU", log), problems)

    def test_what_is_not_served_has_its_reason(self) -> None:
        reasons = re.findall(r"cuFFT plan \d+: left to cuFFT: (.*)", self.log_of(LINKED))
        expected = [
            "it has no work area",
            "inplace needs equal istrides and ostrides",
            "it is in neither single nor double precision",
            "it uses several GPUs",
            "it has a work area for each GPU",
            "it has a work area policy",
            "it has a plan property that may change its results",
            "it has a callback",
            "it has a callback",
            "the program has looked up a callback setter by name",
        ]
        self.assertEqual(reasons, expected)

    def test_it_is_silent_by_default(self) -> None:
        self.assertEqual(self.log_of(LINKED, level=""), "")

    def test_a_static_cufft_is_left_alone(self) -> None:
        self.assertEqual(self.log_of(in_python("libcufft_static_module.so")), "")

    def test_a_bad_setting_or_a_missing_engine_is_only_a_warning(self) -> None:
        alone = shutil.copy(SHIM, self.folder)
        for variable, cause in [
            ("FFTUNE_MODE=fast", "'fast' is not a mode"),
            (f"LD_PRELOAD={alone}", "engine"),
        ]:
            expected = subprocess.run(LINKED, capture_output=True, text=True, check=True).stdout
            done = self.preloaded("env", variable, *LINKED)
            self.assertEqual(done.stdout, expected)
            self.assertRegex(done.stderr, f"^fftune: warning: every call is left to cuFFT: .*{cause}.*\n$")

    def test_a_program_without_cufft_loads_only_the_shim(self) -> None:
        loaded = set(re.findall(r"/(lib[\w+]+)\.so", self.preloaded("cat", "/proc/self/maps").stdout))
        self.assertEqual(loaded - {"libc"}, {"libfftune_preload"})


class Exec(PreloadTest):
    def test_arguments_and_the_exit_status_pass_unchanged(self) -> None:
        words = ["--json", "", "[a,b]", "two words", "--", "--cache=x"]
        done = self.preloaded("sh", "-c", 'printf "%s\\n" "$@"; exit 7', "sh", *words, status=7)
        self.assertEqual(done.stdout.splitlines(), words)

    def test_the_cache_flag_outlasts_a_change_of_folder(self) -> None:
        done = subprocess.run(
            [harness.PROGRAM, "exec", "--cache", "my.db", "--", "printenv", "FFTUNE_CACHE"],
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=True,
        )
        self.assertEqual(done.stdout.strip(), str(self.folder.resolve() / "my.db"))

    def test_tuning_flags_reach_the_program(self) -> None:
        flags = shlex.split("--mode tune --time-limit 2.5 --memory 1GiB --strategy cufft,block --tile 4,8")
        names = [f"FFTUNE_{name}" for name in ("MODE", "TIME_LIMIT", "MEMORY", "STRATEGY", "TILE")]
        done = self.preloaded(harness.PROGRAM, "exec", *flags, "--", "printenv", *names, FFTUNE_MODE="off")
        self.assertEqual(done.stdout.split(), flags[1::2])
        done = self.preloaded(harness.PROGRAM, "exec", "--tile", "0", "--", "true", status=2)
        self.assertIn("--tile", done.stderr)

    def test_other_preloads_are_kept_and_ours_is_added_once(self) -> None:
        done = self.preloaded(harness.PROGRAM, "exec", "--", "printenv", "LD_PRELOAD", LD_PRELOAD="libm.so.6")
        self.assertEqual(done.stdout.strip(), f"libm.so.6:{SHIM.resolve()}")

    def test_mistakes_are_named(self) -> None:
        self.assertIn("cannot run no-such-program", self.preloaded("no-such-program", status=127).stderr)
        self.assertIn("Permission denied", self.preloaded("./", status=126).stderr)
        self.assertIn("exec needs PROGRAM", self.preloaded(status=2).stderr)
        self.assertIn("FFTUNE_MEMORY", self.preloaded("true", status=2, FFTUNE_MEMORY="lots").stderr)
        self.assert_refused("exec true", "exec needs -- before 'true'")
        self.assert_refused("exec --device 0 -- true", "CUDA_VISIBLE_DEVICES")


class Summary(PreloadTest):
    def on_a_terminal(self, *words: str, status: int = 0, send: int = 0) -> str:
        """What reached it. `send` is a signal for the command, once the program has printed a line."""
        ours, theirs = pty.openpty()
        environment = self.environment | {"TMPDIR": str(self.folder)}
        command = [harness.PROGRAM, "exec", "--", *words]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=theirs) as process:
            os.close(theirs)
            if send and process.stdout:
                process.stdout.readline()
                process.send_signal(send)
            process.communicate(timeout=60)
        shown = b""
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while more := terminal.read(4096):
                shown += more
        self.assertEqual(process.returncode, status, shown)
        self.assertEqual(list(self.folder.glob("fftune-*")), [])
        return shown.decode()

    def test_it_counts_the_calls_of_all_processes(self) -> None:
        once = re.search(r"served 0 of 0 problems, and 0 of (\d+) cuFFT calls", self.on_a_terminal(*LINKED))
        assert once
        twice = self.on_a_terminal("sh", "-c", '"$0"; "$0"', *LINKED)
        self.assertIn(f" of {2 * int(once[1])} cuFFT calls", twice)
        self.assertIn("FFTUNE_LOG=info", twice)

    def test_it_adds_up_what_was_served(self) -> None:
        report = (
            r"planned\ncalls\t9\n" + r"problem\tc2c f32 8\t3\t750\t20\n" * 2 + r"problem\tr2c 9\t0\t0\t0\n"
        )
        shown = self.on_a_terminal("sh", "-c", 'printf "$0" >> "$FFTUNE_EXEC_REPORT"', report + r"junk\n")
        self.assertIn("served 1 of 2 problems, and 6 of 9 cuFFT calls", shown)
        self.assertRegex(shown, r"saved.* 1\.50* s.*tuning: 40\.0* ms")

    def test_it_says_why_it_saw_no_call(self) -> None:
        older = shutil.copy(next(CLIENTS.glob("libcufft.so.*")), self.folder / "libcufft.so.9")
        loading = [sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])"]
        for program, reason in [
            (in_python("libcufft_static_module.so"), "links cuFFT statically"),
            ([*loading, str(next(CLIENTS.glob("libcufft.so.*")))], "dlsym"),
            ([*loading, str(older)], "loaded libcufft.so.9"),
            ([sys.executable, "-c", "import os; os._exit(0)"], "_exit"),
        ]:
            self.assertRegex(self.on_a_terminal(*program), f"saw no cuFFT call.*{reason}")

    def test_the_status_and_signals_are_still_the_programs(self) -> None:
        self.on_a_terminal("sh", "-c", "exit 7", status=7)
        self.on_a_terminal("sh", "-c", "echo; exec sleep 50", status=-signal.SIGTERM, send=signal.SIGTERM)
        for number in (signal.SIGUSR1, signal.SIGALRM, signal.SIGXCPU, signal.SIGRTMIN):
            script = f"trap 'exit 5' {number:d}; echo; while :; do sleep 0.05; done"
            self.on_a_terminal("sh", "-c", script, status=5, send=number)
        self.assertNotIn("saw no", self.on_a_terminal("no-such-program", status=127))


if __name__ == "__main__":
    harness.main()
