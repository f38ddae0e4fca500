"""Which nodes the acceptance suite names, on real links that are shaped or lose packets."""

import json

from faulty_run import alarms
from support import runner
from support.case import ProgramTest
from support.launch import program, transcript
from testbed import Testbed


class SlowNodes(ProgramTest):
    def judge(self, *mbits, lossy=None):
        """The verdict on nodes of two ranks with these rates, and the part and nodes of each warning and failure."""
        cluster = Testbed(len(mbits), slurm=False)
        self.addCleanup(cluster.close)
        for node, mbit in enumerate(mbits, 1):
            cluster.shape(node, mbit)
        options = []
        if lossy:
            cluster.lose(lossy, 10)
            # Collectives over such a link take minutes, and TCP can back off for most of one.
            options = ["--tests", "net", "--timeout", "150"]
        result = cluster.mpirun(2, program(), "run", "--backend", "cpu", *options, "-o", self.output, cwd=self.folder)
        self.told = transcript(result)
        self.assertIn(result.returncode, (0, 3), self.told)
        verdict = json.loads(self.start("check", self.output, "--format", "json").stdout)
        return verdict, sorted((finding["part"], *finding["nodes"]) for finding in alarms(verdict))

    def expect_only(self, mbits, nodes, exclude):
        verdict, named = self.judge(*mbits)
        self.assertEqual((named, verdict["exclude"]), ([("nic", node) for node in nodes], exclude), self.told)

    def test_one_of_six_at_85_percent(self):
        self.expect_only((100, 100, 85, 100, 100, 100), ["node3"], "node3")

    def test_one_of_six_at_70_percent(self):
        self.expect_only((70, 100, 100, 100, 100, 100), ["node1"], "node1")

    def test_one_of_six_at_90_percent_is_at_least_a_warning(self):
        _, named = self.judge(100, 100, 100, 100, 90, 100)
        self.assertEqual(named, [("nic", "node5")], self.told)

    def test_half_the_nodes_each_at_its_own_rate(self):
        self.expect_only((100, 50, 25, 100), ["node2", "node3"], "node[2-3]")

    def test_three_of_five(self):
        self.expect_only((50, 100, 70, 100, 50), ["node1", "node3", "node5"], "node[1,3,5]")

    def test_a_node_that_loses_packets_is_named_and_no_partner_of_it(self):
        _, named = self.judge(100, 100, 100, 100, lossy=2)
        # Its unsteady figures may also make the run coarse, which is a warning about the cluster.
        self.assertEqual(set(named) - {("cluster",)}, {("nic", "node2")}, self.told)


if __name__ == "__main__":
    runner.main()
