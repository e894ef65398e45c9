"""From each earlier format of ``model.npz`` to the next.

A change to what the file holds, or to the name of a setting in it, needs a new format and a step here. Each step
spells out what its format took for granted, since today's constants may change.
"""

from typing import Any

import numpy as np

from commintent_spark.data.rules.suppression import Suppression, salted
from commintent_spark.kernels.arrays import Arrays
from commintent_spark.text.terms import STOP_WORDS

FORMAT_VERSION = 2


def upgrade_header(header: dict[str, Any]) -> dict[str, Any]:
    return _header_from_1(header) if header["format_version"] < 2 else header


def upgrade_tables(tables: dict[str, Arrays], version: int) -> None:
    if version < 2:
        _tables_from_1(tables)


def _header_from_1(header: dict[str, Any]) -> dict[str, Any]:
    salt = header["suppression"]["salt"]
    people, groups = (
        frozenset(salted(each, salt) for each in header["suppression"][name]) for name in ("people", "groups")
    )
    # It did not tell ids from names, nor what training knew from what came later.
    suppression = Suppression(salts=(salt,), people=people, names=people, on_request=people, groups=groups)
    constants = {
        "half_life_days": {
            "people": {"sent": [0.05, 2, 30], "addressed": [0.05, 2, 30]},
            "pairs": {"mentioned": [], "addressed": [0.05, 2, 60], "heard": [0.05, 2, 60]},
            "groups": {"posted": [0.005, 0.1, 30], "addressed": [0.1, 30], "addressing": [], "asked": []},
            "threads": {"posted": [], "addressed": [], "addressing": [], "asked": []},
        },
        "word_half_life_days": [60, 1 / 24, 3],
        "word_hashes": 65_536,
        "words_of_a_post": 64,
        "recent_word_slots": 16,
        "sampled_word_slots": 32,
        # A test holds the file to these.
        "stop_words": STOP_WORDS,
        "stemmer": "english",
    }
    predictor = {"method": header["method"], "parameters": header["parameters"]}
    return header | {
        "predictors": {"mentions": predictor | {"calibration": None}},
        "keeps_questions": False,
        "derives_threads": False,
        "constants": constants,
        "suppression": suppression.with_namesakes(filter(None, header["names"])).model_dump(),
        "uses_undated": True,
        "name_keys": [None] * len(header["ids"]),
        "real_names": [None] * len(header["ids"]),
        "places": {},
    }


def _tables_from_1(tables: dict[str, Arrays]) -> None:
    # Traces had no last but one time.
    for table in ("people", "pairs", "groups", "threads"):
        for name, column in tables[table].items():
            if column.ndim == 2 and name != "topics":
                tables[table][name] = np.insert(column, 3, -1e15, axis=1)
    # A word had 32 slots, each with the sum of one person's uses. They become its sample.
    for name in ("writers", "addressees"):
        uses = tables[name]
        word, slot = np.divmod(uses["slot"], 32)
        boost = uses.pop("heat") - uses["time"] / (60 * 86_400)
        uses |= {"slot": word * 48 + 16 + slot, "boost": boost, "luck": np.zeros(len(boost))}
        tables["totals"][f"{name}_floors"] = np.zeros(65_536)
    tables["totals"] |= {"events": np.array(0), "checksum": np.array(0)}
    tables["questions"] = {name: np.zeros(0) for name in ("thread", "person", "group", "size", "seconds")}
    tables["questions"]["words"] = np.zeros((0, 64))
    tables["facts"]["departed"] = np.zeros_like(tables["facts"]["barred"])
    # Of a recent post it knew the key, the author and the time.
    posts = tables["recent"]["posts"]
    unknown = np.tile([-2, -1, -1, 0], (len(posts), 1))
    tables["recent"] |= {"posts": np.hstack([posts, unknown]), "ties": np.zeros((0, 3), np.int64)}
