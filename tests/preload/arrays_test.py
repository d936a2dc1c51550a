"""PyTorch or CuPy under the preload, against NumPy. $LIBRARY is torch or cupy."""

import importlib.util
import os
import re
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import harness
from array_cases import CASES, LENGTHS
from preloading import OUR_KERNELS, PreloadTest

LIBRARY = os.environ["LIBRARY"]


def fault_in(report: str, single_tolerance: float = 5e-7) -> str | None:
    """`report` is the script's lines on one case, with our log among them."""
    error = float(re.findall(r"^error (\S+)$", report, re.MULTILINE)[0])
    # In double precision the difference holds NumPy's own error as well.
    if not error <= (2e-15 if "is_double=True" in report else single_tolerance):
        return "it is wrong"
    warm_ups = 0 if "stream='default'" in report else 1
    if "left to cuFFT" in report or report.count(": ran ") <= warm_ups:
        return "our plans did not serve it"
    return None


class SeededCases(PreloadTest):
    def test_our_plans_serve_them_and_match_numpy(self) -> None:
        with ThreadPoolExecutor(len(LENGTHS)) as pool:
            logs = pool.map(
                lambda name: self.script_log("array_cases.py", LIBRARY, name, **OUR_KERNELS), LENGTHS
            )
            reports = [report for log in logs for report in log.split("begin ")[1:]]
        faults = [f"{fault}: {report[:700]}" for report in reports if (fault := fault_in(report))]
        print(f"{LIBRARY}: {len(reports) - len(faults)} of {CASES} cases were served and match NumPy")
        self.assertEqual(len(reports), CASES)
        self.assertFalse(bool(faults), "\n".join(faults[:12]))


class WorkAreas(PreloadTest):
    def test_tiles_run_in_the_librarys_own_work_area(self) -> None:
        tiles = OUR_KERNELS | {"FFTUNE_STRATEGY": "cufft", "FFTUNE_TILE": "1", "FFTUNE_STREAMS": "2"}
        log = self.script_log("array_cases.py", LIBRARY, "long", **tiles)
        # These tiles are cuFFT's, and so is their error.
        self.assertEqual([fault_in(report, 2e-6) for report in log.split("begin ")[1:]], [None] * 3, log)


@unittest.skipUnless(LIBRARY == "torch", "only PyTorch has the flag")
class Determinism(PreloadTest):
    def test_cufft_runs_every_call_while_the_flag_is_set(self) -> None:
        log = self.script_log("array_cases.py", LIBRARY, "deterministic", **OUR_KERNELS)
        self.assertEqual([": ran " in part for part in log.split("begin ")[1:]], [False, True, False], log)


if __name__ == "__main__":
    if importlib.util.find_spec(LIBRARY) is None:
        print(f"skipped: {LIBRARY} is not installed")
        sys.exit(harness.SKIPPED)
    harness.main()
