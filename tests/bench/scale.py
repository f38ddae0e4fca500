#!/usr/bin/env python3
"""Prints the time and peak memory of the commands, and the report's size and opening time, at 102 and 1,024 nodes.

The output is a Markdown table.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.browser import Browser, find_chromium

SMALL, LARGE = 102, 1024
# A verdict of fail or incomplete took the same work.
VERDICT_CODES = (0, 3, 4)


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str
    digits: int

    def __str__(self) -> str:
        return f"{self.value:.{self.digits}f} {self.unit}"


def cost_of(*command: str | Path) -> Cost:
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        start = time.monotonic()
        try:
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        except OSError as error:
            sys.exit(f"cannot run {command[0]}: {error.strerror}")
        # Only wait4 gives the peak memory of one child.
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in VERDICT_CODES:
            errors.seek(0)
            sys.exit(f"{command[1]} ended with code {process.returncode}: {errors.read()[-500:].strip()}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def seconds_to_open(chromium: str, report: Path) -> float:
    """From the request to the first frame of the finished page, in a browser that is already running."""
    with closing(Browser(chromium)) as browser:
        start = time.monotonic()
        browser.open(report)
        return time.monotonic() - start


def faults_in_a_tenth(nodes: int) -> Iterator[str]:
    draw = random.Random(1)
    for node, gpu, part in itertools.product(range(1, nodes + 1), range(8), ("pcie", "nvlink", "nic")):
        if draw.random() < 0.1:
            yield f"  - {{part: {part}, node: node{node:04}, gpu: {gpu}, factor: {draw.uniform(0.2, 0.85):.2f}}}\n"


def figures_at(program: Path, nodes: int) -> dict[str, Figure]:
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        cluster, results, report = (Path(folder) / name for name in ("cluster.yaml", "results.h5", "results.html"))
        cluster.write_text(f"node_type: hgx-h100\nnodes: {nodes}\n")
        commands: dict[str, tuple[str | Path, ...]] = {
            "simulate": (cluster, "-o", results),
            "check": (results,),
            "export --format json": (results,),
            "export --format prometheus": (results,),
            "report": (results, "-o", report),
        }
        for command, arguments in commands.items():
            cost = cost_of(program, *command.split(), *arguments)
            figures[f"`{command}`, time"] = Figure(cost.seconds, "s", 2)
            figures[f"`{command}`, peak memory"] = Figure(cost.peak_mib, "MiB", 0)
        cluster.write_text(cluster.read_text() + "faults:\n" + "".join(faults_in_a_tenth(nodes)))
        cost_of(program, "simulate", cluster, "-o", results, "--force")
        cost = cost_of(program, "check", results)
        figures["`check` with 10% of the parts faulty, time"] = Figure(cost.seconds, "s", 2)
        figures["`check` with 10% of the parts faulty, peak memory"] = Figure(cost.peak_mib, "MiB", 0)
        figures["The report's size"] = Figure(report.stat().st_size / 1e6, "MB", 2)
        if chromium := find_chromium():
            figures["Opening it in headless Chromium"] = Figure(seconds_to_open(chromium, report), "s", 2)
        else:
            print("chromium is not on PATH, so the report's opening time is left out", file=sys.stderr)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[2] / "build/release/fabricvet"
    parser.add_argument("--fabricvet", type=Path, default=built, metavar="PATH")
    program = parser.parse_args().fabricvet.resolve()
    small, large = figures_at(program, SMALL), figures_at(program, LARGE)
    print(f"| Command (simulated hgx-h100, acceptance suite) | {SMALL} nodes | {LARGE:,} nodes | Ratio |")
    print("|---|--:|--:|--:|")
    for what, few in small.items():
        print(f"| {what} | {few} | {large[what]} | {large[what].value / few.value:.1f} |")


if __name__ == "__main__":
    main()
