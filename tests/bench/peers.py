#!/usr/bin/env python3
"""Holds fabricvet's figures on one GPU against nvbandwidth's, nccl-tests' and its targets, in a Markdown table.

Host links drift by several percent within seconds, so the tools take short turns and medians are compared.
The exit code is 1 if a figure could not be measured.
"""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import programs
import targets
from programs import MIB, NoFigureError
from targets import ALL_GPUS, ENGINES, LATENCY_CASE, LOCAL_CASE, ONE_GPU

LIKE_NVBANDWIDTH = "--tests host,local,latency --engine ce,sm --op h2d,d2h,copy,chase --duplex 0,1"
COPIES = ("h2d", "d2h", "duplex")


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.ours: dict[str, list[float]] = defaultdict(list)
        self.peer: dict[str, list[float]] = defaultdict(list)
        self.problems: list[str] = []

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """A failure costs only the figures inside the block."""
        try:
            yield
        except (NoFigureError, LookupError, ValueError) as error:
            detail = str(error) if isinstance(error, NoFigureError) else f"unexpected output ({error!r})"
            self.problems.append(f"{what}: {' '.join(detail.split())}")
            print(self.problems[-1], file=sys.stderr)

    def fabricvet(self, options: str) -> programs.Run:
        return programs.fabricvet(self.options.fabricvet, options)

    def our_turn(self) -> None:
        with self.attempt("fabricvet's equivalent of nvbandwidth"):
            run = self.fabricvet(LIKE_NVBANDWIDTH)
            known = len(self.problems)
            for engine, copy in product(ENGINES, COPIES):
                with self.attempt(f"{copy} {engine}"):
                    ops, duplex = (("h2d", "d2h"), "1") if copy == "duplex" else ((copy,), "0")
                    rates = [run.figure(test="host", op=op, engine=engine, duplex=duplex, load="alone") for op in ops]
                    self.ours[f"{copy} {engine}"].append(sum(rates))
            for engine in ENGINES:
                with self.attempt(f"local {engine}"):
                    self.ours[f"local {engine}"].append(run.figure(test="local", engine=engine))
            with self.attempt("pointer chase"):
                self.ours["chase"].append(1000 * run.figure("time_us", op="chase", memory="pinned"))
            copies = [row for row in run.rows if row["op"] != "chase"]
            if len(self.problems) > known or any(row["wrong_bytes"] != "0" for row in copies):
                raise NoFigureError("its time does not count, as not everything was measured and verified")
            self.ours["seconds"].append(run.seconds)

    def record_peer(self, found: dict[str, float], prefixes: dict[str, str], engine: str) -> None:
        for copy in COPIES:
            with self.attempt(f"nvbandwidth's {copy} {engine}"):
                names = targets.cases(prefixes, copy, engine)
                self.peer[" + ".join(names)].append(sum(found[name] for name in names))

    def peer_turn(self, engine: str, *, before_ours: bool) -> None:
        """The one-way copies run nearest to our turn."""
        other = LOCAL_CASE if engine == "ce" else LATENCY_CASE
        names = [*(name for copy in COPIES for name in targets.cases(ONE_GPU, copy, engine)), other]
        with self.attempt(f"nvbandwidth's {engine} cases"):
            found = programs.nvbandwidth(self.options.nvbandwidth, *(names[::-1] if before_ours else names))
            self.record_peer(found, ONE_GPU, engine)
            self.peer[other].append(found[other])

    def peer_default_run(self) -> None:
        with self.attempt("nvbandwidth's default run"):
            start = time.monotonic()
            found = programs.nvbandwidth(self.options.nvbandwidth)
            self.peer["seconds"].append(time.monotonic() - start)
            for engine in ENGINES:
                self.record_peer(found, ALL_GPUS, engine)

    def local_engines(self) -> None:
        with self.attempt("local copies"):
            run = self.fabricvet("--tests local --engine ce,sm,tma --sizes 512M")
            for engine in (*ENGINES, "tma"):
                with self.attempt(f"local {engine}"):
                    self.ours[f"512M {engine}"].append(run.figure(engine=engine))

    def staging(self) -> None:
        with self.attempt("staging"):
            run = self.fabricvet("--tests staging --op h2d")
            rows = [row for row in run.largest(memory="staged") if int(row["threads"]) > 1]
            best = max(rows, key=lambda row: float(row["gbps"]))
            self.ours["staged"].append(float(best["gbps"]))
            for memory in ("pinned", "pageable"):
                with self.attempt(f"{memory} h2d"):
                    self.ours[memory].append(run.figure(memory=memory, bytes=best["bytes"]))

    def all_reduce(self) -> None:
        with self.attempt("fabricvet's all_reduce"):
            run = self.fabricvet("--tests collective --op all_reduce --sizes 128M:1G")
            for mib in targets.ALL_REDUCE_MIB:
                self.ours[f"all_reduce {mib}"].append(run.figure(bytes=str(mib * MIB), in_place="0"))
        with self.attempt("nccl-tests"):
            found = programs.all_reduce_perf(self.options.nccl_tests)
            for mib in targets.ALL_REDUCE_MIB:
                self.peer[f"all_reduce {mib}"].append(found[mib * MIB])

    def memory(self) -> None:
        with self.attempt("planned memory"):
            device, host = programs.planned_gib(self.options.fabricvet)
            self.ours["planned device"].append(device)
            self.ours["planned host"].append(host)
        with self.attempt("peak memory"):
            self.ours["peak device"].append(programs.peak_gib(self.options.fabricvet))

    def describe_gpu(self) -> None:
        with self.attempt("the card"):
            name, driver, mhz, top = programs.query_gpu("name,driver_version,clocks.sm,clocks.max.sm").split(", ")
            print(f"{name}, driver {driver}. Before the first run the SM clock was {mhz} of {top} MHz.\n")

    def run(self) -> None:
        time.sleep(self.options.idle)
        self.describe_gpu()
        for repeat in range(self.options.repeats):
            print(f"repeat {repeat + 1} of {self.options.repeats}", file=sys.stderr)
            first, second = ENGINES if repeat % 2 else ENGINES[::-1]
            if repeat == 0:  # Ours finds the GPU cold.
                self.our_turn()
                self.peer_turn(first, before_ours=False)
            else:
                self.peer_turn(first, before_ours=True)
                self.our_turn()
            self.peer_turn(second, before_ours=False)
            if repeat % 2 == 0:
                self.local_engines()
                self.staging()
                self.all_reduce()
        for _ in range(self.options.full_runs):
            self.peer_default_run()
        self.memory()


