"""Where scores repeat, count the rows of each in one pass, and sort the distinct scores alone."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.corners import scores_changed
from scoresweep.engine.runs import Runs
from scoresweep.engine.sampling import sample_positions
from scoresweep.engine.segments import run_offsets, sizes_of
from scoresweep.inputs.column import to_numpy
from scoresweep.inputs.rows import Block, Rows
from scoresweep.kernels.dealing import BATCH
from scoresweep.kernels.tally import tally_patterns, tally_rows
from scoresweep.threads import sharers_for, slices, thread_map, thread_shares

_SLOTS_PER_SCORE = 4
_FEW_SCORES = 8
_Found: TypeAlias = tuple[Array, Array, Array]


def tallied_runs(rows: Rows) -> Runs | None:
    """Runs whose keys each stand for many rows; None where too few rows share a score and group."""
    size = len(rows)
    if size < tuning.TALLY_ROWS or (rows.weighted and rows.has_amounts):
        return None  # a slot has room for two sums
    if rows.plain and rows.groups.codes is None and (dtype := _stored_type(rows)).itemsize <= 2:
        return _by_pattern(rows, dtype)
    most = min(size / tuning.TALLY_REPEATS, tuning.TALLY_SCORES)
    expected = _distinct_scores(rows)
    if expected > most:
        return None
    # Each thread may meet every score, and what they all find must be sorted.
    threads = min(sharers_for(size), int(math.sqrt(2 * size / (tuning.TALLY_REPEATS * expected))))

    def count(part: slice) -> list[_Found] | None:
        return _Tally(rows, expected, 2 * most).count(part)

    parts = slices(0, size, min(-(-size // threads), tuning.TASK_ROWS))
    found = thread_map(count, parts, size)
    if None in found:
        return None
    columns = zip(*(table for tables in found for table in tables or ()), strict=True)
    return _in_order(rows, *(np.concatenate(column, axis=-1) for column in columns))


def _stored_type(rows: Rows) -> np.dtype[Any]:
    """That of the scores before they were widened."""
    none = rows.score.values[:0]
    dtype = (none if isinstance(none, np.ndarray) else to_numpy(none)).dtype
    return dtype.newbyteorder("=") if dtype.kind in "biuf" else rows.score.dtype


def _by_pattern(rows: Rows, dtype: np.dtype[Any]) -> Runs:
    """The bits of narrow scores are their place in a table."""
    column, unsigned = rows.score.cast(dtype), np.dtype(f"u{dtype.itemsize}")
    patterns, copies = 256**dtype.itemsize, 4 if dtype.itemsize == 1 else 1

    def count(part: slice) -> Array:
        cells, counts = (
            np.empty(BATCH + 8, np.uint32),
            np.zeros(2 * copies * patterns + 1, np.uint32),
        )
        for block in column.blocks(part, 16 * tuning.BLOCK_ROWS):
            bits, labels = column.block(block).view(unsigned), rows.target.block(block)
            tally_patterns(bits, labels, copies - 1, cells, counts)
        return counts[:-1].reshape(copies, patterns, 2)

    counts = np.concatenate(thread_map(count, thread_shares(len(rows)), len(rows)))
    used = np.bitwise_or.reduce(counts.view(np.uint64)[..., 0]).astype(bool).nonzero()[0]
    scores = used.astype(unsigned).view(dtype).astype(rows.score.dtype)
    mass = counts.take(used, axis=1).sum(axis=0, dtype=np.float64).T[np.newaxis]
    return _in_order(rows, _words(scores), np.zeros(len(used), np.int32), mass)


def _words(scores: Array) -> Array:
    """The bits of scores, in one of two types. They are never read as numbers, which is slow."""
    words = scores.view(f"i{scores.itemsize}")
    return words.astype(np.int32) if words.itemsize < 4 else words


def _columns(block: Block) -> list[Any]:
    """The arguments of `tally_rows` that have a value for each row."""
    mass, seconds = block.weight, block.amounts
    if block.lines is not None and block.sampling_weight is not None:
        seconds = block.squares()
    if mass is None and seconds is not None:
        mass = np.ones(len(seconds))
    columns = [_words(block.score), block.target, block.groups.codes, mass, seconds]
    for column in columns:
        if column is not None:
            column.setflags(write=False)  # so that the kernel compiles once
    return columns


def _distinct_scores(rows: Rows) -> int:
    """Chao's (1984) estimate, from how many of a sample come once and twice. Groups count apart."""
    at = sample_positions(len(rows), 2 * math.isqrt(len(rows)))
    pairs = _words(rows.score.take(at).block()).astype(np.int64)
    if rows.groups.codes is not None:
        pairs += rows.groups.codes[at] * np.int64(0x5851F42D4C957F2D)
    pairs.sort()
    copies = sizes_of(run_offsets(pairs))
    once, twice = np.count_nonzero(copies == 1), np.count_nonzero(copies == 2)
    return int(len(copies) + once * (once - 1) // (2 * twice + 2))


class _Tally:
    """One thread's counts. If the sample misled, it starts a larger table or gives up."""

    def __init__(self, rows: Rows, expected: int, most: float) -> None:
        self._rows, self._most, self._spread = rows, most, 3 if expected <= _FEW_SCORES else 0
        batch = min(BATCH, tuning.BLOCK_ROWS)
        self._scratch = tuple(np.empty((2, batch + 8), np.uint32))
        self._start_table(_SLOTS_PER_SCORE * (expected + batch))

    def _start_table(self, least: int) -> None:
        slots = 1 << least.bit_length()
        size = min(slots // 2, 2**16)
        sums = np.zeros(2 * size + 1, np.uint32) if self._rows.plain else np.zeros(8 * size + 8)
        if not self._rows.plain:  # so that no entry's four sums span two cache lines
            sums = sums[-sums.ctypes.data // 8 % 4 :][: 8 * size + 4]
        known, owners = np.empty(size, np.int64), np.empty(size, np.int32)
        known[0], owners[0] = -1, 0
        self._table = np.zeros(slots, np.uint16), known, owners, sums
        self._used, self._room = 1, size - 1

    def count(self, part: slice) -> list[_Found] | None:
        found = []
        block_rows = tuning.BLOCK_ROWS * (4 if self._rows.trials is None else 1)
        for block in self._rows.score.blocks(part, block_rows):
            columns = _columns(self._rows.block(block))
            while len((columns := self._add(columns))[0]):
                if (slots := len(self._table[0])) > 2 * self._most:
                    return None
                found.append(self._read_table())
                self._start_table(2 * slots)
        return [*found, self._read_table()]

    def _add(self, columns: list[Any]) -> list[Any]:
        """Returns the rows for which there was no room."""
        state = self._table, self._spread, self._used, self._room, self._scratch
        done, self._used, self._room = tally_rows(*columns, *state)  # type: ignore[call-arg]
        return [None if column is None else column[done:] for column in columns]

    def _read_table(self) -> _Found:
        """The word, group and mass of each class of each entry in use."""
        (_, known, owners, sums), depth = self._table, 1 if self._rows.plain else 4
        mass = sums[:-depth].reshape(2, len(known), depth).transpose(2, 0, 1)
        used = slice(0 if mass[..., 0].any() else 1, self._used)
        mass = mass[..., used]
        if not self._rows.plain:
            with np.errstate(invalid="ignore"):  # the error of an infinite sum of squares is NaN
                mass = np.fmin(mass[:2] + mass[2:], np.inf)
            mass = mass[: 1 + self._rows.weighted + self._rows.has_amounts]
        return known[used], owners[used], mass.astype(np.float64)


def _in_order(rows: Rows, words: Array, groups: Array, mass: Array) -> Runs:
    """`mass` has the axes (kind of sum, class, entry). Entries may repeat."""
    score_type, count = rows.score_type, rows.groups.size
    scores = words.astype(f"i{score_type.dtype.itemsize}").view(score_type.dtype)
    if np.isnan(scores).any():
        raise scores_changed()
    rows.score.on_trust = False
    keys = score_type.keys(scores)
    order = keys.argsort()
    if count > 1:
        order = order[groups[order].astype(np.min_scalar_type(count)).argsort(kind="stable")]
    keys, groups = keys.take(order), groups.take(order)
    starts = run_offsets(keys, groups)[:-1]
    with np.errstate(over="ignore"):
        mass = np.add.reduceat(mass.take(order, axis=2), starts, axis=2).reshape(len(mass), -1)
    filled = (mass[0] > 0).nonzero()[0]
    segments = np.add.outer([0, count], groups.take(starts)).take(filled)
    offsets = segments.searchsorted(np.arange(2 * count + 1))
    keys, mass = np.tile(keys.take(starts), 2).take(filled), mass.take(filled, axis=1)
    return Runs.of(
        keys, mass, offsets, score_type, rows.weighted, rows.has_amounts, rows.fractional
    )
