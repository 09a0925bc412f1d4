"""Finding the rows that repeat a value, so that only the others need be put in order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.errors import InputError
from scoresweep.inputs.arrow import Chunk, chunks_of
from scoresweep.kernels.numbering import ROW, fill_slots, number_words
from scoresweep.threads import slices, thread_map, thread_shares

_FIRST_ROOM = 1024
_SHORT_CHUNK = 4096  # rows that take less time to copy than to hand over
_SPARSE_SLOTS = 2**18  # up to which a table has many for each value, so that few collide


class Share(NamedTuple):
    """Rows numbered together. Those with one code are equal, but equal ones may have two codes."""

    rows: slice
    low: int  # its least code
    examples: Array  # a row of each code


def hash_rows(read: Callable[[slice], Iterable[Chunk]], codes: Array) -> list[Share] | None:
    """Fill `codes`. None if so few values repeat that it is better to sort them all."""
    size, shares = len(codes), thread_shares(len(codes))

    def number(rows: slice) -> list[Share | None]:
        found, start = [], rows.start
        for chunks in _for_one_table(read(rows)):
            stop = start + sum(len(chunk.values) for chunk in chunks)
            found.append(_Table(slice(start, stop), codes).add_all(chunks))
            start = stop
        return found

    found = [*chain(*thread_map(number, shares, size))]
    if None in found and len(shares) > 2:  # longer shares have more repeats
        found = [*chain(*thread_map(number, slices(0, size, -(-size // 2)), size))]
    return None if None in found else [share for share in found if share is not None]


def _for_one_table(chunks: Iterable[Chunk]) -> Iterator[list[Chunk]]:
    """Rows from a join or Parquet's dictionary point to the same few texts, which need no reading.

    Their views are compared as numbers. Those mean something else in the next chunk.
    """
    for shares_text, some in groupby(chunks, _shares_text):
        if shares_text:
            yield from ([chunk._replace(buffers=None)] for chunk in some)
        else:
            yield [*some]


def _shares_text(chunk: Chunk) -> bool:
    return chunk.buffers is not None and int(chunk.buffers[:, 1].sum()) < len(chunk.values)


def series_chunks(column: pl.Series, rows: slice) -> Iterator[Chunk]:
    part = column[rows]
    return chunks_of(part.rechunk() if part.n_chunks() * _SHORT_CHUNK > len(part) else part)


def array_chunks(values: Array, rows: slice) -> Iterator[Chunk]:
    """Of contiguous numbers, or text of a fixed width."""
    part, size = values[rows], values.itemsize
    if size in (1, 2, 4, 8, 16):
        yield Chunk(part.view(f"i{min(size, 8)}").reshape(len(part), -1))
        return
    for block in slices(0, len(part), max(min(tuning.BLOCK_ROWS, 2**30 // size), 1)):
        texts = part[block].view(f"S{size}")
        if size < 16:
            yield from array_chunks(texts.astype("S16"), slice(None))
        else:  # as Arrow's views would show them
            views = np.full((len(texts), 2), size)
            views[:, 1] = np.arange(0, texts.nbytes, size) << 32
            yield Chunk(views, buffers=np.array([[texts.ctypes.data, texts.nbytes]]))


class _Table:
    def __init__(self, rows: slice, codes: Array) -> None:
        self._rows, self._codes, self._row, self._count = rows, codes, rows.start, 1
        self._most = max((rows.stop - rows.start) // 3, _FIRST_ROOM)
        self._known = np.empty((_FIRST_ROOM, 4), np.int64)
        self._known[0, ROW] = -1
        self._slots = np.zeros(16 * _FIRST_ROOM, np.uint32)

    def add_all(self, chunks: list[Chunk]) -> Share | None:
        for chunk in chunks:
            words = chunk.values.dtype == np.int64 and chunk.values.flags.aligned
            step = len(chunk.values) if words else tuning.BLOCK_ROWS
            if not all(self._add(chunk, block) for block in slices(0, len(chunk.values), step)):
                return None
        low = int(self._known[0, ROW] < 0)
        return Share(self._rows, low, self._known[low : self._count, ROW].copy())

    def _add(self, chunk: Chunk, block: slice) -> bool:
        words = np.require(chunk.values[block], np.int64, ("C", "A"))
        bit = chunk.first_bit + block.start
        words.setflags(write=False)
        while True:
            state = self._row, self._slots, self._known, self._count, self._codes[self._row :]
            done, self._count = number_words(words, chunk.validity, bit, chunk.buffers, *state)
            if self._count < 0:
                raise InputError("A text column points outside its own memory. Make it again.")
            words, bit, self._row = words[done:], bit + done, self._row + done
            if not len(words):
                return True
            if self._count >= self._most:
                return False
            self._grow()

    def _grow(self) -> None:
        room, known = min(4 * self._count, self._most), self._known
        slots = max(min(16 * room, _SPARSE_SLOTS), 4 * room)
        self._slots = np.zeros(1 << (slots - 1).bit_length(), np.uint32)
        fill_slots(known, self._slots)
        self._known = np.empty((room, 4), np.int64)
        self._known[: len(known)] = known
