"""Passes that stay in the JVM. If they see other rows than the real one, only speed suffers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from scoresweep.aliases import pl
from scoresweep.backends.job import Batch, Job
from scoresweep.backends.limits import row_bytes
from scoresweep.backends.parts import Cuts, Part
from scoresweep.backends.placing import keep
from scoresweep.backends.spark.arrow import to_polars
from scoresweep.backends.spark.tasks import COPIES
from scoresweep.engine.ranges import SAMPLE_PER_RANGE
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit

PROBE_ROWS = 4096
_MOST_COUNTED = 200_000  # distinct rows; beyond this, the JVM's table costs more than Arrow
_REPEATED_PER_TASK = 20_000_000
_PARTITION = "__scoresweep_partition"


def counted(inputs: DataFrame) -> DataFrame | None:
    """Each partition's distinct rows with their `COPIES`, if the first rows suggest few.

    Handing a row to Python costs several times as much as counting it here.
    """
    if "collate" in inputs.schema.simpleString():  # Spark would count "a" and "A" as one
        return None
    copies = Counter(inputs.select(sql.xxhash64(*inputs.columns)).take(PROBE_ROWS))
    pairs = sum(count * (count - 1) for count in copies.values())
    if copies.total() < PROBE_ROWS or pairs * _MOST_COUNTED < PROBE_ROWS**2:
        return None
    groups = inputs.withColumn(_PARTITION, sql.spark_partition_id()).groupBy(
        _PARTITION, *inputs.columns
    )
    return groups.agg(sql.count(sql.lit(1)).alias(COPIES)).drop(_PARTITION).localCheckpoint(False)


def spread(counted: DataFrame) -> tuple[DataFrame, int]:
    """Counted rows over enough tasks for the rows that they stand for, and how many they are."""
    [(lines, rows)] = counted.select(sql.count(COPIES), sql.sum(COPIES)).collect()
    return counted.repartition((rows or 0) // _REPEATED_PER_TASK + 1), lines


def sample_cuts(job: Job, inputs: DataFrame, rows: int) -> tuple[Cuts, Cuts | None]:
    """The cuts for the plan's lanes, and those for the rows that it places."""
    sample = job.empty
    # Until a sample shows the keys, each column is taken for 16 bytes.
    ranges = round(rows / job.limits.batch_rows(20 * sample.width + job.work_bytes))
    if ranges > 1 or job.grouped:
        share = min(SAMPLE_PER_RANGE * max(ranges, 1) / max(rows, 1), 1.0)
        sample = to_polars(inputs.sample(share, 0).select(sample.columns))
        ranges = round(rows / job.limits.batch_rows(row_bytes(sample, job.work_bytes)))

    def cuts(read: Callable[[pl.DataFrame, Audit], Part]) -> Cuts:
        try:
            part = read(sample, Audit(in_batches=True))
        except InputError:  # the real reading reports it, with the right counts and rows
            part = read(job.empty, Audit())
        # In a sample most groups have one row, which says nothing of their cost beside rows.
        with_groups = job.grouped and not any(part.runs)
        found = part.sample(8, np.random.default_rng(0), with_groups)
        return Cuts.of([found], len(part.runs), max(ranges, 1))

    placing = cuts(lambda own, audit: keep(job, own, audit)[0]) if job.plan.places else None
    return cuts(lambda own, audit: job.read(Batch(own), audit)), placing
