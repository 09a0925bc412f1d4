"""Arrow's text, from offsets into one buffer to the views that Polars takes with no copy."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.errors import InputError
from scoresweep.kernels.numbering import INLINE_BYTES, make_views
from scoresweep.threads import slices, thread_map

if TYPE_CHECKING:
    import pyarrow as pa


def with_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Large chunks of text as views, and any other column as it is."""
    import pyarrow as pa

    if (
        column.type not in (pa.string(), pa.large_string())
        or int(pa.__version__.partition(".")[0]) < 18
    ):
        return column
    long = len(column) > max(column.num_chunks, 8) * tuning.BLOCK_ROWS // 16
    if not long or any(chunk.get_total_buffer_size() >= 2**31 for chunk in column.chunks):
        return column
    chunks = [chunk for chunk in column.chunks if len(chunk)]
    views = [np.empty((len(chunk), 2), np.uint64) for chunk in chunks]
    size = 4 * tuning.BLOCK_ROWS
    blocks = [(at, rows) for at, own in enumerate(views) for rows in slices(0, len(own), size)]

    def fill(block: tuple[int, slice]) -> int:
        at, rows = block
        ends = np.require(_offsets(chunks[at])[rows.start : rows.stop + 1], np.int64, "A")
        text = np.frombuffer(chunks[at].buffers()[2] or b"", np.uint8)
        ends.setflags(write=False)
        text.setflags(write=False)
        return make_views(ends, text, views[at][rows])

    longest = thread_map(fill, blocks, len(column))
    if min(longest) < 0:
        raise InputError("A text column points outside its own memory. Make it again.")

    def viewed(chunk: pa.Array, own: Array) -> pa.Array:
        validity = chunk.is_valid().buffers()[1] if chunk.null_count else None
        texts = chunk.buffers()[2:] if max(longest) > INLINE_BYTES else []
        buffers = [validity, pa.py_buffer(own), *(text or pa.py_buffer(b"") for text in texts)]
        return pa.Array.from_buffers(pa.string_view(), len(own), buffers)

    return pa.chunked_array([*map(viewed, chunks, views)])


def is_ascii(column: pa.ChunkedArray) -> bool:
    """Of text that `with_views` could convert. Such text is valid wherever it is cut."""
    for chunk in column.chunks:
        start, stop = _offsets(chunk)[[0, -1]] if len(chunk) else (0, 0)
        if np.frombuffer(chunk.buffers()[2] or b"", np.uint8)[start:stop].max(initial=0) > 127:
            return False
    return True


def _offsets(chunk: pa.Array) -> Array:
    dtype = np.int32 if chunk.type == "string" else np.int64
    return np.frombuffer(chunk.buffers()[1], dtype, len(chunk) + 1, chunk.offset * dtype().itemsize)
