"""Dead links and lost ranks, under srun, mpirun and jobs/acceptance.sbatch."""

import time
from itertools import permutations

from faulty_run import ALLOCATION, VERDICT, FaultyRunTest, failures
from support import runner
from support.launch import CHECKOUT, program, transcript
from support.results import distinct, export, open_hdf5, select

TIMEOUT_S = 3
NET = ("--tests", "net", "--op", "copy", "--load", "together", "--duplex", "0", "--node-pairs", "all")
OPTIONS = (*NET, "--sizes", "128K", "--repeat", "2", "--timeout", str(TIMEOUT_S))
NODES = ("node1", "node2", "node3", "node4")


class Blackhole(FaultyRunTest):
    def expect_the_pair_alone(self, running):
        result = running.result()
        self.assertEqual(result.returncode, 3, transcript(result))
        verdict = self.verdict(3)
        self.assertEqual(failures(verdict), {("hang", "node2", "node4")}, transcript(result))
        self.assertEqual(verdict["exclude"], "")

        rows = export(self.output)
        others = [row for row in rows if {row["src_node"], row["dst_node"]} != {"node2", "node4"}]
        self.assert_all_verified(others)
        self.assertEqual(
            distinct(others, "src_node", "dst_node"),
            set(permutations(NODES, 2)) - {("node2", "node4"), ("node4", "node2")},
        )
        self.assertTrue(select(rows, status="timeout"))
        with open_hdf5(self.output) as file:
            plan = zip(*(file["plan"][name][:] for name in ("round", "src_rank", "dst_rank")), strict=True)
            planned = {tuple(map(str, (r, a, b))) for r, a, b in plan if {a // 2, b // 2} != {1, 3}}
        self.assertEqual(planned - distinct(others, "round", "src_rank", "dst_rank"), set(), "these were not run")

    def from_the_start(self, launcher):
        self.cluster.blackhole(2, 4)
        self.expect_the_pair_alone(self.launch(launcher, *OPTIONS))

    def from_mid_run(self, launcher):
        running = self.launch(launcher, *OPTIONS)
        self.await_rows(running)
        self.cluster.blackhole(2, 4)
        self.expect_the_pair_alone(running)

    def test_from_the_start_under_srun(self):
        self.from_the_start("srun")

    def test_from_the_start_under_mpirun(self):
        self.from_the_start("mpirun")

    def test_from_mid_run_under_srun(self):
        self.from_mid_run("srun")

    def test_from_mid_run_under_mpirun(self):
        self.from_mid_run("mpirun")

    def test_a_pair_with_the_node_of_rank_0_ends_the_job(self):
        running = self.launch("mpirun", *OPTIONS)
        self.await_rows(running)
        self.cluster.blackhole(1, 3)
        result = running.result()
        self.assertNotEqual(result.returncode, 0, transcript(result))
        self.assertRegex(result.stderr, r"node3 rank [45] .*The job ends")
        self.assertLessEqual(
            {node for failure in failures(self.verdict(3)) for node in failure[1:]}, {"node1", "node3"}
        )


class LostRank(FaultyRunTest):
    def lose(self, launcher, rank, signal):
        node = NODES[rank // 2]
        running = self.launch(launcher, *OPTIONS)
        saved = self.await_rows(running)
        self.cluster.signal_rank(rank, signal)
        began = time.monotonic()
        result = running.result()
        self.assertLess(time.monotonic() - began, 10 * TIMEOUT_S, "the job did not end within a few timeouts")
        self.assertNotIn(result.returncode, (0, 2, 4), transcript(result))
        self.assertRegex(result.stderr, rf"fabricvet: {node} rank {rank}\b.*round \d+")

        verdict = self.verdict(3)
        self.assertEqual((failures(verdict), verdict["exclude"]), ({("rank-lost", node)}, node), transcript(result))
        self.assertEqual(self.succeed("check", self.output, "--lost").stdout, node + "\n")
        self.assert_all_verified(export(self.output)[:saved])
        with open_hdf5(self.output) as file:
            self.assertEqual((file.attrs["complete"], list(file["losses/rank"])), (0, [rank]))
            self.assertGreaterEqual(len(file["measurements/status"]), saved)

    def test_stopped_under_srun(self):
        self.lose("srun", 5, "STOP")

    def test_stopped_under_mpirun(self):
        self.lose("mpirun", 5, "STOP")

    def test_killed_under_srun(self):
        self.lose("srun", 5, "KILL")

    def test_killed_under_mpirun(self):
        self.lose("mpirun", 5, "KILL")

    def test_rank_0_stopped_under_mpirun(self):
        self.lose("mpirun", 0, "STOP")

    def test_rank_0_killed_under_srun(self):
        self.lose("srun", 0, "KILL")


class Restart(FaultyRunTest):
    def submit(self, *options):
        command = (*ALLOCATION, CHECKOUT / "jobs/acceptance.sbatch", "--backend", "cpu", *OPTIONS, *options)
        return self.cluster.submit(*command, cwd=self.folder, env={"FABRICVET": str(program())})

    def lose(self, rank, signal):
        node = NODES[rank // 2]
        submitted = self.submit("-o", self.output)
        self.await_rows()
        self.cluster.signal_rank(rank, signal)
        job = self.cluster.wait(submitted)
        self.assertEqual((job.exit_code, VERDICT.findall(job.log)), (3, ["FAIL"]), job.log)
        self.assertEqual(job.log.count(f"resuming without {node} "), 1, job.log)
        self.assertEqual(self.files(), [f"fabricvet-{job.id}.out", self.output.name, "results.html"])

        verdict = self.verdict(3)
        self.assertEqual((failures(verdict), verdict["exclude"]), ({("rank-lost", node)}, node), job.log)
        measured = select(export(self.output), status="ok")
        for source, destination in permutations(set(NODES) - {node}, 2):
            self.assertTrue(select(measured, src_node=source, dst_node=destination), (source, destination, job.log))

    def test_after_a_stopped_rank(self):
        self.lose(5, "STOP")

    def test_after_rank_0_is_killed(self):
        self.lose(0, "KILL")

    def test_an_existing_file_with_losses_is_refused_and_left_alone(self):
        running = self.launch("srun", *OPTIONS)
        self.await_rows(running)
        self.cluster.signal_rank(5, "KILL")
        running.result()
        before = self.output.read_bytes()
        report = self.output.with_suffix(".html")
        report.write_text("signed")
        job = self.cluster.wait(self.submit("-o", self.output))
        self.assertEqual(report.read_text(), "signed")
        self.assertEqual((job.exit_code, VERDICT.findall(job.log)), (2, []), job.log)
        self.assertIn("already exists", job.log)
        self.assertTrue(self.output.read_bytes() == before)


if __name__ == "__main__":
    runner.main()
