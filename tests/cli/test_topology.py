"""--topology and --switch-map, for run, check and report."""

import json
import socket

from support import runner
from support.case import ProgramTest
from support.fabrics import Port, cable_at, ibnetdiscover, rail_fabric

SHORT_RUN = ("run", "--backend", "cpu", "--tests", "local", "--sizes", "64K")


class Topology(ProgramTest):
    def save(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def verdict(self, *options):
        """And its findings by code."""
        verdict = json.loads(self.start("check", self.output, "--format", "json", *options).stdout)
        return verdict, {finding["code"]: finding for finding in verdict["findings"]}

    def test_a_run_gets_the_findings_of_cabling_and_its_file_keeps_them(self):
        cables = rail_fabric()
        for rail in ("mlx5_0", "mlx5_1"):
            cable_at(cables, f"node0001 {rail}").lower = Port(f"{socket.gethostname()} {rail}")
        cables.remove(cable_at(cables, "leaf01", 5))
        dump = self.save("dump", ibnetdiscover(cables))
        (audited,) = json.loads(self.start("cabling", dump, "--format", "json").stdout)["findings"]
        result = self.start(*SHORT_RUN, "--topology", dump, "-o", self.output)
        self.assertEqual(result.returncode, 3, result.stderr)
        (self.folder / dump).unlink()
        verdict, findings = self.verdict()
        self.assertEqual((findings["missing-uplinks"], audited["switch"], verdict["exclude"]), (audited, "leaf01", ""))

    def test_a_file_that_matches_no_node(self):
        other = self.save("map", "elsewhere1 leaf1\nelsewhere2 leaf1\n")
        self.assert_refused(self.start(*SHORT_RUN, "--topology", other), "map matches no node of the job", "elsewhere1")
        self.assert_refused(self.start(*SHORT_RUN, "--topology", other, "--switch-map", other), "Keep one")
        self.assertEqual(self.files(), [other])
        self.assertIn(
            "WARN [unmapped-nodes]", self.succeed(*SHORT_RUN, "--switch-map", other, "-o", self.output).stdout
        )
        self.assertIn("matches no node", self.verdict()[1]["unmapped-nodes"]["summary"])
        self.assert_refused(self.start("check", self.output, "--topology", other), "matches no node")

    def test_check_and_report_add_it_afterwards(self):
        self.simulate_cluster(8, "--suite", "quick")
        tree = self.save(
            "topology.conf", "SwitchName=</script>a Nodes=node[0001-0004]\nSwitchName=b Nodes=node[0005-0006]\n"
        )
        verdict, findings = self.verdict("--topology", tree)
        self.assertEqual(verdict["verdict"], "pass")
        self.assertEqual(findings["unmapped-nodes"]["evidence"], ["It lacks node[0007-0008]."])
        self.assertNotIn("unmapped-nodes", self.verdict()[1])
        self.succeed("report", self.output, "--topology", tree, "-o", "page.html")
        page = (self.folder / "page.html").read_text()
        self.assertIn("unmapped-nodes", page)
        self.assertNotIn("</script>a", page)
        self.assert_refused(self.start("report", self.output, "--topology", tree, "-o", tree, "--force"), "its input")


if __name__ == "__main__":
    runner.main()
