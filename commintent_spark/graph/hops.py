"""Breadth-first search from every user at once, with Pregel.

``shortestPaths`` keeps a map entry for each pair of users, and runs out of memory. Here a pair costs one bit.
"""

from collections.abc import Iterator

from graphframes import GraphFrame
from graphframes.lib import Pregel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.settings import Direction

BITMAP_BITS = 32_768
"""The size of Spark's bitmaps."""


def within_hops(
    edges: DataFrame, numbered: DataFrame, users: int, hops: int, direction: Direction, bits: int = BITMAP_BITS
) -> Iterator[DataFrame]:
    """Whom each user reaches in at most ``hops`` steps, for ``bits`` targets at a time.

    Args:
        edges: ``src string, dst string``.
        numbered: ``user string, number int``, with the numbers 0 to ``users`` - 1.

    Yields:
        ``user string, first int, reached binary``. Bit i, lowest first, is for number ``first`` + i.
        ``reached`` is null if none is. Each result is unpersisted when the next is asked for.
    """
    forward, backward = edges.select("src", "dst"), edges.selectExpr("dst AS src", "src AS dst")
    steps = {"out": forward, "in": backward, "both": forward.union(backward).distinct()}[direction]
    # With a step to oneself, a user's new bitmap is just the union of the messages.
    steps = steps.union(numbered.selectExpr("user AS src", "user AS dst"))
    for first in range(0, users, bits):
        length = -(-min(bits, users - first) // 8)
        own_bit = f"substring(bitmap_construct_agg(pmod(number - {first}, {bits})), 1, {length})"
        vertices = numbered.groupBy("user", "number").agg(
            F.expr(f"CASE WHEN number BETWEEN {first} AND {first + bits - 1} THEN {own_bit} END AS own")
        )
        result = (
            GraphFrame(vertices.selectExpr("user AS id", "own"), steps)
            .pregel.setMaxIter(hops)
            .setCheckpointInterval(0)
            .withVertexColumn("reached", F.col("own"), Pregel.msg())
            .sendMsgToSrc(Pregel.dst("reached"))
            .aggMsgs(F.substring(F.bitmap_or_agg(Pregel.msg()), 1, length))
            .run()
        )
        yield result.selectExpr("id AS user", f"{first} AS first", "reached")
        result.unpersist()
