"""Streams of rows: Arrow's as LazyFrames, and a LazyFrame as chunks up to a proven end."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from scoresweep.aliases import pl
from scoresweep.backends.kinds import kind_of
from scoresweep.backends.limits import Limits, bytes_of, drained
from scoresweep.backends.progress import Progress
from scoresweep.backends.spill import Spill
from scoresweep.errors import InputError
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.arrow_types import frame_from_arrow

if TYPE_CHECKING:
    import pyarrow as pa

_CHUNK_ROWS, _CHUNK_BYTES = 131_072, 4 << 20
_CHUNKS_AHEAD = 2
_USED_READERS: weakref.WeakSet[object] = weakref.WeakSet()  # which would look like empty ones
_OPEN_RESULTS: weakref.WeakValueDictionary[int, _Result] = weakref.WeakValueDictionary()


def read_chunks(rows: pl.LazyFrame, progress: Progress) -> Generator[pl.DataFrame, None, None]:
    """Ends only if the query did. Polars' `collect_batches` also ends on a panic or a SIGINT."""
    require_polars_threads()
    sent: SimpleQueue[pl.DataFrame | BaseException | None] = SimpleQueue()
    stops: SimpleQueue[bool] = SimpleQueue()  # an answer to each chunk, a few of them in advance

    def offer(chunk: pl.DataFrame) -> bool:
        sent.put(chunk)
        if stop := stops.get():
            stops.put(stop)
        return stop

    def query() -> None:
        try:
            rows.sink_batches(offer, engine="streaming")
            sent.put(None)
        except BaseException as error:
            sent.put(error)

    for _ in range(_CHUNKS_AHEAD):
        stops.put(False)
    reader, read = threading.Thread(target=query, name="scoresweep-read", daemon=True), 0
    try:
        reader.start()
        while isinstance(chunk := sent.get(), pl.DataFrame):
            stops.put(False)
            read += chunk.height
            progress.show(f"reading, {read:,} rows")
            yield chunk
    finally:
        stops.put(True)
        if reader.is_alive():
            reader.join()
    if isinstance(chunk, pl.exceptions.PanicException):  # which `except Exception` would miss
        raise InputError(f"Polars failed after {read:,} rows: {chunk}. Check the rows that follow.")
    if chunk is not None:
        raise chunk


def scan_stream(stream: Any, columns: list[str], limits: Limits | None = None) -> pl.LazyFrame:
    """These columns of an Arrow dataset or stream or a DuckDB relation; a query may read fewer."""
    read, schema = _batches_of(stream, columns)
    empty = frame_from_arrow(_arrow().Table.from_batches([], schema).select(columns))
    return scan_batches(lambda names: map(frame_from_arrow, read(names)), empty, limits)


def _batches_of(
    stream: Any, columns: list[str]
) -> tuple[Callable[[list[str]], Iterable[pa.RecordBatch]], pa.Schema]:
    kind = kind_of(stream)
    if kind == "dataset":
        ahead = {"batch_size": _CHUNK_ROWS, "batch_readahead": 2, "fragment_readahead": 1}
        return lambda names: stream.to_batches(columns=names, **ahead), stream.schema
    if kind == "duckdb":

        def project(names: list[str]) -> Any:
            return stream.project(", ".join('"{}"'.format(n.replace('"', '""')) for n in names))

        def query(names: list[str]) -> Iterator[pa.RecordBatch]:
            result = _Result(_arrow().RecordBatchReader.from_stream(project(names)))
            _OPEN_RESULTS[id(stream)] = result
            while (batch := result.read()) is not None:
                yield batch

        return query, _arrow().table(project(columns).limit(0)).schema

    reader = _arrow().RecordBatchReader.from_stream(stream)
    # Another library's table may give a new stream each time; a reader cannot.
    own = stream if isinstance(stream, type(reader)) else reader

    def once(names: list[str]) -> Iterator[pa.RecordBatch]:
        if own in _USED_READERS:
            raise InputError(
                "An Arrow stream can be read only once, and this one has been. Open it again, or "
                "write it to a file and scan that."
            )
        _USED_READERS.add(own)
        return (batch.select(names) for batch in reader)

    return once, reader.schema


class _Result:
    """DuckDB's rows, which one of Polars' threads reads and another thread may close."""

    def __init__(self, reader: pa.RecordBatchReader) -> None:
        self._reader, self._lock = reader, threading.Lock()

    def read(self) -> pa.RecordBatch:
        with self._lock:
            return next(self._reader, None)

    def close(self) -> None:
        with self._lock:
            self._reader.close()


@contextmanager
def freeing_connection(data: Any) -> Iterator[None]:
    """DuckDB runs nothing beside an open result, and Polars is slow to drop one after an error."""
    try:
        yield
    finally:
        if result := _OPEN_RESULTS.pop(id(data), None):
            result.close()


def stored(rows: pl.LazyFrame, limits: Limits) -> pl.LazyFrame:
    """The rows, read now. If they are many, they wait in a file that goes with the last query."""
    empty, spill = pl.DataFrame(schema=rows.collect_schema()), Spill(limits.spill_dir)

    def read(names: list[str]) -> Iterator[pl.DataFrame]:
        return (spill.get(handle)[names] for handle in handles)

    weakref.finalize(read, spill.close)
    with closing(Progress()) as progress, closing(read_chunks(rows, progress)) as chunks:
        first, is_all = replace(limits, memory=limits.memory // 4).hold(chunks, work_bytes=0)
        if is_all:
            return pl.concat([empty, *first], rechunk=False).lazy()
        handles = [spill.put(chunk) for chunk in chain(drained(first), chunks)]
    return scan_batches(read, empty, limits)


def scan_batches(
    read: Callable[[list[str]], Iterable[pl.DataFrame]],
    empty: pl.DataFrame,
    limits: Limits | None = None,
) -> pl.LazyFrame:
    """`read` gives the batches of the columns named, and `empty` has the types of them all."""
    from polars.io.plugins import register_io_source

    schema = empty.schema
    chunk_bytes = _CHUNK_BYTES if limits is None else min(limits.chunk_bytes, _CHUNK_BYTES)

    def chunks(
        names: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        read_rows = 0
        for batch in _on_one_thread(partial(read, names or schema.names())):
            chunk = batch.slice(0, None if limit is None else limit - read_rows)
            read_rows += chunk.height
            # Polars reads ahead by a number of chunks, whatever their size.
            rows = max(int(chunk.height * chunk_bytes / max(bytes_of(chunk), 1)), 1)
            for part in chunk.iter_slices(rows):
                yield part if predicate is None else part.filter(predicate)
            if read_rows == limit:
                return

    return register_io_source(chunks, schema=schema)


def _on_one_thread(read: Callable[[], Iterable[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    """Polars asks for each batch on any of its threads, and glibc keeps freed memory for each."""
    wanted: SimpleQueue[bool] = SimpleQueue()
    sent: SimpleQueue[pl.DataFrame | BaseException | None] = SimpleQueue()

    def serve() -> None:
        try:
            for batch in read():
                sent.put(batch)
                if not wanted.get():
                    return
            sent.put(None)
        except BaseException as error:
            sent.put(error)

    source = threading.Thread(target=serve, name="scoresweep-source", daemon=True)
    source.start()
    try:
        while isinstance(batch := sent.get(), pl.DataFrame):
            yield batch
            wanted.put(True)
    finally:
        wanted.put(False)
        source.join()
    if batch is not None:
        raise batch


def _arrow() -> Any:
    try:
        import pyarrow
    except ImportError:
        raise ImportError("Reading an Arrow stream needs pyarrow: pip install pyarrow") from None
    return pyarrow
