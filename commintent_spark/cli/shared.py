"""What every command needs, with or without Spark."""

import re
from argparse import Namespace
from typing import get_args

from commintent_spark.api.settings import load_settings
from commintent_spark.data.schema import PROFILE, USERS
from commintent_spark.errors import UserError
from commintent_spark.settings import EvaluateSettings, Settings
from commintent_spark.settings.overrides import parse_assignments
from commintent_spark.settings.relevance import check_used


def settings_of(args: Namespace) -> Settings:
    flags = {f"input.{name}": value for name in ("format", "since", "until") if (value := getattr(args, name, None))}
    if column := getattr(args, "split_by", None):
        is_ours = column in get_args(EvaluateSettings.model_fields["split_by"].annotation)
        if not is_ours and column.lower() in set(USERS.columns) - set(PROFILE):
            raise UserError(
                f"--split-by {column}: name a column of users that sorts people into kinds, such as a team."
            )
        flags |= (
            {"evaluate.split_by": column}
            if is_ours
            else {"evaluate.split_by": "category", "input.columns.users.category": column}
        )
    assigned = parse_assignments(args.set)
    settings, is_a_job = load_settings(args.config, assigned | flags), args.is_a_job
    method = getattr(args, "method", None)
    command = "introduce" if getattr(args, "introduce", False) else args.action.partition(".")[2]
    if command == "route" and args.drafts is None:
        command = "route without drafts"
    check_used(
        assigned,
        command if is_a_job else "Suggester",
        method if isinstance(method, str) else None,
        is_a_job,
    )
    return settings


def print_entry(rank: int, person: str, score: float, reason: str) -> None:
    # Adding 0 turns a filler's -0.000 into 0.000.
    print(f"{rank:>4}. {printable(person):<16} {round(score, 3) + 0:.3f}  {printable(reason)}")


def printable(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
