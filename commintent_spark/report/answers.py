"""The report's section on predicting who answers."""

from commintent_spark.drafts.answers import ANSWER_DAYS
from commintent_spark.evaluation.findings import Findings
from commintent_spark.report import accuracy, ranker
from commintent_spark.report.blocks import Block, Section
from commintent_spark.text.wording import counted

_COMPARISON = "Which method predicts best"


def section(found: Findings) -> Section:
    result = Section("Answers")
    if why := found.gaps.get("answer_accuracy"):
        result.add_gap(_COMPARISON, why)
        result.headlines.append(f"Answers could not be tested. {why}")
    if "answer_accuracy" in found.tables:
        _add_ranking(result, found)
        ranker.add_blocks(result, found, "answer")
    return result


def _add_ranking(result: Section, found: Findings) -> None:
    table, facts = found.tables["answer_accuracy"], found.facts["answers"]
    best = accuracy.best_first(table, "MRR@10").iloc[0]
    first, five = (accuracy.mean_of(table, best.method, metric) for metric in ("Hit@1", "Hit@5"))
    lead = accuracy.winner(table, best.method, "Answers")
    result.headlines.append(
        f"{lead} Of {counted(best.cases, 'later question')} that got an answer, its first choice answered {first:.0%}, "
        f"and one of its first five {five:.0%}.{accuracy.caution(best.cases)}"
    )
    result.headlines += filter(None, [accuracy.verdicts(table, "MRR@10")])
    text = (
        f"A question is a post that opens a thread and names nobody. Each other person who posts there within "
        f"{ANSWER_DAYS} days has answered it. Each method learned from the archive before "
        f"{facts['cutoff']:%Y-%m-%d %H:%M} UTC, and then ranked everyone for {facts['sampled']:,} of the "
        f"{counted(facts['population'], 'later question')}, with only earlier posts in view. These figures are for the "
        f"{best.cases:,} that someone already known answered. MRR@10 is 1 when the first person listed answered, ½ "
        "when the second did, and so on. Intervals are 95%, and lift is over the best simple rule."
    )
    chart, cells = accuracy.chart("Answered questions", table, "MRR@10"), accuracy.table(table, accuracy.OF_DRAFTS)
    result.blocks.append(Block(_COMPARISON, text, [chart], cells, sources=["answer_accuracy"]))
