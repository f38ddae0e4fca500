"""testbed.sh for tests: a cluster of namespaces with real Slurm."""

import os
import re
import shutil
import tempfile
import time
import unittest
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from support.launch import NO_LEAK_CHECK, Result, Word, execute, program, transcript

SCRIPT = Path(__file__).resolve().with_name("testbed.sh")
PROGRAMS = ("unshare", "nsenter", "ip", "tc", "nft", "munged", "slurmctld", "slurmd", "sbatch")
# With a lossy link or one at a quarter of the rate, the acceptance suite takes minutes.
SLOWEST_JOB_S = 480
UNFINISHED = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")


@dataclass(frozen=True)
class Job:
    id: str
    state: str
    exit_code: int
    signal: int
    log: str
    """Standard output and standard error."""


def why_unavailable() -> str | None:
    if os.geteuid() != 0:
        return "a cluster of namespaces needs root"
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=path)]:
        return f"not installed: {', '.join(missing)} (jobs/setup.sh cluster)"
    probe = execute(["unshare", "--pid", "--fork", "--mount-proc", "--net", "--uts", "--ipc", "true"])
    return f"namespaces are not allowed here: {probe.stderr.strip()}" if probe.returncode else None


class Testbed:
    """Hosts head and node1 to nodeN, each node with 4 CPUs and 2 pretended GPUs, or 4 in `blocks`.

    Skips where it cannot be built.
    """

    def __init__(
        self, nodes: int, *, slurm: bool = True, blocks: bool = False, leaves_and_spines: tuple[int, ...] = ()
    ) -> None:
        if reason := why_unavailable():
            raise unittest.SkipTest(reason)
        self.nodes = nodes
        # Not under $TMPDIR, which may be too long for a socket or too open for munged.
        self.state = Path(tempfile.mkdtemp(prefix="fabricvet-testbed-", dir="/tmp"))
        try:
            self._control("up", nodes, *leaves_and_spines)
            if slurm:
                self._control("slurm", "blocks" if blocks else "tree")
        except BaseException:
            self._control("down")  # The logs stay.
            raise

    def close(self) -> None:
        self._control("down")
        shutil.rmtree(self.state)

    def shape(self, node: int, mbit: int) -> None:
        self._control("shape", node, mbit)

    def shape_pair(self, source: int, destination: int, mbit: int, others_mbit: int) -> None:
        self._control("shape-pair", source, destination, mbit, others_mbit)

    def shape_uplink(self, leaf: int, spine: int, mbit: int) -> None:
        self._control("shape-uplink", leaf, spine, mbit)

    def lose(self, node: int, percent: int) -> None:
        self._control("lose", node, percent)

    def blackhole(self, one: int, other: int) -> None:
        self._control("blackhole", one, other)

    def reconnect(self) -> None:
        """Removes the black holes, and keeps the rates."""
        for node in range(1, self.nodes + 1):
            _checked(self.on(f"node{node}", "nft", "flush", "ruleset"))

    def heal(self) -> None:
        self._control("heal")

    def signal_rank(self, rank: int, name: str) -> None:
        """Signals the one process of the program that has this rank. /proc in there shows only the cluster's own."""
        script = """
            for process in /proc/[0-9]*; do
              if [ "$process/exe" -ef "$1" ] && grep -qzx "PMIX_RANK=$2" "$process/environ"; then
                kill -s "$3" "${process#/proc/}"; exit
              fi
            done
            echo "no process has rank $2" >&2; exit 1"""
        _checked(self.on("head", "sh", "-c", script, "sh", program(), str(rank), name))

    def on(self, host: str, *command: Word, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Result:
        return self._script("on", host, *command, cwd=cwd, env=env)

    def mpirun(self, per_node: int, *command: Word, cwd: Path | None = None) -> Result:
        return self._script("mpirun", per_node, *command, cwd=cwd)

    def submit(self, *arguments: Word, cwd: Path, env: Mapping[str, str] | None = None) -> str:
        """Calls sbatch, and returns the job's id."""
        return _checked(self.on("head", "sbatch", "--parsable", *arguments, cwd=cwd, env=env)).strip()

    def wait(self, job: str, timeout: float = 240) -> Job:
        # sbatch --wait looks ever more rarely, in the end only twice a minute.
        deadline = time.monotonic() + timeout
        while True:
            shown = _checked(self.on("head", "scontrol", "show", "job", job))
            fields = dict(re.findall(r"\b(JobState|ExitCode)=(\S+)", shown) + re.findall(r"(StdOut)=(.*)", shown))
            path = Path(fields["StdOut"])
            log = path.read_text() if path.exists() else ""
            if fields["JobState"] not in UNFINISHED:
                code, signal = fields["ExitCode"].split(":")
                return Job(job, fields["JobState"], int(code), int(signal), log)
            if time.monotonic() > deadline:
                self.on("head", "scancel", job)
                raise AssertionError(f"job {job} did not end in {timeout} s:\n{shown}{log}")
            time.sleep(0.5)

    def _script(self, *words: object, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Result:
        settings = {**NO_LEAK_CHECK, **(env or {}), "TESTBED": str(self.state)}
        return execute([SCRIPT, *map(str, words)], cwd=cwd, env=settings, timeout=SLOWEST_JOB_S)

    def _control(self, *words: object) -> None:
        _checked(self._script(*words))


def _checked(result: Result) -> str:
    if result.returncode != 0:
        raise AssertionError(transcript(result))
    return result.stdout
