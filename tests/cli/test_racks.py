"""Racks from the command line: a described one, imported logs, the example criteria and compare."""

import json

from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, transcript
from support.results import distinct, export, select


def nvbandwidth_log(hosts, gbps):
    """A multi-node run on trays of four GPUs. `gbps` gives the rate of a read from the two ranks' numbers."""
    ranks = range(4 * len(hosts))
    lines = ["nvbandwidth Version: v0.7", "Built from Git version: v0.7", ""]
    lines += [f"Process {n} ({hosts[n // 4]}): device {n % 4}: NVIDIA GB200 (0000000{n % 4}:01:00)" for n in ranks]
    lines += ["", "Running multinode_device_to_device_memcpy_read_ce."]
    lines += ["memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)", "  " + "".join(f"{n:10}" for n in ranks)]
    cells = [[None if a == b else round(gbps(a, b) + (3 * a + b) % 7 / 10, 2) for b in ranks] for a in ranks]
    for n, row in enumerate(cells):
        lines.append(f"{n:2}" + "".join(f"{'N/A':>10}" if cell is None else f"{cell:10.2f}" for cell in row))
    total = sum(cell for row in cells for cell in row if cell)
    return "\n".join([*lines, "", f"SUM multinode_device_to_device_memcpy_read_ce {total:.2f}", ""])


class RackTest(ProgramTest):
    def told(self, *options):
        verdict = json.loads(self.start("check", self.output, "--format", "json", *options).stdout)
        found = [each for each in verdict["findings"] if each["severity"] != "info"]
        return verdict["verdict"], verdict["exclude"], [(each["code"], each["nodes"], each["gpus"]) for each in found]

    def simulate(self, text, *options):
        (self.folder / "cluster.yaml").write_text(text)
        return self.start("simulate", "cluster.yaml", "-o", self.output, "--force", *options)


class Described(RackTest):
    TRAYS = "node_type: gb200-nvl72\nnodes: 3\n"

    def test_a_lost_switch_tray_fails_the_rack_and_no_node(self):
        result = self.simulate(self.TRAYS + "faults: [{part: nvswitch, rack: rack01, factor: 0.89}]")
        self.assertRegex(result.stdout, r"\[slow-rack\] The NVLink fabric of rack rack01 is slow", transcript(result))
        self.assertEqual(self.told(), ("fail", "", [("slow-rack", ["node0001", "node0002", "node0003"], [])]))
        self.succeed("report", self.output)
        self.assertIn('part="rack"', self.succeed("export", self.output, "--format", "prometheus").stdout)

    def test_a_fault_needs_a_rack_that_exists(self):
        fault = "faults: [{part: nvswitch, rack: rack02, factor: 0.89}]"
        self.assert_refused(self.simulate(self.TRAYS + fault), "no rack 'rack02'")
        self.assert_refused(self.simulate("node_type: hgx-b200\nnodes: 2\n" + fault), "has no racks")

    def test_the_example_criteria_pass_their_own_machines(self):
        for node_type in ("gb200-nvl72", "hgx-b200"):
            criteria = CHECKOUT / f"jobs/criteria-{node_type}.yaml"
            result = self.simulate(f"node_type: {node_type}\nnodes: 3\n", "--criteria", criteria)
            self.assertEqual(result.returncode, 0, transcript(result))

    def test_compare_shows_each_kind_of_buffers(self):
        self.assertEqual(self.simulate(self.TRAYS, "--suite", "compare").returncode, 0)
        comparison = json.loads(self.succeed("compare", self.output, "--format", "json").stdout)
        self.assertEqual(comparison["troubles"], [])
        in_rack = [each for each in comparison["collectives"] if (each["scope"], each["op"]) == ("rack", "all_reduce")]
        self.assertEqual({each["buffers"] for each in in_rack}, {"plain", "registered", "symmetric"})
        self.assertTrue(all(each["bound_gbps"] > 700 for each in in_rack))
        text = self.succeed("compare", self.output).stdout
        self.assertRegex(text, r"(?s)against plain ones.*all_reduce nccl rack symmetric.*SYMMETRIC")


class Imported(RackTest):
    TRAYS = ("tray1", "tray2", "tray3")

    def told_of(self, *logs):
        for number, text in enumerate(logs):
            (self.folder / f"{number}.log").write_text(text)
        self.succeed("import", *(f"{number}.log" for number in range(len(logs))), "-o", self.output, "--force")
        return self.told()

    def test_healthy_racks_pass_though_they_differ(self):
        logs = nvbandwidth_log(self.TRAYS, lambda *_: 798), nvbandwidth_log(("other1", "other2"), lambda *_: 821)
        self.assertEqual(self.told_of(*logs), ("pass", "", []))
        self.assertEqual(distinct(select(export(self.output), src_node="tray1", dst_node="tray3"), "test"), {("rack",)})

    def test_one_lost_link_is_named_on_its_gpu(self):
        log = nvbandwidth_log(self.TRAYS, lambda *ends: 798 * (17 / 18 if 6 in ends else 1))
        self.assertEqual(self.told_of(log), ("pass", "", [("slow-nvlink", ["tray2"], [2])]))

    def test_a_lost_switch_tray_is_one_finding(self):
        log = nvbandwidth_log(self.TRAYS, lambda *_: 821 * 16 / 18)
        self.assertEqual(self.told_of(log), ("fail", "", [("slow-rack", list(self.TRAYS), [])]))


if __name__ == "__main__":
    runner.main()
