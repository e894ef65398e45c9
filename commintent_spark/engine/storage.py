"""Paths and URIs, as both Spark and Python see them."""

import io
import json
import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit, urlunsplit
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.fs import FileInfo, FileSelector, FileSystem, FileType, LocalFileSystem

from commintent_spark.errors import UserError

_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")
_ARROW_SCHEMES = {"s3a": "s3", "s3n": "s3"}
_STORES_WITHOUT_FOLDERS = ("s3", "gcs")
_MOST_BYTES_THAT_S3_MOVES = 5 * 2**30
_BYTES_COPIED_AT_ONCE = 2**24
_COMMIT_MARK = re.compile(r"(.*/)?_(started|committed)_(\w+)")
_WRITTEN_IN_A_TRANSACTION = re.compile(r"(.*/)?part-\d+-tid-(\d+)-[^/]*")


@dataclass(frozen=True)
class Location:
    """A file or folder. It can be sent to executors."""

    filesystem: FileSystem
    path: str
    """For ``filesystem``."""
    spark_uri: str

    @classmethod
    def of(cls, given: "str | os.PathLike[str] | Location") -> "Location":
        """From a URI, or a path on this machine."""
        if isinstance(given, Location):
            return given
        text = os.fspath(given)
        if not _URI.match(text):
            path = os.path.abspath(os.path.expanduser(text))
            # Databricks mounts these for Python. Its Spark knows them by another scheme.
            if "DATABRICKS_RUNTIME_VERSION" in os.environ and path.startswith(("/Volumes/", "/dbfs/")):
                return cls(LocalFileSystem(), path, f"dbfs:{path.removeprefix('/dbfs')}")
            return cls(LocalFileSystem(), path, f"file://{path}")
        uri = urlsplit(text.rstrip("/"))
        if uri.scheme == "dbfs":
            mount = "" if uri.path.startswith("/Volumes/") else "/dbfs"
            return cls(LocalFileSystem(), mount + uri.path, uri.geturl())
        try:
            filesystem, path = FileSystem.from_uri(
                uri._replace(scheme=_ARROW_SCHEMES.get(uri.scheme, uri.scheme)).geturl()
            )
        except (pa.ArrowException, OSError) as error:
            cause = str(error).replace(uri.netloc, uri.hostname or "").partition("?")[0]
            raise UserError(
                f"Cannot open {_without_credentials(text)}: {cause}. "
                "Use a local path, or a file, s3a, gs, abfss, hdfs or dbfs URI."
            ) from None
        return cls.of(path) if uri.scheme == "file" else cls(filesystem, path, uri._replace(query="").geturl())

    def __truediv__(self, name: str) -> "Location":
        return Location(self.filesystem, f"{self.path}/{name}", f"{self.spark_uri}/{name}")

    def new_child(self, name: str) -> "Location":
        """One that nothing else uses, not even a retried task."""
        return self / f"{name}-{uuid4().hex[:12]}"

    def __str__(self) -> str:
        return self.path if self.is_local else _without_credentials(self.spark_uri)

    def __hash__(self) -> int:
        return hash(self.spark_uri)

    def __repr__(self) -> str:
        return f"Location({str(self)!r})"

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def parent(self) -> "Location":
        return Location(self.filesystem, self.path.rpartition("/")[0], self.spark_uri.rpartition("/")[0])

    @property
    def is_local(self) -> bool:
        return self.spark_uri.startswith("file:")

    @property
    def spark_pattern(self) -> str:
        """For Spark's readers, which take every path as a glob."""
        return re.sub(r"([\\\[\]{}*?])", r"\\\1", self.spark_uri)

    def info(self) -> FileInfo:
        return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return bool(self.info().type != FileType.NotFound)

    def is_file(self) -> bool:
        return bool(self.info().is_file)

    def children(self) -> list[str]:
        """The names directly inside this folder."""
        return sorted(
            info.base_name for info in self.filesystem.get_file_info(FileSelector(self.path, allow_not_found=True))
        )

    def files(self) -> dict[str, int]:
        """The relative path and size of every file below this folder."""
        found = self.filesystem.get_file_info(FileSelector(self.path, allow_not_found=True, recursive=True))
        return dict(sorted((info.path[len(self.path) :].lstrip("/"), info.size) for info in found if info.is_file))

    def part_files(self) -> list["Location"]:
        """Those of a Parquet table that an engine wrote here."""
        paths = self.files()
        left_over = uncommitted(self, paths)
        return [
            self / path
            for path in paths
            if re.fullmatch(r"([^_.][^/]*/)*[^_.][^/]*\.parquet", path) and path not in left_over
        ]

    def open(self) -> pa.NativeFile:
        """For reading. A file such as ``x.gz`` is unpacked."""
        return self.filesystem.open_input_stream(self.path)

    def open_text(self, encoding: str | None = None, newline: str | None = None) -> io.TextIOWrapper:
        """For reading, as UTF-8, UTF-16 or UTF-32 unless told otherwise."""
        with self.open() as head:
            encoding = encoding or json.detect_encoding(head.read(4))
        return io.TextIOWrapper(self.open(), encoding=encoding, newline=newline)

    def read_text(self) -> str:
        if not self.is_file():
            raise UserError(f"{self}: no such file. Check the path.")
        try:
            with self.open_text() as text:
                return text.read()
        except UnicodeError:
            raise UserError(f"{self} is not Unicode text. Save it as UTF-8.") from None

    def create(self) -> pa.NativeFile:
        """For writing. Missing folders are made."""
        self._make_parent()
        return self.filesystem.open_output_stream(self.path, compression=None)

    def write_text(self, text: str) -> None:
        with self.create() as file:
            file.write(text.encode())

    def move_to(self, target: "Location") -> None:
        """Replace ``target`` with this file. Readers never see a part, though on HDFS they may briefly see none."""
        target._make_parent()
        if self.filesystem.type_name != "s3" or self.info().size <= _MOST_BYTES_THAT_S3_MOVES:
            # Azure has no move without a hierarchical namespace.
            with suppress(NotImplementedError):
                return self.filesystem.move(self.path, target.path)
        with self.filesystem.open_input_file(self.path) as source, target.create() as copy:
            shutil.copyfileobj(source, copy, _BYTES_COPIED_AT_ONCE)
        self.delete()

    def delete(self) -> None:
        try:
            (self.filesystem.delete_file if self.is_file() else self.filesystem.delete_dir)(self.path)
        except OSError:
            # Stores differ in what they raise for something that is not there.
            if self.exists():
                raise

    def delete_if_empty(self) -> None:
        """In one step, so that nothing is lost that another process has just put here."""
        if isinstance(self.filesystem, LocalFileSystem):
            with suppress(OSError):
                os.rmdir(self.path)

    def _make_parent(self) -> None:
        # On an object store this would write above our prefix, which a role may not be allowed to do.
        if self.filesystem.type_name not in _STORES_WITHOUT_FOLDERS:
            self.filesystem.create_dir(str(PurePosixPath(self.path).parent))


