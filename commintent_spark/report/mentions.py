"""The report's section on predicting mentions."""

from commintent_spark.evaluation.findings import Findings
from commintent_spark.evaluation.mention_filters import KEPT
from commintent_spark.evaluation.relationships import EVERYONE, RELATIONSHIPS
from commintent_spark.report import accuracy, charts, ranker
from commintent_spark.report.blocks import Block, Section
from commintent_spark.text.wording import counted

_FEATURES = {
    "uuim": "shared interests",
    "tutm": "the draft's topics",
    "ust": "social tie",
    "mis": "influence",
    "mmt": "momentum",
    "interaction": "interaction",
}
_COMPARISON = "Which method predicts best"


def section(found: Findings) -> Section:
    result = Section("Mentions")
    if "mention_filters" in found.tables:
        _add_filters(result, found)
    if why := found.gaps.get("mention_accuracy"):
        result.add_gap(_COMPARISON, why)
        result.headlines.append(f"Mentions could not be tested. {why}")
    result.add_gap("No model was written", found.gaps.get("model"))
    if "mention_accuracy" in found.tables:
        (_add_ranking if found.facts["mentions"]["protocol"] == "temporal" else _add_classifying)(result, found)
        result.add_gap("The SVM", found.gaps.get("svm"))
        result.add_gap("The ranker", found.gaps.get("ranker"))
        ranker.add_blocks(result, found, "mention")
    if "mention_features" in found.tables:
        _add_features(result, found)
    _add_relationships(result, found)
    return result


def _add_ranking(result: Section, found: Findings) -> None:
    table, facts = found.tables["mention_accuracy"], found.facts["mentions"]
    best = accuracy.best_first(table, "MRR@10").iloc[0]
    first, ten = (accuracy.mean_of(table, best.method, metric) for metric in ("Hit@1", "Hit@10"))
    lead = accuracy.winner(table, best.method, "Mentions")
    result.headlines.append(
        f"{lead} In {counted(best.cases, 'later post')}, the person mentioned was its first suggestion {first:.0%} of "
        "the time, "
        f"and in its top 10 {ten:.0%} of the time.{accuracy.caution(best.cases)}"
    )
    result.headlines += filter(None, [accuracy.verdicts(table, "MRR@10")])
    sample = (
        f", from a sample of {facts['sampled']:,} of the {facts['population']:,} with a mention"
        if facts["sampled"] < facts["population"]
        else ""
    )
    text = (
        f"Each method learned from the archive before {facts['cutoff']:%Y-%m-%d %H:%M} UTC. It then ranked everyone "
        "for "
        f"{counted(best.cases, 'later post')} that mention someone already seen{sample}, with the @names hidden and "
        "only earlier events in view. "
        "MRR@10 is 1 when the right person is first, ½ when second, and so on. Intervals are 95%, and lift is over "
        "the best baseline."
    )
    drawn = [accuracy.chart("All mentions", table, "MRR@10")]
    if len(first_time := accuracy.best_first(table, "MRR@10", "first-time")):
        drawn.append(
            accuracy.chart(
                f"First-time mentions ({counted(first_time.cases.iloc[0], 'post')})", table, "MRR@10", "first-time"
            )
        )
    result.blocks.append(
        Block(
            _COMPARISON,
            text,
            drawn,
            accuracy.table(table, accuracy.OF_DRAFTS),
            sources=["mention_accuracy"],
        )
    )


def _add_filters(result: Section, found: Findings) -> None:
    table = found.tables["mention_filters"]
    kept = table.set_index("outcome").loc[KEPT]
    text = (
        f"The second paper's five filters, in turn, keep {counted(kept.posts, 'post')}: {kept.share:.1%} here, and "
        "about 21% in the paper (Fig. 1)."
    )
    chart = charts.bars("What each filter removes", table, "outcome", "share of posts", [KEPT], ["share"], percent=True)
    result.blocks.append(Block("The paper's filters", text, [chart], sources=["mention_filters"]))


def _add_classifying(result: Section, found: Findings) -> None:
    table, facts = found.tables["mention_accuracy"], found.facts["mentions"]
    best = accuracy.best_first(table, "precision").iloc[0]
    result.headlines.append(
        f"In telling whom a post mentions from another of its author's mentionees, {best.method} has the best "
        "precision, "
        f"{best['mean']:.0%}, where chance gives 50%. {accuracy.OPTIMISTIC}"
    )
    result.headlines += filter(None, [accuracy.verdicts(table, "precision")])
    text = (
        f"Each of a sample of {counted(facts['mentions'], 'mention')} was paired with someone else whom its author "
        "mentions, and classified in ten folds, "
        f"with {facts['topics']} as topics. Intervals are 95%, over the folds. {accuracy.OPTIMISTIC}"
    )
    drawn = [
        accuracy.chart(caption, table, metric)
        for metric, caption in (("precision", "Precision"), ("AUC", "Area under the ROC curve"))
    ]
    result.blocks.append(
        Block(
            _COMPARISON,
            text,
            drawn,
            accuracy.table(table, ["precision", "accuracy", "AUC"]),
            sources=["mention_accuracy"],
        )
    )
    periods = found.tables["mention_periods"]
    drawn = [
        charts.lines(
            metric[0].upper() + metric[1:],
            own,
            "period",
            "mean",
            "method",
            ("share of the mentions, from the earliest", metric),
        )
        for metric, own in periods[periods.metric != "accuracy"].groupby("metric", sort=False)
    ]
    result.blocks.append(
        Block(
            "As the observation period grows",
            "The same test on the earliest part of the archive (Fig. 2).",
            drawn,
            sources=["mention_periods"],
        )
    )


def _add_features(result: Section, found: Findings) -> None:
    table = found.tables["mention_features"]
    metric = "MRR@10" if found.facts["mentions"]["protocol"] == "temporal" else "precision"
    own = table[(table.metric == metric) & (table.without != "nothing")].fillna(0).sort_values("change")
    own = own.assign(without=own.without.map(_FEATURES))
    chart = charts.bars(
        "Leaving out each feature",
        own,
        "without",
        f"change in {metric}",
        values=("change", "change_low", "change_high"),
        percent=True,
    )
    text = "The SVM was fitted again without each feature. In the paper, momentum mattered most (Fig. 3)."
    result.blocks.append(Block("Which of the paper's features matter", text, [chart], sources=["mention_features"]))
    if (worst := own.iloc[0]).change_high < 0:
        result.headlines.append(
            f"Of the SVM's features, {worst.without} matters most: without it, {metric} falls by {-worst.change:.0%}."
        )


def _add_relationships(result: Section, found: Findings) -> None:
    title = "Whom people mention"
    result.add_gap(title, found.gaps.get("mention_relationships"))
    if (table := found.tables.get("mention_relationships")) is None:
        return
    shares = table.pivot(index="split", columns="relationship", values="share").loc[
        table.split.unique(), list(RELATIONSHIPS)
    ]
    text = (
        "Friends follow each other, a followee is followed by the author, and a follower follows the author (Fig. "
        "4). Follows have no dates, so these are the relationships when they were gathered."
    )
    result.blocks.append(
        Block(
            title,
            text,
            [charts.shares("Mentions by relationship", shares, "share of mentions")],
            sources=["mention_relationships"],
        )
    )
    result.headlines.append(
        f"{shares.friend[EVERYONE]:.0%} of mentions are between people who follow each other, and "
        f"{shares.stranger[EVERYONE]:.0%} between people who do not follow at all."
    )
