"""What we bundle is private: it replaces none of a program's libraries, and they do not replace it."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

FOLDER = Path(os.environ["LIBRARIES"])
BUNDLED = re.compile(
    r"(?m)^.*(?: (?:fftwf?_|sqlite3)| (?:fmt|spdlog)::|\[lib(?:fftw3\w*|sqlite3|fmt|spdlog)\.so).*"
)


class Bundled(unittest.TestCase):
    def test_no_binary_imports_exports_or_loads_them(self) -> None:
        binaries = [*FOLDER.glob("libfftune*.so"), *FOLDER.parent.glob("bin/fftune")]
        self.assertIn(FOLDER / "libfftune_host.so", binaries)
        for binary in binaries:
            listing = subprocess.check_output(
                ["readelf", "--wide", "--demangle", "--dynamic", "--dyn-syms", binary], text=True
            )
            self.assertIn("libc.so", listing)
            self.assertEqual(
                [line for line in BUNDLED.findall(listing) if "fftune::" not in line], [], binary
            )

    def test_a_program_that_has_their_symbols_gets_right_results(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            cache = Path(folder, "cache.db")
            variables = {"LD_PRELOAD": os.environ["IMPOSTOR"], "FFTUNE_CACHE": str(cache)}
            variables |= {"FFTUNE_TIME_LIMIT": "0.2", "FFTUNE_LOG": "warn"}
            subprocess.run([os.environ["EXAMPLE"]], env=os.environ | variables, check=True)
            self.assertTrue(cache.exists())


if __name__ == "__main__":
    unittest.main()
