"""A private cluster, and requests to its HTTP API."""

import http.client
import json
import os
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

BIN = Path(os.environ.get("MILLRACE_BUILD", Path(__file__).resolve().parents[2] / "build")) / "bin"


def wait_for(what: str, look: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 90
    while not (found := look()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.1)
    return found


def request(url: str, method: str, path: str, body: bytes | None = None,
            headers: Mapping[str, str] | None = None) -> tuple[int, bytes]:
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=90)
    try:
        connection.request(method, path, body, dict(headers or {}))
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


class ServedTest(unittest.TestCase):
    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="millrace-test-")))
        self.environment = {**os.environ, "MILLRACE_HOME": str(self.home)}
        self.addCleanup(self.command, "millrace", "down")
        self.command("millrace", "up")
        self.access = json.loads(self.command("millrace", "ui", "--json"))

    def command(self, program: str, *arguments: str | Path) -> str:
        done = subprocess.run([BIN / program, *arguments], env=self.environment, capture_output=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.decode(errors="replace")

    def ask(self, method: str, path: str, body: bytes | None = None, token: str = "token",
            **headers: str) -> tuple[int, bytes]:
        login = {"Authorization": f"Bearer {self.access.get(token, token)}"} if token else {}
        return request(self.access["url"], method, path, body, {**login, **headers})

    def api(self, method: str, path: str, body: bytes | None = None) -> Any:
        status, answer = self.ask(method, f"/api/{path}", body)
        self.assertEqual(status, 200, answer)
        return json.loads(answer)

    def await_status(self, name: str, condition: Callable[[Any], object]) -> Any:
        def look() -> Any:
            status = self.api("GET", f"topologies/{name}")
            return status if condition(status) else None
        return wait_for(f"a status of {name}", look)
