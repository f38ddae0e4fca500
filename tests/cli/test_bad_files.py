"""Damaged and foreign results files are refused, and files of format version 1 are read for ever."""

import functools
import json
import random
import shutil

from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, NO_LEAK_CHECK, execute, program, transcript
from support.results import distinct, export, open_hdf5

DATA = CHECKOUT / "tests/data"
KEPT = DATA / "results-v1.h5"
MEMORY_KIB = 2 << 20


@functools.cache
def memory_cap():
    """A prefix that caps the address space. Sanitizers reserve terabytes of it, so they get none."""
    if b"__asan_init" in program().read_bytes():
        return ()
    return ("sh", "-c", f'ulimit -v {MEMORY_KIB} && exec "$@"', "sh")


class BadFiles(ProgramTest):
    def setUp(self):
        super().setUp()
        self.succeed("simulate", DATA / "cluster-v1.yaml", "--suite", "quick", "-o", self.output)
        self.sound = self.output.read_bytes()

    def capped(self, command, env=None):
        return execute([*memory_cap(), program(), command, self.output], env=env, timeout=20)

    def expect_refusal(self, cause):
        for command in ("check", "export"):
            self.assert_refused(self.capped(command), self.output.name, cause)
        self.output.write_bytes(self.sound)

    def edit(self):
        open_hdf5(self.output).close()  # Skips without h5py.
        import h5py

        return h5py.File(self.output, "r+")

    def replace(self, column, values):
        with self.edit() as file:
            del file[column]
            file[column] = values

    def test_truncated(self):
        for size in (0, 7, 60, 4096, len(self.sound) // 2, len(self.sound) * 9 // 10):
            self.output.write_bytes(self.sound[:size])
            self.expect_refusal("empty|it is truncated")

    def test_foreign(self):
        self.output.write_text("test,op,engine\n")
        self.expect_refusal("not an HDF5 file")
        with self.edit() as file:
            file.attrs.clear()
        self.expect_refusal("not one of fabricvet's")

    def test_newer(self):
        with self.edit() as file:
            file.attrs["format_version"] = 2
        self.expect_refusal("Use a newer fabricvet")

    def test_ragged(self):
        self.replace("measurements/gbps", [1.0])
        self.expect_refusal("unequal length")

    def test_out_of_range(self):
        rows = len(export(self.output))
        self.replace("measurements/src_rank", [16] * rows)
        self.expect_refusal("out of range")
        for column, value in (("losses/rank", 16), ("stalls/dst_rank", -2), ("counter_history/node_index", 2)):
            with self.edit() as file:
                del file[column.split("/")[0]]
                file[column] = [value]
            self.expect_refusal(f"/{column} is out of range")

    def test_absurd_lengths(self):
        for rows, cause in ((1 << 40, "over the limit"), (9_000_000, "more than the file holds")):
            with self.edit() as file:
                del file["plan/bytes"]
                file.create_dataset("plan/bytes", shape=(rows,), dtype="i8", chunks=(1024,))
            self.expect_refusal(cause)

    def test_zeros_in_place_of_unknowns(self):
        with open_hdf5(self.output) as file:
            chunk = file["measurements/numa"].id.get_chunk_info(0)
        at = self.sound.index(b"\xff" * 16, chunk.byte_offset, chunk.byte_offset + chunk.size)
        self.output.write_bytes(self.sound[:at] + bytes(4) + self.sound[at + 4 :])
        self.expect_refusal("numa")

    def test_random_damage_is_refused_or_changes_nothing(self):
        expected = self.capped("export").stdout
        draw = random.Random(1)
        refused = 0
        for trial in range(300):
            damaged = bytearray(self.sound)
            for _ in range(draw.choice((1, 1, 4, 32))):
                at = draw.randrange(len(damaged) - 8)
                patch = draw.choice((draw.randbytes(1), draw.randbytes(8), b"\xff" * 4, bytes(8)))
                damaged[at : at + len(patch)] = patch
            self.output.write_bytes(damaged)
            # HDF5 1.10 itself leaks an object header whose checksum is wrong.
            result = self.capped("export", env=NO_LEAK_CHECK)
            with self.subTest(trial=trial):
                if result.returncode == 0:
                    self.assertTrue(result.stdout == expected, "damage was read as data")
                else:
                    self.assert_refused(result, "cannot read")
                    refused += 1
        self.assertGreater(refused, 100)


class KeptFiles(ProgramTest):
    def test_the_results_open_whole(self):
        shutil.copy(KEPT, self.output)
        rows = export(self.output)
        self.assert_all_verified(rows)
        self.assertEqual(distinct(rows, "test"), {("host",), ("p2p",), ("net",), ("collective",)})
        verdict = json.loads(self.succeed("check", self.output, "--format", "json").stdout)
        self.assertEqual((verdict["source"], verdict["coverage"]["measured"]), ("simulated", len(rows)))
        with open_hdf5(self.output) as file:
            self.assertEqual((file.attrs["format_version"], len(file["ranks/gpu"])), (1, 16))
            self.assertEqual(file.attrs["criteria"].decode(), (DATA / "criteria-v1.yaml").read_text())
            for row, gbps in zip(rows, file["measurements/gbps"][:], strict=True):
                self.assertAlmostEqual(float(row["gbps"]) / gbps, 1, places=3)

    def test_the_cluster_and_the_criteria_are_read_whole(self):
        options = ("--suite", "quick", "--criteria", DATA / "criteria-v1.yaml", "-o", self.output)
        result = self.succeed("simulate", DATA / "cluster-v1.yaml", *options)
        self.assertIn("16 GPUs on 2 nodes", result.stdout)
        stricter = self.folder / "stricter.yaml"
        stricter.write_text((DATA / "criteria-v1.yaml").read_text().replace("min_gbps: 40", "min_gbps: 400"))
        result = self.start("check", KEPT, "--criteria", stricter)
        self.assertEqual(result.returncode, 3, transcript(result))


if __name__ == "__main__":
    runner.main()
