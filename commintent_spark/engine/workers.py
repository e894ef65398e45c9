"""More interpreters for the embedded engine, whose tasks are threads of one and so share a core for plain Python.

A task takes whichever interpreter is free, the engine's own among them. Another is started only once a task has had
to wait, and is offered only once it has its imports, so a small job never waits for one.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from queue import Empty, LifoQueue
from typing import IO, Any, cast

from pyspark import cloudpickle

from commintent_spark.engine.machine import local_cores
from commintent_spark.errors import EngineError

INTERPRETERS = min(local_cores(), 8)
"""No more, since each needs a few hundred megabytes."""
_SECONDS_OF_PATIENCE = 0.2

_Interpreter = Callable[[Callable[[], Any]], Any]


def on_any_interpreter[In, Out](udf: Callable[[Iterable[In]], Iterator[Out]], batches: Iterable[In]) -> Iterator[Out]:
    """Runs within a task. ``udf`` is called for each batch apart, and all its results for that are held at once."""
    running: deque[Future[list[Out]]] = deque()
    # One task may have most of the rows, so its own batches go side by side too.
    with ThreadPoolExecutor(INTERPRETERS) as threads:
        for batch in batches:
            running.append(threads.submit(_POOL.run, partial(_results, udf, batch)))
            if len(running) > INTERPRETERS:
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()


class Pool:
    def __init__(self, size: int) -> None:
        self._free: LifoQueue[_Interpreter] = LifoQueue()
        self._free.put(lambda work: work())
        self._unstarted = threading.Semaphore(size - 1)

    def run[Result](self, work: Callable[[], Result]) -> Result:
        try:
            interpreter = self._free.get(timeout=_SECONDS_OF_PATIENCE)
        except Empty:
            if self._unstarted.acquire(blocking=False):
                threading.Thread(target=self._add, daemon=True).start()
            interpreter = self._free.get()
        try:
            return interpreter(work)
        finally:
            if isinstance(interpreter, _Worker) and interpreter.has_ended:
                self._unstarted.release()
            else:
                self._free.put(interpreter)

    def _add(self) -> None:
        # Without it the job is only slower.
        with suppress(OSError, EngineError):
            worker = _Worker()
            worker(_import_libraries)
            self._free.put(worker)


class _Worker:
    """A process that ends when its standard input closes."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    @property
    def has_ended(self) -> bool:
        return self._process.returncode is not None

    def __call__(self, work: Callable[[], Any]) -> Any:
        requests, replies = cast(tuple[IO[bytes], IO[bytes]], (self._process.stdin, self._process.stdout))
        request = cloudpickle.dumps(work)
        try:
            pickle.dump(request, requests)
            requests.flush()
            result, error = pickle.load(replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._process.kill()
            raise EngineError(
                f"A process of the embedded engine ended with status {self._process.wait()}, as when memory runs out."
            ) from None
        if error:
            raise error
        return result


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # Imports make many objects that never die.
    gc.set_threshold(50_000)
    with suppress(EOFError):
        while True:
            pickle.dump(_outcome(pickle.load(sys.stdin.buffer)), replies)
            replies.flush()


def _outcome(request: bytes) -> tuple[Any, Exception | None]:
    try:
        return pickle.loads(request)(), None
    except Exception as error:
        return None, error


def _results[In, Out](udf: Callable[[Iterable[In]], Iterator[Out]], batch: In) -> list[Out]:
    return list(udf([batch]))


def _import_libraries() -> None:
    for library in ("pandas", "pyarrow.dataset", "scipy.sparse", "numba", "pyspark.sql"):
        import_module(library)


_POOL = Pool(INTERPRETERS)
