"""How each candidate compares with the others on its shortlist."""

import numpy as np

from commintent_spark.kernels.arrays import Floats, Ints, Mask
from commintent_spark.kernels.compiled import compiled


@compiled
def ranks_within(values: Floats, starts: Ints, is_rival: Mask) -> Floats:
    """For each value in each row, how many rivals on its list are higher. Lists are spans of the columns."""
    ranks = np.empty(values.shape, np.float32)
    for row in range(len(values)):
        for number in range(len(starts) - 1):
            own = values[row, starts[number] : starts[number + 1]]
            rivals = own[is_rival[starts[number] : starts[number + 1]]]
            # Lists are short, and counting vectorises where sorting does not.
            for place in range(len(own)):
                higher, value = np.int32(0), own[place]
                for rival in range(len(rivals)):
                    higher += np.int32(rivals[rival] > value)
                ranks[row, starts[number] + place] = higher
    return ranks


@compiled
def leads_within(values: Floats, starts: Ints, is_rival: Mask) -> Floats:
    """The same for each value's z-score among the rivals on its list."""
    leads = np.empty(values.shape, np.float32)
    for row in range(len(values)):
        for number in range(len(starts) - 1):
            span = slice(starts[number], starts[number + 1])
            own, counts, total, squares = values[row, span], is_rival[span], 0.0, 0.0
            # Only the rivals are summed, so that other rows among them cannot change a rounding.
            rivals = own[counts]
            for value in rivals:
                total += value
            mean = total / max(len(rivals), 1)
            for value in rivals:
                squares += (value - mean) ** 2
            scale = 1 / (np.sqrt(squares / max(len(rivals), 1)) + 1e-9)
            for place in range(len(own)):
                leads[row, starts[number] + place] = (own[place] - mean) * scale
    return leads
