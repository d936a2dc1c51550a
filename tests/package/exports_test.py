"""What the shared libraries in $LIBRARIES export, and what they link."""

import os
import re
import subprocess
import unittest
from pathlib import Path

FOLDER = Path(os.environ["LIBRARIES"])
C_HEADER = Path(__file__).resolve().parents[2] / "include/fftune/fftune.h"
PUBLIC = sorted(path.stem for path in FOLDER.glob("libfftune*.so") if "preload" not in path.name)


def output_of(*words: str, library: str) -> str:
    return subprocess.run(
        [*words, FOLDER / f"{library}.so"], capture_output=True, text=True, check=True
    ).stdout


def exports(library: str) -> list[tuple[str, str]]:
    """Each symbol, demangled, with its version."""
    listing = output_of("nm", "--dynamic", "--defined-only", "--demangle", library=library)
    return re.findall(r"^\w+ [^A] ([^@\n]+)@*(.*)$", listing, re.MULTILINE)


def needs(library: str) -> set[str]:
    return set(re.findall(r"/(lib\w+)\.so", output_of("ldd", library=library)))


class Exports(unittest.TestCase):
    def test_only_the_c_api_keeps_its_version_between_releases(self) -> None:
        declared = set(re.findall(r"FFTUNE_API[^(]*?(\w+)\(", C_HEADER.read_text()))
        for library in PUBLIC:
            lasting = {name for name, version in exports(library) if not version.startswith("FFTUNE_CXX_")}
            self.assertEqual(lasting, declared if library == "libfftune" else set())
        self.assertIn(("fftune_version", "FFTUNE_0"), exports("libfftune"))

    def test_no_other_library_repeats_the_core(self) -> None:
        for library in [*PUBLIC, "libfftune_preload_engine"]:
            defined = output_of("nm", "--defined-only", "--demangle", library=library)
            self.assertEqual("fftune::detail::store_for" in defined, library == "libfftune_core", library)

    def test_each_links_only_what_it_should(self) -> None:
        self.assertFalse(needs("libfftune_core") & {"libcufft", "libnvrtc"})
        for library in [*PUBLIC, "libfftune_preload_engine"]:
            has_fftw = "fftwf_execute_dft" in output_of("nm", library=library)
            self.assertEqual(has_fftw, library == "libfftune_host", library)
            self.assertEqual("libmpi" in needs(library), library == "libfftune_mpi", library)
            self.assertNotIn("libcuda", needs(library))


if __name__ == "__main__":
    unittest.main()
