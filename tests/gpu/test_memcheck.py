"""The kernels under compute-sanitizer, at small odd sizes.

The tool runs one kernel at a time, so every gate times out, for 2 s. That is why the rounds are few.
"""

import os
import shutil

from test_cuda_runs import copy_engines, setUpModule  # noqa: F401 (unittest calls it)

from support import runner
from support.case import ProgramTest
from support.launch import LOOPBACK, NO_LEAK_CHECK, as_host, execute, mpirun, program, transcript
from support.results import distinct, export

# Failed API calls are how the program and NCCL learn what a GPU can do.
MEMCHECK = ("--tool", "memcheck", "--report-api-errors", "no", "--error-exitcode", "99")


class Memcheck(ProgramTest):
    def tool(self):
        folders = os.pathsep.join([os.environ.get("FABRICVET_CUDA_BIN", ""), os.environ["PATH"]])
        tool = shutil.which("compute-sanitizer", path=folders)
        if tool is None:
            self.skipTest("compute-sanitizer is not installed")
        return tool

    def clean(self, *command, hosts=()):
        words = [self.tool(), *MEMCHECK, *command]
        if hosts:
            words = [*mpirun(), *[word for host in hosts for word in (":", "-n", "1", *as_host(host), *words)][1:]]
        result = execute(words, env={**LOOPBACK, **NO_LEAK_CHECK}, cwd=self.folder, timeout=300)
        self.assertEqual(result.stdout.count("ERROR SUMMARY: 0 errors"), len(hosts) or 1, transcript(result))
        self.assertEqual(result.returncode, 0, transcript(result))
        return result

    def cases(self, *options, hosts=()):
        self.clean(program(), "run", "--backend", "cuda", *options, "-o", self.output, hosts=hosts)
        rows = export(self.output)
        self.assert_all_verified([row for row in rows if row["op"] != "launch"])
        return distinct(rows, "op", "engine")

    def test_copies(self):
        kernels = [engine for engine in copy_engines() if engine != "ce"]
        options = ("--tests", "host,local", "--op", "h2d,copy", "--duplex", "0", "--sizes", "4099")
        found = self.cases(*options, "--engine", ",".join(kernels))
        self.assertEqual(found, {(op, engine) for op in ("h2d", "copy") for engine in kernels})

    def test_duplex(self):
        found = self.cases("--tests", "host", "--engine", "sm", "--duplex", "1", "--sizes", "65539")
        self.assertEqual(found, {("h2d", "sm"), ("d2h", "sm")})

    def test_latency(self):
        found = self.cases("--tests", "latency", "--op", "copy,chase", "--engine", "sm")
        self.assertEqual(found, {("copy", "sm"), ("chase", "sm")})

    def test_all_reduce(self):
        found = self.cases("--tests", "collective", "--op", "all_reduce", "--sizes", "4099")
        self.assertEqual(found, {("all_reduce", "nccl")})

    def test_rack(self):
        options = ("--share-gpu", "--tests", "rack", "--engine", "ce,sm", "--load", "together", "--sizes", "4099")
        self.assertEqual(self.cases(*options, hosts=("alpha", "beta")), {("copy", "ce"), ("copy", "sm")})

    def test_filling_and_verifying(self):
        # The other cases are large, or expect their gates to hold.
        result = self.clean(os.environ["FABRICVET_GPU_BACKEND"], "--gtest_filter=OnGpu.*")
        self.assertRegex(result.stdout, r"PASSED +\] [1-9]")


if __name__ == "__main__":
    runner.main()
