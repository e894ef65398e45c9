"""A table of groups, which gives the posts beside it their group's name and privacy."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from commintent_spark.errors import UserError
from commintent_spark.readers.cells import Cells
from commintent_spark.readers.columns import find_layout
from commintent_spark.readers.files import File, explaining_failures
from commintent_spark.readers.formats import open_table
from commintent_spark.readers.marks import is_private
from commintent_spark.readers.schema import GROUPS, TEXT
from commintent_spark.settings import Settings

NAME_COLUMN, PRIVACY_COLUMN = "group", "in a private group"


@dataclass(frozen=True)
class Groups:
    ids: pa.Array
    names: pa.Array
    public_ids: pa.Array

    def columns_for(self, ids: pa.Array) -> dict[str, pa.Array]:
        """A group that is not listed may be a private one. A post in no group is public."""
        ids = _whole_numbers(ids)
        is_hidden = pc.and_(ids.is_valid(), pc.invert(pc.is_in(ids, self.public_ids)))
        return {NAME_COLUMN: self.names.take(pc.index_in(ids, self.ids)), PRIVACY_COLUMN: is_hidden}


def read_groups(listings: Sequence[tuple[File, range | str | None]], settings: Settings) -> Groups:
    names: dict[str, str | None] = {}
    private: set[str] = set()
    for file, piece in listings:
        with explaining_failures(file):
            table = open_table(file, [GROUPS], settings.input, piece)
            layout = find_layout(GROUPS, table.header, settings.input, str(file))
            if not layout.privacy_marks and not settings.privacy.include_private:
                raise UserError(
                    f"{file}: no column says which groups are private. "
                    "Name one with --set input.columns.groups.private=NAME, or add a column 'private'."
                )
            for rows in table.rows(layout.needed):
                cells = Cells(rows.batch, settings.input)
                ids = _whole_numbers(cells.id(layout.columns["group_id"])).to_pylist()
                labels = cells.label(layout.columns["group"]).to_pylist()
                private.update(
                    each for each, mark in zip(ids, is_private(cells, layout, settings.privacy), strict=True) if mark
                )
                for number, *problems in zip(
                    rows.numbers, rows.broken or cells.rejected, cells.rejected, cells.fatal, strict=True
                ):
                    for problem in filter(None, problems):
                        raise UserError(f"{file}, row {number}: {problem}.")
                names.update((each, label) for each, label in zip(ids, labels, strict=True) if each)
    return Groups(*(pa.array(list(column), TEXT) for column in (names, names.values(), names.keys() - private)))


def _whole_numbers(ids: pa.Array) -> pa.Array:
    """pandas saves a column of whole numbers with gaps as 12.0."""
    return pc.replace_substring_regex(ids, r"^(\d+)\.0$", r"\1")
