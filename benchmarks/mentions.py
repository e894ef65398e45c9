"""Time training and each way to get suggestions.

python benchmarks/mentions.py [POSTS.parquet ...] [--method M] [--set KEY=VALUE ...]

A model is trained on the first 80% of the posts, and the rest are drafts and observations.
Without an input it generates a small and a large community.
"""

import argparse
import subprocess
import tempfile
import time
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from measure import COMMAND, measure

from commintent_spark import Suggester
from commintent_spark.drafts.mentions import DEFAULT_METHOD, METHODS

GENERATED = {"small": ["--posts", "5000", "--users", "300"], "large": ["--posts", "300000", "--users", "5000"]}
FEW_DRAFTS, MANY_DRAFTS, LIVE_DRAFTS = 1_000, 31_000, 5_000
LONG_RUN = 2_000_000


def time_live(model: Path, later: pd.DataFrame) -> None:
    rows = later.to_dict("records")
    live, started = Suggester.load(model), time.perf_counter()
    for row in rows:
        live.observe(row)
    live.suggest({"author": rows[-1]["author"]})
    print(f"  observe: {len(rows) / (time.perf_counter() - started):,.0f} posts a second")

    openers = set(later.drop_duplicates("thread_id").post_id)
    for call, drafts in (("suggest", rows), ("route", [row for row in rows if row["post_id"] in openers])):
        live, seconds = Suggester.load(model), []
        asked = {row["post_id"] for row in drafts[:: max(len(drafts) // LIVE_DRAFTS, 1)]}
        for row in rows if call == "suggest" or live.answer_notes else ():
            if row["post_id"] in asked:
                started = time.perf_counter()
                getattr(live, call)(row)
                seconds.append(time.perf_counter() - started)
            live.observe(row)
        if seconds:
            median, p99 = np.percentile(seconds, [50, 99]) * 1e3
            print(f"  {call}, between observations: median {median:.2f} ms, p99 {p99:.2f} ms")


def measure_memory(model: Path, posts: pd.DataFrame) -> None:
    """The archive again and again, with new ids and threads and later times."""
    live, process = Suggester.load(model), psutil.Process()
    start, rows = live.history_until, posts.head(100_000).to_dict("records")
    for number, row in enumerate(islice(cycle(rows), LONG_RUN), 1):
        ids = {"post_id": f"live{number}", "thread_id": f"live{number // 2}"}
        live.observe(row | ids | {"created_at": start + timedelta(milliseconds=number)})
        if number % (LONG_RUN // 10) == 0:
            print(f"  after {number:,} observed posts: {process.memory_info().rss / 1e6:,.0f} MB", flush=True)


def time_all(source: Path, folder: Path, method: str, settings: list[str]) -> None:
    posts = pd.read_parquet(source).sort_values("created_at")
    cut = posts.created_at.iloc[int(len(posts) * 0.8)]
    later, model = posts[posts.created_at >= cut], folder / "model"
    print(f"{source}: {len(posts):,} posts, {method}")
    print(
        "  train: {:.0f} s, {:.1f} GB".format(
            *measure(["train", source, "--out", model, "--method", method, "--until", cut.isoformat(), *settings])
        )
    )

    batch = []
    for count in (FEW_DRAFTS, MANY_DRAFTS):
        drafts = later.sample(count, replace=True, random_state=0)
        drafts.assign(post_id=list(map(str, range(count)))).to_parquet(folder / "drafts.parquet")
        seconds, gigabytes = measure(
            ["suggest", model, "--drafts", folder / "drafts.parquet", "--history", source, "--out", folder / "out"]
        )
        print(f"  {count:,} drafts: {seconds:.0f} s, {gigabytes:.1f} GB")
        batch.append(seconds)
    print(f"  each further 10,000 drafts: {(batch[1] - batch[0]) * 1e4 / (MANY_DRAFTS - FEW_DRAFTS):.1f} s")

    started, last = time.perf_counter(), later.iloc[-1]
    subprocess.run(
        [*COMMAND, "suggest", model, "--author", last.author, f"--text={last.text}"], check=True, capture_output=True
    )
    print(f"  the one-draft command: {time.perf_counter() - started:.2f} s")
    time_live(model, later)
    measure_memory(model, later)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("inputs", nargs="*", type=Path)
    parser.add_argument("--method", choices=METHODS, default=DEFAULT_METHOD)
    parser.add_argument("--set", action="append", default=[])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name, recipe in {} if args.inputs else GENERATED.items():
            measure(["generate", "--out", Path(scratch, name), *recipe])
        for source in args.inputs or [Path(scratch, name, "posts") for name in GENERATED]:
            time_all(source, Path(scratch), args.method, [f"--set={setting}" for setting in args.set])


if __name__ == "__main__":
    main()
