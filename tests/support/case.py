"""The base of the end-to-end tests."""

import shutil
import tempfile
import unittest
from collections.abc import Mapping, Sequence
from pathlib import Path

from support.launch import CHECKOUT, Result, Word, fabricvet, transcript
from support.results import Row, export

MESSAGE_PREFIX = "fabricvet: "


class ProgramTest(unittest.TestCase):
    """Each test has an empty folder, in which the program runs. That of a failed test is kept in build/failed."""

    maxDiff = None

    def run(self, result: unittest.TestResult | None = None) -> unittest.TestResult | None:
        self._report = result or self.defaultTestResult()
        return super().run(self._report)

    def _failed_so_far(self) -> int:
        return len(self._report.failures) + len(self._report.errors)

    def _keep_if_failed(self, failed_before: int) -> None:
        if self._failed_so_far() > failed_before:
            kept = CHECKOUT / "build" / "failed" / self.id()
            kept.mkdir(parents=True, exist_ok=True)
            shutil.move(self.folder, kept)

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="fabricvet-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.output = self.folder / "results.h5"
        self.addCleanup(self._keep_if_failed, self._failed_so_far())

    def start(
        self, *arguments: Word, ranks: int | Mapping[str, int] | None = None, env: Mapping[str, str] | None = None
    ) -> Result:
        return fabricvet(*arguments, ranks=ranks, env=env, cwd=self.folder)

    def succeed(self, *arguments: Word, ranks: int | Mapping[str, int] | None = None) -> Result:
        result = self.start(*arguments, ranks=ranks)
        self.assertEqual(result.returncode, 0, transcript(result))
        return result

    def measure(self, *options: Word, ranks: int | Mapping[str, int] | None = None) -> list[Row]:
        """The rows of a run that has to pass."""
        self.succeed("run", *options, "-o", self.output, ranks=ranks)
        rows = export(self.output)
        self.assert_all_verified(rows)
        return rows

    def record(self, *options: Word, ranks: int) -> list[Row]:
        """The rows of a cpu run whose speeds may be judged either way, since the machine may be busy."""
        result = self.start("run", "--backend", "cpu", *options, "-o", self.output, ranks=ranks)
        self.assertIn(result.returncode, (0, 3), transcript(result))
        rows = export(self.output)
        self.assert_all_verified(rows)
        return rows

    def simulate_cluster(self, nodes: int, *options: Word, faults: Sequence[str] = ()) -> None:
        """Writes `output`. Each fault is a YAML mapping, and has to fail the run."""
        cluster = self.folder / "cluster.yaml"
        listed = f"faults: [{', '.join(faults)}]\n" if faults else ""
        cluster.write_text(f"node_type: hgx-h100\nnodes: {nodes}\nnodes_per_leaf: 4\nseed: 1\n{listed}")
        result = self.start("simulate", cluster, "-o", self.output, *options)
        self.assertEqual(result.returncode, 3 if faults else 0, transcript(result))

    def assert_all_verified(self, rows: list[Row]) -> None:
        self.assertTrue(rows, "nothing was measured")
        for row in rows:
            self.assertEqual((row["status"], row["wrong_bytes"]), ("ok", "0"), row)
            self.assertGreater(float(row["time_us"]), 0, row)

    def assert_refused(self, result: Result, *patterns: str) -> None:
        """Exit code 2 and one message, however many ranks there are, which matches every pattern."""
        said = transcript(result)
        self.assertEqual(result.returncode, 2, said)
        self.assertEqual(result.stdout, "", said)
        self.assertTrue(result.stderr.startswith(MESSAGE_PREFIX), said)
        self.assertEqual(sum(line.startswith(MESSAGE_PREFIX) for line in result.stderr.splitlines()), 1, said)
        self.assertNotIn("MPI_ABORT", result.stderr, said)
        for pattern in patterns:
            self.assertRegex(result.stderr, pattern, said)

    def files(self) -> list[str]:
        return sorted(path.name for path in self.folder.iterdir())
