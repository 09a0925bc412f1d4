"""Arithmetic on consecutive segments of an array, given by their offsets."""

from itertools import pairwise

import numpy as np

from scoresweep.aliases import Array


def offsets_of(sizes: Array) -> Array:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets


def sizes_of(offsets: Array) -> Array:
    sizes: Array = offsets[..., 1:] - offsets[..., :-1]
    return sizes


def run_offsets(*columns: Array) -> Array:
    """Offsets of the runs of rows that are equal in every column."""
    starts = np.zeros(len(columns[0]) + 1, bool)
    starts[0] = starts[-1] = True
    for column in columns:
        starts[1:-1] |= column[1:] != column[:-1]
    return starts.nonzero()[0]


def segment_sums(values: Array, offsets: Array) -> Array:
    """Pairwise sums along the last axis; 0 for an empty segment."""
    filled = offsets[1:] > offsets[:-1]
    if len(filled) and filled.all():
        return np.add.reduceat(values[..., : offsets[-1]], offsets[:-1], axis=-1)
    sums = np.zeros((*values.shape[:-1], len(filled)), values.dtype)
    if filled.any():
        starts = offsets[:-1][filled]
        sums[..., filled] = np.add.reduceat(values[..., : offsets[-1]], starts, axis=-1)
    return sums


def batches(sizes: Array, limit: int) -> list[slice]:
    """Consecutive segments of about `limit` in total; a larger segment is a batch of its own."""
    if sizes.sum() <= limit:
        return [slice(0, len(sizes))] if len(sizes) else []
    large = (sizes > limit).nonzero()[0]
    totals = sizes.cumsum()
    even = np.searchsorted(totals, np.arange(limit, totals[-1], limit))
    edges = sorted({0, len(sizes), *even.tolist(), *large.tolist(), *(large + 1).tolist()})
    return [slice(start, stop) for start, stop in pairwise(edges)]
