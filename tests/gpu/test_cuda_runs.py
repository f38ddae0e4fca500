"""The cuda backend through the program. One GPU is enough: several ranks share it."""

import json
import os
import re
import shutil
import unittest
from itertools import permutations, product

from support import runner
from support.case import ProgramTest
from support.launch import execute, transcript
from support.results import COLLECTIVES, distinct, export, open_hdf5, select

CUDA = ("--backend", "cuda")
ENGINES = ("ce", "sm")
# One byte, no multiple of 16, and enough for every thread block to work.
SIZES = ("1", "4099", "1048576")
ODD = "4099"
ODD_SIZES = (ODD, "1048583")
DTYPES = ("int8", "uint8", "int32", "uint32", "int64", "uint64", "half", "bfloat16", "float", "double")
REDOPS = ("sum", "prod", "max", "min", "avg")
TWO_NODES = {"alpha": 2, "beta": 2}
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


def copy_engines():
    return (*ENGINES, "tma") if float(query_gpu("compute_cap")) >= 9 else ENGINES


class CudaTest(ProgramTest):
    def cases(self, *, ranks=None, **axes):
        """The verified rows of a run with an option for each axis."""
        options = [*CUDA, *(["--share-gpu"] if ranks else [])]
        for axis, values in axes.items():
            options += ["--" + axis.replace("_", "-"), values if isinstance(values, str) else ",".join(values)]
        self.output.unlink(missing_ok=True)
        self.succeed("run", *options, "-o", self.output, ranks=ranks)
        rows = export(self.output)
        # These move no payload.
        idle = [row for row in rows if row["op"] in ("launch", "register", "unregister")]
        for row in idle:
            self.assertEqual(row["status"], "ok", row)
            self.assertGreater(float(row["time_us"]), 0, row)
        self.assert_all_verified([row for row in rows if row not in idle])
        return rows

    def assert_covers(self, found, expected):
        self.assertEqual(set(expected) - found, set(), "cases are missing")


