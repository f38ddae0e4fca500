"""ticket: one for each failed part, in each format, with a command that shows the fault again."""

import csv
import io
import json
import shlex

from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, LOOPBACK, NO_LEAK_CHECK, execute, mpirun, program, transcript
from support.results import open_hdf5, rename_nodes

DATA = CHECKOUT / "tests/data"
SLOW_NIC = "{part: nic, node: node0003, gpu: 5, factor: 0.5}"
SLOW_PCIE = "{part: pcie, node: node0006, gpu: 1, factor: 0.5, visible: true}"
SLOW_UPLINK = "{part: uplink, leaf: leaf03, factor: 0.3}"


class TicketTest(ProgramTest):
    def tickets(self, *options):
        return json.loads(self.succeed("ticket", self.output, "--format", "json", *options).stdout)["tickets"]

    def rows(self):
        return list(csv.DictReader(io.StringIO(self.succeed("ticket", self.output, "--format", "csv").stdout)))

    def record_as_probed(self, table, values):
        """Puts in what a simulation has no probe for: a column to {row: value}."""
        with open_hdf5(self.output, "r+") as file:
            for column, cells in values.items():
                data = [cells.get(row, old) for row, old in enumerate(file[f"{table}/{column}"][:])]
                del file[f"{table}/{column}"]
                file[table].create_dataset(column, data=data, dtype="S64" if isinstance(data[0], bytes) else "i8")


class Simulated(TicketTest):
    def test_each_failed_part_has_one(self):
        self.simulate_cluster(12, faults=[SLOW_NIC, SLOW_PCIE, SLOW_UPLINK])
        tickets = {(each["node"], each["part"]): each for each in self.tickets()}
        self.assertEqual(tickets.keys(), {("node0003", "nic"), ("node0006", "pcie"), (None, "switch")})
        (port,) = tickets["node0003", "nic"]["identity"]["ports"]
        self.assertEqual((port["name"], port["switch"], port["serial"]), ("node0003 mlx5_5", "leaf01", None))
        self.assertIn("serial", " ".join(tickets["node0003", "nic"]["not_read"]))
        self.assertIn("-w 'node[0001-0003]'", tickets["node0003", "nic"]["command"])
        (gpu,) = tickets["node0006", "pcie"]["identity"]["gpus"]
        self.assertEqual((gpu["name"], gpu["pcie_link"], gpu["pcie_capable"]), ("node0006 GPU 1", "5.0 x8", "5.0 x16"))
        self.assertEqual([each["name"] for each in tickets[None, "switch"]["identity"]["switches"]], ["leaf03"])

        self.assertEqual([each["node"] for each in self.tickets("--node", "node[0004-0006]")], ["node0006"])
        self.assertEqual(self.tickets("--node", "node0001"), [])
        self.assert_refused(self.start("ticket", self.output, "--node", "node3"), "no node 'node3'", r"\[0001-0012\]")
        self.assertEqual({row["device"] for row in self.rows()}, {"node0003 mlx5_5", "node0006 GPU 1", "leaf03"})
        self.assertEqual(self.succeed("ticket", self.output).stdout.count(" of 3 (SIMULATED): "), 3)

    def test_it_carries_what_was_probed_in_every_format(self):
        self.simulate_cluster(2, "--suite", "quick")
        event = b"48 at 2025-03-01T08:00:12Z"
        self.record_as_probed("nodes", {"serial": {1: b"NODE-B"}})
        self.record_as_probed(
            "ranks",
            {
                "serial": {10: b"GPU-TEN", 12: b"GPU-TWELVE"},
                "part_number": {10: b"=692-2G520"},
                "module_id": {10: 7},
                "xids": {10: event},
                "ecc_errors_after": {10: 3, 12: 9},
            },
        )
        first, second = self.tickets()
        self.assertEqual([each["identity"]["gpus"][0]["serial"] for each in (first, second)], ["GPU-TEN", "GPU-TWELVE"])
        self.assertEqual(first["identity"]["nodes"][0]["serial"], "NODE-B")
        self.assertEqual(first["xids"], [f"node0002 GPU 2: Xid {event.decode()}"])
        self.assertIn({"device": "node0002 GPU 2", "counter": "ecc_errors", "before": 0, "after": 3}, first["counters"])
        self.assertLessEqual(first["started"], first["ended"])
        row = self.rows()[0]
        self.assertEqual(
            [row[key] for key in ("node_serial", "serial", "part_number", "module_id", "codes")],
            ["NODE-B", "GPU-TEN", "'=692-2G520", "7", "rising-errors"],
        )
        text = self.succeed("ticket", self.output).stdout
        for part in ("NODE-B", "GPU-TEN", "ecc_errors 0 to 3", "Xid 48 at", "Xid events were not watched"):
            self.assertIn(part, text)

    def test_a_node_s_name_stays_one_word_of_the_command(self):
        self.simulate_cluster(2, "--suite", "quick", faults=["{part: pcie, node: node0002, gpu: 1, factor: 0.3}"])
        rename_nodes(self.output, {1: b"a b;$(c)'d"})
        words = shlex.split(self.tickets("--node", "a b;$(c)'d")[0]["command"])
        self.assertIn("a b;$(c)'d", words[words.index("-w") + 1])


class Released(TicketTest):
    def test_its_files_give_tickets_that_say_what_they_lack(self):
        criteria = self.folder / "c.yaml"
        criteria.write_text("limits: [{test: host, op: h2d, dst_gpu: 0, min_gbps: 400}]")
        for name in ("results-v1.h5", "imported-v1.h5"):
            with self.subTest(name):
                self.output = DATA / name
                tickets = self.tickets("--criteria", criteria)
                self.assertTrue(tickets)
                self.assertIn("line 1 of the criteria", " ".join(tickets[0]["evidence"]))
        self.output = DATA / "results-v1.h5"
        self.assertEqual((self.tickets(), self.rows()), ([], []))
        criteria.write_text("limits: [{test: host, op: h2d, dst_node: node0002, dst_gpu: 0, min_gbps: 400}]")
        (ticket,) = self.tickets("--criteria", criteria)
        (gpu,) = ticket["identity"]["gpus"]
        self.assertEqual((gpu["uuid"][:4], gpu["serial"]), ("GPU-", None))
        self.assertIn("The GPU's serial, part_number", " ".join(ticket["not_read"]))


class Real(TicketTest):
    def test_the_command_shows_the_fault_again(self):
        criteria = self.folder / "c.yaml"
        criteria.write_text("expect: {nodes: 1}\nlimits: [{test: p2p, engine: cpu, min_gbps: 900 TB/s}]")
        options = ("--backend", "cpu", "--suite", "quick", "--sizes", "64K", "--criteria", criteria)
        self.assertEqual(self.start("run", *options, "-o", self.output, ranks=2).returncode, 3)
        ticket = self.tickets()[0]
        command = ticket["command"].replace("--bind-to none fabricvet ", f"{shlex.quote(str(program()))} ")
        command = command.replace("| mpirun ", f"| {shlex.join(mpirun())} ")
        self.output = self.folder / "again.h5"
        result = execute(["sh", "-c", f"{command} -o again.h5"], env={**LOOPBACK, **NO_LEAK_CHECK}, cwd=self.folder)
        self.assertEqual(result.returncode, 3, transcript(result))
        self.assertIn("only --tests p2p", result.stdout)
        self.assertIn(ticket["title"], [each["title"] for each in self.tickets()])


if __name__ == "__main__":
    runner.main()
