"""Uniting runs where only the corners count: negatives are counted between the positives."""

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
    # Each part passes every positive, at about the cost of sorting two keys.
    few = 2 * (positives + groups) * max(len(parts), 4) < negatives
    if len(parts) == 1 or not few or any(len(part.mass) for part in parts):
        return unite(parts, numbers, groups)
    corners = unite([_positives(part) for part in parts], numbers, groups)
    found = thread_map(
        lambda at: gaps_among(parts[at], 0, numbers[at], corners, 1), range(len(parts)), negatives
    )
    counts, dtype = np.zeros(2 * positives + groups), corners.keys.dtype
    tops = np.full(len(counts), np.iinfo(dtype).max, dtype)
    for part, (edges, gaps) in zip(parts, found, strict=True):
        add_gaps(gaps, edges, part.keys, tops, counts)
    if tops.min() == corners.score_type.ceiling_key:
        # With no threshold above the top score, a rule needs that score's own counts.
        return unite(parts, numbers, groups)

    filled = (counts > 0).nonzero()[0]
    starts = filled.searchsorted(2 * corners.bounds[1] + np.arange(groups + 1))
    return replace(
        corners,
        keys=np.concatenate([tops[filled], corners.keys]),
        mass=np.concatenate([counts[filled], np.ones(positives)])[np.newaxis],
        bounds=np.stack([starts, len(filled) + corners.bounds[1]]),
    )


def _positives(runs: Runs) -> Runs:
    """With all that lies above and below."""
    bounds = np.stack([np.zeros_like(runs.bounds[0]), runs.bounds[1]])
    return replace(runs, bounds=bounds).own_copy()