def uncommitted(folder: Location, paths: Collection[str]) -> set[str]:
    """The part files that Databricks' own readers skip: those of failed or retried tasks, and overwritten ones."""
    transactions = set()
    added: set[str] = set()
    removed: set[str] = set()
    for mark in filter(None, map(_COMMIT_MARK.fullmatch, paths)):
        within = mark[1] or ""
        transactions.add((mark[1], mark[3]))
        if mark[2] == "committed":
            try:
                changes = json.loads((folder / mark[0]).read_text())
                added.update(within + name for name in changes["added"])
                removed.update(within + name for name in changes.get("removed", ()))
            except (ValueError, KeyError, TypeError):
                raise UserError(
                    f"{folder / mark[0]} does not list the files of a commit. Write the table again."
                ) from None
    parts = filter(None, map(_WRITTEN_IN_A_TRANSACTION.fullmatch, paths)) if transactions else ()
    return ({part[0] for part in parts if part.groups() in transactions} - added) | (removed & set(paths))


def parquet_dataset(folder: Location) -> Any:
    """A table that Spark wrote, to be read without Spark."""
    # It imports pandas, which a suggestion for one draft should not wait for.
    import pyarrow.dataset as ds

    paths = [file.path for file in folder.part_files()]
    written = ds.dataset(paths[:1], filesystem=folder.filesystem).schema
    return ds.dataset(paths, pa.schema(map(_without_views, written)), filesystem=folder.filesystem)


def read_parquet(folder: Location, columns: list[str] | None = None, rows: pc.Expression | None = None) -> pa.Table:
    return parquet_dataset(folder).to_table(columns, filter=rows, use_threads=False)


def _without_views(field: pa.Field) -> pa.Field:
    """Sail writes text as views, which few of Arrow's functions take."""
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_without_views, field.type)))
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(_without_views(field.type.value_field)))
    return field.with_type({pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(field.type, field.type))


def _without_credentials(text: str) -> str:
    uri = urlsplit(text)
    host = uri.netloc.rpartition("@")[2] if uri.password else uri.netloc
    return urlunsplit((uri.scheme, host, uri.path, "", ""))
