"""Several runs as one.

Each part is sorted already, so a bisection cuts it at the same keys as the others. The ranges
between those keys are then sorted apart, by threads and in cache.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import batches, offsets_of
from scoresweep.engine.slicing import MOST_ROWS, Sliced
from scoresweep.engine.sorting import sort_segments
from scoresweep.errors import InputError
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.partition import deal_runs
from scoresweep.kernels.sums import add_by_slot
from scoresweep.threads import thread_map

_SAMPLE_PER_RANGE = 16


class _Bundle(NamedTuple):
    """A large part, or small ones end to end, so that a call has enough work."""

    columns: list[Array]  # the keys, and the rows of the mass
    runs: Array  # the start, end and united segment of each class of each group

    @staticmethod
    def of(parts: Sequence[Runs], numbers: Sequence[Array], groups: int) -> _Bundle:
        def joined(arrays: Sequence[Array]) -> Array:
            return np.concatenate(arrays, axis=-1) if len(arrays) > 1 else arrays[0]

        columns = [joined([part.keys for part in parts])]
        if len(parts[0].mass):
            columns += list(np.ascontiguousarray(joined([part.mass for part in parts])))
        owners = np.repeat(np.arange(len(parts)), [len(number) for number in numbers])
        shifts = offsets_of(np.array([len(part.keys) for part in parts]))[owners]
        bounds, at = joined([part.bounds for part in parts]), np.arange(len(owners)) + owners
        runs = np.empty((3, 2, len(owners)), np.int64)
        runs[0], runs[1] = bounds.take(at, axis=1) + shifts, bounds.take(at + 1, axis=1) + shifts
        runs[2] = joined(numbers) + np.array([[0], [groups]])
        return _Bundle(columns, runs.reshape(3, -1))

    def sample(self, stride: int, skip: int) -> tuple[Array, Array]:
        """The segment and key of one row in every `stride`."""
        starts, ends, segments = self.runs
        offsets = offsets_of(ends - starts)
        rows = np.arange(skip % stride, offsets[-1], stride)
        runs = offsets.searchsorted(rows, "right") - 1
        return segments[runs], self.columns[0][starts[runs] + rows - offsets[runs]]


def unite(parts: Sequence[Runs], numbers: Sequence[Array], groups: int) -> Runs:
    """Runs over the rows of all the parts; `numbers` gives the new number of each part's groups."""
    parts = _alike(parts)
    first, sizes = parts[0], np.array([len(part.keys) for part in parts])
    bundles = [
        _Bundle.of(parts[batch], numbers[batch], groups)
        for batch in batches(sizes + 1, tuning.SORT_BATCH_ROWS)
    ]
    first_ranges, pivots = _ranges(bundles, 2 * groups, int(sizes.sum()))
    counts = np.zeros(len(pivots), np.int64)
    for columns, runs in bundles:
        deal_runs(columns[0], runs, first_ranges, pivots, counts, None, None)
    offsets = offsets_of(counts)
    size = int(offsets[-1])
    keys = np.empty(size, first.keys.dtype)
    mass = np.empty((len(first.mass), size), float)
    united = [keys, *mass]

    def deal(at: int) -> None:
        cursors = offsets[:-1].copy()
        for columns, runs in bundles:
            deal_runs(columns[0], runs, first_ranges, pivots, cursors, columns[at], united[at])

    thread_map(deal, range(len(united)), size)
    sort_segments(keys, mass, offsets[:-1], offsets[1:])
    whole = Runs.of(
        keys, mass, offsets[first_ranges], first.score_type, first.weighted, first.has_amounts
    )
    whole.fractional = any(part.fractional for part in parts)
    number = np.concatenate(numbers)
    whole.above = _added([part.above for part in parts], number, groups)
    whole.below = _added([part.below for part in parts], number, groups)
    return whole


