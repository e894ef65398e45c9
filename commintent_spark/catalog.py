"""Copies of the output tables in a catalog."""

from collections.abc import Iterable, Mapping

from pyspark.sql import DataFrame, SparkSession

from commintent_spark.errors import UserError

_OUR_MARK = "Written by commintent"


def check_writable(spark: SparkSession, schema: str, names: Iterable[str]) -> None:
    """Refuse a missing schema, or a table that is someone else's."""
    if not spark.catalog.databaseExists(schema):
        raise UserError(f"output.catalog: there is no schema {schema}. Create it first.")
    for table in (f"{schema}.{name}" for name in names):
        if spark.catalog.tableExists(table) and spark.catalog.getTable(table).description != _OUR_MARK:
            raise UserError(f"commintent did not write the table {table}. Choose another output.catalog.")


def save_tables(tables: Mapping[str, DataFrame], schema: str) -> None:
    for name, table in tables.items():
        table.write.saveAsTable(f"{schema}.{name}", mode="overwrite")
        table.sparkSession.sql(f"COMMENT ON TABLE {schema}.{name} IS '{_OUR_MARK}'")