class OneRank(CudaTest):
    def test_quick_chooses_the_gpu(self):
        rows = self.measure("--suite", "quick")
        self.assertLessEqual(
            {("h2d", "ce"), ("d2h", "ce"), ("copy", "ce"), ("all_reduce", "nccl")}, distinct(rows, "op", "engine")
        )

    def test_every_engine_one_way_and_duplex(self):
        engines = copy_engines()
        rows = self.cases(tests="host,local", engine=engines, duplex="0,1", sizes=ODD_SIZES)
        self.assertEqual(
            distinct(rows, "op", "engine", "duplex", "bytes"),
            {*product(("h2d", "d2h"), engines, "01", ODD_SIZES), *product(["copy"], engines, "0", ODD_SIZES)},
        )

    def test_its_own_memory_has_a_floor(self):
        self.measure(*CUDA, "--tests", "local", "--engine", "ce")
        verdict = json.loads(self.succeed("check", self.output, "--format", "json").stdout)
        self.assertEqual(verdict["coverage"]["unjudged"], 0, verdict)

    def test_the_ticket_for_a_broken_limit_has_the_real_identity(self):
        criteria = self.folder / "criteria.yaml"
        criteria.write_text("limits: [{test: host, op: h2d, engine: ce, min_gbps: 5000}]")
        result = self.start("run", *CUDA, "--suite", "quick", "--criteria", criteria, "-o", self.output)
        self.assertEqual(result.returncode, 3, transcript(result))
        (ticket,) = json.loads(self.succeed("ticket", self.output, "--format", "json").stdout)["tickets"]
        (gpu,) = ticket["identity"]["gpus"]
        listing = execute(["nvidia-smi", "-q", "-i", os.environ["CUDA_VISIBLE_DEVICES"]]).stdout
        text = self.succeed("ticket", self.output).stdout
        for key, label in (
            ("serial", "Serial Number"),
            ("part_number", "Board Part Number"),
            ("uuid", "GPU UUID"),
            ("firmware", "VBIOS Version"),
        ):
            with self.subTest(key):
                real = re.findall(rf"^ +{label} +: (.*)$", listing, re.MULTILINE)[0].strip()
                if real == "N/A" or not real.strip("0"):
                    self.assertIsNone(gpu[key])
                    self.assertIn(key, " ".join(ticket["not_read"]))
                    self.skipTest(f"this GPU has no {label}")
                self.assertEqual(gpu[key], real)
                self.assertIn(real, text)
        self.assertTrue(query_gpu("pci.bus_id").lower().endswith(gpu["pci"]), gpu)
        self.assertEqual((ticket["xids_watched"], ticket["xids"]), (True, []))

    def test_staging(self):
        sizes = (ODD, str(9 * 2**20 + 5))  # The second ends inside a chunk.
        rows = self.cases(tests="staging", threads="1,3", sizes=sizes)
        memories = ("pinned", "write_combined", "pageable", "registered", "staged")
        self.assert_covers(distinct(rows, "op", "memory", "bytes"), product(("h2d", "d2h"), memories, sizes))
        host_ops = ("register", "unregister", "memcpy", "memmove", "first_touch")
        self.assert_covers(distinct(rows, "op", "bytes"), product(host_ops, sizes))
        self.assertEqual(distinct(select(rows, memory="staged"), "op", "threads"), set(product(("h2d", "d2h"), "13")))

    def test_latency(self):
        rows = self.cases(tests="latency")
        copies = set(product(("copy", "h2d", "d2h"), ENGINES))
        self.assertEqual(distinct(rows, "op", "engine"), {("launch", "sm"), ("chase", "sm"), *copies})
        self.assertEqual(distinct(select(rows, op="chase"), "memory"), {("",), ("pinned",)})
        for row in rows:
            if row["op"] != "chase":
                self.assertGreater(float(row["enqueue_us"]), 0, row)

    def test_every_data_type_and_reduction(self):
        rows = self.cases(tests="collective", op="all_reduce", dtype=DTYPES, redop=REDOPS, sizes=ODD)
        self.assertEqual(distinct(rows, "dtype", "redop", "transport"), set(product(DTYPES, REDOPS, ["local"])))

    def test_in_place_and_graph(self):
        ops = ("all_reduce", "all_gather", "broadcast")
        rows = self.cases(tests="collective", op=ops, in_place="0,1", graph="0,1", sizes=ODD)
        self.assertEqual(distinct(rows, "op", "in_place", "graph"), set(product(ops, "01", "01")))


class UsersNcclLog(ProgramTest):
    def all_reduce(self, **env):
        options = ("--tests", "collective", "--op", "all_reduce", "--sizes", ODD, "-o", self.output)
        result = self.start("run", *CUDA, *options, env=env)
        self.assertEqual(result.returncode, 0, transcript(result))
        self.assertNotIn("NCCL INFO", result.stdout)
        return result.stderr

    def test_none_unless_asked_for(self):
        self.assertNotIn("NCCL INFO", self.all_reduce(NCCL_DEBUG=""))
        self.assertEqual(self.files(), [self.output.name])

    def test_reaches_stderr(self):
        self.assertIn("Init COMPLETE", self.all_reduce(NCCL_DEBUG="INFO", NCCL_DEBUG_SUBSYS="INIT", NCCL_DEBUG_FILE=""))

    def test_reaches_their_file(self):
        said = self.all_reduce(NCCL_DEBUG="INFO", NCCL_DEBUG_SUBSYS="INIT", NCCL_DEBUG_FILE="nccl.%p.log")
        self.assertNotIn("NCCL INFO", said)
        (log,) = self.folder.glob("nccl.[0-9]*.log")
        self.assertIn("Init COMPLETE", log.read_text())


