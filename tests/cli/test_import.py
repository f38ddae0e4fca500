"""import, from logs to a file that the other commands read."""

import gzip
import itertools
import json
import subprocess

from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, program
from support.results import distinct, export, select

DATA = CHECKOUT / "tests/data"
P2P = DATA / "logs/p2p_sample.txt"
NCCL = DATA / "logs/nccl_tests.txt"


def write_bw(client, server, port, share):
    """The second port of each node has half the rate of the first by design."""
    gbit = 392 * share / (port + 1)
    return f"""RDMA_Write BW Test
 Dual-port : OFF  Device : mlx5_{port}
 TX depth : 128
 local address: LID {client * 2 + port:#x} QPN 0x1 PSN {server:#x}
 remote address: LID {server * 2 + port:#x} QPN 0x2 PSN {client:#x}
 #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]
 65536 5000 {gbit:.2f} {gbit:.2f} {gbit / 8 / 65.536:.6f}
--------------------
"""


class ImportTest(ProgramTest):
    def test_a_fleet_is_named_by_its_files(self):
        for node in range(1, 13):
            (self.folder / f"node{node:02}-p2p.txt").write_text(P2P.read_text())
            (self.folder / f"node{node:02}_nvbandwidth.log").write_text((DATA / "logs/nvbandwidth.txt").read_text())
        said = self.succeed("import", *self.files(), "-o", self.output).stdout
        self.assertIn("... and 4 more", said)
        self.assertIn(f"24 runs on 12 nodes. To judge them: fabricvet check {self.output}", said)
        (row,) = select(export(self.output), tool="nvbandwidth", op="h2d", dst_node="node07", dst_gpu=1)
        self.assertAlmostEqual(float(row["gbps"]), 55.22)

    def verdict_on_pairs(self, log, slow):
        """Of all pairs among six nodes. `log` gives the text for a client, a server and a share of the full rate."""
        for client, server in itertools.combinations(range(1, 7), 2):
            share = 0.4 if slow(client, server) else 1
            (self.folder / f"node{client}-node{server}.log").write_text(log(client, server, share))
        self.succeed("import", *self.folder.glob("*.log"), "--force", "-o", self.output)
        verdict = json.loads(self.start("check", self.output, "--format", "json").stdout)
        raised = [each for each in verdict["findings"] if each["severity"] != "info"]
        return verdict["exclude"], [(each["severity"], each["code"], *each["nodes"], *each["nics"]) for each in raised]

    def test_a_folder_of_perftest_logs_names_the_port(self):
        def log(client, server, share):
            return "".join(write_bw(client, server, port, share if port == 1 else 1) for port in (0, 1))

        self.assertEqual(self.verdict_on_pairs(log, lambda *_: False), ("", []))
        self.assertEqual(
            self.verdict_on_pairs(log, lambda *ends: 3 in ends), ("node3", [("fail", "slow-nic", "node3", "mlx5_1")])
        )
        self.assertEqual(self.verdict_on_pairs(log, lambda a, b: a <= 3 < b), ("", [("fail", "slow-switch")]))

    def test_each_port_has_its_own_baseline(self):
        for name, share in (("before", 1), ("same", 1), ("after", 0.5)):
            (self.folder / "n1-n2.log").write_text(write_bw(1, 2, 0, share) + write_bw(1, 2, 1, 1))
            self.succeed("import", "n1-n2.log", "-o", f"{name}.h5")
        self.succeed("check", "same.h5", "--baseline", "before.h5")
        self.assertEqual(self.start("check", "after.h5", "--baseline", "before.h5").returncode, 3)

    def test_a_folder_of_osu_logs_names_the_node(self):
        def log(_client, _server, share):
            rows = "".join(f"{size << 20} {24000 * share:.2f}\n" for size in (1, 2, 4))
            return f"# OSU MPI Bandwidth Test v7.4\n# Size Bandwidth (MB/s)\n{rows}"

        self.assertEqual(self.verdict_on_pairs(log, lambda *_: False), ("", []))
        self.assertEqual(
            self.verdict_on_pairs(log, lambda *ends: 6 in ends), ("node6", [("fail", "slow-node", "node6")])
        )
        self.assertEqual(
            self.verdict_on_pairs(log, lambda *ends: ends == (2, 5)), ("", [("warn", "slow-pair", "node2", "node5")])
        )

    def test_a_rate_of_zero_is_its_ports_and_no_partners(self):
        def log(client, server, share):
            return write_bw(client, server, 0, int(share))

        self.assertEqual(
            self.verdict_on_pairs(log, lambda *ends: 3 in ends), ("node3", [("fail", "slow-nic", "node3", "mlx5_0")])
        )
        self.assertNotEqual(self.verdict_on_pairs(log, lambda *_: True)[1], [])

    def test_an_osu_sweep_that_ends_before_the_others_is_no_pass(self):
        for server, largest in ((2, 4), (3, 4), (4, 1)):
            rows = "".join(f"{size << 20} 24000.00\n" for size in (1, 2, 4) if size <= largest)
            log = f"# OSU MPI Bandwidth Test v7.4\n# Size Bandwidth (MB/s)\n{rows}"
            (self.folder / f"node1-node{server}.log").write_text(log)
        self.succeed("import", *self.files(), "-o", self.output)
        result = self.start("check", self.output)
        self.assertEqual(result.returncode, 4)
        self.assertIn("node1-node4.log", result.stdout)

    def test_standard_input(self):
        for words, node in (((), "stdin"), (("-", "--node", "mine"), "mine")):
            command = [str(program()), "import", *words, "--force", "-o", str(self.output)]
            subprocess.run(command, input=P2P.read_bytes(), capture_output=True, check=True, timeout=60)
            self.assertEqual(distinct(export(self.output), "src_node"), {(node,)})

    def test_the_collective_of_an_older_log_can_be_named(self):
        lines = [line for line in NCCL.read_text().splitlines(keepends=True) if "Collective test" not in line]
        (self.folder / "old.log").write_text("".join(lines))
        self.succeed("import", "old.log", "--collective", "all_reduce_perf", "-o", self.output)
        self.assertEqual(distinct(export(self.output), "op", "scope"), {("all_reduce", "node")})
        self.assert_refused(self.start("import", "old.log", "--collective", "h2d"), "all_reduce")

    def test_a_run_that_died_is_imported_and_said_to_have(self):
        text = NCCL.read_text()
        (self.folder / "cut.log").write_text(text[: text.index("# Out of bounds") - 50])
        self.assertRegex(self.succeed("import", "cut.log", "-o", self.output).stdout, r"cut.log:\d+: died")

    def test_one_bad_log_means_that_nothing_is_written(self):
        (self.folder / "empty").touch()
        (self.folder / "prose").write_text("The job is in the queue.\n")
        (self.folder / "packed").write_bytes(gzip.compress(P2P.read_bytes()))
        with (self.folder / "huge").open("wb") as huge:
            huge.truncate(2**30 + 1)
        causes = {"empty": "is empty", "prose": "nccl-tests", "packed": "gzip", "huge": "1 GiB", "absent": "No such"}
        for log, cause in {**causes, ".": "directory", str(DATA / "results-v1.h5"): "HDF5"}.items():
            with self.subTest(log):
                self.assert_refused(self.start("import", P2P, log, "-o", self.output), f"'{log}'", cause)
                self.assertFalse(self.output.exists())

    def test_a_log_is_never_replaced(self):
        log = self.folder / "a.log"
        log.write_text(P2P.read_text())
        self.output.symlink_to(log)
        for output in (log, self.output):
            self.assert_refused(self.start("import", "a.log", "--force", "-o", output), "one of the logs")
        self.assertEqual(log.read_text(), P2P.read_text())

    def test_the_kept_import_opens(self):
        rows = export(DATA / "imported-v1.h5")
        self.assertEqual(len(distinct(rows, "tool")), 4)
        (row,) = select(rows, tool="bandwidthTest", test="local", src_node="node01")
        self.assertAlmostEqual(float(row["gbps"]), 2040.6 / 2)


if __name__ == "__main__":
    runner.main()
