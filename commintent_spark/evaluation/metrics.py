"""Measures of ranked lists, their means with 95% intervals, and lift."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from commintent_spark.evaluation import NOT_BASELINES
from commintent_spark.kernels.arrays import Floats, Ints, Mask
from commintent_spark.learning.metrics import ndcg


def ranking_metrics(hits: Mask, relevant: Ints, depths: Sequence[int]) -> pd.DataFrame:
    """``P@k``, ``R@k``, ``MRR@k``, ``nDCG@k`` and ``Hit@k`` of each list.

    Args:
        hits: A row for each list, true at each rank that holds a right answer.
        relevant: How many right answers each has, listed or not. At least one.
    """
    ranks = np.arange(1, hits.shape[1] + 1)
    columns: dict[str, Floats] = {}
    for k in depths:
        found = hits[:, :k].sum(axis=1)
        columns |= {
            f"P@{k}": found / k,
            f"R@{k}": found / relevant,
            f"MRR@{k}": (hits[:, :k] / ranks[:k]).max(axis=1),
            f"nDCG@{k}": ndcg(hits[:, :k], relevant),
            f"Hit@{k}": (found > 0).astype(float),
        }
    return pd.DataFrame(columns)


def metric_names(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if "@" in name]


def half_width(spread: Floats | pd.Series, count: Ints | pd.Series | int) -> Floats:
    """Of the 95% interval of a mean, by Student's t. Not a number for a single case."""
    return stdtrit(count - 1, 0.975) * spread / np.sqrt(count)


def wilson(hits: int, cases: int) -> tuple[float, float, float]:
    """A share, and its 95% interval."""
    from scipy.stats import binomtest

    if not cases:
        return np.nan, np.nan, np.nan
    low, high = binomtest(hits, cases).proportion_ci(method="wilson")
    return hits / cases, low, high


def means(cases: pd.DataFrame, by: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """The columns ``by``, then ``metric, mean, low, high, cases``."""
    grouped = cases.groupby(list(by), sort=False)
    found = pd.concat({name: grouped[name].agg(["mean", "std", "count"]) for name in metrics}, names=["metric"])
    margin = half_width(found["std"], found["count"])
    found = found.assign(low=(found["mean"] - margin).clip(0), high=(found["mean"] + margin).clip(upper=1))
    return found.reset_index().rename(columns={"count": "cases"})[[*by, "metric", "mean", "low", "high", "cases"]]


def lift(ours: Floats, theirs: Floats) -> tuple[float, float, float]:
    """The ratio of two means over the same cases, less 1, and its 95% interval by the delta method."""
    if not theirs.any():
        return np.nan, np.nan, np.nan
    ratio = ours.mean() / theirs.mean()
    margin = half_width(pd.Series(ours - ratio * theirs).std(), len(ours)) / theirs.mean()
    return float(ratio - 1), max(float(ratio - 1 - margin), -1.0), float(ratio - 1 + margin)


def accuracy(cases: pd.DataFrame, metrics: Sequence[str], within: str = "subset") -> pd.DataFrame:
    """Each method's means, and its lift over whichever baseline is best at that metric.

    Args:
        cases: ``method``, ``within`` and the metrics. Every method has the same cases in the same order.
    """
    table = means(cases, [within, "method"], metrics)
    values = dict(list(cases.groupby([within, "method"], sort=False)))
    baselines = table[~table.method.isin(NOT_BASELINES)].sort_values("mean", ascending=False, kind="stable")
    best = baselines.groupby([within, "metric"]).method.first()
    rows = []
    for part, method, metric in zip(table[within], table.method, table.metric, strict=True):
        rival = best.get((part, metric))
        pair = (values[part, name][metric].to_numpy() for name in (method, rival))
        rows.append((rival, *lift(*pair)) if rival else ("", np.nan, np.nan, np.nan))
    return table.join(pd.DataFrame(rows, columns=["best_baseline", "lift", "lift_low", "lift_high"]))


def spread(lists: pd.DataFrame) -> pd.DataFrame:
    """How many people each ``method`` has ``listed``, and the share of places that its favourite ten take."""
    places = {method: own.explode().value_counts() for method, own in lists.groupby("method").listed}
    rows = [(method, len(counts), counts.head(10).sum() / max(counts.sum(), 1)) for method, counts in places.items()]
    return pd.DataFrame(rows, columns=["method", "people", "top_ten_share"])
