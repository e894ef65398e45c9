"""Time commands on each engine, and beside another installation, in one run.

python benchmarks/engines.py [INPUT ...] [--engine auto spark] [--beside PATH/TO/commintent]
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path
from subprocess import DEVNULL

import psutil
from measure import COMMAND, watch

COMMANDS = ("ingest", "recommend", "train", "run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "inputs", nargs="*", type=os.path.abspath, help="by default, a generated community of 5,000 posts"
    )
    parser.add_argument("--command", nargs="+", choices=COMMANDS, default=COMMANDS)
    parser.add_argument("--engine", nargs="+", choices=("auto", "embedded", "spark"), default=("embedded", "spark"))
    parser.add_argument(
        "--beside", type=os.path.abspath, help="another installation's command, which runs on its default settings"
    )
    parser.add_argument("--repeats", type=int, default=1, help="the median is shown")
    args = parser.parse_args()
    rivals = {"beside": ([args.beside], [])} if args.beside else {}
    rivals |= {engine: (COMMAND, ["--set", f"engine.kind={engine}"]) for engine in args.engine}
    with tempfile.TemporaryDirectory() as folder:
        if not args.inputs:
            args.inputs = [Path(folder, "generated")]
            size = ("--posts", "5000", "--users", "300", "--set", "seed=11")
            watch(psutil.Popen([*COMMAND, "generate", "--out", args.inputs[0], *size, "--quiet"], stdout=DEVNULL))
        for given in args.inputs:
            for command in args.command:
                runs: dict[str, list[tuple[float, float]]] = {name: [] for name in rivals}
                for name in [*rivals] * args.repeats:
                    program, options = rivals[name]
                    words = [*program, command, given, "--out", tempfile.mkdtemp(dir=folder), "--quiet", *options]
                    # Spark's workers import from the current folder first, so it must hold no checkout.
                    runs[name].append(watch(psutil.Popen(words, stdout=DEVNULL, stderr=DEVNULL, cwd=folder)))
                medians = {name: statistics.median_low(own) for name, own in runs.items()}
                first = next(iter(medians.values()))[0]
                cells = (f"{name} {s:.1f} s {gb:.1f} GB ({first / s:.1f}x)" for name, (s, gb) in medians.items())
                print(f"{Path(given).name} {command}:", "; ".join(cells), flush=True)


if __name__ == "__main__":
    main()
