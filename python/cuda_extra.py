"""Gives the package's metadata the one extra, cu12 or cu13, that installs the CUDA libraries it can load."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any


def find_nvcc() -> str | None:
    """Looks where cmake/Dependencies.cmake does."""
    roots = filter(None, (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"))
    folders = [*os.get_exec_path(), *(f"{root}/bin" for root in roots)]
    return shutil.which(os.environ.get("CUDACXX", "nvcc"), path=os.pathsep.join(folders))


def dynamic_metadata(settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, Any]:
    extras = {}
    # Without a toolkit, CMake goes on to name all that is missing.
    if nvcc := find_nvcc():
        major = int(re.findall(r"release (\d+)", subprocess.check_output([nvcc, "--version"], text=True))[0])
        oldest = "12.8" if major == 12 else major
        extras[f"cu{major}"] = [f"cuda-toolkit[cudart,cufft,nvjitlink,nvrtc]>={oldest},<{major + 1}"]
    return {"optional-dependencies": extras}


def dynamic_wheel(settings: Mapping[str, Any]) -> dict[str, bool]:
    return {"optional-dependencies": True}
