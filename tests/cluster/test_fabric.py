"""Nine nodes on three leaves and three spines, routed by the kernel's ECMP. Every link has 100 Mbit."""

import json
from itertools import product

from faulty_run import alarms
from support import runner
from support.case import ProgramTest
from support.launch import program, transcript
from support.results import export, select
from testbed import Testbed

MBIT = 100
SWITCHES = (1, 2, 3)


class HashedFabric(ProgramTest):
    def setUp(self):
        super().setUp()
        self.cluster = Testbed(9, slurm=False, leaves_and_spines=(3, 3))
        self.addCleanup(self.cluster.close)
        lines = []
        for node in range(1, 10):
            self.cluster.shape(node, MBIT)
            lines.append(f"node{node} leaf{(node + 2) // 3}")
        for leaf, spine in product(SWITCHES, SWITCHES):
            self.cluster.shape_uplink(leaf, spine, MBIT)
        (self.folder / "switches").write_text("\n".join(lines) + "\n")
        (self.folder / "criteria.yaml").write_text("expect: {oversubscription: 1}\n")

    def judge(self, *options):
        options = ("--topology", "switches", "--criteria", "criteria.yaml", *options, "-o", self.output)
        result = self.cluster.mpirun(1, program(), "run", "--backend", "cpu", *options, cwd=self.folder)
        self.told = transcript(result)
        self.assertIn(result.returncode, (0, 3), self.told)
        return json.loads(self.start("check", self.output, "--format", "json").stdout)

    def test_a_healthy_one_fails_nothing_and_has_its_rates_reported(self):
        verdict = self.judge("--tests", "net")
        self.assertEqual(verdict["verdict"], "pass", self.told)
        self.assertEqual(sorted(rate["switch"] for rate in verdict["uplinks"]), ["leaf1", "leaf2", "leaf3"])
        for rate in (*verdict["uplinks"], verdict["bisection"]):
            self.assertTrue(0 < rate["gbps"] < 1.25 * rate["design_gbps"], rate)

    def test_a_cable_at_a_tenth_is_one_failure_on_its_leaf(self):
        self.cluster.shape_uplink(2, 3, MBIT // 10)
        verdict = self.judge("--tests", "net")
        failures = [(each["part"], each["switch"]) for each in alarms(verdict) if each["severity"] == "fail"]
        self.assertEqual((failures, verdict["exclude"]), ([("switch", "leaf2")], ""), self.told)

    def test_congestion_is_measured_as_ratios(self):
        self.judge("--load", "congested")
        rows = export(self.output)
        self.assert_all_verified(rows)
        (quiet,), (congested,) = select(rows, load="alone"), select(rows, load="congested")
        for ratio, figure in (("slowdown", "time_us"), ("p99_slowdown", "p99_us")):
            self.assertAlmostEqual(float(congested[ratio]), float(congested[figure]) / float(quiet[figure]))
        self.assertEqual(len({row["src_node"] for row in select(rows, load="background")}), 7)


if __name__ == "__main__":
    runner.main()
