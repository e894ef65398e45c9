"""Which engine a command runs on, and its session."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from typing import NamedTuple

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from commintent_spark.engine import classic
from commintent_spark.engine.capabilities import Engine, Kind
from commintent_spark.engine.machine import local_cores
from commintent_spark.engine.progress import log
from commintent_spark.engine.sail_process import stop_unused
from commintent_spark.engine.storage import Location
from commintent_spark.errors import UserError
from commintent_spark.settings import Settings

_NAMES: dict[Kind, str] = {
    "spark": "classic Spark",
    "connect": "Spark Connect",
    "embedded": "the embedded engine (Sail)",
}
# The input up to which the embedded engine wins on two cores, and on any number. docs/benchmarks.md has the times.
_EMBEDDED_BYTES, _EMBEDDED_BYTES_ON_MANY_CORES = 500e6, 50e6
_INSTALL_EMBEDDED = "Install commintent with its extra [embedded]"


class Workload(NamedTuple):
    input_bytes: float
    """Roughly, once unpacked. Infinite unless it is all in files on this machine."""
    reads_a_catalog: bool = False


def start_spark(properties: Mapping[str, str] | None = None) -> SparkSession:
    """The active session, spark-submit's or ``SPARK_REMOTE``'s, or else a new local classic Spark with GraphFrames.

    Args:
        properties: Spark properties for a new session, such as ``{"spark.driver.memory": "8g"}``.
    """
    properties = properties or {}
    spark = _active()
    if spark is None:
        kind = _kind_given(properties)
        if kind == "connect":
            spark = _connect(properties)
        elif kind == "spark":
            spark = SparkSession.builder.appName("commintent").config(map=dict(properties)).getOrCreate()
        else:
            spark = classic.launch(properties)
    check_session(spark)
    return spark


def start_embedded() -> SparkSession:
    """A session on the embedded engine, which needs no Java. It is the active one until it is stopped."""
    if spark := _active():
        if (kind := Engine(spark).kind) == "embedded":
            return spark
        raise UserError(f"A session on {_NAMES[kind]} is active, and PySpark allows one kind at a time. Stop it first.")
    if problem := _why_not_embedded():
        raise UserError(problem)
    from commintent_spark.engine.embedded import EmbeddedSession

    return EmbeddedSession.start()


def check_session(spark: SparkSession) -> None:
    """Refuse at once a session in which a later step would fail."""
    if Engine(spark).has_graphframes:
        classic.check_graphframes(spark)


def choose_engine(settings: Settings, workload: Workload) -> Kind:
    """As ``engine.kind`` asks."""
    asked, given = settings.engine.kind, _kind_given(_properties(settings))
    if given:
        if asked not in ("auto", given):
            raise UserError(
                f"engine.kind is {asked}, but this process has been given a session on {_NAMES[given]}. "
                "Leave the setting out, or run the command by itself, without SPARK_REMOTE or spark.remote."
            )
        return given
    obstacle = _why_not_embedded() or _why_only_spark(settings, workload)
    if asked == "embedded" and obstacle:
        raise UserError(obstacle)
    if asked != "auto":
        return asked
    if obstacle:
        return "spark"
    return "embedded" if workload.input_bytes <= _most_embedded_bytes() or not _has_java() else "spark"


@contextmanager
def session_for(settings: Settings, workload: Workload) -> Iterator[SparkSession]:
    """A command's session. An embedded engine that is started for it is stopped when the block ends."""
    kind = choose_engine(settings, workload)
    log.info("Running on %s", _NAMES[kind], extra={"goes_first": True})
    if kind != "embedded" or _active():
        stop_unused()
        yield start_spark(_properties(settings))
        return
    spark = start_embedded()
    try:
        yield spark
    finally:
        spark.stop()


def _properties(settings: Settings) -> dict[str, str]:
    return {f"spark.{key}": value for key, value in settings.spark.items()}


def _active() -> SparkSession | None:
    try:
        return SparkSession.active()
    except PySparkException:
        return None


def _kind_given(properties: Mapping[str, str]) -> Kind | None:
    """That of a session which we do not start ourselves."""
    if spark := _active():
        return Engine(spark).kind
    if "spark.remote" in properties or {"SPARK_REMOTE", "SPARK_CONNECT_MODE_ENABLED"} & os.environ.keys():
        return "connect"
    return "spark" if "PYSPARK_GATEWAY_PORT" in os.environ else None


def _connect(properties: Mapping[str, str]) -> SparkSession:
    # For a server that "local" starts. Its workers would otherwise use the system's Python.
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    try:
        if (url := properties.get("spark.remote") or os.environ.get("SPARK_REMOTE", "")).startswith("sc://"):
            _check_reachable(SparkSession.builder.remote(url).getOrCreate())
        return SparkSession.builder.config(map=dict(properties)).getOrCreate()
    except ImportError as error:
        raise UserError(f"Spark Connect's client is missing ({error}). Run: pip install 'pyspark[connect]'") from None


def _check_reachable(spark: SparkSession) -> None:
    """PySpark would try a wrong address for ten minutes, and say nothing."""
    from pyspark.sql.connect.client.retries import DefaultPolicy

    usual = spark.client.get_retry_policies()
    try:
        spark.client.set_retry_policies([DefaultPolicy(max_retries=3)])
        spark.version  # noqa: B018
    except PySparkException:
        host = spark.client.host
        spark.release_session_on_close = False  # type: ignore[attr-defined]
        spark.stop()
        raise UserError(f"No Spark Connect server at {host} let us in. Check SPARK_REMOTE or spark.remote.") from None
    spark.client.set_retry_policies(usual)


def _most_embedded_bytes() -> float:
    """Each further core speeds up Spark's reading of files, but not the embedded engine's."""
    cores = local_cores()
    return _EMBEDDED_BYTES if cores <= 2 else max(_EMBEDDED_BYTES / cores, _EMBEDDED_BYTES_ON_MANY_CORES)


def _has_java() -> bool:
    try:
        classic.check_java()
    except UserError:
        return False
    return True


def _why_not_embedded() -> str | None:
    if os.name != "posix":
        return "The embedded engine runs on Linux and macOS. Use WSL, or --set engine.kind=spark."
    if not all(map(find_spec, ("pysail", "grpc", "grpc_status", "zstandard"))):
        return f"The embedded engine is not installed. {_INSTALL_EMBEDDED}."
    if not (pyspark := version("pyspark")).startswith("4.2."):
        return f"The embedded engine needs PySpark 4.2, and this is {pyspark}. {_INSTALL_EMBEDDED}, which gets it."
    return None


def _why_only_spark(settings: Settings, workload: Workload) -> str | None:
    if settings.spark:
        return f"The embedded engine would ignore spark.{min(settings.spark)}. Leave one of the two settings out."
    if workload.reads_a_catalog or settings.output.catalog:
        return "The embedded engine has no catalog that outlasts the command. Add --set engine.kind=spark."
    if not Location.of(settings.engine.scratch or ".").is_local:
        return "The embedded engine needs engine.scratch on this machine. Leave that setting out."
    return None
