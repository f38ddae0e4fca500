#!/usr/bin/env python3
"""Holds the verbs engine against perftest on Soft-RoCE ports in a virtual machine, in a Markdown table.

The emulator's speed drifts, so the tools take turns, pair by pair. Unshaped ports run at that speed, so their figures
are also taken by a clock that counts the guest's instructions. All figures are those of emulated ports.
"""

import argparse
import csv
import dataclasses
import io
import math
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import paired
from paired import Target

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import rdma_vm

PLACING = {
    "host": """
# Each of our nodes takes the whole machine for its own, so both would choose the first core. Slurm would part them.
mount -t cgroup2 none /sys/fs/cgroup && echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
for core in 0 1; do mkdir /sys/fs/cgroup/$core && echo $core >/sys/fs/cgroup/$core/cpuset.cpus; done
echo 'echo $$ >"/sys/fs/cgroup/$OMPI_COMM_WORLD_RANK/cgroup.procs" && exec "$@"' >on_core
""",
    "instructions": """
# One core stands for two hosts and their NICs. The NICs come first, or perftest's polling would take half their time.
# Our receiver comes last, as it would have a host to itself. perftest's sleeps throughout.
renice -n -20 -p $(pgrep ksoftirqd) >/dev/null || exit 2
echo '[ $OMPI_COMM_WORLD_RANK = 0 ] || set -- chrt --idle 0 "$@"; exec "$@"' >on_core
""",
}
SCRIPT = """
# peer FROM TO TOOL OPTION...
# With its default timeout, perftest sends twice what waits in a shaped link's queue, and reads half the rate.
peer() {
  local from=$1 to=$2 server
  shift 2
  "$@" -d "rxe$to" -x 1 -F -u 20 >/dev/null 2>&1 &
  server=$!
  until ss -Hltn 'sport = 18515' | grep -q .; do
    kill -0 $server 2>/dev/null || { echo "$1 ended before it listened. Is perftest installed?" >&2 && exit 2; }
    sleep 0.05
  done
  "$@" -d "rxe$from" -x 1 -F -u 20 127.0.0.1 2>&1
  wait $server
}
writes=(run --engine verbs --route direct --initiator write --load alone --duplex 0)
ours() { ports=2 hosts 1 sh "$PWD/on_core" "$program" "${writes[@]}" "$@" >/dev/null 2>&1; }
seconds() { local began=$EPOCHREALTIME; "${@:2}" >/dev/null 2>&1; echo "$began $EPOCHREALTIME" >"$1"; }
all_ports() { for from in 1 2 3 4 5 6 7 8; do peer $from $(((from + 3) % 8 + 1)) ib_write_bw -s 1048576 -n 5; done; }
# pair NAME REPEATS "OUR OPTIONS" TOOL OPTION...
# The host's speed changes within a second, so both tools repeat, each time for about as long as a round samples.
pair() {
  [[ " $figures " == *" $1 "* ]] || return 0
  ((turn % 2)) || ours $3 --repeat $2 -o "$1.$turn.h5"
  for _ in $(seq $2); do peer 1 2 "${@:4}"; done >"$1.$turn.txt"
  ((turn % 2 == 0)) || ours $3 --repeat $2 -o "$1.$turn.h5"
}
for turn in $(seq "$turns"); do
  for port in 1 2; do mend $port; done
  pair unshaped 4 "--op copy --sizes 4M" ib_write_bw -s 4194304 -n 8 --report_gbits --output=bandwidth
  pair small 4 "--op copy --sizes 64K" ib_write_bw -s 65536 -n 300 --report_gbits --output=bandwidth
  pair latency 1 "--op pingpong" ib_write_lat -s 8
  for port in $(seq 8); do shape $port 20; done
  pair shaped 1 "--op copy --sizes 1M" ib_write_bw -s 1048576 -n 8 --report_gbits --output=bandwidth
done
[[ $figures == *ports* ]] || exit 0
seconds ours.time hosts 2 "$program" "${writes[@]}" --op copy -o ports.h5
seconds peer.time all_ports
"""

TARGETS = {
    "shaped": Target("Write, shaped to 20 Mbit, Mbit/s", 0.98, 1.02),
    "unshaped": Target("Write of 4 MiB, unshaped, Mbit/s", 0.97),
    "small": Target("Write of 64 KiB, unshaped, Mbit/s", 0.97),
    "latency": Target("Write latency, us", 0.9, 1.1),
}
# On one core, the two ends of a ping-pong would wait for each other's time slices.
FIGURES = {"host": [*TARGETS, "ports"], "instructions": ["unshaped", "small"]}


def verified_rows(program: Path, file: Path) -> list[dict[str, str]]:
    text = subprocess.run([program, "export", file], capture_output=True, text=True, check=False).stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    if {(row["status"], row["wrong_bytes"]) for row in rows} != {("ok", "0")}:
        sys.exit(f"{file.name} does not count, as not everything was measured and verified")
    return rows


def our_figure(program: Path, file: Path) -> float:
    """Mbit/s or microseconds, from the first port to the second: the mean of the repeats, without retests."""
    rows = [row for row in verified_rows(program, file) if row["src_nic"] == "rxe1" and row["attempt"] == "0"]
    return statistics.mean(8000 * float(row["gbps"]) if row["gbps"] else float(row["time_us"]) for row in rows)


def peer_figure(file: Path) -> float:
    """The mean of the repeats, less the 0 or inf that perftest prints when it has failed to time its own clock."""
    lines = [words for words in map(str.split, file.read_text().splitlines()) if words and words[0][0].isdigit()]
    figures = [1000 * float(words[0]) if len(words) == 1 else float(words[4]) for words in lines]
    return statistics.mean([figure for figure in figures if figure > 0] or [math.nan])


def measure(program: Path, clock: str, figures: list[str], turns: int) -> list[str]:
    """The table's rows, from one virtual machine."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings = f"program={shlex.quote(str(program))} turns={turns} figures='{' '.join(figures)}'"
        result = rdma_vm.run(8, folder, settings + PLACING[clock] + SCRIPT, 200 + 100 * turns, clock)
        if result.returncode != 0:
            sys.exit(result.stdout)
        rows = []
        for case in filter(figures.__contains__, TARGETS):
            files = [folder / f"{case}.{turn + 1}.h5" for turn in range(turns)]
            pairs = [(our_figure(program, file), peer_figure(file.with_suffix(".txt"))) for file in files]
            target = dataclasses.replace(TARGETS[case], figure=f"{TARGETS[case].figure} ({clock} clock)")
            rows.append(target.row([pair for pair in pairs if math.isfinite(pair[1])]))
        if "ports" in figures:
            verified_rows(program, folder / "ports.h5")
            marks = [map(float, (folder / f"{tool}.time").read_text().split()) for tool in ("ours", "peer")]
            ours_s, peer_s = (end - began for began, end in marks)
            rows.append(Target("All eight ports, each alone, s").row([(ours_s, peer_s)]))
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fabricvet", type=Path, required=True)
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--figures", nargs="+", choices=FIGURES["host"], default=FIGURES["host"])
    parser.add_argument("--clocks", nargs="+", choices=FIGURES, default=FIGURES)
    options = parser.parse_args()
    if reason := rdma_vm.why_not():
        sys.exit(reason)
    print(paired.HEAD)
    for clock in options.clocks:
        if figures := [figure for figure in FIGURES[clock] if figure in options.figures]:
            print(*measure(options.fabricvet.resolve(), clock, figures, options.turns), sep="\n", flush=True)


if __name__ == "__main__":
    main()
