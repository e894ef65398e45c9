"""A community's four clean tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from commintent_spark.config import listed_opt_outs
from commintent_spark.errors import UserError
from commintent_spark.progress import log, step
from commintent_spark.readers import copies, names, opt_outs
from commintent_spark.readers.audit import Audit, Tally
from commintent_spark.readers.discovery import Inputs
from commintent_spark.readers.exports import links
from commintent_spark.readers.records import frame_records, read_records
from commintent_spark.readers.schema import (
    FOLLOWS,
    INTERACTIONS,
    PAIRS,
    POSTS,
    TABLES,
    USERS,
    WINNING_RULES,
    Dropped,
    Table,
)
from commintent_spark.scratch import Scratch
from commintent_spark.settings import Settings
from commintent_spark.wording import counted


@dataclass(frozen=True)
class Dataset:
    """What is left after cleaning, merging and the privacy rules. The DataFrames last until Python exits."""

    records: DataFrame
    """The kept and the rejected rows of every table."""
    audit: Audit
    settings: Settings
    """Those that it was read with."""
    scratch: Scratch
    opted_out: tuple[str, ...] = field(default=(), repr=False)
    """The ids and names of those who were left out, so that a model can go on leaving them out."""

    @property
    def posts(self) -> DataFrame:
        order = ("post_id", *(name for name in POSTS.columns if name != "post_id"))
        return self._kept(POSTS).select(*order)

    @property
    def interactions(self) -> DataFrame:
        return self._kept(INTERACTIONS).select(*INTERACTIONS.columns)

    @property
    def users(self) -> DataFrame:
        return self._kept(USERS).select(*USERS.columns)

    @property
    def follows(self) -> DataFrame:
        return self._kept(FOLLOWS).select(*FOLLOWS.columns)

    @property
    def events(self) -> DataFrame:
        """The records of posts and interactions together."""
        return self.records.where("table IN ('posts', 'interactions') AND rejected IS NULL")

    @property
    def rejected(self) -> DataFrame:
        """``table, file, row, reason``, and none of the row's content."""
        return rejected_rows(self.records)

    def narrowed(self, records: DataFrame) -> "Dataset":
        """A part of this dataset, counted afresh."""
        return replace(self, records=records, audit=Tally(records).audit())

    def close(self) -> None:
        """Free the scratch space now. This dataset, and results made from it, can no longer be read."""
        self.scratch.folder.delete()

    def _kept(self, table: Table) -> DataFrame:
        return self.records.where(f"table = '{table.name}' AND rejected IS NULL")


def rejected_rows(records: DataFrame) -> DataFrame:
    rejected = records.where("rejected IS NOT NULL")
    return rejected.selectExpr("table", "substring_index(file, '/', -2) AS file", "row", "rejected AS reason")


def dataset_from_inputs(spark: SparkSession, inputs: Inputs, settings: Settings, scratch: Scratch) -> Dataset:
    return _assemble(read_records(spark, inputs, (POSTS, INTERACTIONS), settings), settings, scratch)


def dataset_from_frames(frames: Mapping[str, DataFrame], settings: Settings, scratch: Scratch) -> Dataset:
    records = [frame_records(frame, TABLES[name], settings, f"the {name} DataFrame") for name, frame in frames.items()]
    return _assemble(reduce(DataFrame.unionByName, records), settings, scratch)


def read_pairs(
    spark: SparkSession, sources: Sequence[DataFrame | Inputs], settings: Settings, scratch: Scratch
) -> DataFrame:
    """``user string, candidate string``. No row may be lost, since a dismissed pair would come back."""
    records = [
        read_records(spark, source, (PAIRS,), settings)
        if isinstance(source, Inputs)
        else frame_records(source, PAIRS, settings, "the DataFrame of pairs")
        for source in sources
    ]
    saved = scratch.materialise(reduce(DataFrame.unionByName, records), "pairs")
    Tally(saved).check(0, "Correct or remove those rows.")
    return saved.where("dropped IS NULL").select(*PAIRS.columns)


def _assemble(raw: DataFrame, settings: Settings, scratch: Scratch) -> Dataset:
    opt_out_names = listed_opt_outs(settings.privacy)
    with step(raw.sparkSession, "Reading the input"):
        records = as_read = scratch.materialise(raw, "records")
        tally = Tally(records)
        tally.check(settings.input.max_rejected_share)
        if settings.privacy.exclude_groups and not tally.has_dropped(Dropped.EXCLUDED_GROUP):
            log.warning("No post is in a group of privacy.exclude_groups. Check the spelling.")

        # Each of these rewrites every record, so it runs only if it has work.
        unmatched = 0
        opted_out: tuple[str, ...] = ()
        records = _merged(records, tally, scratch)
        if tally.total("needing_parents"):
            records = scratch.materialise(names.with_parent_authors(records), "replies")
        for platform in sorted(tally.platforms & links.LINKS.keys()):
            records = scratch.materialise(links.LINKS[platform](records), "linked")
        if tally.total("group_id") and not (renamings := names.group_renamings(records)).isEmpty():
            records = scratch.materialise(names.with_group_names(records, renamings), "groups")
        if tally.total("with_typed_names"):
            records = scratch.materialise(names.with_typed_mentions(records), "mentions")
            unmatched = records.where("dropped IS NULL").agg(F.sum("unmatched")).collect()[0][0] or 0
        if opt_out_names or tally.total("opted_out"):
            consenting, opted_out = opt_outs.without_opt_outs(records, opt_out_names)
            records = scratch.materialise(consenting, "consenting")
        audit = (tally if records is as_read else Tally(records)).audit()
        audit.unmatched_names = unmatched

    if not any(table.kept for table in audit.tables.values()):
        cause = f"Every row was left out ({audit})" if audit.tables else "The input has a header but no rows"
        raise UserError(f"{cause}. Check the input and settings.")
    for line in str(audit).splitlines():
        log.info("  %s", line)
    if audit.rejected:
        log.warning(
            "%s could not be read: see the rejected table, which `ingest` also writes.", counted(audit.rejected, "row")
        )
    return Dataset(records.where("dropped IS NULL"), audit, settings, scratch, opted_out)


def _merged(records: DataFrame, tally: Tally, scratch: Scratch) -> DataFrame:
    """With one copy of each row. Only the rows that have copies are shuffled."""
    if tally.total("global_id") and not (aliases := scratch.materialise(links.aliases_in(records), "ids")).isEmpty():
        copies.refuse_reused_ids(records.where("key IS NOT NULL"))
        records = scratch.materialise(links.without_aliases(records, aliases), "renamed")
    if tally.total("part_of") and (tally.total("revision") or tally.has_dropped(*WINNING_RULES)):
        records = scratch.materialise(copies.withdraw_what_follows(records), "withdrawn")
    if copies.repeated_keys(records).isEmpty():
        return records
    repeated, single = copies.split_by_copies(records, scratch.materialise(copies.repeated_keys(records), "keys"))
    copies.refuse_reused_ids(repeated)
    return scratch.materialise(single.unionByName(copies.merge_copies(repeated)), "merged")
