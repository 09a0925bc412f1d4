"""Frames between Spark and Polars, whatever the session's settings and on Spark 3.5 too."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from inspect import signature
from typing import Any

import pyarrow as pa
from pyspark import TaskContext, cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from scoresweep.aliases import pl
from scoresweep.backends.parts import packed, unpacked
from scoresweep.backends.spark.session import batch_rows, checkpointed, is_on
from scoresweep.inputs.arrow_types import frame_from_arrow

ChunkFunction = Callable[[Iterator[pl.DataFrame]], Iterable[pl.DataFrame]]
_LARGE_TYPES = "spark.sql.execution.arrow.useLargeVarTypes"
_CHUNK_BYTES = 4 << 20
_BYTES = pa.schema([("content", pa.binary())])


def no_rows(data: DataFrame) -> pl.DataFrame:
    zone = {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
    return _from_arrow(to_arrow_schema(data.schema, **zone).empty_table())  # type: ignore[arg-type]


def spark_schema(schema: pa.Schema) -> StructType:
    return from_arrow_schema(_plain(schema), prefer_timestamp_ntz=True)


def _plain(fields: Iterable[pa.Field], large: bool = False) -> pa.Schema:
    """With every field nullable, and times in UTC: Polars lacks some of Java's zones."""

    def plain(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_struct(kind):
            return pa.struct(_plain(kind, large))
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            return pa.list_(plain(kind.value_type))
        if pa.types.is_timestamp(kind) and kind.tz:
            return pa.timestamp("us", "UTC")
        if kind in (pa.string(), pa.large_string()) or pa.types.is_dictionary(kind):
            return pa.large_string() if large else pa.string()
        if kind in (pa.binary(), pa.large_binary()):
            return pa.large_binary() if large else pa.binary()
        return kind

    return pa.schema([(field.name, plain(field.type)) for field in fields])


def map_chunks(data: DataFrame, task: ChunkFunction, schema: pa.Schema) -> DataFrame:
    """Run `task` on the chunks of each partition."""
    wanted = _plain(schema, is_on(data.sparkSession, _LARGE_TYPES))

    def work(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for frame in task(map(_from_arrow, _gathered(batches))):
            yield from _to_arrow(frame, wanted).to_batches()

    pickled = cloudpickle.dumps(work)  # type: ignore[no-untyped-call]

    def run(batches: Iterable[pa.RecordBatch]) -> Any:
        # Before anything is unpickled that would start Polars with a thread for every core.
        os.environ.setdefault("POLARS_MAX_THREADS", str(TaskContext.get().cpus()))  # type: ignore[union-attr]
        return pickle.loads(pickled)(batches)

    return data.mapInArrow(run, spark_schema(schema))


def to_polars(data: DataFrame) -> pl.DataFrame:
    if hasattr(DataFrame, "toArrow"):
        return _from_arrow(data.toArrow())

    def pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (pa.record_batch([[pickle.dumps(batch)]], ["content"]) for batch in batches)

    plain = data.toDF(*(f"_{at}" for at in range(len(data.columns))))  # 3.5 parses each name
    found = plain.mapInArrow(pack, "content binary").collect()
    if not found:
        return no_rows(plain).rename(dict(zip(plain.columns, data.columns, strict=True)))
    table = pa.Table.from_batches(pickle.loads(row[0]) for row in found)
    return _from_arrow(table.rename_columns(data.columns))


def to_spark(session: SparkSession, frame: pl.DataFrame, schema: pa.Schema) -> DataFrame:
    if not frame.height:
        return session.createDataFrame([], spark_schema(schema))
    # With large types, Spark 4.3 misreads the text in an Arrow table, and its JVM may crash.
    # With no limit on a batch's rows, it refuses the table.
    if hasattr(DataFrame, "toArrow") and not is_on(session, _LARGE_TYPES) and batch_rows(session):
        return session.createDataFrame(_to_arrow(frame, _plain(schema)), spark_schema(schema))

    def unpack(chunks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        return (unpacked(content) for chunk in chunks for content in chunk["content"])

    content = session.createDataFrame([(packed(frame),)], spark_schema(_BYTES)).coalesce(1)
    return checkpointed(map_chunks(content, unpack, schema), otherwise=lambda rows: rows)


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Spark's batches of 10,000 rows cost more to handle one by one than to copy together."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.get_total_buffer_size()
        if size >= _CHUNK_BYTES:
            yield pa.Table.from_batches(held).combine_chunks()
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held).combine_chunks()


def _from_arrow(table: pa.Table) -> pl.DataFrame:
    return frame_from_arrow(table.cast(_plain(table.schema, large=True)))


def _to_arrow(frame: pl.DataFrame, schema: pa.Schema) -> pa.Table:
    return frame[schema.names].to_arrow(compat_level=pl.CompatLevel.oldest()).cast(schema)
