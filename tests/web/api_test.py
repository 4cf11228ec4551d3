"""The HTTP API, its guards, and the commands that look into a topology."""

import json
import re
import shutil
import socket
import subprocess
import unittest
from typing import Any
from urllib.parse import urlsplit

from served import ServedTest, wait_for


class Access(ServedTest):
    def test_every_route_but_health_needs_a_token_and_the_read_only_one_changes_nothing(self) -> None:
        self.assertEqual(self.ask("GET", "/healthz", token=""), (200, b"ok\n"))
        self.assertEqual(self.ask("HEAD", "/healthz", token=""), (200, b""))
        self.assertEqual(self.ask("GET", "/healthz", None, "", **{"Transfer-Encoding": "chunked"})[0], 413)
        readable = []
        paths: dict[str, dict[str, object]] = {"/": {"get": {}}, **self.api("GET", "openapi.json")["paths"]}
        for path, operations in paths.items():
            for method in map(str.upper, operations):
                target = re.sub(r"\{\w+\}", "none", path)
                for token in ("", "wrong") if path != "/healthz" else ():
                    self.assertEqual(self.ask(method, target, token=token)[0], 401, path)
                if self.ask(method, target, token="read_only_token")[0] != 403:
                    readable.append(f"{method} {path}")
        self.assertEqual(readable, ["GET /", "GET /healthz", "GET /metrics", "GET /api/openapi.json", "GET /api/slaves",
                                    "GET /api/topologies", "GET /api/topologies/{topology}"])
        self.assertEqual(self.ask("GET", f"/api/slaves?token={self.access['token']}", token="")[0], 401)

    def test_other_hosts_and_origins_are_refused(self) -> None:
        self.assertEqual(self.ask("GET", "/api/slaves", Host="elsewhere.example")[0], 403)
        self.assertEqual(self.ask("GET", "/api/slaves", Origin="http://elsewhere.example")[0], 403)
        self.assertEqual(self.ask("GET", "/api/slaves", Origin="http://127.0.0.1:1")[0], 403)
        self.assertEqual(self.ask("GET", "/api/slaves", Host="localhost:80", Origin="http://localhost:80")[0], 200)

    def test_bad_requests_are_refused_and_slow_ones_hold_up_nobody(self) -> None:
        address = urlsplit(self.access["url"])
        slow = [self.enterContext(socket.create_connection(("127.0.0.1", address.port or 0), 60)) for _ in range(300)]
        slow[-1].sendall(b"GET /healthz HTTP/1.1\r\nHo")
        self.assertEqual(self.ask("GET", "/api/slaves", Filler="x" * 20000)[0], 431)
        self.assertEqual(self.ask("PUT", "/api/cache/big", b"x" * (2 << 20))[0], 413)
        self.assertEqual(self.ask("GET", "/api/%zz")[0], 400)
        self.assertEqual(self.ask("GET", "/api/slaves?colour=red")[0], 400)
        self.assertEqual(self.ask("DELETE", "/api/slaves")[0], 405)
        self.assertEqual(self.ask("GET", "/api/topologies/none")[0], 404)
        self.assertEqual(self.ask("POST", "/api/topologies", b"no submission")[0], 400)
        for body in (b"[" * 100000, b'{"count": -1}', b'{"count": "2"}', b"{}"):
            self.assertEqual(self.ask("POST", "/api/topologies/none/rescale", body)[0], 400)
        self.assertEqual(len(self.api("GET", "slaves")), 2)
        self.assertEqual(slow[-1].recv(1), b"")


