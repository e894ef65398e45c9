"""The report's blocks on a ranker: what it chose, what it leans on, and how widely its lists are spread."""

import pandas as pd

from commintent_spark.contacts.ranker import signals as contact_signals
from commintent_spark.drafts.answers import signals as answer_signals
from commintent_spark.drafts.mentions import signals as mention_signals
from commintent_spark.evaluation import NOT_BASELINES
from commintent_spark.evaluation.findings import Findings
from commintent_spark.learning.scorer import LEARNED
from commintent_spark.report import charts
from commintent_spark.report.blocks import Block, Section

_LABELS = {
    "contact": contact_signals.SIGNALS.labels,
    "mention": mention_signals.SIGNALS.labels,
    "answer": answer_signals.SIGNALS.labels,
}


def add_blocks(result: Section, found: Findings, task: str) -> None:
    """``task`` is ``contact``, ``mention`` or ``answer``."""
    if (speaking := found.tables.get(f"{task}_speaking")) is not None:
        result.blocks.append(_speaking(speaking, task))
    if notes := found.facts.get(f"{task}_ranker"):
        text = f"For this test the ranker {_choice(notes)}: {notes['why']}."
        if notes["shortlist_recall"] is not None:
            text += f" In that check, the shortlists held {notes['shortlist_recall']:.0%} of the right people."
        signals = found.tables[f"{task}_signals"]
        chart = charts.bars(
            "Which signals matter",
            signals.replace({"signal": _LABELS[task]}),
            "signal",
            "share of what moves the scores",
            values=["share"],
            percent=True,
        )
        result.blocks.append(
            Block("Inside the ranker", text, [chart] if notes["used"] == LEARNED else [], sources=[f"{task}_signals"])
        )
    if final := found.facts.get("used", {}).get(f"{task}_ranker"):
        result.headlines.append(f"On the whole archive, the ranker {_choice(final)}.")
    if (spread := found.tables.get(f"{task}_spread")) is not None:
        spread = spread.sort_values("people", ascending=False)
        drawn = [
            charts.bars("People who appear in a top 10", spread, "method", "people", NOT_BASELINES, ["people"]),
            charts.bars(
                "Places taken by the ten favourites",
                spread,
                "method",
                "share of places",
                NOT_BASELINES,
                ["top_ten_share"],
                percent=True,
            ),
        ]
        text = "A method that names the same few people in every list can be accurate, but it loads them all the more."
        result.blocks.append(Block("How widely the lists are spread", text, drawn, sources=[f"{task}_spread"]))


def _speaking(table: pd.DataFrame, task: str) -> Block:
    posts, outcome = ("questions, answered or not", "answered") if task == "answer" else ("posts", "was mentioned")
    text = (
        f"Suppose that a bot names the first choice of the {table.method.iloc[0]} method only when its probability is "
        f"at least so high (--at-least). It would have spoken on this share of all the later {posts}. It was right "
        f"when that person {outcome}."
    )
    cells = {
        "at least": table.at_least.map("{:.1f}".format),
        "speaks": table.speaks.map("{:.1%}".format),
        "is right": table.right.map("{:.0%}".format),
        "expected to be": table.stated.map("{:.0%}".format),
        "posts tested": table.cases.map("{:,}".format),
    }
    return Block("When to speak", text, table=pd.DataFrame(cells), sources=[f"{task}_speaking"])


def _choice(notes: dict) -> str:
    return "uses what it learned" if notes["used"] == LEARNED else f"goes by one signal, {notes['used']}"
