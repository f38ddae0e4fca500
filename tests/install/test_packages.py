"""`cmake --install`, the two packages, and what they hold."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from stubs import slurm_job, srun_calls, stub
from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, LOOPBACK, NO_LEAK_CHECK, execute, mpirun, program, transcript

SMALL = ("--backend", "cpu", "--suite", "quick", "--sizes", "64K")
COMPLETE = """
source "$1"; shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
"$(complete -p fabricvet | awk '{ print $(NF - 1) }')" "$1"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def output_of(*command, **settings):
    result = execute(command, **settings)
    if result.returncode != 0:
        raise AssertionError(transcript(result))
    return result.stdout


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def libraries_of(path):
    return dict(re.findall(r"(\S+) => (\S+)", output_of("env", "-u", "LD_LIBRARY_PATH", "ldd", path)))


def options_by_command():
    """Read in another way than the man page's and the completion's: any option in the help's first column."""
    commands = re.findall(r"(?m)^  (\w+) ", output_of(program(), "--help"))
    helps = {command: output_of(program(), command, "--help") for command in commands}
    columns = {name: re.findall(r"(?m)^ {1,6}(-.*?)(?:  |$)", text) for name, text in helps.items()}
    return {name: set(re.findall(r"(?<!\S)-[\w-]+", " ".join(column))) for name, column in columns.items()}


