"""Numbering a stream's wide keys as they arrive, so that a waiting row holds four bytes of them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from scoresweep.aliases import pl
from scoresweep.backends.limits import Limits, bytes_of, drained
from scoresweep.backends.parts import detached
from scoresweep.backends.sources import split_keys
from scoresweep.inputs.arrow import held_bytes
from scoresweep.inputs.groups import number_groups
from scoresweep.inputs.numbering import looked_up
from scoresweep.inputs.rows import Groups

ENTRY = "__scoresweep_entry"  # the column that stands for the keys
_REPEATS = 16  # rows for each entry, so that the pages stay small beside the rows
_WIDE_BYTES = 16  # of a row's keys, from which it pays
_NUMBERING_BYTES, _MOST_BYTES = 32, 2**27  # of work for a row, and for the rows numbered at once


class KeyBook:
    """Has a page of distinct keys for each bundle of rows, and an entry for each row of a page."""

    def __init__(self, limits: Limits) -> None:
        self._bundle_bytes = min(limits.memory // 4, _MOST_BYTES)
        self._least_rows = limits.least_rows
        self._pages: deque[pl.DataFrame] = deque()
        self._first_entry = self._entries = self._rows = 0
        self._rest: Iterator[pl.DataFrame] = iter(())
        self.has_all = False

    def numbered(self, chunks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """The rows with `ENTRY` for their keys, for as long as keys are wide and repeat enough."""
        first = deque(islice(chunks, 1))
        self._rest = chain(drained(first), chunks)
        if not first or bytes_of(split_keys(first[0])) < _WIDE_BYTES * first[0].height:
            return
        bundles = self._bundles(self._rest)
        first = deque(islice(bundles, 1))
        self._rest = chain(drained(first), bundles)
        if not first or not _repeat(split_keys(first[0]).head(first[0].height // _REPEATS)):
            return
        for rows in map(self._entered, self._rest):
            yield rows
            if self._entries > min(self._rows // _REPEATS, 2**30):
                return
        self.has_all = True

    def unnumbered(self) -> Iterator[pl.DataFrame]:
        """The rows that follow those."""
        yield from self._rest

    def _bundles(self, chunks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        held: deque[pl.DataFrame] = deque()
        rows = size = 0
        for chunk in chunks:
            for part in chunk.iter_slices(self._least_rows * 4):
                held.append(part)
                rows, size = rows + part.height, size + sum(map(held_bytes, part))
                if size + _NUMBERING_BYTES * rows > self._bundle_bytes and rows >= self._least_rows:
                    rows = size = 0
                    yield pl.concat(drained(held), rechunk=False)
        if held:
            yield pl.concat(drained(held), rechunk=False)

    def _entered(self, bundle: pl.DataFrame) -> pl.DataFrame:
        page, groups = number_groups(split_keys(bundle))
        assert groups.codes is not None
        entries = pl.Series(ENTRY, np.add(groups.codes, self._entries, out=groups.codes))
        self._pages.append(detached(page))
        self._entries, self._rows = self._entries + page.height, self._rows + bundle.height
        return pl.DataFrame([entries, *bundle.get_columns()[page.width :]])

    def groups(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, Groups]:
        """As `number_groups`. Rows must come in their order, since earlier pages are dropped."""
        while self._first_entry + self._pages[0].height <= rows[ENTRY][0]:
            self._first_entry += self._pages.popleft().height
        keys, groups = number_groups(pl.concat(self._pages))
        assert groups.codes is not None
        return keys, replace(groups, codes=looked_up(rows[ENTRY], self._first_entry, groups.codes))

    def with_keys(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Numbered rows as they came."""
        entries, *fields = rows
        return pl.concat(self._pages)[entries - self._first_entry].hstack(fields)


def _repeat(keys: pl.DataFrame) -> bool:
    return 0 < 2 * number_groups(keys)[0].height <= keys.height
