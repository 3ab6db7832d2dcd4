"""Shows ssh a single key of the user's agent.

ssh offers every configured key in the agent's order, and no option takes one out of the
configuration. A server that knows another of them would take that one, with its restrictions.
"""

import base64
import contextlib
import functools
import hashlib
import io
import os
import socket
import tempfile
import threading

# From the agent's protocol. Every message is its length, then one of these bytes, then the rest.
_KEY_LIST = b"\x0c"


@functools.cache
def showing_only(agent: str, fingerprint: str) -> str:
    """The address of a relay to `agent`. It serves for as long as this process lives."""
    listener = socket.socket(socket.AF_UNIX)
    # The socket keeps no name but our descriptor's, so even a kill leaves no file behind.
    with tempfile.TemporaryDirectory() as folder:
        descriptor = os.open(folder, os.O_PATH)
        short = f"/proc/self/fd/{descriptor}/agent"  # A socket's path is limited to 107 bytes.
        listener.bind(short)
        os.chmod(short, 0o600)
        handle = os.open(short, os.O_PATH)
        os.close(descriptor)
    listener.listen()

    def serve() -> None:
        while True:
            arguments = listener.accept()[0], agent, fingerprint
            threading.Thread(target=_relay, args=arguments, daemon=True).start()

    threading.Thread(target=serve, daemon=True).start()
    return f"/proc/{os.getpid()}/fd/{handle}"


def _relay(client: socket.socket, address: str, fingerprint: str) -> None:
    with client, socket.socket(socket.AF_UNIX) as agent, contextlib.suppress(OSError):
        agent.connect(address)
        with client.makefile("rb") as requests, agent.makefile("rb") as answers:
            while request := _read(requests):
                agent.sendall(_framed(request))
                answer = _read(answers)
                if answer.startswith(_KEY_LIST):
                    answer = _with_only(answer, fingerprint)
                client.sendall(_framed(answer))


def _with_only(key_list: bytes, fingerprint: str) -> bytes:
    entries, kept = io.BytesIO(key_list[len(_KEY_LIST) + 4 :]), []
    while key := _read(entries):
        comment = _read(entries)
        digest = base64.b64encode(hashlib.sha256(key).digest()).decode().rstrip("=")
        if fingerprint == f"SHA256:{digest}":
            kept.append(_framed(key) + _framed(comment))
    return _KEY_LIST + len(kept).to_bytes(4) + b"".join(kept)


def _read(stream: io.BufferedIOBase) -> bytes:
    return stream.read(int.from_bytes(stream.read(4)))


def _framed(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data
