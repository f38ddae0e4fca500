"""The HTML report in headless Chromium: each view, by what it shows."""

import hashlib
import json
import re
import statistics
from itertools import combinations
from pathlib import Path

from support import runner
from support.fabrics import cable_at, ibnetdiscover, rail_fabric
from support.logs import nccl_log
from support.page import ALL_NVLINKS, SLOW_NIC, SLOW_NVLINK, SLOW_UPLINK, PageTest, first
from support.results import export, open_hdf5, rename_nodes, select

ROOT = Path(__file__).parents[2]
SLOW_PCIE = "{part: pcie, node: node0002, gpu: 6, factor: 0.5, visible: true}"
PLAIN = {"engine": "ce", "load": "alone", "duplex": 0}
H2D_LIMIT = "{test: host, op: h2d, engine: ce, load: alone, duplex: 0, min_bytes: 64M, min_gbps: 48}"
DARK = "[data-shade=slight], [data-shade=grave], [data-shade=severe], [data-shade=failed]"


def number_in(text):
    return float(re.findall(r"\d+(?:\.\d+)?", text.replace(",", ""))[0])


def part(kind, gpu):
    return f'#node [data-part="{kind}"][data-gpus="{gpu}"]'


class FirstPage(PageTest):
    def test_a_healthy_cluster_has_a_table_to_sign_for(self):
        self.simulate_cluster(4)
        self.show()
        self.assertRegex(self.text("#verdict"), r"PASS \(SIMULATED\)")
        self.assertIn("would have failed a PCIe link", self.text("#resolution"))
        self.assertIn("No failure and no warning", self.text("#open"))
        rates = [float(row["gbps"]) for row in select(export(self.output), test="host", op="h2d", **PLAIN)]
        (row,) = [row for row in self.rows("#tests") if row["Test"].startswith("host h2d ce,")]
        self.assertAlmostEqual(float(row["Worst"]), min(rates), delta=0.01)
        self.assertAlmostEqual(number_in(row["Median"]), statistics.median(rates), delta=0.01)
        self.assertEqual(row["Figures"], "32 as expected")
        self.assertRegex(row["Expected"], r"≥ [\d.]+ \(hardware\)")
        self.assertEqual(self.each(".checksum"), [hashlib.sha256(self.output.read_bytes()).hexdigest()])
        self.assertEqual(self.nodes("ok"), [f"node000{number}" for number in range(1, 5)])
        self.assertEqual(self.each(f"#soak, #baseline, #comparison, #left-out, {DARK}"), [])
        self.assertIn("H100", self.text("#inventory"))

    def test_a_merged_file_has_its_runs_repairs_requirements_and_waivers(self):
        for name, faults in (("first.h5", [SLOW_NIC, SLOW_PCIE]), ("second.h5", [SLOW_PCIE])):
            self.output = self.folder / name
            self.simulate_cluster(4, faults=faults)
        self.output = self.folder / "all.h5"
        self.succeed("merge", "first.h5", "second.h5", "-o", self.output)
        contract = f"expect: {{nodes: 4}}\nlimits: [{H2D_LIMIT}]\nwaivers: [{{code: slow-pcie, reason: RMA 7}}]\n"
        self.show(*self.criteria(contract))
        self.assertRegex(self.text("#verdict"), "PASS")
        self.assertEqual([row["Run"] for row in self.rows("#runs")], ["first.h5", "second.h5"])
        (repair,) = self.rows("#repairs")
        self.assertIn("mlx5_5 of node0003", repair["Repaired failure"])
        self.assertEqual((repair["Found in"], repair["Cleared by"]), ("first.h5", "second.h5"))
        nodes, limit = self.rows("#requirements")
        self.assertEqual((nodes["Result"], limit["Where"]), ("met", "node0002 GPU 6"))
        self.assertIn("waived", limit["Result"])
        self.assertRegex(self.text("#waived"), "node0002 GPU 6.*RMA 7")
        self.assertEqual(self.each(".checksum")[1], hashlib.sha256(contract.encode()).hexdigest())

    def test_a_limit_is_in_the_table_and_the_chart(self):
        self.simulate_cluster(4, faults=[SLOW_PCIE])
        self.show(*self.criteria(f"limits: [{H2D_LIMIT}]\n"))
        (row,) = [row for row in self.rows("#tests") if row["Test"].startswith("host h2d ce,")]
        self.assertEqual((row["Expected"], row["Figures"]), ("≥ 48 (criteria)", "✕ 1 slow of 32"))

        (line,) = self.each("#distributions .rule.limit", "[e.dataset.tip, e.getBBox().x]")
        self.assertEqual(line[0], "criteria: at least 48 GB/s")
        bars = self.each("#distributions svg:has(.limit) rect[data-tip]", "[e.dataset.tip, e.getBBox().x]")
        self.assertEqual([tip.split(":")[0] for tip, x in bars if x < line[1]], ["node0002 GPU 6"])

    def test_it_prints_on_one_sheet_of_either_size(self):
        self.simulate_cluster(8, faults=[SLOW_NIC, SLOW_NVLINK, SLOW_PCIE, SLOW_UPLINK])
        papers = ({"paperWidth": 8.27, "paperHeight": 11.69}, {"paperWidth": 8.5, "paperHeight": 11})
        for criteria in ("hgx-h100", "contract"):
            self.show("--force", "--criteria", ROOT / f"jobs/criteria-{criteria}.yaml")
            self.assertIn(self.browser.count_pages(**papers[0]), range(3, 15))
            self.browser.evaluate("document.querySelectorAll('main > section').forEach(e => e.remove())")
            self.assertEqual([self.browser.count_pages(**paper) for paper in papers], [1, 1], criteria)


