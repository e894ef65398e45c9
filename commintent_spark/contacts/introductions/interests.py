"""What any two people have in common, even before they post, and how to tell them. No Spark."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack

from commintent_spark.contacts import reasons
from commintent_spark.contacts.facets import Facet
from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.data.schema import NAMES, TEXT
from commintent_spark.data.times import time_of
from commintent_spark.kernels.arrays import Floats, Ints, Mask, lists_as_matrix, unit_rows
from commintent_spark.kernels.sparse import paired_dots, top_entries
from commintent_spark.text.subjects import distinct, interests_in, salience
from commintent_spark.text.terms import shared_tokenizer
from commintent_spark.text.wording import counted, in_words, joined

_CHARACTERS_READ = 2_000
# Of each facet, so that a block of people is compared in bounded time.
_MOST_INTERESTS = 50
# To tell of fewer contacts would not flatter anyone.
_WELL_CONNECTED = 5


@dataclass(frozen=True)
class Interests:
    """Each array and matrix has a row for every user."""

    subjects: Facet
    """Of their posts."""
    about: csr_array
    """Those of the same columns that their profile has."""
    groups: Facet
    """Where they have posted."""
    joined: csr_array
    profiles: csr_array
    """All of these and their tags, as unit rows."""
    joined_at: Ints
    newcomers_answered: Ints
    posts: Ints

    @classmethod
    def of(cls, snapshot: Snapshot, users: pa.Table, subjects: Facet | None, is_active: Mask) -> "Interests":
        """``users`` has a row for each of the snapshot's."""
        texts = zip(users["about"].to_pylist(), is_active, strict=True)
        told = [sorted(interests_in(text[:_CHARACTERS_READ])) if text and active else [] for text, active in texts]
        written = subjects or Facet(csr_array((len(snapshot), 0)), pa.array([], TEXT))
        subjects, about = _extended(written, told, _stemmed)
        subjects = replace(subjects, salience=np.array(list(map(salience, subjects.names.to_pylist()))))
        groups, joined = _extended(snapshot.groups, users["groups"].to_pylist(), str.lower)
        parts = [
            _weighted(subjects, about),
            _weighted(groups, joined + _matched(groups, told)),
            _weighted(snapshot.tags, _matched(snapshot.tags, told)),
        ]
        counts = (users[name].cast(pa.int64()).fill_null(0).to_numpy() for name in ("joined_at", "newcomers", "posts"))
        return cls(subjects, about, groups, joined, unit_rows(hstack(parts, format="csr")).sorted_indices(), *counts)

    def affinity(self, rows: Ints, columns: Ints) -> Floats:
        """The cosine of each of ``rows`` with each of ``columns``."""
        return (self.profiles[rows] @ self.profiles[columns].T).toarray().round(6)

    def affinity_of(self, users: Ints, rows: Ints, candidates: Ints) -> Floats:
        """The same for each of ``users[rows]`` with its candidate."""
        return paired_dots(self.profiles[users], self.profiles, rows, candidates).round(6)

    def main(self, people: Ints) -> Ints:
        """Each one's strongest interest, as a number to sort by."""
        strongest, found = top_entries(self.profiles[people], 1).tocoo(), np.full(len(people), -1)
        found[strongest.row] = strongest.col
        return found

    def reasons(self, snapshot: Snapshot, users: Ints, candidates: Ints) -> list[str]:
        """For each user, one or two clauses on why to meet their candidate."""
        listed = reasons.Listed(snapshot, users, candidates, self.subjects)
        written, posted = self.subjects.matrix, self.groups.matrix

        def common(phrase: str, facet: Facet, own: csr_array, theirs: csr_array) -> list[str]:
            both = own[users].multiply(theirs[candidates]).tocsr()
            return reasons.naming(phrase, map(distinct, facet.strongest(both, 8 if facet is self.subjects else 1)))

        subjects = joined(
            reasons.shared_subjects(listed),
            common("they have written about {}, which is in your profile", self.subjects, self.about, written),
            common("their profile mentions {}, which you have written about", self.subjects, written, self.about),
            common("both your profiles mention {}", self.subjects, self.about, self.about),
            most=1,
        )
        groups = joined(
            reasons.visited_group(listed),
            common("they have posted in “{}”, which you have joined", self.groups, self.joined, posted),
            common("they have joined “{}”, where you have posted", self.groups, posted, self.joined),
            common("you have both joined “{}”", self.groups, self.joined, self.joined),
            most=1,
        )
        is_new, regulars = snapshot.last_sent < 0, reasons.shared_group(listed)
        found = joined(
            subjects,
            list(map(self._welcome, is_new[users], is_new[candidates], candidates)),
            regulars,
            reasons.naming("you have both used the tag {}", snapshot.tags.shared(users, candidates, 1)),
            [phrase and f"you have {phrase}" for phrase in reasons.mutual_contacts(listed)],
            ["" if regular else phrase for regular, phrase in zip(regulars, groups, strict=True)],
            [
                f"they have talked with {contacts:,} people here" if contacts >= _WELL_CONNECTED else ""
                for contacts in snapshot.network.degrees("both")[candidates].tolist()
            ],
            most=2,
        )
        return [
            reason or self._record(snapshot, candidate) for reason, candidate in zip(found, candidates, strict=True)
        ]

    def _record(self, snapshot: Snapshot, candidate: int) -> str:
        """For someone who has sent something, and has nothing in common with the reader."""
        posts, last = self.posts[candidate], int(snapshot.last_sent[candidate])
        day = in_words(time_of(last)) if last else ""
        if posts >= reasons.REGULAR_POSTS:
            return f"they have written {posts:,} posts here, most recently on {day}"
        return f"they last wrote here on {day}" if day else "they have sent messages here"

    def _welcome(self, is_new: bool, they_are_new: bool, candidate: int) -> str:
        if they_are_new:
            return f"they are new here, since {in_words(time_of(int(self.joined_at[candidate])))}"
        answered = self.newcomers_answered[candidate] * is_new
        return f"they have answered {counted(answered, 'newcomer')}" if answered else ""


