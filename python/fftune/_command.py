"""Runs the `fftune` program that the package carries."""

import os
import signal
import sys
from pathlib import Path

from fftune import _cuda
from fftune._errors import Error


def command() -> tuple[Path, dict[str, str]]:
    """The program in the package, and an environment in which it finds the same CUDA libraries as Python."""
    program = Path(__file__).parent / "bin" / "fftune"
    if not program.exists():
        raise Error("this build of fftune has no command, because it was made with FFTUNE_BUILD_TOOLS=OFF")
    folders = [os.environ.get("LD_LIBRARY_PATH", ""), *_cuda.load_libraries()]
    return program, {**os.environ, "LD_LIBRARY_PATH": ":".join(dict.fromkeys(filter(None, folders)))}


def main() -> None:
    try:
        program, environment = command()
    except Error as error:
        sys.exit(f"fftune: {error}")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, ["fftune", *sys.argv[1:]], environment)
