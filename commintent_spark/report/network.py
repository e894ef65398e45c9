"""The report's section on the network."""

import pandas as pd

from commintent_spark.analysis.homophily import RANDOM
from commintent_spark.analysis.picture import TIES_DRAWN
from commintent_spark.evaluation.findings import Findings
from commintent_spark.report import charts
from commintent_spark.report.blocks import Block, Section
from commintent_spark.text.wording import counted

_WORTH_A_HEADLINE = 0.05
_COSINES = {"cosine": "of uses", "distinct_cosine": "of distinct names"}


def section(found: Findings) -> Section:
    result = Section("The network")
    if "network_summary" in found.tables:
        _add_structure(result, found)
        _add_people(result, found)
        _add_activity(result, found)
        _add_homophily(result, found)
    return result


def _add_structure(result: Section, found: Findings) -> None:
    sizes = found.tables["network_summary"].set_index("measure").value
    figures = {
        name: f"{value:.0%}"
        if name == "reciprocity"
        else f"{value:.2f}"
        if name == "degree correlation"
        else f"{value:,.0f}"
        for name, value in sizes.dropna().items()
        if value
    }
    sent = (
        " and ".join(counted(sizes[f"{noun}s"], noun) for noun in ("post", "interaction") if sizes[f"{noun}s"])
        or "no posts"
    )
    headline = f"The archive has {counted(sizes.users, 'person', 'people')} and {sent}."
    text = "An edge runs from each person to everyone whom they have answered or mentioned."
    result.blocks.append(Block("Its size", text, figures=figures, sources=["network_summary"]))
    if why := found.gaps.get("network_nodes"):
        result.add_gap("Its shape", why)
        result.headlines.append(f"{headline} {why}")
        return
    result.headlines.append(
        f"{headline} {sizes['largest component'] / sizes.users:.0%} of the people are joined in one network. When one "
        "addresses "
        f"another, the other has addressed them too in {sizes.reciprocity:.0%} of cases."
    )
    nodes = found.tables["network_nodes"]
    text = (
        f"{len(nodes):,} of the best-connected people, each with their {TIES_DRAWN} closest ties. Larger dots have "
        "more contacts, and colours are clusters."
    )
    result.blocks.append(
        Block(
            "Its core",
            text,
            [charts.network("The core of the network", nodes, found.tables["network_edges"])],
            sources=["network_nodes", "network_edges"],
        )
    )


def _add_people(result: Section, found: Findings) -> None:
    people = found.tables["people"]
    overloaded = people.answer_share[people.is_overloaded]
    figures = {"isolated": f"{people.is_isolated.sum():,}", "overloaded": f"{len(overloaded):,}"}
    figures |= {"their share of the answering": f"{overloaded.sum():.0%}"} if len(overloaded) else {}
    text = (
        "The isolated are active, but have at most one contact. The overloaded each give 5% or more of the recent "
        "replies, and three times as many as the average answerer. The table names them."
    )
    result.blocks.append(Block("Who is isolated or overloaded", text, figures=figures, sources=["people"]))


def _add_activity(result: Section, found: Findings) -> None:
    drawn, sources = [], [name for name in ("network_degrees", "activity_distribution") if name in found.tables]
    if "network_degrees" in found.tables:
        drawn.append(charts.degree_scatter("Incoming against outgoing contacts", found.tables["network_degrees"]))
    if (counts := found.tables.get("activity_distribution")) is not None:
        tails = counts.assign(at_least=counts.users[::-1].groupby(counts.activity).cumsum())
        drawn.append(
            charts.lines(
                "How activity is spread",
                tails,
                "value",
                "at_least",
                "activity",
                ("amount", "people with at least that"),
                log="xy",
                style="-",
            )
        )
    if drawn:
        text = (
            "People on the diagonal hear from as many as they address (the first paper's Fig. 3). A long tail means "
            "that a few do most of the talking."
        )
        result.blocks.append(Block("Degrees and activity", text, drawn, sources=sources))
    result.add_gap("Activity", found.gaps.get("activity_distribution"))
    if "activity_by_degree" in found.tables and "network_degrees" in found.tables:
        table = found.tables["activity_by_degree"]
        table = table.assign(direction=table.direction + "-degree")
        drawn = [
            charts.lines(
                name.capitalize(), own, "degree", "mean", "direction", ("contacts", f"mean {name}"), log="xy", style="o"
            )
            for name, own in table.groupby("activity")
        ]
        result.blocks.append(
            Block(
                "Activity by contacts",
                "The mean activity of people with each number of contacts (Fig. 4).",
                drawn,
                sources=["activity_by_degree"],
            )
        )


def _add_homophily(result: Section, found: Findings) -> None:
    result.add_gap("Shared interests by distance", found.gaps.get("homophily"))
    if "homophily" not in found.tables:
        return
    sources, linked = found.facts["homophily"].values()
    origin = (
        f"every pair of the {linked:,} linked people"
        if sources == linked
        else f"a random sample of {sources:,} people, each paired with all {linked:,} linked people"
    )
    spreads = found.tables["homophily_distribution"]
    for facet, table in found.tables["homophily"].groupby("facet", sort=False):
        cosines = (
            table[table.distance != RANDOM]
            .melt("distance", list(_COSINES), "kind", "value")
            .replace({"kind": _COSINES})
        )
        near = spreads[
            (spreads.facet == facet) & (spreads.measure == "shared") & spreads.distance.isin(["1", "2", "3", RANDOM])
        ]
        drawn = [
            charts.bars(
                f"Shared {facet}",
                _with_steps(table),
                "steps",
                f"mean {facet} in common",
                list(_with_steps(table).steps[:-1]),
                ["shared"],
            ),
            charts.lines("The two cosines", cosines, "distance", "value", "kind", ("steps apart", "mean cosine")),
            charts.lines(
                "The spread at each distance",
                _with_steps(near),
                "value",
                "share",
                "steps",
                (f"{facet} in common", "share of pairs"),
                log="x",
                style="-",
            ),
        ]
        text = (
            f"What two people share, by the steps between them (Fig. 5). From {origin}. Far distances have few pairs."
        )
        text += (
            f" For random pairs the cosines are {table.cosine.iloc[-1]:.2f} and {table.distinct_cosine.iloc[-1]:.2f}."
        )
        result.blocks.append(
            Block(f"Shared {facet} by distance", text, drawn, sources=["homophily", "homophily_distribution"])
        )
        shared = table.set_index("distance").shared
        if shared.get("1", 0) >= _WORTH_A_HEADLINE:
            result.headlines.append(
                f"Direct contacts share {shared['1']:.2f} {facet} on average, and two people picked at random share "
                f"{shared[RANDOM]:.2f}."
            )


def _with_steps(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(
        steps=["random pairs" if each == RANDOM else counted(int(each), "step") for each in table.distance]
    )
