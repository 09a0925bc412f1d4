"""Running a plan on Spark: one reading of the rows, one shuffle, a small merge at the driver."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import cast

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from scoresweep.aliases import pl
from scoresweep.backends.job import Job
from scoresweep.backends.limits import Limits
from scoresweep.backends.spark import survey
from scoresweep.backends.spark.arrow import map_chunks, no_rows, to_polars, to_spark
from scoresweep.backends.spark.columns import WRONG_VECTOR, NamedColumn, check_keys, check_new_names
from scoresweep.backends.spark.placing import Placing
from scoresweep.backends.spark.session import checkpointed, time_zone, unmeasured_batches
from scoresweep.backends.spark.shuffle import (
    MESSAGE_SCHEMA,
    Addressed,
    deserialised,
    serialised,
    shuffle,
)
from scoresweep.backends.spark.tasks import MESSAGE, ORDER, Tasks, check, in_order
from scoresweep.backends.unions import job_of
from scoresweep.errors import InputError
from scoresweep.inputs.groups import names_beside
from scoresweep.query.counts import cut_score
from scoresweep.query.plan import Plan


def run_on_spark(plan: Plan, data: DataFrame, by: list[NamedColumn], limits: Limits) -> DataFrame:
    if data.isStreaming:
        raise InputError("A streaming DataFrame has no last row. Call this in foreachBatch.")
    check_keys(data, by)
    keys = {f"__scoresweep_key_{at}": key for at, key in enumerate(by)}
    sources = {**keys, **cast("dict[str, NamedColumn]", plan.sources)}
    inputs = data.select(*(source.column.alias(name) for name, source in sources.items()))
    if plan.unions is not None:
        plan = replace(plan, unions=replace(plan.unions, zone=time_zone(data.sparkSession)))
    job = job_of(plan, no_rows(inputs), limits, [*map(str, by)])
    results = job.table(job.nothing()).columns[len(keys) :]  # checks the types, before any work
    results = names_beside(job.key_names, results)
    check_new_names(data, results, by, "group key")
    try:
        return _run_counted_or_plain(job, inputs).toDF(*job.key_names, *results)
    except InputError as error:
        text = str(error)
        for name, source in sources.items():
            text = text.replace(repr(name), repr(source))
        raise InputError(text) from None
    except Exception as error:  # of a class that depends on Spark's version
        if WRONG_VECTOR in str(error):
            raise InputError(WRONG_VECTOR) from None
        raise


def _run_counted_or_plain(job: Job, inputs: DataFrame) -> DataFrame:
    if not job.plan.places and (counted := survey.counted(inputs, cut_score(job.plan))) is not None:
        with suppress(InputError):  # only a plain reading can say in which row the fault lies
            table = job.table(job.sweep([job.read_counted(*counted)]))
            return to_spark(inputs.sparkSession, table, table.to_arrow().schema)
    in_one_range = not (job.grouped or job.step_summaries or job.plan.places)
    # Unmeasured, a range's pieces come in one batch, so they must be a small part of the memory.
    light = len(job.plan.lanes) * job.plan.copies <= 2 and not job.plan.places
    with unmeasured_batches(inputs) if light and job.limits.memory <= 2**32 else nullcontext():
        return _run(job, inputs, 0 if in_one_range else inputs.count())


def _run(job: Job, inputs: DataFrame, rows: int) -> DataFrame:
    tasks, nothing = Tasks(job, *survey.sample_cuts(job, inputs, rows)), job.nothing()
    schema = in_order(job.table(nothing), 0, 0).to_arrow().schema

    def sweep(chunks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        return (tasks.sweep(at, messages) for at, messages in deserialised(chunks))

    with_messages = schema.append(pa.field(MESSAGE, pa.binary()))
    swept = map_chunks(_pieces(tasks, inputs), sweep, with_messages)
    on_executors = job.finishes_groups or job.keeps_every_step
    if on_executors:  # or each later action would read the source again
        swept = checkpointed(
            swept,
            otherwise=lambda rows: to_spark(rows.sparkSession, to_polars(rows), with_messages),
        )
    found = swept.where(sql.col(MESSAGE).isNotNull()).select(*ORDER, MESSAGE).collect()
    reports = [pickle.loads(row[MESSAGE]) for row in sorted(found)]
    check(reports, tasks.cuts.ranges)

    merged = job.sweep(
        [nothing, *(message.part for message in reports if message.part is not None)]
    )
    rest = in_order(job.table(merged), 0, 0)
    table = to_spark(inputs.sparkSession, rest, schema)
    if on_executors:
        finished = swept.where(sql.col(MESSAGE).isNull()).drop(MESSAGE)
        table = finished.union(table) if rest.height else finished
        table = table.orderBy(*job.shown_keys(merged).columns, *ORDER)
    return table.drop(*ORDER)


def _pieces(tasks: Tasks, inputs: DataFrame) -> DataFrame:
    """The messages for each range, delivered."""

    def send(
        data: DataFrame, task: Callable[[Iterator[pl.DataFrame]], Iterator[Addressed]], to: int
    ) -> DataFrame:
        return shuffle(
            map_chunks(data, lambda chunks: serialised(task(chunks)), MESSAGE_SCHEMA), to
        )

    def partition() -> int:
        return TaskContext.get().partitionId()  # type: ignore[union-attr]

    if tasks.placing_cuts is None:
        return send(inputs, lambda chunks: tasks.split(partition(), chunks), tasks.cuts.ranges)
    placing, ranges = Placing(tasks), tasks.placing_cuts.ranges
    sent = send(inputs, lambda chunks: placing.ask(partition(), chunks), ranges)
    sent = send(sent, lambda chunks: placing.reply(deserialised(chunks)), ranges)
    return send(sent, lambda chunks: placing.split(deserialised(chunks)), tasks.cuts.ranges)
