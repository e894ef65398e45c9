"""A table of groups, which gives the posts beside it their group's name and privacy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import pyarrow as pa
import pyarrow.compute as pc

from commintent_spark.data.files import File, explaining_failures
from commintent_spark.data.rules.cells import Cells
from commintent_spark.data.rules.columns import find_layout
from commintent_spark.data.rules.marks import Audience, read_marks
from commintent_spark.data.schema import GROUPS, TEXT, Dropped
from commintent_spark.data.tables.formats import open_table
from commintent_spark.errors import UserError
from commintent_spark.settings import Settings

NAME_COLUMN, PRIVACY_COLUMN = "group", "in a private group"


@dataclass(frozen=True)
class Groups:
    ids: pa.Array
    names: pa.Array
    private_ids: pa.Array
    without_marks: File | None
    """A listing that does not say which groups are private."""

    def columns_for(self, ids: pa.Array, posts_tell_privacy: bool) -> dict[str, pa.Array]:
        """A group that is not listed may be a private one, unless its posts say. A post in no group is public."""
        ids = _whole_numbers(ids)
        is_hidden = pc.is_in(ids, self.private_ids)
        if not posts_tell_privacy:
            is_hidden = pc.or_(is_hidden, pc.and_(ids.is_valid(), pc.invert(pc.is_in(ids, self.ids))))
        return {NAME_COLUMN: self.names.take(pc.index_in(ids, self.ids)), PRIVACY_COLUMN: is_hidden}

    def private_names(self) -> Iterator[str]:
        """Their ids too."""
        names = self.names.take(pc.index_in(self.private_ids, self.ids))
        return filter(None, (*self.private_ids.to_pylist(), *names.to_pylist()))


def read_groups(listings: Sequence[tuple[File, range | str | None]], settings: Settings) -> Groups:
    names: dict[str, str | None] = {}
    private: set[str] = set()
    without_marks = None
    for file, piece in listings:
        with explaining_failures(file):
            table = open_table(file, [GROUPS], settings.input, piece)
            layout = find_layout(GROUPS, table.header, settings.input, str(file)).for_types(table.types)
            hidden: set[str] = set()
            for rows in table.rows(layout.needed):
                cells = Cells(rows.batch, settings.input)
                ids = _whole_numbers(cells.id(layout.columns["group_id"])).to_pylist()
                labels = cells.label(layout.columns["group"]).to_pylist()
                hidden.update(compress(ids, read_marks(cells, layout.marks, settings.privacy)[Dropped.PRIVATE]))
                for number, broken, *problems in zip(
                    rows.numbers, rows.broken or cells.rejected, cells.rejected, cells.fatal, strict=True
                ):
                    for problem in filter(None, () if broken == Dropped.FOOTER else (broken, *problems)):
                        raise UserError(f"{file}, row {number}: {problem}.")
                names.update((each, label) for each, label in zip(ids, labels, strict=True) if each)
        private |= hidden
        if not hidden and not any(isinstance(mark, Audience) and mark.is_strict for mark in layout.marks.values()):
            without_marks = file
    ids, labels, private_ids = (pa.array(list(each), TEXT) for each in (names, names.values(), private - {None}))
    return Groups(ids, labels, private_ids, without_marks)


def _whole_numbers(ids: pa.Array) -> pa.Array:
    """pandas saves a column of whole numbers with gaps as 12.0."""
    return pc.replace_substring_regex(ids, r"^(\d+)\.0$", r"\1")
