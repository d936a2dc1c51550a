"""Loads CUDA's libraries, in the major version that built the package, before the extension needs them.

A process may hold another major version too, whose files and symbol versions have other names.
"""

import ctypes
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

# First: under conda it loads the environment's libstdc++, which PyTorch needs in place of the system's.
import numpy  # noqa: F401

from fftune._build import CUDA_MAJOR, CUFFT_MAJOR, TOOLKIT_FOLDER

NEEDED = (f"libcudart.so.{CUDA_MAJOR}", f"libnvrtc.so.{CUDA_MAJOR}", f"libcufft.so.{CUFFT_MAJOR}")
# Some releases of cuFFT need it, and cannot find it among NVIDIA's wheels.
LINKER = f"libnvJitLink.so.{CUDA_MAJOR}"


def places_of(name: str) -> Iterator[Path]:
    """The copies that PyTorch and CuPy would load come first, so that a process has one of each."""
    for folder in sys.path:
        yield from sorted(Path(folder).absolute().glob(f"nvidia/*/lib/{name}"))
    for prefix in filter(None, (sys.prefix, os.environ.get("CONDA_PREFIX"))):
        yield Path(prefix, "lib", name)
    yield Path(name)  # the loader's own search
    for root in filter(None, (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"))):
        yield from (Path(root, "lib64", name), Path(root, "lib", name))
    if TOOLKIT_FOLDER:
        yield Path(TOOLKIT_FOLDER, name)


def opens(path: Path, mode: int = os.RTLD_LOCAL) -> bool:
    try:
        ctypes.CDLL(str(path), mode)
    except OSError:
        return False
    return True


def load(name: str) -> Path | None:
    """Gives the file that it loaded, the bare name if the loader knew the library, or None."""
    if opens(Path(name), os.RTLD_NOLOAD):
        return Path(name)
    return next(filter(opens, places_of(name)), None)


@functools.cache
def load_libraries() -> list[str]:
    """Gives the folders that another program must be told of, to find the same libraries."""
    found = {name: load(name) for name in (LINKER, *NEEDED)}
    if missing := [name for name in NEEDED if not found[name]]:
        raise ImportError(
            f"fftune needs CUDA {CUDA_MAJOR}, and cannot load {', '.join(missing)}. To get them, run\n"
            f"    pip install 'cuda-toolkit[cudart,cufft,nvjitlink,nvrtc]=={CUDA_MAJOR}.*'\n"
            f"or set CUDA_HOME to a CUDA Toolkit {CUDA_MAJOR}."
        )
    folders = list(dict.fromkeys(path.parent for path in found.values() if path and path.is_absolute()))
    # NVRTC opens this by name when it first compiles, and does not look in its own folder.
    for folder in folders:
        for builtins in folder.glob(f"libnvrtc-builtins.so.{CUDA_MAJOR}.*"):
            opens(builtins)
    return [str(folder) for folder in folders]
