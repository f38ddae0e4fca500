"""Faults planted from outside in one of three ranks that share a GPU."""

import json
import os

from test_cuda_runs import setUpModule  # noqa: F401 (unittest calls it)

from support import runner
from support.case import ProgramTest
from support.launch import LOOPBACK, NO_LEAK_CHECK, execute, mpirun, program, transcript
from support.results import distinct, export, select

RUN = ("run", "--backend", "cuda", "--share-gpu", "--sizes", "1M", "--timeout", "4")


class LastRank(ProgramTest):
    def fail_with(self, setting, code, *options):
        """The rows of a run in which rank 2 has this in its environment, and is the only one blamed."""
        command = (program(), *RUN, *options, "-o", self.output)
        ranks = (*mpirun(), "-n", "2", *command, ":", "-n", "1", "env", setting, *command)
        result = execute(ranks, env={**LOOPBACK, **NO_LEAK_CHECK}, cwd=self.folder)
        self.assertEqual(result.returncode, 3, transcript(result))
        findings = json.loads(self.start("check", self.output, "--format", "json").stdout)["findings"]
        failures = {(finding["code"], *finding["gpus"]) for finding in findings if finding["severity"] == "fail"}
        self.assertEqual(failures, {(code, 2)}, transcript(result))
        return export(self.output)

    def test_withheld_from_a_collective_is_named_and_the_run_goes_on(self):
        preload = "LD_PRELOAD=" + os.environ["FABRICVET_WITHHOLD_LIBRARY"]
        cases = ("--tests", "local,collective", "--op", "copy,all_reduce", "--engine", "ce,nccl", "--repeat", "2")
        rows = self.fail_with(preload, "hang", *cases)
        stuck = select(rows, op="all_reduce", status="timeout")
        self.assertTrue(stuck, rows)
        first = min(int(row["round"]) for row in stuck)
        later = [row for row in select(rows, test="local") if int(row["round"]) > first and row["src_rank"] != "2"]
        self.assert_all_verified(later)
        self.assertEqual(distinct(later, "src_rank"), {("0",), ("1",)})

    def test_without_a_gpu_is_named_and_the_others_are_measured(self):
        rows = self.fail_with("CUDA_VISIBLE_DEVICES=", "gpu-unusable", "--tests", "local,p2p", "--engine", "ce")
        others = [row for row in rows if "2" not in (row["src_rank"], row["dst_rank"])]
        self.assert_all_verified(others)
        self.assertEqual(distinct(select(others, test="local"), "src_rank"), {("0",), ("1",)})
        self.assertEqual(distinct(select(others, test="p2p"), "src_rank", "dst_rank"), {("0", "1"), ("1", "0")})
        self.assertEqual([row for row in select(rows, status="ok") if row not in others], [])


if __name__ == "__main__":
    runner.main()
