"""The baselines. ``kernels/network.py`` has the formulas of those that use the graph."""

import numpy as np
import pandas as pd

from commintent_spark.contacts import reasons
from commintent_spark.contacts.method import Chosen, Method, Scores
from commintent_spark.contacts.reasons import Listed
from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.kernels.arrays import Floats, Ints, Mask, inverse
from commintent_spark.text.wording import counted, joined


class ByMutualContacts(Method):
    """A method whose best reason is the contacts that the two share."""

    def explain(self, listed: Listed, chosen: Chosen) -> list[str]:
        return reasons.mutual_contacts(listed)


class CommonNeighbours(ByMutualContacts):
    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        return Scores(snapshot.network.common_neighbours(users))


class Jaccard(ByMutualContacts):
    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        return Scores(snapshot.network.jaccard(users))


class AdamicAdar(ByMutualContacts):
    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        return Scores(snapshot.network.adamic_adar(users))


class Katz(ByMutualContacts):
    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        options = self.settings.baselines
        return Scores(snapshot.network.katz(users, options.katz_beta, options.katz_steps))


class PageRank(ByMutualContacts):
    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        options = self.settings.baselines
        return Scores(snapshot.network.pagerank(users, options.pagerank_damping, options.pagerank_steps))


class ShortestDistance(Method):
    """1 / hops."""

    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        return Scores(inverse(snapshot.network.hops(users)))

    def explain(self, listed: Listed, chosen: Chosen) -> list[str]:
        return [f"{counted(round(1 / score), 'step')} from you" for score in chosen.pick(chosen.scores.total)]


class PreferentialAttachment(Method):
    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        return Scores(snapshot.network.preferential_attachment(users))

    def explain(self, listed: Listed, chosen: Chosen) -> list[str]:
        degrees = listed.snapshot.network.degrees("both")[listed.candidates]
        return [f"has {counted(degree, 'contact')}" for degree in degrees]


class SharedVocabulary(Method):
    """The cosine of two users' hashtag counts (Chelmis and Prasanna, Eq. 11)."""

    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        return Scores((snapshot.tag_profiles @ snapshot.tag_profiles[users].T).T.toarray(order="C"))

    def explain(self, listed: Listed, chosen: Chosen) -> list[str]:
        return reasons.shared_tag(listed)


class Popular(Method):
    """How many distinct people addressed the candidate lately."""

    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        return _same_for_all(snapshot.popularity, wanted)

    def explain(self, listed: Listed, chosen: Chosen) -> list[str]:
        return reasons.popularity(listed)


class Active(Method):
    """How many posts and messages the candidate sent lately."""

    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        return _same_for_all(snapshot.recently_sent, wanted)

    def explain(self, listed: Listed, chosen: Chosen) -> list[str]:
        return reasons.activity(listed)


class ActiveInGroups(Method):
    """The candidate's share of the recent posts in each group, weighted by where the user has posted lately."""

    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        habits, voices = snapshot.group_activity
        return Scores((habits[users] @ voices).toarray())

    def explain(self, listed: Listed, chosen: Chosen) -> list[str]:
        return joined(reasons.any_group(listed), reasons.activity(listed))


class Random(Method):
    """Uniform in (0, 1], fixed by the seed and the user's id."""

    def score(self, snapshot: Snapshot, users: Ints, wanted: Mask) -> Scores:
        keys = pd.util.hash_array(snapshot.ids.take(users).to_numpy(zero_copy_only=False))
        return Scores(
            1
            - np.array(
                [np.random.default_rng([self.settings.seed, key]).random(len(snapshot)) for key in keys.tolist()]
            )
        )

    def explain(self, listed: Listed, chosen: Chosen) -> list[str]:
        return ["chosen at random"] * len(listed.users)


def _same_for_all(values: Ints | Floats, wanted: Mask) -> Scores:
    return Scores(np.broadcast_to(values.astype(float), wanted.shape))
