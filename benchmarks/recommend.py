"""Time ``commintent recommend`` from start to finish, with the peak memory of all its processes.

python benchmarks/recommend.py [INPUT ...] [--method M ...] [--set KEY=VALUE ...]

Without an INPUT it generates three communities: small, large, and one where a user wrote a fifth of the posts.
"""

import argparse
import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import COMMAND, measure

from commintent_spark.contacts import DEFAULT_METHOD, METHODS
from commintent_spark.evaluation import NOT_BASELINES

GENERATED = {
    "small": ["--posts", "5000", "--users", "300"],
    "large": ["--posts", "300000", "--users", "5000"],
    "lopsided": ["--posts", "300000", "--users", "5000", "--busiest-share", "0.17"],
}


def longest_and_median_task(events: Path) -> tuple[float, float]:
    """The longest task of all, and the median task of the stage that takes longest, in seconds."""
    stages = defaultdict(list)
    for file in events.rglob("events_*"):
        for event in map(json.loads, file.read_text().splitlines()):
            if event["Event"] == "SparkListenerTaskEnd":
                task = event["Task Info"]
                stages[event["Stage ID"]].append((task["Finish Time"] - task["Launch Time"]) / 1000)
    busiest = sorted(max(stages.values(), key=sum))
    return max(map(max, stages.values())), busiest[len(busiest) // 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("inputs", nargs="*", type=Path)
    parser.add_argument("--method", action="append", choices=[*METHODS, "baselines"])
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--tasks", action="store_true", help="also time Spark's tasks, through its event log")
    args = parser.parse_args()
    methods = args.method or [DEFAULT_METHOD]
    if "baselines" in methods:
        methods = [name for name in METHODS if name not in NOT_BASELINES]

    with tempfile.TemporaryDirectory() as scratch:
        inputs = args.inputs or [Path(scratch, name) for name in GENERATED]
        for folder in [] if args.inputs else inputs:
            subprocess.run([*COMMAND, "generate", "--out", folder, "--quiet", *GENERATED[folder.name]], check=True)
        for source in inputs:
            for method in methods:
                events = Path(tempfile.mkdtemp(dir=scratch))
                logging = [
                    "spark.eventLog.enabled=true",
                    "spark.eventLog.compress=false",
                    f"spark.eventLog.dir={events}",
                ]
                settings = [word for setting in args.set + logging * args.tasks for word in ("--set", setting)]
                seconds, gigabytes = measure(
                    ["recommend", str(source), "--out", f"{scratch}/out", "--method", method, *settings]
                )
                tasks = (
                    "  longest task {:.1f} s, median of the main stage {:.1f} s".format(
                        *longest_and_median_task(events)
                    )
                    if args.tasks
                    else ""
                )
                print(f"{source.name:<16} {method:<24} {seconds:6.1f} s {gigabytes:5.2f} GB{tasks}", flush=True)


if __name__ == "__main__":
    main()
