"""From plain rows to sliced pieces, in one pass: a piece for each group, or each range of one."""

from __future__ import annotations

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.corners import ranges_by_cell, scores_changed
from scoresweep.engine.sampling import sample_positions
from scoresweep.engine.segments import offsets_of
from scoresweep.engine.slicing import Sliced
from scoresweep.inputs.rows import Rows
from scoresweep.kernels.dealing import BATCH, deal_rows
from scoresweep.kernels.intrinsics import WINDOW
from scoresweep.kernels.lookup import GRID_FIELDS
from scoresweep.threads import thread_map, thread_shares

_RANGE_BITS = 8
_GROUP_SAMPLE = 2048
_MOST_CHUNK_BITS = 10


def dealt(rows: Rows) -> Sliced:
    size, score_type, codes = len(rows), rows.score_type, rows.groups.codes
    groups, ranges = _pieces_of(rows)
    segments = 2 * len(groups) + 1
    # Each share of the rows leaves a chunk of each segment partly empty.
    parts = thread_shares(size, least=tuning.LOOKUP_GROUP_ROWS // 2 * len(groups))
    bits = min(max((parts[0].stop // (8 * segments)).bit_length() - 1, 5), _MOST_CHUNK_BITS)
    room = (parts[0].stop >> bits) + segments
    keys = np.empty((len(parts), room << bits), score_type.key_dtype)

    def deal(at: int) -> tuple[Array, Array]:
        owners, free = np.arange(room), np.array([segments])
        cursors, batch = owners[:segments] << bits, np.empty(BATCH + 8, keys.dtype)
        scratch = batch, np.empty(len(batch), np.uint32), np.empty(len(batch), np.int64)
        state = score_type.flip, ranges, (cursors, owners, free), bits, scratch, keys[at]
        for block in rows.score.blocks(parts[at], 8 * tuning.BLOCK_ROWS):
            scores, own = score_type.for_kernels(rows.score.block(block)), None
            if codes is not None:
                (own := codes[block]).setflags(write=False)
            if not deal_rows(scores, rows.target.block(block), own, *state):
                raise scores_changed()
        slices = np.empty((free[0], 2), np.int64)
        slices[:, 0] = np.arange(free[0]) << bits
        slices[:, 1] = slices[:, 0] + (1 << bits)
        slices[cursors >> bits, 1] = cursors
        spare = segments - 1
        return np.delete(slices, spare, 0) + at * keys.shape[1], np.delete(owners[: free[0]], spare)

    slices, owners = map(
        np.concatenate, zip(*thread_map(deal, range(len(parts)), size), strict=True)
    )
    rows.score.on_trust = False
    return Sliced.of(keys.ravel(), slices, owners, groups, score_type)


def _pieces_of(rows: Rows) -> tuple[Array, tuple[Array, Array, Array, Array]]:
    """The group of each piece, and the `ranges` of `deal_rows`. A sample shows the large groups."""
    size, codes, count = len(rows), rows.groups.codes, rows.groups.size
    grid, by_cell = np.zeros(GRID_FIELDS, np.int64), np.empty(0, np.uint16)
    by_group, lasts = np.empty((0, 2), np.int64), np.empty(0, rows.score_type.key_dtype)
    if codes is None:
        ranges = min(max(2 * size // tuning.RANGE_ROWS, 1), 2**_RANGE_BITS)
        if ranges > 1:
            grid, by_cell = ranges_by_cell(rows, ranges)
        if len(by_cell) and len(lasts := _lasts_if_crowded(rows, by_cell, ranges)):
            ranges, by_cell = WINDOW**2, by_cell[:0]
        return np.zeros(ranges, np.int64), (grid, by_cell, by_group, lasts)
    seen = np.bincount(codes[sample_positions(size, _GROUP_SAMPLE)], minlength=count)
    wanted = np.where(seen > 16, seen * size // (_GROUP_SAMPLE * tuning.RANGE_ROWS), 0)
    if wanted.max() < 4:
        return np.arange(count), (grid, by_cell, by_group, lasts)
    bits = np.minimum(np.log2(np.maximum(wanted, 1)).astype(np.int64), _RANGE_BITS)
    most = int(bits.max())
    by_group = np.stack([2 * offsets_of(1 << bits)[:-1], most - bits], axis=1)
    return np.arange(count).repeat(1 << bits), (*ranges_by_cell(rows, 1 << most), by_group, lasts)


def _lasts_if_crowded(rows: Rows, by_cell: Array, ranges: int) -> Array:
    """Keys that end ranges, if many scores share a cell, as probabilities do just below 1."""
    lasts = np.empty(0, rows.score_type.key_dtype)
    skipped = np.diff(by_cell[::2], prepend=0, append=2 * ranges).max() // 2
    if skipped <= max(ranges // 8, 2):
        return lasts
    at = sample_positions(len(rows), 32 * WINDOW**2)
    lasts = np.sort(rows.score_type.keys(rows.score.take(at).block()))[31::32]
    if (lasts[WINDOW:] == lasts[:-WINDOW]).any():  # a heavy tie, which no ranges would divide
        return lasts[:0].copy()
    lasts[-1] = np.iinfo(lasts.dtype).max
    return np.append(lasts[WINDOW - 1 :: WINDOW], lasts)
