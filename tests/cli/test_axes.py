"""Selecting by axis, on the cpu backend."""

from itertools import permutations

from support import runner
from support.case import ProgramTest
from support.results import distinct, export, select

SMALL = ("--backend", "cpu", "--sizes", "64K")


class Selection(ProgramTest):
    def test_a_duplex_pair_includes_the_reverse(self):
        rows = self.measure(*SMALL, "--pair", "2:0", "--duplex", "1", "--engine", "cpu,mpi", ranks=3)
        self.assertEqual(
            distinct(rows, "engine", "src_gpu", "dst_gpu", "duplex"),
            {(engine, *pair, "1") for engine in ("cpu", "mpi") for pair in permutations("02")},
        )

    def test_fans_have_one_round_for_each_centre(self):
        rows = self.measure(*SMALL, "--load", "fan_in, Fan-Out", "--initiator", "read", "--tests", "p2p", ranks=3)
        self.assertEqual(len(rows), 12)
        self.assertEqual(len(distinct(select(rows, load="fan_in"), "round", "dst_gpu")), 3)
        self.assertEqual(len(distinct(select(rows, load="fan_out"), "round", "src_gpu")), 3)

    def test_a_value_brings_in_its_test(self):
        rows = self.measure(*SMALL, "--op", "memcpy,chase", "--repeat", "2")
        self.assertEqual(
            distinct(rows, "test", "op", "bytes", "attempt"),
            {("staging", "memcpy", "65536", "0"), ("latency", "chase", "8", "0")},
        )
        self.assertEqual(len(select(rows, op="chase")), 2)

    def test_ping_pong_between_all_nodes(self):
        nodes = dict.fromkeys(("a", "b", "c"), 1)
        rows = self.measure("--backend", "cpu", "--op", "pingpong", "--node-pairs", "all", ranks=nodes)
        self.assertEqual(
            distinct(rows, "src_node", "dst_node", "bytes"), {("a", "b", "8"), ("a", "c", "8"), ("b", "c", "8")}
        )

    def test_what_mpi_lacks_is_skipped_with_the_reason(self):
        options = ("--dtype", "half,int32", "--redop", "max", "--in-place", "1")
        self.succeed("run", *SMALL, *options, "-o", self.output, ranks=2)
        rows = export(self.output)
        self.assert_all_verified(select(rows, dtype="int32"))
        outcomes = distinct(select(rows, dtype="half"), "status", "reason")
        self.assertEqual(outcomes, {("skipped", "MPI has no data type half")})

    def test_compare_pairs_the_engines(self):
        rows = select(self.measure(*SMALL, "--suite", "compare", ranks=2), test="p2p")
        raw, library = (distinct(select(rows, engine=name), "src_gpu", "bytes", "duplex") for name in ("cpu", "mpi"))
        self.assertEqual(len(raw), 4)
        self.assertEqual(raw, library)


class Refusals(ProgramTest):
    def test_each_names_its_cause(self):
        for options, pattern in (
            (
                ("--engine", "tma"),
                "no test has a case with that --engine. This backend has the engines cpu, mpi and verbs",
            ),
            (("--tests", "host,local", "--threads", "4", "--dtype", "half"), "host, local have no .* that --dtype"),
            (("--load", "fanin"), "two ranks on one node"),
            (("--dtype", "flaot"), "did you mean 'float'"),
            (("--pair", "0-1"), "such as 0:1"),
            (("--pair", "1:1"), "two different GPUs"),
            (("--gpu", "5"), "no rank uses"),
            (("--duplex", "2"), "from 0 to 1"),
            (("--repeat", "1001"), "from 1 to 1000"),
            (("--numa", "1000"), "cannot allocate"),
        ):
            with self.subTest(options):
                self.assert_refused(self.start("run", *SMALL, *options), pattern)
                self.assertEqual(self.files(), [])


if __name__ == "__main__":
    runner.main()
