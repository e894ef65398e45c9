"""The report's section on predicting new contacts."""

import pandas as pd

from commintent_spark.evaluation import NOT_BASELINES
from commintent_spark.evaluation.findings import Findings
from commintent_spark.report import accuracy, charts, ranker
from commintent_spark.report.blocks import Block, Section
from commintent_spark.text.wording import counted

_MAIN = "nDCG@10"
_SUBSETS = {"reverse in view": "Hidden edges whose reverse is in view", "no reverse": "Hidden edges between strangers"}


def section(found: Findings) -> Section:
    result = Section("New contacts")
    if why := found.gaps.get("contact_accuracy"):
        result.add_gap("Which method predicts best", why)
        result.headlines.append(f"New contacts could not be tested. {why}")
    if "contact_accuracy" in found.tables:
        _add_comparison(result, found)
        ranker.add_blocks(result, found, "contact")
        _add_introductions(result, found)
        _add_people(result, found)
        _add_sweeps(result, found)
    result.add_gap("No introductions were made", found.gaps.get("introductions"))
    return result


def _add_comparison(result: Section, found: Findings) -> None:
    table, facts = found.tables["contact_accuracy"], found.facts["contacts"]
    best = accuracy.best_first(table, _MAIN).iloc[0]
    hits, people = accuracy.mean_of(table, best.method, "Hit@10"), counted(best.cases, "person", "people")
    if facts["protocol"] == "temporal":
        who = (
            people
            if best.cases == facts["population"]
            else f"a sample of {best.cases:,} of the {facts['population']:,} people"
        )
        setup = (
            f"Each method saw the archive before {facts['cutoff']:%Y-%m-%d %H:%M} UTC, and ranked all strangers for "
            f"{who} who then addressed one."
        )
        outcome = f"For {hits:.0%} of the {people} tested, its top 10 held a stranger whom they went on to address."
    else:
        setup = (
            f"The {'reply' if facts['has_replies'] else 'contact'} edges were hidden in {facts['folds']} random "
            f"folds, and {people} with a "
            f"hidden edge were sampled. {facts['reverse_share']:.0%} of their hidden edges had the reverse in view. "
            f"{accuracy.OPTIMISTIC}"
        )
        outcome = f"For {hits:.0%} of the {people} tested, its top 10 held a hidden contact. {accuracy.OPTIMISTIC}"
    lead = (
        f"New contacts are best predicted by {best.method}."
        if table.method.nunique() > 1
        else f"The {best.method} method was tested."
    )
    result.headlines.append(f"{lead} {outcome}{accuracy.caution(best.cases)}")
    used = found.facts.get("used", {}).get("contacts")
    advice = (
        f" The lists in people.html come from {used}; --method {best.method} would change that."
        if used not in (None, best.method)
        else ""
    )
    result.headlines += filter(None, [(accuracy.verdicts(table, _MAIN) + advice).strip()])

    drawn = [
        accuracy.chart("How good the top 10 is", table, _MAIN),
        accuracy.chart("How often the first name is right", table, "P@1"),
    ]
    drawn += [
        accuracy.chart(caption, table, _MAIN, subset)
        for subset, caption in _SUBSETS.items()
        if subset in set(table.subset)
    ]
    text = (
        f"{setup} nDCG@10 is 1 when their new contacts lead the list, and 0 when none is in the top 10. Intervals are "
        "95%, and lift is over the best baseline."
    )
    cells = accuracy.table(table, [_MAIN, "P@1", "R@10", "MRR@10", "Hit@10"])
    result.blocks.append(Block("Which method predicts best", text, drawn, cells, sources=["contact_accuracy"]))


def _add_introductions(result: Section, found: Findings) -> None:
    title = "Would introductions have worked"
    result.add_gap(title, found.gaps.get("introduction_accuracy"))
    if (table := found.tables.get("introduction_accuracy")) is None:
        return
    ours, *rivals, random = table.itertuples()
    beside = "".join(f", and {rival.talked:,.0f} when paired by {rival.method}" for rival in rivals)
    result.headlines.append(
        f"Of {counted(ours.pairs, 'pair')} that {ours.method} would have introduced, {ours.talked:,.0f} went on to "
        f"talk unprompted, against {random.talked:,.1f} when paired at random{beside}."
    )
    cells = {
        "pairing": table.method,
        "pairs": table.pairs.map("{:,}".format),
        "talked": [f"{count:,.1f}".removesuffix(".0") for count in table.talked],
        "share": [
            f"{row.share:.2%}" + f" ({row.low:.2%} to {row.high:.2%})" * (row.low < row.high)
            for row in table.itertuples()
        ],
        "times random": table.times_random.map("{:.1f}".format),
    }
    text = (
        "At the cut-off, each active person was paired with three strangers, with no rules. Nobody was told, so this "
        "shows whether the pairs suit each other; commintent followup shows what telling them adds. Intervals are 95%."
    )
    result.blocks.append(Block(title, text, table=pd.DataFrame(cells), sources=["introduction_accuracy"]))


