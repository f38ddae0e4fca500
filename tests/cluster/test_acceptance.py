"""The verdict of the acceptance suite on a real Slurm of four nodes, with links of 100 Mbit/s."""

import json

from faulty_run import alarms
from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, program, transcript
from testbed import Testbed

ALLOCATION = ("-N", "4")


class Verdicts(ProgramTest):
    cluster: Testbed

    @classmethod
    def setUpClass(cls):
        cls.cluster = Testbed(4)
        cls.addClassCleanup(cls.cluster.close)

    def setUp(self):
        super().setUp()
        self.addCleanup(self.cluster.heal)
        for node in range(1, 5):
            self.cluster.shape(node, 100)

    def accept(self, exit_code):
        """What check says of a job that has to end with this code, and the failures in it."""
        command = (*ALLOCATION, CHECKOUT / "jobs/acceptance.sbatch", "--backend", "cpu", "-o", self.output)
        job = self.cluster.wait(self.cluster.submit(*command, cwd=self.folder, env={"FABRICVET": str(program())}))
        self.assertEqual(job.exit_code, exit_code, job.log)
        result = self.start("check", self.output, "--format", "json")
        self.assertEqual(result.returncode, exit_code, transcript(result))
        verdict = json.loads(result.stdout)
        self.assertEqual(verdict["coverage"]["not_run"], 0, job.log)
        return verdict, [finding for finding in verdict["findings"] if finding["severity"] == "fail"]

    def test_no_fault(self):
        verdict, _ = self.accept(0)
        self.assertEqual((verdict["verdict"], verdict["exclude"], alarms(verdict)), ("pass", "", []))

    def test_a_slow_node_is_the_only_one_excluded(self):
        self.cluster.shape(3, 25)
        verdict, failures = self.accept(3)
        self.assertEqual(verdict["exclude"], "node3", failures)
        self.assertEqual({tuple(finding["nodes"]) for finding in failures}, {("node3",)}, failures)

    def test_a_slow_directed_pair_excludes_neither_node(self):
        self.cluster.shape_pair(2, 4, 25, 100)
        verdict, failures = self.accept(3)
        self.assertEqual(verdict["exclude"], "", failures)
        named = {(finding["part"], *finding["nodes"]) for finding in failures}
        self.assertEqual(named, {("pair", "node2", "node4")}, failures)


if __name__ == "__main__":
    runner.main()
