"""The interface of every method."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from commintent_spark.drafts.features import Features
from commintent_spark.kernels.arrays import Floats


@dataclass(frozen=True)
class Method(ABC):
    """Its fields are what it has learned. They are saved as JSON."""

    columns: ClassVar[tuple[str, ...]] = ()
    """Features that are written beside the score."""
    floor: ClassVar[float] = 0
    """A score no higher than this says that the method knows nothing for the candidate."""

    @abstractmethod
    def score(self, features: Features) -> Floats:
        """One score for each candidate."""

    def strengths(self, scores: Floats) -> Floats:
        """Scores above ``floor``, on a scale like that of log odds."""
        return np.log(scores)

    @abstractmethod
    def explain(self, features: Features) -> list[str]:
        """What is true of each candidate and made them score above ``floor``, or "" where there is nothing to tell."""
