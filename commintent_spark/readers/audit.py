"""Accounting for every row that was read."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from commintent_spark.errors import UserError
from commintent_spark.readers.values import time_of
from commintent_spark.wording import counted

_PROBLEMS_SHOWN = 5
_CORRECT_OR_SKIP = "Correct them, or skip them with --set input.max_rejected_share=1."


@dataclass
class TableAudit:
    kept: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    """By rule."""
    rejected: Counter[str] = field(default_factory=Counter)
    """By reason."""

    @property
    def read(self) -> int:
        return self.kept + self.dropped.total() + self.rejected.total()


@dataclass
class Audit:
    """Rows read = kept + dropped by a rule + rejected, for each table. It names no person, post or file."""

    tables: dict[str, TableAudit]
    latest: datetime | None
    """The time that the history reaches."""
    unmatched_names: int = 0
    """@names in text that match nobody, or several people."""

    @property
    def rejected(self) -> int:
        return sum(table.rejected.total() for table in self.tables.values())

    def kept(self, table: str) -> int:
        return self.tables.get(table, TableAudit()).kept

    def as_json(self) -> dict[str, Any]:
        tables = {
            name: {
                "read": table.read,
                "kept": table.kept,
                "dropped": dict(table.dropped),
                "rejected": table.rejected.total(),
                "rejected_by_reason": dict(table.rejected),
            }
            for name, table in self.tables.items()
        }
        return {"tables": tables, "unmatched_names": self.unmatched_names}

    def __str__(self) -> str:
        lines = []
        for name, table in self.tables.items():
            counts = [
                f"{table.read:,} read",
                f"{table.kept:,} kept",
                *(f"{n:,} {rule}" for rule, n in table.dropped.items()),
            ]
            lines.append(
                f"{name}: {', '.join(counts)}" + (f", {table.rejected.total():,} rejected" if table.rejected else "")
            )
        if self.unmatched_names:
            lines.append(f"{counted(self.unmatched_names, '@name')} in text matched no single person")
        return "\n".join(lines)


class Tally:
    """The records counted by outcome, in one pass that also finds which later steps have work to do."""

    def __init__(self, records: DataFrame) -> None:
        outcomes = records.groupBy("table", "platform", "dropped", "rejected", F.expr("fatal IS NOT NULL AS is_fatal"))
        self._outcomes: list[Row] = sorted(
            outcomes.agg(
                F.expr("count(*) AS rows"),
                F.expr(
                    "min(CASE WHEN coalesce(rejected, fatal) IS NOT NULL THEN struct(file, row, fatal) END) AS first"
                ),
                F.expr("max(unix_micros(created_at)) AS latest"),
                F.expr("count_if(size(typed_names) > 0) AS with_typed_names"),
                F.expr("count_if(needs_parent) AS needing_parents"),
                F.expr("count_if(opted_out) AS opted_out"),
                *(F.count(name).alias(name) for name in ("group_id", "global_id", "part_of", "revision")),
            ).collect(),
            key=lambda outcome: (-outcome.rows, str(outcome)),
        )

    def total(self, measure: str) -> int:
        """One of the counts above, over every outcome."""
        return sum(outcome[measure] for outcome in self._outcomes)

    @property
    def platforms(self) -> set[str]:
        return {outcome.platform for outcome in self._outcomes} - {None}

    def has_dropped(self, *rules: str) -> bool:
        return any(outcome.dropped in rules for outcome in self._outcomes)

    def audit(self) -> Audit:
        tables: dict[str, TableAudit] = {}
        for outcome in self._outcomes:
            table = tables.setdefault(outcome.table, TableAudit())
            if outcome.dropped:
                table.dropped[outcome.dropped] += outcome.rows
            elif outcome.rejected:
                table.rejected[outcome.rejected] += outcome.rows
            else:
                table.kept += outcome.rows
        micros = max(
            (outcome.latest for outcome in self._outcomes if outcome.latest and not outcome.dropped), default=None
        )
        return Audit(dict(sorted(tables.items())), micros and time_of(micros))

    def check(self, max_rejected_share: float, fix: str = _CORRECT_OR_SKIP) -> None:
        """Stop on a fatal record, or on too many rejected ones."""
        fatal = [outcome.first for outcome in self._outcomes if outcome.is_fatal]
        if fatal:
            problems = (f"{file}, row {row}: {cause}." if file else cause for file, row, cause in fatal)
            raise UserError("\n".join(dict.fromkeys(problems)))
        for name, table in self.audit().tables.items():
            if table.rejected.total() > max_rejected_share * table.read:
                problems = (
                    f"  {outcome.first.file}, row {outcome.first.row}: {outcome.rejected} "
                    f"({counted(outcome.rows, 'row')})"
                    for outcome in self._outcomes
                    if outcome.table == name and outcome.rejected
                )
                heading = f"{table.rejected.total():,} of {counted(table.read, 'row')} of {name} cannot be read:"
                raise UserError("\n".join([heading, *list(problems)[:_PROBLEMS_SHOWN], fix]))
