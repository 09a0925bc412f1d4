"""Where only the corners count, sort one class alone and count the other's rows between its keys.

Kernels take each piece from its keys to its steps and, where the summaries allow, on to those.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.corners import Corners, scores_changed
from scoresweep.engine.radix import sort_scratch
from scoresweep.engine.segments import batches, offsets_of, run_offsets
from scoresweep.engine.slicing import Sliced, corner_side
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Answers, Call, StepSummary, call_now, merged
from scoresweep.inputs.masks import rows_in
from scoresweep.inputs.rows import Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.chaining import Chain
from scoresweep.kernels.lookup import (
    END,
    ROWS,
    SIDE,
    SIZE,
    SLOT,
    START,
    STOP,
    TOP,
    gather_side,
    index_corners,
    mark_corners,
)
from scoresweep.kernels.radix import sort_by_cells
from scoresweep.kernels.steps import count_rows
from scoresweep.threads import sharers_for, slices, thread_map, thread_shares

_MAX_CROWDED_SHARE = 0.25


class _Marks:
    """Room for the marks of some groups, which have so many corners in all."""

    def __init__(self, corners: int, groups: int, score_type: ScoreType) -> None:
        self.room, self._score_type = 2 * corners + 4 * groups + 1, score_type
        self._marks, self._grains = np.empty((3, self.room), np.int64), np.empty(self.room)
        self._offsets, self._outside = np.zeros(groups + 1, np.int64), np.empty((4, groups))
        self._bounds = np.zeros((2, groups + 1), np.int64)

    def add(self, corners: Corners, counts: Array, detail: int, call: Call) -> None:
        own = self._marks, self._grains, self._offsets, self._bounds, self._outside
        call(mark_corners, corners.piece, detail, corners.keys, corners.ends, counts, *own)

    def steps(self, size: int | None = None, first_group: int = 0, call: Call = call_now) -> Steps:
        """By default, as many as have been marked."""
        size = int(self._offsets[-1]) if size is None else size
        counts, offsets, above = np.empty((6, size)), self._offsets, self._outside[:2]
        call(count_rows, self._marks, offsets, self._bounds, above, self._outside[2:], counts)
        place = offsets, above, self._score_type, first_group
        return Steps(self._marks[2, :size], counts, *place, counts[:2], grains=self._grains[:size])


def _corner_rows(pieces: Array) -> Array:
    """The most keys that each copies. Only a tie has more rows, and one key stands for those."""
    rows = np.where(pieces[:, SIDE], pieces[:, ROWS + 1], pieces[:, ROWS])
    return np.minimum(rows, tuning.LOOKUP_KEYS)


def _chain_to_marks(
    sliced: Sliced, longest: int, marks: _Marks, detail: int
) -> tuple[Chain, Array]:
    """The calls for one piece, and the array in which they expect it."""
    chain, corners = Chain(), Corners.with_room(longest, sliced.score_type)
    piece, keys, counts = corners.piece, corners.keys, corners.new_counts()
    span = piece[START : START + 1], piece[END : END + 1]
    chain.add(gather_side, sliced.keys, sliced.slices, piece, keys)
    chain.add(sort_by_cells, keys, *span, *sort_scratch(longest, keys.dtype))
    chain.add(index_corners, *corners)
    corners.count_rows(sliced.keys, -1, sliced.slices, counts, chain.add)
    marks.add(corners, counts, detail, chain.add)
    return chain, piece


def _pieces_to_a_turn(pieces: Array) -> int:
    return tuning.TASK_ROWS * len(pieces) // (int(pieces[:, ROWS : ROWS + 2].sum()) + 1) + 1


def answer_by_kernels(sliced: Sliced, summaries: Sequence[StepSummary], detail: int) -> Answers:
    """For summaries that need no Python. Each thread runs one chain, on whichever piece is next."""
    filled = sliced.rows().any(axis=1)
    pieces, groups, rows = sliced.pieces[filled], sliced.groups[filled], int(sliced.rows().sum())
    longest, most = int(_corner_rows(pieces).max()), _pieces_to_a_turn(pieces)
    edges = offsets_of(np.array([len(summary.kernel_columns) for summary in summaries])).tolist()
    columns = dict(zip(summaries, map(slice, edges, edges[1:]), strict=True))
    turns, outputs = np.zeros(1, np.int64), np.empty((len(pieces), edges[-1]), np.int64)

    def work(_: int) -> None:
        marks, found = _Marks(longest, 1, sliced.score_type), np.zeros((edges[-1], 1))
        chain, piece = _chain_to_marks(sliced, longest, marks, detail)
        steps = marks.steps(marks.room, call=chain.add)
        for summary, own in columns.items():
            summary.read_by_kernels(steps, found[own], chain.add)
        chain.run(turns, most, pieces, piece, found.view(np.int64).ravel(), outputs)

    thread_map(work, range(min(sharers_for(rows), len(pieces))), rows)
    found = outputs.T.copy().view(np.float64)
    return {one: merged(one, one.partial_of(found[own], groups)) for one, own in columns.items()}


def step_batches(sliced: Sliced) -> list[slice]:
    """Pieces whose steps stay in cache together."""
    costs = _corner_rows(sliced.pieces) + sliced.rows().sum(axis=1) // 32 + 2
    return batches(costs, tuning.STEP_ROWS)


def steps_of_batch(sliced: Sliced, batch: slice, detail: int) -> Steps:
    pieces = sliced.pieces[batch].copy()
    pieces[:, SLOT], sizes = np.arange(len(pieces)), _corner_rows(pieces)
    marks = _Marks(int(sizes.sum()), len(pieces), sliced.score_type)
    chain, piece = _chain_to_marks(sliced, int(sizes.max()), marks, detail)
    nothing = np.empty((len(pieces), 0), np.int64)
    chain.run(np.zeros(1, np.int64), len(pieces), pieces, piece, nothing.ravel(), nothing)
    groups = sliced.groups[batch]
    steps, edges = marks.steps(first_group=int(groups[0])), run_offsets(groups)
    # The ranges of a group follow one another, so their steps are simply that group's.
    steps.offsets, steps.above = steps.offsets[edges], steps.above.take(edges[:-1], axis=1)
    return steps


def steps_in_place(rows: Rows, detail: int) -> Steps | None:
    """Of one group, read where it lies. None unless the corners are few, and not too crowded."""
    size, score_type = len(rows), rows.score_type
    most, positives = min(tuning.LOOKUP_SHARE * size, tuning.LOOKUP_KEYS), 0
    for part in slices(0, size, 8 * tuning.BLOCK_ROWS):
        positives += int(np.count_nonzero(rows.target.block(part).view(bool)))
        side = int(corner_side((part.stop - positives, positives), detail))
        if (positives if side else part.stop - positives) > most:
            return None

    def corner_keys(part: slice) -> Array:
        block = rows.block(part)
        own = block.target.view(bool) if side else block.target == 0
        return score_type.keys(block.score.take(rows_in(own)))

    parts = slices(0, size, min(8 * tuning.BLOCK_ROWS, size // sharers_for(size) + 1))
    keys = np.concatenate(thread_map(corner_keys, parts, size))
    corners = Corners.with_room(len(keys), score_type)
    if corners.fill(keys, side) > _MAX_CROWDED_SHARE * len(keys):
        return None
    corners.piece[[ROWS + 1 - side, STOP + 1 - side]] = size - len(keys), 1

    def count_part(part: slice) -> tuple[Array, int]:
        own, counts = corners._replace(piece=corners.piece.copy()), corners.new_counts()
        for block in rows.score.blocks(part, 8 * tuning.BLOCK_ROWS):
            scores = score_type.for_kernels(rows.score.block(block))
            if not own.count_rows(scores, score_type.flip, np.array([[0, len(scores)]]), counts):
                raise scores_changed()
        return counts, own.piece[TOP]

    (counts, *others), tops = zip(*thread_map(count_part, thread_shares(size), size), strict=True)
    rows.score.on_trust = False
    for other in others:
        counts += other
    # Counting the corners' own rows too is cheaper than skipping them.
    count = int(corners.piece[SIZE])
    counts[count + 1 : 2 * count + 1] -= corners.rows().astype(np.uint32)
    corners.piece[TOP], marks = min(tops), _Marks(count, 1, score_type)
    marks.add(corners, counts, detail, call_now)
    return marks.steps()
