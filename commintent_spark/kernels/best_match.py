"""The loop over pairs of posts behind Eq. 5-7.

A few thousand query posts, sorted by time, are the *lanes*. Other people's posts *stream* past them, and
each lane keeps its best match with the current author. Only the date term touches every lane. Text comes
from an inverted index over the lanes, and the time term from the few lanes that are near in time. Group
and tags are constant over a *run* of the stream, so they are added once for the run.

Indices are unsigned, which spares Numba its negative-index checks and lets the loops vectorise.
"""

from typing import NamedTuple

import numba
import numpy as np

from commintent_spark.kernels.arrays import Floats, Ints, Mask
from commintent_spark.kernels.compiled import compiled


class Lanes(NamedTuple):
    """Query posts in time order. Facet weights are already multiplied in."""

    owners: Ints
    seconds: Floats
    days: Floats
    term_starts: Ints
    """For each of the stream's terms, its span in ``term_lanes`` and ``term_weights``."""
    term_lanes: Ints
    term_weights: Floats
    groups: Ints
    group_similarity: Floats
    """The stream's groups by the lanes' groups."""
    tags: Ints
    """One entry for each tag of each lane, beside ``tag_lanes`` and ``tag_weights``."""
    tag_lanes: Ints
    tag_weights: Floats
    tag_similarity: Floats
    """The stream's tags by the lanes' tags."""


class Stream(NamedTuple):
    """Candidate posts in runs of one author, group and set of tags."""

    seconds: Floats
    days: Floats
    term_starts: Ints
    terms: Ints
    term_weights: Floats
    run_starts: Ints
    run_authors: Ints
    run_ends_author: Mask
    run_groups: Ints
    run_tag_starts: Ints
    run_tags: Ints


class Clock(NamedTuple):
    """Eq. 3 and 4, each with its share of Eq. 6."""

    date_weight: float
    date_span: float
    time_weight: float
    time_span: float


@numba.njit(inline="always")
def _larger(first: np.float32, second: np.float32) -> np.float32:
    """The larger of two floats that are not negative, by their bits.

    With a plain ``max``, LLVM stores through a mask, which is several times slower on AMD processors.
    """
    return np.int32(max(np.float32(first).view(np.int32), np.float32(second).view(np.int32))).view(np.float32)


@compiled
def add_best_matches(lanes: Lanes, stream: Stream, clock: Clock, wanted: Mask, best: Floats, totals: Floats) -> None:
    """Add each lane's best match with each wanted author to ``totals[owner, author]``.

    ``best`` starts as zeros. It carries the maxima of an author whose posts go on in the next stream.
    """
    width = np.uint64(len(best))
    zero, one = np.float32(0), np.uint64(1)
    date_weight, date_slope = np.float32(clock.date_weight), np.float32(clock.date_weight / clock.date_span)
    time_slope = clock.time_weight / clock.time_span
    lane_days, lane_seconds = lanes.days, lanes.seconds
    term_starts, term_lanes, term_weights = lanes.term_starts, lanes.term_lanes, lanes.term_weights
    sparse = np.zeros(len(best), np.float32)
    run_best = np.zeros(len(best), np.float32)
    nearest_tag = np.zeros(lanes.tag_similarity.shape[1], np.float32)

    for run in range(len(stream.run_authors)):
        author = stream.run_authors[run]
        if not wanted[author]:
            continue

        for post in range(stream.run_starts[run], stream.run_starts[run + 1]):
            for entry in range(stream.term_starts[post], stream.term_starts[post + one]):
                term, weight = stream.terms[entry], stream.term_weights[entry]
                for hit in range(term_starts[term], term_starts[term + one]):
                    sparse[term_lanes[hit]] += weight * term_weights[hit]

            instant = stream.seconds[post]
            near, remaining = np.uint64(0), width
            while remaining > one:
                half = remaining >> one
                near += half if lane_seconds[near + half] < instant - clock.time_span else np.uint64(0)
                remaining -= half
            while near < width and lane_seconds[near] < instant + clock.time_span:
                sparse[near] += max(clock.time_weight - time_slope * abs(lane_seconds[near] - instant), 0.0)
                near += one

            day = stream.days[post]
            for lane in range(width):
                date = max(date_weight - date_slope * abs(lane_days[lane] - day), zero)
                run_best[lane] = _larger(run_best[lane], sparse[lane] + date)
                sparse[lane] = zero

        if stream.run_tag_starts[run] < stream.run_tag_starts[run + 1]:
            for entry in range(stream.run_tag_starts[run], stream.run_tag_starts[run + 1]):
                similarity = lanes.tag_similarity[stream.run_tags[entry]]
                for tag in range(np.uint64(len(nearest_tag))):
                    nearest_tag[tag] = _larger(nearest_tag[tag], similarity[tag])
            for entry in range(np.uint64(len(lanes.tags))):
                run_best[lanes.tag_lanes[entry]] += lanes.tag_weights[entry] * nearest_tag[lanes.tags[entry]]
            nearest_tag.fill(zero)

        if stream.run_groups[run] >= 0:
            similarity = lanes.group_similarity[stream.run_groups[run]]
            for lane in range(width):
                run_best[lane] += similarity[lanes.groups[lane]]

        for lane in range(width):
            best[lane] = _larger(best[lane], run_best[lane])
            run_best[lane] = zero

        if stream.run_ends_author[run]:
            for lane in range(width):
                totals[lanes.owners[lane], author] += best[lane]
                best[lane] = zero
