"""The loop over pairs of posts behind Eq. 5-7.

A few thousand query posts, sorted by time, are the *lanes*. Other people's posts *stream* past them, and
each lane keeps its best match with the current author. Text comes from an inverted index over the lanes, and
the date and time terms from the lanes that are near enough in time. Group and tags are constant over a *run*
of the stream, so they are added once for the run.

Indices are unsigned, which spares Numba its negative-index checks and lets the loops vectorise.
"""

from typing import NamedTuple

import numba
import numpy as np

from commintent_spark.kernels.arrays import Floats, Ints, Mask
from commintent_spark.kernels.compiled import compiled

SECONDS_PER_DAY = 86_400


class Lanes(NamedTuple):
    """Query posts in time order. Facet weights are already multiplied in."""

    owners: Ints
    seconds: Floats
    days: Floats
    day_starts: Ints
    """The first lane of each day from the earliest on, and then the number of lanes."""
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
    looks_back: bool = False
    """Whether a query post is compared only with posts from strictly before it."""


@numba.njit(inline="always")
def _larger(first: np.float32, second: np.float32) -> np.float32:
    """The larger of two floats that are not negative, by their bits.

    With a plain ``max``, LLVM stores through a mask, which is several times slower on AMD processors.
    """
    return np.int32(max(np.float32(first).view(np.int32), np.float32(second).view(np.int32))).view(np.float32)


@numba.njit(inline="always")
def _lanes_near(day_starts: Ints, day: float, reach: float) -> tuple[np.uint64, np.uint64]:
    """The span of the lanes within ``reach`` days of ``day``, which counts from the earliest lane's."""
    last = len(day_starts) - 1
    first, end = min(max(day - reach, 0), last), min(max(day + reach + 1, 0), last)
    return np.uint64(day_starts[int(first)]), np.uint64(day_starts[int(end)])


@compiled
def add_best_matches(lanes: Lanes, stream: Stream, clock: Clock, wanted: Mask, best: Floats, totals: Floats) -> None:
    """Add each lane's best match with each wanted author to ``totals[owner, author]``.

    ``best`` starts as zeros. It carries the maxima of an author whose posts go on in the next stream.
    """
    width = np.uint64(len(best))
    zero, one, stride = np.float32(0), np.uint64(1), np.uint64(64)
    date_weight, date_slope = np.float32(clock.date_weight), np.float32(clock.date_weight / clock.date_span)
    time_slope = clock.time_weight / clock.time_span
    date_reach, time_reach = np.ceil(clock.date_span), np.ceil(clock.time_span / SECONDS_PER_DAY)
    lane_days, lane_seconds, day_starts = lanes.days, lanes.seconds, lanes.day_starts
    tags, tag_lanes, tag_weights = lanes.tags, lanes.tag_lanes, lanes.tag_weights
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

            instant, day = stream.seconds[post], stream.days[post]
            first, end = _lanes_near(day_starts, day - lane_days[0], time_reach)
            for lane in range(first, end):
                sparse[lane] += max(clock.time_weight - time_slope * abs(lane_seconds[lane] - instant), 0.0)

            if clock.looks_back:
                # No date term lifts this to 0, and a negative float's bits are below any other's.
                sparse[: np.searchsorted(lane_seconds, instant, side="right")] = -2

            first, end = _lanes_near(day_starts, day - lane_days[0], date_reach)
            # Whole vectors, so that only the last loop has a slow remainder.
            first, end = first // stride * stride, min((end + stride - one) // stride * stride, width)
            for lane in range(first):
                run_best[lane], sparse[lane] = _larger(run_best[lane], sparse[lane]), zero
            for lane in range(first, end):
                date = max(date_weight - date_slope * abs(lane_days[lane] - day), zero)
                run_best[lane], sparse[lane] = _larger(run_best[lane], sparse[lane] + date), zero
            for lane in range(end, width):
                run_best[lane], sparse[lane] = _larger(run_best[lane], sparse[lane]), zero

        if stream.run_tag_starts[run] < stream.run_tag_starts[run + 1]:
            for entry in range(stream.run_tag_starts[run], stream.run_tag_starts[run + 1]):
                similarity = lanes.tag_similarity[stream.run_tags[entry]]
                for tag in range(np.uint64(len(nearest_tag))):
                    nearest_tag[tag] = _larger(nearest_tag[tag], similarity[tag])
            for entry in range(np.uint64(len(tags))):
                run_best[tag_lanes[entry]] += tag_weights[entry] * nearest_tag[tags[entry]]
            nearest_tag.fill(zero)

        if stream.run_groups[run] >= 0:
            similarity = lanes.group_similarity[stream.run_groups[run]]
            for lane in range(width):
                run_best[lane] += similarity[lanes.groups[lane]]

        if clock.looks_back:
            earliest = stream.seconds[stream.run_starts[run] : stream.run_starts[run + 1]].min()
            run_best[: np.searchsorted(lane_seconds, earliest, side="right")] = zero

        for lane in range(width):
            best[lane] = _larger(best[lane], run_best[lane])
            run_best[lane] = zero

        if stream.run_ends_author[run]:
            for lane in range(width):
                totals[lanes.owners[lane], author] += best[lane]
                best[lane] = zero
