"""Starts the programs that are compared, all on the first visible GPU, and reads their figures."""

import csv
import io
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from paired import NoFigureError

GPU = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
MIB = 2**20
GIB = 2**30
TIME_LIMIT_S = 180
# A verdict of fail or incomplete still leaves figures.
VERDICT_CODES = (0, 3, 4)


def output_of(*command: str | Path, codes: Collection[int] = (0,)) -> str:
    # nvidia-smi numbers GPUs in PCI order.
    env = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", **os.environ, "CUDA_VISIBLE_DEVICES": GPU}
    try:
        result = subprocess.run(command, env=env, capture_output=True, text=True, check=False, timeout=TIME_LIMIT_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoFigureError(f"cannot run {command[0]}: {error}") from error
    if result.returncode not in codes:
        said = (result.stdout[-300:] + result.stderr[-500:]).strip()
        raise NoFigureError(f"{command[0]} ended with code {result.returncode}: {said}")
    return result.stdout


def query_gpu(fields: str) -> str:
    return output_of("nvidia-smi", "-i", GPU, f"--query-gpu={fields}", "--format=csv,noheader,nounits").strip()


@dataclass(frozen=True)
class Run:
    rows: list[dict[str, str]]
    seconds: float

    def largest(self, **cells: str) -> list[dict[str, str]]:
        """The good first attempts that have these cells, at their largest size."""
        wanted = {"status": "ok", "attempt": "0", **cells}
        rows = [row for row in self.rows if wanted.items() <= row.items()]
        if not rows:
            raise NoFigureError(f"fabricvet has no good row with {cells}")
        size = max(int(row["bytes"]) for row in rows)
        return [row for row in rows if int(row["bytes"]) == size]

    def figure(self, column: str = "gbps", **cells: str) -> float:
        return float(self.largest(**cells)[0][column])


def fabricvet(program: Path, options: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.h5"
        start = time.monotonic()
        output_of(program, "run", "--backend", "cuda", *options.split(), "-o", results, codes=VERDICT_CODES)
        seconds = time.monotonic() - start
        table = output_of(program, "export", results, "--format", "csv")
    return Run(list(csv.DictReader(io.StringIO(table))), seconds)


def planned_gib(program: Path) -> tuple[float, float]:
    """The GPU memory and the host memory that the acceptance suite plans for one rank."""
    text = output_of(program, "run", "--backend", "cuda", "--suite", "acceptance", "--dry-run")
    line = text.partition("Memory for each rank:")[2].partition("\n")[0]
    sizes = re.findall(r"(\d[\d.]*) ?([KMGT]?)", line)
    if len(sizes) != 2:
        raise NoFigureError("--dry-run does not state the memory")
    device, host = (float(number) * 1024 ** " KMGT".index(unit or " ") / GIB for number, unit in sizes)
    return device, host


def peak_gib(program: Path) -> float:
    """How far the GPU's used memory rises during an acceptance run."""
    used_mib = [float(query_gpu("memory.used"))]
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(fabricvet, program, "--suite acceptance")
        while wait([run], timeout=0.05).not_done:
            used_mib.append(float(query_gpu("memory.used")))
        run.result()
    if max(used_mib) == used_mib[0]:
        raise NoFigureError("nvidia-smi saw no memory being taken")
    return (max(used_mib) - used_mib[0]) * MIB / GIB


def nvbandwidth(program: Path, cases: Sequence[str], *options: str) -> list[float]:
    """GB/s or ns for each test case. With no cases, its default run."""
    text = output_of(program, "--json", *options, *(("--testcase", *cases) if cases else ()))
    report = json.JSONDecoder().raw_decode(text, text.index("{"))[0]["nvbandwidth"]
    found = {case["name"]: case for case in report["testcases"]}
    return [float(found[name]["bandwidth_matrix"][0][0]) for name in cases]


def all_reduce_perf(path: Path) -> dict[int, float]:
    """Out-of-place algbw by size in bytes."""
    program = path / "all_reduce_perf" if path.is_dir() else path
    text = output_of(program, "-b", "128M", "-e", "1G", "-f", "2", "-g", "1")
    # The columns are size, count, type, redop, root, time, algbw, and more.
    rows = [line.split() for line in text.splitlines()]
    return {int(row[0]): float(row[6]) for row in rows if len(row) > 6 and row[0].isdigit()}
