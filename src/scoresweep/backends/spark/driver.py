"""Running a plan on Spark: one reading of the rows, one shuffle, a small merge at the driver."""

from __future__ import annotations

import pickle
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from scoresweep.aliases import pl
from scoresweep.backends.limits import Limits
from scoresweep.backends.spark import tasks
from scoresweep.backends.spark.columns import WRONG_VECTOR, Source, rank_of
from scoresweep.backends.spark.shards import RANK, Job
from scoresweep.backends.spark.tasks import NOTE, RANGE, ROW, Note
from scoresweep.engine.answering import divide
from scoresweep.engine.ranges import SAMPLE_PER_RANGE, Cuts, place_cuts
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.groups import check_key_names
from scoresweep.inputs.rows import Groups
from scoresweep.query.plan import Plan

_KEY_BYTES = 32  # a guess for a key of any type; it only sets the size of a slab


def run_on_spark(plan: Plan, data: DataFrame, by: list[Source], limits: Limits) -> DataFrame:
    try:
        return _run(plan, data, by, limits)
    except PySparkException as error:
        if WRONG_VECTOR in str(error):
            raise InputError(WRONG_VECTOR) from None
        raise


def _run(plan: Plan, data: DataFrame, by: list[Source], limits: Limits) -> DataFrame:
    if data.isStreaming:
        raise InputError("A streaming DataFrame has no last row. Call this in foreachBatch.")
    if len(set(by)) < len(by):
        raise InputError("Two group keys have the same name. Rename one with .alias().")
    keys = [f"__scoresweep_key_{at}" for at in range(len(by))]
    sources: dict[str, Any] = {**dict(zip(keys, by, strict=True)), **plan.sources}
    inputs = data.select(*(source.column.alias(name) for name, source in sources.items()))
    for name, key in zip(by, inputs.schema, strict=False):
        if re.search(r"(^|[<:,])(map<|variant(?!:)|string collate)", key.dataType.simpleString()):
            raise InputError(
                f"Cannot group by {name!r}, of type {key.dataType.simpleString()}. Cast it to a "
                "plain type; for a key that ignores case, pass its lower case as a plain string."
            )
    if keys:
        inputs = inputs.withColumn(RANK, rank_of([sql.col(key) for key in keys]))

    empty = inputs.limit(0).toArrow()
    job = Job(plan, pl.DataFrame(empty))
    job.cuts = [Cuts(np.empty(0, np.int64), np.empty(0, np.int64))] * len(plan.lanes)
    nothing = job.no_rows()  # also checks the columns' types, before any work
    results = job.table(nothing).drop(keys)
    check_key_names(list(by), results.columns)
    lanes = len(plan.lanes)
    slab_rows = limits.slab_rows(8 * len(plan.sources) + _KEY_BYTES * len(keys) + 16 * (lanes - 1))
    if keys or job.orders_rows:
        job.cuts = _sample_cuts(job, inputs, slab_rows)

    fields = [*map(empty.schema.field, keys), *results.to_arrow().schema]
    types = [(f.name, pa.string() if f.type == pa.large_string() else f.type) for f in fields]
    placed = pa.schema([*types, (RANGE, pa.int64()), (ROW, pa.int64())])
    swept = _sweep(job, inputs, slab_rows, placed.append(pa.field(NOTE, pa.binary())))
    on_executors = bool(keys) or job.keeps_every_step
    if on_executors:
        swept = swept.localCheckpoint()  # or each later action would read the source again
    reports = swept.where(sql.col(NOTE).isNotNull()).select(RANGE, NOTE).collect()
    notes = [pickle.loads(payload) for _, payload in sorted(reports, key=lambda row: row[0])]
    _check(notes, ranges=len(job.cuts[0].ranks) + 1)

    merged = job.table(job.join([nothing, *(n.shard for n in notes if n.shard is not None)]))
    parts = [swept.where(sql.col(NOTE).isNull()).drop(NOTE)] if on_executors else []
    if merged.height or not parts:
        rows = tasks.as_arrow(merged, 0, placed)
        parts.append(data.sparkSession.createDataFrame(rows, from_arrow_schema(placed, True)))
    table = reduce(lambda first, second: first.union(second), parts)
    if on_executors:
        names = sql.lit([*map(str, plan.sources.values())])
        by_model = job.keeps_every_step and "model" in results.columns
        within = [sql.array_position(names, sql.col("model"))] * by_model
        table = table.orderBy(*keys, *within, RANGE, ROW)
    return table.drop(RANGE, ROW).toDF(*map(str, by), *results.columns)


def _sample_cuts(job: Job, inputs: DataFrame, slab_rows: int) -> list[Cuts]:
    """These passes stay in the JVM. If they see other rows, only the balance suffers."""
    rows = inputs.count()
    ranges = round(rows / slab_rows)
    if ranges < 2:
        return job.cuts
    wanted = SAMPLE_PER_RANGE * ranges
    sample = pl.DataFrame(inputs.sample(min(wanted / rows, 1.0), 0).toArrow())
    ranks = sample[RANK].to_numpy() if job.grouped else np.zeros(sample.height, np.int64)
    # Each row as a group of its own, so that the rows which a lane keeps can be traced.
    own = Groups(np.arange(sample.height, dtype=np.int32), sample.height)
    samples = [(ranks[:0], ranks[:0])] * len(job.plan.lanes)
    with suppress(InputError):  # the real reading reports it, with the right counts and rows
        for at, found in enumerate(job.plan.read(sample, own, Audit(in_batches=True))):
            if divide(job.plan.lanes[at].summaries)[1]:
                samples[at] = ranks[found.groups.codes], found.score_type.keys(found.score.block())
    return place_cuts(ranks, samples, ranges)


def _sweep(job: Job, inputs: DataFrame, slab_rows: int, schema: pa.Schema) -> DataFrame:
    def split(batches: Any) -> Iterator[Any]:
        context = TaskContext.get()
        return tasks.split_partition(
            job, slab_rows, context.partitionId() if context else 0, batches
        )

    def sweep(messages: pa.Table) -> pa.Table:
        return tasks.sweep_range(job, schema, messages)

    messages = inputs.mapInArrow(split, tasks.MESSAGES)
    ranges = len(job.cuts[0].ranks) + 1
    return (
        messages.repartition(ranges, "range")
        .groupBy("range")
        .applyInArrow(sweep, from_arrow_schema(schema, True))
    )


def _check(notes: list[Note], ranges: int) -> None:
    for error in (error for note in notes for error in note.errors):
        raise InputError(error)
    audit = Audit()
    for _, later in sorted((a for note in notes for a in note.audits), key=lambda pair: pair[0]):
        audit.absorb(later)
    audit.check_missing()
    readings = {note.reading for note in notes} | ({0} if len(notes) < ranges else set())
    if len(readings) > 1:
        raise InputError(
            "Spark read part of the source twice, after losing an executor, and got other rows the "
            "second time. Write the DataFrame to storage or checkpoint it, and evaluate that."
        )
