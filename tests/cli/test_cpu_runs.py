"""Whole runs on the cpu backend, and the files that they leave."""

import json
import math
import resource
import time
from itertools import permutations

from support import runner
from support.case import ProgramTest
from support.results import COLLECTIVES, distinct, export, open_hdf5, select

CPU = ("--backend", "cpu")
QUICK = (*CPU, "--suite", "quick", "--sizes", "64K")

CONTRACT_COLUMNS = (
    "test,op,engine,src_node,src_gpu,dst_node,dst_gpu,scope,group,initiator,route,memory,threads,load,duplex,"
    "bytes,gbps,busbw_gbps,time_us,wrong_bytes,round,attempt,settled,status"
)


class Limits(ProgramTest):
    def test_that_on_open_files_is_raised_to_the_hard_one(self):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))
        self.addCleanup(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        self.measure(*QUICK)
        with open_hdf5(self.output) as file:
            self.assertEqual(file["nodes/open_files"][0], hard)


class TimeSpent(ProgramTest):
    def test_each_round_is_accounted_for_once(self):
        start = time.monotonic()
        rows = self.measure(*QUICK, ranks=2)
        wall_s = time.monotonic() - start
        spent = json.loads(self.succeed("export", self.output, "--format", "json").stdout)["time_spent"]
        activities = {"starting", "connecting", "warming", "sampling", "verifying", "saving"}
        self.assertEqual({each["activity"] for each in spent if each["seconds"] > 0}, activities)
        sampling = [each for each in spent if each["activity"] == "sampling"]
        self.assertEqual(sum(each["count"] for each in sampling), len(distinct(rows, "round")))
        self.assertEqual({each["step"] for each in sampling}, {f"{row['test']} {row['engine']}" for row in rows})
        self.assertLess(sum(each["seconds"] for each in spent), wall_s)

    def test_a_described_cluster_gets_an_estimate_with_the_set_up_of_nccl(self):
        (self.folder / "cluster.yaml").write_text("node_type: hgx-h100\nnodes: 4\n")
        text = self.succeed("simulate", "cluster.yaml", "--dry-run").stdout
        self.assertRegex(text, r"(?s)^SIMULATED.*32 ranks on 4 nodes.*\nstart-up +\d.*communicators in \d+ rounds")
        self.assertEqual(self.files(), ["cluster.yaml"])


class RankCounts(ProgramTest):
    def check_one_node(self, ranks):
        rows = self.measure(*QUICK, ranks=ranks)
        gpus = [str(gpu) for gpu in range(ranks)]
        self.assertEqual(distinct(select(rows, op="h2d"), "dst_gpu"), {(gpu,) for gpu in gpus})
        self.assertEqual(distinct(select(rows, op="d2h"), "src_gpu"), {(gpu,) for gpu in gpus})
        self.assertEqual(distinct(select(rows, test="p2p"), "src_gpu", "dst_gpu"), set(permutations(gpus, 2)))
        self.assertEqual(select(rows, test="net"), [])
        (row,) = select(rows, op="all_reduce")
        expected_busbw = float(row["gbps"]) * 2 * (ranks - 1) / ranks
        if ranks > 1:
            self.assertTrue(math.isclose(float(row["busbw_gbps"]), expected_busbw, rel_tol=0.01), row)

    def test_1(self):
        self.check_one_node(1)

    def test_2(self):
        self.check_one_node(2)

    def test_3(self):
        self.check_one_node(3)

    def test_8(self):
        self.check_one_node(8)


class Shapes(ProgramTest):
    def test_uneven_nodes(self):
        rows = self.measure(*QUICK, ranks={"alpha": 3, "beta": 1, "gamma": 2})
        self.assertEqual(
            distinct(select(rows, test="p2p"), "src_node", "dst_node", "src_gpu", "dst_gpu"),
            {
                (node, node, *pair)
                for node, gpus in (("alpha", "012"), ("gamma", "01"))
                for pair in permutations(gpus, 2)
            },
        )
        net = select(rows, test="net")
        # Only alpha has a third rail, so it has no partner.
        ends = {("alpha", "0"), ("alpha", "1"), ("beta", "0"), ("gamma", "0"), ("gamma", "1")}
        self.assertEqual(distinct(net, "src_node", "src_gpu"), ends)
        self.assertEqual(distinct(net, "dst_node", "dst_gpu"), ends)
        for row in net:
            self.assertNotEqual(row["src_node"], row["dst_node"])
            self.assertEqual(row["src_gpu"], row["dst_gpu"])
        self.assertEqual(len(select(rows, op="all_reduce", scope="world")), 1)

    def test_odd_sizes_are_copied_exactly(self):
        rows = self.measure(*CPU, "--suite", "quick", "--tests", "local,p2p", "--sizes", "1,4099", ranks=2)
        self.assertEqual(
            distinct(rows, "test", "bytes"), {(test, size) for test in ("local", "p2p") for size in ("1", "4099")}
        )

    def test_every_collective_on_an_odd_count_of_ranks_and_bytes(self):
        rows = self.measure(*CPU, "--tests", "collective", "--sizes", "4099", ranks=3)
        self.assertEqual({row["op"] for row in rows}, COLLECTIVES)

    def test_a_later_option_overrides_an_earlier_one(self):
        rows = self.measure(
            "--backend", "cuda", "--suite", "acceptance", *CPU, "--suite", "quick", "--sizes", "4K", ranks=2
        )
        self.assertEqual(distinct(rows, "engine"), {("cpu",), ("mpi",)})
        self.assertEqual(distinct(select(rows, test="collective"), "op"), {("all_reduce",)})


class Files(ProgramTest):
    def test_default_name_streams_and_csv(self):
        result = self.succeed("run", *QUICK)
        (name,) = self.files()
        self.assertRegex(name, r"^fabricvet-.*\d.*\.h5$")
        self.assertIn("h2d", result.stdout)
        self.assertNotRegex(result.stderr, "\x1b", "terminal codes in a log")

        rows = export(self.folder / name)
        self.assertLessEqual(set(CONTRACT_COLUMNS.split(",")), set(rows[0]))
        (row,) = select(rows, op="h2d")
        self.assertEqual((row["src_gpu"], row["dst_gpu"], row["scope"], row["busbw_gbps"]), ("", "0", "", ""))
        self.assertEqual(row["bytes"], "65536")
        self.assertTrue(math.isclose(float(row["gbps"]), 65536 / float(row["time_us"]) / 1e3, rel_tol=0.01), row)

    def test_h5py_reads_what_export_prints(self):
        rows = self.measure(*QUICK, ranks=2)
        with open_hdf5(self.output) as file:
            self.assertEqual((file.attrs["format_version"], file.attrs["complete"]), (1, 1))
            for table, length in (("ranks", 2), ("measurements", len(rows))):
                self.assertTrue(list(file[table]))
                for name, column in file[table].items():
                    self.assertEqual(column.shape, (length,), name)
                    self.assertIn("units", column.attrs, name)
            columns = file["measurements"]
            self.assertEqual(list(columns["op"].asstr()[:]), [row["op"] for row in rows])
            for stored, row in zip(columns["gbps"][:], rows, strict=True):
                self.assertTrue(math.isclose(stored, float(row["gbps"]), rel_tol=0.01), row)


if __name__ == "__main__":
    runner.main()