class SitesSettings(ProgramTest):
    def run_with(self, *options, ranks=2, **env):
        return self.start(
            "run", *CUDA, "--share-gpu", *options, "--sizes", ODD, "-o", self.output, ranks=ranks, env=env
        )

    def test_a_collective_that_they_rule_out_is_a_gap_and_the_next_runs(self):
        options = ("--tests", "collective", "--op", "all_gather,all_reduce", "--repeat", "2")
        result = self.run_with(*options, NCCL_ALGO="Tree")
        self.assertEqual(result.returncode, 4, transcript(result))
        self.assertIn("NCCL_ALGO", result.stdout)
        self.assertEqual(
            distinct(export(self.output), "op", "status"), {("all_gather", "skipped"), ("all_reduce", "ok")}
        )

    def test_those_of_an_nccl_conf_are_recorded(self):
        conf = self.folder / "nccl.conf"
        conf.write_text("NCCL_PROTO=LL\n")
        result = self.run_with("--tests", "collective", "--op", "all_reduce", NCCL_CONF_FILE=str(conf))
        self.assertEqual(result.returncode, 0, transcript(result))
        self.assertRegex(self.succeed("export", self.output, "--format", "json").stdout, r'"env.NCCL_PROTO": ?"LL"')

    def test_a_fixed_address_is_dropped_from_the_environment(self):
        options = ("--tests", "net", "--engine", "nccl", "--op", "copy", "--load", "together")
        env = {"NCCL_COMM_ID": "127.0.0.1:29999", "NCCL_NCHANNELS_PER_NET_PEER": "1"}
        result = self.run_with(*options, ranks=TWO_NODES, **env)
        self.assertEqual(result.returncode, 0, transcript(result))
        self.assertEqual(distinct(export(self.output), "channels", "src_transport"), {("1", "NET/Socket")})


class SharedGpuAxes(CudaTest):
    PAIRS = tuple(permutations("012", 2))

    def assert_loopback(self, rows, *nics):
        self.assertEqual(distinct(rows, "transport", *nics), {("NET/Socket", *["lo"] * len(nics))})

    def has_real_in_node_path(self):
        with open_hdf5(self.output) as file:
            return [int(part) for part in file["nodes/nccl"][0].split(b".")] >= [2, 30]

    def test_nccl_takes_its_real_path_inside_a_node_from_2_30(self):
        rows = self.cases(ranks=2, tests="p2p,collective", engine="nccl", op="copy,all_reduce,alltoall", sizes=ODD)
        if not self.has_real_in_node_path():
            self.skipTest("NCCL is older than 2.30")
        self.assertEqual(
            {(row["op"], row["transport"][:4]) for row in rows},
            set(product(("copy", "all_reduce", "alltoall"), ["P2P/"])),
        )

    def test_pairs_by_tma_and_nccl_under_every_load(self):
        engines = (copy_engines()[-1], "nccl")
        loads = ("alone", "together", "fan_in", "fan_out")
        rows = self.cases(ranks=3, tests="p2p", engine=engines, load=loads, sizes=ODD)
        self.assertEqual(
            distinct(rows, "src_gpu", "dst_gpu", "engine", "load"),
            {(*pair, *case) for pair in self.PAIRS for case in product(engines, loads)},
        )
        if not self.has_real_in_node_path():
            self.assert_loopback(select(rows, engine="nccl"), "src_nic", "dst_nic")

    def test_pairs_staged_and_duplex(self):
        routes = ("direct", "staged")
        rows = self.cases(ranks=3, tests="p2p", engine="ce", route=routes, duplex="0,1", load="alone", sizes="5242887")
        self.assertEqual(
            distinct(rows, "src_gpu", "dst_gpu", "route", "duplex"),
            {(*pair, *case) for pair in self.PAIRS for case in product(routes, "01")},
        )

    def test_rail_collectives(self):
        axes = {"dtype": ("int8", "bfloat16"), "redop": ("sum", "max"), "in_place": ("0", "1"), "graph": ("0", "1")}
        rows = self.cases(ranks=TWO_NODES, tests="collective", op="all_reduce", scope="rail", sizes=ODD, **axes)
        self.assertEqual(distinct(rows, "group", *axes), set(product("01", *axes.values())))
        self.assert_loopback(rows, "src_nic")
        for row in rows:
            self.assertIn(row["algorithm"], ("RING", "TREE"), row)
            self.assertIn(row["protocol"], ("LL", "LL128", "SIMPLE"), row)

    def test_pingpong(self):
        rows = self.cases(ranks=TWO_NODES, tests="net", op="pingpong", engine="nccl,mpi")
        self.assertEqual(distinct(rows, "src_gpu", "engine", "bytes"), set(product("01", ("nccl", "mpi"), "8")))
        self.assert_loopback(select(rows, engine="nccl"), "src_nic", "dst_nic")

    def test_cuda_aware_mpi_works_or_says_why_not(self):
        options = ("--tests", "net", "--op", "copy", "--engine", "mpi", "--memory", "device", "--sizes", ODD)
        result = self.start("run", *CUDA, "--share-gpu", *options, "-o", self.output, ranks=TWO_NODES)
        self.assertIn(result.returncode, (0, 4), transcript(result))
        rows = export(self.output)
        self.assertEqual(distinct(rows, "memory"), {("device",)})
        if distinct(rows, "status") == {("skipped",)}:
            self.assertRegex(rows[0]["reason"], "CUDA|GPU")
        else:
            self.assert_all_verified(rows)


