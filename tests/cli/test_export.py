"""export in its three formats, and what docs/results.md says of the file."""

import csv
import importlib.util
import io
import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict

from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, execute, transcript
from support.results import distinct, export, open_hdf5, rename_nodes, select

SLOW_NIC = "{part: nic, node: node0003, gpu: 5, factor: 0.5}"
CORRUPT = "{part: nvlink, node: node0002, gpu: 0, effect: corrupt}"
AWKWARD_NAMES = {0: b'a"b\\c\nd', 1: b"caf\xe9", 2: "nœud},x=".encode()}
MANUAL = (CHECKOUT / "docs/results.md").read_text()


class ExportTest(ProgramTest):
    def exported(self, form):
        return self.succeed("export", self.output, "--format", form).stdout


class Json(ExportTest):
    def test_holds_the_rows_of_the_csv_with_their_types(self):
        self.simulate_cluster(4, "--suite", "quick")
        document = json.loads(self.exported("json"), parse_constant=self.fail)
        rows = export(self.output)
        for typed, row in zip(document["measurements"], rows, strict=True):
            self.assertEqual(typed.keys(), row.keys())
            for column, value in typed.items():
                if value is None or isinstance(value, str):
                    self.assertEqual(value, row[column] or None, column)
                else:
                    self.assertEqual(value, float(row[column]), column)
        net = next(row for row in document["measurements"] if (row["test"], row["op"]) == ("net", "copy"))
        types = [type(net[column]) for column in ("bytes", "gbps", "duplex", "src_node", "busbw_gbps")]
        self.assertEqual(types, [int, float, bool, str, type(None)])
        self.assertEqual((document["run"]["source"], document["run"]["complete"]), ("simulated", True))
        self.assertIn("simulate", document["provenance"]["command"])
        self.assertEqual([len(document[table]) for table in ("nodes", "ranks", "nics")], [4, 32, 32])

    def test_awkward_names_stay_text(self):
        self.simulate_cluster(3, "--suite", "quick")
        rename_nodes(self.output, AWKWARD_NAMES)
        names = [node["name"] for node in json.loads(self.exported("json"))["nodes"]]
        self.assertEqual(names, [name.decode(errors="replace") for name in AWKWARD_NAMES.values()])

    def test_an_unknown_format_is_refused(self):
        self.assert_refused(self.start("export", self.output, "--format", "promethus"), "prometheus")


class Csv(ExportTest):
    def test_no_cell_is_a_formula_whatever_the_list_separator(self):
        names = ["=1+1", " @SUM(A1)", "a;=1+1", "a\t+1", "a\n-1", "\uff1d1", 'a;"=1', "plain-name"]
        self.simulate_cluster(len(names), "--suite", "quick")
        rename_nodes(self.output, {index: name.encode() for index, name in enumerate(names)})
        text = self.exported("csv")
        for separator in ",;\t":
            cells = {cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row}
            self.assertEqual([cell for cell in cells if re.match(r"\s*[-=+@\uff1d]", cell)], [], repr(separator))
        shown = {name.replace("'", "") for (name,) in distinct(export(self.output), "src_node")}
        self.assertEqual(shown - {""}, set(names))


