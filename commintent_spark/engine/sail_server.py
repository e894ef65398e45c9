"""The embedded engine's process. It serves once a line comes on its standard input, and ends when that closes.

Sail has no authentication, and listens only on TCP. So its port is open just long enough for one connection, which
is made from here, on a socket that the parent holds too.
"""

import gc
import os
import secrets
import select
import signal
import socket
import stat
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from pysail.spark import SparkConnectServer

_SECONDS_TO_ACCEPT = 30


def serve(ours: socket.socket, unreachable: socket.socket) -> SparkConnectServer:
    """Connect ``ours``, then put the listener ``unreachable`` in the place of Sail's. Exits if anyone else got in."""
    # Linux answers on all of 127/8, so the address cannot be guessed beforehand.
    host = ".".join(str(part) for part in (127, *(1 + secrets.randbelow(254) for _ in range(3))))
    server = SparkConnectServer(host if sys.platform == "linux" else "127.0.0.1")
    server.start()
    address = server.listening_address
    ours.connect(address)
    # Closing the port would drop a connection that is still waiting.
    deadline = time.monotonic() + _SECONDS_TO_ACCEPT
    while len(peers := dict(_sockets_at(address))) < 2 and time.monotonic() < deadline:
        pass
    for descriptor, peer in peers.items():
        if peer is None:
            os.dup2(unreachable.fileno(), descriptor, inheritable=False)
    # Twice, since Sail may have been in the middle of taking one.
    for pause in (0, 0.005):
        time.sleep(pause)
        if [peer for _, peer in _sockets_at(address)] != [ours.getsockname()]:
            os._exit(os.EX_NOPERM)
    return server


def _sockets_at(address: object) -> Iterator[tuple[int, object]]:
    """Each descriptor of this process that is bound there, and its peer. A listener's is None."""
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                found = socket.socket(fileno=descriptor)
                try:
                    if found.getsockname() == address:
                        yield descriptor, _peer_of(found)
                finally:
                    found.detach()


def _peer_of(found: socket.socket) -> object:
    with suppress(OSError):
        return found.getpeername()
    return None


def _prepare_for_threads() -> None:
    """Every task is a thread of this interpreter."""
    # Imports make many objects that never die.
    gc.set_threshold(50_000)
    # Python locks each module alone, so two threads that import parts of one package can each find it half made.
    machinery, one_at_a_time = sys.modules["importlib._bootstrap"], threading.RLock()
    find_and_load = machinery._find_and_load

    def in_turn(*arguments: object) -> object:
        with one_at_a_time:
            return find_and_load(*arguments)

    machinery._find_and_load = in_turn  # type: ignore[attr-defined]


def _is_wanted(libraries: list[str]) -> bool:
    """Until that is known, time is spent on imports."""
    for library in libraries:
        if select.select([0], [], [], 0)[0]:
            break
        import_module(library)
    return bool(os.read(0, 1))


if __name__ == "__main__":
    ready = os.dup(1)
    os.dup2(2, 1)
    _prepare_for_threads()
    if _is_wanted(sys.argv[3:]):
        running = serve(*(socket.socket(fileno=int(word)) for word in sys.argv[1:3]))
        os.write(ready, b"\n")
        sys.stdin.read()
    # A task may still be running, and nobody is left to want its result.
    os.killpg(os.getpid(), signal.SIGKILL)
