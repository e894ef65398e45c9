"""Time commands on each engine, and beside another installation, in one run.

python benchmarks/engines.py [INPUT ...] [--engine auto spark] [--beside PATH/TO/commintent]

`suggest` needs a folder with `posts.parquet` or `posts/`. Each rival first trains on the first 80%, untimed.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path
from subprocess import DEVNULL

import pandas as pd
import psutil
from measure import COMMAND, watch

COMMANDS = ("ingest", "recommend", "train", "suggest", "run")
DRAFTS = 1_000


def timed(words: list, folder: str) -> tuple[float, float]:
    # Spark's workers import from the current folder first, so it must hold no checkout.
    return watch(psutil.Popen([*words, "--quiet"], stdout=DEVNULL, stderr=DEVNULL, cwd=folder))


def suggesting(given: str, program: list, options: list, folder: str) -> list:
    """The arguments that ask a model of the archive's first part about some of its later posts."""
    posts, own = pd.read_parquet(next(Path(given).glob("posts*"))), Path(tempfile.mkdtemp(dir=folder))
    cut = posts.created_at.quantile(0.8, interpolation="lower")
    later = posts[posts.created_at >= cut]
    later.sample(min(DRAFTS, len(later)), random_state=0).to_parquet(own / "drafts.parquet", index=False)
    timed([*program, "train", given, "--until", cut.isoformat(), "--out", own / "model", *options], folder)
    return [own / "model", "--drafts", own / "drafts.parquet", "--history", given]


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
                arguments = {
                    name: suggesting(given, *rival, folder) if command == "suggest" else [given]
                    for name, rival in rivals.items()
                }
                for name in [*rivals] * args.repeats:
                    (program, options), out = rivals[name], tempfile.mkdtemp(dir=folder)
                    runs[name].append(timed([*program, command, *arguments[name], "--out", out, *options], folder))
                medians = {name: statistics.median_low(own) for name, own in runs.items()}
                first = next(iter(medians.values()))[0]
                cells = (f"{name} {s:.1f} s {gb:.1f} GB ({first / s:.1f}x)" for name, (s, gb) in medians.items())
                print(f"{Path(given).name} {command}:", "; ".join(cells), flush=True)


if __name__ == "__main__":
    main()