class Pictures(PageTest):
    def test_a_node_shows_its_own_figures_and_its_place(self):
        self.simulate_cluster(4, faults=[SLOW_PCIE])
        self.show()
        self.assertEqual(self.find("node0004"), ["node0004"])
        self.assertEqual(self.browser.evaluate("location.hash"), "#node=node0004")
        self.assertIn("No finding names this node", self.text("#node"))
        latest = {(row["dst_node"], row["dst_gpu"]): row for row in select(export(self.output), op="h2d", **PLAIN)}
        rates = sorted(float(row["gbps"]) for row in latest.values())
        for gpu in range(8):
            own = float(latest["node0004", str(gpu)]["gbps"])
            reading = self.text(f"{part('pcie', gpu)} .reading")
            ((shown, peers, place, end),) = re.findall(
                r"^h2d ([\d.]+) peers ([\d.]+) · (\d*)\w* ?(slowest|fastest) of 32$", reading
            )
            self.assertAlmostEqual(float(shown), own, delta=0.006)
            self.assertAlmostEqual(float(peers), statistics.median(rates), delta=0.5)
            at_that_place = (rates if end == "slowest" else rates[::-1])[int(place or 1) - 1]
            self.assertAlmostEqual(at_that_place, own, delta=0.011)
        with open_hdf5(self.output) as file:
            self.assertIn(file["ranks/uuid"][3 * 8 + 5].decode(), self.text(part("gpu", 5)))
        self.assertRegex(self.text(part("nic", 5)), r"mlx5_5.*up, 400 Gb/s.*out 4\d")
        self.assertIn("leaf01", self.text(part("cable", 5)))

        self.browser.call("Page.navigate", url="about:blank")
        self.browser.open(self.output.with_suffix(".html"), "#node=node0002")
        self.assertEqual(self.each("#node .part.fail", "e.dataset.part + e.dataset.gpus"), ["pcie6"])
        self.assertRegex(self.text(part("pcie", 6)), r"x8 of Gen5 x16.*h2d 2\d.* slowest of 32")

    def test_each_finding_leads_to_its_part(self):
        wrong = "{part: nvlink, node: node0009, gpu: 0, effect: corrupt}"
        self.simulate_cluster(16, faults=[SLOW_NIC, SLOW_NVLINK, SLOW_PCIE, SLOW_UPLINK, wrong])
        self.show()
        self.assertEqual(self.nodes("fail"), ["node0002", "node0003", "node0006", "node0009"])
        findings = self.findings()
        self.assertCountEqual([each["part"] for each in findings], ["nic", "nvlink", "pcie", "switch", "nvlink"])
        for number, (finding, shown) in enumerate(zip(findings, self.each(".finding"), strict=True), 1):
            self.assertIn(finding["summary"], shown)
            section = self.follow(number)
            self.assertIn(finding["summary"], self.text(f"#{section} #context"))
            if finding["part"] == "switch":
                self.assertEqual(section, "fabric")
                self.assertEqual(self.each(".marked", "e.querySelector('.name').textContent"), ["✕ leaf02"])
                continue
            (node,), (gpu,) = finding["nodes"], finding["gpus"]
            self.assertEqual((section, self.text("#node h3")), ("node", f"✕ {node}"))
            self.assertEqual(self.each(".part.marked", "e.dataset.part + e.dataset.gpus"), [f"{finding['part']}{gpu}"])
            if finding["code"] == "wrong-data":
                self.assertIn("wrong data", self.text(".part.marked"))
            else:
                self.assertAlmostEqual(number_in(self.text(".part.marked b")) / finding["measured"], 1, delta=0.05)
            heat = "network" if finding["part"] == "nic" else "inside"
            self.go(f"#finding={number}&in={heat}")
            self.assertEqual([tip[: len(node) + 6] for tip in self.ringed(heat)], [f"{node} GPU {gpu}"])
        for address in self.each(".finding .show a", "e.getAttribute('href')"):
            self.go(address)
            self.assertEqual(self.marked_section(), address.split("in=")[1], address)

    def test_callouts_do_not_overlap(self):
        faults = [f"{{part: nic, node: node{node:04}, gpu: {node % 8}, factor: 0.5}}" for node in range(3, 9)]
        self.simulate_cluster(48, faults=faults)
        self.show()
        boxes = sorted(self.each("#network .callout", "[e.getBBox().x, e.getBBox().x + e.getBBox().width]"))
        self.assertGreater(len(boxes), 1)
        for (_, end), (start, _) in zip(boxes, boxes[1:], strict=False):
            self.assertLessEqual(end, start)
        self.assertEqual(len(self.each("#network figure:first-of-type .ring")), 6)
        self.assertEqual(len(self.each("#network .line")), 6)

    def test_a_fault_on_all_nodes_shows(self):
        self.simulate_cluster(4, faults=[ALL_NVLINKS])
        self.show()
        self.assertEqual(len(self.nodes("fail.shared")), 4)
        self.assertEqual(self.each("#inside [data-shade]", "e.dataset.shade"), ["severe"] * 32)
        self.assertEqual(self.each("#node .part.fail", "e.dataset.part"), ["nvlink"] * 8)
        self.assertIn("hardware floor", self.text(part("nvlink", 3)))
        self.assertEqual(self.follow(1), "inside")
        self.assertEqual(len(self.ringed("inside")), 32)

    def test_a_slower_design_is_no_fault(self):
        """In a cube mesh, pairs of one NVLink give half of what pairs of two do."""
        (self.folder / "mesh.yaml").write_text("node_type: cube-mesh-v100\nnodes: 4\nseed: 1\n")
        self.succeed("simulate", "mesh.yaml", "-o", self.output)
        self.show()
        rates = [number_in(tip.split(": ")[1]) for tip in self.tips("#node .beside")]
        self.assertLess(min(rates), 0.6 * max(rates))
        self.assertEqual(self.each(DARK), [])
        self.assertRegex(self.text(part("nvlink", 0)), "1 to GPU .*2 to GPU|2 to GPU .*1 to GPU")

    def test_the_baseline_lists_the_parts_that_changed(self):
        self.simulate_cluster(4)
        self.output.rename(self.folder / "earlier.h5")
        self.simulate_cluster(4, faults=[SLOW_NIC])
        self.show("--baseline", "earlier.h5")
        (row,) = self.rows("#baseline")
        self.assertRegex(row["Part"], "^node0003 (GPU 5: NIC|NIC mlx5_5)$")
        self.assertAlmostEqual(number_in(row["Now"]) / number_in(row["Before"]), 0.5, delta=0.03)
        self.assertRegex(row["Change of speed"], r"^-(4[89]|5[01])\.\d%$")
        self.assertRegex(self.text("#baseline"), "1 of .* since earlier.h5")

    def test_a_comparison_has_the_ratios_and_reasons_of_compare(self):
        self.simulate_cluster(2, "--suite", "compare", faults=[ALL_NVLINKS])
        self.show()
        comparison = json.loads(self.succeed("compare", self.output, "--format", "json").stdout)
        printed = " ".join(self.succeed("compare", self.output).stdout.split())
        reasons = self.each("#comparison .reasons li", "e.childNodes[1].textContent")
        self.assertTrue(reasons)
        for reason in reasons:
            self.assertIn(reason, printed)
        largest = max(pair["bytes"] for pair in comparison["pairs"])
        terms = {"bytes": largest, "raw_engine": "sm", "load": "alone", "duplex": 0}
        pairs = [pair for pair in comparison["pairs"] if terms.items() <= pair.items()]
        rows = self.rows("#ratios")
        (row,) = [row for row in rows if row["Transfer"] == "p2p, one way, alone" and "(sm)" in row["Raw copy, GB/s"]]
        self.assertAlmostEqual(float(row["Ratio"]), statistics.median(p["ratio"] for p in pairs), delta=0.006)
        self.assertRegex(printed, r"The run failed.* FAIL \[slow-cluster\] NVLink.* Next: ")
        self.assertRegex(self.text("#comparison .fail"), "The run failed.*NVLink, throughout the cluster")

    def test_an_import_says_what_it_halved(self):
        log = ROOT / "tests/data/logs/p2p_sample.txt"
        self.succeed("import", log, "-o", self.output)
        self.show()
        self.assertIn("half of the log's", self.text("#halved"))
        self.assertIn("p2p_sample.txt", self.text("#inventory"))
        cases = self.each("#distributions option")
        self.go(f"#case={next(i for i, name in enumerate(cases) if re.match('p2p.*duplex', name))}")
        self.assertIn("adds up both directions", self.text("#distributions figure"))
        printed = [float(word) for word in re.findall(r"\d+\.\d+", log.read_text().split("Bidirectional", 1)[1])]
        for row in self.rows("#worst"):
            logged = float(row["In the log"])
            self.assertAlmostEqual(number_in(row["Figure"]) / logged, 0.5, delta=0.001)
            self.assertTrue(any(abs(logged / each - 1) < 0.001 for each in printed if each), row)

    def test_imported_pairs_show_a_split_as_blocks(self):
        for a, b in combinations(range(1, 9), 2):
            log = nccl_log(busbw=40 if (a - b) % 2 else 180, hosts=(f"n{a}", f"n{b}"))
            (self.folder / f"n{a}-n{b}.log").write_text(log)
        self.succeed("import", *sorted(self.folder.glob("*.log")), "-o", self.output)
        self.show()
        self.assertEqual(self.follow(1), "pairs")
        self.assertEqual(self.each("#pairs text[text-anchor=end]"), [f"n{i}" for i in (1, 3, 5, 7, 2, 4, 6, 8)])
        self.assertEqual(len(self.each("#pairs .ring.marked")), 16)

    def test_a_slow_way_from_gpu_to_nic_is_marked_where_its_figure_is(self):
        self.simulate_cluster(4, faults=["{part: gpudirect, node: node0003, gpu: 5, factor: 0.4}"])
        self.show()
        self.assertEqual(self.follow(1), "node")
        self.assertAlmostEqual(number_in(self.text(".part.marked b")) / self.findings()[0]["measured"], 1, delta=0.05)

    def test_many_cells_still_tell_their_figures(self):
        self.simulate_cluster(272, "--suite", "quick", faults=[SLOW_PCIE])
        self.show()
        self.assertEqual(self.nodes("fail"), ["node0002"])
        self.assertRegex(self.hover("#inside path[data-shade=severe]"), r"^node0002 GPU 6: 2\d")
        self.assertIn("too many switches", self.text("#fabric"))
        self.click('#fabric [data-switch="leaf68"]')
        self.assertEqual(self.each("#switch [data-node]", "e.dataset.node"), [f"node0{i}" for i in range(269, 273)])


