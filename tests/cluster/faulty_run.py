"""The base of the tests that break the cluster under a running job."""

import json
import re
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from support.case import ProgramTest
from support.launch import Result, Word, program, transcript
from support.results import export
from testbed import Testbed

ALLOCATION = ("-N", "4", "--gpus-per-node=2", "--ntasks-per-node=2")
SRUN = ("srun", *ALLOCATION, "--mpi=pmix", "-K", "--cpu-bind=none")
# From the first line to the coverage, because the findings and the closing reminder begin with the same words.
VERDICT = re.compile(r"^(PASS|FAIL|INCOMPLETE)\b.*?^Coverage: ", re.MULTILINE | re.DOTALL)


class FaultyRunTest(ProgramTest):
    """Four nodes of two ranks, on links of 100 Mbit/s. Each test has its own, so no stopped rank outlives it."""

    def setUp(self) -> None:
        super().setUp()
        self.background = ThreadPoolExecutor(1)
        self.addCleanup(self.background.shutdown)
        self.cluster = Testbed(4)
        self.addCleanup(self.cluster.close)
        for node in range(1, 5):
            self.cluster.shape(node, 100)

    def launch(self, launcher: str, *options: Word) -> Future[Result]:
        command: list[Word] = [program(), "run", "--backend", "cpu", *options, "-o", self.output]
        if launcher == "mpirun":
            return self.background.submit(self.cluster.mpirun, 2, *command, cwd=self.folder)
        env = {"SLURM_PMIX_FENCE": "ring"}
        return self.background.submit(self.cluster.on, "head", *SRUN, *command, cwd=self.folder, env=env)

    def await_rows(self, running: Future[Result] | None = None, count: int = 1) -> int:
        """Waits until the file has this many measurements, and returns how many it has."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            if running and running.done():
                self.fail("the run ended before the fault" + transcript(running.result()))
            if self.output.exists() and (rows := len(export(self.output))) >= count:
                return rows
            time.sleep(0.2)
        raise AssertionError(f"{count} rows were not saved in 60 s")

    def verdict(self, exit_code: int) -> dict[str, Any]:
        result = self.start("check", self.output, "--format", "json")
        self.assertEqual(result.returncode, exit_code, transcript(result))
        return dict(json.loads(result.stdout))


def alarms(verdict: dict[str, Any]) -> list[dict[str, Any]]:
    """The warnings and failures."""
    return [finding for finding in verdict["findings"] if finding["severity"] != "info"]


def failures(verdict: dict[str, Any]) -> set[tuple[str, ...]]:
    """The code and the sorted nodes of each failure."""
    return {(f["code"], *sorted(f["nodes"])) for f in verdict["findings"] if f["severity"] == "fail"}
