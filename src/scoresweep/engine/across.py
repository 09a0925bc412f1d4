"""Cutting every group at the same scores, for groups that will be united after the cut."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import offsets_of
from scoresweep.kernels.steps import FLAGGED, PASSED


def cut_across(runs: Runs, cut_keys: Array) -> Iterator[Runs]:
    """Of whole groups: for each range a copy with every group, and what it has above and below."""
    groups, ranges = runs.groups, len(cut_keys) + 1
    starts, ends = runs.bounds[:, :-1, np.newaxis], runs.bounds[:, 1:, np.newaxis]
    edges = np.concatenate([starts, _bisect(runs.keys, starts, ends, cut_keys), ends], axis=2)
    marks, offsets = edges.reshape(2, -1), np.arange(groups + 1) * (ranges + 1)
    sums = [runs.sums(ledger, marks, offsets) for ledger in runs.ledgers]
    above, below = (
        np.concatenate([own[row : row + 2] for own in sums]).reshape(-1, groups, ranges + 1)
        for row in (FLAGGED, PASSED)
    )
    for at in range(ranges):
        firsts, sizes = edges[..., at].ravel(), (edges[..., at + 1] - edges[..., at]).ravel()
        bounds = offsets_of(sizes)
        places = np.repeat(firsts - bounds[:-1], sizes) + np.arange(bounds[-1])
        yield replace(
            runs,
            keys=runs.keys[places],
            mass=runs.mass.take(places, axis=1),
            bounds=np.stack([bounds[: groups + 1], bounds[groups:]]),
            above=above[..., at].copy(),
            below=below[..., at + 1].copy(),
        )


def _bisect(keys: Array, starts: Array, ends: Array, wanted: Array) -> Array:
    """Where each segment of `keys` reaches each of the `wanted` keys."""
    low, high, wanted = np.broadcast_arrays(starts, ends, wanted)
    while (searching := low < high).any():
        middle = (low + high) // 2
        before = searching & (keys.take(middle, mode="clip") < wanted)
        low, high = np.where(before, middle + 1, low), np.where(before, high, middle)
    return low
