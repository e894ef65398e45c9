"""What every command needs, with or without Spark."""

import re
from argparse import Namespace

from commintent_spark.config import load_settings, parse_assignments
from commintent_spark.settings import Settings


def settings_of(args: Namespace) -> Settings:
    flags = {f"input.{name}": value for name in ("format", "since", "until") if (value := getattr(args, name, None))}
    return load_settings(args.config, parse_assignments(args.set) | flags)


def print_entry(rank: int, person: str, score: float, reason: str) -> None:
    # Adding 0 turns a filler's -0.000 into 0.000.
    print(f"{rank:>4}. {printable(person):<16} {round(score, 3) + 0:.3f}  {printable(reason)}")


def printable(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
