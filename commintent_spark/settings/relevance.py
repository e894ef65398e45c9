"""Which settings each command and call uses. One that is given directly, and would be ignored, is refused."""

from collections.abc import Mapping

from commintent_spark.errors import UserError
from commintent_spark.settings import EngineSettings
from commintent_spark.settings.overrides import flatten

# A call is given its session, and so has no use for the engine's kind.
_ENGINE = tuple(f"engine.{key}" for key in EngineSettings.model_fields if key != "kind")
_READING = ("input", "privacy", *_ENGINE)
_CONTACTS = (*_READING, "graph", "baselines.recent_days", "seed")
_MENTIONS = (*_READING, "graph", "mentions")
_ACTIVE = "introduce.active_days"
_BY_CONTACT_METHOD = {
    "ranker": ("ranker.training_users", "evaluate.use_undated"),
    "proximity": ("proximity",),
    "katz": ("baselines.katz_beta", "baselines.katz_steps"),
    "pagerank": ("baselines.pagerank_damping", "baselines.pagerank_steps"),
}
_USED = {
    "recommend": _CONTACTS,
    "weekly": _CONTACTS,
    "introduce": (*_CONTACTS, "introduce"),
    "followup": _READING,
    "score_pairs": _CONTACTS,
    "contact_graph": _READING,
    "train": (
        *_MENTIONS,
        "suggest",
        "ranker.training_drafts",
        "ranker.training_questions",
        "evaluate.use_undated",
        "seed",
    ),
    "suggest": (*_MENTIONS, "suggest"),
    "route": (*_MENTIONS, "suggest"),
    "route without drafts": (*_MENTIONS, "suggest", "route"),
    "Suggester": ("input", "privacy", "graph", "mentions", "suggest"),
    "evaluate_contacts": (*_CONTACTS, "proximity", "baselines", "ranker.training_users", "evaluate", _ACTIVE),
    "evaluate_mentions": (*_MENTIONS, "ranker.training_drafts", "evaluate", "seed"),
    "evaluate_answers": (*_READING, "graph", "proximity", "ranker.training_questions", "evaluate", "seed"),
    "analyze": (*_READING, "graph", "analyze", "seed", _ACTIVE),
    "ingest": (*_READING, "introduce.same", "introduce.different"),
    "generate": (*_ENGINE, "seed"),
}
_PARTS_OF_RUN = ("introduce", "train", "route without drafts", "evaluate_contacts", "evaluate_mentions", "analyze")
_USED["run"] = _USED["demo"] = tuple({key for user in _PARTS_OF_RUN for key in _USED[user]})
_BY_COMMANDS_ON_SPARK = ("output", "spark", "engine.kind")


def check_used(overrides: object, user: str, method: str | None = None, is_a_job: bool = False) -> None:
    """A file of settings, or a ready ``Settings``, may serve many commands, and so is not checked.

    Args:
        user: The command or call.
        method: Its ``--method``, if it has one.
    """
    by_method = _BY_CONTACT_METHOD if user in ("recommend", "weekly", "score_pairs", "introduce") else {}
    used = (*_USED[user], *by_method.get(method or "", ()), *(_BY_COMMANDS_ON_SPARK if is_a_job else ()))
    problems = []
    for key, _ in flatten(overrides) if isinstance(overrides, Mapping) else ():
        if not _is_among(key, used):
            others = [f"--method {name}" for name, keys in by_method.items() if _is_among(key, keys)]
            others = others or [name for name, keys in _USED.items() if _is_among(key, keys) and name != "demo"]
            serves = ", ".join(others) or "the commands that run on Spark"
            problems.append(f"{user} would ignore the setting {key}, which is for {serves}. Leave it out.")
    if problems:
        raise UserError("\n".join(problems))


def _is_among(key: str, sections: tuple[str, ...]) -> bool:
    return any(f"{key}.".startswith(f"{section}.") for section in sections)