def _stemmed(name: str) -> str:
    return " ".join(shared_tokenizer().terms(name))


def _extended(facet: Facet, lists: Sequence[list[str] | None], key: Callable[[str], str]) -> tuple[Facet, csr_array]:
    """The facet with columns for the names in ``lists`` that it lacks, and those lists as a matrix."""
    names, given = facet.names.to_pylist(), sorted({name for own in lists for name in own or ()})
    columns = {key(name): column for column, name in reversed(list(enumerate(names)))} if given else {}
    exact = {name: column for column, name in enumerate(names)} if given else {}
    for name in given:
        if name not in exact:
            exact[name] = columns.setdefault(key(name), len(names))
            names += [name] * (exact[name] == len(names))
    found = np.array([exact[name] for own in lists for name in own or ()], np.int64)
    matrix = csr_array((facet.matrix.data, facet.matrix.indices, facet.matrix.indptr), shape=(len(lists), len(names)))
    return Facet(matrix, pa.array(names, TEXT)), lists_as_matrix(pa.array(lists, NAMES), found, len(names)).sign()


def _matched(facet: Facet, lists: Sequence[list[str]]) -> csr_array:
    """The groups or tags that are named in ``lists``."""
    return _extended(facet, lists, _stemmed)[1][:, : len(facet.names)]


def _weighted(facet: Facet, declared: csr_array) -> csr_array:
    """Unit rows of tf-idf. What someone says of themselves counts as much as two posts."""
    both = replace(facet, matrix=(facet.matrix + 2 * declared).tocsr())
    weights = both.matrix.log1p()
    weights.data *= both.rarity[weights.indices]
    return unit_rows(top_entries(weights, _MOST_INTERESTS))