class SharedGpu(CudaTest):
    def check_nodes(self, rows, nodes, gpus):
        """Every case inside a node is there, for every GPU or pair."""
        for op, end in (("h2d", "dst"), ("d2h", "src")):
            self.assert_covers(
                distinct(select(rows, op=op), f"{end}_node", f"{end}_gpu", "engine", "load", "bytes"),
                set(product(nodes, gpus, ENGINES, ("alone", "together"), SIZES)),
            )
        self.assert_covers(
            distinct(select(rows, test="local"), "src_node", "src_gpu", "engine", "bytes"),
            set(product(nodes, gpus, ENGINES, SIZES)),
        )
        self.assert_covers(
            distinct(select(rows, test="p2p"), "src_gpu", "dst_gpu", "src_node", "engine", "initiator", "bytes"),
            {
                (*pair, *case)
                for pair in permutations(gpus, 2)
                for case in product(nodes, ENGINES, ("src", "dst"), SIZES)
            },
        )
        self.assertEqual(distinct(select(rows, test="p2p", engine="sm"), "route"), {("direct",)})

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
        nodes = TWO_NODES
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


class Over4GiB(CudaTest):
    """Offsets and counts that do not fit in 32 bits."""

    def require_memory(self, gib):
        free = query_gpu("memory.free")
        if free.isdigit() and int(free) < gib * 1024:
            self.skipTest(f"needs {gib} GiB of free GPU memory")

    def test_host_and_local(self):
        self.require_memory(10)
        rows = self.measure(*CUDA, "--tests", "host,local", "--engine", "ce,sm", "--duplex", "0", "--sizes", OVER_4_GIB)
        self.assertEqual(
            distinct(rows, "op", "engine", "bytes"), set(product(("h2d", "d2h", "copy"), ENGINES, [OVER_4_GIB]))
        )

    def test_p2p(self):
        self.require_memory(20)
        rows = self.cases(ranks=2, tests="p2p", engine=ENGINES, route="direct", duplex="0", sizes=OVER_4_GIB)
        self.assertEqual(
            distinct(rows, "src_gpu", "engine", "initiator", "bytes"),
            set(product("01", ENGINES, ("src", "dst"), [OVER_4_GIB])),
        )


class Compare(CudaTest):
    def compared(self, *options, ranks=None):
        self.output.unlink(missing_ok=True)
        self.measure(*CUDA, "--suite", "compare", *options, ranks=ranks)
        self.succeed("report", self.output, "-o", "report.html", "--force")
        self.assertIn("</html>", (self.folder / "report.html").read_text())
        return self.succeed("compare", self.output).stdout

    def test_one_gpu_gives_its_host_curves_and_a_shared_one_no_speed(self):
        text = self.compared("--sizes", "4K,1M,16M")
        self.assertIn("two or more GPUs", " ".join(text.split()))
        for engine in ENGINES:
            self.assertRegex(text, rf"host (h2d {engine}|{engine} h2d).* \d")
        text = self.compared("--share-gpu", "--sizes", "64K", "--op", "copy,all_reduce", "--duplex", "0", ranks=2)
        self.assertIn("shared a GPU", text)
        self.assertNotIn("GB/s", text)


if __name__ == "__main__":
    runner.main()
