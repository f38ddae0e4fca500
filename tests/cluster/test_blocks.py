"""The job scripts under Slurm's block topology: two racks of three nodes with four GPUs each."""

import os
import re
import shlex
import unittest

from faulty_run import FaultyRunTest, failures
from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, execute, program
from support.results import distinct, export, open_hdf5, select
from testbed import Testbed, why_unavailable

ACROSS_RACKS = ("-N", "4", "--segment=2")
NET = ("--backend", "cpu", "--tests", "net")
COPIES = ("--op", "copy", "--load", "together", "--duplex", "0", "--sizes", "64K")


def setUpModule():
    if reason := why_unavailable():
        raise unittest.SkipTest(reason)
    version = execute(["slurmd", "-V"], env={"PATH": os.environ["PATH"] + ":/usr/sbin"}).stdout.split()[-1]
    if version < "24.05":
        raise unittest.SkipTest(f"the Slurm on PATH is {version}, and --segment came with 24.05")


class Blocks(FaultyRunTest):
    def setUp(self):
        ProgramTest.setUp(self)
        self.cluster = Testbed(6, blocks=True)
        self.addCleanup(self.cluster.close)

    def submit(self, *words):
        return self.cluster.submit(*words, cwd=self.folder, env={"FABRICVET": str(program())})

    def test_each_script_takes_four_gpus_a_node_and_records_the_racks(self):
        for script, options in (("acceptance", COPIES), ("compare", COPIES), ("soak", ("--duration", "5s"))):
            path = CHECKOUT / f"jobs/{script}.sbatch"
            job = self.cluster.wait(self.submit(*ACROSS_RACKS, path, *NET, *options, "-o", self.output, "--force"))
            self.assertEqual(job.exit_code, 0, job.log)
            rows = export(self.output)
            self.assert_all_verified(rows)
            self.assertEqual(len(distinct(rows, "src_node", "src_gpu")), 16, job.log)
            with open_hdf5(self.output) as file:
                self.assertEqual(list(file["nodes/block"].asstr()[:]), ["rack0", "rack0", "rack1", "rack1"])
                self.assertEqual(set(file["nodes/leaf"].asstr()[:]), {""}, "a block is no switch")

    def test_a_job_resumes_with_a_broken_segment_and_its_retest_may_span_racks(self):
        for node in range(1, 7):
            self.cluster.shape(node, 100)
        options = (*NET, *COPIES, "--node-pairs", "all", "--repeat", "4", "--timeout", "5", "-o", self.output)
        submitted = self.submit(*ACROSS_RACKS, CHECKOUT / "jobs/acceptance.sbatch", *options)
        self.await_rows()
        self.cluster.signal_rank(13, "KILL")
        job = self.cluster.wait(submitted)
        self.assertEqual(failures(self.verdict(3)), {("rank-lost", "node5")}, job.log)
        self.assertIn("resuming without node5 ", job.log)
        self.assertTrue(select(export(self.output), src_node="node4", dst_node="node2", status="ok"), job.log)

        (command,) = re.findall(r"^  sbatch (.* --retest .*)$", job.log, re.MULTILINE)
        self.assertIn("--segment=1", command)
        retest = self.cluster.wait(self.submit(*shlex.split(command)))
        self.assertEqual(retest.exit_code, 0, retest.log)


if __name__ == "__main__":
    runner.main()
