"""What the stand-in for several GPUs can show without a real one: mistakes in a launch, and that it misses no call."""

import os
import re
from unittest import mock

from support import runner
from support.launch import execute, program
from support.stand_in import StandInTest, each_with, node, stand_in_program

QUICK = ("--suite", "quick")

# These need no device, or only hand a kernel and its arguments to a launch that is wrapped.
HARMLESS = {
    "cudaDriverGetVersion",
    "cudaGetErrorString",
    "cudaGraphDestroy",
    "__cudaGetKernel",
    "__cudaInitModule",
    "__cudaPopCallConfiguration",
    "__cudaPushCallConfiguration",
    "__cudaRegisterFatBinary",
    "__cudaRegisterFatBinaryEnd",
    "__cudaRegisterFunction",
    "__cudaUnregisterFatBinary",
}


def setUpModule():
    stand_in_program()


class Linking(StandInTest):
    def symbols(self, *arguments):
        result = execute([os.environ["FABRICVET_NM"], *arguments])
        self.assertEqual(result.returncode, 0, result.stderr)
        return {line.split()[-1] for line in result.stdout.splitlines() if line.strip()}

    def test_every_call_to_cuda_is_wrapped_or_harmless(self):
        needed = self.symbols("--undefined-only", *os.environ["FABRICVET_CUDA_LIBRARIES"].split(":"))
        calls = {name for name in needed if re.match(r"_*cu(da)?[A-Z]", name)}
        self.assertIn("cudaSetDevice", calls)
        defined = self.symbols("--defined-only", stand_in_program())
        self.assertEqual({name for name in calls - HARMLESS if f"__wrap_{name}" not in defined}, set())

    def test_the_product_has_nothing_of_it(self):
        self.assertNotIn(b"STAND_IN", program().read_bytes())
        self.assertEqual(
            [name for name in self.symbols(program()) if re.search("fabricvet8stand_in|^__wrap_", name)], []
        )


class Mistakes(StandInTest):
    def refused(self, nodes, *patterns):
        self.assert_refused(self.launch(nodes, *QUICK), *patterns)
        self.assertEqual(self.log("violations"), [])
        self.assertFalse((self.folder / "board" / "contexts").exists(), "a GPU was opened")
        self.assertFalse(self.output.exists())

    def test_each_task_confined_to_its_gpu(self):
        self.refused(each_with(node(4), "cgroup", range(4)), "confined", "--gpus-per-node=4", "--gpu-bind=none")

    def test_tasks_confined_in_pairs(self):
        self.refused(each_with(node(4), "cgroup", ("0,1", "0,1", "2,3", "2,3")), "rank 0 cannot open the GPU of rank 2")

    def test_more_ranks_than_gpus(self):
        self.refused(node(2) * 2, "4 ranks on 2 GPUs", "mpirun -N 2")

    def test_every_task_shown_the_same_gpu(self):
        self.refused(node(4, visible=0), "4 ranks on 1 GPU:", "The node has 4 GPUs", "CUDA_VISIBLE_DEVICES")

    def test_a_fixed_address_in_an_nccl_conf(self):
        conf = self.folder / "nccl.conf"
        conf.write_text("NCCL_COMM_ID=127.0.0.1:29999\n")
        with mock.patch.dict(os.environ, NCCL_CONF_FILE=str(conf)):
            self.refused(node(2), "an nccl.conf sets NCCL_COMM_ID")

    def test_no_task_shown_a_gpu(self):
        self.refused(node(2, visible=""), "no rank finds a usable GPU", "--gpus-per-node")


if __name__ == "__main__":
    runner.main()
