"""Fitting the paper's classifier, with MLlib where there is one."""

from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.drafts import cases
from commintent_spark.drafts.encoder import Draft
from commintent_spark.drafts.events import Event
from commintent_spark.drafts.features import PAPER_FEATURES
from commintent_spark.drafts.history import History
from commintent_spark.drafts.mentions.svm import Svm
from commintent_spark.drafts.people import People
from commintent_spark.drafts.timeline import Timeline
from commintent_spark.engine.progress import step
from commintent_spark.engine.scratch import Scratch
from commintent_spark.engine.storage import Location, read_parquet
from commintent_spark.engine.tasks import run_alone
from commintent_spark.errors import Unsupported
from commintent_spark.kernels.arrays import Arrays, Floats
from commintent_spark.learning.small_svm import fit_small_svm
from commintent_spark.settings import Settings

_ROWS = pa.schema({"label": pa.float64(), **dict.fromkeys(PAPER_FEATURES, pa.float64())})
_ROUNDS = 100
# A post that names a crowd would otherwise outweigh all the others.
_MOST_POSITIVES = 20


def train_svm(timeline: Timeline, mentioning: DataFrame, settings: Settings, scratch: Scratch) -> Svm:
    rows = training_rows(timeline, mentioning, settings, scratch)
    with step(scratch.engine, "Fitting the SVM"):
        return fit_svm(rows, settings.mentions.regularisation, scratch)


def training_rows(timeline: Timeline, mentioning: DataFrame, settings: Settings, scratch: Scratch) -> Location:
    """``label``, 0 or 1, and the six features."""
    with step(scratch.engine, "Computing features"):
        drafts = cases.latest(mentioning, settings.mentions.training_drafts)
        rows = timeline.keeping(words=False, questions=False).ask(
            drafts, partial(_labelled_rows, settings=settings), _ROWS, scratch
        )
        return scratch.save(rows, "features")


def fit_svm(rows: Location, regularisation: float, scratch: Scratch) -> Svm:
    """A linear SVM on log1p of the six features, standardised, with the classes balanced."""
    counts, typical = run_alone(lambda: _summary(rows), scratch).read()
    if not all(counts):
        raise Unsupported(
            "There is too little to learn from: no mention in this archive chose one of several people who were "
            "already known. Use a longer history, or a baseline such as --method last-speaker."
        )
    if scratch.engine.has_mllib:
        weights, intercept = _fit_with_mllib(scratch.spark.read.parquet(rows.spark_pattern), counts, regularisation)
    else:
        weights, intercept = run_alone(lambda: fit_small_svm(*logs_and_labels(rows), regularisation), scratch).read()
    return Svm(dict(zip(PAPER_FEATURES, weights.tolist(), strict=True)), intercept, typical)


def logs_and_labels(rows: Location) -> tuple[Floats, Floats]:
    """Sorted, since sums of floats depend on their order. The settings bound their number."""
    table = read_parquet(rows).sort_by([(name, "ascending") for name in _ROWS.names])
    return np.log1p(np.column_stack([table[name] for name in PAPER_FEATURES])), table["label"].to_numpy()


def _summary(rows: Location) -> tuple[list[int], dict[str, float]]:
    """The size of each class, and the means of those who were not mentioned."""
    logs, labels = logs_and_labels(rows)
    counts = np.bincount(labels.astype(int), minlength=2).tolist()
    means = logs[labels == 0].sum(axis=0) / max(counts[0], 1)
    return counts, dict(zip(PAPER_FEATURES, means.tolist(), strict=True))


def _fit_with_mllib(rows: DataFrame, counts: list[int], regularisation: float) -> tuple[Floats, float]:
    from pyspark.ml.classification import LinearSVC
    from pyspark.ml.feature import VectorAssembler

    logs = rows.select("label", *(F.log1p(name).alias(name) for name in PAPER_FEATURES))
    ordered = logs.coalesce(1).sortWithinPartitions(*logs.columns)
    weighted = ordered.withColumn("weight", F.when(F.col("label") == 1, 1 / counts[1]).otherwise(1 / counts[0]))
    vectors = VectorAssembler(inputCols=list(PAPER_FEATURES), outputCol="features").transform(weighted)
    fitted = LinearSVC(weightCol="weight", regParam=regularisation, standardization=True, maxIter=_ROUNDS).fit(vectors)
    return fitted.coefficients.toArray(), fitted.intercept


def _labelled_rows(history: History, people: People, draft: Draft, event: Event, settings: Settings) -> Arrays:
    """Those whom the post mentioned, and some of the other people who were known by then."""
    everyone, is_mentioned = cases.question(history, people, draft, event)
    mentioned, others = everyone.candidates[is_mentioned][:_MOST_POSITIVES], everyone.candidates[~is_mentioned]
    drawn = min(settings.mentions.negatives if len(mentioned) else 0, len(others))
    negatives = np.random.default_rng([settings.seed, event.key]).choice(others, drawn, replace=False)
    features = everyone.of(np.append(mentioned, negatives))
    return {"label": np.repeat([1.0, 0.0], [len(mentioned), drawn])} | {
        name: getattr(features, name) for name in PAPER_FEATURES
    }
