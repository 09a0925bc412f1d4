"""Lists whose top alone is read, or that hold few positives, need no sort."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.corners import scores_changed
from scoresweep.engine.steps import Steps
from scoresweep.inputs.masks import ListedFlags, rows_in
from scoresweep.inputs.rows import EqualGroups, Rows
from scoresweep.kernels.areas import POS
from scoresweep.kernels.selecting import count_at_positives, find_lists
from scoresweep.kernels.steps import accumulate
from scoresweep.threads import slices


def selected_steps(rows: Rows, depth: float) -> list[Callable[[], Steps]] | None:
    """Tasks that give the corners down to place `depth`, or None if a sort is faster.

    Only the steps of positives within that depth have their keys.
    """
    size, groups = len(rows), rows.groups.size
    if rows.weighted or rows.trials is not None or not 0 < size < 2**31:
        return None
    if depth == math.inf and (groups == 1 or size > groups * tuning.SELECTED_LIST_ROWS):
        return None
    budget = tuning.SELECTING_PASSES * size * 4 // rows.score_type.key_dtype.itemsize
    is_positive = rows.target.block().view(bool)
    known = rows.target.rows if isinstance(rows.target, ListedFlags) else None
    positives = int(np.count_nonzero(is_positive)) if known is None else len(known)
    if depth == math.inf and positives * size > budget * groups:
        return None
    rest = 0, 0
    if groups == 1 and size > 16 * tuning.SELECTED_LIST_ROWS:
        rows, known = _top(rows, is_positive, depth), None
        is_positive = rows.target.block().view(bool)
        lost = positives - int(np.count_nonzero(is_positive))
        rest = size - len(rows) - lost, lost
    lists = np.zeros((4, groups), np.int64)
    if isinstance(rows.groups, EqualGroups):
        lists[:2] = np.add.outer([0, 1], np.arange(groups)) * rows.groups.length
    elif rows.groups.codes is None:
        lists[1] = len(rows)
    elif not find_lists(rows.groups.codes, lists[0], lists[1]):
        return None
    places = rows_in(is_positive, positives) if known is None else known
    lists[2:] = places.searchsorted(lists[:2])
    lengths, counts = lists[1::2] - lists[::2]
    if positives == size and len(set(rows.score.extent())) == 1:  # the ideal order of one grade
        depth = 1
    # Finding the next positive costs as much as comparing about this many scores.
    work = size + (np.minimum(counts, depth) * (lengths + 12 * counts + 100)).sum()
    if work > budget + 2**16:
        return None
    kind, scores = rows.score_type, rows.score.block()
    keys = np.empty(len(places), np.int64)
    gains = np.empty(0) if rows.amount is None else rows.amount.take(places).block().copy()
    scores, rows.score.on_trust = kind.for_kernels(scores), False  # each task refuses a NaN

    def steps_of(part: slice) -> Steps:
        own = np.ascontiguousarray(lists[:, part])
        room = 2 * int((np.minimum(counts[part], depth) + 1).sum())
        masses, found = np.empty((3, room)), np.zeros(room, np.int64)
        offsets, nothing = np.empty(own.shape[1] + 1, np.int64), np.zeros((2, own.shape[1]))
        given = scores, own, places, gains, float(depth), kind.flip
        if not count_at_positives(*given, keys, masses, found, offsets):
            raise scores_changed()
        used = offsets[-1]
        table, amounts = np.empty((6, used)), np.empty((6, used))
        table[:2], amounts[POS] = masses[:2, :used], masses[2, :used]
        accumulate(offsets, nothing, nothing + np.reshape(rest, (2, 1)), table)
        steps = Steps(
            found[:used].astype(kind.key_dtype), table, offsets, nothing, kind, part.start
        )
        return replace(steps, _amounts=amounts) if rows.has_amounts else steps

    per_task = max(256 * tuning.BLOCK_ROWS * groups // int(work), 1)
    return [partial(steps_of, part) for part in slices(0, groups, per_task)]


def _top(rows: Rows, is_positive: Array, depth: float) -> Rows:
    """The first `depth` places of one long list, with its first positive, and some more."""
    step, lower = len(rows) // tuning.SELECTED_LIST_ROWS, rows.direction == "lower"
    sample = np.sort(rows.score.take(np.arange(0, len(rows), step)).block())[:: 1 if lower else -1]
    if depth > len(sample):
        return rows
    # The best of some positives is no better than the first of all.
    some = is_positive[::step].nonzero()[0] * step
    found = rows.score.take(some if len(some) else is_positive.nonzero()[0]).block()
    floor = sample[int(depth) - 1]
    if len(found):
        floor = max(floor, found.min()) if lower else min(floor, found.max())
    kept = rows.score.mask(lambda block: block <= floor if lower else block >= floor).nonzero()[0]
    amount = None if rows.amount is None else rows.amount.take(kept)
    return replace(
        rows,
        target=rows.target.take(kept),
        score=rows.score.take(kept),
        amount=amount,
        groups=rows.groups.take(kept),
    )
