"""Cutting runs into pieces that can be swept alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import batches, run_offsets, sizes_of
from scoresweep.kernels.steps import FLAGGED, PASSED

# As the key of a cut: at the start of the group, which then lies wholly after it.
GROUP_START = -(2**63)


class Pieces(Sequence[Runs]):
    """The views of `runs` between cuts. A cut is a group and a key, and ties go after it."""

    def __init__(self, runs: Runs, groups: Array, keys: Array) -> None:
        self._runs = runs
        self._groups = np.concatenate([[0], groups, [runs.groups]]).astype(np.int64)
        keys = np.concatenate([[GROUP_START], keys, [GROUP_START]]).astype(np.int64)
        self._inside = keys != GROUP_START
        self._positions = runs.bounds[:, self._groups]
        # What a cut's group holds on either side of it.
        self._above, self._below = np.zeros((2, len(runs.above), len(keys)))
        inner = self._inside.nonzero()[0]
        edges = run_offsets(self._groups[inner])
        for start, stop in zip(edges[:-1], edges[1:], strict=True):  # noqa: RUF007
            self._place_cuts(inner[start:stop], keys[inner[start:stop]])

    def _place_cuts(self, cuts: Array, keys: Array) -> None:
        group = self._runs.group(self._groups[cuts[0]])
        marks = group.marks_before(keys)
        self._positions[:, cuts] = marks[:, :-1]
        for at, quantity in enumerate(group.quantities):
            sums, rows = group.sums(quantity, marks), slice(2 * at, 2 * at + 2)
            self._above[rows, cuts] = sums[FLAGGED : FLAGGED + 2, :-1]
            self._below[rows, cuts] = sums[PASSED : PASSED + 2, :-1]

    def __len__(self) -> int:
        return len(self._groups) - 1

    def __getitem__(self, at: int) -> Runs:  # type: ignore[override]
        runs = self._runs
        first, stop = int(self._groups[at]), int(self._groups[at + 1] + self._inside[at + 1])
        bounds = runs.bounds[:, first : stop + 1].copy()
        above, below = runs.above[:, first:stop].copy(), runs.below[:, first:stop].copy()
        if stop > first:
            bounds[:, 0], bounds[:, -1] = self._positions[:, at], self._positions[:, at + 1]
        if self._inside[at]:
            above[:, 0] = self._above[:, at]
        if self._inside[at + 1]:
            below[:, -1] = self._below[:, at + 1]
        first_group = runs.first_group + first
        return replace(runs, bounds=bounds, above=above, below=below, first_group=first_group)


def cache_sized_pieces(runs: Runs, corners_only: bool) -> Sequence[Runs]:
    """Pieces with a bounded number of steps: batches of small groups, and ranges of large ones."""
    # Where there are pieces enough for any threads, larger ones leave less work to Python.
    limit = tuning.STEP_ROWS * (
        1 if corners_only else min(len(runs) // (64 * tuning.STEP_ROWS) + 1, 4)
    )
    # Where only the corners count, a negative costs far less than a positive.
    strides = (16 * limit, limit) if corners_only else (limit, limit)
    all_negatives, all_positives = runs.class_sizes()
    if all_negatives * limit // strides[0] + all_positives + 2 * runs.groups <= limit:
        return [runs]
    negatives, positives = sizes_of(runs.bounds)
    costs = negatives * limit // strides[0] + positives + 2
    groups, keys = [], []
    for batch in batches(costs, limit):
        cuts = [np.array([GROUP_START])]
        if costs[batch.start] > limit:
            for (start, end), stride in zip(
                runs.bounds[:, batch.start :][:, :2], strides, strict=True
            ):
                cuts.append(runs.keys[start + stride : end : stride])
        keys.append(np.unique(np.concatenate(cuts)))
        groups.append(np.full(len(keys[-1]), batch.start))
    return Pieces(runs, np.concatenate(groups)[1:], np.concatenate(keys)[1:]) if groups else [runs]
