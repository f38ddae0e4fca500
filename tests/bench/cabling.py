#!/usr/bin/env python3
"""Prints the time and peak memory of `cabling` on dumps of 10,000 and 100,000 ports, as a Markdown table."""

import argparse
import multiprocessing
import sys
import tempfile
from pathlib import Path

from scale import cost_of

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.fabrics import ibnetdiscover, rail_fabric

NODES, RAILS, SPINES = 32, 8, 16
SMALL, LARGE = 10, 100
PORTS_IN_GROUP = 2 * RAILS * (NODES + 2 * SPINES)


def write_dumps(folder: Path, groups: int) -> None:
    """In the faulty one, one cable in 50 is slow, one is missing, and two are swapped."""
    cables = rail_fabric(groups, NODES, RAILS, SPINES)
    (folder / "healthy").write_text(ibnetdiscover(cables))
    for slow, first, second in zip(cables[::50], cables[1::50], cables[2::50], strict=False):
        slow.rate = "2xHDR"
        first.upper, second.upper = second.upper, first.upper
    del cables[3::50]
    (folder / "faulty").write_text(ibnetdiscover(cables))


def costs_at(program: Path, groups: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as name:
        healthy, faulty = Path(name) / "healthy", Path(name) / "faulty"
        # In another process, because a child's peak memory starts from its parent's.
        writer = multiprocessing.Process(target=write_dumps, args=(Path(name), groups))
        writer.start()
        writer.join()
        costs = {
            "Healthy": cost_of(program, "cabling", healthy),
            "8% of the cables faulty": cost_of(program, "cabling", faulty),
            "The same, with `--plan`": cost_of(program, "cabling", faulty, "--plan", healthy),
        }
    return {what: f"{cost.seconds:.2f} s, {cost.peak_mib:.0f} MiB" for what, cost in costs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[2] / "build/release/fabricvet"
    parser.add_argument("--fabricvet", type=Path, default=built, metavar="PATH")
    program = parser.parse_args().fabricvet.resolve()
    small, large = costs_at(program, SMALL), costs_at(program, LARGE)
    print(f"| ibnetdiscover dump | {SMALL * PORTS_IN_GROUP:,} ports | {LARGE * PORTS_IN_GROUP:,} ports |")
    print("|---|--:|--:|")
    for what, cost in small.items():
        print(f"| {what} | {cost} | {large[what]} |")


if __name__ == "__main__":
    main()
