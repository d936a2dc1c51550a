"""What the shared libraries in $LIBRARIES export, and what they link."""

import os
import re
import subprocess
import unittest
from pathlib import Path

FOLDER = Path(os.environ["LIBRARIES"])
HEADERS = Path(__file__).resolve().parents[2] / "include/fftune"
PUBLIC = sorted(path.stem for path in FOLDER.glob("libfftune*.so") if "preload" not in path.name)


def output_of(*words: str, library: str) -> str:
    return subprocess.run(
        [*words, FOLDER / f"{library}.so"], capture_output=True, text=True, check=True
    ).stdout


def exports(library: str) -> list[tuple[str, str]]:
    """Each symbol, demangled, with its version."""
    listing = output_of("nm", "--dynamic", "--defined-only", "--demangle", library=library)
    return re.findall(r"^\w+ [^A] ([^@\n]+)@*(.*)$", listing, re.MULTILINE)


def owner_of(symbol: str) -> str:
    """The class or function that the symbol belongs to."""
    found = re.match(
        r"(?:[\w ]+ for )?(?:fftune::(?:advisor::|mpi::(?:detail::)?)?|(?=fftune_))(\w+)", symbol
    )
    return found[1] if found and "::State::" not in symbol else symbol


def needs(library: str) -> set[str]:
    return set(re.findall(r"/(lib\w+)\.so", output_of("ldd", library=library)))


class Exports(unittest.TestCase):
    def test_they_are_exactly_what_the_headers_mark(self) -> None:
        marked = set()
        for header in HEADERS.rglob("*.*"):
            is_built = header.stem not in ("mpi", "distributed") or "libfftune_mpi" in PUBLIC
            if header.name != "export.hpp" and is_built:
                marked |= set(
                    re.findall(r"FFTUNE_API[^(){:]*?(?:::[^(){:]*?)*(\w+)(?:\(| [{:])", header.read_text())
                )
        exported = {
            owner_of(name) for each in PUBLIC for name, version in exports(each) if version == "FFTUNE_0"
        }
        self.assertEqual(exported, marked, "cmake/core.map.in lists those of fftune::core")

    def test_only_the_core_has_private_symbols_and_no_other_library_repeats_them(self) -> None:
        for library in PUBLIC:
            for name, version in exports(library):
                if version != "FFTUNE_0":
                    self.assertRegex(
                        f"{library} {version} {name}", r"^libfftune_core FFTUNE_PRIVATE_.* fftune::"
                    )
        for library in [*PUBLIC, "libfftune_preload_engine"]:
            defined = output_of("nm", "--defined-only", "--demangle", library=library)
            self.assertEqual("fftune::detail::store_for" in defined, library == "libfftune_core", library)

    def test_each_links_only_what_it_should(self) -> None:
        self.assertFalse(needs("libfftune_core") & {"libcufft", "libnvrtc"})
        for library in [*PUBLIC, "libfftune_preload_engine"]:
            self.assertEqual("libfftw3" in needs(library), library == "libfftune_host", library)
            self.assertEqual("libmpi" in needs(library), library == "libfftune_mpi", library)
            self.assertNotIn("libcuda", needs(library))


if __name__ == "__main__":
    unittest.main()
