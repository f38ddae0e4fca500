"""The cabling command: its outputs, exit codes and refusals."""

import csv
import io
import json

from support import runner
from support.case import ProgramTest
from support.fabrics import Port, cable_at, ibnetdiscover, rail_fabric


class Cabling(ProgramTest):
    def save(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def work_list(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.start("cabling", *arguments, "--format", "csv").stdout)))

    def test_a_healthy_fabric_passes_in_every_format(self):
        dump = self.save("dump", ibnetdiscover(rail_fabric()))
        self.assertRegex(self.succeed("cabling", dump).stdout, r"^PASS: 6 switches, 32 cables.*\n  4 leaves, 2 spines")
        audit = json.loads(self.succeed("cabling", dump, "--format", "json").stdout)
        self.assertEqual((audit["verdict"], audit["findings"], audit["counts"]["nodes"]), ("pass", [], 8))
        self.assertEqual(len(self.succeed("cabling", dump, "--format", "csv").stdout.splitlines()), 1)

    def test_the_work_list_says_where_each_cable_is_and_belongs(self):
        cables = rail_fabric()
        ends = [[*cable.lower.device.split(), cable.lower.number][:2] + [*cable.upper] for cable in cables]
        rows = [";".join(map(str, ["R7", *cells])) for cells in ends]
        plan = self.save("plan.csv", "\n".join(["Rack;From;From port;To;To port", *rows]))
        first, second = cable_at(cables, "node0001 mlx5_0"), cable_at(cables, "node0005 mlx5_0")
        first.upper, second.upper = second.upper, first.upper
        cables.remove(cable_at(cables, "leaf02", 5))
        dump = self.save("dump", ibnetdiscover(cables))
        columns = ("code", "device", "port", "place", "found_device", "found_port", "wanted_device", "wanted_port")
        self.assertEqual(
            [[row[column] for column in columns] for row in self.work_list(dump, "--plan", plan)],
            [
                ["missing-cable", "leaf02", "5", "R7", "", "", "spine01", "3"],
                ["miswired", "node0001", "mlx5_0", "R7", "leaf03", "1", "leaf01", "1"],
                ["miswired", "node0005", "mlx5_0", "R7", "leaf01", "1", "leaf03", "1"],
            ],
        )
        self.assertEqual(self.start("cabling", dump, "--plan", plan).returncode, 3)

    def test_many_faults_of_one_kind_are_one_finding_on_one_screen(self):
        cables = rail_fabric(groups=8, nodes=16)
        for cable in cables[::4]:
            cable.rate = "2xHDR"
        dump = self.save("dump", ibnetdiscover(cables))
        (finding,) = json.loads(self.start("cabling", dump, "--format", "json").stdout)["findings"]
        self.assertEqual((finding["code"], len(finding["evidence"]), finding["measured"]), ("link-rate", 80, 100))
        self.assertLess(len(self.start("cabling", dump).stdout.splitlines()), 48)
        self.assertEqual(self.start("cabling", dump, "--all").stdout.count("runs at"), 80)

    def test_names_stay_text(self):
        name = '=HYPERLINK("x"),<b>\x1b[2J\x9b'
        cables = rail_fabric()
        cable_at(cables, "node0001 mlx5_0").rate = "1xHDR"
        cable_at(cables, "node0001 mlx5_0").lower = Port(f"{name} mlx5_0")
        dump = self.save("dump", ibnetdiscover(cables))
        self.assertIn('=HYPERLINK("x"),<b> mlx5_0', self.start("cabling", dump).stdout)
        self.assertEqual(self.work_list(dump)[0]["device"], '\'=HYPERLINK("x"),<b>')
        for row in self.work_list(dump):
            self.assertEqual([cell for cell in row.values() if cell.startswith("=")], [])

    def test_bad_files_are_refused(self):
        text = ibnetdiscover(rail_fabric())
        dump = self.save("dump", text)
        with (self.folder / "huge").open("w") as huge:
            huge.truncate(65 << 20)
        for arguments, pattern in (
            ([self.save("cut", text[: len(text) // 2])], r"cut, line \d+: .*cut short"),
            (
                [self.save("ibstat", "CA 'mlx5_0'\n  CA type: MT4123\n")],
                "ibstat, line 2: this is not a fabric description",
            ),
            ([self.save("states", "node1 ok\nnode2 ok\n")], "states, line 1: two columns .* no cable to audit"),
            ([self.save("empty", "")], "empty, line 1"),
            (["huge"], "larger than the limit of 64 MiB"),
            (["absent"], "cannot read absent"),
            ([dump, "--plan", "cut"], "cut, line"),
            ([dump, "--plan", self.save("other", "n1 sw1\nn2 sw1\n")], "no switch of the plan other is in dump"),
        ):
            with self.subTest(arguments=arguments):
                self.assert_refused(self.start("cabling", *arguments), pattern)


if __name__ == "__main__":
    runner.main()
