"""Ranges: how an input that no one machine or memory holds is divided.

Groups are laid end to end in the order of their keys, each from its highest score down, and that
line is cut at sampled places. Every batch is sorted and cut at the same places; a range is then the
union of one piece from each batch. The sample decides the balance, never the result.

A *rank* here is any number that puts groups in that order.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.pieces import GROUP_START, Pieces
from scoresweep.engine.runs import Runs

SAMPLE_PER_RANGE = 100


def evenly(size: int, count: float, generator: np.random.Generator) -> Array:
    """About `count` positions, from a random start so that the errors of many samples cancel."""
    steps = np.arange(generator.random(), count)
    return np.minimum(steps * (size / max(count, 1e-9)), size - 1).astype(np.int64)


def sample_runs(runs: Runs, count: float, generator: np.random.Generator) -> tuple[Array, Array]:
    """The group and the key of about `count` of the keys of whole groups."""
    at = evenly(len(runs), count, generator)
    starts = runs.bounds[:, :-1].ravel()
    return (starts.searchsorted(at, "right") - 1) % max(runs.groups, 1), runs.keys[at]


def place_cuts(
    ranks: Array, lanes: Sequence[tuple[Array, Array]], ranges: int
) -> tuple[Array, list[Array]]:
    """The rank of each cut's group, and its key in each lane, from a lane's (ranks, keys)."""
    ranks = np.sort(ranks)
    places = np.arange(1, ranges if len(ranks) else 1) * len(ranks) // ranges
    cut_ranks = ranks[places]
    first, stop = _span(ranks, cut_ranks)
    depth = (places - first) / (stop - first)
    found = []
    for lane_ranks, keys in lanes:
        order = np.lexsort((keys, lane_ranks))
        first, stop = _span(lane_ranks[order], cut_ranks)
        at = first + (depth * (stop - first)).astype(np.int64)
        cut_keys = np.full(len(at), GROUP_START)
        cut_keys[stop > first] = keys[order][at[stop > first]]
        found.append(cut_keys)
    return cut_ranks, found


def cut_runs(runs: Runs, ranks: Array, cut_ranks: Array, cut_keys: Array) -> Pieces:
    """A piece for each range, of runs whose groups have these rising `ranks`."""
    first, stop = _span(ranks, cut_ranks)
    return Pieces(runs, first, np.where(stop > first, cut_keys, GROUP_START))


def _span(ordered: Array, values: Array) -> tuple[Array, Array]:
    return ordered.searchsorted(values), ordered.searchsorted(values, "right")
