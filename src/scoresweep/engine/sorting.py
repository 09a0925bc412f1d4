"""Sorting segments of keys in place, with whatever they carry."""

from collections.abc import Collection

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.radix import sort_each, sort_keys
from scoresweep.engine.segments import batches
from scoresweep.kernels.packing import find_disorder, pack, permute
from scoresweep.threads import thread_map


def sort_segments(keys: Array, carried: Collection[Array], starts: Array, ends: Array) -> None:
    """Sort each `keys[start:end]`, and move the columns of `carried` with their keys."""
    if not len(keys):
        return
    if len(starts) <= 2 and len(keys) <= tuning.SORT_BATCH_ROWS:
        _sort_batch(keys, carried, starts, ends)
        return
    sizes = ends - starts
    work = batches(sizes + 1, tuning.SORT_BATCH_ROWS)
    if len(work) > 2:  # the largest first, so that threads finish together
        totals = np.add.reduceat(sizes, [batch.start for batch in work])
        work = [work[at] for at in np.argsort(-totals, kind="stable")]
    thread_map(
        lambda batch: _sort_batch(keys, carried, starts[batch], ends[batch]), work, len(keys)
    )


def _sort_batch(keys: Array, carried: Collection[Array], starts: Array, ends: Array) -> None:
    if not len(carried) and len(starts) > 2:
        sort_each(keys, starts, ends, int((ends - starts).max()))
        return
    if not len(carried):
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            sort_keys(keys[start:end])
        return
    # Each round narrows the span of the keys left, so there are three at most.
    while len(starts):
        size = int((ends - starts).sum())
        packed, spare = np.empty(size, np.int64), np.empty(size, np.int64)
        pack(keys, starts, ends, packed)
        sort_keys(packed)
        permute(keys, starts, ends, packed, spare)
        for row in carried:
            permute(row.view(np.int64), starts, ends, packed, spare)
        count = find_disorder(keys, starts, ends, packed, spare)
        if not count:
            return
        starts, ends = spare[0 : 2 * count : 2].copy(), spare[1 : 2 * count : 2].copy()
