"""The HTML report in headless Chromium."""

import json
import re
import unittest

from support import runner
from support.browser import Browser, find_chromium
from support.case import ProgramTest
from support.results import rename_nodes, select

SLOW_NIC = "{part: nic, node: node0003, gpu: 5, factor: 0.5}"
SLOW_NVLINK = "{part: nvlink, node: node0006, gpu: 2, factor: 0.5}"
PICTURES = ("map", "gpu-heat", "node-heat", "distributions", "sweeps")


def first(selector):
    return f"document.querySelector({json.dumps(selector)})"


class Page(ProgramTest):
    browser: Browser

    @classmethod
    def setUpClass(cls):
        chromium = find_chromium()
        if not chromium:
            raise unittest.SkipTest("chromium is not on PATH (jobs/setup.sh readers)")
        cls.browser = Browser(chromium)
        cls.addClassCleanup(cls.browser.close)

    def show(self, *options):
        self.succeed("report", self.output, *options)
        self.browser.open(self.output.with_suffix(".html"))

    def tearDown(self):
        self.browser.await_frame()
        self.assertEqual(self.browser.problems, [])
        self.assertEqual(self.browser.requests[1:], [], "the page asked for more than itself")

    def each(self, selector, what="e.textContent"):
        return self.browser.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {what})")

    def text(self, selector):
        return self.browser.evaluate(f"{first(selector)}.textContent")

    def nodes(self, state):
        return self.each(f"#map [data-node].{state}", "e.dataset.node")

    def tips(self, section):
        return self.each(f"{section} [data-tip]", "e.dataset.tip")

    def hover(self, selector):
        """The tooltip that the mouse brings up."""
        self.browser.point_at(first(selector))
        self.assertEqual(self.each("#tooltip", "e.checkVisibility()"), [True], selector)
        return self.text("#tooltip")

    def find(self, text):
        self.browser.point_at(first("input#find"), click=True)
        self.browser.evaluate(f"{first('input#find')}.select()")
        self.browser.call("Input.insertText", text=text)
        self.browser.await_frame()
        return self.nodes("found")

    def assert_tooltips_in(self, *sections):
        for section in sections:
            # Another mark may lie over the first.
            self.assertIn(self.hover(f"#{section} [data-tip]"), self.tips(f"#{section}"))

    def test_a_healthy_cluster(self):
        self.simulate_cluster(4)
        self.show()
        self.assertRegex(self.text("#verdict"), r"(?s)PASS.*SIMULATED|SIMULATED.*PASS")
        self.assertEqual(self.nodes("ok"), [f"node000{number}" for number in range(1, 5)])
        self.assertEqual(self.each("#soak, #baseline"), [])
        self.assertIn("H100", self.text("#inventory"))
        self.assert_tooltips_in(*PICTURES)

    def test_findings_lead_to_their_pictures(self):
        self.simulate_cluster(8, faults=[SLOW_NIC, SLOW_NVLINK])
        self.show()
        self.assertIn("FAIL", self.text("#verdict"))
        self.assertEqual(self.nodes("fail"), ["node0003", "node0006"])
        findings = json.loads(self.start("check", self.output, "--format", "json").stdout)["findings"]
        for finding, shown in zip(findings, self.each(".finding"), strict=True):
            self.assertIn(finding["summary"], shown)
        targets = self.each(".finding", "e.querySelector('a.show').getAttribute('href')")
        for index, target in enumerate(targets):
            self.browser.point_at(f"document.querySelectorAll('.finding a.show')[{index}]", click=True)
            (box,) = self.each(target, "({...e.getBoundingClientRect().toJSON(), window: innerHeight})")
            self.assertTrue(box["top"] < box["window"] and box["bottom"] > 0, (target, box))
            if findings[index]["severity"] == "fail":
                self.assertIn(findings[index]["nodes"][0], " ".join(self.tips(target)))
                self.assertTrue(self.each(f"{target} .ring"), f"nothing is marked in {target}")

    def test_find_and_print(self):
        self.simulate_cluster(8, faults=[SLOW_NIC])
        self.show()
        self.assertEqual(self.find("node0007"), ["node0007"])
        self.assertEqual(self.find("no such node ["), [])
        self.assertIn("node0003", self.hover('#map [data-node="node0003"]'))
        self.assertIn(len(re.findall(rb"/Type\s*/Page\b", self.browser.pdf())), range(2, 30))

    def test_markup_in_a_node_name_stays_text(self):
        names = ["<img src=x onerror=console.error(1)>", "</script><!--<script>", "\"'><img src=y>&amp;", "__proto__"]
        self.simulate_cluster(4, faults=[SLOW_NIC.replace("0003", "0001")])
        rename_nodes(self.output, {index: name.encode() for index, name in enumerate(names)})
        self.show()
        self.assertCountEqual(self.each("#map [data-node]", "e.dataset.node"), names)
        self.assertIn(names[0], self.text(".finding"))
        self.assertIn(names[0], self.hover("#map [data-node].fail"))
        self.assertEqual(self.find(names[0]), names[:1])
        self.browser.point_at(first(".finding a.show"), click=True)
        self.assertEqual(self.each("img, [onerror]"), [])

    def test_hover_gives_the_measured_value_of_a_real_run(self):
        rows = self.record("--suite", "quick", ranks=2)
        self.show()
        self.assertNotIn("SIMULATED", self.browser.evaluate("document.body.innerText"))
        tooltip = self.hover("#gpu-heat [data-tip*='GB/s']")
        shown = re.findall(r"([\d.]+) GB/s", tooltip)[0]
        decimals = len(shown.partition(".")[2])
        self.assertIn(shown, [f"{float(row['gbps']):.{decimals}f}" for row in select(rows, test="p2p")], tooltip)
        self.assertGreaterEqual(len(shown.replace(".", "").lstrip("0")), 3, tooltip)

    def test_a_soak(self):
        self.record("--suite", "soak", "--duration", "3s", "--sizes", "256K", ranks=2)
        self.show()
        self.assert_tooltips_in("soak")

    def test_a_baseline_and_criteria(self):
        self.simulate_cluster(4)
        self.output.rename(self.folder / "earlier.h5")
        self.simulate_cluster(4, faults=[SLOW_NIC])
        (self.folder / "criteria.yaml").write_text("expect: {nodes: 77}\n")
        self.show("--baseline", "earlier.h5", "--criteria", "criteria.yaml")
        self.assertIn("earlier.h5", self.text("#baseline"))
        self.assertIn("node0003", " ".join(self.tips("#baseline")))
        self.assertRegex(" ".join(self.each(".finding")), r"\b77\b")
        self.assert_tooltips_in("baseline")


if __name__ == "__main__":
    runner.main()
