"""Requirements, waivers and narrowed runs in each of the verdict's formats, and every node's total."""

import json
import re
from xml.etree import ElementTree

from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, transcript
from support.results import export, select

DATA = CHECKOUT / "tests/data"
CONTRACT = """\
expect: {nodes: 4, min_driver: 550}
limits:
  - {test: host, op: h2d, engine: ce, load: alone, duplex: 0, min_gbps: 45}
  - {test: staging, min_gbps: 1}
"""
SLOW_PCIE = "{part: pcie, node: node0002, gpu: 5, factor: 0.5}"


class ContractTest(ProgramTest):
    def check(self, code, criteria, *options):
        (self.folder / "c.yaml").write_text(criteria)
        result = self.start("check", self.output, "--criteria", "c.yaml", *options)
        self.assertEqual(result.returncode, code, transcript(result))
        return result.stdout


class Requirements(ContractTest):
    def test_each_term_has_a_row_in_every_format(self):
        self.simulate_cluster(4, faults=[SLOW_PCIE])
        rows = json.loads(self.check(3, CONTRACT, "--format", "json"))["requirements"]
        slow = select(export(self.output), op="h2d", engine="ce", load="alone", dst_node="node0002", dst_gpu="5")
        retests = len(select(slow, attempt=slow[-1]["attempt"]))
        self.assertEqual(
            [(row["status"], row["rows"], row["where"]) for row in rows],
            [
                ("met", 1, "the job"),
                ("met", 4, "node0001"),
                ("unmet", 31 + retests, "node0002 GPU 5"),
                ("unmeasured", 0, None),
            ],
        )
        self.assertEqual([rows[0]["worst"], rows[1]["worst"], rows[3]["worst"]], [4, "570.148.08", None])
        self.assertLess(rows[2]["worst"], 30)

        text = self.check(3, CONTRACT)
        self.assertIn("Requirements: 2 met, 1 unmet, 1 unmeasured.", text)
        self.assertRegex(text, r"UNMET: line 3: .*min_gbps: 45}\n +Required at least 45 GB/s; worst 2.* node0002 GPU 5")

        suite = ElementTree.fromstring(self.check(3, CONTRACT, "--format", "junit")).find("testsuite")
        assert suite is not None
        cases = [case for case in suite if case.attrib["classname"].endswith(".requirement")]
        self.assertEqual([case[0].tag for case in cases], ["system-out", "system-out", "failure", "error"])
        self.assertEqual(
            [int(suite.attrib[key]) for key in ("tests", "failures", "errors")],
            [len(suite.findall(f".//{tag}")) for tag in ("testcase", "failure", "error")],
        )

    def test_a_waiver_stays_visible_in_every_format(self):
        self.simulate_cluster(4, faults=[SLOW_PCIE])
        reason = "riser <7> & cable on order"
        criteria = f"""waivers:
          - {{code: slow-pcie, node: node0002, gpu: 5, reason: {reason}}}
          - {{code: hang, reason: stale}}"""
        text = self.check(0, criteria)
        self.assertRegex(text, r"^PASS \(SIMULATED\): .*1 waived")
        for part in ("WAIVED [slow-pcie]", f"covers 1 finding: {reason}", "hang, covers nothing: stale"):
            self.assertIn(part, text)
        verdict = json.loads(self.check(0, criteria, "--format", "json"))
        self.assertEqual((verdict["findings"][0]["waiver"], verdict["exclude"]), (reason, ""))
        self.assertEqual([each["findings"] for each in verdict["waivers"]], [1, 0])
        self.assertIn(reason, "".join(ElementTree.fromstring(self.check(0, criteria, "--format", "junit")).itertext()))
        self.assertIn("No ticket", self.succeed("ticket", self.output, "--criteria", "c.yaml").stdout)

    def test_the_released_criteria_select_the_rows_that_they_did(self):
        verdict = json.loads(self.succeed("check", DATA / "results-v1.h5", "--format", "json").stdout)
        self.assertEqual(
            [(row["status"], row["rows"]) for row in verdict["requirements"]],
            [("met", rows) for rows in (1, 2, 2, 16, 16, 2)],
        )

    def test_every_documented_finding_can_be_named(self):
        codes = set()
        for page in (CHECKOUT / "docs").glob("*.md"):
            for cell in re.findall(r"^\| (`[^|]*`) \| (?:info, )?(?:warn|fail)\b", page.read_text(), re.MULTILINE):
                codes.update(re.findall(r"`([a-z0-9-]+)`", cell))
        self.assertGreater(len(codes), 50)
        self.output = DATA / "results-v1.h5"
        self.check(0, "waivers:\n" + "".join(f"- {{code: {code}, reason: r}}\n" for code in sorted(codes)))

    def test_the_example_contract_wants_only_its_soak(self):
        cluster = self.folder / "cluster.yaml"
        cluster.write_text("node_type: hgx-h100\nnodes: 8\nnodes_per_leaf: 4\n")
        self.succeed("simulate", cluster, "-o", self.output)
        verdict = json.loads(self.check(4, (CHECKOUT / "jobs/criteria-contract.yaml").read_text(), "--format", "json"))
        self.assertEqual([row["text"] for row in verdict["requirements"] if row["status"] != "met"], ["soak: 2h"])


