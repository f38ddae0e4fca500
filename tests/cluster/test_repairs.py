"""From a failed acceptance to one result that passes, on a real Slurm of six nodes with links of 100 Mbit/s."""

import json
import re
import shlex

from faulty_run import failures
from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, program, transcript
from testbed import Testbed

ALL_NODES = ("-N", "6", CHECKOUT / "jobs/acceptance.sbatch")
CONTRACT = """\
expect: {nodes: 6, gpus_per_node: 2, tests: [net, collective]}
limits:
  - {test: net, op: copy, load: together, min_total_gbps: 0.009}
"""
SUITE = ("--suite", "quick")


class Repairs(ProgramTest):
    def job(self, exit_code, *words):
        job = self.cluster.wait(self.cluster.submit(*words, cwd=self.folder, env={"FABRICVET": str(program())}))
        self.assertEqual(job.exit_code, exit_code, job.log)
        return job.log

    def retest(self, exit_code, verdict_text, output):
        """Submits the command that the verdict ends with, as it stands."""
        (command,) = re.findall(r"^  sbatch (.* --retest .*)$", verdict_text, re.MULTILINE)
        words = shlex.split(command)
        self.assertNotIn("Ignored: ", self.job(exit_code, *words))
        (self.folder / words[words.index("-o") + 1]).rename(self.folder / output)
        return command

    def as_json(self, *words):
        return json.loads(self.start(*words, "--format", "json").stdout)

    def merge(self, *files, output):
        self.succeed("merge", *files, "-o", output)
        self.told = transcript(self.start("check", output, "--all"))
        return self.as_json("check", output)

    def test_two_slow_nodes_are_mended_one_after_the_other(self):
        self.cluster = Testbed(6)
        self.addCleanup(self.cluster.close)
        for node in range(1, 7):
            self.cluster.shape(node, 50 if node in (2, 5) else 100)
        (self.folder / "contract.yaml").write_text(CONTRACT)
        log = self.job(3, *ALL_NODES, "--backend", "cpu", *SUITE, "--criteria", "contract.yaml", "-o", "first.h5")
        tickets = self.as_json("ticket", "first.h5")["tickets"]
        self.assertCountEqual([ticket["node"] for ticket in tickets], ["node2", "node5"], log)
        (self.folder / "none.yaml").write_text("{}")
        by_peers = self.as_json("check", "first.h5", "--criteria", "none.yaml")
        self.assertEqual(by_peers["exclude"], "node[2,5]", log)

        self.cluster.shape(2, 100)
        self.assertIn("-N 4 ", self.retest(3, log, "second.h5"))
        verdict = self.merge("second.h5", "first.h5", output="two.h5")
        self.assertEqual(failures(verdict), {("slow-nic", "node5")}, self.told)
        self.assertEqual([each["status"] for each in verdict["requirements"]][-1], "unmet", self.told)
        difference = self.as_json("diff", "first.h5", "two.h5")
        failed = {
            kind: [finding["nodes"] for finding in difference[kind] if finding["severity"] == "fail"]
            for kind in ("fixed", "new", "remaining")
        }
        self.assertEqual(failed, {"fixed": [["node2"]], "new": [], "remaining": [["node5"]]}, self.told)

        self.cluster.shape(5, 100)
        self.job(0, *ALL_NODES, "--backend", "cpu", "--tests", "local", "--sizes", "64K", "-o", "other.h5")
        verdict = self.merge("two.h5", "other.h5", output="three.h5")
        self.assertEqual(failures(verdict), {("slow-nic", "node5")}, self.told)

        self.retest(0, self.start("check", "three.h5").stdout, "last.h5")
        verdict = self.merge("three.h5", "last.h5", output="all.h5")
        self.assertEqual((verdict["verdict"], verdict["narrowed"]), ("pass", False), self.told)
        self.assertEqual([each["status"] for each in verdict["requirements"]], ["met"] * 4, self.told)


if __name__ == "__main__":
    runner.main()
