"""What an evaluation or an analysis found, before it is put into words and charts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from commintent_spark.errors import Unsupported


@dataclass
class Findings:
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Summaries and bounded samples."""
    facts: dict[str, Any] = field(default_factory=dict)
    """How they were made, such as a cut-off or a sample's size."""
    gaps: dict[str, str] = field(default_factory=dict)
    """Why the data cannot support a table, by its name."""

    def update(self, other: "Findings") -> None:
        self.tables |= other.tables
        self.facts |= other.facts
        self.gaps |= other.gaps

    def add_ranker(self, task: str, notes: dict[str, Any]) -> None:
        """What the ``contact``, ``mention`` or ``answer`` ranker chose, and which signals it leans on."""
        self.facts[f"{task}_ranker"] = notes
        self.tables[f"{task}_signals"] = pd.DataFrame(notes["importance"].items(), columns=["signal", "share"])

    @contextmanager
    def attempt(self, *names: str) -> Iterator[None]:
        """Note why the block cannot make these tables, rather than stop."""
        try:
            yield
        except Unsupported as gap:
            self.gaps |= dict.fromkeys(names, str(gap))
