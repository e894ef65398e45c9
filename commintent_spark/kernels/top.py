"""The best few of each row of scores."""

from typing import NamedTuple

import numpy as np

from commintent_spark.kernels.arrays import Floats, Ints, Mask

DECIMALS = 12
FILLER_STEP = 1e-9
"""Fillers score a hair below 0, each a step below the last, so that scores never rise down a list."""


class Lists(NamedTuple):
    """One entry for each place in each list."""

    rows: Ints
    candidates: Ints
    ranks: Ints
    scores: Floats


def top_lists(scores: Floats, eligible: Mask, top: int, fill_order: Ints) -> Lists:
    """Rank the eligible candidates who score above 0, and fill short lists in ``fill_order``.

    Scores are rounded first, and ties go to the lower position.
    """
    rows, candidates, ranks, values = [], [], [], []
    for row, (score, allowed) in enumerate(zip(scores, eligible, strict=True)):
        rounded = (score * allowed).round(DECIMALS)
        chosen = _best(rounded, top)
        value = rounded[chosen]
        if len(chosen) < top:
            unused = allowed.copy()
            unused[chosen] = False
            likely = fill_order[: top + len(unused) - np.count_nonzero(unused)]
            fillers = likely[unused[likely]][: top - len(chosen)]
            chosen = np.append(chosen, fillers)
            value = np.append(value, (-FILLER_STEP * np.arange(1, len(fillers) + 1)).round(DECIMALS))
        rows.append(np.full(len(chosen), row))
        candidates.append(chosen)
        ranks.append(np.arange(1, len(chosen) + 1))
        values.append(value)
    return Lists(*map(np.concatenate, (rows, candidates, ranks, values)))


def _best(values: Floats, top: int) -> Ints:
    """The positions of the ``top`` largest values above 0, in order.

    The maxima of stretches give a floor in one pass. ``np.partition`` is slow on a row of ties.
    """
    maxima = np.sort(np.maximum.reduceat(values, np.arange(0, len(values), len(values) // (16 * top) + 1)))
    floor = maxima[-top] if len(maxima) >= top else 0
    places = np.flatnonzero(values > floor)
    if floor > 0:
        places = np.append(places, np.flatnonzero(values == floor)[:top])
    return places[np.argsort(-values[places], kind="stable")[:top]]
