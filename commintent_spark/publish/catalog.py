"""Our tables in a catalog."""

from collections.abc import Iterable, Mapping

from pyspark.sql import DataFrame, SparkSession

from commintent_spark.errors import UserError

_OUR_MARK = "Written by commintent"
_RETENTION = "delta.deletedFileRetentionDuration"
# Delta's log, which VACUUM leaves, holds each file's lowest and highest ids and names.
_STATISTICS = "delta.dataSkippingNumIndexedCols"


def check_writable(spark: SparkSession, schema: str, names: Iterable[str]) -> None:
    """Refuse a missing schema, or a table that is someone else's."""
    if not spark.catalog.databaseExists(schema):
        raise UserError(f"output.catalog: there is no schema {schema}. Create it first.")
    for table in (f"{schema}.{name}" for name in names):
        if spark.catalog.tableExists(table) and not _is_ours(spark, table):
            raise UserError(f"commintent did not write the table {table}. Choose another output.catalog.")


def ours_among(spark: SparkSession, schema: str, names: Iterable[str]) -> list[str]:
    """Those that are there, and that we wrote."""
    return [
        name for name in names if spark.catalog.tableExists(f"{schema}.{name}") and _is_ours(spark, f"{schema}.{name}")
    ]


def own_table(spark: SparkSession, schema: str, name: str, columns: str) -> str:
    """The full name of one of our tables, which is made empty if it is not there, and given any columns it lacks."""
    check_writable(spark, schema, [name])
    spark.sql(f"CREATE TABLE IF NOT EXISTS {schema}.{name} ({columns}) COMMENT '{_OUR_MARK}'")
    known = spark.table(f"{schema}.{name}").columns
    if missing := [column for column in columns.split(", ") if column.split()[0] not in known]:
        spark.sql(f"ALTER TABLE {schema}.{name} ADD COLUMNS ({', '.join(missing)})")
    _keep_values_out_of_the_log(spark, f"{schema}.{name}")
    return f"{schema}.{name}"


def save_tables(tables: Mapping[str, DataFrame], schema: str) -> None:
    for name, table in tables.items():
        spark, full_name = table.sparkSession, f"{schema}.{name}"
        # Formats other than Delta replace the columns anyway, and ignore these.
        writer = table.write.options(overwriteSchema="true", **{_STATISTICS: "0"})
        writer.saveAsTable(full_name, mode="overwrite")
        spark.sql(f"ALTER TABLE {full_name} SET TBLPROPERTIES ('comment' = '{_OUR_MARK}')")
        drop_earlier_versions(spark, full_name)


def drop_earlier_versions(spark: SparkSession, table: str) -> None:
    """Delta keeps replaced rows readable, and those may be of someone who has since opted out."""
    if not _is_delta(spark, table):
        return
    usual = dict(map(tuple, spark.sql(f"SHOW TBLPROPERTIES {table}").collect())).get(_RETENTION)
    # VACUUM would take a shorter time of its own only with a setting of the session.
    spark.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('{_RETENTION}' = 'interval 0 seconds')")
    try:
        spark.sql(f"VACUUM {table}")
    finally:
        restoring = (
            f"SET TBLPROPERTIES ('{_RETENTION}' = '{usual}')" if usual else f"UNSET TBLPROPERTIES ('{_RETENTION}')"
        )
        spark.sql(f"ALTER TABLE {table} {restoring}")


def _keep_values_out_of_the_log(spark: SparkSession, table: str) -> None:
    if _is_delta(spark, table):
        spark.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('{_STATISTICS}' = '0')")


def _is_ours(spark: SparkSession, table: str) -> bool:
    return any(_OUR_MARK in value for value in _details(spark, table).values())


def _is_delta(spark: SparkSession, table: str) -> bool:
    return _details(spark, table).get("Provider", "").lower() == "delta"


def _details(spark: SparkSession, table: str) -> dict[str, str]:
    return {row.col_name: row.data_type or "" for row in spark.sql(f"DESCRIBE TABLE EXTENDED {table}").collect()}
