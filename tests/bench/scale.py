#!/usr/bin/env python3
"""Prints the time and peak memory of simulate and check at 102 and 1,024 nodes, as a Markdown table."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SMALL, LARGE = 102, 1024
# A verdict of fail or incomplete took the same work.
VERDICT_CODES = (0, 3, 4)


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float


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


def costs_at(program: Path, nodes: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        cluster, results = Path(folder) / "cluster.yaml", Path(folder) / "results.h5"
        cluster.write_text(f"node_type: hgx-h100\nnodes: {nodes}\n")
        return {
            "simulate": cost_of(program, "simulate", cluster, "-o", results),
            "check": cost_of(program, "check", results),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[2] / "build/release/fabricvet"
    parser.add_argument("--fabricvet", type=Path, default=built, metavar="PATH")
    program = parser.parse_args().fabricvet.resolve()
    small, large = costs_at(program, SMALL), costs_at(program, LARGE)
    print(f"| Command (simulated hgx-h100, acceptance suite) | {SMALL} nodes | {LARGE:,} nodes | Ratio |")
    print("|---|--:|--:|--:|")
    for command, few in small.items():
        many = large[command]
        for what, unit, digits, low, high in (
            ("time", "s", 2, few.seconds, many.seconds),
            ("peak memory", "MiB", 0, few.peak_mib, many.peak_mib),
        ):
            print(f"| `{command}`, {what} | {low:.{digits}f} {unit} | {high:.{digits}f} {unit} | {high / low:.1f} |")


if __name__ == "__main__":
    main()
