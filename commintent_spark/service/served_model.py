"""A model that keeps what it is told on disk, and follows its folder as that is trained again."""

import json
import logging
import os
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

from commintent_spark.drafts.events import NONE, Event
from commintent_spark.drafts.model import Model
from commintent_spark.drafts.model_file import (
    MODEL_FILE,
    SERVED_OPT_OUTS,
    SERVICE_FOLDER,
    saved_suppression,
    served_opt_outs,
)
from commintent_spark.drafts.observations import Withdrawal
from commintent_spark.drafts.suggester import MODEL_OUTPUTS, Note, Suggester, is_taken
from commintent_spark.engine.storage import Location
from commintent_spark.errors import Unsupported, UserError
from commintent_spark.publish.folder import Staging, held
from commintent_spark.service.journal import Entry, Journal
from commintent_spark.settings import Settings

log = logging.getLogger("commintent.service")
_ENTRIES_AT_ONCE = 200


class ServedModel:
    """Ask ``current``, and tell this. :meth:`take_up` and :meth:`erase` may run on another thread meanwhile."""

    def __init__(self, folder: str | os.PathLike[str], settings: Settings) -> None:
        self._place, self._settings, self._lock = Location.of(folder), settings, threading.Lock()
        if not self._place.is_local or self._place.is_file():
            raise UserError(
                f"serve keeps opt-outs beside the model, so {self._place} must be a folder on this machine."
            )
        self._folder = Path(self._place.path)
        self._version = self._file_version()
        loaded = self._load()
        (self._folder / SERVICE_FOLDER).mkdir(0o700, exist_ok=True)
        self._journal = Journal(self._folder / SERVICE_FOLDER / "observed.sqlite")
        self._opt_outs = served_opt_outs(self._place)
        self._switch_to(loaded)

    def observe(self, post: Mapping[str, Any]) -> bool:
        with self._lock:
            suppression = self.current.model.suppression
            notes = self.current.observe_and_note(post)
            self._journal.add(notes, self._training, time.time_ns() // 1_000)
            if self.current.model.suppression != suppression:
                self._keep_opt_outs()
        return is_taken(notes)

    def opt_out(self, *names: str) -> list[str]:
        """It is on disk when this returns."""
        with self._lock:
            unmatched = self.current.opt_out(*names)
            self._keep_opt_outs()
        return unmatched

    def take_up(self) -> None:
        """Switch to the folder's model, if that has changed. One that cannot be loaded is tried only once."""
        if (version := self._file_version()) != self._version:
            self._version = version
            self._switch_to(self._load())
            log.info("Took up the model in %s afresh", self._place)

    def erase(self) -> None:
        """Take those who opted out from the model's file. Taking that up then takes them from the journal."""
        if self._opt_outs.people <= self._erased:
            return
        version, staged = self._file_version(), self._place / SERVICE_FOLDER / "erasing"
        try:
            Suggester.load(self._folder).stage(Staging(staged))
            # The folder is held only for the moves, so that no training is turned away. If one has it, this can wait.
            with suppress(UserError), held(self._place, patience=0):
                for name in MODEL_OUTPUTS if self._file_version() == version else ():
                    _put_in_place(Path(staged.path, name), self._folder / name)
        finally:
            staged.delete()

    def close(self) -> None:
        with self._lock:
            self._journal.close()

    def _file_version(self) -> tuple[int, ...] | None:
        with suppress(FileNotFoundError):
            found = (self._folder / MODEL_FILE).stat()
            return found.st_ino, found.st_mtime_ns, found.st_size
        return None

    def _load(self) -> Suggester:
        loaded = Suggester.load(self._folder, settings=self._settings)
        self._erased = saved_suppression(self._place).people
        # The first list loads compiled code and builds indexes.
        for make in (loaded.suggest, loaded.route):
            with suppress(Unsupported):
                make({"author": "nobody at all", "text": "a trial"})
        return loaded

    def _switch_to(self, new: Suggester) -> None:
        """The old model answers until the new one has all but the last few entries of the journal."""
        training, done, changes = _training_of(new.model), 0, dict[int, Note | None]()

        def replay(entries: list[Entry]) -> None:
            for entry in entries:
                note = entry.note if entry.training == training else _for_a_later_model(entry, new.model)
                if (kept := note and new.replay(note)) != entry.note:
                    changes[entry.number] = kept

        while True:
            with self._lock:
                entries = list(self._journal.after(done, _ENTRIES_AT_ONCE))
                if len(entries) < _ENTRIES_AT_ONCE:
                    new.honour(self._opt_outs)
                    replay(entries)
                    self._journal.rewrite(changes)
                    self.current, self._training = new, training
                    return
            replay(entries)
            done = entries[-1].number

    def _keep_opt_outs(self) -> None:
        asked = self.current.model.suppression.of_people(only_on_request=True)
        self._opt_outs, file = self._opt_outs.joined(asked), self._folder / SERVED_OPT_OUTS
        (draft := file.with_suffix(".new")).write_text(self._opt_outs.model_dump_json(), encoding="utf-8")
        _put_in_place(draft, file)


def _training_of(model: Model) -> str:
    """It differs between two trainings, but not after an opt-out."""
    learned = json.dumps([predictor.as_json() for predictor in model.predictors.values()])
    return f"{model.trained_until} {model.topics.count} {crc32(learned.encode())}"


def _for_a_later_model(entry: Entry, model: Model) -> Note | None:
    """What its archive could have held is left to that, since it may have been deleted or made private."""
    note = entry.note
    if isinstance(note, Withdrawal):
        return note
    if (note.micros if isinstance(note, Event) else entry.observed) <= model.trained_until:
        return None
    # The topics are other ones now.
    return note._replace(digest=note.digest._replace(topic=NONE)) if isinstance(note, Event) and note.digest else note


def _put_in_place(written: Path, target: Path) -> None:
    """So that it outlives a power cut, whole."""
    _flush(written)
    written.replace(target)
    _flush(target.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
