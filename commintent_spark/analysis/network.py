"""Sizes, components, degrees and activity (Fig. 3 and 4), and the rest of the analysis with them."""

import numpy as np
import pandas as pd
from pyspark.sql import functions as F
from scipy.sparse.csgraph import connected_components

from commintent_spark.analysis.homophily import add_homophily
from commintent_spark.analysis.people import people_table
from commintent_spark.analysis.picture import add_picture
from commintent_spark.contacts.community import Community
from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.engine.progress import step
from commintent_spark.engine.tasks import run_alone
from commintent_spark.evaluation.findings import Findings
from commintent_spark.kernels.arrays import Ints, positions, row_sizes

ACTIVITIES = ("posts", "replies", "distinct groups", "group posts", "distinct tags", "tag uses")


def analyze(community: Community) -> Findings:
    found = Findings()
    with step(community.engine, "Measuring the network"):
        state = community.snapshot
        people, shape = run_alone(lambda: _measured(state.load()), community.scratch).read()
        people["posts"], people["replies"] = community.post_counts, _replies(community)
        found.tables["network_summary"] = _summary(community, people, shape)
        degrees = people.groupby(["in_degree", "out_degree"]).size().reset_index(name="users")
        if people.in_degree.any():
            found.tables["network_degrees"] = degrees
            add_picture(found, community)
        else:
            found.gaps |= dict.fromkeys(
                ("network_degrees", "network_nodes"),
                "Nobody replies to or mentions anyone in this archive, so there is no network.",
            )
        _add_activity(found, people)
        found.tables["people"] = people_table(community)
    add_homophily(found, community, np.flatnonzero(people.in_degree + people.out_degree))
    return found


def _measured(snapshot: Snapshot) -> tuple[pd.DataFrame, dict[str, float]]:
    """A row for each user, in the order of their numbers, and measures of the whole."""
    network, groups, tags = snapshot.network, snapshot.groups.matrix, snapshot.tags.matrix
    people = {
        "distinct groups": row_sizes(groups),
        "group posts": groups.sum(axis=1),
        "distinct tags": row_sizes(tags),
        "tag uses": tags.sum(axis=1),
        "in_degree": network.degrees("in"),
        "out_degree": network.degrees("out"),
    }
    _, components = connected_components(network.ties["both"], directed=False)
    sizes = np.unique(components[network.degrees("both") > 0], return_counts=True)[1]
    shape = {
        "tags": tags.shape[1],
        "components": len(sizes),
        "largest component": sizes.max(initial=0),
        "mutual edges": network.ties["out"].multiply(network.ties["in"]).sum(),
    }
    return pd.DataFrame(people, dtype=np.int64), shape


def _replies(community: Community) -> Ints:
    replies = community.data.posts.where("coalesce(reply_to_user, reply_to_post) IS NOT NULL")
    counts, own = replies.groupBy("author").count().toArrow(), np.zeros(len(community.ids), np.int64)
    own[positions(counts["author"], community.ids)] = counts["count"].to_numpy()
    return own


def _summary(community: Community, people: pd.DataFrame, shape: dict[str, float]) -> pd.DataFrame:
    data, edges = community.data, int(people.in_degree.sum())
    distinct = data.posts.agg(F.count_distinct("thread_id"), F.count_distinct("group")).collect()[0]
    measures = {
        "users": len(people),
        "posts": people.posts.sum(),
        "replies": people.replies.sum(),
        "interactions": data.audit.kept("interactions"),
        "threads": distinct[0],
        "groups": distinct[1],
        "tags": shape["tags"],
        "edges": edges,
        "linked users": np.count_nonzero(people.in_degree + people.out_degree),
    }
    if edges:
        measures |= {
            "components": shape["components"],
            "largest component": shape["largest component"],
            "reciprocity": shape["mutual edges"] / edges,
            "degree correlation": people[["in_degree", "out_degree"]].corr().iloc[0, 1],
        }
    return pd.DataFrame({"measure": list(measures), "value": np.array(list(measures.values()), float)})


def _add_activity(found: Findings, people: pd.DataFrame) -> None:
    used = [name for name in ACTIVITIES if people[name].any()]
    if not used:
        found.gaps["activity_distribution"] = "Activity is counted in posts, and this archive has none."
        return
    counts = pd.concat(
        {name: people[name].value_counts().sort_index().rename_axis("value") for name in used}, names=["activity"]
    )
    found.tables["activity_distribution"] = counts.reset_index(name="users")
    long = people.melt(["in_degree", "out_degree"], used, "activity", "amount").melt(
        ["activity", "amount"], var_name="direction", value_name="degree"
    )
    by_degree = long.groupby(["activity", "direction", "degree"]).amount.agg(mean="mean", users="size").reset_index()
    found.tables["activity_by_degree"] = by_degree.assign(direction=by_degree.direction.str.removesuffix("_degree"))
