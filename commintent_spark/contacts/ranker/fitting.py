"""Which models the contact ranker adds up, and fitting them in one task."""

from commintent_spark.contacts.ranker.signals import SIGNALS
from commintent_spark.contacts.ranker.state import RankerState
from commintent_spark.engine.progress import step
from commintent_spark.engine.scratch import Scratch
from commintent_spark.engine.tasks import run_alone
from commintent_spark.learning.fitting import LabelledLists, ModelSpec, announce, fit
from commintent_spark.learning.scorer import Scorer

_TREES = {
    "objective": "binary",
    "num_iterations": 100,
    "learning_rate": 0.08,
    "num_leaves": 15,
    "max_depth": 5,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.3,
    "lambda_l2": 20,
    "min_sum_hessian_in_leaf": 1,
    "bin_construct_sample_cnt": 10_000,
}
# The share of wrong candidates that a model sees, and the number of lists from which three models are enough.
_WRONG_ANSWERS_KEPT = 0.25
_MANY_LISTS = 2_500


def fit_scorer(state: RankerState, seed: int, scratch: Scratch) -> Scorer:
    threads = scratch.engine.threads_of_a_lone_task

    def learn() -> Scorer:
        (names, latest), *earlier = (each.load() for each in state.examples)
        specs = model_specs(sum(len(lists) for _, lists in earlier), seed % 2**31)
        joined = LabelledLists.joined([latest.emptied(), *(lists for _, lists in earlier)])
        return fit(joined, latest, names, SIGNALS.rules, specs, threads)[0]

    with step(scratch.engine, "Fitting the ranker"):
        scorer = run_alone(learn, scratch, is_heavy=True).read()
    announce(scorer.notes)
    return scorer


def model_specs(lists: int, seed: int) -> list[ModelSpec]:
    """What is fitted to few lists varies a lot. More models steady it, and then cost little."""
    kinds = [(_TREES, False), (None, False), (None, True)]
    if lists < _MANY_LISTS:
        kinds += [(trees, not is_relaxed) for trees, is_relaxed in kinds]
    return [
        ModelSpec(trees, (seed + number) % 2**31, _WRONG_ANSWERS_KEPT, is_relaxed)
        for number, (trees, is_relaxed) in enumerate(kinds)
    ]
