"""Running the command, with its time and memory."""

import sys
import time
from contextlib import suppress

import psutil

COMMAND = [sys.executable, "-m", "commintent_spark"]


def measure(arguments: list) -> tuple[float, float]:
    """Seconds, and the peak in GB of the resident memory summed over the process tree."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([*COMMAND, *map(str, arguments), "--quiet"])
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"commintent {arguments[0]} failed")
    return time.perf_counter() - started, peak / 1e9
