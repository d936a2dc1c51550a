"""Turns the output of `fftune bench --json` into a Markdown table on stdout, and optionally a chart."""

import argparse
import json
import math
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import geometric_mean

COLOURS = {"cuFFT": "#8a8f98", "VkFFT": "#d9822b", "fftune": "#1c6fd1"}
FIELDS = {"cuFFT": "baseline_ms", "VkFFT": "vkfft_ms", "fftune": "time_ms"}
LABEL_WIDTH = 290
PLOT_WIDTH = 520
ROW_HEIGHT = 17
TOP = 56


@dataclass
class Row:
    problem: str
    floors: dict[str, float]
    """Each library's time as a multiple of the copy floor."""
    how: str = ""


def with_best_cufft(floors: dict[str, float], patient: float) -> dict[str, float]:
    """The baseline is the better of cuFFT's default plan and its patient one."""
    return {**floors, "cuFFT": min(floors["cuFFT"], patient or math.inf)} if "cuFFT" in floors else floors


def describe(recipe: str) -> str:
    values = dict(word.split("=") for word in recipe.split())
    kernels = [name for name in values if re.fullmatch(r"(.*\.)?fft\d*", name)]
    words = [f"{len(kernels)} pass{'es' * (len(kernels) > 1)}" if kernels else "cuFFT"]
    if any(name.startswith("lag") for name in values):
        words.append("joined")
    if any(name.startswith("cluster") for name in values):
        words.append("clusters")
    if "tile" in values:
        words.append("tiled")
    return ", ".join(words)


def read_rows(path: Path, default_plan: bool) -> list[Row]:
    rows = []
    for line in path.read_text().splitlines():
        record = json.loads(line)
        if record.get("fault") or not record.get("time_ms"):
            raise SystemExit(f"{record['problem']} has no checked result")
        floors = {name: record[key] / record["floor_ms"] for name, key in FIELDS.items() if record.get(key)}
        if not default_plan:
            floors = with_best_cufft(floors, (record.get("patient_ms") or 0) / record["floor_ms"])
        rows.append(Row(record["problem"], floors, describe(record["recipe"])))
    return rows


def mean_row(rows: list[Row]) -> Row:
    """Only of libraries that ran every problem, so that the means compare."""
    names = [name for name in FIELDS if all(name in row.floors for row in rows)]
    return Row("geometric mean", {name: geometric_mean(row.floors[name] for row in rows) for name in names})


def libraries(rows: list[Row]) -> list[str]:
    return [name for name in FIELDS if any(name in row.floors for row in rows)]


def table(rows: list[Row]) -> str:
    names = libraries(rows)
    rivals = names[:-1]
    lines = [
        ["problem", *names, *(f"gain on {name}" for name in rivals), "how"],
        ["---", *["---:"] * (len(names) + len(rivals)), "---"],
    ]
    for row in rows:
        times = [f"{row.floors[name]:.2f}" if name in row.floors else "-" for name in names]
        gains = [f"{row.floors[n] / row.floors['fftune']:.2f}x" if n in row.floors else "-" for n in rivals]
        lines.append([row.problem, *times, *gains, row.how])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def chart(rows: list[Row]) -> str:
    doublings = math.ceil(math.log2(max(max(row.floors.values()) for row in rows))) or 1
    height = TOP + ROW_HEIGHT * len(rows)

    def x(floors: float) -> str:
        return f"{LABEL_WIDTH + 10 + PLOT_WIDTH * math.log2(floors) / doublings:.1f}"

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {LABEL_WIDTH + PLOT_WIDTH + 30} {height}"'
        ' font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="18" font-size="13">Time as a multiple of copying the data; left is faster</text>',
    ]
    for place, name in enumerate(libraries(rows)):
        colour = COLOURS[name]
        parts.append(f'<text x="{560 + 80 * place}" y="18" font-size="13" fill="{colour}">● {name}</text>')
    for tick in (2**power for power in range(doublings + 1)):
        parts.append(f'<path d="M{x(tick)} {TOP - 12}V{height}" stroke="#ddd"/>')
        parts.append(f'<text x="{x(tick)}" y="{TOP - 17}" text-anchor="middle">{tick}x</text>')
    for index, row in enumerate(rows):
        y = TOP + ROW_HEIGHT * index
        label = escape(row.problem.removesuffix(" inplace"))
        fastest, slowest = min(row.floors.values()), max(row.floors.values())
        parts.append(f'<text x="{LABEL_WIDTH - 5}" y="{y + 4}" text-anchor="end">{label}</text>')
        parts.append(f'<path d="M{x(fastest)} {y}H{x(slowest)}" stroke="#bbb"/>')
        for name, floors in row.floors.items():
            parts.append(f'<circle cx="{x(floors)}" cy="{y}" r="4" fill="{COLOURS[name]}"/>')
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="one JSON object a line")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    parser.add_argument("--default-plan", action="store_true", help="leave cuFFT's patient JIT out")
    arguments = parser.parse_args()
    rows = read_rows(arguments.results, arguments.default_plan)
    rows.append(mean_row(rows))
    print(table(rows))
    if arguments.chart:
        arguments.chart.write_text(chart(rows))


if __name__ == "__main__":
    main()
