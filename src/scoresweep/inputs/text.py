"""Columns of text from pandas and Arrow. Polars converts them a value at a time, on one thread."""

from __future__ import annotations

import sys
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.errors import InputError
from scoresweep.inputs.coercion import pandas_series
from scoresweep.inputs.numbering import number_array
from scoresweep.kernels.numbering import INLINE_BYTES, make_views
from scoresweep.threads import slices, thread_map

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


def quick_series(column: pd.Series) -> pl.Series:
    """What `pandas_series` gives."""
    if len(column) <= tuning.BLOCK_ROWS:
        return pandas_series(column)
    pandas = sys.modules["pandas"]
    column = pandas.Series(column, copy=False)
    kind = column.dtype
    if isinstance(kind, pandas.StringDtype) and kind.storage == "pyarrow":
        return pl.Series(with_views(column.array.__arrow_array__()))
    if isinstance(kind, pandas.CategoricalDtype):
        return _from_examples(column, column.array.codes)
    if kind == np.dtype(object):  # readers of files make one object for each distinct text
        addresses = _addresses(np.ascontiguousarray(column.to_numpy()))
        if 2 * len(np.unique(first := addresses[: tuning.BLOCK_ROWS])) <= len(first):
            return _from_examples(column, addresses)
    return pandas_series(column)


def _addresses(objects: Array) -> Array:
    layout = objects.__array_interface__ | {"typestr": np.dtype(np.intp).str}
    del layout["descr"]
    return np.asarray(SimpleNamespace(__array_interface__=layout, owner=objects))


def _from_examples(column: pd.Series, identities: Array) -> pl.Series:
    """Rows with the same identity hold the same value, so only one of them is converted."""
    examples, codes = number_array(identities)
    return pandas_series(column.iloc[examples])[pl.Series(codes.view(np.uint32))]


def with_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Large chunks of text in the layout that Polars takes with no copy; any other as it is."""
    pa = sys.modules["pyarrow"]
    if (
        column.type not in (pa.string(), pa.large_string())
        or int(pa.__version__.partition(".")[0]) < 18
    ):
        return column
    long = len(column) > column.num_chunks * (tuning.BLOCK_ROWS // 16)
    if not long or any(chunk.get_total_buffer_size() >= 2**31 for chunk in column.chunks):
        return column
    chunks = [chunk for chunk in column.chunks if len(chunk)]
    views = [np.empty((len(chunk), 2), np.uint64) for chunk in chunks]
    size = 4 * tuning.BLOCK_ROWS
    blocks = [(at, rows) for at, own in enumerate(views) for rows in slices(0, len(own), size)]

    def fill(block: tuple[int, slice]) -> int:
        at, rows = block
        _, offsets, text = chunks[at].buffers()
        ends = np.frombuffer(offsets, np.int32 if column.type == pa.string() else np.int64)
        ends = np.require(ends[chunks[at].offset :][rows.start : rows.stop + 1], np.int64, "A")
        content = np.frombuffer(text or b"", np.uint8)
        ends.setflags(write=False)
        content.setflags(write=False)
        return (
            make_views(ends, content, views[at][rows]) if len(ends) > len(views[at][rows]) else -1
        )

    longest = thread_map(fill, blocks, len(column))
    if min(longest) < 0:
        raise InputError("A text column points outside its own memory. Make it again.")

    def viewed(chunk: pa.Array, own: Array) -> pa.Array:
        validity = chunk.is_valid().buffers()[1] if chunk.null_count else None
        texts = chunk.buffers()[2:] if max(longest) > INLINE_BYTES else []
        buffers = [validity, pa.py_buffer(own), *(text or pa.py_buffer(b"") for text in texts)]
        return pa.Array.from_buffers(pa.string_view(), len(own), buffers)

    return pa.chunked_array([*map(viewed, chunks, views)])
