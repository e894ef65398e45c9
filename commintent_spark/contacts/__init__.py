"""New contacts: which strangers each user is likely to address."""

METHODS = {
    "ranker": "ranker.method.Ranker",
    "proximity": "proximity.method.Proximity",
    "random": "baselines.Random",
    "shortest-distance": "baselines.ShortestDistance",
    "common-neighbors": "baselines.CommonNeighbours",
    "shared-vocabulary": "baselines.SharedVocabulary",
    "adamic-adar": "baselines.AdamicAdar",
    "katz": "baselines.Katz",
    "jaccard": "baselines.Jaccard",
    "preferential-attachment": "baselines.PreferentialAttachment",
    "popular": "baselines.Popular",
    "active": "baselines.Active",
    "active-in-groups": "baselines.ActiveInGroups",
    "pagerank": "baselines.PageRank",
}
"""Each method's class, by name, so that ``--help`` imports none of them."""

DEFAULT_METHOD = "ranker"
