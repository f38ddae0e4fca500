"""The manual's tables name exactly what the program has, and its links lead somewhere."""

import re
from collections.abc import Iterable
from pathlib import Path

from support import runner
from support.case import ProgramTest
from support.launch import CHECKOUT, transcript
from support.results import export

DOCS = CHECKOUT / "docs"
PAGES = (CHECKOUT / "README.md", *sorted(DOCS.glob("*.md")))
RESULTS = CHECKOUT / "tests/data/results-v1.h5"

# The judge words a slow part as "slow-" and its kind, but never blames a cable for a speed.
NEVER_RAISED = {"slow-cable"}

# For each heading of criteria.md, criteria with an unknown key in that place.
UNKNOWN_KEYS = {
    "Criteria": "zzz: 1",
    "expect": "expect: {zzz: 1}",
    "limits": "limits: [{zzz: 1}]",
    "tolerance": "tolerance: {zzz: 1}",
    "groups": "groups: [{zzz: 1}]",
    "waivers": "waivers: [{zzz: 1}]",
}


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def sections(page: Path) -> dict[str, str]:
    """The text under each heading, up to the next one of any level."""
    pieces = re.split(r"^#+ (.*)\n", prose(page), flags=re.MULTILINE)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def table_rows(text: str) -> list[list[str]]:
    """The cells of the rows below the tables' headings."""
    bodies = re.findall(r"^\|[-|]+\n((?:\|.*\n)+)", text, re.MULTILINE)
    return [row.split("|")[1:-1] for body in bodies for row in body.splitlines()]


def quoted(cell: str) -> set[str]:
    return set(re.findall(r"`([^`]+)`", cell))


def first_column(text: str) -> set[str]:
    return {name for row in table_rows(text) for name in quoted(row[0])}


def codes_in_source() -> set[str]:
    """Those that a rule spells out. Criteria cannot name the ones that are only ever information."""
    text = "\n".join(path.read_text() for path in (CHECKOUT / "analysis").rglob("*.cpp"))
    return set(re.findall(r'(?:\.code = |Severity::\w+,\s+)"([a-z][a-z0-9-]*)"', text))


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in sections(page)}


def leads_somewhere(link: str, page: Path) -> bool:
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


class Manual(ProgramTest):
    def assert_documented(self, documented: Iterable[str], real: Iterable[str]) -> None:
        missing, stale = sorted(set(real) - set(documented)), sorted(set(documented) - set(real))
        self.assertFalse(missing or stale, f"missing from the manual: {missing}; only in the manual: {stale}")

    def choices(self, criteria: str) -> set[str]:
        """What the program offers in place of the unknown word in these criteria."""
        path = self.folder / "criteria.yaml"
        path.write_text(criteria + "\n")
        result = self.start("check", RESULTS, "--criteria", path)
        offer = re.search(r"'zzz'.*: ([\w-]+(?:, [\w-]+)+)\.$", " ".join(result.stderr.split()))
        assert offer, transcript(result)
        return set(offer[1].split(", "))

    def test_findings(self):
        codes = self.choices("waivers: [{code: zzz, reason: r}]") | codes_in_source()
        self.assert_documented(first_column(prose(DOCS / "findings.md")), codes - NEVER_RAISED)

    def test_commands_and_their_options(self):
        page = sections(DOCS / "commands.md")
        documented = {row[0].strip(" `").split()[0]: quoted(row[2]) for row in table_rows(page["Commands"])}
        commands = re.findall(r"^  ([a-z]+)  +[A-Z]", self.succeed("--help").stdout, re.MULTILINE)
        self.assert_documented(documented, commands)
        documented["run"] = first_column(page["Options of `run`"])
        for command in commands:
            with self.subTest(command):
                usage = self.succeed(command, "--help").stdout
                options = set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", usage, re.MULTILINE))
                self.assert_documented(documented[command] | {"--help"}, options)

    def test_criteria_keys(self):
        page = sections(DOCS / "criteria.md")
        columns = set(export(RESULTS)[0])
        for heading, criteria in UNKNOWN_KEYS.items():
            with self.subTest(heading):
                keys = self.choices(criteria) - (columns if heading == "limits" else set())
                self.assert_documented(first_column(page[heading]), keys)

    def test_csv_columns(self):
        self.assert_documented(first_column(sections(DOCS / "results.md")["Measurement columns"]), export(RESULTS)[0])

    def test_links(self):
        links = [(page, link) for page in PAGES for link in re.findall(r'(?:\]\(|src=")([^)"]+)', prose(page))]
        self.assertGreater(len(links), 50, "the links were not found")
        broken = [
            f"{page.name}: {link}" for page, link in links if "://" not in link and not leads_somewhere(link, page)
        ]
        self.assertEqual(broken, [])


if __name__ == "__main__":
    runner.main()
