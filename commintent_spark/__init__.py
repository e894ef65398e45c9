"""Predict which strangers a person will want to talk to, and whom a draft should @mention.

>>> import commintent_spark as ci
>>> spark = ci.start_spark()  # doctest: +SKIP
>>> ci.recommend(ci.read(spark, "archive/")).show()  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from commintent_spark.api import contact_graph as contact_graph
    from commintent_spark.api import from_tables as from_tables
    from commintent_spark.api import read as read
    from commintent_spark.api import recommend as recommend
    from commintent_spark.api import score_pairs as score_pairs
    from commintent_spark.api import suggest as suggest
    from commintent_spark.api import train as train
    from commintent_spark.config import load_settings as load_settings
    from commintent_spark.errors import UserError as UserError
    from commintent_spark.generator import generate as generate
    from commintent_spark.mentions.suggester import Suggester as Suggester
    from commintent_spark.readers.dataset import Dataset as Dataset
    from commintent_spark.session import start_spark as start_spark
    from commintent_spark.settings import Settings as Settings

# Imported on first use, so that the command starts without loading Spark.
_HOMES = {
    **dict.fromkeys(("contact_graph", "from_tables", "read", "recommend", "score_pairs", "suggest", "train"), "api"),
    "Dataset": "readers.dataset",
    "Settings": "settings",
    "Suggester": "mentions.suggester",
    "UserError": "errors",
    "generate": "generator",
    "load_settings": "config",
    "start_spark": "session",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
