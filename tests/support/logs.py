"""Made-up logs of other tools."""

from collections.abc import Sequence


def nccl_log(
    op: str = "all_reduce",
    busbw: float = 180.0,
    hosts: Sequence[str] = ("alpha",),
    gpus: int = 4,
    sizes: Sequence[int] = (0, 2**20, 2**28, 2**30),
    wrong: int = 0,
) -> str:
    ranks = gpus * len(hosts)
    factor = 2 * (ranks - 1) / ranks if op == "all_reduce" else 1
    lines = [f"# Collective test starting: {op}_perf", "# Using devices"]
    for rank in range(ranks):
        host, gpu = hosts[rank // gpus], rank % gpus
        lines.append(f"#  Rank {rank:2} Group  0 Pid 100 on {host} device {gpu:2} [0x1{gpu}] Example GPU")
    lines.append("# size count type redop root time algbw busbw #wrong time algbw busbw #wrong")
    for size in sizes:
        time = 20 + size * factor / busbw / 1e3
        half = f"{time:.2f} {size / time / 1e3:.2f} {size * factor / time / 1e3:.2f} {wrong}"
        lines.append(f"{size} {size // 4} float sum -1 {half} {half}")
    return "\n".join([*lines, "# Out of bounds values : 0 OK", "# Avg bus bandwidth    : 1", ""])
