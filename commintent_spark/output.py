"""The ``--out`` folder.

Everything is first written to a staging folder, whose ``run.json`` comes last and marks it complete. Files are
then moved over their namesakes one by one, which needs no rename of folders. A run that dies before the mark
leaves the earlier output untouched. If it dies during the moves, the next command finishes them.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import IO, Any
from uuid import uuid4

from commintent_spark import __version__
from commintent_spark.errors import UserError
from commintent_spark.settings import Settings
from commintent_spark.storage import Location

FORMAT_VERSION = 1
MANIFEST = "run.json"
WORK_FOLDER = ".commintent"
# These can hold credentials, or the names of people, private groups or files.
_UNRECORDED: dict[str, Any] = {
    "spark": True,
    "engine": {"scratch"},
    "input": {"list_addresses"},
    "privacy": {"opt_out", "opt_out_file", "exclude_groups"},
    "mentions": {"embedding_model"},
    "suggest": {"allow"},
}


def recorded(settings: Settings) -> dict[str, Any]:
    """The settings that may be written down and passed around."""
    return settings.model_dump(mode="json", exclude=_UNRECORDED)


@dataclass
class Staging:
    """What one run has written so far."""

    folder: Location
    facts: dict[str, Any] = field(default_factory=dict)
    """More for ``run.json``."""
    outputs: dict[str, dict[str, Any]] = field(default_factory=dict)

    def create(self, name: str) -> IO[bytes]:
        self.outputs[name] = {"files": [name]}
        return (self.folder / name).create()

    def write_bytes(self, name: str, content: bytes) -> None:
        with self.create(name) as file:
            file.write(content)

    def write_json(self, name: str, content: Mapping[str, Any]) -> None:
        self.write_bytes(name, (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode())


class OutputFolder:
    """A folder that is new, empty, or ours. It touches only the files that its ``run.json`` lists."""

    def __init__(self, place: Location, names: tuple[str, ...]) -> None:
        """Check that the tables and files called ``names`` may be written."""
        self.place, self.names = place, names
        if place.is_file():
            raise UserError(f"--out {place} is a file. Name a new or empty folder.")
        finish_interrupted_run(place)
        manifest = _read_manifest(place)
        self.earlier: dict[str, dict[str, Any]] = manifest["outputs"] if manifest else {}
        ours = _files_of(self.earlier)
        if manifest:
            present = (
                f"{name}/{file}" for name in names if not (place / name).is_file() for file in (place / name).files()
            )
            present_files = [*present, *(name for name in names if (place / name).is_file())]
        else:
            present_files = place.children()
        foreign = [file for file in present_files if file not in ours and not file.rpartition("/")[2].startswith(".")]
        if foreign:
            raise UserError(
                f"--out {place} holds files that commintent did not write, such as {foreign[0]}. "
                "Name a new or empty folder, or move them."
            )

    @property
    def work_folder(self) -> Location:
        return self.place / WORK_FOLDER

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Prove early that the folder can be written, and leave no empty folder of ours behind."""
        made = [self.work_folder] if self.place.exists() else [self.work_folder, self.place]
        try:
            self.place.filesystem.create_dir(self.work_folder.path)
        except OSError as error:
            raise UserError(f"--out {self.place} cannot be written ({error}). Name another folder.") from None
        try:
            yield
        finally:
            for folder in made:
                if not folder.children():
                    folder.delete()

    @contextmanager
    def replace(self, command: str, settings: Settings) -> Iterator[Staging]:
        """Stage some outputs, and publish them if the block succeeds."""
        staging = Staging(self.work_folder / f"staging-{uuid4().hex}")
        try:
            yield staging
        except BaseException:
            staging.folder.delete()
            raise
        manifest = {
            "product": "commintent",
            "version": __version__,
            "format_version": FORMAT_VERSION,
            "command": command,
            "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
            **staging.facts,
            "settings": recorded(settings),
            "outputs": self._outlasting() | staging.outputs,
        }
        (staging.folder / "mark").write_text(json.dumps(manifest, indent=2) + "\n")
        (staging.folder / "mark").move_to(staging.folder / MANIFEST)
        _publish(staging.folder, self.place)

    def _outlasting(self) -> dict[str, dict[str, Any]]:
        """Other commands' outputs. One of this command's that it did not write again would be stale."""
        return {name: output for name, output in self.earlier.items() if name.partition("/")[0] not in self.names}


def finish_interrupted_run(place: Location) -> None:
    """Complete the moves of a run that died while publishing into this folder."""
    for name in [] if place.is_file() else (place / WORK_FOLDER).children():
        if (place / WORK_FOLDER / name / MANIFEST).exists():
            _publish(place / WORK_FOLDER / name, place)


def _publish(staged: Location, place: Location) -> None:
    """Safe to repeat from any point."""
    new, old = (_files_of((_read_manifest(folder) or {}).get("outputs", {})) for folder in (staged, place))
    for file in sorted(new):
        if (staged / file).exists():
            (staged / file).move_to(place / file)
    for file in old - new:
        if (place / file).is_file():
            (place / file).delete()
    (staged / MANIFEST).move_to(place / MANIFEST)
    staged.delete()


def _read_manifest(place: Location) -> dict[str, Any] | None:
    try:
        manifest = json.loads((place / MANIFEST).read_text())
    except ValueError:
        return None
    if not isinstance(manifest, dict) or manifest.get("product") != "commintent":
        return None
    if manifest["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"{place} was written by a newer commintent ({manifest['version']}). Upgrade, or use another folder."
        )
    return manifest


def _files_of(outputs: Mapping[str, Mapping[str, Any]]) -> set[str]:
    return {file for output in outputs.values() for file in output["files"] if ".." not in file.split("/")}
