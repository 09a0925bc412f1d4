"""Where scores repeat, count the rows of each in one pass, and sort the distinct scores alone."""

from __future__ import annotations

import math

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.runs import Runs
from scoresweep.engine.sampling import sample_positions
from scoresweep.engine.segments import run_offsets, sizes_of
from scoresweep.engine.sorting import sort_segments
from scoresweep.inputs.rows import Rows
from scoresweep.kernels.tally import tally_rows
from scoresweep.threads import slices, thread_map, threads_for

_SLOTS_PER_ENTRY = 4


def tallied_runs(rows: Rows) -> Runs | None:
    """Runs whose keys each stand for many rows; None where too few rows share a score and group."""
    size = len(rows)
    if size < tuning.TALLY_ROWS:
        return None
    most = min(size / tuning.TALLY_REPEATS, tuning.TALLY_SCORES)
    expected = _distinct_scores(rows)
    if expected > most:
        return None
    # Each thread may meet every score, and what they all find must be sorted.
    threads = min(threads_for(size), math.ceil(2 * size / (tuning.TALLY_REPEATS * expected)))
    tallies = [_Tally(rows, expected, 2 * most) for _ in range(threads)]
    step = min(-(-size // threads), tuning.STRIPE_ROWS)
    for turn in slices(0, size, step * threads):
        tasks = list(zip(tallies, slices(turn.start, turn.stop, step), strict=False))
        if not all(thread_map(lambda task: task[0].add(task[1]), tasks, size)):
            return None
    found = zip(*(tally.cells() for tally in tallies), strict=True)
    return _in_order(rows, *(np.concatenate(parts, axis=-1) for parts in found))


def _words(scores: Array) -> Array:
    """The bits of scores, in one of two types. They are never read as numbers, which is slow."""
    words = scores.view(f"i{scores.itemsize}")
    if words.itemsize < 4:
        words = words.astype(np.int32)
    words.setflags(write=False)
    return words


def _distinct_scores(rows: Rows) -> int:
    """Chao's (1984) estimate, from how many scores of a sample come once and how many twice."""
    at = sample_positions(len(rows), 2 * math.isqrt(len(rows)))
    sample = _words(rows.score.take(at).block()).astype(np.int64)
    if rows.groups.codes is not None:
        sample += rows.groups.codes[at] * np.int64(0x5851F42D4C957F2D)
    sample.sort()
    copies = sizes_of(run_offsets(sample))
    once, twice = np.count_nonzero(copies == 1), np.count_nonzero(copies == 2)
    return int(len(copies) + once * (once - 1) // (2 * twice + 2))


class _Tally:
    """One thread's table. It grows if the sample misled, and gives up past `most` entries."""

    def __init__(self, rows: Rows, expected: int, most: float) -> None:
        self._rows, self._most, self._used = rows, most, 1
        self._scratch = np.empty((2, min(1024, tuning.BLOCK_ROWS)), np.uint32)
        self._width = 2 if rows.weight is None else 8
        self._entries, self._sums = np.zeros((2, 1), np.int64), np.zeros(self._width)
        self._make_room(expected * 5 // 4)

    def _make_room(self, entries: int) -> None:
        """With empty slots: a score that comes again just gets a second entry."""
        room = 1 << (entries + self._scratch.shape[1]).bit_length()
        self._slots = np.zeros(_SLOTS_PER_ENTRY * room, np.uint32)
        old_entries, old_sums = self._entries, self._sums
        self._entries, self._sums = np.zeros((2, room), np.int64), np.zeros(room * self._width)
        self._entries[:, : old_entries.shape[1]] = old_entries
        self._sums[: len(old_sums)] = old_sums

    def add(self, part: slice) -> bool:
        for block in self._rows.score.blocks(part, 4 * tuning.BLOCK_ROWS):
            start = block.start
            while (start := start + self._add_some(slice(start, block.stop))) < block.stop:
                if self._used > self._most:
                    return False
                self._make_room(2 * self._entries.shape[1])
        return True

    def _add_some(self, part: slice) -> int:
        block = self._rows.block(part)
        if (codes := block.groups.codes) is not None:
            codes.setflags(write=False)
        columns = _words(block.score), block.target, codes, block.weight
        table = self._slots, self._entries, self._sums, self._used
        done, self._used = tally_rows(*columns, *table, self._scratch)
        return done

    def cells(self) -> tuple[Array, Array, Array]:
        """The word, segment and mass of each entry and class that has rows."""
        sums = self._sums[: self._used * self._width].reshape(2 * self._used, -1).T
        if self._rows.weight is None:
            mass = sums.view(np.int64).astype(np.float64)
        else:
            with np.errstate(invalid="ignore"):  # the error of an infinite sum of squares is NaN
                mass = np.fmin(sums[:2] + sums[2:], np.inf)
        cells = (mass[0] > 0).nonzero()[0]
        words, groups = self._entries.take(cells >> 1, axis=1)
        return words, groups + (cells & 1) * self._rows.groups.size, mass.take(cells, axis=1)


def _in_order(rows: Rows, words: Array, segments: Array, mass: Array) -> Runs:
    score_type, count = rows.score_type, 2 * rows.groups.size
    order = segments.astype(np.min_scalar_type(count)).argsort(kind="stable")
    scores = words.take(order).astype(f"i{score_type.dtype.itemsize}").view(score_type.dtype)
    keys, mass = score_type.keys(scores), mass.take(order, axis=1)
    offsets = segments.take(order).searchsorted(np.arange(count + 1))
    sort_segments(keys, mass, offsets[:-1], offsets[1:])
    return Runs.of(keys, mass, offsets, score_type, weighted=rows.weight is not None)