def main() -> None:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--fabricvet", type=path, required=True, metavar="PATH")
    add("--nvbandwidth", type=path, required=True, metavar="PATH")
    add("--nccl-tests", type=path, required=True, metavar="PATH", help="all_reduce_perf, or its folder")
    add("--repeats", type=int, default=5, metavar="N", help="turns; tma, staging and NCCL join every other one (5)")
    add("--full-runs", type=int, default=1, metavar="N", help="whole default runs of nvbandwidth (1)")
    add("--idle", type=int, default=5, metavar="SECONDS", help="rest for the GPU before the first run (5)")
    options = parser.parse_args()
    if options.repeats < 1 or options.full_runs < 0 or options.idle < 0:
        parser.error("--repeats must be at least 1, and --full-runs and --idle at least 0")
    for program in (options.fabricvet, options.nvbandwidth, options.nccl_tests):
        if not program.exists():
            parser.error(f"{program} does not exist")

    bench = Bench(options)
    try:
        bench.run()
    except KeyboardInterrupt:
        bench.problems.append("interrupted")
    print(f"Medians, with ranges, of up to {options.repeats} runs. A spread is the range over the median.\n")
    print(targets.table(bench.ours, bench.peer))
    if bench.problems:
        print("\nNot measured:", *(f"- {problem}" for problem in dict.fromkeys(bench.problems)), sep="\n")
        sys.exit(1)


if __name__ == "__main__":
    main()
