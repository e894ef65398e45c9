"""Time `introduce` beside `recommend`, without rules and with them, on default settings.

python benchmarks/introductions.py [FOLDER] [--users N]
"""

import argparse
import json
import tempfile
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import pandas as pd
import psutil
from measure import COMMAND, watch

RULES = ("--set=introduce.different=team", "--set=introduce.same=division", "--set=introduce.hours_apart=3")
ZONES = ("Europe/Oslo", "Europe/London", "America/New_York", "America/Chicago", "Asia/Kolkata", "Asia/Tokyo")


def timed(*words: object) -> tuple[float, float]:
    return watch(psutil.Popen([*COMMAND, *map(str, words), "--quiet"], stdout=DEVNULL))


def staff(people: np.ndarray) -> pd.DataFrame:
    rng, size = np.random.default_rng(0), len(people)
    choices = {"team": range(size // 10), "division": range(3), "timezone": ZONES, "manager": people[::10]}
    return pd.DataFrame({"user": people} | {name: rng.choice(own, size) for name, own in choices.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("archive", nargs="?", type=Path, help="a folder with posts in Parquet; by default, generated")
    parser.add_argument("--users", type=int, default=20_000, help="to generate, with five posts each in 90 days")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive = args.archive or folder / "generated"
        if not args.archive:
            timed("generate", "--out", archive, "--users", args.users, "--posts", 5 * args.users, "--days", 90)
        people = pd.read_parquet(next(archive.glob("posts*")), columns=["author"]).author.unique().to_numpy()
        staff(people).to_csv(folder / "users.csv", index=False)
        runs = {
            "recommend": ("recommend", archive),
            "introduce": ("introduce", archive),
            "with rules": ("introduce", archive, folder / "users.csv", *RULES),
        }
        print(f"{len(people):,} authors")
        for title, words in runs.items():
            seconds, gigabytes = timed(*words, "--out", folder / title)
            record = json.loads((folder / title / "run.json").read_text())
            print(
                f"{title}: {seconds:.0f} s, {gigabytes:.1f} GB",
                record["engine"],
                record.get("introductions", ""),
                flush=True,
            )


if __name__ == "__main__":
    main()
