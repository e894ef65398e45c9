"""The learned ranker for mentions."""

from dataclasses import dataclass
from typing import Any

from commintent_spark.drafts.mentions.shortlist import MentionShortlist
from commintent_spark.drafts.mentions.signals import SIGNALS
from commintent_spark.drafts.ranker import Ranker
from commintent_spark.learning.fitting import ModelSpec

_TREES = {
    "objective": "lambdarank",
    "lambdarank_truncation_level": 12,
    "num_iterations": 180,
    "learning_rate": 0.09,
    "num_leaves": 31,
    "max_depth": 7,
    "min_data_in_leaf": 50,
    "feature_fraction": 0.4,
    "lambda_l2": 5,
    "min_sum_hessian_in_leaf": 1,
}
# Changes to those for fewer than so many lists. On earlier windows, more or larger trees only overfitted them.
_TREES_FOR_FEWER: dict[int, dict[str, Any]] = {
    2_000: {"num_iterations": 60, "learning_rate": 0.1, "num_leaves": 15, "bin_construct_sample_cnt": 15_000},
    5_000: {"num_iterations": 120, "learning_rate": 0.07},
}
# Of more lists than this, only some wrong answers are kept. On earlier windows any loss was within noise.
_WHOLE_LISTS, _LEAST_KEPT = 4_500, 0.3


@dataclass(frozen=True)
class MentionRanker(Ranker):
    shortlist, signals, rules = MentionShortlist, SIGNALS, SIGNALS.rules

    @staticmethod
    def specs(lists: int, seed: int) -> list[ModelSpec]:
        trees = _TREES | next((own for limit, own in _TREES_FOR_FEWER.items() if lists < limit), {})
        return [ModelSpec(trees, seed, max(_WHOLE_LISTS / max(lists, _WHOLE_LISTS), _LEAST_KEPT))]
