"""check, compare, report and export on imported logs."""

import json
import re
import unittest
from xml.etree import ElementTree

from support import runner
from support.browser import Browser, find_chromium
from support.case import ProgramTest
from support.logs import nccl_log


def p2p_log(gpus=4, rate=lambda src, dst: 200.0):
    lines = []
    for state, rate_of in (("Disabled Bandwidth", lambda src, dst: 11.0), ("Enabled Bandwidth (P2P Writes)", rate)):
        lines.append(f"Unidirectional P2P={state} Matrix (GB/s)")
        lines.append("   D\\D" + "".join(f"{dst:7}" for dst in range(gpus)))
        for src in range(gpus):
            cells = (1400.0 if src == dst else rate_of(src, dst) for dst in range(gpus))
            lines.append(f"{src:6}" + "".join(f" {cell:7.2f}" for cell in cells))
    return "\n".join(lines) + "\n"


def one_slow_gpu(src, dst):
    return 50.0 if 3 in (src, dst) else 200.0


class ImportOutputs(ProgramTest):
    def load(self, *logs):
        paths = [self.folder / f"log{index}.txt" for index in range(len(logs))]
        for path, log in zip(paths, logs, strict=True):
            path.write_text(log)
        self.start("import", *paths, "--node", "alpha", "-o", self.output, "--force")
        self.assertTrue(self.output.exists())

    def compare(self, *logs):
        self.load(*logs)
        return json.loads(self.succeed("compare", self.output, "--format", "json").stdout)

    def codes(self, document):
        return [reason["code"] for reason in document["troubles"] + document["explanations"]]

    def test_the_text_names_the_tools_and_claims_nothing_that_logs_lack(self):
        self.load(p2p_log(), nccl_log())
        text = self.succeed("check", self.output, "--figures").stdout
        self.assertIn("imported from nccl-tests, p2pBandwidthLatencyTest", text.splitlines()[0])
        self.assertIn("size unknown, GB/s (p2pBandwidthLatencyTest)", text)
        text += self.succeed("compare", self.output).stdout
        self.assertNotRegex(text, r"suite|backend|settled|node total|-1 B|\bnan\b")

    def test_a_command_that_names_nodes_follows_a_caution(self):
        self.load(nccl_log(wrong=7))
        lines = self.start("check", self.output).stdout.splitlines()
        above = [lines[i - 1] for i, line in enumerate(lines) if re.match(r"  (sbatch|scontrol)", line)]
        self.assertEqual(["log files" in line for line in above], [True, True])
        junit = ElementTree.fromstring(self.start("check", self.output, "--format", "junit").stdout)
        self.assertEqual(junit.get("failures"), "1")

    def test_exports_keep_jobs_apart(self):
        self.load(nccl_log(), nccl_log(gpus=2), nccl_log(hosts=("alpha", "beta")))
        document = json.loads(self.succeed("export", self.output, "--format", "json").stdout)
        self.assertEqual((len(document["logs"]), len(document["members"]), document["run"]["suite"]), (3, 2, None))
        metrics = self.succeed("export", self.output, "--format", "prometheus").stdout
        self.assertEqual(set(re.findall(r'ranks="(\d+)"', metrics)), {"2", "4", "8"})
        self.assertNotIn("suite=", metrics)

    def test_a_sweep_says_when_its_sizes_are_from_different_nodes(self):
        for sizes, said in (([2**k for k in range(20, 26)], False), ([2**30], True)):
            self.load(nccl_log(sizes=[2**k for k in range(20, 26)]), nccl_log(hosts=("beta",), sizes=sizes))
            self.assertEqual("Not every size" in self.start("check", self.output, "--figures").stdout, said)

    def test_a_ring_is_held_against_its_slowest_direct_pair(self):
        document = self.compare(p2p_log(rate=one_slow_gpu), nccl_log(busbw=45))
        (pair,) = document["pairs"]
        self.assertEqual((pair["op"], pair["pairing"], pair["route"]), ("all_reduce", "ring-bound", "direct"))
        self.assertEqual((pair["raw_gbps"], pair["bytes"], pair["raw_bytes"]), (50, 2**30, None))
        self.assertIn(3, (pair["src_gpu"], pair["dst_gpu"]))
        self.assertAlmostEqual(pair["ratio"], 0.9, delta=0.01)

    def test_sendrecv_gives_each_neighbour(self):
        pairs = self.compare(p2p_log(), nccl_log("sendrecv"))["pairs"]
        self.assertEqual([(pair["src_gpu"], pair["dst_gpu"]) for pair in pairs], [(0, 1), (1, 2), (2, 3), (3, 0)])
        self.assertEqual({pair["pairing"] for pair in pairs}, {"neighbour"})

    def test_the_reasons(self):
        for log, code in (
            (nccl_log(), "normal"),
            (nccl_log(busbw=500), "above-wire"),
            (nccl_log(busbw=20), "unexplained"),
            (nccl_log(sizes=(1024, 2**20)), "latency-bound"),
        ):
            with self.subTest(code):
                self.assertEqual(self.codes(self.compare(p2p_log(), log)), [code])

    def test_some_of_the_gpus_have_a_bound_only_if_the_choice_does_not_matter(self):
        (pair,) = self.compare(p2p_log(), nccl_log(gpus=2))["pairs"]
        self.assertEqual(pair["pairing"], "like-pair")
        document = self.compare(p2p_log(rate=one_slow_gpu), nccl_log(gpus=2))
        self.assertEqual((document["pairs"], self.codes(document)), ([], []))
        self.assertRegex(document["lacking"][0], "only some GPUs")

    def test_one_log_alone_says_which_other_to_import(self):
        self.assertRegex(self.compare(p2p_log())["lacking"][0], "Import a log of nccl-tests")
        self.assertRegex(self.compare(nccl_log())["lacking"][0], "Import a log of p2pBandwidthLatencyTest")

    def test_the_page_lists_the_logs(self):
        chromium = find_chromium()
        if not chromium:
            raise unittest.SkipTest("chromium is not on PATH (jobs/setup.sh readers)")
        self.load(p2p_log(), nccl_log(), nccl_log(hosts=("alpha", "beta")))
        self.succeed("report", self.output)
        browser = Browser(chromium)
        self.addCleanup(browser.close)
        browser.open(self.output.with_suffix(".html"))
        self.assertRegex(browser.evaluate("document.getElementById('inventory').textContent"), "^Logs.*log2.txt")
        self.assertNotRegex(browser.evaluate("document.querySelector('main').innerHTML"), "NaN|undefined|-1 B")
        self.assertEqual(browser.problems, [])


if __name__ == "__main__":
    runner.main()
