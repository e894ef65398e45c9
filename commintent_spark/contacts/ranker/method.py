"""The ranker as a :class:`Method`."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from commintent_spark.contacts import reasons
from commintent_spark.contacts.community import Community
from commintent_spark.contacts.method import Chosen, Method, Scores
from commintent_spark.contacts.ranker.fitting import fit_scorer
from commintent_spark.contacts.ranker.shortlists import USERS_AT_ONCE, Shortlists
from commintent_spark.contacts.ranker.signals import SIGNALS, features_of
from commintent_spark.contacts.ranker.state import RankerState
from commintent_spark.contacts.reasons import Listed
from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.kernels.arrays import Ints, Mask
from commintent_spark.learning.columns import as_matrix
from commintent_spark.learning.scorer import LEARNED
from commintent_spark.text.wording import joined

_ALWAYS_WORTH_TELLING = ("neighbours", "group", "tag", "thread")


class Ranker(Method):
    """Learns, from this community's own history, which strangers people go on to address."""

    is_sparse = names_subjects = True

    def fit(self, community: Community) -> None:
        state = RankerState.build(community)
        self._evidence, self._scorer = state.evidence, fit_scorer(state, self.settings.seed, community.scratch)

    @property
    def has_fallen_back(self) -> bool:
        return self.notes["used"] != LEARNED

    @property
    def notes(self) -> dict[str, Any]:
        return self._scorer.notes

    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        return self._scores(users, len(snapshot), None)

    def score_given(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        return self._scores(users, len(snapshot), csr_array(wanted, dtype=np.float32))

    def score_among(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        return self._scores(users, len(snapshot), None, wanted)

    def explain(self, listed: Listed, chosen: Chosen) -> list[str]:
        cells, matrix = chosen.scores.workings
        rows = matrix[np.searchsorted(cells, chosen.rows * len(listed.snapshot) + chosen.candidates)]
        phrases = partial(SIGNALS.phrases, listed=listed, features=self._scorer.features, rows=rows)
        causes = self._scorer.reasons(rows, phrases, _ALWAYS_WORTH_TELLING)
        return joined(reasons.shared_subjects(listed), causes, reasons.standing(listed), most=2)

    def _scores(self, users: Ints, size: int, extra: csr_array | None, among: Mask | None = None) -> Scores:
        evidence, cells, matrices = self._evidence.load(), [], []
        for first in range(0, len(users), USERS_AT_ONCE):
            batch = slice(first, first + USERS_AT_ONCE)
            shortlists = Shortlists(
                evidence, users[batch], *(None if each is None else each[batch] for each in (extra, among))
            )
            cells.append((first + shortlists.rows) * size + shortlists.candidates)
            matrices.append(as_matrix(features_of(shortlists), self._scorer.features))
        places, matrix = np.concatenate(cells), np.concatenate(matrices)
        total = csr_array((self._scorer.scores(matrix), np.divmod(places, size)), shape=(len(users), size))
        return Scores(total, workings=(places, matrix))
