"""The base of the tests that look at a page in headless Chromium."""

import json
import unittest
from typing import Any

from support.browser import Browser, find_chromium
from support.case import ProgramTest
from support.launch import Word

SLOW_NIC = "{part: nic, node: node0003, gpu: 5, factor: 0.5}"
SLOW_NVLINK = "{part: nvlink, node: node0006, gpu: 2, factor: 0.5}"
SLOW_UPLINK = "{part: uplink, leaf: leaf02, factor: 0.4}"
ALL_NVLINKS = "{part: nvlink, node: all, factor: 0.4}"


def first(selector: str) -> str:
    return f"document.querySelector({json.dumps(selector)})"


class PageTest(ProgramTest):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        chromium = find_chromium()
        if not chromium:
            raise unittest.SkipTest("chromium is not on PATH (jobs/setup.sh readers)")
        cls.browser = Browser(chromium)
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self) -> None:
        self.browser.await_frame()
        self.assertEqual(self.browser.problems, [])
        self.assertEqual(self.browser.requests[1:], [], "the page asked for more than itself")

    def show(self, *options: Word) -> None:
        self.succeed("report", self.output, *options)
        self.browser.open(self.output.with_suffix(".html"))

    def criteria(self, text: str) -> tuple[str, str]:
        (self.folder / "criteria.yaml").write_text(text)
        return "--criteria", "criteria.yaml"

    def findings(self) -> list[dict[str, Any]]:
        return list(json.loads(self.start("check", self.output, "--format", "json").stdout)["findings"])

    def each(self, selector: str, what: str = "e.textContent") -> list[Any]:
        return list(self.browser.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {what})"))

    def text(self, selector: str) -> str:
        return str(self.browser.evaluate(f"{first(selector)}.textContent"))

    def rows(self, selector: str) -> list[dict[str, str]]:
        """The rows of a table, each by the headings of its cells."""
        headings = self.each(f"{selector} th")
        rows = self.each(f"{selector} tbody tr", "[...e.cells].map(cell => cell.textContent)")
        return [dict(zip(headings, cells, strict=True)) for cells in rows]

    def nodes(self, state: str) -> list[str]:
        return self.each(f"#map [data-node].{state}", "e.dataset.node")

    def tips(self, selector: str) -> list[str]:
        return self.each(f"{selector} [data-tip]", "e.dataset.tip")

    def hover(self, selector: str) -> str:
        """The tooltip that the mouse brings up."""
        self.browser.point_at(first(selector))
        self.assertEqual(self.each("#tooltip", "e.checkVisibility()"), [True], selector)
        return self.text("#tooltip")

    def click(self, selector: str) -> None:
        self.browser.point_at(first(selector), click=True)

    def go(self, address: str) -> None:
        self.browser.evaluate(f"location.hash = {json.dumps(address)}")
        self.browser.await_frame()

    def find(self, text: str) -> list[str]:
        self.click("input#find")
        self.browser.evaluate(f"{first('input#find')}.select()")
        self.browser.call("Input.insertText", text=text)
        self.browser.await_frame()
        return self.nodes("found")

    def follow(self, number: int) -> str:
        """Clicks a finding of the first page, and returns the section in which its mark is then in sight."""
        self.click(f'#open a[href="#finding={number}"]')
        return self.marked_section()

    def marked_section(self) -> str:
        seen = "(box => box.bottom > 0 && box.top < innerHeight)(e.getBoundingClientRect())"
        sections = set(self.each(".marked", f"{seen} && e.closest('section').id")) - {False}
        self.assertEqual(len(sections), 1, f"marks are in sight in {sections}")
        return str(sections.pop())

    def ringed(self, section: str) -> list[str]:
        """The tips of the cells inside the marked ring of the section's first picture."""
        inside = (
            "[...e.ownerSVGElement.querySelectorAll('.ring.marked')].some(ring => {"
            " const [outer, inner] = [ring.getBBox(), e.getBBox()];"
            " return inner.x >= outer.x && inner.x + inner.width <= outer.x + outer.width"
            " && inner.y >= outer.y && inner.y + inner.height <= outer.y + outer.height; })"
        )
        cells = self.each(f"#{section} figure:first-of-type rect[data-tip]", f"{inside} && e.dataset.tip")
        return [tip for tip in cells if tip]
