"""The measure that both the guard and the report go by."""

import numpy as np

from commintent_spark.kernels.arrays import Floats, Ints, Mask

DEPTH = 10
"""How much of a list is judged."""


def ndcg(hits: Mask, relevant: Ints) -> Floats:
    """The normalised discounted cumulative gain of each list, at the depth of ``hits``.

    Args:
        hits: A row for each list, true at each rank that holds a right answer.
        relevant: How many right answers each has, listed or not. At least one.
    """
    discounts = 1 / np.log2(np.arange(2, hits.shape[1] + 2))
    return hits @ discounts / np.cumsum(discounts)[np.minimum(relevant, hits.shape[1]) - 1]
