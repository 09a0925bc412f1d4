"""The size of Polars' chunks. It holds a number of them for each thread, whatever their size."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click
import polars as pl

from scoresweep.backends.limits import DEFAULT_MEMORY_LIMIT, Limits

_MOST_BYTES, _CELL_BYTES = 2**22, 16


@contextmanager
def within_limit(columns: int) -> Iterator[None]:
    """Queries in the block keep near --memory-limit, for rows of so many columns."""
    given = click.get_current_context().params.get("memory_limit")
    limits = Limits.of(given or DEFAULT_MEMORY_LIMIT, None)
    memory, size = limits.memory, min(limits.chunk_bytes, _MOST_BYTES)
    settings = {
        "POLARS_CSV_CHUNK_SIZE": size,
        "POLARS_NDJSON_CHUNK_SIZE": size,
        "POLARS_ROW_GROUP_PREFETCH_KBYTES_BUDGET": max(memory // 4, size) // 1024,
        "POLARS_RECORD_BATCH_PREFETCH_KBYTES_BUDGET": max(memory // 4, size) // 1024,
    }
    rows = max(size // (_CELL_BYTES * columns), 256)
    with pl.Config(streaming_chunk_size=rows), ExitStack() as stack:
        for name in settings.keys() - os.environ.keys():
            os.environ[name] = str(settings[name])
            stack.callback(os.environ.pop, name)
        yield
