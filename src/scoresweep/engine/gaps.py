"""Uniting runs where only the corners count: negatives are added up between the positives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.runs import Runs
from scoresweep.engine.uniting import unite
from scoresweep.kernels.gaps import add_gaps, find_gaps
from scoresweep.threads import thread_map


def gaps_among(runs: Runs, side: int, numbers: Array, whole: Runs, among: int) -> list[Array]:
    """The edges and numbers of the gaps that a class of `runs` fills among a class of `whole`."""
    start, stop = whole.bounds[among, [0, -1]]
    room = min(runs.class_sizes()[side], 2 * (stop - start) + whole.groups) + 1
    edges, gaps = np.empty(room, np.int64), np.empty(room, np.int64)
    corners, corner_bounds = whole.keys[start:stop], whole.bounds[among] - start
    count = find_gaps(runs.keys, runs.bounds[side], numbers, corners, corner_bounds, edges, gaps)
    return [edges[: count + 1], gaps[:count]]


def unite_at_corners(parts: Sequence[Runs], numbers: Sequence[Array], groups: int) -> Runs:
    """As `unite`, but exact only at the positives' scores, so no negative is sorted again."""
    negatives, positives = np.sum([part.class_sizes() for part in parts], axis=0)
    # Every part passes every positive.
    if len(parts) == 1 or (positives + groups) * max(len(parts), 8) > 4 * negatives:
        return unite(parts, numbers, groups)
    corners = unite([_one_class(part, 1).own_copy() for part in parts], numbers, groups)

    def join(at: int) -> tuple[Array, Runs]:
        edges, gaps = gaps_among(parts[at], 0, numbers[at], corners, 1)
        return gaps, _one_class(parts[at], 0).joined(edges)

    found = thread_map(join, range(len(parts)), negatives)
    example, size = found[0][1], 2 * positives + groups
    tops = np.full(size, np.iinfo(example.keys.dtype).max, example.keys.dtype)
    totals = np.zeros((len(example.mass), size))
    for gaps, joined in found:
        add_gaps(gaps, joined.keys, joined.mass, tops, totals)
    if tops.min() == example.score_type.ceiling_key:
        # With no threshold above the top score, a rule needs that score's own counts.
        return unite(parts, numbers, groups)

    filled = (totals[0] > 0).nonzero()[0]
    starts = filled.searchsorted(2 * corners.bounds[1] + np.arange(groups + 1))
    counted = replace(
        example,
        keys=tops[filled],
        mass=totals.take(filled, axis=1),
        bounds=np.stack([starts, np.full_like(starts, len(filled))]),
        above=np.zeros_like(corners.above),
        below=np.zeros_like(corners.below),
    )
    return unite([counted, corners], [np.arange(groups)] * 2, groups)


def _one_class(runs: Runs, side: int) -> Runs:
    bounds = runs.bounds.copy()
    bounds[1 - side] = bounds[side, 0 if side else -1]
    return replace(runs, bounds=bounds)
