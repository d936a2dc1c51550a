"""Programs that were linked against release 0.1 meet the libraries in $LIBRARIES. $CC builds them."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

FOLDER = Path(os.environ["LIBRARIES"])


def run_old_program(library: str, symbol: str) -> subprocess.CompletedProcess[str]:
    """It prints a line, calls the symbol, and prints the text that it gets."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # All that the linker took from the old library: its name, and the symbol's version.
        (folder / "old.map").write_text(f"FFTUNE_0 {{ global: {symbol}; }};")
        (folder / "old.c").write_text(f"void {symbol}(void) {{}}")
        (folder / "main.c").write_text(
            f"#include <stdio.h>\nconst char* {symbol}(int);\n"
            f'int main(void) {{ puts("started"); fflush(stdout); puts({symbol}(0)); }}'
        )
        for words in (
            f"-shared -fPIC old.c -o old.so -Wl,-soname,{library},--version-script=old.map",
            "main.c old.so -o main -Wl,-z,lazy",
        ):
            subprocess.run([os.environ["CC"], *words.split()], cwd=folder, check=True)
        environment = os.environ | {"LD_LIBRARY_PATH": f"{FOLDER}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
        return subprocess.run([folder / "main"], env=environment, capture_output=True, text=True, check=False)


class OldBinaries(unittest.TestCase):
    def test_one_in_c_runs(self) -> None:
        done = run_old_program("libfftune.so.0", "fftune_version")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"^started\n\d+\.\d+\.\d+\n$")

    def test_one_in_cpp_does_not_start(self) -> None:
        for library, symbol in (
            ("libfftune_core.so.0", "_ZN6fftune9to_stringENS_4ModeE"),
            ("libfftune_host.so.0", "_ZN6fftune8HostPlanD1Ev"),
            ("libfftune_mpi.so.0", "_ZN6fftune3mpi15LocalReductionsD1Ev"),
        ):
            with self.subTest(library):
                if "mpi" in library and not (FOLDER / library).exists():
                    self.skipTest("built without MPI")
                done = run_old_program(library, symbol)
                self.assertNotEqual(done.returncode, 0)
                self.assertEqual(done.stdout, "")
                self.assertIn("version `FFTUNE_0' not found", done.stderr)

    def test_one_in_cpp_that_takes_nothing_from_the_core_is_stopped_at_its_first_call(self) -> None:
        # It asks for the same library and version as one in C, so the loader learns no more until then.
        done = run_old_program("libfftune.so.0", "_ZN6fftune6locateEPKv")
        self.assertEqual((done.returncode, done.stdout), (127, "started\n"))
        self.assertIn("undefined symbol: _ZN6fftune6locateEPKv, version FFTUNE_0", done.stderr)


if __name__ == "__main__":
    unittest.main()
