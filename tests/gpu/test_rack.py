"""The rack test and NCCL's registered buffers, among ranks that pretend to be the nodes of a rack."""

import json
from itertools import permutations, product
from pathlib import Path

from test_cuda_runs import CUDA, ODD_SIZES, setUpModule  # noqa: F401 (unittest calls it)

from support import runner
from support.case import ProgramTest
from support.launch import transcript
from support.results import distinct, export, select
from support.stand_in import StandInTest, each_with, node

SHARED = (*CUDA, "--share-gpu")
COPIES = ("--tests", "rack", "--engine", "ce,sm")


class ExportedMemory(ProgramTest):
    def test_every_engine_writes_and_reads_between_three_nodes(self):
        nodes = {"alpha": 2, "beta": 1, "gamma": 1}
        rows = self.measure(*SHARED, "--tests", "rack", "--sizes", ",".join(ODD_SIZES), ranks=nodes)
        expected = {("nccl", "", "together"), ("ce", "dst", "alone")}
        expected |= set(product(("ce", "sm"), ("src", "dst"), ("together",)))
        self.assertEqual(distinct(rows, "engine", "initiator", "load"), expected)
        for engine, initiator, load in expected:
            own = select(rows, engine=engine, initiator=initiator, load=load)
            self.assertEqual(distinct(own, "src_rank") & distinct(own, "dst_rank"), {(str(rank),) for rank in range(4)})
        self.assertEqual(distinct(rows, "src_node", "dst_node"), set(permutations(nodes, 2)))

    def test_a_collective_of_the_rack_between_two_of_its_tests(self):
        options = ("--tests", "rack,collective", "--op", "copy,all_reduce", "--engine", "ce,nccl", "--repeat", "2")
        self.succeed("run", *SHARED, *options, "--sizes", "1M", "-o", self.output, ranks={"alpha": 2, "beta": 2})
        rows = [row for row in export(self.output) if row["scope"] != "rail"]
        self.assert_all_verified(rows)
        self.assertEqual(distinct(select(rows, scope="rack"), "group", "ranks"), {("0", "4")})

    def test_one_node_is_no_rack(self):
        self.assert_refused(self.start("run", *SHARED, "--tests", "rack", ranks=2), "two nodes of one NVLink domain")


class Trays(StandInTest):
    def verdict(self):
        return json.loads(self.start("check", self.output, "--format", "json").stdout)

    def test_a_damaged_destination_is_caught(self):
        trays = {"alpha": each_with(node(2, rack=1), "damages", [None, 1]), "beta": node(2, rack=1)}
        rows = self.rows_of(self.launch(trays, "--share-gpu", *COPIES, "--sizes", "1M"))
        damaged = [row for row in rows if row[f"{row['initiator']}_rank"] == "1"]
        self.assertEqual(distinct(damaged, "status"), {("corrupt",)})
        self.assertEqual(distinct(damaged, "engine", "initiator"), set(product(("ce", "sm"), ("src", "dst"))))
        self.assert_all_verified([row for row in rows if row not in damaged])
        self.assertEqual(self.verdict()["verdict"], "fail")

    def test_without_imex_the_driver_refuses_and_no_part_is_accused(self):
        if Path("/dev/nvidia-caps-imex-channels").exists():
            self.skipTest("this machine has IMEX")
        trays = {"alpha": node(2, rack=1), "beta": node(2, rack=1)}
        result = self.launch(trays, "--tests", "local,rack", "--sizes", "1M")
        rows = self.rows_of(result)
        self.assertEqual(result.returncode, 4, transcript(result))
        self.assert_all_verified(select(rows, test="local"))
        self.assertEqual(distinct(select(rows, test="rack"), "status"), {("skipped",)})
        self.assertEqual([(each["code"], each["severity"]) for each in self.findings()], [("imex", "warn")])
        self.assertIn("/dev/nvidia-caps-imex-channels", result.stdout)
        self.assertEqual(set(self.column("ranks/nccl_mnnvl")), {"off"})
        for cause in self.column("ranks/no_imex"):
            self.assertRegex(cause, "no IMEX channel.*error 800|no fabric memory")


class Buffers(ProgramTest):
    def test_registered_and_symmetric_with_one_rank_and_with_several(self):
        ops = ("all_reduce", "all_gather", "reduce_scatter")
        kinds = ("--buffers", "plain,registered,symmetric", "--in-place", "0,1", "--sizes", "1048583")
        for ranks in (1, 3):
            self.output.unlink(missing_ok=True)
            rows = self.measure(*SHARED, "--tests", "collective", "--op", ",".join(ops), *kinds, ranks=ranks)
            expected = set(product(ops, ("", "registered", "symmetric"), "01"))
            self.assertEqual(distinct(rows, "op", "buffers", "in_place"), expected)

    def test_in_a_graph(self):
        options = ("--op", "all_reduce", "--buffers", "registered,symmetric", "--graph", "1", "--sizes", "1M")
        self.assertEqual(len(self.measure(*SHARED, *options, ranks=2)), 2)


if __name__ == "__main__":
    runner.main()
