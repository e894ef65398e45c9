"""Going on from a model's own history, where an archive begins with exactly the events that it was trained on."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.drafts.events import NONE
from commintent_spark.drafts.model import Memory
from commintent_spark.drafts.people import People
from commintent_spark.engine.scratch import Scratch
from commintent_spark.engine.state import State
from commintent_spark.kernels.arrays import Arrays

# Billions of numbers below this still add up within 64 bits.
_MODULUS = 2**31 - 1


@dataclass(frozen=True)
class Resumed:
    tables: State[dict[str, Arrays]]
    """A dump of the history."""
    until: int
    """The time of its last event, in microseconds."""


def checksum_of(events: DataFrame) -> int:
    """It is the same in any order of the rows, and is never 0."""
    # The hash skips a null, and so would not tell which column a value is in.
    each = F.xxhash64(*events.columns, *map(F.isnull, events.columns))
    return 1 + (events.agg(F.sum(F.pmod(each, F.lit(_MODULUS)))).collect()[0][0] or 0)


def resume(
    memory: Memory, events: DataFrame, people: People, first_draft: int, scratch: Scratch
) -> tuple[Resumed | None, People]:
    """Where to start, and ``people`` numbered to suit. None if any post has since been added, changed or left out."""
    history, until = memory.history, memory.history.latest
    if not history.checksum or first_draft <= until:
        return None, people
    known = [people.numbers.get(user, NONE) for user in memory.people.ids]
    if NONE in known or checksum_of(events.where(f"micros <= {until}")) != history.checksum:
        return None, people
    tables = State.save(history.dump(np.arange(len(known))), scratch.folder.new_child("history"))
    if not history.checksum:
        # Another thread has observed a post meanwhile.
        return None, people
    return Resumed(tables, until), people.only(np.append(known, np.setdiff1d(np.arange(len(people)), known)))
