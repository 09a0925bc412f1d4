"""Cutting every group at the same scores, for groups that will be united after the cut."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.regrouping import spans_of
from scoresweep.engine.runs import Runs
from scoresweep.kernels.steps import FLAGGED, PASSED


def cut_across(runs: Runs, cut_keys: Array) -> Iterator[Runs]:
    """Of whole groups: for each range a copy with every group, and what it has above and below."""
    groups, ranges = runs.groups, len(cut_keys) + 1
    starts, ends = runs.bounds[:, :-1, np.newaxis], runs.bounds[:, 1:, np.newaxis]
    edges = np.concatenate([starts, _bisect(runs.keys, starts, ends, cut_keys), ends], axis=2)
    marks, offsets = edges.reshape(2, -1), np.arange(groups + 1) * (ranges + 1)
    sums = [runs.sums(quantity, marks, offsets) for quantity in runs.quantities]
    above, below = (
        np.concatenate([own[row : row + 2] for own in sums]).reshape(-1, groups, ranges + 1)
        for row in (FLAGGED, PASSED)
    )
    for at in range(ranges):
        yield spans_of(runs, edges[..., at], edges[..., at + 1], above[..., at], below[..., at + 1])


def _bisect(keys: Array, starts: Array, ends: Array, wanted: Array) -> Array:
    """Where each segment of `keys` reaches each of the `wanted` keys."""
    low, high, wanted = np.broadcast_arrays(starts, ends, wanted)
    while (searching := low < high).any():
        middle = (low + high) // 2
        before = searching & (keys.take(middle, mode="clip") < wanted)
        low, high = np.where(before, middle + 1, low), np.where(before, high, middle)
    return low
