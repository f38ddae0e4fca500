#!/usr/bin/env python3
"""Compares fabricvet's figures on one GPU with nvbandwidth's, and prints a Markdown table.

Host links drift by several percent from minute to minute, so the two tools take turns and medians are compared.
"""

import argparse
import csv
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    name: str
    test: str
    op: str
    engine: str
    nvbandwidth: str
    """The test case that it is compared with."""


FIGURES = (
    Figure("h2d, ce", "host", "h2d", "ce", "host_to_device_memcpy_ce"),
    Figure("d2h, ce", "host", "d2h", "ce", "device_to_host_memcpy_ce"),
    Figure("h2d, sm", "host", "h2d", "sm", "host_to_device_memcpy_sm"),
    Figure("d2h, sm", "host", "d2h", "sm", "device_to_host_memcpy_sm"),
    Figure("local, ce", "local", "copy", "ce", "device_local_copy"),
    # nvbandwidth has no local copy by a kernel.
    Figure("local, sm", "local", "copy", "sm", "device_local_copy"),
)

# Pairs of fabricvet's own figures.
RATIOS = (("local, sm", "local, ce"),)

Rates = dict[str, float]


def output_of(*command: str | Path) -> str:
    first_gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": first_gpu}
    try:
        result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
    if result.returncode != 0:
        sys.exit(f"{command[0]} ended with code {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


def run_fabricvet(program: Path) -> Rates:
    tests = ",".join(dict.fromkeys(figure.test for figure in FIGURES))
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.h5"
        output_of(program, "run", "--backend", "cuda", "--tests", tests, "-o", results)
        rows = list(csv.DictReader(io.StringIO(output_of(program, "export", results, "--format", "csv"))))
    rates = {}
    for figure in FIGURES:
        cells = {"test": figure.test, "op": figure.op, "engine": figure.engine}
        cells |= {"load": "alone", "duplex": "0", "status": "ok"}
        matches = [row for row in rows if cells.items() <= row.items()]
        if not matches:
            sys.exit(f"fabricvet did not measure {figure.name}")
        rates[figure.name] = float(max(matches, key=lambda row: int(row["bytes"]))["gbps"])
    return rates


def run_nvbandwidth(program: Path) -> Rates:
    cases = dict.fromkeys(figure.nvbandwidth for figure in FIGURES)
    report = json.loads(output_of(program, "--json", "--testcase", *cases))["nvbandwidth"]
    found = {case["name"]: case["bandwidth_matrix"] for case in report["testcases"] if "bandwidth_matrix" in case}
    if missing := cases.keys() - found.keys():
        sys.exit(f"nvbandwidth did not measure {', '.join(sorted(missing))}")
    return {figure.name: float(found[figure.nvbandwidth][0][0]) for figure in FIGURES}


def cell(rates: list[float]) -> str:
    digits = 0 if min(rates) >= 1000 else 1
    return f"{statistics.median(rates):.{digits}f} ({min(rates):.{digits}f} to {max(rates):.{digits}f})"


def ratio(one: list[float], other: list[float]) -> str:
    return f"{statistics.median(one) / statistics.median(other):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fabricvet", type=Path, required=True, metavar="PATH")
    parser.add_argument("--nvbandwidth", type=Path, required=True, metavar="PATH")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="runs of each tool (default: 5)")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")

    ours: dict[str, list[float]] = defaultdict(list)
    theirs: dict[str, list[float]] = defaultdict(list)
    turns: list[tuple[Callable[[Path], Rates], Path, dict[str, list[float]]]] = [
        (run_fabricvet, options.fabricvet, ours),
        (run_nvbandwidth, options.nvbandwidth, theirs),
    ]
    for repeat in range(options.repeats):
        print(f"repeat {repeat + 1} of {options.repeats}", file=sys.stderr)
        for run, program, rates in turns:
            for name, rate in run(program.absolute()).items():
                rates[name].append(rate)
        turns.reverse()  # Neither always finds the GPU warmed by the other.

    print(f"GB/s: the median of {options.repeats} runs, and their range.\n")
    print("| Copy | fabricvet | nvbandwidth | Ratio |\n|---|---|---|---|")
    for name in ours:
        print(f"| {name} | {cell(ours[name])} | {cell(theirs[name])} | {ratio(ours[name], theirs[name])} |")
    for one, other in RATIOS:
        print(f"\nfabricvet's {one} over its {other}: {ratio(ours[one], ours[other])}")


if __name__ == "__main__":
    main()
