"""What is held against what on one GPU, and the targets."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import programs
from paired import Contest, Figures, NoFigureError, Target, in_turns
from programs import MIB

LEVEL = 0.995
ALL_REDUCE_MIB = (128, 256, 512, 1024)
HOST_CASES = {"h2d": "host_to_device", "d2h": "device_to_host"}
LIKE_NVBANDWIDTH = "--tests host,local,latency --engine ce,sm --op h2d,d2h,copy,chase --duplex 0,1"


@dataclass(frozen=True)
class Tools:
    fabricvet: Path
    nvbandwidth: Path
    nccl_tests: Path
    released: Path | None

    def run(self, options: str) -> programs.Run:
        return programs.fabricvet(self.fabricvet, options)


def one_way_cases(engine: str) -> list[str]:
    return [f"{case}_memcpy_{engine}" for case in HOST_CASES.values()]


def duplex_cases(engine: str) -> list[str]:
    return [f"{case}_bidirectional_memcpy_{engine}" for case in HOST_CASES.values()]


def host_rates(run: programs.Run, duplex: str) -> list[float]:
    return [run.figure(test="host", op=op, duplex=duplex, load="alone") for op in HOST_CASES]


def beside_nvbandwidth(tools: Tools) -> Iterator[Contest]:
    """Each contest is short, so that the link drifts little within a pair, and a decided figure costs no more time."""

    def one_way(engine: str) -> Figures:
        return host_rates(tools.run(f"--tests host --engine {engine} --op h2d,d2h --duplex 0"), "0")

    def peer(*cases: str) -> Callable[[], Figures]:
        return partial(programs.nvbandwidth, tools.nvbandwidth, cases)

    for engine, least in (("ce", LEVEL), ("sm", 1)):
        yield Contest(
            [Target(f"Host to device by {engine}, GB/s", least), Target(f"Device to host by {engine}, GB/s", LEVEL)],
            in_turns(partial(one_way, engine), peer(*one_way_cases(engine))),
        )

    def local() -> Figures:
        return [tools.run("--tests local --engine ce").figure(test="local")]

    def latency() -> Figures:
        return [1000 * tools.run("--tests latency --engine sm --op chase").figure("time_us", memory="pinned")]

    yield Contest([Target("Local copy by ce, GB/s", LEVEL)], in_turns(local, peer("device_local_copy")))
    target = Target("Latency of a load from host memory, ns", 0.95, 1.05)
    yield Contest([target], in_turns(latency, peer("host_device_latency_sm")))


def duplex_by_copy_engine(tools: Tools) -> Contest:
    def ours() -> Figures:
        return [sum(host_rates(tools.run("--tests host --engine ce --duplex 1"), "1"))]

    def peer() -> Figures:
        return [sum(programs.nvbandwidth(tools.nvbandwidth, duplex_cases("ce")))]

    return Contest([Target("Duplex by ce, GB/s", LEVEL)], in_turns(ours, peer))


def duplex_by_kernels(tools: Tools) -> Contest:
    """By default nvbandwidth's kernel copies each address 16 times in a row, and the repeats are cheaper."""

    def ours() -> Figures:
        return 2 * [sum(host_rates(tools.run("--tests host --engine sm --duplex 1"), "1"))]

    def peer() -> Figures:
        passes = (("--loopCount", "1"), ())
        return [sum(programs.nvbandwidth(tools.nvbandwidth, duplex_cases("sm"), *each)) for each in passes]

    targets = [Target("Duplex by sm, against one pass, GB/s", 1.03), Target("The same, against its 16 repeats")]
    return Contest(targets, in_turns(ours, peer))


def against_our_copy_engine(tools: Tools) -> Contest:
    def take(_ours_first: bool) -> tuple[Figures, Figures]:
        run = tools.run("--tests host,local --engine ce,sm,tma --op h2d,copy --duplex 0")
        (ce, sm, tma), (local_ce, local_sm, local_tma) = (
            [run.figure(op=op, engine=engine) for engine in ("ce", "sm", "tma")] for op in ("h2d", "copy")
        )
        return [max(sm, tma), local_sm, local_tma], [ce, local_ce, local_ce]

    targets = [
        Target("Host to device, the better of sm and tma against our ce, GB/s", 0.98),
        Target("Local copy, sm against our ce, GB/s", 1),
        Target("Local copy, tma against our ce, GB/s", 0.99),
    ]
    return Contest(targets, take)


def staging(tools: Tools) -> Contest:
    def take(_ours_first: bool) -> tuple[Figures, Figures]:
        run = tools.run("--tests staging --op h2d --memory staged,pinned,pageable --threads 8,12,16")
        best = max(run.largest(memory="staged"), key=lambda row: float(row["gbps"]))
        others = [run.figure(memory=memory, bytes=best["bytes"]) for memory in ("pinned", "pageable")]
        return 2 * [float(best["gbps"])], others

    return Contest([Target("Staged against our pinned, GB/s", 0.92), Target("Against our pageable, GB/s", 5)], take)


def all_reduce(tools: Tools) -> Contest:
    def ours() -> Figures:
        run = tools.run("--tests collective --op all_reduce --sizes 128M:1G")
        return [run.figure(bytes=str(mib * MIB), in_place="0") for mib in ALL_REDUCE_MIB]

    def peer() -> Figures:
        found = programs.all_reduce_perf(tools.nccl_tests)
        return [found[mib * MIB] for mib in ALL_REDUCE_MIB]

    targets = [Target(f"One-rank all_reduce, {mib} MiB, GB/s", LEVEL) for mib in ALL_REDUCE_MIB]
    return Contest(targets, in_turns(ours, peer))


def seconds_of(program: Path, options: str) -> Callable[[], Figures]:
    def take() -> Figures:
        run = programs.fabricvet(program, options)
        if any(row["wrong_bytes"] != "0" for row in run.rows if row["op"] not in ("chase", "launch")):
            raise NoFigureError("its time does not count, as not everything was measured and verified")
        return [run.seconds]

    return take


def whole_process(tools: Tools) -> Contest:
    def peer() -> Figures:
        start = time.monotonic()
        programs.nvbandwidth(tools.nvbandwidth, [])
        return [time.monotonic() - start]

    target = Target("Whole process, against nvbandwidth's default run, s", most=0.08)
    return Contest([target], in_turns(seconds_of(tools.fabricvet, LIKE_NVBANDWIDTH), peer))


def all_contests(tools: Tools) -> Iterator[Contest]:
    yield from beside_nvbandwidth(tools)
    for make in (duplex_by_copy_engine, duplex_by_kernels, against_our_copy_engine, staging, all_reduce):
        yield make(tools)
    if tools.released:
        ours, released = (seconds_of(program, "--suite quick") for program in (tools.fabricvet, tools.released))
        yield Contest([Target("The quick suite, against the given release, s", most=0.7)], in_turns(ours, released))
    yield whole_process(tools)
