"""Features of shortlists, as named columns."""

from collections.abc import Sequence

import numpy as np

from commintent_spark.kernels.arrays import Arrays, Floats, Ints, Mask
from commintent_spark.learning.standing import leads_within, ranks_within


def as_matrix(columns: Arrays, names: Sequence[str]) -> Floats:
    return _stacked(columns, names).T.copy()


def ranks_of(columns: Arrays, names: Sequence[str], starts: Ints, is_rival: Mask) -> Arrays:
    """For each of ``names``, how many rivals on each row's list are higher."""
    values = _stacked(columns, names)
    ranks = ranks_within(values, starts.astype(np.int64), is_rival)
    return {f"{name}_rank": rank for name, rank in zip(names, ranks, strict=True)}


def leads_of(columns: Arrays, names: Sequence[str], starts: Ints, is_rival: Mask) -> Arrays:
    """For each of ``names``, how many standard deviations each row is above the rivals on its list."""
    leads = leads_within(_stacked(columns, names), starts.astype(np.int64), is_rival)
    return {f"{name}_lead": lead for name, lead in zip(names, leads, strict=True)}


def _stacked(columns: Arrays, names: Sequence[str]) -> Floats:
    return np.array([columns[name] for name in names], np.float32)
