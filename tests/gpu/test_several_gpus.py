"""The cuda backend without --share-gpu, on the nodes that tests/gpu/stand_in makes of one real GPU.

The bytes really move, between processes. What this cannot show is a link: IPC between two GPUs, NVLink or RDMA.
"""

from itertools import permutations, product

import test_cuda_runs
from test_cuda_runs import ODD, copy_engines

from support import runner
from support.launch import transcript
from support.results import distinct, select
from support.stand_in import StandInTest, each_with, node, stand_in_program

PAIR = ("src_gpu", "dst_gpu")
SIZE = ("--sizes", "1048583")
WRITES = ("--tests", "p2p", "--engine", "ce", "--initiator", "src", *SIZE)
BRIDGED = {("0", "1"), ("1", "0"), ("2", "3"), ("3", "2")}


def setUpModule():
    test_cuda_runs.setUpModule()
    stand_in_program()


def pairs(gpus):
    return set(permutations(map(str, gpus), 2))


def crossed(some_pairs, *axes):
    return {(*pair, *case) for pair in some_pairs for case in product(*axes)}


def address(slot):
    return f"00fa:{0x0B + 0x0F * slot:02x}:00.0"


class SeveralGpus(StandInTest):
    def healthy(self, nodes, *options):
        """The rows of a run that blames nothing, and in which all that ran was right."""
        result = self.launch(nodes, *options)
        rows = self.rows_of(result)
        self.assertEqual(self.findings(), [], transcript(result))
        self.assert_all_verified([row for row in rows if row["status"] != "skipped" and row["op"] != "launch"])
        return [row for row in rows if row["attempt"] == "0"]

    def complete(self, nodes, *options):
        rows = self.healthy(nodes, *options)
        self.assertEqual(select(rows, status="skipped"), [])
        return rows

    def assert_slots(self, slots):
        """Rank by rank: the index, CUDA's address and UUID, and NVML's counter are all of one GPU, which was opened."""
        slots = list(slots)
        self.assertEqual(self.column("ranks/gpu"), slots)
        self.assertEqual(self.column("ranks/pci"), [address(slot) for slot in slots])
        self.assertEqual(self.column("ranks/pcie_replays_after"), [100 + slot for slot in slots])
        uuids = self.column("ranks/uuid")
        self.assertEqual([int(uuid[-12:], 16) for uuid in uuids], slots)
        self.assertCountEqual([path.name for path in (self.folder / "board" / "contexts").iterdir()], uuids)

    def links(self):
        """Peer access and NVLinks, by the two ranks."""
        ends = zip(map(str, self.column("links/from_rank")), map(str, self.column("links/to_rank")), strict=True)
        states = zip(self.column("links/peer_access"), self.column("links/nvlinks"), strict=True)
        return dict(zip(ends, states, strict=True))


