"""Prints a table of cosine transforms beside our own r2c of the same shape, VkFFT and cupyx.scipy.fft.

It reads what `fftune-bench-vkfft bench --json` printed for lists/cosine.txt, and times CuPy. Needs a GPU.
"""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import cupy
from cupyx.scipy import fft
from timing import milliseconds

HEADINGS = ("ms", "multiple of r2c", "gain on cuFFT", "gain on VkFFT", "gain on CuPy")


def cupy_ms(kind: str, shape: str, batch: int) -> float:
    data = cupy.random.random((batch, *map(int, shape.split("x"))), dtype=cupy.float32)
    axes = range(1, data.ndim)
    (time,) = milliseconds([lambda: fft.dctn(data, type=int(kind[-1]), axes=axes)], least_calls=1)
    cupy.fft.config.get_plan_cache().clear()
    return time


def read_results(path: Path) -> dict[tuple[str, str], dict[str, Any]]:
    """By kind and shape."""
    results = {}
    for record in map(json.loads, path.read_text().splitlines()):
        if record.get("fault") or not record.get("time_ms"):
            raise SystemExit(f"{record['problem']} has no checked result")
        kind, _precision, shape, batch, _inplace = record["problem"].split()
        results[kind, shape] = {**record, "batch": int(batch.removeprefix("batch="))}
    return results


def print_row(name: str, figures: list[float]) -> None:
    """0 stands for a peer that did not run."""
    print(f"| {name} | {' | '.join(f'{figure:.2f}' if figure else '-' for figure in figures)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="one JSON object a line")
    results = read_results(parser.parse_args().results)
    print(f"| problem | {' | '.join(HEADINGS)} |\n|---|{'---:|' * len(HEADINGS)}")
    rows = []
    for (kind, shape), record in results.items():
        if kind == "r2c":
            continue
        ours = record["time_ms"]
        peers = (record["baseline_ms"], record.get("vkfft_ms") or 0, cupy_ms(kind, shape, record["batch"]))
        rows.append([ours, ours / results["r2c", shape]["time_ms"], *(peer / ours for peer in peers)])
        print_row(f"`{kind} {shape} batch={record['batch']}`", rows[-1])
    print_row("geometric mean", [geometric_mean(filter(None, column)) for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
