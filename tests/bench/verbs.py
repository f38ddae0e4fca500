#!/usr/bin/env python3
"""Holds the verbs engine against perftest on Soft-RoCE ports in a virtual machine, in a Markdown table.

The emulator's speed drifts, so the tools take turns and medians are compared. The figures are those of emulated ports.
"""

import argparse
import csv
import io
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import rdma_vm

SCRIPT = """
# Each end gets a core of its own, as on two machines. Both of our nodes would otherwise choose the first.
mount -t cgroup2 none /sys/fs/cgroup && echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
for core in 0 1; do mkdir /sys/fs/cgroup/$core && echo $core >/sys/fs/cgroup/$core/cpuset.cpus; done
echo 'echo $$ >"/sys/fs/cgroup/${core:-$OMPI_COMM_WORLD_RANK}/cgroup.procs" && exec "$@"' >on_core
# peer FROM TO TOOL OPTION...
# With its default timeout, perftest sends twice what waits in a shaped link's queue, and reads half the rate.
peer() {
  local from=$1 to=$2 server
  shift 2
  core=1 sh on_core "$@" -d "rxe$to" -x 1 -F -u 20 >/dev/null 2>&1 &
  server=$!
  until ss -Hltn 'sport = 18515' | grep -q .; do sleep 0.05; done
  core=0 sh on_core "$@" -d "rxe$from" -x 1 -F -u 20 127.0.0.1 2>&1
  wait $server
}
writes=(run --engine verbs --route direct --initiator write --load alone --duplex 0)
ours() { ports=2 hosts 1 sh "$PWD/on_core" "$program" "${writes[@]}" "$@" >/dev/null 2>&1; }
seconds() { local began=$EPOCHREALTIME; "${@:2}" >/dev/null 2>&1; echo "$began $EPOCHREALTIME" >"$1"; }
all_ports() { for from in 1 2 3 4 5 6 7 8; do peer $from $(((from + 3) % 8 + 1)) ib_write_bw -s 1048576 -n 5; done; }
for turn in $(seq "$turns"); do
  for port in 1 2; do mend $port; done
  ours --op copy --sizes 4M -o "unshaped.$turn.h5"
  peer 1 2 ib_write_bw -s 4194304 -n 8 --report_gbits --output=bandwidth >"unshaped.$turn.txt"
  ours --op pingpong -o "latency.$turn.h5"
  peer 1 2 ib_write_lat -s 8 >"latency.$turn.txt"
  for port in $(seq 8); do shape $port 20; done
  ours --op copy --sizes 1M -o "shaped.$turn.h5"
  peer 1 2 ib_write_bw -s 1048576 -n 8 --output=bandwidth --report_gbits >"shaped.$turn.txt"
done
seconds ours.time hosts 2 "$program" "${writes[@]}" --op copy
seconds peer.time all_ports
"""


def our_figure(program: Path, file: Path) -> float:
    """Mbit/s or microseconds, from the first port to the second."""
    text = subprocess.run([program, "export", file], capture_output=True, text=True, check=True).stdout
    row = next(row for row in csv.DictReader(io.StringIO(text)) if row["src_nic"] == "rxe1")
    return 8000 * float(row["gbps"]) if row["gbps"] else float(row["time_us"])


def peer_figure(file: Path) -> float:
    words = next(words for words in map(str.split, file.read_text().splitlines()) if words and words[0][0].isdigit())
    return 1000 * float(words[0]) if len(words) == 1 else float(words[4])


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.4g} ({min(values):.4g} to {max(values):.4g})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fabricvet", type=Path, required=True)
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    if reason := rdma_vm.why_not():
        sys.exit(reason)
    program = options.fabricvet.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings = f"program={shlex.quote(str(program))} turns={options.turns}"
        result = rdma_vm.run(8, folder, settings + SCRIPT, 200 + 100 * options.turns)
        if result.returncode != 0:
            sys.exit(result.stdout)
        print("| Soft-RoCE, emulated | fabricvet | perftest | Ratio |\n|---|--:|--:|--:|")
        for case, title in (
            ("shaped", "Write, shaped to 20 Mbit, Mbit/s"),
            ("unshaped", "Write, unshaped, Mbit/s"),
            ("latency", "Write latency, us"),
        ):
            ours = [our_figure(program, file) for file in folder.glob(f"{case}.*.h5")]
            peer = [peer_figure(file) for file in folder.glob(f"{case}.*.txt")]
            ratio = statistics.median(ours) / statistics.median(peer)
            print(f"| {title} | {spread(ours)} | {spread(peer)} | {ratio:.3f} |")
        marks = [[float(word) for word in (folder / f"{tool}.time").read_text().split()] for tool in ("ours", "peer")]
        ours_s, peer_s = (end - began for began, end in marks)
        print(f"| All eight ports, each alone, s | {ours_s:.1f} | {peer_s:.1f} | {ours_s / peer_s:.3f} |")


if __name__ == "__main__":
    main()
