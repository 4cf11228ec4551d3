"""A spout or a bolt in Storm's multi-language protocol. Its arguments are the habits that it shows."""
import json
import os
import re
import sys
import time
from collections import deque
from pathlib import Path
from typing import Any

HABITS = set(sys.argv[1:])
waiting: deque[Any] = deque()


def read() -> Any:
    lines = []
    while (line := sys.stdin.buffer.readline()) != b"end\n":
        if not line:
            sys.exit(2)
        lines.append(line)
    return json.loads(b"".join(lines))


def read_whole_writes() -> Any:
    while not waiting:
        *messages, rest = os.read(0, 1 << 16).split(b"\nend\n")
        if rest or not messages:
            sys.exit(f"a message came in parts: {rest[:40]!r}")
        waiting.extend(map(json.loads, messages))
    return waiting.popleft()


def command() -> Any:
    if "whole-writes" in HABITS:
        return read_whole_writes()
    message = waiting.popleft() if waiting else read()
    assert not isinstance(message, list), "task ids that were not asked for"
    return message


def send(name: str, /, **members: Any) -> None:
    text = json.dumps({"command": name, **members}, indent=1 if "noisy" in HABITS else None)
    print(text + "\nend\n", end="", flush=True)


def emit(values: list[Any], **members: Any) -> Any:
    if "asks" not in HABITS or "task" in members:
        return send("emit", tuple=values, **members, **({} if "task" in members else {"need_task_ids": False}))
    send("emit", tuple=values, **members)
    while not isinstance(message := read(), list):
        waiting.append(message)
    assert message and min(message) >= 1
    return message


def is_first_time() -> bool:
    marker = Path(os.environ["MARKER"])
    is_first = not marker.exists()
    marker.touch()
    return is_first


def misbehave(line: str) -> None:
    if "noisy" in HABITS:
        print("stray {text}\nend\nno line end", end="")
        print("x" * 2000, file=sys.stderr)
    if "slow" in HABITS:
        time.sleep(0.05)
    if line == "trouble" and "hangs" in HABITS and is_first_time():
        time.sleep(600)
    if line == "trouble" and "exits" in HABITS:
        sys.exit(0)


def process(message: Any, setup: Any) -> None:
    anchors, values = [message["id"]], message["tuple"]
    if "echoes" in HABITS:
        emit(values, anchors=anchors)
    elif "describes" in HABITS:
        ids = emit([setup["conf"], setup["context"]], anchors=anchors)
        emit([ids, message["comp"]], stream="aimed", task=setup["conf"]["target"])
        send("metrics", name="seen", params=7)
        send("log", msg="a warning", level=3)
        send("error", msg="an error")
    else:
        misbehave(values[0])
        if values[0] == "trouble" and "fails" in HABITS and ("MARKER" not in os.environ or is_first_time()):
            return send("fail", id=message["id"])
        for word in re.findall(r"\S+", values[0], re.ASCII):
            emit([word], anchors=anchors)
    if "never-acks" not in HABITS:
        send("ack", id=message["id"])


def bolt(setup: Any) -> None:
    batch: list[Any] = []
    while message := command():
        if message["stream"] == "__heartbeat":
            send("sync")
        elif message["stream"] == "__tick":
            send("ack", id=message["id"])
            while batch:
                process(batch.pop(), setup)
        elif "batches" in HABITS:
            batch.append(message)
            if "acks-early" in HABITS:
                send("ack", id=message["id"])
        else:
            process(message, setup)


def spout() -> None:
    lines = ["one two", "trouble", "two"]
    unsent = deque(range(len(lines)))
    while message := command():
        if message["command"] == "next" and unsent:
            emit([lines[unsent[0]]], id={"line": unsent.popleft()})
        elif message["command"] == "next":
            send("end")
        elif message["command"] == "fail":
            emit([lines[message["id"]["line"]]], id=message["id"])
        elif message["command"] == "ack":
            send("log", msg=f"acked {message['id']['line']}")
        elif "ignores-activate" in HABITS:
            continue
        send("sync")


def main() -> None:
    setup = command()
    Path(setup["pidDir"], str(os.getpid())).touch()
    print(json.dumps({"pid": os.getpid()}) + "\nend", flush=True)
    spout() if "spout" in HABITS else bolt(setup)


if __name__ == "__main__":
    main()
