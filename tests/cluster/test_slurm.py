"""jobs/acceptance.sbatch on a real Slurm of four nodes."""

import shutil
from collections import defaultdict
from statistics import median

from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, program
from support.results import distinct, export, open_hdf5, select
from testbed import Testbed

SCRIPT = CHECKOUT / "jobs/acceptance.sbatch"
ALLOCATION = ("-N", "4", "--gpus-per-node=2", "--ntasks-per-node=2")


class SlurmTest(ProgramTest):
    cluster: Testbed

    @classmethod
    def setUpClass(cls):
        cls.cluster = Testbed(4)
        cls.addClassCleanup(cls.cluster.close)

    def job(self, *options, script=SCRIPT, fabricvet):
        env = {"FABRICVET": str(fabricvet)}
        return self.cluster.wait(self.cluster.submit(*ALLOCATION, script, *options, cwd=self.folder, env=env))


class Acceptance(SlurmTest):
    def test_net_reads_the_rates_of_shaped_links(self):
        mbit = {"node1": 100, "node2": 100, "node3": 25, "node4": 100}
        self.addCleanup(self.cluster.heal)
        for number, rate in enumerate(mbit.values(), start=1):
            self.cluster.shape(number, rate)

        job = self.job("--backend", "cpu", "--suite", "quick", fabricvet=program())
        self.assertEqual((job.state, job.exit_code), ("FAILED", 3), job.log)  # For the slow node.
        (path,) = self.folder.glob("*.h5")
        self.assertRegex(path.name, rf"\D{job.id}\D", "the default name holds the job's id")
        self.assertIn("node3", path.with_suffix(".html").read_text())
        rows = export(path)
        self.assert_all_verified(rows)
        self.assertEqual({row["test"] for row in rows}, {"host", "p2p", "net", "collective"})

        net = select(rows, test="net", op="copy")
        for end in ("src", "dst"):
            self.assertEqual(distinct(net, f"{end}_node", f"{end}_gpu"), {(n, gpu) for n in mbit for gpu in "01"})
        # A node's rails share its one link here, so those of one round add up to the link's rate.
        measured: dict[tuple[str, str, str], float] = defaultdict(float)
        for row in net:
            measured[row["round"], row["src_node"], row["dst_node"]] += float(row["gbps"]) * 8000
        expected = {key: min(mbit[key[1]], mbit[key[2]]) for key in measured}
        self.assertEqual(set(expected.values()), {25, 100})
        for rate in (25, 100):
            totals = [measured[key] for key in measured if expected[key] == rate]
            self.assertAlmostEqual(median(totals), rate, delta=0.1 * rate, msg=totals)
            # Where TCP lets one rail run ahead of the other, a single round's sum reads high. It must not read low.
            self.assertGreater(min(totals), 0.8 * rate, totals)

        with open_hdf5(path) as file:
            self.assertEqual((file.attrs["format_version"], file.attrs["complete"]), (1, 1))
            self.assertEqual({column.shape for column in file["ranks"].values()}, {(8,)})
            self.assertEqual({column.shape for column in file["measurements"].values()}, {(len(rows),)})
            self.assertEqual(list(file["measurements/test"].asstr()[:]), [row["test"] for row in rows])

    def test_the_compare_job_ends_with_the_comparison(self):
        options = ("--backend", "cpu", "--sizes", "64K", "--op", "copy,all_reduce", "--duplex", "0", "-o", self.output)
        job = self.job(*options, script=CHECKOUT / "jobs/compare.sbatch", fabricvet=program())
        self.assertEqual(job.exit_code, 0, job.log)
        comparison = self.succeed("compare", self.output).stdout
        self.assertRegex(comparison, r"(?s)^MPI against memcpy: 8 ranks on 4 nodes.*mpi/cpu.*all_reduce")
        self.assertTrue(job.log.endswith(comparison), job.log)
        self.succeed("report", self.output, "-o", "again.html")
        self.assertIn("node4", (self.folder / "again.html").read_text())

    def test_a_launch_mistake_ends_the_job_with_code_2_and_one_message(self):
        job = self.job("--backend", "cpu", "--tests", "p2pp", fabricvet=program())
        self.assertEqual(job.exit_code, 2, job.log)
        self.assertEqual(job.log.count("p2pp"), 1, job.log)

    def test_a_dry_run_writes_no_report(self):
        job = self.job("--backend", "cpu", "--suite", "quick", "--dry-run", fabricvet=program())
        self.assertEqual((job.exit_code, self.files()), (0, [f"fabricvet-{job.id}.out"]), job.log)
        self.assertNotIn("no report", job.log)

    def test_srun_without_an_mpi_plugin_gets_one_message(self):
        command = ("srun", *ALLOCATION, "--mpi=none", program(), "run", "--backend", "cpu", "--suite", "quick")
        result = self.cluster.on("head", *command, cwd=self.folder)
        self.assertEqual(result.returncode, 2, result.stderr)
        self.assertEqual(result.stderr.count("--mpi=pmix"), 1, result.stderr)
        self.assertEqual(self.files(), [])


