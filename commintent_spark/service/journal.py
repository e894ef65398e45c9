"""What the service has observed since the model was trained, in SQLite. It holds no text."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from commintent_spark.drafts.events import Digest, Event
from commintent_spark.drafts.observations import Withdrawal
from commintent_spark.drafts.suggester import Note
from commintent_spark.errors import UserError

FORMAT_VERSION = 1
_SETUP = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS notes (
        number INTEGER PRIMARY KEY AUTOINCREMENT, training TEXT, observed INTEGER, post INTEGER, note TEXT
    );
    CREATE INDEX IF NOT EXISTS notes_by_post ON notes (post);
"""


class Entry(NamedTuple):
    number: int
    training: str
    """Which model made the note."""
    observed: int
    """When, in microseconds."""
    note: Note


class Journal:
    """A commit outlives a killed process. Only one process at a time may open it, and one thread use it."""

    def __init__(self, file: Path) -> None:
        self._database = sqlite3.connect(file, timeout=0, check_same_thread=False)
        try:
            self._database.executescript(_SETUP)
            if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise UserError(f"{file} was written by a newer commintent. Upgrade.")
            self._database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        except (sqlite3.DatabaseError, UserError) as error:
            self._database.close()
            if isinstance(error, UserError):
                raise
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise UserError(f"Another `commintent serve` is using {file.parents[1]}. Stop it first.") from None
            raise UserError(f"{file} cannot be used ({error}). Delete it to go on without what was observed.") from None

    def add(self, notes: Iterable[Note], training: str, observed: int) -> None:
        with self._database:
            for note in notes:
                post = None if isinstance(note, dict) else note.key
                if isinstance(note, Withdrawal):
                    self._database.execute("DELETE FROM notes WHERE post = ?", [post])
                row = training, observed, post, _as_json(note)
                self._database.execute("INSERT INTO notes VALUES (NULL, ?, ?, ?, ?)", row)

    def after(self, number: int, most: int) -> Iterator[Entry]:
        query = "SELECT number, training, observed, note FROM notes WHERE number > ? ORDER BY number LIMIT ?"
        rows = self._database.execute(query, [number, most]).fetchall()
        return (Entry(number, training, observed, _from_json(note)) for number, training, observed, note in rows)

    def rewrite(self, changes: Mapping[int, Note | None]) -> None:
        """By number. None deletes an entry, and nothing of it stays on disk."""
        with self._database:
            for number, note in changes.items():
                if note is None:
                    self._database.execute("DELETE FROM notes WHERE number = ?", [number])
                else:
                    self._database.execute("UPDATE notes SET note = ? WHERE number = ?", [_as_json(note), number])
        self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._database.close()


def _as_json(note: Note) -> str:
    if isinstance(note, dict):
        return json.dumps({"user": note})
    given = {name: value for name, value in note._asdict().items() if value is not None}
    return json.dumps({"event" if isinstance(note, Event) else "withdrawal": given}, separators=(",", ":"))


def _from_json(text: str) -> Note:
    fields: dict[str, Any]
    [(kind, fields)] = json.loads(text).items()
    if kind == "event":
        place = tuple(fields["place"]) if "place" in fields else None
        return Event(**fields | {"place": place, "digest": Digest(*fields["digest"])})
    return Withdrawal(**fields) if kind == "withdrawal" else fields
