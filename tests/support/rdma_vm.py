"""Runs shell commands in the virtual machine of tests/rdma/vm.sh."""

import os
import subprocess
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "rdma" / "vm.sh"


def why_not() -> str:
    """Empty if the machine can be started."""
    result = subprocess.run([SCRIPT, "ready"], capture_output=True, text=True, timeout=600, check=False)
    return (
        ""
        if result.returncode == 0
        else result.stdout.strip() or f"its kernel could not be had: {result.stderr[-200:]}"
    )


def run(ports: int, folder: Path, commands: str, seconds: int, clock: str = "host") -> subprocess.CompletedProcess[str]:
    """The commands begin in `folder`. Their output and errors are both in `stdout`."""
    (folder / "script.sh").write_text(commands)
    return subprocess.run(
        [SCRIPT, str(ports), folder, folder / "script.sh"],
        env={**os.environ, "RDMA_VM_SECONDS": str(seconds), "RDMA_VM_CLOCK": clock},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
