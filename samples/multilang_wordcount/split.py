"""A bolt that splits lines into words, speaking Storm's multi-language protocol with no library."""
import json
import os
import re
import sys
from typing import Any, Iterator


def messages() -> Iterator[Any]:
    text = b""
    for line in sys.stdin.buffer:
        if line == b"end\n":
            yield json.loads(text)
        text = b"" if line == b"end\n" else text + line


def send(*replies: dict[str, Any]) -> None:
    print("".join(json.dumps(reply) + "\nend\n" for reply in replies), end="", flush=True)


def main() -> None:
    incoming = messages()
    next(incoming)
    send({"pid": os.getpid()})
    for message in incoming:
        if message["stream"] == "__heartbeat":
            send({"command": "sync"})
        elif message["stream"] != "__tick":
            words = re.findall(r"\S+", message["tuple"][0], re.ASCII)
            emit: dict[str, Any] = {"command": "emit", "anchors": [message["id"]], "need_task_ids": False}
            send(*({**emit, "tuple": [word]} for word in words), {"command": "ack", "id": message["id"]})


if __name__ == "__main__":
    main()
