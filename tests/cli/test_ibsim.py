"""`cabling` on what the real ibnetdiscover and iblinkinfo print of fabrics that ibsim simulates."""

import json
import os
import shutil
import subprocess
import time
import unittest

from support import runner
from support.case import ProgramTest
from support.fabrics import Cable, Port, cable_at, ibnetdiscover, rail_fabric

PATH = os.environ.get("PATH", "") + ":/usr/sbin:/sbin"
MISSING = [name for name in ("ibsim", "ibsim-run", "ibnetdiscover", "iblinkinfo") if not shutil.which(name, path=PATH)]
TOOLS = ("ibnetdiscover", "ibnetdiscover --ports", "ibnetdiscover --full --grouping", "iblinkinfo", "iblinkinfo --line")


@unittest.skipIf(MISSING, f"{', '.join(MISSING)} not found: install ibsim-utils and infiniband-diags")
class RealTools(ProgramTest):
    def dumps_of(self, cables, tools=TOOLS):
        """Each tool's output, as a file."""
        (self.folder / "net").write_text(ibnetdiscover(cables))
        env = {**os.environ, "PATH": PATH, "IBSIM_SOCKNAME": f"fabricvet-{os.getpid()}-{time.monotonic_ns()}"}
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            ["ibsim", "-n", "-s", "net"], cwd=self.folder, env=env, stdout=quiet, stderr=quiet
        ) as sim:
            try:
                # The tools wait for the simulator's socket themselves.
                for tool in tools:
                    command = ["ibsim-run", *tool.split()]
                    done = subprocess.run(
                        command, cwd=self.folder, env=env, capture_output=True, timeout=60, check=True
                    )
                    (self.folder / tool).write_bytes(done.stderr + done.stdout)
            finally:
                sim.kill()
        return tools

    def audit(self, *arguments):
        """The exit code, the counts, and the evidence for each code but that for a fabric with no subnet manager."""
        result = self.start("cabling", *arguments, "--format", "json")
        self.assertEqual(result.stderr, "")
        audit = json.loads(result.stdout)
        found = {each["code"]: each["evidence"] for each in audit["findings"] if each["severity"] != "info"}
        return result.returncode, (audit["counts"]["switches"], audit["counts"]["cables"]), found

    def test_a_healthy_fabric_passes_and_every_dump_is_the_plan_of_every_other(self):
        for tool in self.dumps_of(rail_fabric()):
            self.assertEqual(self.audit(tool), (0, (6, 32), {}), tool)
            for plan in TOOLS:
                with self.subTest(tool=tool, plan=plan):
                    self.assertEqual(self.audit(tool, "--plan", plan), (0, (6, 32), {}))

    def test_every_tool_shows_the_same_faults(self):
        cables = rail_fabric()
        cable_at(cables, "node0002 mlx5_0").rate = "1xHDR"
        cables.remove(cable_at(cables, "leaf02", 7))
        cables.remove(cable_at(cables, "node0003 mlx5_1"))
        first, second = cable_at(cables, "node0006 mlx5_0"), cable_at(cables, "node0006 mlx5_1")
        first.upper, second.upper = second.upper, first.upper
        cables.append(Cable(Port("leaf01", 9), Port("leaf01", 10)))
        expected = {
            "link-rate": [
                "node0002 mlx5_0: the link to leaf01 port 2 runs at 1xHDR (50 Gb/s); its peers at 4xHDR (200 Gb/s)."
            ],
            "missing-uplinks": ["leaf02: 3 of 4 uplinks; it lacks port 7 to spine02."],
            "missing-port": ["node0003: 1 of 2 ports; no mlx5_1 on leaf02."],
            "off-rail": [
                "node0006 mlx5_0: is on leaf04 port 2; its neighbours' is on leaf03.",
                "node0006 mlx5_1: is on leaf03 port 2; its neighbours' is on leaf04.",
            ],
            "loop": ["leaf01 port 9: the link to leaf01 port 10 leads back to where it starts."],
        }
        for tool in self.dumps_of(cables):
            with self.subTest(tool=tool):
                self.assertEqual(self.audit(tool), (3, (6, 31), expected))

    def test_a_dump_of_the_switches_alone_is_incomplete(self):
        (tool,) = self.dumps_of(rail_fabric(), ["iblinkinfo --switches-only"])
        self.assertEqual(self.audit(tool), (4, (6, 32), {}))


if __name__ == "__main__":
    runner.main()
