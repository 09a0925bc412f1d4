"""One column of data, read a block at a time so that it is never copied whole."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.kernels.scans import float_extent, integer_extent
from scoresweep.threads import slices, thread_map

TEXT = np.dtype(object)


@dataclass(slots=True)
class Column:
    name: str
    values: Array | pl.Series
    dtype: np.dtype[Any]  # of its blocks; TEXT for whatever is not a number
    nulls: Array | None = None
    rounded: bool = False  # from decimals of over 15 digits, though with no new ties among them
    index: Any = None  # of a pandas column
    _extent: tuple[Any, Any] | None = None
    # Taken to hold no NaN until it is scanned, or a kernel that refuses one has read it all.
    on_trust: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def cast(self, dtype: Any) -> Column:
        if dtype == self.dtype:
            return self
        return Column(self.name, self.values, np.dtype(dtype), self.nulls, index=self.index)

    def block(self, rows: slice = slice(None)) -> Array:
        """Contiguous, aligned, native and read-only, so that a kernel compiles only once."""
        if isinstance(self.values, np.ndarray):
            part = self.values[rows]
        else:
            start, stop, _ = rows.indices(len(self.values))
            part = to_numpy(self.values.slice(start, stop - start))
        flags = part.flags
        if part.dtype != self.dtype or not (flags.c_contiguous and flags.aligned):
            part = part.astype(self.dtype, order="C")
        part.setflags(write=False)
        return part

    def blocks(self, rows: slice, size: int) -> list[slice]:
        """Slices of at most `size` that stop at the ends of large chunks, to avoid copies."""
        edges = [rows.start, rows.stop]
        if not isinstance(self.values, np.ndarray):
            lengths = self.values.chunk_lengths()
            if len(lengths) * tuning.BLOCK_ROWS <= 4 * len(self.values):
                edges[1:1] = [end for end in accumulate(lengths) if rows.start < end < rows.stop]
        return [block for start, stop in pairwise(edges) for block in slices(start, stop, size)]

    def take(self, rows: Array) -> Column:
        """The rows at these positions, or where this mask is true."""
        if isinstance(self.values, np.ndarray):
            return Column(self.name, self.values[rows], self.dtype)
        if rows.dtype == bool:
            return Column(self.name, self.values.filter(pl.Series(rows)), self.dtype)
        return Column(self.name, self.values.gather(rows), self.dtype)

    def is_plain(self) -> bool:
        """Whether `values` is an array that needs no mask, and whose order needs no check."""
        return self.nulls is None and self.index is None and type(self.values) is np.ndarray

    def extent(self) -> tuple[Any, Any]:
        """The least and greatest value: zeros for no rows, and NaN for a NaN among them."""
        if self._extent is None:
            rows, size = len(self.values), 8 * tuning.BLOCK_ROWS
            if rows > size:
                ends = np.array(
                    thread_map(self._block_extent, self.blocks(slice(0, rows), size), rows),
                    self.dtype,
                )
                self._extent = ends.min().item(), ends.max().item()
            else:
                self._extent = self._block_extent(slice(None)) if rows else (0, 0)
        return self._extent

    def _block_extent(self, rows: slice) -> tuple[Any, Any]:
        block = self.block(rows)
        if block.dtype == np.int64:
            return integer_extent(block)
        if block.dtype == np.float16:  # NumPy compares these one at a time, but not their bits
            signed, unsigned = block.view(np.int16), block.view(np.uint16)
            ends = [signed.min(), signed.max(), unsigned.max()]  # the extremes are among these
            block = np.array(ends).astype(np.uint16).view(np.float16)
        if block.dtype.char not in "fd":
            return block.min().item(), block.max().item()
        low, high = float_extent(block)
        return (low, high) if low <= high else (math.nan, math.nan)

    def mask(self, test: Any) -> Array:
        """A vectorised test of every row."""
        found = np.empty(len(self), bool)

        def test_block(rows: slice) -> None:
            found[rows] = test(self.block(rows))

        thread_map(test_block, slices(0, len(self), 4 * tuning.BLOCK_ROWS), len(self))
        return found

    def missing(self) -> Array | None:
        """Where values are null or NaN; None if nowhere."""
        if self.dtype.kind != "f" or self.on_trust or not len(self.values):
            return self.nulls
        if not math.isnan(self.extent()[0]):
            return self.nulls
        return self.mask(np.isnan) if self.nulls is None else self.mask(np.isnan) | self.nulls

    def breaks_trust(self) -> bool:
        """Scan it now, if nothing has read it all."""
        return self.on_trust and math.isnan(self.extent()[0])

    def series(self) -> pl.Series:
        if not isinstance(self.values, np.ndarray):
            return self.values
        return pl.Series(self.values if self.dtype == TEXT else self.block())

    def item(self, row: int) -> Any:
        value = self.values[row]
        return value.item() if isinstance(value, np.generic) else value


def to_numpy(series: pl.Series) -> Array:
    """Polars' own way unpacks booleans a bit at a time, over twenty times slower."""
    if series.dtype != pl.Boolean:
        return series.to_numpy()
    one, zero = (pl.Series([byte], dtype=pl.UInt8) for byte in (1, 0))
    return one.zip_with(series, zero).to_numpy().view(bool)
