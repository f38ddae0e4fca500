"""The soak, with and without an outage."""

import re
import time
from datetime import datetime

from faulty_run import ALLOCATION, VERDICT, FaultyRunTest, alarms, failures
from support import runner
from support.launch import CHECKOUT, program, transcript
from support.results import distinct, export, open_hdf5, select

OUTAGE_S = 4
# TCP doubles its wait between tries, so a link takes up to as long again to come back. The timeout must outlast that.
OPTIONS = ("--sizes", "256K", "--timeout", "15")


class Soak(FaultyRunTest):
    def expect_clean(self, seconds):
        verdict = self.verdict(0)
        self.assertEqual(alarms(verdict), [])
        rows = export(self.output)
        self.assert_all_verified(rows)
        net = select(rows, test="net")
        for end in ("src", "dst"):
            self.assertEqual(len(distinct(net, f"{end}_node", f"{end}_gpu")), 8, "a rank was left out")
        with open_hdf5(self.output) as file:
            self.assertEqual((file.attrs["complete"], file.attrs["soak_s"]), (1, seconds))
            self.assertGreaterEqual(file.attrs["duration_s"], seconds)

    def test_a_clean_soak_passes_under_mpirun(self):
        result = self.launch("mpirun", "--suite", "soak", "--duration", "10s", *OPTIONS).result()
        self.assertEqual(result.returncode, 0, transcript(result))
        self.expect_clean(10)

    def test_a_clean_soak_passes_through_the_job_script(self):
        command = (*ALLOCATION, CHECKOUT / "jobs/soak.sbatch", "--backend", "cpu", "--duration", "10s", *OPTIONS)
        env = {"FABRICVET": str(program())}
        job = self.cluster.wait(self.cluster.submit(*command, "-o", self.output, cwd=self.folder, env=env))
        self.assertEqual((job.exit_code, VERDICT.findall(job.log)), (0, ["PASS"]), job.log)
        self.assertIn("results.html", self.files())
        self.expect_clean(10)

    def outage(self, launcher):
        running = self.launch(launcher, "--suite", "soak", "--duration", "20s", *OPTIONS)
        self.await_rows(running)
        before_cut = time.time()
        # All of node3's peers, so that the outage meets traffic whichever pairs the round has.
        for peer in (1, 2, 4):
            self.cluster.blackhole(3, peer)
        after_cut = time.time()
        time.sleep(OUTAGE_S)
        self.cluster.reconnect()
        result = running.result()
        self.assertEqual(result.returncode, 3, transcript(result))

        verdict = self.verdict(3)
        self.assertIn("stall", {failure[0] for failure in failures(verdict)}, transcript(result))
        for failure in failures(verdict):
            self.assertIn("node3", failure, transcript(result))
        with open_hdf5(self.output) as file:
            self.assertEqual(file.attrs["complete"], 1)
            stalls = {name: column[:] for name, column in file["stalls"].items()}
        for ends in zip(stalls["src_rank"], stalls["dst_rank"], strict=True):
            self.assertTrue({4, 5} & set(ends), stalls)
        self.assertGreater(max(stalls["seconds"]), OUTAGE_S - 1.5, stalls)
        self.assertLess(max(stalls["seconds"]), 15, stalls)
        # A stall counts from the start of its burst, and the time of day is given in whole seconds.
        evidence = " ".join(
            line for each in verdict["findings"] if each["code"] == "stall" for line in each["evidence"]
        )
        began = min(datetime.fromisoformat(f"{text}Z").timestamp() for text in re.findall(r"\((.{19}) UTC", evidence))
        self.assertLess(began, after_cut + 2, evidence)
        self.assertGreater(began, before_cut - 3, evidence)

    def test_an_outage_is_reported_under_srun(self):
        self.outage("srun")

    def test_an_outage_is_reported_under_mpirun(self):
        self.outage("mpirun")


if __name__ == "__main__":
    runner.main()
