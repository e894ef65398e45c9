"""What tasks share of a community: its people and ties as arrays, but no posts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from commintent_spark.contacts.facets import Facet
from commintent_spark.data.times import MICROS_PER_DAY
from commintent_spark.engine.storage import Location, read_parquet
from commintent_spark.kernels.arrays import Floats, Ints, Mask, inverse, positions, scale_rows, unit_rows
from commintent_spark.kernels.network import Network
from commintent_spark.settings import Direction, Settings


@dataclass(frozen=True)
class Snapshot:
    """Users are numbered in the order of their ids, so a tie that goes to the lower number goes to the lower id."""

    ids: pa.Array
    names: pa.Array
    """Real ones, where they are known."""
    handles: pa.Array
    once_suggestible: Mask
    """Neither a bot nor a guest."""
    suggestible: Mask
    """Nor departed."""
    recently_sent: Floats
    last_sent: Ints
    """In microseconds. It is 0 if nothing that they sent has a time, and -1 if they sent nothing."""
    groups: Facet
    """Each user's posts in each group."""
    group_heats: csr_array
    """The same, each halved for every ``recent_days`` of its age."""
    tags: Facet
    """Each user's posts with each tag."""
    network: Network
    in_degree: Ints
    recent_in_degree: Ints
    recent_days: float
    until: int | None
    """The history's end, in microseconds."""

    @classmethod
    def read(cls, people_file: Location, neighbours: Location, settings: Settings, until: int | None) -> "Snapshot":
        people, lists = read_parquet(people_file).sort_by("user"), read_parquet(neighbours)
        ids, size = people["user"].combine_chunks(), len(people)
        linked, ties = positions(lists["id"], ids), pc.list_flatten(lists["addressed"])
        sources = np.repeat(linked, pc.list_value_length(lists["addressed"]).fill_null(0).to_numpy())
        cells = sources, positions(pc.struct_field(ties, "id"), ids)
        decayed = csr_array((pc.struct_field(ties, "decayed_weight").to_numpy(), cells), shape=(size, size))
        in_degree, recent_in_degree = np.zeros((2, size), np.int64)
        in_degree[linked], recent_in_degree[linked] = (lists[f"{age}in_degree"].to_numpy() for age in ("", "recent_"))
        once_suggestible, graph = ~people["barred"].to_numpy(), settings.graph
        return cls(
            ids,
            pc.coalesce(people["real_name"], people["name"]).combine_chunks(),
            people["name"].combine_chunks(),
            once_suggestible,
            once_suggestible & ~people["departed"].to_numpy(),
            people["recently_sent"].to_numpy(),
            people["last_sent"].fill_null(-1).to_numpy(),
            _uses(people["groups"], "posts"),
            _uses(people["groups"], "heat").matrix,
            _uses(people["tags"], "posts"),
            Network.of(decayed, graph.direction, graph.candidate_direction or graph.direction),
            in_degree,
            recent_in_degree,
            settings.baselines.recent_days,
            until,
        )

    def __len__(self) -> int:
        return len(self.ids)

    def named(self, users: Ints, candidates: Ints) -> dict[str, pa.Array]:
        """The columns that say who is in each pair."""
        kinds = {"": self.ids, "_name": self.names, "_handle": self.handles}
        roles = {"user": users, "candidate": candidates}
        return {role + kind: known.take(own) for role, own in roles.items() for kind, known in kinds.items()}

    def strangers(self, users: Ints, known: Direction = "both") -> Mask:
        """For each of ``users``, who may be suggested. Edges in the ``known`` direction rule people out."""
        eligible = np.tile(self.suggestible, (len(users), 1))
        eligible[self.network.ties[known][users].nonzero()] = False
        eligible[np.arange(len(users)), users] = False
        return eligible

    @property
    def is_isolated(self) -> Mask:
        return self.network.degrees("both") <= 1

    def has_sent_within(self, days: float) -> Mask:
        """Of the history's end. Where nothing has a time, whoever sent anything."""
        return self.last_sent > max((self.until or 0) - days * MICROS_PER_DAY, -1)

    @cached_property
    def popularity(self) -> Ints:
        """How many people addressed each user lately, or ever if no edge is recent or dated."""
        return self.recent_in_degree if self.recent_in_degree.any() else self.in_degree

    @cached_property
    def most_popular_first(self) -> Ints:
        return np.lexsort((-self.recently_sent, -self.in_degree, -self.popularity))

    @cached_property
    def group_activity(self) -> tuple[csr_array, csr_array]:
        """The share of each user's recent posts that are in each group, and of each group's that are by each user."""
        # A trace of what is long past, so that it still outranks what never happened.
        heats = self.group_heats + 1e-6 * self.groups.matrix
        habits, voices = heats.sqrt(), heats.T.tocsr()
        return scale_rows(habits, inverse(habits.sum(axis=1))), scale_rows(voices, 1 / (voices.sum(axis=1) + 1))

    @cached_property
    def tag_profiles(self) -> csr_array:
        return unit_rows(self.tags.matrix.astype(np.float64))


def _uses(column: pa.ChunkedArray, amount: str) -> Facet:
    lists = column.combine_chunks()
    labels, amounts = (pa.ListArray.from_arrays(lists.offsets, lists.values.field(name)) for name in ("label", amount))
    return Facet.from_lists(labels, amounts)
