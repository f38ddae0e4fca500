#!/usr/bin/env python3
"""Prints the time and peak memory of merging ten runs of 1,024 nodes, and of a trend over 365 runs of 64.

The runs are simulated: a faulty and a healthy one, copied under other dates. It needs h5py, and 4 GB in $TMPDIR.
The output is a Markdown table.
"""

import argparse
import datetime
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from scale import Cost, cost_of

from support.results import redate

FAULT = "faults: [{part: nic, node: node0007, gpu: 3, factor: 0.5}]"


def make_runs(program: str, folder: Path, nodes: int, count: int) -> list[Path]:
    """The first half have a slow NIC."""
    models: list[Path] = []
    for faults in (FAULT, ""):
        cluster = folder / "cluster.yaml"
        cluster.write_text(f"node_type: hgx-h100\nnodes: {nodes}\nnodes_per_leaf: 16\n{faults}\n")
        models.append(folder / f"model{len(models)}.h5")
        cost_of(program, "simulate", cluster, "-o", models[-1])
    runs = [folder / f"day{day:03}.h5" for day in range(count)]
    for day, run in enumerate(runs):
        shutil.copy(models[2 * day // count], run)
        redate(run, f"{datetime.date(2025, 1, 1) + datetime.timedelta(day)}T08:00:00Z")
    return runs


def costs(program: str) -> Iterator[tuple[str, Cost, str]]:
    with tempfile.TemporaryDirectory() as name:
        runs, merged = make_runs(program, Path(name), 1024, 10), Path(name) / "all.h5"
        yield "`merge` of 10 runs of 1,024 nodes", cost_of(program, "merge", *runs, "-o", merged), "30 s, 2,048 MiB"
        yield "`check` of that file", cost_of(program, "check", merged), ""
        yield "`diff` of two of the runs", cost_of(program, "diff", runs[0], runs[-1]), ""
    with tempfile.TemporaryDirectory() as name:
        runs, page = make_runs(program, Path(name), 64, 365), Path(name) / "trend.html"
        cost = cost_of(program, "trend", *runs, "--format", "csv", "-o", page)
        yield "`trend` over 365 runs of 64 nodes, as CSV and a page", cost, "60 s, 1,024 MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fabricvet", required=True, metavar="PATH")
    program = parser.parse_args().fabricvet
    print("| Command (simulated hgx-h100, acceptance suite) | Time | Peak memory | Target |\n|---|--:|--:|---|")
    for title, cost, target in costs(program):
        print(f"| {title} | {cost.seconds:.1f} s | {cost.peak_mib:,.0f} MiB | {target} |", flush=True)


if __name__ == "__main__":
    main()
