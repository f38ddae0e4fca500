"""The targets, and the table that holds the samples against them."""

import statistics
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

ENGINES = ("ce", "sm")
ALL_REDUCE_MIB = (128, 256, 512, 1024)
LATENCY_CASE = "host_device_latency_sm"
LOCAL_CASE = "device_local_copy"
# nvbandwidth's cases for one GPU, and those for all GPUs, which make the same copies when there is one.
ONE_GPU = {"h2d": "host_to_device", "d2h": "device_to_host"}
ALL_GPUS = {"h2d": "host_to_all", "d2h": "all_to_host"}

Values = list[float]
Samples = Mapping[str, Values]
"""By figure; empty for one that was not measured."""


def cases(prefixes: Mapping[str, str], copy: str, engine: str) -> list[str]:
    """The nvbandwidth cases whose sum is the figure of h2d, d2h or duplex."""
    if copy == "duplex":
        return [f"{prefix}_bidirectional_memcpy_{engine}" for prefix in prefixes.values()]
    return [f"{prefixes[copy]}_memcpy_{engine}"]


@dataclass(frozen=True)
class Line:
    figure: str
    ours: Values
    reference: Values
    target: str
    meets: Callable[[float], bool]
    """Takes the ratio of the medians."""

    def __str__(self) -> str:
        ratio, outcome = "", "not measured"
        if self.ours and self.reference:
            mine, other = statistics.median(self.ours), statistics.median(self.reference)
            value = mine / other if other else (float("inf") if mine else 1.0)
            ratio, outcome = f"{value:.3f}", "met" if self.meets(value) else "**missed**"
        return f"| {self.figure} | {cell(self.ours)} | {cell(self.reference)} | {ratio} | {self.target} | {outcome} |"


def cell(values: Values) -> str:
    if not values:
        return ""
    digits = 0 if min(values) >= 1000 else 1 if min(values) >= 10 else 2
    median = f"{statistics.median(values):.{digits}f}"
    return median if len(values) == 1 else f"{median} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def at_least(figure: str, ours: Values, reference: Values, factor: float) -> Line:
    return Line(figure, ours, reference, f"≥ {factor:.2f}×", lambda ratio: ratio >= factor)


def at_most(figure: str, ours: Values, reference: Values, factor: float = 1) -> Line:
    return Line(figure, ours, reference, f"≤ {factor:.2f}×", lambda ratio: ratio <= factor)


def within(figure: str, ours: Values, reference: Values, percent: int) -> Line:
    return Line(figure, ours, reference, f"within {percent}%", lambda ratio: abs(ratio - 1) <= percent / 100)


def bandwidth(figure: str, ours: Values, peer: Values, repeats: Values) -> Line:
    def meets(ratio: float) -> bool:
        return ratio >= 0.99 or statistics.median(ours) >= min(peer + repeats)

    return Line(f"{figure}, GB/s", ours, peer, "≥ 0.99×, or inside its spread", meets)


def spread(values: Values) -> Values:
    """The range as a percentage of the median."""
    return [100 * (max(values) - min(values)) / statistics.median(values)] if len(values) > 1 else []


def lines(ours: Samples, peer: Samples) -> Iterator[Line]:
    host_copies = list(product(ENGINES, ("h2d", "d2h", "duplex")))
    for prefixes, (engine, copy) in product((ONE_GPU, ALL_GPUS), host_copies):
        name = " + ".join(cases(prefixes, copy, engine))
        repeats = peer[" + ".join(cases(ONE_GPU, copy, engine))]
        yield bandwidth(name, ours[f"{copy} {engine}"], peer[name], repeats)
    yield bandwidth(LOCAL_CASE, ours["local ce"], peer[LOCAL_CASE], [])
    yield within(f"{LATENCY_CASE}, ns", ours["chase"], peer[LATENCY_CASE], 5)
    for engine, factor in (("sm", 1.0), ("tma", 0.99)):
        yield at_least(f"Local 512 MiB, {engine} against our ce, GB/s", ours[f"512M {engine}"], ours["512M ce"], factor)
    yield at_most("Whole process against nvbandwidth's default run, s", ours["seconds"], peer["seconds"], 0.2)
    for memory, factor in (("pinned", 0.75), ("pageable", 5)):
        yield at_least(f"Staged h2d, N threads, against our {memory}, GB/s", ours["staged"], ours[memory], factor)
    for mib in ALL_REDUCE_MIB:
        name = f"all_reduce {mib}"
        yield within(f"One-rank all_reduce, {mib} MiB, GB/s", ours[name], peer[name], 3)
    for engine in ENGINES:
        yield at_most(f"Spread of local {engine} against the limit, %", spread(ours[f"local {engine}"]), [0.5])
    for engine, copy in host_copies:
        theirs = peer[" + ".join(cases(ONE_GPU, copy, engine))]
        yield at_most(f"Spread of {copy} {engine}, %", spread(ours[f"{copy} {engine}"]), spread(theirs))
    yield at_most("Acceptance: planned GPU memory against the limit, GiB", ours["planned device"], [4])
    yield at_most("Acceptance: peak GPU memory, with the context and NCCL's own, GiB", ours["peak device"], [4])
    yield at_most("Acceptance: planned host memory against the limit, GiB", ours["planned host"], [2])


def table(ours: Samples, peer: Samples) -> str:
    head = ["| Figure | fabricvet | Peer or reference | Ratio | Target | Outcome |", "|---|---|---|---|---|---|"]
    return "\n".join([*head, *map(str, lines(ours, peer))])
