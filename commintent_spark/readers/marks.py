"""Which rows an input marks as private or deleted: a mask for a batch, and a bool for one row."""

from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from commintent_spark.readers import values
from commintent_spark.readers.columns import Layout
from commintent_spark.settings import PrivacySettings

if TYPE_CHECKING:
    from commintent_spark.readers.cells import Cells
    from commintent_spark.readers.row import Row

_PRIVATE = {
    "private",
    "private_channel",
    "direct",
    "dm",
    "im",
    "mpim",
    "protected",
    "secret",
    "confidential",
    "followers",
}
_PUBLIC = {"public", "public_channel", "unlisted", "open", "everyone"}


def means_private(cell: str, yes_is_private: bool | None, privacy: PrivacySettings) -> bool:
    """What one cell of a privacy column says. A value that is neither one nor the other stops the run."""
    word = cell.lower()
    if word in map(str.lower, privacy.private_values):
        return True
    if word in _PUBLIC or word in map(str.lower, privacy.public_values):
        return False
    if yes_is_private is not None and word in values.YES | values.NO:
        return values.flag(cell) == yes_is_private
    if word in _PRIVATE or privacy.include_private:
        return True
    raise values.Ambiguous(
        "may mean private. Add the value to the setting privacy.private_values or privacy.public_values, "
        "or the column to input.ignore_columns"
    )


def is_private(cells: "Cells | Row", layout: Layout, privacy: PrivacySettings) -> Any:
    """True where any privacy column says so."""
    # A blank "private" is a no, but a blank "visibility" or "is_public" says nothing.
    return cells.any_true(
        cells.parsed(
            name, partial(means_private, yes_is_private=sense, privacy=privacy), pa.bool_(), blank=None if sense else ""
        )
        for name, sense in layout.privacy_marks.items()
    )


def is_deleted(cells: "Cells | Row", layout: Layout) -> Any:
    return cells.any_true(cells.parsed(name, parse, pa.bool_()) for name, parse in layout.deletion_marks.items())
