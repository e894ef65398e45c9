"""A community's four clean tables."""

from dataclasses import dataclass, field, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from commintent_spark.data.rules.audit import Audit, Tally
from commintent_spark.data.rules.leavers import Leavers
from commintent_spark.data.rules.marks import normalised
from commintent_spark.data.rules.suppression import Suppression
from commintent_spark.data.schema import FOLLOWS, INTERACTIONS, POSTS, USERS, Table
from commintent_spark.engine.scratch import Scratch
from commintent_spark.settings import Settings


@dataclass(frozen=True)
class Dataset:
    """What is left after cleaning, merging and the privacy rules. The DataFrames last until Python exits."""

    records: DataFrame
    """The kept and the rejected rows of every table."""
    audit: Audit
    settings: Settings
    """Those that it was read with."""
    scratch: Scratch
    leavers: Leavers = field(repr=False)
    """Who opted out, so that they can be taken out of earlier results too."""
    suppression: Suppression = field(repr=False)
    """So that a model or an ingested folder can go on leaving out the same people and groups."""

    @property
    def posts(self) -> DataFrame:
        order = ("post_id", *(name for name in POSTS.columns if name != "post_id"))
        return self._kept(POSTS).select(*order)

    @property
    def interactions(self) -> DataFrame:
        return self._kept(INTERACTIONS).select(*INTERACTIONS.columns)

    @property
    def users(self) -> DataFrame:
        """Of the input's further columns, it has only those that the rules of introductions name."""
        ruled = [name for name in map(normalised, self.settings.introduce.columns) if name not in USERS.columns]
        users = self._kept(USERS).select(
            *USERS.columns, *(attribute(name).alias(name) for name in dict.fromkeys(ruled))
        )
        return users.withColumns({name: F.expr(f"coalesce(`{name}`, array())") for name in ("name_keys", "groups")})

    @property
    def follows(self) -> DataFrame:
        return self._kept(FOLLOWS).select(*FOLLOWS.columns)

    @property
    def events(self) -> DataFrame:
        """The records of posts and interactions together."""
        return self.records.where("`table` IN ('posts', 'interactions') AND rejected IS NULL")

    @property
    def rejected(self) -> DataFrame:
        """``table, file, row, reason``, and none of the row's content."""
        return rejected_rows(self.records)

    def narrowed(self, records: DataFrame) -> "Dataset":
        """A part of this dataset, counted afresh."""
        return replace(self, records=records, audit=Tally(records).audit())

    def close(self) -> None:
        """Free the scratch space now. This dataset, and results made from it, can no longer be read."""
        self.scratch.close()

    def _kept(self, table: Table) -> DataFrame:
        return self.records.where(f"`table` = '{table.name}' AND rejected IS NULL")


def rejected_rows(records: DataFrame) -> DataFrame:
    rejected = records.where("rejected IS NOT NULL")
    return rejected.selectExpr("`table`", "substring_index(file, '/', -2) AS file", "row", "rejected AS reason")


def attribute(name: str) -> Column:
    """A user's value in a further column, by its normalised name. Null if it is blank, or there is no such column."""
    prefix = f"{name}="
    found = F.array_max(F.filter("attributes", lambda pair: pair.startswith(prefix) & (pair != prefix)))
    return F.regexp_replace(found, "^[^=]*=", "")
