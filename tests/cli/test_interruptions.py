"""Signals, kills and a full disk: what was measured stays, and --resume does the rest."""

import contextlib
import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

from support import runner
from support.case import ProgramTest
from support.launch import LOOPBACK, NO_LEAK_CHECK, environment, execute, mpirun, program, transcript
from support.results import export, open_hdf5

ROUNDS = 16
RUN = ("run", "--backend", "cpu", "--tests", "local", "--sizes", "64K")
SHORT_RUN = (*RUN, "--repeat", str(ROUNDS))
LONG_RUN = (*RUN, "--repeat", "1000")


class InterruptionTest(ProgramTest):
    @contextlib.contextmanager
    def running(self, *command):
        env = {**environment(), **LOOPBACK, **NO_LEAK_CHECK}
        pipe = subprocess.PIPE
        with subprocess.Popen(command, env=env, cwd=self.folder, text=True, stdout=pipe, stderr=pipe) as process:
            try:
                yield process
            finally:
                process.kill()

    def wait_for(self, process, condition):
        deadline = time.monotonic() + 60
        while not condition():
            if process.poll() is not None:
                self.fail(f"the run ended early: {process.communicate()}")
            self.assertLess(time.monotonic(), deadline, "nothing was saved")
            time.sleep(0.02)

    def saved_rows(self, path):
        """Reads every value with h5py alone, and checks that the rows are whole."""
        with open_hdf5(path) as file:
            self.assertEqual(file.attrs["complete"], 0)
            tables = {name: {key: column[:] for key, column in group.items()} for name, group in file.items()}
        for name, table in tables.items():
            self.assertEqual(len({len(column) for column in table.values()}), 1, name)
        self.assertEqual(len(tables["ranks"]["gpu"]), 1)
        rows = tables["measurements"]
        self.assertEqual(list(rows["round"]), list(tables["plan"]["round"][: len(rows["round"])]))
        self.assertTrue(all(rows["status"] == b"ok") and all(rows["wrong_bytes"] == 0), rows)
        self.assertTrue(all(abs(rows["gbps"] * rows["time_us"] * 1000 / rows["bytes"] - 1) < 1e-3), rows)
        self.assertEqual(sum(rows["sample_count"]), len(tables["samples"]["time_us"]))
        return len(rows["round"])

    def has_rows(self, path=None):
        path = path or self.output
        return bool(path.exists() and self.saved_rows(path))


class Signals(InterruptionTest):
    def interrupt(self, number):
        with self.running(program(), *SHORT_RUN, "-o", self.output) as process:
            self.wait_for(process, self.output.exists)
            time.sleep(0.5)
            process.send_signal(number)
            stdout, stderr = process.communicate(timeout=60)
        self.assertEqual(process.returncode, 4, stdout + stderr)
        self.assertRegex(stdout, "^INCOMPLETE")
        self.assertLess(self.saved_rows(self.output), ROUNDS)
        earlier = export(self.output)

        self.succeed(*SHORT_RUN, "--resume", self.output)
        rows = export(self.output)
        self.assert_all_verified(rows)
        self.assertEqual(rows[: len(earlier)], earlier)
        self.assertEqual(sum(row["attempt"] == "0" for row in rows), ROUNDS)
        self.succeed("check", self.output)
        self.assertEqual(self.files(), [self.output.name])

    def test_usr1(self):
        self.interrupt(signal.SIGUSR1)

    def test_term(self):
        self.interrupt(signal.SIGTERM)

    def test_int(self):
        self.interrupt(signal.SIGINT)


class Resuming(InterruptionTest):
    def test_takes_the_options_from_the_file_and_names_those_that_it_sets_aside(self):
        with self.running(program(), *SHORT_RUN, "-o", self.output) as process:
            self.wait_for(process, self.has_rows)
        scripts = ("--backend", "cuda", "--suite", "acceptance")
        for options, note in (
            ((), ""),
            (scripts, ""),
            ((*scripts, "--sizes", "64K", "--timeout", "30"), ""),
            (
                (*scripts, "--sizes", "1M", "--suite", "full"),
                "--sizes 1M (it has 64K), --suite full (it has acceptance).",
            ),
        ):
            env = {"FABRICVET_DEFAULTS": " ".join(scripts)}
            result = self.start("run", *options, "--resume", self.output, env=env)
            self.assertEqual(result.returncode, 0, transcript(result))
            self.assertEqual(result.stderr.partition("Ignored: ")[2].partition("\n")[0], note, transcript(result))
        rows = [(row["test"], row["bytes"]) for row in export(self.output) if row["attempt"] == "0"]
        self.assertEqual(rows, [("local", "65536")] * ROUNDS)


