"""Drives headless Chromium through its DevTools pipe."""

import base64
import json
import os
import re
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1280,900",
)
PATIENCE_S = 60

Message = dict[str, Any]


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, PROGRAMS)), None)


class Browser:
    """One tab, cut off from the network. `problems` and `requests` are those of the page opened last."""

    def __init__(self, chromium: str) -> None:
        self.problems: list[str] = []
        self.requests: list[str] = []
        self._profile = tempfile.TemporaryDirectory(prefix="fabricvet-browser-", ignore_cleanup_errors=True)
        self._pending = bytearray()
        self._last_id = 0
        self._session: Message = {}
        self._loaded = False
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium reads commands from descriptor 3 and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        command = [*shell, chromium, *FLAGS, *as_root, f"--user-data-dir={self._profile.name}", "about:blank"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        self._commands, self._answers = self._process.stdin, self._process.stdout
        try:
            target = self.call("Target.createTarget", url="about:blank")
            self._session = self.call("Target.attachToTarget", flatten=True, **target)
            for domain in ("Page", "Runtime", "Log", "Network"):
                self.call(f"{domain}.enable")
            self.call("Network.setBlockedURLs", urls=["http://*", "https://*", "ws://*", "wss://*"])
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._process.terminate()
        try:
            self._process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._profile.cleanup()

    def _receive(self) -> Message:
        while (end := self._pending.find(0)) < 0:
            if not select.select([self._answers], [], [], PATIENCE_S)[0]:
                raise TimeoutError(f"Chromium said nothing for {PATIENCE_S} s")
            chunk = os.read(self._answers.fileno(), 1 << 20)
            if not chunk:
                raise RuntimeError("Chromium has ended")
            self._pending += chunk
        message: Message = json.loads(self._pending[:end])
        del self._pending[: end + 1]
        details = message.get("params", {})
        match message.get("method"):
            case "Page.loadEventFired":
                self._loaded = True
            case "Network.requestWillBeSent" if not details["request"]["url"].startswith("data:"):
                self.requests.append(details["request"]["url"])
            case "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded":
                self.problems.append(json.dumps(details))
        return message

    def call(self, method: str, **params: object) -> Message:
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": params, **self._session}
        self._commands.write(json.dumps(command).encode() + b"\0")
        self._commands.flush()
        while (message := self._receive()).get("id") != self._last_id:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return dict(message["result"])

    def evaluate(self, expression: str) -> Any:  # noqa: ANN401 (whatever the page gives)
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise AssertionError(f"{expression}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def await_frame(self) -> None:
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def open(self, report: Path, address: str = "") -> None:
        """Returns when the report is drawn."""
        self.problems, self.requests, self._loaded = [], [], False
        self.call("Page.navigate", url=report.as_uri() + address)
        while not self._loaded:
            self._receive()
        deadline = time.monotonic() + 10
        while self.evaluate("document.body?.dataset.ready") != "1":
            if self.problems or time.monotonic() > deadline:
                raise AssertionError(f"the report was not drawn: {self.problems}")
            time.sleep(0.02)
        self.await_frame()

    def point_at(self, element: str, click: bool = False) -> None:
        """Moves the mouse onto the element that this expression gives."""
        self.evaluate(f"{element}.scrollIntoView({{block: 'center', inline: 'center', behavior: 'instant'}})")
        self.await_frame()
        box = self.evaluate(f"{element}.getClientRects()[0].toJSON()")
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        for event in ("mousePressed", "mouseReleased") if click else ():
            self.call("Input.dispatchMouseEvent", type=event, button="left", clickCount=1, **place)
        self.await_frame()

    def press(self, key: str) -> None:
        """A key that types nothing: "Tab", "Enter", "ArrowRight"."""
        code = {"Tab": 9, "Enter": 13}.get(key, 0)
        for event in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=event, key=key, code=key, windowsVirtualKeyCode=code)
        self.await_frame()

    def count_pages(self, **paper: float) -> int:
        """When printed."""
        return len(re.findall(rb"/Type\s*/Page\b", base64.b64decode(self.call("Page.printToPDF", **paper)["data"])))