class Wirings(SeveralGpus):
    def test_eight_on_a_switch_read_and_write_by_every_engine(self):
        engines = copy_engines()
        options = ("--tests", "p2p,latency", "--op", "copy", "--load", "together", *SIZE)
        rows = self.complete(node(8), *options, "--engine", ",".join([*engines, "nccl"]))
        self.assert_slots(range(8))
        everyone = pairs(range(8))
        self.assertEqual(self.links(), dict.fromkeys(everyone, (1, 18)))
        self.assertEqual(self.opened(), everyone)
        self.assertEqual(
            distinct(select(rows, test="p2p", route="direct"), *PAIR, "engine", "initiator"),
            crossed(everyone, engines, ("src", "dst")),
        )
        self.assertEqual(distinct(select(rows, engine="nccl"), *PAIR), everyone)
        self.assertEqual(distinct(select(rows, test="latency", route="direct"), *PAIR), everyone)

    def test_eight_on_a_switch_fan_in_and_out(self):
        rows = self.complete(node(8), *WRITES, "--load", "fan_in,fan_out")
        self.assertEqual(
            distinct(rows, *PAIR, "load", "route"), crossed(pairs(range(8)), ("fan_in", "fan_out"), ["direct"])
        )

    def test_seven_kernels_or_sends_at_once(self):
        engines, loads = (*copy_engines()[1:], "nccl"), ("fan_in", "fan_out")
        options = ("--tests", "p2p", "--engine", ",".join(engines), "--load", ",".join(loads), "--pair", "5:2", *SIZE)
        rows = self.complete(node(8), *options)
        for load, end, gpu in (("fan_in", 1, "2"), ("fan_out", 0, "5")):
            fan = {pair for pair in pairs(range(8)) if pair[end] == gpu}
            self.assertEqual(distinct(select(rows, load=load), *PAIR, "engine"), crossed(fan, engines))

    def test_without_peer_access_copies_are_staged_and_kernels_skipped(self):
        rows = self.healthy(node(4, "none"), "--tests", "p2p", "--engine", "ce,sm,nccl", "--load", "together", *SIZE)
        everyone = pairs(range(4))
        self.assertEqual(self.links(), dict.fromkeys(everyone, (0, 0)))
        self.assertEqual(self.opened(), set())
        self.assertEqual(
            distinct(select(rows, status="ok"), *PAIR, "engine", "route"),
            crossed(everyone, ["ce"], ["staged"]) | crossed(everyone, ["nccl"], [""]),
        )
        self.assertEqual(
            distinct(select(rows, status="skipped"), *PAIR, "engine", "reason"),
            crossed(everyone, ["sm"], ["no peer access between these GPUs"]),
        )

    def assert_only_bridged_pairs_are_direct(self, ranks):
        rows = self.healthy(ranks, "--tests", "p2p,latency", "--op", "copy,chase", "--engine", "ce,sm", *SIZE)
        apart = pairs(range(4)) - BRIDGED
        self.assertEqual(self.opened(), BRIDGED)
        measured = [row for row in select(rows, status="ok") if row["route"]]
        self.assertEqual(
            distinct(select(measured, test="p2p"), *PAIR, "engine", "initiator", "route"),
            crossed(BRIDGED, ("ce", "sm"), ("src", "dst"), ["direct"]) | crossed(apart, ["ce"], ["src"], ["staged"]),
        )
        self.assertEqual(distinct(select(measured, test="latency"), *PAIR, "op"), crossed(BRIDGED, ("copy", "chase")))
        self.assertEqual(distinct(select(rows, status="skipped"), *PAIR), apart)

    def test_bridged_pairs(self):
        self.assert_only_bridged_pairs_are_direct(node(4, "bridges"))
        self.assertEqual(self.links(), {pair: (1, 12) if pair in BRIDGED else (0, 0) for pair in pairs(range(4))})

    def test_ten_without_a_switch_keep_to_eight_peers(self):
        rows = self.complete(node(10, "pcie"), *WRITES, "--load", "together")
        self.assertEqual(self.links(), dict.fromkeys(pairs(range(10)), (1, 0)))
        self.assertEqual(distinct(rows, *PAIR, "route"), crossed(pairs(range(10)), ["direct"]))

    def test_a_ninth_peer_at_once_is_skipped_and_no_fault(self):
        result = self.launch(node(10, "pcie"), *WRITES, "--load", "fan_in,fan_out", "--pair", "0:1")
        rows = select(self.rows_of(result, may_break=["peer-limit"]), attempt=0)
        self.assertEqual(self.findings(), [], transcript(result))
        for load in ("fan_in", "fan_out"):
            (skipped,) = select(rows, load=load, status="skipped")
            self.assertIn("eight peers", skipped["reason"])
            self.assertEqual(len(select(rows, load=load, status="ok", wrong_bytes=0)), 8)