class Fabric(PageTest):
    def test_rails_spines_and_uplink_rates(self):
        cluster = "node_type: hgx-h100\nnodes: 8\nnodes_per_leaf: 4\nwiring: rail\nspines: 2\nseed: 1\n"
        (self.folder / "rails.yaml").write_text(f"{cluster}faults: [{SLOW_UPLINK}]\n")
        self.assertEqual(self.start("simulate", "rails.yaml", "-o", self.output).returncode, 3)
        self.show()
        labels = "[e.dataset.switch, [...e.querySelectorAll('text')].map(text => text.textContent)]"
        switches = dict(self.each("#fabric svg [data-switch]", labels))
        self.assertEqual(len(switches), 18)
        self.assertEqual(switches["spine02"], ["spine02"])
        self.assertEqual([switches[f"leaf{leaf:02}"][1] for leaf in range(1, 17)], [f"rail {i}" for i in range(8)] * 2)
        printed = self.start("check", self.output, "--all").stdout
        carried, design = map(float, re.findall(r"  leaf02: ([\d.]+) of ([\d.]+) GB/s", printed)[0])
        shown = [float(word) for word in switches["leaf02"][2].split(" of ")]
        self.assertAlmostEqual(shown[0] / carried, 1, delta=0.01)
        self.assertAlmostEqual(shown[1] / design, 1, delta=0.01)
        self.assertEqual(self.each("#fabric svg .switch.fail", "e.dataset.switch"), ["leaf02"])

    def test_a_rack(self):
        cluster = "node_type: gb200-nvl72\nnodes: 54\nnodes_per_leaf: 18\nseed: 1\n"
        (self.folder / "racks.yaml").write_text(f"{cluster}faults: [{{part: nvswitch, rack: rack02, factor: 0.7}}]\n")
        self.assertEqual(self.start("simulate", "racks.yaml", "-o", self.output).returncode, 3)
        self.show()
        self.assertEqual(self.each("#map .leaf > b"), ["rack01", "✕ rack02", "rack03"])
        self.assertIn("18 nodes in rack03", self.text("#fabric svg"))
        self.assertEqual(self.each("#node .part.fail", "e.dataset.part"), ["nvswitch"])
        self.assertEqual(self.follow(1), "map")
        self.assertEqual(self.nodes("marked"), [f"node00{number}" for number in range(19, 37)])
        self.assertEqual(len(self.each(f"#network figure:first-of-type rect:is({DARK})")), 72)

    def test_cabling_writes_it_alone(self):
        cables = rail_fabric()
        (self.folder / "plan.txt").write_text(ibnetdiscover(cables))
        cable_at(cables, "leaf03", 5).rate = "1xHDR"
        cables.remove(cable_at(cables, "node0002 mlx5_1"))
        (self.folder / "dump.txt").write_text(ibnetdiscover(cables))
        words = ("cabling", "dump.txt", "--plan", "plan.txt", "--format", "json", "-o", "fabric.html")
        result = self.start(*words)
        self.assertEqual(result.returncode, 3, result.stderr)
        self.browser.open(self.folder / "fabric.html")
        self.assertEqual(self.each("section", "e.id"), ["sign-off", "fabric", "findings"])
        numbers = {finding["code"]: i + 1 for i, finding in enumerate(json.loads(result.stdout)["findings"])}

        self.go(f"#finding={numbers['link-rate']}")
        self.assertCountEqual(self.each(".switch.marked", "e.dataset.switch"), ["leaf03", "spine01"])
        for tip in self.each(".cable.marked", "e.dataset.tip"):
            self.assertIn("leaf03 to spine01", tip)
        self.assertRegex(self.text("#switch"), r"leaf03.*spine01 1 cable at 1xHDR")
        self.assertIn("leaf03 port 5", self.text("#cabling .marked"))

        self.go(f"#finding={numbers['missing-cable']}")
        self.assertEqual(self.each(".switch.marked", "e.dataset.switch"), ["leaf02"])
        self.assertIn("node0002", self.text(".hosts + text + text + text"))
        self.assertIn("node0002", self.text("#cabling .marked"))
        self.assert_refused(self.start(*words), "fabric.html", "--force")
        self.assert_refused(self.start("cabling", "dump.txt", "-o", "dump.txt", "--force"), "its input")


