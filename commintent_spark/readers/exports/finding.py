"""Which files are which platform's export."""

import mimetypes
from collections import defaultdict
from typing import Protocol

from commintent_spark.readers.exports import (
    bluesky,
    discord,
    mastodon,
    mbox,
    reddit,
    slack,
    stackexchange,
    twitter,
    zulip,
)
from commintent_spark.readers.exports.messages import ExportPart, Opening, Reader
from commintent_spark.readers.files import File, Tree, explaining_failures
from commintent_spark.settings import InputSettings


class _FileFormat(Protocol):
    NAME: str

    def recognises(self, opening: Opening, /) -> bool: ...
    def reader(self, opening: Opening, /) -> Reader: ...


_FOLDER_FORMATS = (slack, zulip)
_FILE_FORMATS: tuple[_FileFormat, ...] = (mbox, stackexchange, discord, bluesky, mastodon, reddit, twitter)
_FOLDER_MARKS = (*slack.LISTINGS, zulip.INDEX)
_MEDIA = ("image/", "video/", "audio/", "font/")
_SAVED_TABLES = (".parquet", ".csv", ".tsv", ".xlsx", ".zip")


class ExportFinder:
    """Takes the exports out of trees of files."""

    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._folders: dict[str, list[Tree]] = defaultdict(list)
        self._parts: list[ExportPart] = []

    @staticmethod
    def is_one_export(tree: Tree) -> bool:
        return any(platform.is_export(tree) for platform in _FOLDER_FORMATS)

    def take_folders(self, tree: Tree) -> Tree:
        """Take the exports that are whole folders, attachments and all. Returns the other files."""
        for root in sorted({path.rpartition("/")[0] for path in tree if path.endswith(_FOLDER_MARKS)}, reverse=True):
            prefix = f"{root}/" if root else ""
            below = {path.removeprefix(prefix): file for path, file in tree.items() if path.startswith(prefix)}
            for platform in _FOLDER_FORMATS:
                if self._settings.format in (None, platform.NAME) and platform.is_export(below):
                    self._folders[platform.NAME].append({path: file for path, file in below.items() if file.size})
                    tree = {path: file for path, file in tree.items() if not path.startswith(prefix)}
        return tree

    def take_files(self, tree: Tree) -> Tree:
        """Take the exports that are single files. Returns the other files."""
        others, table_folders = {}, set()
        for path, file in tree.items():
            # One of a job's part files speaks for the rest, which may be thousands.
            folder = path.rpartition("/")[0] if file.name.startswith("part-") else None
            if folder not in table_folders and (reader := self._reader_of(file, is_alone=len(tree) == 1)):
                self._parts.append(ExportPart(file, reader))
            else:
                others[path] = file
                table_folders |= {folder} - {None}
        return others

    def parts(self) -> list[ExportPart]:
        in_folders = (
            part
            for platform in _FOLDER_FORMATS
            for part in platform.parts_of(self._folders[platform.NAME], self._settings)
        )
        return list({part.file: part for part in (*self._parts, *in_folders)}.values())

    def _reader_of(self, file: File, is_alone: bool) -> Reader | None:
        named = [platform for platform in _FILE_FORMATS if self._settings.format == platform.NAME]
        is_media = (mimetypes.guess_type(file.name)[0] or "").startswith(_MEDIA)
        if not file.size or (self._settings.format and not named) or (is_media and not is_alone):
            return None
        opening = Opening(file, self._settings)
        with explaining_failures(file):
            if named and (is_alone or opening.objects or named[0].recognises(opening)):
                return named[0].reader(opening)
            if named or file.name.lower().endswith(_SAVED_TABLES):
                return None
            for platform in _FILE_FORMATS:
                if platform.recognises(opening):
                    return platform.reader(opening)
            slack.refuse_loose_days(opening)
        return None
