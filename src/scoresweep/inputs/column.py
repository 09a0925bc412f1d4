"""One column of data, read a block at a time so that it is never copied whole."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.threads import slices, thread_map

TEXT = np.dtype(object)


@dataclass(slots=True)
class Column:
    name: str
    values: Array | pl.Series
    dtype: np.dtype[Any]  # of its blocks; TEXT for whatever is not a number
    nulls: Array | None = None
    rounded: bool = False  # from decimals of over 15 digits, though with no new ties among them

    def __len__(self) -> int:
        return len(self.values)

    def cast(self, dtype: Any) -> Column:
        return Column(self.name, self.values, np.dtype(dtype), self.nulls)

    def block(self, rows: slice = slice(None)) -> Array:
        """Contiguous, aligned, native and read-only, so that a kernel compiles only once."""
        if isinstance(self.values, np.ndarray):
            part = self.values[rows]
        else:
            start, stop, _ = rows.indices(len(self.values))
            part = self.values.slice(start, stop - start).to_numpy()
        flags = part.flags
        if part.dtype != self.dtype or not (flags.c_contiguous and flags.aligned):
            part = part.astype(self.dtype, order="C")
        part.setflags(write=False)
        return part

    def in_array(self) -> Column:
        return Column(self.name, self.block(), self.dtype)

    def take(self, rows: Array) -> Column:
        """The rows at these positions, or where this mask is true."""
        if isinstance(self.values, np.ndarray):
            return Column(self.name, self.values[rows], self.dtype)
        if rows.dtype == bool:
            return Column(self.name, self.values.filter(pl.Series(rows)), self.dtype)
        return Column(self.name, self.values.gather(rows), self.dtype)

    def reduce(self, *reductions: np.ufunc) -> list[Any]:
        """Each reduction over a column that is not empty."""
        size = 4 * tuning.BLOCK_ROWS

        def reduce_block(rows: slice) -> list[Any]:
            block = self.block(rows)
            return [reduction.reduce(block) for reduction in reductions]

        rows = len(self.values)
        if rows <= size:
            return reduce_block(slice(None))
        found = zip(*thread_map(reduce_block, slices(0, rows, size), rows), strict=True)
        return [reduction.reduce(part) for reduction, part in zip(reductions, found, strict=True)]

    def extent(self) -> list[Any]:
        return self.reduce(np.minimum, np.maximum) if len(self) else [0, 0]

    def mask(self, test: Any) -> Array:
        """A vectorised test of every row."""
        found = np.empty(len(self), bool)

        def test_block(rows: slice) -> None:
            found[rows] = test(self.block(rows))

        thread_map(test_block, slices(0, len(self), 4 * tuning.BLOCK_ROWS), len(self))
        return found

    def missing(self) -> Array | None:
        """Where values are null or NaN; None if nowhere."""
        if self.dtype.kind != "f" or not len(self.values):
            return self.nulls
        [largest] = self.reduce(np.maximum)
        if largest == largest:
            return self.nulls
        return self.mask(np.isnan) if self.nulls is None else self.mask(np.isnan) | self.nulls

    def series(self) -> pl.Series:
        if not isinstance(self.values, np.ndarray):
            return self.values
        return pl.Series(self.values if self.dtype == TEXT else self.block())

    def item(self, row: int) -> Any:
        value = self.values[row]
        return value.item() if isinstance(value, np.generic) else value