class Launches(SeveralGpus):
    def assert_routes_follow_the_bridges(self, ranks):
        rows = self.complete(ranks, *WRITES, "--load", "together")
        self.assertEqual(
            distinct(rows, *PAIR, "route"),
            {(*pair, "direct" if pair in BRIDGED else "staged") for pair in pairs(range(4))},
        )
        self.assertEqual(self.opened(), BRIDGED)

    def test_visible_devices_in_another_order_for_each_rank(self):
        orders = ("2,0,3,1", "3,2,1,0", "1,3,0,2", "0,1,2,3")
        self.assert_routes_follow_the_bridges(each_with(node(4, "bridges"), "visible", orders))
        self.assert_slots(range(4))

    def test_one_visible_gpu_for_each_task(self):
        self.assert_routes_follow_the_bridges(each_with(node(4, "bridges"), "visible", (1, 3, 0, 2)))
        self.assert_slots((2, 0, 1, 3))

    def test_a_job_on_part_of_a_node_keeps_the_nodes_indices(self):
        rows = self.complete(node(8, cgroup="2,5,6", full_effort=1)[:3], "--suite", "quick", *SIZE)
        self.assert_slots((2, 5, 6))
        self.assertEqual(distinct(select(rows, test="p2p"), *PAIR), pairs((2, 5, 6)))

    def test_isolation_is_refused_even_without_nvml(self):
        ranks = each_with(node(2, no_nvml=1), "cgroup", range(2))
        self.assert_refused(self.launch(ranks, *WRITES), "IPC", "--gpus-per-node", "--gpu-bind=none")
        self.assertEqual(self.log("violations"), [])

    def test_an_engine_that_the_selection_drops_is_mentioned(self):
        result = self.launch(node(2), "--tests", "p2p", "--engine", "ce,nccl", "--initiator", "src", *SIZE)
        self.assertEqual(distinct(self.rows_of(result), "engine"), {("ce",)})
        self.assertIn("the engine nccl has no case", result.stderr)

    def test_every_thread_chooses_its_ranks_gpu(self):
        rows = self.complete(node(2), "--tests", "staging", "--op", "h2d,d2h", "--threads", "1,3", "--sizes", ODD)
        memories = ("pageable", "registered", "staged")
        self.assertLessEqual(set(product("01", memories)), distinct(select(rows, op="h2d"), "dst_gpu", "memory"))

    def test_gpus_that_are_near_the_same_nics_share_a_pairs_communicator(self):
        nodes = {"alpha": node(2, nics=2), "beta": node(2, nics=2)}
        rows = self.complete(nodes, "--tests", "net", "--engine", "nccl", "--op", "copy", *SIZE)
        self.assertEqual(self.column("ranks/nic_group"), [0, 0, 0, 0])
        self.assertEqual(
            distinct(rows, "src_node", "src_gpu", "load", "src_nic"),
            set(product(nodes, "01", ("alone", "together"), ["lo"])),
        )

    def test_acceptance_on_two_nodes_of_four(self):
        nodes = {"alpha": node(4, full_effort=1), "beta": node(4, full_effort=1)}
        rows = self.complete(nodes, "--sizes", "64K")
        self.assert_slots([*range(4), *range(4)])
        self.assertEqual(
            distinct(select(rows, test="p2p"), *PAIR, "src_node", "engine"),
            crossed(pairs(range(4)), nodes, ("ce", "sm", "nccl")),
        )
        self.assertEqual(
            distinct(select(rows, test="net"), "src_node", "dst_node", "src_gpu"), crossed(pairs(nodes), "0123")
        )
        self.assertEqual(
            distinct(select(rows, test="collective"), "scope", "group"),
            {*product(["node"], "01"), *product(["rail"], "0123"), ("world", "0")},
        )


