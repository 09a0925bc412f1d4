"""Ranges: how an input that no one machine or memory holds is divided.

Groups are laid end to end in the order of a *rank*, each from its highest score down, and that line
is cut at sampled places. Every slab of the input is sorted and cut at the same places; a range is
then the union of one piece from each slab. The sample decides the balance, never the result.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.pieces import GROUP_START, Pieces
from scoresweep.engine.runs import Runs
from scoresweep.errors import InputError
from scoresweep.inputs.rows import Groups

SAMPLE_PER_RANGE = 100


class Cuts(NamedTuple):
    ranks: Array
    keys: Array


def place_cuts(ranks: Array, samples: Sequence[tuple[Array, Array]], ranges: int) -> list[Cuts]:
    """Cuts for each lane, from its sample of (ranks, keys). All lanes cut the same groups."""
    ranks = np.sort(ranks)
    places = np.arange(1, ranges if len(ranks) else 1) * len(ranks) // ranges
    cut_ranks = ranks[places]
    first, stop = ranks.searchsorted(cut_ranks), ranks.searchsorted(cut_ranks, "right")
    depth = (places - first) / (stop - first)
    found = []
    for lane_ranks, keys in samples:
        order = np.lexsort((keys, lane_ranks))
        first, stop = (
            lane_ranks[order].searchsorted(cut_ranks, side) for side in ("left", "right")
        )
        at = first + (depth * (stop - first)).astype(np.int64)
        cut_keys = np.full(len(at), GROUP_START)
        cut_keys[stop > first] = keys[order][at[stop > first]]
        found.append(Cuts(cut_ranks, cut_keys))
    return found


def in_rank_order(groups: Groups, ranks: Array) -> tuple[Groups, Array]:
    """The groups renumbered by rising rank, and the old number of each."""
    order = ranks.argsort(kind="stable")
    if groups.codes is None or (order[1:] > order[:-1]).all():
        return groups, order
    numbers = np.empty(groups.size, np.int32)
    numbers[order] = np.arange(groups.size)
    return Groups(numbers.take(groups.codes), groups.size), order


def cut_slab(runs: Runs, ranks: Array, cuts: Cuts) -> Iterator[Runs]:
    """A piece for each range, of runs whose groups are in the order of their `ranks`."""
    first, stop = ranks.searchsorted(cuts.ranks), ranks.searchsorted(cuts.ranks, "right")
    if (stop - first > 1).any():
        raise InputError("Two large groups have keys with the same hash. Cast the keys to text.")
    pieces = Pieces(runs, first, np.where(stop > first, cuts.keys, GROUP_START))
    for at in range(len(pieces)):
        yield pieces[at].own_copy().without_ties()  # so that a heavy tie cannot swell one range
