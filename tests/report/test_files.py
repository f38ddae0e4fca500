"""Which files report reads, writes and refuses."""

from support import runner
from support.case import ProgramTest


class Files(ProgramTest):
    def setUp(self):
        super().setUp()
        self.simulate_cluster(2, "--suite", "quick")
        self.report = self.output.with_suffix(".html")

    def test_an_existing_report_is_replaced_only_with_force(self):
        self.report.write_text("signed")
        self.assert_refused(self.start("report", self.output), self.report.name, "--force")
        self.assertEqual(self.report.read_text(), "signed")
        self.succeed("report", self.output, "--force")
        self.assertIn("node0002", self.report.read_text())
        self.assertEqual(self.files(), ["cluster.yaml", "results.h5", "results.html"])

    def test_the_results_are_never_replaced_by_their_report(self):
        before = self.output.read_bytes()
        self.assert_refused(self.start("report", self.output, "-o", self.output.name, "--force"), self.output.name)
        self.assertTrue(self.output.read_bytes() == before)

    def test_a_bad_file_leaves_the_old_report_alone(self):
        self.report.write_text("signed")
        for content in (self.output.read_bytes()[:4096], b"", b"<html>"):
            self.output.write_bytes(content)
            self.assert_refused(self.start("report", self.output, "--force"), self.output.name)
        self.assertEqual(self.report.read_text(), "signed")

    def test_missing_files_and_folders_are_named(self):
        self.assert_refused(self.start("report", "absent.h5"), "absent.h5")
        self.assert_refused(self.start("report", self.output, "-o", "absent/r.html"), "absent")
        self.assert_refused(self.start("report", self.output, "--criteria", "absent.yaml"), "absent.yaml")
        self.assertEqual(self.files(), ["cluster.yaml", "results.h5"])


if __name__ == "__main__":
    runner.main()
