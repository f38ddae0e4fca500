"""Runs clang-tidy on the C++ units of a Ninja build, leaving out those unchanged since they were last clean."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CONFIG = Path(__file__).resolve().parent.parent / ".clang-tidy"


@dataclass(frozen=True)
class Unit:
    build: Path
    source: str
    object_file: str

    @property
    def stamp(self) -> Path:
        """Dated when the last clean check began."""
        return self.build / f"{self.object_file}.tidy"

    def is_known_clean(self) -> bool:
        # The object file stands for the flags. Its inputs are looked at too, since it may not have been rebuilt yet.
        listing = subprocess.check_output(["ninja", "-C", self.build, "-t", "deps", self.object_file], text=True)
        inputs = [self.build / line.strip() for line in listing.splitlines() if line.startswith(" ")]
        try:
            built = (self.build / self.object_file).stat().st_mtime
            is_current = bool(inputs) and all(path.stat().st_mtime <= built for path in inputs)
            return is_current and max(built, CONFIG.stat().st_mtime) < self.stamp.stat().st_mtime
        except FileNotFoundError:
            return False

    def check(self) -> bool:
        began = time.time()
        # Compiler warnings are the build's business, and clang's are not the same as g++'s.
        command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", f"-p={self.build}", "--extra-arg=-w"]
        result = subprocess.run([*command, self.source], capture_output=True, text=True, check=False)
        print(f"{time.time() - began:4.0f} s  {os.path.relpath(self.source, self.build)}", flush=True)
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
            return False
        self.stamp.parent.mkdir(parents=True, exist_ok=True)
        self.stamp.touch()
        os.utime(self.stamp, (began, began))
        return True


def units_of(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        is_embedded_text = entry["file"].endswith(".cpp") and Path(entry["file"]).is_relative_to(build)
        if entry["file"].endswith((".cpp", ".cxx")) and not is_embedded_text:
            words = shlex.split(entry["command"])
            units.append(Unit(build, entry["file"], words[words.index("-o") + 1]))
    return units


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    parser.add_argument("--only", default="", metavar="TEXT", help="check the units whose path holds this text")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()

    units = [unit for unit in units_of(options.build.resolve()) if options.only in unit.source]
    if not units:
        parser.error("there is no C++ unit to check")
    changed = [unit for unit in units if not unit.is_known_clean()]
    with ThreadPoolExecutor(options.jobs) as pool:
        failures = list(pool.map(Unit.check, changed)).count(False)
    print(f"{len(changed)} units checked, {failures} with findings, {len(units) - len(changed)} unchanged")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
