"""What Spark works out once about a community, for every method to share."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.data.dataset import Dataset
from commintent_spark.data.people import check_user_count, name_columns, people_in
from commintent_spark.data.times import micros
from commintent_spark.engine.capabilities import Engine
from commintent_spark.engine.progress import log, step
from commintent_spark.engine.scratch import Scratch, reopen
from commintent_spark.engine.state import State
from commintent_spark.engine.storage import read_parquet
from commintent_spark.engine.tasks import run_alone
from commintent_spark.errors import Unsupported
from commintent_spark.graph.edges import age_in_days, contact_edges, decay, is_contact
from commintent_spark.graph.neighbours import save_neighbours
from commintent_spark.kernels.arrays import Ints, positions
from commintent_spark.settings import Settings
from commintent_spark.text.wording import counted

_ROSTER = ["user", "name", "real_name", "posts", "text_bytes"]
DISTINCT_TAGS = "array_distinct(transform(coalesce(hashtags, array()), tag -> lower(tag)))"


@dataclass(frozen=True)
class Community:
    """The driver's view. A user's *number* is their position in ``roster``."""

    data: Dataset
    settings: Settings
    scratch: Scratch
    """For tables that are of no use once the result is made."""
    people: DataFrame
    edges: DataFrame
    snapshot: State[Snapshot]
    roster: pa.Table
    """``user``, ``name``, ``real_name``, ``posts`` and ``text_bytes``, sorted by id."""
    packed: dict[Hashable, Any] = field(default_factory=dict)
    """What has been worked out from the posts alone, and is already in scratch space."""

    @classmethod
    def build(cls, data: Dataset, settings: Settings, scratch: Scratch) -> "Community":
        recent_days = settings.baselines.recent_days
        with step(scratch.engine, "Building the contact graph"):
            people = _people(data, recent_days)
            people_file = scratch.save(people, "people")
            roster = read_parquet(people_file, _ROSTER).sort_by("user").combine_chunks()
            if len(roster) < 2:
                raise Unsupported(
                    "The input has only one user, so there is nobody to recommend. Check the author column and filters."
                )
            check_user_count(len(roster))
            edges = scratch.materialise(contact_edges(data, recent_days), "edges")
            neighbours_file = save_neighbours(edges, recent_days, scratch)
            until = micros(data.audit.latest) if data.audit.latest else None
            snapshot = run_alone(lambda: Snapshot.read(people_file, neighbours_file, settings, until), scratch)
        edge_count = read_parquet(neighbours_file, ["in_degree"])["in_degree"].to_numpy().sum()
        log.info("  %s, %s", counted(len(roster), "user"), counted(edge_count, "edge"))
        if not edge_count:
            log.warning("Nobody replies to or mentions anyone in this input, so the network adds nothing to any score.")
        return cls(data, settings, scratch, reopen(people_file, like=people), edges, snapshot, roster)

    @property
    def engine(self) -> Engine:
        return self.scratch.engine

    @property
    def ids(self) -> pa.Array:
        return self.roster["user"].chunk(0)

    @property
    def name_columns(self) -> list[str]:
        """Those that a table of pairs has beside its ids."""
        has_any = (self.roster[name].null_count < len(self.roster) for name in ("name", "real_name"))
        return name_columns(["user", "candidate"], *has_any)

    @cached_property
    def post_counts(self) -> Ints:
        return self.roster["posts"].to_numpy()

    def numbers_of(self, ids: Sequence[str]) -> Ints:
        """The numbers of those ids that are known, ascending and each once."""
        return np.flatnonzero(positions(self.ids, pa.array(ids, pa.string())) >= 0)

    def busiest_first(self, users: Ints) -> Ints:
        return users[np.argsort(-self.post_counts[users], kind="stable")]

    def frame_of(self, users: Ints, **columns: Ints) -> DataFrame:
        """``user string, number int`` and more integer columns, for these users."""
        numbers = {name: pa.array(column, pa.int32()) for name, column in {"number": users, **columns}.items()}
        return self.scratch.frame_of(pa.table({"user": self.ids.take(users), **numbers}), "numbers")


def _people(data: Dataset, recent_days: float) -> DataFrame:
    """The table of people, with their activity and the groups and tags that they use."""
    # Each event counts once for its sender, and a post once more for its group and for each of its tags.
    labels = F.expr(f"""concat(
        array(struct('own' AS facet, CAST(NULL AS string) AS label)),
        transform(array_compact(array(IF(`table` = 'posts', `group`, NULL))), label -> struct('group' AS facet, label)),
        transform({DISTINCT_TAGS}, label -> struct('tag' AS facet, label)))""")
    sent = F.when(F.col("table") == "posts", 1.0).when(is_contact(), F.col("weight"))
    rows = data.events.select(
        F.expr("coalesce(author, src) AS user"),
        F.inline(labels),
        F.expr("`table` = 'posts' AS is_post"),
        F.expr("octet_length(text) AS text_bytes"),
        F.when(F.lit(data.audit.latest is None) | (age_in_days(data) < recent_days), sent).alias("recently_sent"),
        decay(age_in_days(data), recent_days).alias("heat"),
        F.unix_micros("created_at").alias("last_sent"),
    )
    amounts = ("posts", "text_bytes", "recently_sent")
    by_label = rows.groupBy("user", "facet", "label").agg(
        F.expr("count_if(is_post) AS posts"),
        F.expr("max(coalesce(last_sent, 0)) AS last_sent"),
        *(F.sum(name).alias(name) for name in (*amounts[1:], "heat")),
    )
    activity = by_label.groupBy("user").agg(
        *(F.expr(f"sum(IF(facet = 'own', {name}, NULL)) AS {name}") for name in amounts),
        F.max("last_sent").alias("last_sent"),
        *(
            F.expr(f"collect_list(IF(facet = '{name}', struct(label, posts, heat), NULL)) AS {name}s")
            for name in ("group", "tag")
        ),
    )
    people = people_in(data.records.where("rejected IS NULL")).select(
        "user", "name", "real_name", "name_keys", "barred", "departed"
    )
    blanks = {name: F.coalesce(name, F.lit(0)) for name in amounts}
    blanks |= {name: F.coalesce(name, F.array()) for name in ("groups", "tags")}
    return people.join(activity, "user", how="left").withColumns(blanks)