class Narrowed(ContractTest):
    def verdict(self, path):
        line = self.start("check", path).stdout.splitlines()[0]
        return line, json.loads(self.start("check", path, "--format", "json").stdout)["narrowed"]

    def test_the_verdict_line_says_what_was_picked(self):
        for options in (["--tests", "local"], ["--op", "all_reduce"], ["--sizes", "64K"], ["--pair", "0:1"]):
            with self.subTest(options):
                self.record("--suite", "quick", "--force", *options, ranks=2)
                line, narrowed = self.verdict(self.output)
                self.assertIn(f"quick suite; only {' '.join(options)}", line)
                self.assertIs(narrowed, True)

    def test_a_whole_suite_is_not_narrowed_and_an_import_is(self):
        line, narrowed = self.verdict(DATA / "results-v1.h5")
        self.assertEqual(("only" in line, "quick suite" in line, narrowed), (False, True, False))
        line, narrowed = self.verdict(DATA / "imported-v1.h5")
        self.assertEqual(("; only what the logs hold of host," in line, narrowed), (True, True), line)


class Totals(ContractTest):
    def test_every_node_and_link_has_one(self):
        self.simulate_cluster(16)
        lines = self.succeed("check", self.output, "--figures").stdout.splitlines()
        totals = [line.split()[2] for line in lines if line.startswith("    node total")]
        self.assertEqual(set(totals), {"16"})
        sums = {line.split()[2] for line in lines if line.startswith("    both directions")}
        self.assertTrue(sums and all(count.isdigit() for count in sums), sums)


class CompactMetrics(ContractTest):
    def test_each_part_has_one_series_and_only_the_slow_one_is_low(self):
        self.simulate_cluster(4, faults=["{part: nic, node: node0003, gpu: 5, factor: 0.5}"])
        whole = self.succeed("export", self.output, "--format", "prometheus").stdout
        text = self.succeed("export", self.output, "--format", "prometheus", "--compact").stdout
        rates: dict[str, dict[tuple[str, str], float]] = {}
        for labels, value in re.findall(r"^fabricvet_part_bandwidth_bytes_per_second{(.*)} (.*)", text, re.MULTILINE):
            cells = dict(re.findall(r'(\w+)="([^"]*)"', labels))
            place = (cells.get("node", ""), cells.get("gpu", ""))
            self.assertNotIn(place, rates.setdefault(cells["part"], {}))
            rates[cells["part"]][place] = float(value) / 1e9
        counts = {part: len(each) for part, each in rates.items()}
        self.assertEqual(counts, {"gpu": 32, "pcie": 32, "nvlink": 32, "nic": 32, "node": 4, "cluster": 1})
        self.assertEqual([place for place, gbps in rates["nic"].items() if gbps < 45], [("node0003", "5")])
        rest = [line for line in text.splitlines() if "part_bandwidth" not in line]
        self.assertEqual(rest, whole.splitlines()[: len(rest)])
        self.assertIn('fabricvet_node_excluded{source="simulated",node="node0003"} 1', rest)
        self.assert_refused(self.start("export", self.output, "--compact"), "--format prometheus")


if __name__ == "__main__":
    runner.main()
