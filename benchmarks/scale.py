"""Time default `recommend` and `train` on a standalone cluster, with a 2 GB driver heap and 50 posts for each user."""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from measure import measure, watch

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from standalone import light_environment, standalone


def most_contacts(posts: Path) -> int:
    """Of the first user, who is the busiest."""
    replies = pd.read_parquet(
        posts,
        columns=["author", "reply_to_user"],
        filters=[[(name, "==", "user0")] for name in ("author", "reply_to_user")],
    )
    return replies.stack().nunique() - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--job", nargs="+", default=["recommend", "train"])
    parser.add_argument("--keep", type=Path, help="a folder in which the communities are kept for the next time")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, standalone(Path(name), light_environment(Path(name))) as cluster:
        for posts in args.posts:
            archive = (args.keep or cluster.folder).absolute() / str(posts)
            if not archive.exists():
                measure(
                    ["generate", "--out", archive, "--posts", posts, "--users", posts // 50, "--busiest-share", 0.02]
                )
            print(f"{posts:,} posts; the hub has at least {most_contacts(archive / 'posts'):,} contacts", flush=True)
            for job in args.job:
                started = time.perf_counter()
                driver = cluster.submit(job, archive, "--out", f"{job}-{posts}")
                with ThreadPoolExecutor() as pool:
                    usage = pool.submit(watch, driver, cluster.daemons)
                    for line in driver.stdout:
                        if "tasks done" not in line:
                            print(f"  {time.perf_counter() - started:5.0f} s  {line.rstrip()}", flush=True)
                print("{}: {:.0f} s, {:.1f} GB".format(job, *usage.result()), flush=True)


if __name__ == "__main__":
    main()
