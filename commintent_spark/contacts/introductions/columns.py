"""The columns of ``users`` that introductions go by, on Spark."""

from itertools import compress

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.data.dataset import Dataset, attribute
from commintent_spark.data.rules.marks import normalised
from commintent_spark.data.schema import PROFILE
from commintent_spark.errors import UserError, did_you_mean
from commintent_spark.graph.answering import newcomers_answered
from commintent_spark.settings import IntroduceSettings

# Our own columns that a rule may name. Any other is an attribute.
_COMPARABLE = ("category", "timezone", "manager")
_FIX = "Give a table named users that has it beside the archive. `ingest` keeps only the columns that rules name."


def check_rules(data: Dataset, options: IntroduceSettings) -> None:
    """Refuse a rule for a column that ``users`` lacks."""
    needed = {name: normalised(name) for name in options.columns}
    needed |= {"timezone": "timezone"} if options.hours_apart is not None else {}
    if not needed:
        return
    users = data.records.where("`table` = 'users'")
    further = users.selectExpr("explode(attributes) AS pair").selectExpr("regexp_extract(pair, '^[^=]*', 0)").distinct()
    [filled] = users.agg(*map(F.count, _COMPARABLE)).collect()
    known = sorted([*compress(_COMPARABLE, filled), *(name for (name,) in further.collect())])
    problems = [
        f"A rule of introduce needs the column {name!r} of users, which is missing or empty.{did_you_mean(own, known)}"
        for name, own in needed.items()
        if own not in known
    ]
    if problems:
        raise UserError("\n".join([*problems, _FIX]))


def profiles_of(data: Dataset, options: IntroduceSettings) -> DataFrame:
    """``user``, their profile, ``rule_n`` for the n-th rule's column, and how many ``newcomers`` they answered."""
    ruled = (F.col(name) if name in _COMPARABLE else attribute(name) for name in map(normalised, options.columns))
    users = data.records.where("`table` = 'users' AND rejected IS NULL").select(
        "user", "name_keys", *PROFILE, *(column.alias(f"rule_{number}") for number, column in enumerate(ruled))
    )
    return users.join(newcomers_answered(data), "user", how="full")
