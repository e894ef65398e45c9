"""Load the service at a steady rate, kill it, and see whether it lost an opt-out.

python benchmarks/service.py [POSTS.parquet] [--model DIR] [--rate 150] [--seconds 300]

The model is trained on the first 80% of the posts, unless one that was is given, and the rest are its requests.
Half of those are /observe, and a quarter each /suggest and /route. Someone opts out every 20 seconds.
"""

import argparse
import http.client
import json
import os
import secrets
import shutil
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from measure import COMMAND, measure

TOKEN = secrets.token_hex(24)
HEADERS = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
SECONDS_BETWEEN_OPT_OUTS, CONNECTIONS = 20, 16
# The service closes a connection after five idle seconds.
MOST_IDLE_SECONDS = 3


@contextmanager
def serving(model: Path):
    """Gives a function that makes a call. The service is killed afterwards."""
    words, own = [*COMMAND, "serve", model, "--port", "0"], threading.local()
    with subprocess.Popen(
        words, env=os.environ | {"COMMINTENT_TOKEN": TOKEN}, stderr=subprocess.PIPE, text=True
    ) as process:
        address = process.stderr.readline().strip().rpartition("/")[2]

        def call(path: str, body: dict) -> tuple[int, dict]:
            if time.monotonic() - getattr(own, "last", -np.inf) > MOST_IDLE_SECONDS:
                own.connection = http.client.HTTPConnection(address, timeout=60)
            own.connection.request("POST", path, json.dumps(body).encode(), HEADERS)
            response, own.last = own.connection.getresponse(), time.monotonic()
            return response.status, json.loads(response.read())

        try:
            yield call
        finally:
            process.kill()
            print(process.stderr.read(), end="")


def requests_of(later: pd.DataFrame, leavers: list[str], rate: int):
    def rows(posts: pd.DataFrame, columns: list[str]):
        return cycle(json.loads(posts.head(50_000)[columns].to_json(orient="records", date_format="iso")))

    posts, drafts = rows(later, list(later.columns)), rows(later, ["author", "text", "group", "thread_id"])
    questions = rows(later.drop_duplicates("thread_id"), ["author", "text", "group"])
    mix = cycle([("/suggest", drafts), ("/observe", posts), ("/route", questions), ("/observe", posts)])
    for leaver in leavers:
        for _ in range(rate * SECONDS_BETWEEN_OPT_OUTS - 1):
            path, bodies = next(mix)
            yield path, next(bodies)
        yield "/opt-out", {"names": [leaver]}


def load(model: Path, later: pd.DataFrame, rate: int, seconds: int) -> None:
    leavers = later.author.value_counts().index[: max(seconds // SECONDS_BETWEEN_OPT_OUTS, 1)].tolist()
    requests, delays, errors = list(requests_of(later, leavers, rate)), defaultdict(list), []
    with serving(model) as call, ThreadPoolExecutor(CONNECTIONS) as pool:
        started = time.perf_counter()

        def send(number: int) -> None:
            """Its delay counts from when it was due, so that a stall is not hidden by those who wait for it."""
            (path, body), due = requests[number], started + number / rate
            time.sleep(max(due - time.perf_counter(), 0))
            status, answer = call(path, body)
            delays[path].append(time.perf_counter() - due)
            errors.extend([answer] * (status != 200))

        list(pool.map(send, range(len(requests))))
        took = time.perf_counter() - started
    print(
        f"{len(requests):,} requests in {took:.1f} s: {len(requests) / took:.1f} a second, {len(errors)} errors",
        *errors[:3],
    )
    for path, own in delays.items():
        print(
            "  {}: median {:.0f} ms, p90 {:.0f} ms, p99 {:.0f} ms".format(path, *np.percentile(own, [50, 90, 99]) * 1e3)
        )
    with serving(model) as call:
        listed = call("/suggest", {"author": "nobody", "allow": leavers, "top": 100})[1]["suggestions"]
    print(f"After kill -9, {len(listed)} of the {len(leavers)} who opted out can be listed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("input", nargs="?", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--rate", type=int, default=150)
    parser.add_argument("--seconds", type=int, default=300)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        source, model = args.input or Path(scratch, "posts"), Path(scratch, "model")
        if not args.input:
            measure(["generate", "--out", scratch])
        posts = pd.read_parquet(source).sort_values("created_at")
        cut = posts.created_at.iloc[int(len(posts) * 0.8)]
        if args.model:
            shutil.copytree(args.model, model)
        else:
            measure(["train", source, "--out", model, "--until", cut.isoformat()])
        load(model, posts[posts.created_at >= cut], args.rate, args.seconds)


if __name__ == "__main__":
    main()
