"""merge, diff, trend and run --retest, from files to what they print."""

import csv
import io
import json
import shutil
from html.parser import HTMLParser

from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, transcript
from support.results import export, open_hdf5, redate, rename_nodes

DATA = CHECKOUT / "tests/data"
SLOW_NIC = "{part: nic, node: node0002, gpu: 3, factor: 0.5}"


class HistoryTest(ProgramTest):
    def simulated(self, name, *faults):
        self.output = self.folder / name
        self.simulate_cluster(4, faults=faults)
        return self.output

    def as_json(self, *words):
        result = self.start(*words, "--format", "json")
        self.assertNotEqual(result.stdout, "", transcript(result))
        return json.loads(result.stdout)


class Merging(HistoryTest):
    def setUp(self):
        super().setUp()
        self.first, self.second = self.simulated("first.h5", SLOW_NIC), self.simulated("second.h5")

    def test_every_command_reads_the_merged_file_which_needs_no_other(self):
        self.assertIn(
            "-N 3 -w 'node[0001-0003]' --gpus-per-node=8 --ntasks-per-node=8 jobs/acceptance.sbatch"
            " --retest first.h5 -o first-retest.h5\n",
            self.start("check", "first.h5").stdout,
        )
        self.succeed("merge", self.second, self.first, "-o", "all.h5")
        difference = self.as_json("diff", self.first, "all.h5")
        self.assertEqual([(each["code"], each["nodes"]) for each in difference["fixed"]], [("slow-nic", ["node0002"])])
        self.assertEqual((difference["new"], difference["remaining"]), ([], []))
        self.assertEqual([difference["changes"][0][key] for key in ("kind", "node", "gpu")], ["speed", "node0002", 3])
        rows = len(export(self.first))
        self.first.unlink()
        self.second.unlink()
        for command in ("check", "report", "export", "compare", "ticket", "trend"):
            self.succeed(command, "all.h5")
        self.succeed("export", "all.h5", "--format", "prometheus")
        self.succeed("simulate", "cluster.yaml", "--baseline", "all.h5", "-o", "next.h5")
        (self.folder / "strict.yaml").write_text("limits: [{test: host, op: h2d, min_gbps: 500}]")
        self.assertEqual(self.start("check", "all.h5", "--criteria", "strict.yaml").returncode, 3)
        with open_hdf5(self.folder / "all.h5") as file:
            self.assertEqual(file.attrs["format_version"], 2)
            self.assertEqual(list(file["history/file"]), [b"first.h5", b"second.h5"])
            self.assertEqual(len(file["runs/0/measurements/gbps"]), rows)

    def test_the_times_in_the_files_decide_and_a_merged_file_can_be_merged_again(self):
        redate(self.second, "2020-01-01T00:00:00Z")
        self.succeed("merge", self.first, self.second, "-o", "two.h5")
        self.assertEqual(self.as_json("check", "two.h5")["exclude"], "node0002")
        self.assertEqual([each["node"] for each in self.as_json("ticket", "two.h5")["tickets"]], ["node0002"])
        self.succeed("merge", "two.h5", self.simulated("third.h5"), self.first, "-o", "all.h5")
        self.assertEqual(self.as_json("check", "all.h5")["verdict"], "pass")
        self.assertEqual(len(self.as_json("trend", "all.h5", self.first)["runs"]), 3)

    def test_a_damaged_file_is_named_and_no_input_changes(self):
        whole = self.second.read_bytes()
        with open_hdf5(self.second) as file:
            chunk = file["measurements/gbps"].id.get_chunk_info(0).byte_offset
        for damaged in (whole[: len(whole) // 2], whole[:chunk] + bytes(64) + whole[chunk + 64 :], b""):
            (self.folder / "damaged.h5").write_bytes(damaged)
            before = {name: (self.folder / name).read_bytes() for name in self.files()}
            for words in (("merge", self.second, "-o", "all.h5"), ("trend", self.second, "-o", "page.html"), ("diff",)):
                self.assert_refused(self.start(*words, self.first, "damaged.h5"), "damaged.h5")
            self.assertTrue(before == {name: (self.folder / name).read_bytes() for name in self.files()})

    def test_a_failure_in_a_diff_has_its_next_action(self):
        text = self.succeed("diff", self.second, self.first).stdout
        self.assertRegex(text, r"(?s)\nNew:\n  FAIL \[slow-nic\] .*\n +Next: Check the")

    def test_refusals(self):
        both = (self.first, self.second)
        self.assert_refused(self.start("merge", *both), "-o ALL.h5")
        self.assert_refused(self.start("merge", *both, "-o", "./first.h5", "--force"), "would replace its input")
        self.assert_refused(self.start("trend", *both, "-o", self.second, "--force"), "would replace its input")
        self.assert_refused(self.start("diff", self.first), "two files")
        for words in (("merge", "-o", "all.h5"), ("diff",), ("trend",)):
            self.assert_refused(self.start(*words, self.first, DATA / "imported-v1.h5"), "do not belong together")
        self.assert_refused(self.start("run", "--retest", self.first), "simulated figures")
        self.succeed("merge", *both, "-o", "all.h5")
        self.assert_refused(self.start("run", "--resume", "all.h5"), "merged file")
        with open_hdf5(self.folder / "all.h5", "r+") as file:
            del file["runs/0"]
        self.assert_refused(self.start("check", "all.h5"), "/runs/0 is missing")


class KeptFiles(HistoryTest):
    def test_a_merged_file_of_format_2_opens_whole(self):
        kept = DATA / "merged-v2.h5"
        with open_hdf5(kept) as file:
            self.assertEqual((file.attrs["format_version"], len(file["runs"])), (2, 2))
            rates = file["measurements/gbps"][:].tolist()
        self.assertEqual([float(row["gbps"]) for row in export(kept)], rates)
        verdict = self.as_json("check", kept)
        self.assertEqual((verdict["verdict"], verdict["exclude"]), ("fail", "node0002"))
        self.assertRegex(" ".join(verdict["findings"][0]["evidence"]), "Found by first.h5")

    def test_those_of_format_1_keep_their_verdicts(self):
        for name in ("results-v1.h5", "imported-v1.h5"):
            with self.subTest(name):
                old, copy = DATA / name, shutil.copy(DATA / name, self.folder / "copy.h5")
                verdict = self.as_json("check", old)
                self.succeed("merge", old, copy, "-o", "same.h5", "--force")
                self.assertEqual(self.as_json("check", "same.h5"), verdict)
                self.assertEqual(self.as_json("diff", old, copy)["changes"], [])
                redate(copy, "2099-01-01T00:00:00Z")
                self.succeed("merge", old, copy, "-o", "twice.h5", "--force")
                twice = self.as_json("check", "twice.h5")
                self.assertEqual((twice["verdict"], twice["exclude"]), (verdict["verdict"], verdict["exclude"]))
                self.succeed("report", "twice.h5", "--force")
                trend = self.as_json("trend", old, copy)
                self.assertEqual({len(part["gbps"]) for part in trend["parts"]}, {2})


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


class Trends(HistoryTest):
    def test_a_sinking_part_in_every_format_under_a_name_that_stays_text(self):
        name = '=1+1,"<script>x</script>'
        runs = [self.simulated("0.h5")]
        runs += [
            self.simulated(f"{share}.h5", f"{{part: pcie, node: node0003, gpu: 1, factor: {share}}}")
            for share in (0.8, 0.7)
        ]
        for run in runs:
            rename_nodes(run, {2: name.encode()})
        text = self.succeed("trend", *reversed(runs), "-o", "trend.html").stdout
        self.assertRegex(text, r"^SINKING \(SIMULATED\)")
        self.assertIn(f"-20% {name} GPU 1 pcie h2d", text)
        sinking = self.as_json("trend", *runs)["sinking"]
        self.assertEqual({(part["node"], part["gpu"]) for part in sinking}, {(name, 1)})
        rows = list(csv.DictReader(io.StringIO(self.succeed("trend", *runs, "--format", "csv").stdout)))
        course = [row for row in rows if (row["sinking"], row["way"]) == ("1", "h2d")]
        self.assertEqual([(row["file"], row["node"]) for row in course], [(run.name, "'" + name) for run in runs])
        page = Page((self.folder / "trend.html").read_text())
        self.assertIn("svg", page.tags)
        self.assertNotIn("script", page.tags)
        self.assertIn(f"{name} GPU 1 pcie h2d: -20% (simulated)", page.texts)
        rows = list(csv.DictReader(io.StringIO(self.succeed("diff", *runs[:2], "--format", "csv").stdout)))
        self.assertEqual([rows[0][key] for key in ("kind", "code", "node")], ["new", "slow-pcie", "'" + name])


class Retests(HistoryTest):
    def test_a_retest_runs_the_failed_test_with_the_earlier_options_and_clears_it(self):
        first = self.folder / "first.h5"
        self.start("run", "--backend", "cpu", "--tests", "local", "--sizes", "64K", "-o", first)
        self.assert_refused(self.start("run", "--retest", first), "no part to retest")
        with open_hdf5(first, "r+") as file:
            statuses = [b"error", *file["measurements/status"][1:]]
            del file["measurements/status"]
            file["measurements"].create_dataset("status", data=statuses, dtype="S8")
        self.assert_refused(self.start("run", "--retest", first, "-o", first, "--force"), "would replace its input")
        result = self.succeed("run", "--retest", "first.h5", "--sizes", "1M", "-o", "second.h5")
        self.assertIn("Ignored: --sizes 1M.", result.stderr)
        self.assertRegex(result.stdout.splitlines()[0], "^PASS.* only .*--retest first.h5")
        self.assertIn("fabricvet merge first.h5 second.h5", result.stdout)
        self.assertEqual(
            {(row["test"], row["bytes"]) for row in export(self.folder / "second.h5")}, {("local", "65536")}
        )
        self.succeed("merge", first, "second.h5", "-o", "all.h5")
        self.assertEqual([self.as_json("check", name)["verdict"] for name in (first, "all.h5")], ["fail", "pass"])


if __name__ == "__main__":
    runner.main()
