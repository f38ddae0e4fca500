"""Starts the program under test, which $FABRICVET names: alone, or as MPI ranks on this machine."""

import functools
import os
import re
import shutil
import subprocess
import unittest
from collections.abc import Mapping, Sequence
from pathlib import Path

Word = str | Path
Result = subprocess.CompletedProcess[str]

CHECKOUT = Path(__file__).resolve().parents[2]

LOOPBACK = {
    "OMPI_MCA_pml": "ob1",
    # No other host is involved, but mpirun insists on finding a remote shell.
    "OMPI_MCA_plm_rsh_agent": "false",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    # Ranks in different user namespaces may not read each other's memory.
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    # Open MPI 4's launcher crashes now and then where it maps the topology that it shares with the ranks.
    "OMPI_MCA_rtc_hwloc_vmhole": "none",
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
}

# MPI libraries do not free what MPI_Init allocates.
NO_LEAK_CHECK = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}


def program() -> Path:
    if "FABRICVET" not in os.environ:
        raise RuntimeError("set FABRICVET to the program under test, or use tests/run.sh")
    return Path(os.environ["FABRICVET"]).resolve()


def environment() -> dict[str, str]:
    """This process's environment, less what a Slurm job or an MPI launcher around the tests has put there."""
    launchers = ("SLURM", "SBATCH_", "SRUN_", "PMI", "OMPI_")
    return {name: value for name, value in os.environ.items() if not name.startswith(launchers)}


def execute(
    command: Sequence[Word], *, env: Mapping[str, str] | None = None, cwd: Path | None = None, timeout: float = 120
) -> Result:
    words = [str(word) for word in command]
    with subprocess.Popen(
        words,
        env={**environment(), **(env or {})},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired as expired:
            # A launcher that is killed outright leaves its ranks behind.
            process.terminate()
            try:
                process.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                process.kill()
            said = (expired.stderr or b"").decode(errors="replace")
            raise AssertionError(f"{words} did not end in {timeout} s:\n{said}") from None
    return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)


def transcript(result: Result) -> str:
    return f"\n{result.args}\nexit code {result.returncode}\n-- stdout\n{result.stdout}-- stderr\n{result.stderr}"


@functools.cache
def mpirun() -> tuple[str, ...]:
    version = execute(["mpirun", "--version"])
    if re.search(r"Open ?(MPI|RTE)", version.stdout + version.stderr):
        quiet = ("--mca", "orte_execute_quiet", "1")  # Open MPI 5 refuses -q.
        return ("mpirun", *quiet, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")
    return ("mpirun", "-bind-to", "none")


@functools.cache
def _unshare() -> tuple[str, ...] | None:
    if shutil.which("unshare"):
        for command in (("unshare", "--uts"), ("unshare", "--user", "--map-root-user", "--uts")):
            if execute([*command, "hostname", "probe"]).returncode == 0:
                return command
    return None


def as_host(name: str) -> list[str]:
    """A prefix that runs a command under another host name. Skips the test where that is not allowed."""
    unshare = _unshare()
    if unshare is None:
        raise unittest.SkipTest("giving ranks host names needs root or user namespaces")
    return [*unshare, "sh", "-c", 'hostname "$0" && exec "$@"', name]


def fabricvet(
    *arguments: Word,
    ranks: int | Mapping[str, int] | None = None,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float = 120,
) -> Result:
    """`ranks` is a count, or a count for each of several pretended nodes. Without it there is no launcher."""
    command: list[Word] = [program(), *arguments]
    if isinstance(ranks, int):
        command = [*mpirun(), "-n", str(ranks), *command]
    elif ranks is not None:
        per_node = [[":", "-n", str(count), *as_host(name), *command] for name, count in ranks.items()]
        command = [*mpirun(), *[word for node in per_node for word in node][1:]]
    for_mpi = {**LOOPBACK, **NO_LEAK_CHECK} if "run" in arguments[:1] else {}
    return execute(command, env={**for_mpi, **(env or {})}, cwd=cwd, timeout=timeout)
