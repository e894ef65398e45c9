"""Two independent parts of a command, side by side where that pays."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future

from commintent_spark.engine.capabilities import Engine
from commintent_spark.engine.progress import ABANDONED, log


def both[First, Second](
    engine: Engine, first: Callable[[], First], second: Callable[[], Second]
) -> tuple[First, Second]:
    """Their results. The log reads as if they had run in turn."""
    if not engine.runs_jobs_side_by_side:
        return first(), second()
    # Each then fills the cores that the other's lone tasks leave idle.
    result: Future[Second] = Future()
    held: list[logging.LogRecord] = []
    first_is_done, changing = threading.Event(), threading.Lock()

    def run_second() -> None:
        try:
            result.set_result(second())
        except BaseException as error:
            result.set_exception(error)

    def may_be_shown(record: logging.LogRecord) -> bool:
        if threading.current_thread() is not thread:
            return True
        with changing:
            if not first_is_done.is_set():
                held.append(record)
            return first_is_done.is_set()

    thread = threading.Thread(target=run_second, daemon=True)
    log.addFilter(may_be_shown)
    thread.start()
    try:
        own = first()
        with changing:
            for record in held:
                log.handle(record)
            first_is_done.set()
        return own, result.result()
    finally:
        # It must not go on writing in scratch space that is about to be freed.
        ABANDONED.add(thread)
        thread.join()
        log.removeFilter(may_be_shown)
