"""compare, on simulated clusters and on real runs of the cpu backend."""

import json
from statistics import median_high

from support import runner
from support.case import ProgramTest
from support.results import export, select


class Compare(ProgramTest):
    def simulate(self, suite="compare", nodes=1, faults=""):
        (self.folder / "cluster.yaml").write_text(f"node_type: hgx-h100\nnodes: {nodes}\n{faults}")
        self.start("simulate", "cluster.yaml", "--suite", suite, "-o", self.output, "--force")

    def text(self):
        return self.succeed("compare", self.output).stdout

    def document(self):
        return json.loads(self.succeed("compare", self.output, "--format", "json").stdout)

    def test_a_healthy_node_is_called_normal(self):
        self.simulate()
        self.assertRegex(self.text(), r"(?s)^NCCL against raw copies \(SIMULATED\).*which is normal")
        document = self.document()
        self.assertEqual((document["source"], document["troubles"]), ("simulated", []))
        self.assertLessEqual({"ce", "sm"}, {pair["raw_engine"] for pair in document["pairs"]})

    def test_the_text_stays_short_and_names_the_slow_link(self):
        self.simulate(nodes=16, faults="faults:\n  - {part: nvlink, node: node0011, gpu: 2, factor: 0.5}\n")
        lines = self.text().splitlines()
        self.assertLess(len(lines), 90)
        self.assertLessEqual(max(map(len, lines)), 100)
        (trouble,) = self.document()["troubles"]
        self.assertEqual((trouble["code"], trouble["nodes"]), ("slow-link", ["node0011"]))

    def test_one_side_alone_says_what_to_run(self):
        self.simulate(suite="quick")
        self.assertRegex(" ".join(self.text().split()), "none by NCCL.*--suite compare")
        self.assertEqual(self.document()["pairs"], [])

    def test_the_pairs_of_a_real_run_are_its_measurements(self):
        self.measure("--backend", "cpu", "--suite", "compare", "--tests", "p2p", "--sizes", "4K,1M", ranks=2)
        rows, pairs = export(self.output), self.document()["pairs"]
        self.assertEqual(len(pairs), 8)
        for pair in pairs:
            terms = {key: pair[key] for key in ("src_node", "src_gpu", "dst_gpu", "bytes", "duplex", "load")}
            # A retest comes later, and stands.
            for engine, key in (("cpu", "raw_gbps"), ("mpi", "library_gbps")):
                own = select(rows, engine=engine, **terms)
                latest = median_high(float(row["gbps"]) for row in own if row["attempt"] == own[-1]["attempt"])
                self.assertAlmostEqual(pair[key] / latest, 1, places=3)
            self.assertAlmostEqual(pair["ratio"], pair["library_gbps"] / pair["raw_gbps"])

    def test_bad_input_is_refused(self):
        self.assert_refused(self.start("compare", "absent.h5"), "absent.h5")
        self.assert_refused(self.start("compare", "absent.h5", "--format", "jsn"), "json")


if __name__ == "__main__":
    runner.main()
