"""The interface of every method."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.sparse import csr_array

from commintent_spark.contacts import METHODS
from commintent_spark.contacts.reasons import Listed
from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.kernels.arrays import Floats, Ints, Mask
from commintent_spark.learning.registry import class_named
from commintent_spark.settings import Settings

if TYPE_CHECKING:
    from commintent_spark.contacts.community import Community


@dataclass(frozen=True)
class Scores:
    """Some users by everyone. A score of 0 says that the method knows nothing for the pair."""

    total: Floats | csr_array
    parts: dict[str, Floats] = field(default_factory=dict)
    """One for each of the method's ``columns``."""
    workings: Any = None
    """Whatever else its ``explain`` needs."""


@dataclass(frozen=True)
class Chosen:
    """Chosen pairs of :class:`Scores`."""

    scores: Scores
    rows: Ints
    candidates: Ints

    def pick(self, table: Floats | csr_array) -> Floats:
        return table[self.rows, self.candidates] if len(self.rows) else np.zeros(0)


class Method(ABC):
    """Made and fitted on the driver, then sent to executors to score and explain."""

    columns: ClassVar[tuple[str, ...]] = ()
    """Parts of the score that are written beside it."""
    reads_posts: ClassVar[bool] = False
    """Whether a user's cost grows with their posts."""
    names_subjects: ClassVar[bool] = False
    """Whether it goes by text, so that its reasons are worth a pass over the posts."""
    is_sparse: ClassVar[bool] = False
    """Whether its scores are, so that many more users can be scored at once."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    def max_distance(self) -> int | None:
        """Nobody further away is listed."""
        return None

    @property
    def has_fallen_back(self) -> bool:
        """Whether, once fitted, it goes by one signal for want of history."""
        return False

    @property
    def notes(self) -> dict[str, Any]:
        """What it found while fitting, as JSON."""
        return {}

    def fit(self, community: "Community") -> None:  # noqa: B027
        """Build its state and learn, once. It can then rank any users of this community, any number of times."""

    def prepare(self, community: "Community", users: Ints, strangers_only: bool) -> None:  # noqa: B027
        """Run whatever further Spark jobs one ranking of these users needs."""

    @abstractmethod
    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        """Score ``users`` (ascending) against everyone. Only the ``wanted`` cells need be right."""

    def score_given(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        """As :meth:`score`, but a method with a shortlist must score the ``wanted`` cells off it too."""
        return self.score(snapshot, users, wanted)

    def score_among(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        """As :meth:`score`, but a method with a shortlist must draw it from the ``wanted`` cells."""
        return self.score(snapshot, users, wanted)

    @abstractmethod
    def explain(self, listed: Listed, chosen: Chosen) -> list[str]:
        """What is true of each pair and made it score above 0, or "" where there is nothing to tell."""


def method_named(name: str, settings: Settings) -> Method:
    return class_named(name, METHODS, __package__)(settings)
