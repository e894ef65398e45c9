"""Whom a draft should @mention."""

METHODS = {
    "ranker": "ranker.MentionRanker",
    "svm": "svm.Svm",
    "common-neighbors": "baselines.CommonNeighbours",
    "jaccard": "baselines.Jaccard",
    "adamic-adar": "baselines.AdamicAdar",
    "preferential-attachment": "baselines.PreferentialAttachment",
    "most-mentioned": "baselines.MostMentioned",
    "recently-mentioned": "baselines.RecentlyMentioned",
    "last-speaker": "baselines.LastSpeaker",
}
"""Each method's class, by name, so that ``--help`` imports none of them."""

DEFAULT_METHOD = "ranker"
