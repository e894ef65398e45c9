"""A trained model, the history that it has seen, and the file that holds both."""

import io
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from commintent_spark import __version__
from commintent_spark.config import changes
from commintent_spark.errors import UserError
from commintent_spark.kernels.arrays import Arrays
from commintent_spark.mentions import METHODS
from commintent_spark.mentions.encoder import Encoder
from commintent_spark.mentions.history import History
from commintent_spark.mentions.method import Method
from commintent_spark.mentions.people import People
from commintent_spark.mentions.recent_posts import RecentPosts
from commintent_spark.mentions.suppression import Suppression
from commintent_spark.registry import class_named
from commintent_spark.settings import Settings
from commintent_spark.storage import Location
from commintent_spark.text.categories import Categories
from commintent_spark.text.terms import Tokenizer
from commintent_spark.text.topics import LearnedTopics, Topics

FORMAT_VERSION = 1
MODEL_FILE = "model.npz"
_KEPT_SETTINGS: dict[str, Any] = {
    "input": {"columns", "ignore_columns", "timezone", "date_order"},
    "privacy": {"include_private", "private_values", "public_values"},
    "graph": True,
    "mentions": True,
    "suggest": True,
    "seed": True,
}
_TOPICS = {"learned": LearnedTopics, "categories": Categories}


@dataclass(frozen=True)
class Model:
    """What training fixes."""

    method_name: str
    method: Method
    topics: Topics
    settings: Settings
    suppression: Suppression
    trained_until: int
    """In microseconds."""
    keeps_words: bool
    """Whether its history notes who uses which words. Only the ranker needs that."""

    def encoder(self, people: People) -> Encoder:
        return Encoder(self.topics, people, reads_text=self.keeps_words or self.topics.count > 0)

    def empty_history(self) -> History:
        return History(self.settings, self.topics.count, self.keeps_words)

    def adjusted(self, asked: Settings) -> "Model":
        """With those settings of ``asked`` that can change after training. Any other that it sets must agree."""
        if changes(asked.graph, self.settings.graph) or changes(
            asked.mentions, self.settings.mentions, but="embedding_model"
        ):
            raise UserError("The graph.* and mentions.* settings are fixed at training. Train again to change them.")
        sections = {
            name: getattr(self.settings, name).model_copy(
                update={key: value for key, value in section if key in section.model_fields_set}
            )
            for name, section in (("input", asked.input), ("privacy", asked.privacy), ("suggest", asked.suggest))
        }
        return replace(self, settings=self.settings.model_copy(update=sections)).without(())

    def without(self, spellings: Iterable[str]) -> "Model":
        """A model that holds none of these people's ids and names, and goes on leaving them out."""
        spellings = list(spellings)
        suppression = self.suppression.adding(spellings)
        allow = self.settings.suggest.allow
        suggest = self.settings.suggest.model_copy(
            update={"allow": allow and tuple(name for name in allow if not suppression.has_person(name))}
        )
        return replace(
            self,
            topics=self.topics.without(terms_of_names(spellings)),
            settings=self.settings.model_copy(update={"suggest": suggest}),
            suppression=suppression,
        )


@dataclass(frozen=True)
class Memory:
    """What grows with each new post."""

    people: People
    history: History
    recent: RecentPosts

    def only(self, kept: np.ndarray, model: Model) -> "Memory":
        return Memory(
            self.people.only(kept),
            model.empty_history().restore(self.history.dump(kept)),
            RecentPosts().restore(self.recent.dump(kept)),
        )


def terms_of_names(spellings: Iterable[str]) -> set[str]:
    tokenizer = Tokenizer()
    return {term for name in spellings for term in (name.lower(), *tokenizer.terms(name.lstrip("@")))}


def write(model: Model, memory: Memory, file: IO[bytes]) -> None:
    """One zip of NumPy arrays, each with a checksum. One of them is JSON. Nothing is pickled."""
    everyone = np.arange(len(memory.people))
    topic_values, topic_arrays = model.topics.dump()
    header = {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "method": model.method_name,
        "parameters": {field.name: getattr(model.method, field.name) for field in fields(model.method)},
        "topics": {
            "kind": next(name for name, kind in _TOPICS.items() if isinstance(model.topics, kind)),
            **topic_values,
        },
        "settings": model.settings.model_dump(
            mode="json", include=_KEPT_SETTINGS, exclude={"mentions": {"embedding_model"}}
        ),
        "suppression": {"salt": model.suppression.salt}
        | {name: sorted(getattr(model.suppression, name)) for name in ("people", "groups")},
        "trained_until": model.trained_until,
        "keeps_words": model.keeps_words,
        "ids": memory.people.ids,
        "names": memory.people.names,
    }
    tables = memory.history.dump(everyone) | {
        "topics": topic_arrays,
        "facts": memory.people.facts.take(everyone),
        "recent": memory.recent.dump(everyone),
        "model": {"json": np.frombuffer(json.dumps(header).encode(), np.uint8)},
    }
    arrays: dict[str, Any] = {
        f"{table}.{column}": values for table, columns in tables.items() for column, values in columns.items()
    }
    np.savez(file, **arrays)


def load(folder: Location) -> tuple[Model, Memory]:
    """From a model's folder or its file."""
    file = folder if folder.is_file() else folder / MODEL_FILE
    if not file.is_file():
        raise UserError(f"{folder} holds no model ({MODEL_FILE}). Check the path, or make one with `commintent train`.")
    stream = file.filesystem.open_input_file(file.path)
    try:
        with stream:
            return _read(stream, folder)
    except UserError:
        raise
    except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, LookupError, TypeError, ValueError):
        raise UserError(f"{file} is damaged, or is no commintent model. Copy it again, or train a new one.") from None


def _read(stream: IO[bytes], folder: Location) -> tuple[Model, Memory]:
    tables: dict[str, Arrays] = {}
    with ZipFile(stream) as archive:
        # Each member is read whole first, so that its checksum is verified before anything in it is believed.
        for member in archive.namelist():
            table, column, _ = member.split(".")
            tables.setdefault(table, {})[column] = np.load(io.BytesIO(archive.read(member)), allow_pickle=False)
    header = json.loads(tables["model"]["json"].tobytes())
    if header["format_version"] > FORMAT_VERSION or header["method"] not in METHODS:
        raise UserError(f"{folder} was made by a newer commintent ({header['version']}). Upgrade, or train it again.")
    suppressed = header["suppression"]
    model = Model(
        header["method"],
        class_named(header["method"], METHODS, __package__)(**header["parameters"]),
        _TOPICS[header["topics"].pop("kind")](**header["topics"], **tables["topics"]),
        Settings.model_validate(header["settings"]),
        Suppression(suppressed["salt"], frozenset(suppressed["people"]), frozenset(suppressed["groups"])),
        header["trained_until"],
        header["keeps_words"],
    )
    people = People(header["ids"], header["names"], tables["facts"])
    return model, Memory(people, model.empty_history().restore(tables), RecentPosts().restore(tables["recent"]))
