"""The cuda backend through the program. One GPU is enough: several ranks share it."""

import os
import shutil
import unittest
from itertools import permutations, product

from support import runner
from support.case import ProgramTest
from support.launch import execute
from support.results import COLLECTIVES, distinct, select

CUDA = ("--backend", "cuda")
ENGINES = ("ce", "sm")
# One byte, no multiple of 16, and enough for every thread block to work.
SIZES = ("1", "4099", "1048576")
OVER_4_GIB = str(2**32 + 3)


def query_gpu(field):
    device = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    if not device or not shutil.which("nvidia-smi"):
        return None
    result = execute(["nvidia-smi", "-i", device, f"--query-gpu={field}", "--format=csv,noheader,nounits"])
    return result.stdout.strip() if result.returncode == 0 else None


def setUpModule():
    uuid = query_gpu("uuid")
    if uuid is None:
        raise unittest.SkipTest("no NVIDIA GPU is visible")
    if os.environ.get("FABRICVET_HAVE_CUDA") == "OFF":
        raise unittest.SkipTest("the program was built without the cuda backend")
    # The same tests on a machine with one GPU or many.
    os.environ["CUDA_VISIBLE_DEVICES"] = uuid


class OneRank(ProgramTest):
    def test_quick_chooses_the_gpu(self):
        rows = self.measure("--suite", "quick")
        self.assertLessEqual(
            {("h2d", "ce"), ("d2h", "ce"), ("copy", "ce"), ("all_reduce", "nccl")}, distinct(rows, "op", "engine")
        )


class SharedGpu(ProgramTest):
    def check_nodes(self, rows, nodes, gpus):
        """Every case inside a node is there, for every GPU or pair."""
        for op, end in (("h2d", "dst"), ("d2h", "src")):
            self.assertEqual(
                distinct(select(rows, op=op), f"{end}_node", f"{end}_gpu", "engine", "load", "bytes"),
                set(product(nodes, gpus, ENGINES, ("alone", "together"), SIZES)),
            )
        self.assertEqual(
            distinct(select(rows, test="local"), "src_node", "src_gpu", "engine", "bytes"),
            set(product(nodes, gpus, ENGINES, SIZES)),
        )
        self.assertEqual(
            distinct(select(rows, test="p2p"), "src_gpu", "dst_gpu", "src_node", "engine", "initiator", "bytes"),
            {
                (*pair, *case)
                for pair in permutations(gpus, 2)
                for case in product(nodes, ENGINES, ("src", "dst"), SIZES)
            },
        )
        self.assertEqual(distinct(select(rows, test="p2p"), "route"), {("direct",)})

    def check_collectives(self, rows, groups):
        for op, (scope, group) in product(COLLECTIVES, groups):
            found = select(rows, op=op, engine="nccl", scope=scope, group=group)
            # Sizes are rounded to whole elements and shares.
            self.assertEqual(len(distinct(found, "bytes")), len(SIZES), (op, scope, group))

    def test_four_ranks_on_one_node(self):
        tests = "host,local,p2p,collective"
        rows = self.measure(*CUDA, "--share-gpu", "--tests", tests, "--sizes", ",".join(SIZES), ranks=4)
        ((node,),) = distinct(select(rows, test="local"), "src_node")
        self.check_nodes(rows, [node], "0123")
        self.check_collectives(rows, [("node", 0)])

    def test_two_nodes_of_two(self):
        tests = "host,local,p2p,net,collective"
        nodes = {"alpha": 2, "beta": 2}
        rows = self.measure(*CUDA, "--share-gpu", "--tests", tests, "--sizes", ",".join(SIZES), ranks=nodes)
        self.check_nodes(rows, nodes, "01")
        self.check_collectives(rows, [("node", 0), ("node", 1), ("world", 0)])
        self.assertEqual(
            distinct(select(rows, test="net", op="copy"), "src_node", "dst_node", "src_gpu", "engine", "load", "bytes"),
            {
                (*pair, *case)
                for pair in permutations(nodes)
                for case in product("01", ("nccl", "mpi"), ("alone", "together"), SIZES)
            },
        )

    def test_sharing_has_to_be_asked_for(self):
        self.assert_refused(self.start("run", *CUDA, "--suite", "quick", ranks=2), "--share-gpu")
        self.assertEqual(self.files(), [])


class Over4GiB(ProgramTest):
    """Offsets and counts that do not fit in 32 bits."""

    def require_memory(self, gib):
        free = query_gpu("memory.free")
        if free.isdigit() and int(free) < gib * 1024:
            self.skipTest(f"needs {gib} GiB of free GPU memory")

    def test_host_and_local(self):
        self.require_memory(10)
        rows = self.measure(*CUDA, "--tests", "host,local", "--sizes", OVER_4_GIB)
        self.assertEqual(
            distinct(rows, "op", "engine", "bytes"), set(product(("h2d", "d2h", "copy"), ENGINES, [OVER_4_GIB]))
        )

    def test_p2p(self):
        self.require_memory(20)
        rows = self.measure(*CUDA, "--share-gpu", "--tests", "p2p", "--sizes", OVER_4_GIB, ranks=2)
        self.assertEqual(
            distinct(rows, "src_gpu", "engine", "initiator", "bytes"),
            set(product("01", ENGINES, ("src", "dst"), [OVER_4_GIB])),
        )


if __name__ == "__main__":
    runner.main()
