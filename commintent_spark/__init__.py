"""Predict which strangers a person will want to talk to, whom a draft should @mention, and who will answer.

import commintent_spark as ci

ci.recommend(ci.read(ci.start_spark(), "archive/")).show()
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# OpenMP's threads otherwise spin while they wait, which is many times slower once another program wants a core.
# It reads this only as it loads, which implicit, scikit-learn or LightGBM may be the first to make it do.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

if TYPE_CHECKING:
    from commintent_spark.api.contacts import contact_graph as contact_graph
    from commintent_spark.api.contacts import recommend as recommend
    from commintent_spark.api.contacts import score_pairs as score_pairs
    from commintent_spark.api.drafts import route as route
    from commintent_spark.api.drafts import suggest as suggest
    from commintent_spark.api.drafts import train as train
    from commintent_spark.api.inputs import from_tables as from_tables
    from commintent_spark.api.inputs import read as read
    from commintent_spark.api.introductions import followup as followup
    from commintent_spark.api.introductions import introduce as introduce
    from commintent_spark.api.reports import analyze as analyze
    from commintent_spark.api.reports import evaluate_answers as evaluate_answers
    from commintent_spark.api.reports import evaluate_contacts as evaluate_contacts
    from commintent_spark.api.reports import evaluate_mentions as evaluate_mentions
    from commintent_spark.api.reports import run as run
    from commintent_spark.api.settings import load_settings as load_settings
    from commintent_spark.data.dataset import Dataset as Dataset
    from commintent_spark.data.generator import generate as generate
    from commintent_spark.drafts.suggester import Suggester as Suggester
    from commintent_spark.engine.sessions import start_embedded as start_embedded
    from commintent_spark.engine.sessions import start_spark as start_spark
    from commintent_spark.errors import EngineError as EngineError
    from commintent_spark.errors import UserError as UserError
    from commintent_spark.report.page import Report as Report
    from commintent_spark.settings import Settings as Settings

# Imported on first use, so that the command starts without loading Spark.
_HOMES = {
    **dict.fromkeys(("from_tables", "read"), "api.inputs"),
    **dict.fromkeys(("contact_graph", "recommend", "score_pairs"), "api.contacts"),
    **dict.fromkeys(("followup", "introduce"), "api.introductions"),
    **dict.fromkeys(("route", "suggest", "train"), "api.drafts"),
    **dict.fromkeys(("analyze", "evaluate_answers", "evaluate_contacts", "evaluate_mentions", "run"), "api.reports"),
    **dict.fromkeys(("start_embedded", "start_spark"), "engine.sessions"),
    "Dataset": "data.dataset",
    "Report": "report.page",
    "Settings": "settings",
    "Suggester": "drafts.suggester",
    **dict.fromkeys(("EngineError", "UserError"), "errors"),
    "generate": "data.generator",
    "load_settings": "api.settings",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