class Installed(ProgramTest):
    prefix: Path

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="fabricvet-install-")
        cls.addClassCleanup(folder.cleanup)
        first = Path(folder.name, "first")
        output_of(os.environ.get("CMAKE", "cmake"), "--install", program().parent, "--prefix", first)
        cls.prefix = first.rename(first.with_name("moved here"))

    def need(self, *programs):
        if missing := [name for name in programs if not shutil.which(name)]:
            self.skipTest(f"not installed: {', '.join(missing)} (jobs/setup.sh readers)")

    def assert_works(self, prefix):
        installed = prefix / "bin/fabricvet"
        self.assertEqual(libraries_of(installed), libraries_of(program()))
        self.assertNotIn("not", libraries_of(installed).values())
        env = {**LOOPBACK, **NO_LEAK_CHECK}
        output_of(*mpirun(), "-n", "2", installed, "run", *SMALL, "-o", self.output, env=env)
        self.assertRegex(output_of(installed, "check", self.output), "^PASS")
        output_of(installed, "report", self.output)
        self.assertIn("PASS", self.output.with_suffix(".html").read_text())

    def package(self, generator, pattern):
        config = program().parent / "CPackConfig.cmake"
        output_of(os.environ.get("CPACK", "cpack"), "--config", config, "-G", generator, "-B", self.folder, timeout=300)
        (path,) = self.folder.glob(pattern)
        return path

    def offered(self, *words):
        script = self.prefix / "share/bash-completion/completions/fabricvet"
        return set(output_of("bash", "-c", COMPLETE, "bash", script, self.prefix / "bin/fabricvet", *words).split())

    def test_holds_what_a_user_needs_and_nothing_else(self):
        jobs = {path.name for path in (CHECKOUT / "jobs").iterdir()} - {"local.sh", "setup.sh"}
        docs = {"README.md", "LICENSE"} | {f"docs/{path.name}" for path in (CHECKOUT / "docs").iterdir()}
        expected = {
            "bin/fabricvet",
            "share/fabricvet/mpiexec-path",
            "share/man/man1/fabricvet.1",
            "share/bash-completion/completions/fabricvet",
            *(f"share/fabricvet/jobs/{name}" for name in jobs),
            *(f"share/doc/fabricvet/{name}" for name in docs),
        }
        self.assertEqual(files_in(self.prefix), expected)
        for name in jobs:
            executable = os.access(self.prefix / "share/fabricvet/jobs" / name, os.X_OK)
            self.assertEqual(executable, os.access(CHECKOUT / "jobs" / name, os.X_OK), name)

    def test_the_run_path_has_nccl_and_never_the_current_folder(self):
        dynamic = output_of("readelf", "-d", self.prefix / "bin/fabricvet")
        folders = [folder for path in re.findall(r"PATH\).*\[(.*)\]", dynamic) for folder in path.split(":")]
        self.assertTrue(all(folder.startswith("/") for folder in folders), folders)
        cache = (program().parent / "CMakeCache.txt").read_text()
        for nccl in re.findall(r"(?m)^NCCL_LIBRARY:\w+=(?!(?:/usr)?/lib)(/.*)/", cache):
            self.assertIn(nccl, folders)

    def test_the_tar_file_works_wherever_it_is_unpacked(self):
        unpacked = self.folder / "else where"
        unpacked.mkdir()
        output_of("tar", "-xf", self.package("TGZ", "*.tar.gz"), "--strip-components=1", "-C", unpacked)
        self.assertEqual(files_in(unpacked), files_in(self.prefix))
        self.assert_works(unpacked)

    def test_the_deb_works_and_names_its_libraries(self):
        self.need("dpkg-shlibdeps", "dpkg-deb", "file")
        deb = self.package("DEB", "*.deb")
        self.assertIn("libc6 (>=", output_of("dpkg-deb", "--field", deb, "Depends"))
        output_of("dpkg-deb", "--extract", deb, self.folder / "root")
        self.assertEqual(files_in(self.folder / "root"), {f"usr/{name}" for name in files_in(self.prefix)})
        self.assert_works(self.folder / "root/usr")

    def test_the_job_scripts_find_each_other_and_their_own_program(self):
        for name in ("acceptance", "compare", "soak"):
            script = self.prefix / f"share/fabricvet/jobs/{name}.sbatch"
            spooled = shutil.copy(script, self.folder / "slurm_script")
            output_of(spooled, "--help", env=slurm_job(self.folder, script), cwd=self.folder)
            call = srun_calls(self.folder)[-1]
            self.assertEqual(call[call.index("run") - 1], str(self.prefix.resolve() / "bin/fabricvet"))
            self.assertIn(name, call)
        stub(self.folder / "slurm/fabricvet", "exit 0")
        output_of(spooled, "--help", env=slurm_job(self.folder, script), cwd=self.folder)
        call = srun_calls(self.folder)[-1]
        self.assertEqual(call[call.index("run") - 1], str(self.folder / "slurm/fabricvet"), "PATH comes first")

    def test_the_prolog_needs_no_environment(self):
        settings = {**LOOPBACK, **NO_LEAK_CHECK, "FABRICVET_LOGS": str(self.folder)}
        words = [f"{name}={value}" for name, value in settings.items()]
        words += ["FABRICVET_STRICT=1", "FABRICVET_RANKS=2", "SLURM_JOB_ID=7"]
        output_of("env", "-i", *words, self.prefix / "share/fabricvet/jobs/prolog.sh", *SMALL)
        self.assertRegex(self.succeed("check", "last.h5").stdout, "^PASS: 2 ranks on 1 node")

    def test_the_examples_work_together(self):
        jobs = self.prefix / "share/fabricvet/jobs"
        self.succeed("simulate", jobs / "cluster-healthy.yaml", "--criteria", jobs / "criteria-hgx-h100.yaml")

    def test_the_man_page_has_every_command_and_option(self):
        self.need("man")
        page = self.prefix / "share/man/man1/fabricvet.1"
        result = execute(["man", "--warnings", "-l", page], env={"MANWIDTH": "200", "LC_ALL": "C"})
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        sections = dict(re.findall(r"(?m)^   (\w+)\n((?:(?:    .*)?\n)+)", result.stdout))
        expected = options_by_command()
        self.assertEqual(set(sections), set(expected))
        for command, text in sections.items():
            tags = " ".join(re.findall(r"(?m)^ {7}((?:-\w, )?--[\w-]+)", text))
            self.assertEqual(set(tags.replace(",", "").split()), expected[command], command)

    def test_completes_every_command_and_option(self):
        expected = options_by_command()
        self.assertLessEqual({"-o", "--output", "--suite", "--node-pairs"}, expected["run"])
        self.assertEqual(self.offered(""), {*expected, "--help", "--version"})
        for command, options in expected.items():
            self.assertEqual(self.offered(command, "-"), options, command)

    def test_completes_values_and_leaves_file_names_to_bash(self):
        for words, expected in {
            ("run", "--suite", "q"): {"quick"},
            ("run", "--backend", "=", "c"): {"cuda", "cpu"},
            ("run", "--backend", "="): {"auto", "cuda", "cpu"},
            ("run", "--tests", "host,p"): {"host,p2p"},
            ("run", "--op", "all_"): {"all_reduce", "all_gather"},
            ("run", "--force", "--dry"): {"--dry-run"},
            ("check", "a.h5", "--format", "j"): {"json", "junit"},
            ("run", "-o", ""): set(),
            ("check", ""): set(),
            ("nonsense", "-"): set(),
        }.items():
            self.assertEqual(self.offered(*words), expected, words)


if __name__ == "__main__":
    runner.main()
