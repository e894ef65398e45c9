"""Our tables in a catalog."""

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


def own_table(spark: SparkSession, schema: str, name: str, columns: str) -> str:
    """The full name of one of our tables, which is made empty if it is not there."""
    check_writable(spark, schema, [name])
    spark.sql(f"CREATE TABLE IF NOT EXISTS {schema}.{name} ({columns}) COMMENT '{_OUR_MARK}'")
    return f"{schema}.{name}"


def save_tables(tables: Mapping[str, DataFrame], schema: str) -> None:
    for name, table in tables.items():
        table.write.saveAsTable(f"{schema}.{name}", mode="overwrite")
        table.sparkSession.sql(f"COMMENT ON TABLE {schema}.{name} IS '{_OUR_MARK}'")
