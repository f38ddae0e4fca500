#!/usr/bin/env python3
"""Holds fabricvet's figures on one GPU against nvbandwidth's, nccl-tests' and its targets, in a Markdown table.

Host links drift by several percent within seconds, so each of our runs is paired with the peer's next to it.
The exit code is 1 if a figure could not be measured.
"""

import argparse
import sys
from pathlib import Path

import paired
import programs
from contests import Tools, all_contests


def main() -> None:
    def path(text: str) -> Path:
        if not Path(text).exists():
            raise argparse.ArgumentTypeError(f"{text} does not exist")
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--fabricvet", type=path, required=True, metavar="PATH")
    add("--nvbandwidth", type=path, required=True, metavar="PATH")
    add("--nccl-tests", type=path, required=True, metavar="PATH", help="all_reduce_perf, or its folder")
    add("--released", type=path, metavar="PATH", help="an earlier fabricvet, for the time of the quick suite")
    add("--budget", type=float, default=600, metavar="SECONDS", help="no pair is begun after this time (600)")
    add("--only", default="", metavar="TEXT", help="the figures whose name has this text, and those run with them")
    options = parser.parse_args()
    tools = Tools(options.fabricvet, options.nvbandwidth, options.nccl_tests, options.released)
    contests = [each for each in all_contests(tools) if any(options.only in target.figure for target in each.targets)]
    if not contests:
        parser.error(f"no figure has '{options.only}' in its name")

    problems = paired.sample(contests, options.budget)
    print(paired.HEAD, *(row for contest in contests for row in contest.rows()), sep="\n")
    if not options.only:
        try:
            device, host = programs.planned_gib(tools.fabricvet)
            peak, card = programs.peak_gib(tools.fabricvet), programs.query_gpu("name,driver_version")
            print(f"\n{card}. For each rank, the acceptance suite plans {device:g} GiB of GPU and {host:g} GiB")
            print(f"of host memory. Its peak on the GPU is {peak:.2f} GiB.")
        except paired.NoFigureError as error:
            problems.append(f"memory: {error}")
    if problems:
        print("\nNot measured:", *(f"- {problem}" for problem in problems), sep="\n")
        sys.exit(1)


if __name__ == "__main__":
    main()