class Prometheus(ExportTest):
    def metrics(self, source="simulated"):
        """Name to a list of (labels, value). Fails on a repeated series."""
        metrics = defaultdict(list)
        seen: set[str] = set()
        for line in self.exported("prometheus").splitlines():
            if not line.startswith("#"):
                series, value = line.rsplit(" ", 1)
                self.assertNotIn(series, seen)
                seen.add(series)
                labels = dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', series))
                self.assertEqual(labels.pop("source"), source)
                metrics[series.split("{")[0].removeprefix("fabricvet_")].append((labels, float(value)))
        return metrics

    def assert_worst_of_latest_attempt(self, metrics, test):
        ends = ("src_node", "src_gpu", "dst_node", "dst_gpu")
        columns = ("engine", "load", "bytes", "initiator", "route", "memory", "queue_pairs", *ends)
        rows = defaultdict(list)
        for row in select(export(self.output), test=test, op="copy", status="ok", duplex=0):
            rows[tuple(row[column] for column in columns)].append((-int(row["attempt"]), float(row["gbps"])))
        self.assertGreater(max(map(len, rows.values())), 1, "nothing was measured twice")
        shown = {
            tuple(labels.get(column, "") for column in columns): value
            for labels, value in metrics["bandwidth_bytes_per_second"]
            if (labels["test"], labels["op"]) == (test, "copy") and "duplex" not in labels
        }
        self.assertEqual(shown.keys(), rows.keys())
        for key, value in shown.items():
            self.assertAlmostEqual(value / 1e9, min(rows[key])[1], places=6, msg=key)

    def test_a_faulty_cluster(self):
        self.simulate_cluster(4, faults=[SLOW_NIC, CORRUPT])
        metrics = self.metrics()
        verdicts = {labels["verdict"]: value for labels, value in metrics["verdict"]}
        self.assertEqual(verdicts, {"pass": 0, "fail": 1, "incomplete": 0})
        self.assertEqual(metrics["node_excluded"], [({"node": "node0002"}, 1), ({"node": "node0003"}, 1)])
        nic = {"severity": "fail", "code": "slow-nic", "part": "nic", "node": "node0003", "gpu": "5"}
        self.assertIn((nic, 1), metrics["part_findings"])
        corrupt = select(export(self.output), status="corrupt")
        self.assertEqual(sum(count for _, count in metrics["failed_measurements"]), len(corrupt))
        wrong_bytes = sum(int(row["wrong_bytes"]) for row in corrupt)
        self.assertEqual(sum(count for _, count in metrics["wrong_bytes"]), wrong_bytes)
        self.assert_worst_of_latest_attempt(metrics, "net")
        self.assertLessEqual({f"fabricvet_{name}" for name in metrics}, set(re.findall(r"`(\w+)`", MANUAL)))

    def test_a_soak_has_each_series_once(self):
        self.record("--suite", "soak", "--duration", "3s", "--sizes", "256K", ranks=2)
        self.assert_worst_of_latest_attempt(self.metrics("cpu"), "p2p")

    def test_a_shared_gpu_has_no_speeds(self):
        self.simulate_cluster(2, "--suite", "quick")
        speeds = {"bandwidth_bytes_per_second", "bus_bandwidth_bytes_per_second", "time_seconds"}
        self.assertLessEqual(speeds, self.metrics().keys())
        with open_hdf5(self.output, "r+") as file:
            file.attrs.modify("share_gpu", 1)
        metrics = self.metrics()
        self.assertEqual(speeds & metrics.keys(), set())
        self.assertEqual(metrics["run_info"][0][0]["share_gpu"], "1")

    def test_promtool_accepts_it(self):
        promtool = shutil.which("promtool", path=os.pathsep.join([*os.get_exec_path(), f"{CHECKOUT}/build/tools/bin"]))
        if not promtool:
            self.skipTest("promtool is not installed (jobs/setup.sh readers)")
        self.simulate_cluster(4, faults=[SLOW_NIC, CORRUPT])
        rename_nodes(self.output, AWKWARD_NAMES)
        text = self.exported("prometheus")
        self.assertIn(r'src_node="a\"b\\c\nd"', text)
        command = [promtool, "check", "metrics"]
        result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=60, check=False)
        self.assertEqual((result.returncode, result.stdout + result.stderr), (0, ""))


class Manual(ExportTest):
    def test_its_example_runs_on_a_real_file(self):
        for module in ("h5py", "pandas"):
            if not importlib.util.find_spec(module):
                self.skipTest(f"this Python has no {module} (jobs/setup.sh test readers)")
        self.output = self.folder / "run.h5"
        rows = self.record("--tests", "p2p", "--sizes", "64K", ranks=2)
        (example,) = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
        result = execute([sys.executable, "-c", example], cwd=self.folder)
        self.assertEqual(result.returncode, 0, transcript(result))
        (printed,) = re.findall(r"^cpu .* (\S+)$", result.stdout, re.MULTILINE)
        self.assertAlmostEqual(float(printed), min(float(row["gbps"]) for row in select(rows, engine="cpu")), places=4)

    def test_names_every_attribute_table_and_column(self):
        self.simulate_cluster(2, "--suite", "quick")
        with open_hdf5(self.output) as file:
            names = {
                *file.attrs,
                *(f"/{table}" for table in file),
                *(name for table in file.values() for name in table),
            }
        named = set(re.findall(r"`([\w/*]+)`", MANUAL))
        self.assertEqual({re.sub("_(before|after)$", "_*", name) for name in names} - named, set())


if __name__ == "__main__":
    runner.main()
