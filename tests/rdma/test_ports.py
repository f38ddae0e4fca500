"""The verbs engine on real Soft-RoCE ports: four nodes of two, each shaped to 20 Mbit."""

import json
import os
import shlex
import unittest

from support import rdma_vm, runner
from support.case import ProgramTest
from support.launch import program
from support.results import distinct, export, select

PORTS = {f"rxe{port}" for port in range(1, 9)}
BOOT_AND_FOUR_MINUTES = 260

takes_minutes = unittest.skipUnless(os.environ.get("FABRICVET_RDMA_ALL"), "it runs with FABRICVET_RDMA_ALL=1")


class Ports(ProgramTest):
    @classmethod
    def setUpClass(cls):
        if reason := rdma_vm.why_not():
            raise unittest.SkipTest(reason)

    def accept(self, faults="", options="--tests net", per_node=2):
        """The verdict, with the rows in `self.rows`."""
        commands = f"""for port in $(seq 8); do shape $port 20; done
{faults}
hosts {per_node} $launch {shlex.quote(str(program()))} run {options} -o results.h5
"""
        result = rdma_vm.run(8, self.folder, commands, BOOT_AND_FOUR_MINUTES)
        self.told = result.stdout
        self.assertIn(result.returncode, (0, 3, 4), self.told)
        self.rows = select(export(self.output), engine="verbs")
        return json.loads(self.start("check", self.output, "--format", "json").stdout)

    @staticmethod
    def named(verdict, *severities):
        return [
            (finding["severity"], finding["code"], *finding["nodes"], *finding["nics"])
            for finding in verdict["findings"]
            if finding["severity"] in (severities or ("warn", "fail"))
        ]

    def test_a_port_that_is_cut_is_one_failure_and_the_others_are_measured(self):
        verdict = self.accept("cut 3", "--engine verbs --load alone --op copy --sizes 64K --qps 2 --timeout 10")
        self.assertEqual(self.named(verdict), [("fail", "error", "node2", "rxe3")], self.told)
        self.assertEqual(verdict["exclude"], "node2")
        self.assertRegex(" ".join(verdict["findings"][0]["evidence"]), "did not answer.*broke is port to port")
        good = select(self.rows, status="ok", wrong_bytes=0, transport="VERBS/Soft-RoCE/HOST", queue_pairs=2)
        self.assertEqual({row["src_nic"] for row in select(good, route="loopback")}, PORTS)
        for end in ("src_nic", "dst_nic"):
            self.assertEqual({row[end] for row in select(good, route="direct")}, PORTS - {"rxe3"}, self.told)
        self.assertIn("software ports", " ".join(verdict["not_covered"]))

    def test_a_damaged_destination_is_wrong_data_and_a_lower_mtu_a_warning(self):
        library = os.environ.get("FABRICVET_MISPLACING_VERBS") or self.skipTest("libibverbs was not found")
        verdict = self.accept(
            f"ip link set v6 mtu 1500; launch='env NCCL_IBVERBS_LIB={library}'", "--engine verbs --sizes 4099"
        )
        expected = [("fail", "wrong-data", "node2", "rxe3"), ("warn", "port-mtu", "node3", "rxe6")]
        self.assertEqual(self.named(verdict), expected, self.told)
        self.assertEqual(distinct(select(self.rows, dst_nic="rxe3", op="copy"), "status"), {("corrupt",)}, self.told)
        latencies = select(self.rows, op="pingpong", status="ok")
        self.assertEqual(distinct(latencies, "initiator"), {("src",), ("dst",)})
        for row in latencies:
            self.assertGreaterEqual(float(row["p99_us"]), float(row["time_us"]), row)

    @takes_minutes
    def test_a_low_memlock_limit_is_named_and_nothing_passes(self):
        launch = "launch='prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock'"
        verdict = self.accept(launch, "--route loopback --sizes 1M", per_node=4)
        self.assertEqual(verdict["verdict"], "incomplete", self.told)
        self.assertIn("the memlock limit is 64 KiB", self.rows[0]["reason"])

    @takes_minutes
    def test_healthy_ports_raise_nothing(self):
        verdict = self.accept()
        self.assertEqual((verdict["verdict"], self.named(verdict)), ("pass", []), self.told)
        self.assert_all_verified(self.rows)
        for load in ("alone", "together"):
            self.assertEqual({row["src_nic"] for row in select(self.rows, route="direct", load=load)}, PORTS)

    @takes_minutes
    def test_a_port_at_16_mbit_is_one_failure(self):
        verdict = self.accept("shape 6 16")
        self.assertEqual(self.named(verdict), [("fail", "slow-nic", "node3", "rxe6")], self.told)

    @takes_minutes
    def test_a_port_that_is_cut_is_one_failure_of_the_whole_test(self):
        self.assertEqual(self.named(self.accept("cut 8")), [("fail", "error", "node4", "rxe8")], self.told)

    @takes_minutes
    def test_a_port_that_loses_packets_is_named_and_no_partner_of_it(self):
        verdict = self.accept("lose 1 2")
        self.assertEqual({finding[2:] for finding in self.named(verdict)}, {("node1", "rxe1")}, self.told)

    @takes_minutes
    def test_a_soak_loads_every_port(self):
        verdict = self.accept(options="--suite soak --tests net --duration 20s")
        self.assertEqual(self.named(verdict, "fail"), [], self.told)
        self.assert_all_verified(self.rows)
        self.assertEqual({row["src_nic"] for row in self.rows}, PORTS)


if __name__ == "__main__":
    runner.main()
