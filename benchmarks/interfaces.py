"""Time every command and every Python call, with peak memory, on two generated communities, on classic Spark."""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import chdir
from pathlib import Path

import psutil
from measure import gigabytes_of, measure

import commintent_spark as ci

SIZES = {"small": (5_000, 300), "large": (100_000, 2_500)}
DRAFTS = "post_id,author,created_at,text\n" + "".join(
    f"d{n},user{n % 300},2030-01-01,Which valve?\n" for n in range(1000)
)
COMMANDS = (
    "ingest archive --out ingested",
    "recommend archive --out ranked",
    "recommend archive --out ranked --method proximity",
    "weekly archive --set output.catalog=default",
    "train archive --out model",
    "suggest model --drafts drafts.csv --history archive --out suggested",
    "suggest model --author user1 --text valve --at 2030-01-01 --json",
    "route model --drafts drafts.csv --history archive --out routed",
    "route model --author user1 --text valve --at 2030-01-01 --json",
    "evaluate answers archive --out answers",
    "evaluate contacts archive --out contacts --no-sweep",
    "evaluate mentions archive --out mentions --no-sweep",
    "analyze archive --out analysis",
    "run archive --out everything",
)


def show(title: str, seconds: float, gigabytes: float) -> None:
    print(f"  {title:<70} {seconds:7.1f} s {gigabytes:5.1f} GB", flush=True)


def timed(title: str, call: Callable[[], object]) -> object:
    """In a session that is already running, as in a notebook."""
    started, peak = time.perf_counter(), 0.0
    with ThreadPoolExecutor() as pool:
        result = pool.submit(call)
        while wait([result], timeout=0.2).not_done or not peak:
            peak = max(peak, gigabytes_of([psutil.Process()]))
    show(title, time.perf_counter() - started, peak)
    return result.result()


def time_commands(posts: int, users: int) -> None:
    Path("drafts.csv").write_text(DRAFTS)
    for command in (f"generate --out archive --posts {posts} --users {users} --set seed=11", *COMMANDS):
        show(command, *measure(command.split()))


def time_calls(folder: Path, posts: int, users: int) -> None:
    spark = ci.start_spark()
    timed("generate", lambda: ci.generate(spark, posts, users).count())
    data = timed("read", lambda: ci.read(spark, folder / "archive"))
    timed("from_tables", lambda: ci.from_tables(posts=data.posts))
    contacts = timed("recommend", lambda: ci.recommend(data))
    timed("score_pairs", lambda: ci.score_pairs(data, contacts.select("user", "candidate")))
    timed("contact_graph", lambda: ci.contact_graph(data).edges.count())
    model = timed("train", lambda: ci.train(data))
    timed("route", lambda: ci.route(model, folder / "drafts.csv", data))
    timed("evaluate_answers", lambda: ci.evaluate_answers(data))
    timed("suggest", lambda: ci.suggest(model, folder / "drafts.csv", data))
    timed("evaluate_contacts", lambda: ci.evaluate_contacts(data, sweep=False).html())
    timed("evaluate_mentions", lambda: ci.evaluate_mentions(data, sweep=False).html())
    timed("analyze", lambda: ci.analyze(data).html())
    timed("run", lambda: ci.run(data).report.html())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, nargs="+", default=list(SIZES))
    sizes = parser.parse_args().size
    with tempfile.TemporaryDirectory() as name:
        # The commands come first, so that no session of this process runs beside them.
        for size in sizes:
            print(f"Commands, {size}")
            with chdir(tempfile.mkdtemp(prefix=size, dir=name)):
                time_commands(*SIZES[size])
        show("demo", *measure(["demo", "--out", Path(name, "demo")]))
        for size in sizes:
            print(f"Python calls, {size}")
            time_calls(next(Path(name).glob(f"{size}*")), *SIZES[size])


if __name__ == "__main__":
    main()