class Operating(ServedTest):
    def test_a_topologys_whole_life(self) -> None:
        (self.home / "text").write_text("a b a\n" * 20000)

        def prepared(version: str, rate: str, *flags: str) -> bytes:
            self.command("operated", "--version", version, "--input", self.home / "text", "--output", self.home / "out",
                         "--rate", rate, "--save-request", self.home / "request", *flags)
            return (self.home / "request").read_bytes()

        def change(action: str, body: bytes | None = None) -> Any:
            self.api("POST", f"topologies/words/{action}", body)
            return self.await_status("words", lambda status: status["change"]["done"])

        self.api("POST", "topologies", prepared("first", "100"))
        for action, state in (("pause", "paused"), ("resume", "running")):
            self.api("POST", f"topologies/words/{action}")
            self.await_status("words", lambda status: status["state"] == state)
        self.assertEqual(change("rescale", b'{"count": 3}')["units"][2]["tasks"], 3)
        self.assertEqual(len(change("rebalance?slaves=1")["workers"]), 1)
        self.assertIn("cannot start", change("upgrade", prepared("broken", "100"))["change"]["error"])
        self.await_status("words", lambda status: self.ask("POST", "/api/topologies/words/stop")[0] == 200)
        self.await_status("words", lambda status: status["has_savepoint"])
        (self.home / "saved" / "pieces").mkdir(parents=True)
        for name in self.api("GET", "topologies/words/savepoint"):
            (self.home / "saved" / name).write_bytes(self.ask("GET", f"/api/topologies/words/savepoint?file={name}")[1])
        self.assertFalse(self.api("POST", "topologies/words/kill")["has_savepoint"])
        self.api("POST", "topologies", prepared("second", "0", "--from-savepoint", str(self.home / "saved")))
        self.await_status("words", lambda status: status["state"] == "finished")
        rows = sorted(line for part in (self.home / "out").glob("part-*") for line in part.read_text().splitlines())
        self.assertEqual(rows, ["a\t40000", "b\t20000"])
        self.assertEqual(self.ask("GET", "/api/topologies/words/late")[0], 204)

    def test_cache_calls_and_draining(self) -> None:
        self.api("PUT", "cache/a%2Fb", b"\xff")
        self.assertEqual(self.ask("GET", "/api/cache/a%2Fb"), (200, b"\xff"))
        self.assertEqual(self.ask("PUT", "/api/cache/a%2Fb?if-absent", b"other")[0], 409)
        self.api("DELETE", "cache/a%2Fb?if=%FF")
        self.assertEqual(self.ask("GET", "/api/cache/a%2Fb")[0], 404)
        slave = self.api("GET", "slaves")[0]["id"]
        self.assertEqual([each["draining"] for each in self.api("POST", f"slaves/{slave}/drain")], [True, False])
        (self.home / "echo.yaml").write_text("""
            units:
              calls: {type: request-input, options: {function: echo}}
              same: {type: select, options: {fields: [request, arguments], rename: {arguments: result}}}
              replies: {type: reply-output}
            streams: [{from: calls, to: same, grouping: shuffle}, {from: same, to: replies, grouping: shuffle}]""")
        self.command("millrace", "submit", self.home / "echo.yaml", "--detach")
        wait_for("an answer", lambda: self.ask("POST", "/api/calls/echo", b"hello") == (200, b"hello"))


class Diagnosing(ServedTest):
    def test_status_names_the_bottleneck_and_the_hot_key_and_tap_and_logs_look_inside(self) -> None:
        self.command("operated", "--detach")
        status = self.await_status("clicks", lambda status: status["bottleneck"] and status["units"][1]["hot_keys"])
        self.assertEqual(status["bottleneck"], "enrich")
        self.assertAlmostEqual(status["units"][1]["hot_keys"][0]["share"], 0.8, delta=0.15)
        for command in ("status", "top"):
            self.assertRegex(self.command("millrace", command, "clicks"),
                             "(?s)The bottleneck is 'enrich'.*hot key \"/home\".*RATE/S +BUSY +BLOCKED")
        for unit in ("enrich", "archive"):
            tapped = self.command("millrace", "tap", "clicks", unit, "--json", "--limit", "3").splitlines()
            self.assertEqual([list(json.loads(line)["tuple"]) for line in tapped], [["page", "number"]] * 3)
        wait_for("a report", lambda: "report /home" in self.command("millrace", "logs", "clicks", "--unit", "report"))
        lines = map(json.loads, self.command("millrace", "logs", "clicks", "--unit", "enrich", "--json").splitlines())
        self.assertEqual(sorted(line["text"].split("] ")[-1] for line in lines),
                         ["enrich has started"] * 2 + ["printed by enrich"] * 2)

    def test_odd_text_stays_text_and_secrets_are_masked(self) -> None:
        self.command("operated", "--detach", "--shape", "odd")
        self.await_status("odd", lambda status: status["state"] == "running" and status["units"][1]["hot_keys"])
        for arguments in (["status", "odd"], ["top"], ["tap", "odd", "clicks"], ["status", "odd", "--json"]):
            self.assertNotIn("\x1b", self.command("millrace", *arguments))
        details = self.api("GET", "topologies/odd?details")
        self.assertEqual(details["config"], {"api.token": "***", "database": "***", "region": "north"})
        self.assertIn("stack:", details["failures"][0]["message"])
        self.assertIn("tuple from", details["failures"][0]["message"])
        self.assertNotRegex(self.ask("GET", "/api/topologies/odd?details", token="read_only_token")[1],
                            b'tuple from|hot key|"share"')
        schemas = self.api("GET", "openapi.json")["components"]["schemas"]
        self.assertEqual(set(details), set(schemas["Topology"]["properties"]))
        self.assertEqual(set(details["units"][0]), set(schemas["Unit"]["properties"]))

        metrics = self.ask("GET", "/metrics", token="read_only_token")[1]
        self.assertIn(rb'millrace_own_total{topology="odd",unit="enrich",name="odd \"name\" \\"}', metrics)
        self.assertTrue(shutil.which("promtool"), "promtool is missing; scripts/test fetches it")
        checked = subprocess.run(["promtool", "check", "metrics"], input=metrics, capture_output=True)
        self.assertEqual(checked.returncode, 0, checked.stderr)


if __name__ == "__main__":
    unittest.main()
