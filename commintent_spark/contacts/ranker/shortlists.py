"""A few hundred strangers for each of some users. The same rule serves training and prediction."""

import numpy as np
from scipy.sparse import csr_array

from commintent_spark.contacts.ranker.embedding import unit
from commintent_spark.contacts.ranker.evidence import FAN_OUT, Evidence, Uses
from commintent_spark.kernels.arrays import Floats, Ints, Mask, row_sizes
from commintent_spark.kernels.sparse import dense_dots, row_dots, top_entries, values_at
from commintent_spark.kernels.top import best

USERS_AT_ONCE = 128
# How many of a user's places and words lead to candidates.
_PLACES_FOLLOWED, _WORDS_FOLLOWED = 30, 50
# How many of the people in demand are considered. It leaves enough once a user's contacts are taken out.
_CROWD = 600


class Shortlists:
    """The candidates of ``users``, and ways to read the evidence at each pair. Pairs are in the order of ``cells``."""

    def __init__(
        self, evidence: Evidence, users: Ints, extra: csr_array | None = None, among: Mask | None = None
    ) -> None:
        """``extra`` holds more pairs to describe, which change nothing for the others. Only ``among`` are drawn."""
        self.evidence, self.users = evidence, users
        self._shape = len(users), len(evidence.is_open)
        graph, words = evidence.graph, evidence.words

        # Scores that reach out from each user, in a bounded number of steps.
        self.two_steps = graph.steps[users] @ graph.steps
        self.two_recent_steps = graph.recent_steps[users] @ graph.recent_steps
        self.three_steps = top_entries(self.two_steps, FAN_OUT) @ graph.steps
        peers = top_entries(graph.profiles_near[users] @ graph.profiles_back, FAN_OUT)
        peers = peers.multiply(peers).tocsr()
        self.addressed_by_peers, self.met_by_peers = peers @ graph.out_steps, peers @ graph.new_ties
        self.like_contacts = graph.profiles_near[users] @ graph.alike
        self.same_keywords = words.keywords[users] @ words.keywords_back

        shortlisted = self._shortlisted(evidence.is_open if among is None else among)
        self.cells = shortlisted if extra is None else shortlisted + extra
        self.cells.sort_indices()
        self.rows, self.candidates = np.repeat(np.arange(len(users)), row_sizes(self.cells)), self.cells.indices
        self.is_shortlisted = self.at(shortlisted) > 0

    def at(self, scores: csr_array) -> Floats:
        """From a matrix of ``users`` by everyone."""
        return values_at(scores, self.cells)

    def of_user(self, values: np.ndarray) -> np.ndarray:
        return values[self.users][self.rows]

    def dots(self, own: csr_array, theirs: csr_array | None = None) -> Floats:
        """The user's row of ``own`` times the candidate's row of ``theirs``, or of the same matrix."""
        return row_dots(own[self.users], own if theirs is None else theirs, self.cells)

    def cosines(self, own: Floats, theirs: Floats, through: csr_array | None = None) -> Floats:
        """The user's embedding, or its mean over their ties in ``through``, times the candidate's."""
        vectors = own[self.users] if through is None else unit(through[self.users] @ own)
        return dense_dots(vectors, theirs, self.rows, self.candidates)

    def _shortlisted(self, allowed: Mask) -> csr_array:
        """The union of each source's best strangers. The budgets were tuned on earlier windows."""
        evidence, users = self.evidence, self.users
        uses, standing, embeddings, words = evidence.uses, evidence.standing, evidence.embeddings, evidence.words
        is_open = np.atleast_2d(allowed).any(axis=0)
        budgets = [
            (self.two_steps, 50),
            (self.two_recent_steps, 30),
            (self.three_steps, 50),
            (self.addressed_by_peers, 70),
            (self.met_by_peers, 40),
            (self.like_contacts, 50),
            (self._same_columns(embeddings.pool, embeddings.seekers[users] @ embeddings.pool_factors), 110),
            (self._in_same_places(uses["group"]), 70),
            (self._in_same_places(uses["thread"]), 40),
            (self._in_same_places(uses["tag"]), 30),
            (self._in_same_places(uses["day"]), 40),
            (self._in_same_places(uses["together"]), 30),
            (top_entries(words.profiles[users], _WORDS_FOLLOWED) @ words.profiles_back, 20),
            (self.same_keywords, 20),
            (evidence.reactions.given[users], 30),
            (evidence.reactions.received[users], 20),
            (evidence.follows.given[users], 30),
            (evidence.follows.received[users], 20),
            (self._crowd(is_open, standing.meeting.sought_fresh), 25),
            (self._crowd(is_open, standing.meeting.sought_lately), 40),
            (self._crowd(is_open, standing.active.heat0), 25),
            (self._crowd(is_open, standing.active.heat1), 30),
            (self._crowd(is_open, standing.popular.degree), 10),
        ]
        own = csr_array((np.ones(len(users), np.float32), users, np.arange(len(users) + 1)), shape=self._shape)
        known = evidence.graph.known[users] + own
        parts = [top_entries(source, budget, known, allowed).tocoo() for source, budget in budgets]
        rows, columns = (np.concatenate([part.coords[axis] for part in parts]) for axis in (0, 1))
        return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=self._shape)

    def _in_same_places(self, uses: Uses) -> csr_array:
        return top_entries(uses.habits[self.users], _PLACES_FOLLOWED) @ uses.back

    def _crowd(self, is_open: Mask, values: np.ndarray) -> csr_array:
        """The same few hundred people for everyone."""
        chosen = best(values * is_open, _CROWD)
        return self._same_columns(chosen, np.tile(values[chosen], (len(self.users), 1)))

    def _same_columns(self, columns: Ints, values: Floats) -> csr_array:
        starts = np.arange(len(self.users) + 1, dtype=np.int32) * len(columns)
        return csr_array(
            (values.astype(np.float32, copy=False).ravel(), np.tile(columns.astype(np.int32), len(self.users)), starts),
            shape=self._shape,
        )
