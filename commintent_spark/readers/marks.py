"""Which rows an input marks as private or deleted."""

from functools import partial

import pyarrow as pa

from commintent_spark.kernels.arrays import Mask
from commintent_spark.readers import values
from commintent_spark.readers.cells import Cells
from commintent_spark.readers.columns import Layout
from commintent_spark.settings import PrivacySettings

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


def is_private(cells: Cells, layout: Layout, privacy: PrivacySettings) -> Mask:
    """True where any privacy column says so. A value that is neither one nor the other stops the run."""
    told_private = {word.lower() for word in privacy.private_values}
    told_public = {word.lower() for word in privacy.public_values}
    meanings = dict.fromkeys(_PRIVATE, True) | dict.fromkeys(_PUBLIC | told_public, False)
    meanings |= dict.fromkeys(told_private, True)

    def means_private(cell: str, yes_is_private: bool | None) -> bool:
        if cell.lower() in meanings:
            return meanings[cell.lower()]
        if yes_is_private is not None and cell.lower() in values.YES | values.NO:
            return values.flag(cell) == yes_is_private
        if privacy.include_private:
            return True
        raise values.Ambiguous(
            "may mean private. Add the value to the setting privacy.private_values or privacy.public_values, "
            "or the column to input.ignore_columns"
        )

    # A blank "private" is a no, but a blank "visibility" or "is_public" says nothing.
    return cells.any_true(
        cells.parsed(name, partial(means_private, yes_is_private=sense), pa.bool_(), blank=None if sense else "")
        for name, sense in layout.privacy_marks.items()
    )


def is_deleted(cells: Cells, layout: Layout) -> Mask:
    return cells.any_true(cells.parsed(name, values.deletion_mark, pa.bool_()) for name in layout.deletion_marks)
