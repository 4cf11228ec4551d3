"""Peers that do not belong in the cluster, for its ports to turn away."""

import contextlib
import ctypes
import random
from collections.abc import Iterator, Mapping
from pathlib import Path

from host import Host

# From zmq.h.
_PUSH, _PAIR = 8, 0
_LINGER, _RECEIVE_TIMEOUT, _PUBLIC_KEY, _SECRET_KEY, _SERVER_KEY = 17, 27, 48, 49, 50
_HANDSHAKE_SUCCEEDED, _HANDSHAKE_FAILED = 0x1000, 0x0800 | 0x2000 | 0x4000

_ZMQ = ctypes.CDLL("libzmq.so.5")
_ZMQ.zmq_ctx_new.restype = _ZMQ.zmq_socket.restype = ctypes.c_void_p

Credentials = Mapping[int, bytes]


def credentials(own_key_file: Path, servers_key_file: Path) -> Credentials:
    """Those of a peer that has a key, and knows the public half of the server's."""
    own, servers = (file.read_bytes().split()[1] for file in (own_key_file, servers_key_file))
    return {_SECRET_KEY: own, _PUBLIC_KEY: _public_half(own), _SERVER_KEY: _public_half(servers)}


def may_send_tuples(source: Host, address: str, port: int, keys: Credentials) -> bool:
    """Connects to a worker as another does. No message passes unless the handshake succeeds."""
    with source.inside(), contextlib.ExitStack() as cleanup:  # ZeroMQ's threads inherit the host.
        context = ctypes.c_void_p(_ZMQ.zmq_ctx_new())
        cleanup.callback(_ZMQ.zmq_ctx_term, context)
        sender, events = (ctypes.c_void_p(_ZMQ.zmq_socket(context, kind)) for kind in (_PUSH, _PAIR))
        for socket, option, number in ((events, _RECEIVE_TIMEOUT, 60_000), (sender, _LINGER, 0)):
            cleanup.callback(_ZMQ.zmq_close, socket)
            assert _ZMQ.zmq_setsockopt(socket, option, ctypes.byref(ctypes.c_int(number)), ctypes.c_size_t(4)) == 0
        for option, key in keys.items():
            assert _ZMQ.zmq_setsockopt(sender, option, key, ctypes.c_size_t(len(key) + 1)) == 0
        _ZMQ.zmq_socket_monitor(sender, b"inproc://events", _HANDSHAKE_SUCCEEDED | _HANDSHAKE_FAILED)
        cleanup.callback(_ZMQ.zmq_socket_monitor, sender, None, 0)
        _ZMQ.zmq_connect(events, b"inproc://events")
        _ZMQ.zmq_connect(sender, f"tcp://{address}:{port}".encode())
        event = ctypes.c_uint16()
        assert _ZMQ.zmq_recv(events, ctypes.byref(event), ctypes.c_size_t(2), 0) > 0, "no handshake took place"
    return event.value == _HANDSHAKE_SUCCEEDED


def garbage(seed: int) -> Iterator[bytes]:
    """Noise, alone and after the openings of the protocols that our ports speak."""
    chance = random.Random(seed)
    signature = b"\xff" + bytes(8) + b"\x7f"
    curve, plain = (signature + b"\3\1" + name.ljust(52, b"\0") for name in (b"CURVE", b"NULL"))
    for opening in (b"", signature, signature + b"\1\x08", plain, curve, curve + b"\4\xc8\5HELLO\1\0",
                    curve + b"\6" + (1 << 62).to_bytes(8), b"GET / HTTP/1.1\r\n",
                    b"POST /api/topologies HTTP/1.1\r\nContent-Length: 99999999999999999999\r\n\r\n"):
        for size in (0, 7, 300, 200_000):
            yield opening + chance.randbytes(size)


def _public_half(secret: bytes) -> bytes:
    public = ctypes.create_string_buffer(41)
    assert _ZMQ.zmq_curve_public(public, secret) == 0
    return public.value
