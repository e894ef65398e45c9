"""The ``commintent`` command. Heavy imports wait until the arguments are known to be good."""

import atexit
import gc
import io
import logging
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from commintent_spark.cli.arguments import parse
from commintent_spark.errors import UserError


class _EngineFirst(logging.StreamHandler):
    """The engine is chosen by the size of the input, so what is said of the input waits until it has been named."""

    def __init__(self, is_holding: bool) -> None:
        super().__init__()
        self._held: list[logging.LogRecord] | None = [] if is_holding else None

    def emit(self, record: logging.LogRecord) -> None:
        if self._held is None or hasattr(record, "goes_first"):
            super().emit(record)
            self.let_go()
        else:
            self._held.append(record)

    def let_go(self) -> None:
        held, self._held = self._held or [], None
        for record in held:
            self.emit(record)


def main(arguments: Sequence[str] | None = None, is_the_program: bool = False) -> int:
    """Run a command. Returns 0, or 2 after a mistake of the user's, or 1 if storage or the engine fails."""
    args = parse(arguments)
    log, handler = (
        logging.getLogger("commintent"),
        _EngineFirst(is_holding=not args.quiet and args.is_a_job),
    )
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.WARNING if args.quiet else logging.INFO)
    try:
        if is_the_program and args.is_a_job:
            from commintent_spark.engine.sail_process import start_early

            start_early(will_learn=not args.action.startswith("archives."))
        module, _, function = args.action.partition(".")
        getattr(import_module(f"commintent_spark.cli.{module}"), function)(args)
    except (UserError, OSError) as error:
        handler.let_go()
        print(f"commintent: {error}", file=sys.stderr)
        return 2 if isinstance(error, UserError | PermissionError | FileNotFoundError) else 1
    except KeyboardInterrupt:
        print("commintent: stopped.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
    return 0


def run(*leading: str) -> None:
    """The entry point of the command and, with a command's name, of a job script."""
    # Imports make many objects that never die, and collecting among them takes a tenth of a small job.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # So that a scheduler's stop request cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Without a handler, Py4J logs a stack trace for each call that a signal interrupts.
    logging.getLogger().addHandler(logging.NullHandler())
    # It is about parts of PySpark that no command uses.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if status := main([*leading, *sys.argv[1:]], is_the_program=True):
        sys.exit(status)
