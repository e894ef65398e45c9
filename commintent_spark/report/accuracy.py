"""Words, a chart and a table for a comparison of methods, whichever the task."""

from collections.abc import Sequence

import pandas as pd

from commintent_spark.evaluation import NOT_BASELINES
from commintent_spark.report import charts
from commintent_spark.report.blocks import Chart

OPTIMISTIC = "These figures are optimistic: random folds let the future into training."
OF_DRAFTS = ("MRR@10", "Hit@1", "Hit@5", "Hit@10")
_TOO_FEW_CASES = 30


def best_first(accuracy: pd.DataFrame, metric: str, subset: str = "all") -> pd.DataFrame:
    rows = accuracy[(accuracy.subset == subset) & (accuracy.metric == metric)]
    return rows.sort_values("mean", ascending=False, kind="stable")


def mean_of(accuracy: pd.DataFrame, method: str, metric: str, subset: str = "all") -> float:
    return float(best_first(accuracy, metric, subset).set_index("method")["mean"][method])


def chart(caption: str, accuracy: pd.DataFrame, metric: str, subset: str = "all") -> Chart:
    return charts.bars(caption, best_first(accuracy, metric, subset), "method", metric, stress=NOT_BASELINES)


def table(accuracy: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Ordered by the first metric, which also has its lift."""
    first = best_first(accuracy, metrics[0]).set_index("method")
    cells = {
        metric: best_first(accuracy, metric).set_index("method").apply(_with_interval, axis=1) for metric in metrics
    }
    lifts = first.apply(lambda row: "best baseline" if row.name == row.best_baseline else _lift(row), axis=1)
    shown = pd.DataFrame(cells).reindex(first.index)
    shown.insert(1, "lift", lifts)
    return shown.reset_index()


def verdict(accuracy: pd.DataFrame, method: str, metric: str) -> str:
    """How a method fares against the best baseline, as far as the interval lets one say."""
    row = best_first(accuracy, metric).set_index("method").loc[method]
    if pd.isna(row.lift_low):
        return ""
    rival = f"the best simple rule, {row.best_baseline}"
    if row.lift_low > 0:
        return f"The {method} method beats {rival}, by {row.lift:.0%} in {metric}."
    if row.lift_high < 0:
        return f"The {method} method is {-row.lift:.0%} worse in {metric} than {rival}."
    return f"The {method} method cannot be told apart from {rival}."


def verdicts(accuracy: pd.DataFrame, metric: str) -> str:
    methods = best_first(accuracy, metric).method
    return " ".join(filter(None, (verdict(accuracy, method, metric) for method in methods if method in NOT_BASELINES)))


def winner(accuracy: pd.DataFrame, method: str, task: str) -> str:
    is_alone = accuracy.method.nunique() == 1
    return f"The {method} method was tested." if is_alone else f"{task} are best predicted by {method}."


def caution(cases: int) -> str:
    return " With so few cases, take this as a hint only." if cases < _TOO_FEW_CASES else ""


def _with_interval(row: pd.Series) -> str:
    return f"{row['mean']:.3f}" + (
        "" if pd.isna(row.high) else f" ±{max(row.high - row['mean'], row['mean'] - row.low):.3f}"
    )


def _lift(row: pd.Series) -> str:
    if pd.isna(row.lift):
        return ""
    return f"{row.lift:+.0%}" + ("" if pd.isna(row.lift_low) else f" ({row.lift_low:+.0%} to {row.lift_high:+.0%})")
