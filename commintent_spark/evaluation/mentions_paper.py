"""Jiang, Sha and Wang's own experiment: tell a mention from another of the author's mentionees, in ten folds."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.data.dataset import Dataset
from commintent_spark.drafts import cases, training
from commintent_spark.drafts.encoder import Draft
from commintent_spark.drafts.events import Event
from commintent_spark.drafts.features import PAPER_FEATURES, Features
from commintent_spark.drafts.history import History
from commintent_spark.drafts.method import Method
from commintent_spark.drafts.people import People
from commintent_spark.drafts.predictor import MENTIONS, TASKS
from commintent_spark.drafts.timeline import Timeline, logged_events
from commintent_spark.engine.progress import log, step
from commintent_spark.engine.scratch import Scratch
from commintent_spark.errors import Unsupported
from commintent_spark.evaluation.findings import Findings
from commintent_spark.evaluation.mention_filters import filter_posts
from commintent_spark.evaluation.mentions import changes_without
from commintent_spark.evaluation.metrics import accuracy
from commintent_spark.kernels.arrays import Arrays
from commintent_spark.learning.small_svm import fit_small_svm
from commintent_spark.settings import Settings
from commintent_spark.settings.overrides import as_settings

FOLDS = 10
PERIODS = (0.2, 0.4, 0.6, 0.8, 1.0)
_METRICS = ["precision", "accuracy", "AUC"]


def in_folds(
    data: Dataset, names: Sequence[str], settings: Settings, scratch: Scratch, with_ablation: bool
) -> Findings:
    with step(scratch.engine, "Filtering posts"):
        kept, removed = filter_posts(data, scratch)
    facts = {"protocol": "paper", "topics": settings.mentions.topics}
    found = Findings({"mention_filters": removed}, {"mentions": facts})
    if "ranker" in names:
        found.gaps["ranker"] = "commintent's ranker orders whole lists, so only `--protocol temporal` tests it."
    with found.attempt("mention_accuracy"):
        if set(names) == {"ranker"}:
            raise Unsupported(found.gaps.pop("ranker"))
        baselines = {name: TASKS[MENTIONS].method(name)() for name in names if name not in training.LEARNERS}
        rows = _instances(data, kept, baselines, settings, scratch)
        columns = ({"svm": list(PAPER_FEATURES)} if "svm" in names else {}) | {name: [name] for name in baselines}
        found.facts["mentions"] = facts | {"mentions": len(rows) // 2}
        found.tables |= _experiments(rows, columns, settings, with_ablation)
    return found


def _instances(
    data: Dataset, kept: DataFrame, baselines: Mapping[str, Method], settings: Settings, scratch: Scratch
) -> pd.DataFrame:
    """Two rows for each of a sample of mentions, in time order: the person mentioned, and another mentionee."""
    posts = scratch.materialise(cases.mentioning(data).drop("text").join(kept, "post_id", how="inner"), "kept")
    mentionees = posts.groupBy("author").agg(
        F.expr("sort_array(array_distinct(flatten(collect_list(mentions)))) AS known")
    )
    each = posts.join(mentionees, "author", how="inner").withColumns(
        {"others": F.array_except("known", "mentions"), "dst": F.explode("mentions")}
    )
    drawn = F.expr(f"get(others, CAST(pmod(xxhash64({settings.seed}, post_id, dst), size(others)) AS int))")
    pairs = each.where("size(others) > 0").withColumn("mentions", F.array("dst", drawn)).select(posts.columns)
    pairs = scratch.materialise(cases.sample(pairs, settings.evaluate.drafts, settings.seed), "pairs")
    if (count := pairs.count()) < 2 * FOLDS:
        raise Unsupported(
            f"This test needs {2 * FOLDS} mentions that pass its filters, and whose author has mentioned someone else "
            f"too. The archive has {count or 'none'}."
        )

    # As in the paper, only the filtered posts have topics. Ties come from every event, dated or not.
    texts = data.records.drop("text").join(
        kept.join(pairs.select("post_id"), "post_id", how="left_semi"), "post_id", how="left"
    )
    texts = texts.withColumn("hashtags", F.when(F.col("text").isNotNull(), F.col("hashtags")))
    filtered = data.narrowed(scratch.materialise(texts, "texts"))
    whole_sample = as_settings({"mentions.topic_posts": 2_000_000, "evaluate.use_undated": True}, base=settings)
    model, people = training.untrained(filtered, whole_sample, scratch, ["svm"])
    timeline = Timeline.build(logged_events(filtered), model, people, scratch)

    def answer(history: History, people: People, draft: Draft, event: Event) -> Arrays:
        history.people.reserve(len(people))
        features = Features(history, people, draft, np.array([people.numbers[user] for user in event.mentions or ()]))
        about = {
            "micros": np.full(2, event.micros),
            "pair": np.full(2, event._replace(post_id=None).key),
            "label": np.array([1, 0]),
        }
        return (
            about
            | {name: getattr(features, name) for name in PAPER_FEATURES}
            | {name: method.score(features) for name, method in baselines.items()}
        )

    schema = pa.schema(
        dict.fromkeys(("micros", "pair", "label"), pa.int64())
        | dict.fromkeys((*PAPER_FEATURES, *baselines), pa.float64())
    )
    with step(scratch.engine, "Computing features"):
        return (
            timeline.ask(pairs, answer, schema, scratch).toArrow().to_pandas().sort_values(["micros", "pair", "label"])
        )


def _experiments(
    rows: pd.DataFrame, columns: Mapping[str, list[str]], settings: Settings, with_ablation: bool
) -> dict[str, pd.DataFrame]:
    log.info("Cross-validating")
    periods = []
    for share in PERIODS:
        observed = rows.iloc[: 2 * int(len(rows) // 2 * share)]
        if len(observed) >= 4 * FOLDS:
            periods += [
                _cross_validate(observed, own, settings).assign(method=name, period=share)
                for name, own in columns.items()
            ]
    folds = pd.concat(periods)
    tables = {
        "mention_accuracy": accuracy(folds[folds.period == 1].assign(subset="all"), _METRICS),
        "mention_periods": accuracy(folds, _METRICS, within="period"),
    }
    if with_ablation and "svm" in columns:
        ablated = (
            _cross_validate(rows, [name for name in PAPER_FEATURES if name != left_out], settings).assign(
                without=left_out
            )
            for left_out in ("nothing", *PAPER_FEATURES)
        )
        tables["mention_features"] = changes_without(pd.concat(ablated), _METRICS)
    return tables


def _cross_validate(rows: pd.DataFrame, columns: list[str], settings: Settings) -> pd.DataFrame:
    """A row of metrics for each fold. A mention and its negative share a fold, so the classes are always even.

    A baseline is the same classifier on its one score, which learns only its threshold and direction.
    """
    from sklearn.metrics import accuracy_score, precision_score, roc_auc_score

    features, labels = np.log1p(rows[columns].to_numpy()), rows.label.to_numpy()
    folds = np.repeat(np.random.default_rng(settings.seed).permutation(len(rows) // 2) % FOLDS, 2)
    results = []
    for held in (folds == fold for fold in range(FOLDS)):
        weights, intercept = fit_small_svm(features[~held], labels[~held], settings.mentions.regularisation)
        margins, truth = features[held] @ weights + intercept, labels[held]
        results.append(
            (
                precision_score(truth, margins > 0, zero_division=0),
                accuracy_score(truth, margins > 0),
                roc_auc_score(truth, margins),
            )
        )
    return pd.DataFrame(results, columns=_METRICS)