class Use(PageTest):
    def test_by_keyboard(self):
        self.simulate_cluster(4, faults=[SLOW_NIC])
        self.show()
        focus = "document.activeElement"
        self.browser.evaluate(f"{first('#map h2')}.focus()")
        for key in ("Tab", "ArrowRight", "ArrowRight"):
            self.browser.press(key)
        self.assertEqual(self.browser.evaluate(f"{focus}.dataset.node"), "node0003")
        self.assertIn("mlx5_5", self.text("#tooltip"))
        self.browser.press("ArrowRight")
        self.browser.press("Enter")
        self.assertEqual(self.text("#node h3"), "node0004")
        self.assertEqual(self.browser.evaluate(f"{focus}.closest('section').id"), "node")

    def test_what_is_not_there_is_said(self):
        self.simulate_cluster(2, "--suite", "quick")
        self.show()
        self.assertEqual(self.find("no such node ["), [])
        self.assertEqual(self.text("#matches"), "0 matches")
        self.go("#node=absent")
        self.assertEqual(self.text("#context"), "This report has no node absent.")

    def test_markup_in_a_node_name_stays_text(self):
        names = ["<img src=x onerror=console.error(1)>", "</script><!--<script>", "\"'><img src=y>&amp;", "__proto__"]
        self.simulate_cluster(4, faults=[SLOW_NIC.replace("0003", "0001")])
        rename_nodes(self.output, {index: name.encode() for index, name in enumerate(names)})
        self.show()
        self.assertCountEqual(self.each("#map [data-node]", "e.dataset.node"), names)
        self.assertIn(names[0], self.text(".finding"))
        self.assertIn(names[0], self.hover("#map [data-node].fail"))
        for name in names:
            self.assertEqual(self.find(name), [name])
            self.assertEqual(self.text("#node h3").removeprefix("✕ "), name)
        self.assertEqual(self.follow(1), "node")
        self.assertEqual(self.each("img, [onerror]"), [])

    def test_hover_gives_the_measured_value_of_a_real_run(self):
        rows = self.record("--suite", "quick", ranks=2)
        self.show()
        self.assertNotIn("SIMULATED", self.browser.evaluate("document.body.innerText"))
        tooltip = self.hover("#node .beside [data-tip*='GB/s']")
        shown = re.findall(r"([\d.]+) GB/s", tooltip)[0]
        decimals = len(shown.partition(".")[2])
        self.assertIn(shown, [f"{float(row['gbps']):.{decimals}f}" for row in select(rows, test="p2p")], tooltip)

    def test_a_soak(self):
        self.record("--suite", "soak", "--duration", "3s", "--sizes", "256K", ranks=2)
        self.show()
        self.assertRegex(self.hover("#soak [data-tip]"), r": [\d.]+ GB/s at [\d.]+ s")


if __name__ == "__main__":
    runner.main()