class TwoWriters(InterruptionTest):
    def test_the_second_is_refused_until_the_first_is_gone(self):
        with self.running(program(), *LONG_RUN, "-o", self.output) as process:
            self.wait_for(process, self.output.exists)
            for words in (["-o", str(self.output), "--force"], ["--resume", str(self.output)]):
                self.assert_refused(self.start(*RUN, *words), f"another fabricvet .process {process.pid} on")
        self.succeed(*RUN, "-o", self.output, "--force")
        self.assertEqual(self.files(), [self.output.name])


class FrozenLeader(InterruptionTest):
    def freeze_in_a_save(self):
        (claim,) = self.folder.glob(".fabricvet-*-claim")
        pid = int(re.findall(r"process (\d+) on", claim.read_text())[0])

        def is_saving():
            with contextlib.suppress(FileNotFoundError):
                names = [os.readlink(entry) for entry in Path(f"/proc/{pid}/fd").iterdir()]
                return any(name.startswith(f"{self.folder}/#") for name in names) and not any(self.folder.glob("*.tmp"))
            return False

        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            if is_saving():
                os.kill(pid, signal.SIGSTOP)
                while "State:\tT" not in Path(f"/proc/{pid}/status").read_text():
                    time.sleep(0.001)
                if is_saving():
                    return
                os.kill(pid, signal.SIGCONT)
        self.skipTest("no save was seen, as where the folder cannot have nameless files")

    def test_its_last_save_does_not_undo_the_record_of_its_loss(self):
        """The launcher wakes a stopped rank before it ends it."""
        with self.running(*mpirun(), "-n", "2", program(), *LONG_RUN, "--timeout", "2", "-o", self.output) as process:
            self.wait_for(process, lambda: self.output.exists() and export(self.output))
            self.freeze_in_a_save()
            _, stderr = process.communicate(timeout=60)
        self.assertRegex(stderr, "rank 0 .*gave no sign of life")
        with open_hdf5(self.output) as file:
            self.assertEqual(list(file["losses/rank"]), [0], stderr)
        self.assertEqual(self.start("check", self.output).returncode, 3)
        self.succeed(*RUN, "-o", self.output, "--force")
        self.assertEqual(self.files(), [self.output.name])


class Kills(InterruptionTest):
    def test_a_kill_at_any_moment_leaves_whole_rows(self):
        moments = random.Random(5)
        counts = []
        for kill in range(int(os.environ.get("FABRICVET_KILLS", "20"))):
            with self.subTest(kill=kill):
                self.output.unlink(missing_ok=True)
                with self.running(program(), *LONG_RUN, "-o", self.output) as process:
                    # Every fourth run is past a save with rows, however slow the machine.
                    self.wait_for(process, self.output.exists if kill % 4 else self.has_rows)
                    time.sleep(moments.uniform(0, 1.5))
                self.assertEqual(process.returncode, -signal.SIGKILL)
                counts.append(self.saved_rows(self.output))
                checked = self.start("check", self.output)
                self.assertEqual(checked.returncode, 4, transcript(checked))
        self.assertGreater(max(counts), 0)
        # A kill between link and rename leaves a temporary file, which the next run removes.
        self.succeed(*RUN, "-o", self.output, "--force")
        self.assertEqual(self.files(), [self.output.name])


class FullDisk(InterruptionTest):
    def test_keeps_the_last_good_file_and_prints_the_verdict(self):
        # The tmpfs is in a mount namespace of the holder's own, so it goes when the holder does.
        mount = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=2m tmpfs "$0" && exec "$@"', self.folder)
        if os.geteuid() != 0 or execute([*mount, "true"]).returncode != 0:
            self.skipTest("mounting a tmpfs needs root and mount namespaces")
        with self.running(*mount, "sh", "-c", "echo && exec sleep 300") as holder:
            holder.stdout.readline()
            disk = Path(f"/proc/{holder.pid}/root{self.folder}")
            path = disk / self.output.name
            inside = ("nsenter", "--target", str(holder.pid), "--mount")
            with self.running(*inside, program(), *LONG_RUN, "-o", self.output) as process:
                self.wait_for(process, lambda: self.has_rows(path))
                # Twice, because a save that was under way frees the old file's blocks.
                with open(disk / "filler", "wb", buffering=0) as filler:
                    for _ in range(2):
                        with contextlib.suppress(OSError):
                            filler.write(bytes(4 << 20))
                        time.sleep(0.5)
                good = path.read_bytes()
                time.sleep(2)
                process.send_signal(signal.SIGUSR1)
                stdout, stderr = process.communicate(timeout=60)
            self.assertEqual(process.returncode, 4, stdout + stderr)
            self.assertRegex(stdout, "^INCOMPLETE")
            self.assertRegex(stderr, re.escape(f"cannot write '{self.output}'") + ".*No space left")
            self.assertTrue(path.read_bytes() == good, "the last good file changed")
            self.assertGreater(self.saved_rows(path), 0)
            self.assertEqual(sorted(entry.name for entry in disk.iterdir()), ["filler", path.name])


if __name__ == "__main__":
    runner.main()