def _add_people(result: Section, found: Findings) -> None:
    ranking = accuracy.best_first(found.tables["contact_accuracy"], _MAIN).method
    shown = [*ranking[ranking.isin(NOT_BASELINES)], *ranking[~ranking.isin(NOT_BASELINES)][:1]]
    users, bands = (
        pd.concat(table[table.method == name] for name in shown)
        for table in (found.tables["contact_accuracy_by_user"], found.tables["contact_accuracy_by_activity"])
    )
    per_user = [
        charts.lines(
            f"{metric} of each person",
            _sorted_curve(users, metric),
            "share",
            metric,
            "method",
            ("% of people, best served first", metric),
            style="-",
        )
        for metric in ("P@5", "R@5", "MRR@5")
    ]
    result.blocks.append(
        Block(
            "Whom it works for",
            "An average hides that some people's lists are right and many miss (the first paper's Fig. 7).",
            per_user,
            sources=["contact_accuracy_by_user"],
        )
    )
    by_activity = [
        charts.lines(
            f"By the person's {name}", own, "at_least", "mean", "method", (f"{name} (start of band)", "P@5"), log="x"
        )
        for name, own in bands[bands.metric == "P@5"].groupby("by", sort=False)
        if own.at_least.any()
    ]
    text = "Precision by how much was known of each person (Fig. 8). The busiest bands hold few people."
    result.blocks.append(
        Block("Busy people and quiet people", text, by_activity, sources=["contact_accuracy_by_activity"])
    )


def _sorted_curve(users: pd.DataFrame, metric: str) -> pd.DataFrame:
    ordered = pd.concat(own.sort_values(metric, ascending=False) for _, own in users.groupby("method", sort=False))
    return ordered.assign(share=100 * ordered.groupby("method")[metric].rank(method="first", ascending=False, pct=True))


def _add_sweeps(result: Section, found: Findings) -> None:
    result.add_gap("Proximity's settings", found.gaps.get("contact_schemes"))
    if (schemes := found.tables.get("contact_schemes")) is None:
        return
    weight = "λ, the weight of content"
    drawn = [
        charts.lines(
            f"{metric} of the ten schemes", own, "content_weight", "mean", "scheme", (weight, metric), style="-"
        )
        for metric, own in schemes[schemes.metric != "MRR@5"].groupby("metric", sort=False)
    ]
    text = "At λ = 0 only shared contacts count, and at 1 only posts. The paper found 0.8 best (Fig. 6)."
    result.blocks.append(Block("Proximity's schemes and λ", text, drawn, sources=["contact_schemes"]))

    above = found.tables["contact_thresholds"]
    above = above.assign(label="more than " + above.more_than.astype(str))
    drawn = [
        charts.lines(f"People with many {name}", own, "content_weight", "mean", "label", (weight, "MRR@5"))
        for name, own in above.groupby("by", sort=False)
    ]
    result.blocks.append(
        Block(
            "λ for better-known people",
            "The mix_1 scheme, for people above a number of posts or neighbours (Fig. 9).",
            drawn,
            sources=["contact_thresholds"],
        )
    )

    result.add_gap("The best settings", found.gaps.get("contact_grid_search"))
    if tuned := found.facts.get("tuned"):
        search = found.tables["contact_grid_search"]
        chosen = search[search.chosen].set_index("window")["mean"]
        where = "an earlier window" if found.facts["contacts"]["protocol"] == "temporal" else "the first fold"
        text = (
            f"On {where}, proximity did best with the {tuned['scheme']} scheme and λ = {tuned['content_weight']:g} "
            f"({_MAIN} {chosen['validation']:.3f}). "
            f"On the test data those settings scored {chosen['test']:.3f}. They are in tuned.toml."
        )
        result.blocks.append(Block("The best settings", text, sources=["contact_grid_search"]))
        result.headlines.append(text)
