"""simulate and check, with criteria and baselines, and the verdict of a real run."""

import json
from xml.etree import ElementTree

from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, transcript
from support.results import distinct, export

SLOW_NIC = "faults:\n  - {part: nic, node: node0003, gpu: 5, factor: 0.5}\n"
SHORT_RUN = ("run", "--backend", "cpu", "--tests", "local", "--sizes", "64K")


class VerdictTest(ProgramTest):
    def write(self, name, text, encoding="utf-8"):
        (self.folder / name).write_bytes(text.encode(encoding))
        return name

    def expect(self, code, *arguments, ranks=None):
        result = self.start(*arguments, ranks=ranks)
        self.assertEqual(result.returncode, code, transcript(result))
        return result.stdout

    def simulate(self, code, *options, nodes=4, node_type="hgx-h100", faults="", output="results.h5"):
        cluster = self.write("cluster.yaml", f"node_type: {node_type}\nnodes: {nodes}\nseed: 1\n{faults}")
        return self.expect(code, "simulate", cluster, "-o", output, *options)

    def check(self, code, *options):
        return json.loads(self.expect(code, "check", self.output, "--format", "json", *options))


class Simulated(VerdictTest):
    def test_a_healthy_cluster_passes_and_every_output_says_simulated(self):
        self.assertRegex(self.simulate(0), r"^PASS \(SIMULATED\).* 32 GPUs on 4 nodes")
        self.assertRegex(self.expect(0, "check", self.output, "--figures"), r"(?s)^PASS \(SIMULATED\).*\nSIMULATED fig")
        self.assertIn("SIMULATED", self.expect(0, "check", self.output, "--format", "junit"))
        self.assertEqual(distinct(export(self.output), "source"), {("simulated",)})
        verdict = self.check(0)
        self.assertEqual((verdict["verdict"], verdict["source"], verdict["exclude"]), ("pass", "simulated", ""))

    def test_a_slow_nic_is_named_alike_in_every_format(self):
        printed = self.simulate(3, faults=SLOW_NIC)
        lines = printed.splitlines()
        self.assertEqual((lines[-3], lines[-1].strip()), (lines[0], "sbatch --exclude=node0003"))
        text = self.expect(3, "check", self.output.name)
        self.assertTrue(printed.startswith(text), text)
        self.assertIn("scontrol update NodeName=node0003 State=DRAIN", text)

        (failure,) = [each for each in self.check(3)["findings"] if each["severity"] == "fail"]
        self.assertEqual((failure["part"], failure["nodes"], failure["gpus"]), ("nic", ["node0003"], [5]))

        cases = ElementTree.fromstring(self.expect(3, "check", self.output, "--format", "junit")).findall(".//testcase")
        self.assertEqual(len(cases), 5)
        self.assertEqual([case.get("name") for case in cases if case.find("failure") is not None], ["node0003"])


class Criteria(VerdictTest):
    def test_the_examples_pass_their_own_hardware_only(self):
        for node_type, other in (("hgx-a100", "hgx-h100"), ("hgx-h100", "hgx-a100")):
            with self.subTest(node_type):
                criteria = CHECKOUT / f"jobs/criteria-{node_type}.yaml"
                self.simulate(0, "--force", "--criteria", criteria, node_type=node_type)
                self.check(3, "--criteria", CHECKOUT / f"jobs/criteria-{other}.yaml")

    def test_check_uses_the_criteria_of_the_run_unless_given_others(self):
        strict = self.write("strict.yaml", "# für uns\r\nLimits:\r\n- {op: H2D, min-gbps: 60 GB/s}\r\n", "utf-16")
        self.simulate(3, "--criteria", strict)
        (self.folder / strict).unlink()
        self.assertIn("criteria", {each["basis"] for each in self.check(3)["findings"]})
        self.check(0, "--criteria", self.write("none.yaml", "{}"))
        self.assert_refused(self.start("check", self.output, "--criteria", self.write("empty.yaml", "")), "is empty")

    def test_a_limit_that_matches_nothing_is_incomplete(self):
        self.simulate(0)
        verdict = self.check(4, "--criteria", self.write("c.yaml", "limits: [{test: staging, min_gbps: 1}]"))
        self.assertEqual(verdict["verdict"], "incomplete")
        self.assertTrue(verdict["gaps"])

    def test_a_real_run_ends_with_the_verdict_s_code(self):
        criteria = self.write("c.yaml", "limits: [{test: local, min_gbps: 900 TB/s}]")
        printed = self.expect(3, *SHORT_RUN, "--criteria", criteria, "-o", self.output, ranks=2)
        self.assertRegex(printed, r"^FAIL.* 2 ranks on 1 node, cpu backend")
        self.assertEqual(self.check(3)["source"], "cpu")


class Baselines(VerdictTest):
    def test_nodes_that_are_gone_or_new_are_told(self):
        self.simulate(0, nodes=5, output="five.h5")
        self.simulate(0, "--baseline", "five.h5")
        self.assertIn("node0005", self.expect(0, "check", "five.h5", "--all", "--baseline", self.output))
        (self.folder / "five.h5").unlink()
        self.assertIn("node0005", self.expect(0, "check", self.output, "--all"))

    def test_a_loss_that_all_nodes_share_shows_against_the_baseline(self):
        self.simulate(0, output="before.h5")
        self.simulate(0, faults="faults: [{part: pcie, node: all, factor: 0.85}]")
        findings = self.check(3, "--baseline", "before.h5")["findings"]
        self.assertEqual({each["basis"] for each in findings if each["severity"] == "fail"}, {"baseline"})

    def test_a_simulation_is_no_baseline_for_a_real_run(self):
        self.simulate(0, output="model.h5")
        self.assert_refused(self.start(*SHORT_RUN, "--baseline", "model.h5", ranks=2), "model.h5", "simulated")
        self.assertEqual(self.files(), ["cluster.yaml", "model.h5"])


class BadInput(VerdictTest):
    def test_run_reads_its_files_before_it_measures(self):
        bad = self.write("bad.txt", "expect:\n  nodse: 4\n")
        for options, patterns in (
            (["--criteria", bad], ["bad.txt, line 2", "did you mean 'nodes'"]),
            (["--criteria", "absent.yaml"], ["absent.yaml"]),
            (["--baseline", bad], [bad]),
            (["--switch-map", bad], [bad]),
            (["--nics", "mlx5_0:x"], ["--nics takes a list"]),
            (["--nics", "no_such_port"], ["'no_such_port', which matches no RDMA port"]),
        ):
            with self.subTest(options=options):
                self.assert_refused(self.start(*SHORT_RUN, *options, ranks=2), *patterns)
                self.assertEqual(self.files(), [bad])

    def test_simulate_refuses_a_bad_cluster(self):
        self.assert_refused(self.start("simulate", self.write("c.yaml", "node_type: hgx-h100\nnodes: .nan")), "line 2")
        self.assertEqual(self.files(), ["c.yaml"])

    def test_files_are_not_replaced_or_mistaken_for_each_other(self):
        self.simulate(0)
        self.assert_refused(self.start("simulate", "cluster.yaml", "-o", self.output), "--force")
        self.assert_refused(self.start("check", "cluster.yaml"), "cluster.yaml")
        self.assert_refused(self.start("check", self.output, "--criteria", self.output), self.output.name)
        self.assert_refused(self.start("check", self.output, "--format", "jsno"), "json")


if __name__ == "__main__":
    runner.main()
