"""Sail runs in a process of its own, so that its crash is only an error in ours. This starts and stops it."""

import atexit
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec

from commintent_spark.engine.claims import release_temporary_folder, temporary_folder
from commintent_spark.engine.machine import local_cores
from commintent_spark.engine.storage import Location
from commintent_spark.errors import EngineError

_ENVIRONMENT = {
    "RUST_LOG": "error",
    # A notebook may rest for days.
    "SAIL_SPARK__SESSION_TIMEOUT_SECS": str(10**8),
    # Tasks are threads of one process. As in Spark's workers, each keeps to one core unless it asks for more.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # With more than one thread, OpenBLAS's LU overflows the 2 MB stack that a task would get, and the process dies.
    "RUST_MIN_STACK": str(2**24),
    # glibc would give each array's pages back to the system, and fault them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "PYTHONFAULTHANDLER": "1",
}
# What tasks will need, soonest first. An import that has begun holds up the start.
_FOR_READING = ("pandas", "pyspark.worker", "pyarrow.dataset", "scipy.sparse")
_FOR_LEARNING = ("numba", "sklearn.decomposition", "implicit.cpu.als")
_WAITING: list["Server"] = []


class Server:
    """The process, and the one connection that it takes."""

    def __init__(self, libraries: tuple[str, ...] = ()) -> None:
        self._folder = temporary_folder(Location.of(tempfile.gettempdir()))
        os.mkdir(self._folder.path)
        self._log = self._folder / "engine.log"
        self.connection = socket.socket()
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with socket_folder() as folder:
            unreachable = socket.create_server(f"{folder}/none", family=socket.AF_UNIX)
        unreachable.setblocking(False)
        descriptors = (self.connection.fileno(), unreachable.fileno())
        own = {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            # What Sail spills holds text.
            "SAIL_RUNTIME__TEMPORARY_FILES__PATHS": json.dumps([self._folder.path]),
        }
        with unreachable, open(self._log.path, "wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "commintent_spark.engine.sail_server", *map(str, descriptors), *libraries],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                pass_fds=descriptors,
                env=os.environ | _ENVIRONMENT | own,
                # Ctrl-C is for us, and a notebook goes on after it.
                start_new_session=True,
            )
        self._is_killed = False
        atexit.register(self.stop)

    def serve(self) -> None:
        """Have it start Sail, and join ``connection`` to that."""
        with suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), b"\n")  # type: ignore[union-attr]
        if not self.process.stdout.read(1):  # type: ignore[union-attr]
            raise self.failure()

    def failure(self) -> EngineError:
        """Why the process ended. One that has only lost its connection is ended here."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self._kill()
        if (status := self.process.wait()) == os.EX_NOPERM:
            return EngineError("Another program connected to the embedded engine as it started, so it was stopped.")
        if status < 0:
            cause = signal.strsignal(-status) or f"signal {-status}"
            cause += ", as when memory runs out" * (status == -signal.SIGKILL)
        else:
            lines = self._log.read_text().strip().splitlines() if self._log.exists() else []
            cause = lines[-1] if lines else f"status {status}"
        return EngineError(
            f"The embedded engine stopped ({cause}). Earlier output is unchanged. "
            "Run again, or use classic Spark with --set engine.kind=spark."
        )

    def stop(self) -> None:
        atexit.unregister(self.stop)
        with self.process, self.connection:
            self._kill()
        release_temporary_folder(self._folder)

    def _kill(self) -> None:
        """With its workers. Their group's number is not given out again while one of them lives."""
        if not self._is_killed:
            self._is_killed = True
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)


def start_early(will_learn: bool) -> None:
    """Let the process import its libraries on a spare core while a command imports its own. It opens no port yet."""
    is_given_a_session = {"SPARK_REMOTE", "PYSPARK_GATEWAY_PORT", "DATABRICKS_RUNTIME_VERSION"} & os.environ.keys()
    if os.name == "posix" and local_cores() > 1 and find_spec("pysail") and not is_given_a_session:
        _WAITING.append(Server(_FOR_READING + _FOR_LEARNING * will_learn))


def take_server() -> Server:
    return _WAITING.pop() if _WAITING else Server()


def stop_unused() -> None:
    while _WAITING:
        _WAITING.pop().stop()


def socket_folder() -> tempfile.TemporaryDirectory[str]:
    """One that only this user can enter. A socket's path must be short, which TMPDIR need not be."""
    return tempfile.TemporaryDirectory(dir="/tmp" if os.access("/tmp", os.W_OK) else None)