class Script(SlurmTest):
    """The script alone, with a program that only tells how it was started."""

    def stand_in(self, path, exit_code):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            "#!/bin/sh\n"
            '[ "$SLURM_PROCID" = 0 ] || exit 0\n'
            "printf '%s|' $SLURM_STEP_NUM_TASKS $SLURM_PMIX_FENCE $CUDA_VISIBLE_DEVICES \"$@\"\n"
            # Ending before the other tasks would have srun kill them, and report that instead.
            f"sleep 1; exit {exit_code}\n"
        )
        path.chmod(0o755)
        return path

    def test_options_go_in_and_the_exit_code_comes_out(self):
        job = self.job("-o", "two words.h5", fabricvet=self.stand_in(self.folder / "program", 3))
        self.assertIn("8|ring|0,1|run|--backend|cuda|--suite|acceptance|-o|two words.h5|", job.log)
        self.assertEqual(job.exit_code, 3, job.log)

    def test_each_script_takes_all_gpus_of_its_nodes_unless_told_otherwise(self):
        env = {"FABRICVET": str(self.stand_in(self.folder / "program", 0))}
        for options, script, start in (
            ((), "acceptance", "6|ring|0,1|"),
            ((), "soak", "6|ring|0,1|"),
            ((), "compare", "6|ring|0,1|"),
            (("--ntasks-per-node=4",), "acceptance", "12|ring|0,1|"),
            (("--gpus-per-node=2",), "acceptance", "6|ring|0,1|"),
            (("--gpus-per-node=1", "--ntasks-per-node=1"), "acceptance", "3|ring|0|"),
        ):
            path = SCRIPT.with_stem(script)
            job = self.cluster.wait(self.cluster.submit("-N", "3", *options, path, cwd=self.folder, env=env))
            self.assertIn(f"{start}run|", job.log, (options, script))

    def test_finds_the_build_of_a_checkout_that_it_was_not_submitted_from(self):
        if shutil.which("fabricvet"):
            self.skipTest("an installed fabricvet comes before the checkout's")
        checkout = self.folder / "a checkout"
        self.stand_in(checkout / "build/release/fabricvet", 0)
        (checkout / "jobs").mkdir()
        job = self.job("--suite", "quick", script=shutil.copy(SCRIPT, checkout / "jobs"), fabricvet="")
        self.assertIn("|--suite|quick|", job.log)
        self.assertEqual(job.exit_code, 0, job.log)

    def test_an_output_name_is_added_only_where_the_user_gave_none(self):
        stand_in = self.stand_in(self.folder / "program", 0)
        job = self.job(fabricvet=stand_in)
        self.assertRegex(job.log, rf"\|-o\|fabricvet-\d{{8}}-\d{{6}}-{job.id}\.h5\|")
        for options in (["--output", "a.h5"], ["--output=a.h5"], ["--resume", "a.h5"]):
            job = self.job(*options, fabricvet=stand_in)
            self.assertIn("|".join(["acceptance", *options, ""]), job.log)
            self.assertNotIn("|-o|", job.log)

    def losing(self, *host_lists):
        """A program whose every step saves, and ends with the next of these lists as the nodes lost so far."""
        (self.folder / "losses").write_text("".join(f"{hosts}\n" for hosts in host_lists))
        path = self.folder / "program"
        path.write_text(
            "#!/bin/sh\n"
            'case "$1 $3" in\n'
            '  "check --lost") sed -n "$(wc -l <results.h5)p" losses; exit;;\n'
            "  check*) echo FAIL; exit 3;;\n"
            '  report*) echo "$@" >>reports; exit 2;;\n'
            "esac\n"
            '[ "$SLURM_PROCID" = 0 ] || exit 0\n'
            'echo "$SLURM_STEP_NODELIST $SLURM_STEP_NUM_TASKS" >>results.h5\n'
            "sleep 1; exit 137\n"
        )
        path.chmod(0o755)
        return path

    def steps(self, stand_in, **env):
        command = (*ALLOCATION, SCRIPT, "-o", "results.h5")
        job = self.cluster.wait(self.cluster.submit(*command, cwd=self.folder, env={"FABRICVET": str(stand_in), **env}))
        self.assertEqual((job.exit_code, job.log.splitlines().count("FAIL")), (3, 1), job.log)
        # The report was asked for once, and its failure has left the exit code alone.
        self.assertEqual((self.folder / "reports").read_text(), "report results.h5 --force\n")
        return self.output.read_text().splitlines()

    def test_restarts_only_while_new_nodes_are_lost(self):
        steps = self.steps(self.losing("node1", "node[1,3]", "node[1,3]"))
        self.assertEqual(steps, ["node[1-4] 8", "node[2-4] 6", "node[2,4] 4"])

    def test_restarts_are_bounded(self):
        steps = self.steps(self.losing("node4", "node[3-4]", "node[2-4]"), FABRICVET_RESTARTS="1")
        self.assertEqual(steps, ["node[1-4] 8", "node[1-3] 6"])

    def test_no_restart_without_nodes(self):
        self.assertEqual(self.steps(self.losing("node[1-4]")), ["node[1-4] 8"])

    def test_a_missing_program_is_a_launch_mistake(self):
        job = self.job(fabricvet=self.folder / "absent")
        self.assertEqual(job.exit_code, 2, job.log)
        self.assertIn("FABRICVET", job.log)


if __name__ == "__main__":
    runner.main()