def sliced_parts(
    parts: Sequence[Runs], numbers: Sequence[Array], groups: int, detail: int
) -> Sliced | None:
    """The pieces that `unite` would give, unsorted. None for mass, or for short runs."""
    rows, runs = sum(map(len, parts)), sum(part.groups for part in parts)
    least = max(tuning.LOOKUP_GROUP_ROWS * max(groups, runs // 8), tuning.CHOOSING_ROWS)
    if not least <= rows <= MOST_ROWS or any(len(part.mass) for part in parts):
        return None
    parts, number = _alike(parts), np.concatenate(numbers)
    [keys], (starts, ends, segments) = _Bundle.of(parts, numbers, groups)
    keys = np.require(keys, requirements=("C", "A", "W"))  # as the kernels are compiled
    segments = 2 * (segments % groups) + segments // groups
    slices = np.stack([starts, ends], axis=1)
    sliced = Sliced.of(keys, slices, segments, np.arange(groups), parts[0].score_type)
    outside = _added([np.vstack([part.above, part.below]) for part in parts], number, groups)
    sliced.plan(detail, is_sorted=True, outside=outside)
    return sliced


def _ranges(bundles: list[_Bundle], segments: int, size: int) -> tuple[Array, Array]:
    """The first range of each segment, and the key at which each of the other ranges starts."""
    # Keys alone sort well out of cache, and need ranges only for the threads' sake.
    rows = tuning.RANGE_ROWS // 4 if len(bundles[0].columns) > 1 else 4 * tuning.RANGE_ROWS
    if size <= rows:
        return np.arange(segments + 1), np.zeros(segments, np.int64)
    stride = rows // _SAMPLE_PER_RANGE + 1
    samples = [bundle.sample(stride, at * 40_503) for at, bundle in enumerate(bundles)]
    owners, keys = map(np.concatenate, zip(*samples, strict=True))
    order = np.lexsort((keys, owners))
    owners, keys = owners[order], keys[order]
    depths = np.arange(len(owners)) - owners.searchsorted(owners)
    cuts = (depths > 0) & (depths % -(-rows // stride) == 0)
    owners = owners[cuts]
    first_ranges = offsets_of(np.bincount(owners, minlength=segments) + 1)
    pivots = np.zeros(first_ranges[-1], np.int64)
    pivots[owners + np.arange(len(owners)) + 1] = keys[cuts]
    return first_ranges, pivots


def _added(outsides: list[Array], numbers: Array, groups: int) -> Array:
    """What the parts have above them, or below, for each united group."""
    outside = np.concatenate(outsides, axis=1)
    total, cut = np.zeros((len(outside), groups)), outside.any(axis=0)
    if cut.any():
        own, slots = np.unique(numbers[cut], return_inverse=True)
        for row, values in zip(total, outside.compress(cut, axis=1), strict=True):
            sums = np.zeros((len(own), 2))
            values.setflags(write=False)
            add_by_slot(values, slots.astype(np.int32), sums)
            row[own] = sums.sum(axis=1)
    return total


def _alike(parts: Sequence[Runs]) -> Sequence[Runs]:
    """The parts with one type of score and the same rows of mass."""
    kinds = {
        (p.score_type.value, p.score_type.flip, p.weighted, len(p.mass), p.has_amounts)
        for p in parts
    }
    if len(kinds) == 1:
        return parts
    score_type = ScoreType.common(part.score_type for part in parts)
    if len({part.has_amounts for part in parts}) > 1:
        raise InputError(
            "A sweep with an amount cannot be merged with one without. Give both one, or neither."
        )
    unsigned = (p.score_type.scores(p.keys) for p in parts if p.score_type.value == "uint64")
    if score_type.value == "int64" and any((scores >= 2**63).any() for scores in unsigned):
        score_type = ScoreType("uint64", score_type.direction)
    weighted = any(part.weighted for part in parts)
    if weighted:
        depth = 1 if all(part.depth == part.weighted for part in parts) else 2
    else:
        depth = max(part.depth for part in parts)

    def like_the_rest(part: Runs) -> Runs:
        above, below = part.above, part.below
        if weighted and not part.weighted:  # a count is its own sum of squares
            above, below = np.vstack([above[:2], above]), np.vstack([below[:2], below])
        keys, mass = score_type.convert(part.keys, part.score_type), part.deepened(depth)
        changed = replace(part, keys=keys, mass=mass, above=above, below=below)
        return replace(changed, score_type=score_type, weighted=weighted)

    return [like_the_rest(part) for part in parts]
