"""Headless Chromium, through WebDriver."""

import base64
import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from served import request, wait_for

TAB, ENTER, ESCAPE, RIGHT, UP = "\ue004", "\ue007", "\ue00c", "\ue014", "\ue013"


class Browser:
    def __init__(self, driver: str, profile: Path) -> None:
        self._driver = driver
        self._session = "/session"
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1400,1240",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--user-data-dir={profile}"]
        options = {"binary": shutil.which("chromium"), "args": flags + (["--no-sandbox"] if os.geteuid() == 0 else [])}
        wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "SEVERE"}}
        self._session += "/" + self.send("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]

    def send(self, path: str, body: Any = None, method: str = "POST") -> Any:
        data = None if body is None else json.dumps(body).encode()
        status, answer = request(self._driver, method, self._session + path, data)
        assert status == 200, answer
        return json.loads(answer)["value"]

    def open(self, url: str) -> None:
        self.send("/url", {"url": url})

    def evaluate(self, expression: str) -> Any:
        return self.send("/execute/sync", {"script": f"return {expression}", "args": []})

    def await_text(self, text: str, within: str = "body") -> None:
        wait_for(f"'{text}' in {within}", lambda: text in self.evaluate(
            f"[...document.querySelectorAll({json.dumps(within)})].map(each => each.textContent).join()"))

    def click(self, label: str, within: str = "") -> None:
        query = {"using": "xpath", "value": f"{within}//*[self::a or self::button][starts-with(., '{label}')]"}
        found = wait_for(label, lambda: self.send("/elements", query))
        self.send(f"/element/{next(iter(found[0].values()))}/click", {})

    def press(self, keys: str) -> None:
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send("/actions", {"actions": [{"type": "key", "id": "keys", "actions": strokes}]})

    def problems(self) -> list[str]:
        """Errors of scripts and of the content policy. A request that was refused is none."""
        return [entry["message"] for entry in self.send("/se/log", {"type": "browser"}) if entry["source"] != "network"]

    def photograph(self, name: str) -> None:
        """Only if $MILLRACE_SCREENSHOTS names a directory."""
        if directory := os.environ.get("MILLRACE_SCREENSHOTS"):
            Path(directory, f"{name}.png").write_bytes(base64.b64decode(self.send("/screenshot", method="GET")))


@contextlib.contextmanager
def running_browser() -> Iterator[Browser]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        log = Path(directory, "log")
        with log.open("w") as out, subprocess.Popen(["chromedriver", "--port=0"], stdout=out, stderr=out) as driver:
            try:
                port = wait_for("the driver", lambda: re.findall(r"successfully on port (\d+)\.", log.read_text()))[0]
                browser = Browser(f"http://127.0.0.1:{port}", Path(directory, "profile"))
                try:
                    yield browser
                finally:
                    browser.send("", method="DELETE")
            finally:
                driver.terminate()
