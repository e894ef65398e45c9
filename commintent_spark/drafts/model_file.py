"""``model.npz``: one zip of NumPy arrays, each with a checksum. One of them is JSON. Nothing is pickled."""

import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from pydantic import ValidationError

from commintent_spark import __version__
from commintent_spark.data.rules.suppression import Suppression
from commintent_spark.drafts.constants import Constants
from commintent_spark.drafts.migrations import FORMAT_VERSION, upgrade_header, upgrade_tables
from commintent_spark.drafts.model import Memory, Model
from commintent_spark.drafts.people import People
from commintent_spark.drafts.places import Places
from commintent_spark.drafts.predictor import TASKS, Predictor
from commintent_spark.drafts.recent_posts import RecentPosts
from commintent_spark.engine.progress import log
from commintent_spark.engine.storage import Location
from commintent_spark.errors import UserError
from commintent_spark.kernels.arrays import Arrays
from commintent_spark.publish.folder import finish_interrupted_run
from commintent_spark.settings import Settings
from commintent_spark.settings.overrides import as_settings
from commintent_spark.text.categories import Categories
from commintent_spark.text.topics import LearnedTopics

MODEL_FILE = "model.npz"
SERVICE_FOLDER = ".serve"
SERVED_OPT_OUTS = f"{SERVICE_FOLDER}/opt-outs.json"
_HEADER = "model.json.npy"
_KEPT_SETTINGS: dict[str, Any] = {
    "input": {"columns", "ignore_columns", "timezone", "date_order"},
    "privacy": {"include_private", "private_values", "public_values"},
    "graph": True,
    "mentions": True,
    "suggest": True,
    "seed": True,
}
_TOPICS = {"learned": LearnedTopics, "categories": Categories}
_PLAIN_FIELDS = ("trained_until", "keeps_words", "keeps_questions", "derives_threads", "uses_undated")


class Damaged(UserError):
    """Nothing in the file can be believed."""


def write(model: Model, memory: Memory, file: IO[bytes]) -> None:
    everyone, people = np.arange(len(memory.people)), memory.people
    topic_values, topic_arrays = model.topics.dump()
    header = {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "predictors": {task: predictor.as_json() for task, predictor in model.predictors.items()},
        "topics": {
            "kind": next(name for name, kind in _TOPICS.items() if isinstance(model.topics, kind)),
            **topic_values,
        },
        "settings": model.settings.model_dump(
            mode="json", include=_KEPT_SETTINGS, exclude={"mentions": {"embedding_model"}}
        ),
        "constants": model.constants.model_dump(mode="json"),
        "suppression": model.suppression.model_dump(mode="json"),
        **{name: getattr(model, name) for name in _PLAIN_FIELDS},
        "ids": people.ids,
        "names": people.names,
        "name_keys": people.name_keys,
        "real_names": people.real_names,
        "places": {field.name: list(getattr(memory.places, field.name).items()) for field in fields(Places)},
    }
    tables = memory.history.dump(everyone) | {
        "topics": topic_arrays,
        "facts": people.facts.take(everyone),
        "recent": memory.recent.dump(everyone),
        "model": {"json": np.frombuffer(json.dumps(header).encode(), np.uint8)},
    }
    arrays: dict[str, Any] = {
        f"{table}.{column}": values for table, columns in tables.items() for column, values in columns.items()
    }
    np.savez(file, **arrays)


def load(folder: Location) -> tuple[Model, Memory]:
    """From a model's folder or its file."""
    if not folder.is_file() and not (folder / MODEL_FILE).is_file():
        finish_interrupted_run(folder)
    file = folder if folder.is_file() else folder / MODEL_FILE
    if not file.is_file():
        raise UserError(f"{folder} holds no model ({MODEL_FILE}). Check the path, or make one with `commintent train`.")
    with _opened(file) as archive:
        version, header = _header(archive, file)
        tables: dict[str, Arrays] = {}
        for member in set(archive.namelist()) - {_HEADER}:
            table, column, _ = member.split(".")
            tables.setdefault(table, {})[column] = _array(archive, member)
        upgrade_tables(tables, version)
        model = Model(
            {task: Predictor.from_json(task, saved) for task, saved in header["predictors"].items()},
            _TOPICS[header["topics"].pop("kind")](**header["topics"], **tables["topics"]),
            _settings(header, file),
            Constants.model_validate(header["constants"]),
            Suppression.model_validate(header["suppression"]),
            *(header[name] for name in _PLAIN_FIELDS),
        )
        people = People(header["ids"], header["names"], header["name_keys"], header["real_names"], tables["facts"])
        places = Places(**{name: dict(pairs) for name, pairs in header["places"].items()})
        return model, Memory(people, places, model.empty_history().restore(tables), RecentPosts(tables["recent"]))


def suppression_in(folder: Location) -> Suppression:
    """That of the model which is about to be replaced, if there is one."""
    return saved_suppression(folder).joined(served_opt_outs(folder))


def served_opt_outs(model: Location) -> Suppression:
    """Those that ``serve`` has been given for a model's folder or file, which ``model.npz`` may yet lack."""
    file = (model.parent if model.is_file() else model) / SERVED_OPT_OUTS
    try:
        return Suppression.model_validate_json(file.read_text()) if file.is_file() else Suppression()
    except ValidationError:
        raise UserError(
            f"{file} is damaged, so it is not known who opted out. Restore it, or delete it and give them again."
        ) from None


def saved_suppression(folder: Location) -> Suppression:
    if not (file := folder / MODEL_FILE).is_file():
        return Suppression()
    try:
        with _opened(file) as archive:
            return Suppression.model_validate(_header(archive, file)[1]["suppression"])
    except Damaged:
        log.warning("%s is damaged, so any opt-out that only it held must be given again.", file)
        return Suppression()


@contextmanager
def _opened(file: Location) -> Iterator[ZipFile]:
    stream = file.filesystem.open_input_file(file.path)
    try:
        with stream, ZipFile(stream) as archive:
            yield archive
    except UserError:
        raise
    except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, LookupError, TypeError, ValueError):
        raise Damaged(f"{file} is damaged, or is no commintent model. Copy it again, or train a new one.") from None


def _array(archive: ZipFile, member: str) -> np.ndarray:
    """It is read whole first, so that its checksum is verified before anything in it is believed."""
    return np.load(io.BytesIO(archive.read(member)), allow_pickle=False)


def _header(archive: ZipFile, file: Location) -> tuple[int, dict[str, Any]]:
    """The format that it was written in, and the header in today's."""
    header = json.loads(_array(archive, _HEADER).tobytes())
    version = header["format_version"]
    if version > FORMAT_VERSION or not _has_known_methods(header := upgrade_header(header)):
        raise UserError(f"{file} was made by a newer commintent ({header['version']}). Upgrade, or train it again.")
    return version, header


def _has_known_methods(header: dict[str, Any]) -> bool:
    return all(task in TASKS and own["method"] in TASKS[task].methods for task, own in header["predictors"].items())


def _settings(header: dict[str, Any], file: Location) -> Settings:
    try:
        return as_settings(header["settings"])
    except UserError as error:
        raise UserError(
            f"{file} is whole, but commintent {header['version']} saved a setting in it that this release does not "
            f"take. {error} Use that release, or train again."
        ) from None