class Faults(SeveralGpus):
    def blaming(self, nodes, *options):
        """The only finding of a run, its rows, and the text that it printed."""
        result = self.launch(nodes, "--timeout", "4", *options)
        rows = self.rows_of(result)
        self.assertEqual(result.returncode, 3, transcript(result))
        findings = self.findings()
        self.assertEqual([finding["severity"] for finding in findings], ["fail"], transcript(result))
        return findings[0], rows, " ".join(result.stdout.split())

    def test_a_node_short_of_a_gpu(self):
        nodes = {"alpha": node(4), "beta": node(4, absent=1)}
        finding, rows, said = self.blaming(nodes, "--suite", "quick", "--sizes", "64K")
        self.assertEqual((finding["code"], finding["nodes"]), ("gpu-missing", ["beta"]))
        self.assertIn("only 3 GPUs to its 4 ranks", " ".join(finding["evidence"]))
        self.assertIn("fewer GPUs are on the PCI bus", said)
        self.assertIn("7 GPUs on 2 nodes", said)
        self.assertEqual(self.column("ranks/pci")[4:], [address(0), address(2), address(3), ""])
        self.assertEqual(self.column("ranks/gpu")[4:], [0, 2, 3, 1])
        measured = select(rows, status="ok")
        self.assert_all_verified(measured)
        self.assertEqual(distinct(select(measured, test="p2p", src_node="alpha"), *PAIR), pairs(range(4)))
        self.assertEqual(distinct(select(measured, test="p2p", src_node="beta"), *PAIR), pairs((0, 2, 3)))
        self.assertEqual(distinct(select(measured, test="net"), "src_gpu"), {("0",), ("2",), ("3",)})
        self.assertIn(("node", "0"), distinct(measured, "scope", "group"))

    def assert_blamed_alone(self, gpu, call, code, *options):
        """That GPU of four fails in that call. Returns the rows of the others, which must all be right."""
        ranks = each_with(node(4), "fails", [call if slot == gpu else None for slot in range(4)])
        finding, rows, said = self.blaming(ranks, *options)
        self.assertEqual((finding["code"], finding["part"], finding["gpus"]), (code, "gpu", [gpu]), said)
        self.assertIn("uncorrectable ECC error", " ".join(finding["evidence"]))
        others = [row for row in rows if str(gpu) not in (row["src_gpu"], row["dst_gpu"]) and row["engine"] != "nccl"]
        self.assert_all_verified(others)
        self.assertEqual(distinct(select(others, test="p2p"), *PAIR), pairs(set(range(4)) - {gpu}))
        return rows

    def test_a_gpu_that_fails_between_two_samples(self):
        rows = self.assert_blamed_alone(2, "cudaEventElapsedTime:19", "error", *WRITES, "--load", "together")
        self.assertTrue(select(rows, src_gpu=2, status="ok"), "it failed before it had measured anything")
        self.assertIn("set aside", select(rows, src_gpu=2, status="skipped")[0]["reason"])

    def test_the_gpu_of_rank_0_fails_with_copies_queued(self):
        self.assert_blamed_alone(0, "cudaEventRecord:7", "error", *WRITES, "--load", "together")

    def test_a_gpu_that_fails_in_a_ring_of_nccl(self):
        options = ("--tests", "p2p", "--engine", "ce,nccl", "--load", "together", "--repeat", "2", *SIZE)
        # In the first operation the others are under way, and time out. Later they are still behind their gates.
        for call in ("ncclSend:1", "ncclSend:3"):
            with self.subTest(call):
                rows = self.assert_blamed_alone(1, call, "error", *options)
                self.assertTrue(select(rows, engine="nccl", status="error", fault_rank=1), rows)

    def test_a_gpu_that_fails_in_a_collective(self):
        options = ("--suite", "quick", "--tests", "p2p,collective", "--repeat", "2", *SIZE)
        rows = self.assert_blamed_alone(3, "ncclAllReduce:3", "error", *options)
        self.assertEqual([row["status"] for row in select(rows, op="all_reduce")], ["error", "skipped"])

    def test_a_gpu_that_fails_between_nodes_is_not_taken_for_its_nic(self):
        nodes = {"alpha": node(2), "beta": each_with(node(2), "fails", (None, "ncclCommInitRankConfig:1"))}
        finding, rows, said = self.blaming(nodes, "--suite", "quick", "--tests", "net", "--sizes", "64K")
        self.assertEqual((finding["part"], finding["nodes"], finding["gpus"]), ("gpu", ["beta"], [1]), said)
        self.assert_all_verified(select(rows, test="net", src_gpu=0))

    def test_a_gpu_that_fails_in_a_shared_communicator_is_blamed_alone(self):
        nodes = {"alpha": node(2, nics=2), "beta": each_with(node(2, nics=2), "fails", (None, "ncclSend:1"))}
        finding, _, said = self.blaming(
            nodes, "--tests", "net", "--engine", "nccl", "--op", "copy", "--load", "together", *SIZE
        )
        self.assertEqual((finding["part"], finding["nodes"], finding["gpus"]), ("gpu", ["beta"], [1]), said)

    def test_a_gpu_that_fails_while_its_peers_are_tried(self):
        self.assert_blamed_alone(1, "cudaIpcOpenMemHandle:2", "gpu-unusable", *WRITES, "--load", "together")

    def test_a_gpu_that_is_merely_full_is_not_blamed(self):
        ranks = each_with(node(2), "full", (None, 1))
        self.assert_refused(self.launch(ranks, *WRITES), "rank 1 .* cannot get its memory", "--sizes")

    def test_a_gpu_that_fails_as_its_buffers_are_allocated(self):
        self.assert_blamed_alone(3, "cudaMalloc:3", "gpu-unusable", *WRITES, "--load", "together")


if __name__ == "__main__":
    runner.main()
