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
    def run_with(self, settings, *options):
        """Rank 2 has these in its environment."""
        command = (program(), *RUN, *options, "-o", self.output)
        ranks = (*mpirun(), "-n", "2", *command, ":", "-n", "1", "env", *settings, *command)
        return execute(ranks, env={**LOOPBACK, **NO_LEAK_CHECK}, cwd=self.folder)

    def fail_with(self, setting, code, *options):
        """The rows of a run in which rank 2 is the only one blamed."""
        result = self.run_with([setting], *options)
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

    def connect_for_three_timeouts(self, *settings):
        slow = ("LD_PRELOAD=" + os.environ["FABRICVET_SLOW_LIBRARY"], "CONNECT_SECONDS=12", *settings)
        return self.run_with(slow, "--tests", "p2p", "--engine", "nccl", "--pair", "0:2")

    def test_a_slow_connection_that_makes_progress_is_no_hang(self):
        result = self.connect_for_three_timeouts("CONNECT_ALOUD=1")
        self.assertEqual(result.returncode, 0, transcript(result))
        self.assert_all_verified(export(self.output))

    def test_a_silent_one_is(self):
        result = self.connect_for_three_timeouts()
        self.assertEqual(result.returncode, 3, transcript(result))
        self.assertIn("did not connect", select(export(self.output), status="timeout")[0]["reason"])

    def test_without_a_gpu_is_named_and_the_others_are_measured(self):
        rows = self.fail_with("CUDA_VISIBLE_DEVICES=", "gpu-unusable", "--tests", "local,p2p", "--engine", "ce")
        others = [row for row in rows if "2" not in (row["src_rank"], row["dst_rank"])]
        self.assert_all_verified(others)
        self.assertEqual(distinct(select(others, test="local"), "src_rank"), {("0",), ("1",)})
        self.assertEqual(distinct(select(others, test="p2p"), "src_rank", "dst_rank"), {("0", "1"), ("1", "0")})
        self.assertEqual([row for row in select(rows, status="ok") if row not in others], [])


if __name__ == "__main__":
    runner.main()
