"""Passes that stay in the JVM: counting rows that repeat, and sampling those that do not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from scoresweep.aliases import Array, pl
from scoresweep.backends.job import Batch, Job
from scoresweep.backends.limits import row_bytes
from scoresweep.backends.parts import Cuts, Part
from scoresweep.backends.placing import keep
from scoresweep.backends.spark.arrow import to_polars
from scoresweep.backends.spark.digits import coarsened
from scoresweep.backends.spark.session import may_be_observed
from scoresweep.engine.ranges import SAMPLE_PER_RANGE
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit

PROBE_ROWS = 4096
_MOST_EXPECTED = 200_000  # distinct rows; beyond this, the JVM's table costs more than Arrow
_MOST_COUNTED_BYTES = 32 << 20  # about a million rows of a label and a score


def counted(
    inputs: DataFrame, cut: tuple[str, int] | None = None
) -> tuple[pl.DataFrame, Array] | None:
    """The distinct rows and the copies of each, if they are few enough for the driver.

    Handing a row to Python costs several times as much as counting it here. `cut` is a column of
    scores and the digits of it that the plan reads, if it does not read them all.
    """
    if "collate" in inputs.schema.simpleString():  # Spark would count "a" and "A" as one
        return None
    if may_be_observed(inputs):  # the first rows would pass for all
        return None
    if cut:
        inputs = coarsened(inputs, *cut)
    hashed = sql.xxhash64(*inputs.columns)
    width = sql.octet_length(sql.struct(*inputs.columns).cast("string"))
    first = inputs.select(hashed, width).take(PROBE_ROWS)
    pairs = sum(count * (count - 1) for count in Counter(row[0] for row in first).values())
    most = _MOST_COUNTED_BYTES // (sum(row[1] for row in first) // PROBE_ROWS + 16)
    if len(first) < PROBE_ROWS or pairs * (most if cut else _MOST_EXPECTED) < PROBE_ROWS**2:
        return None
    # Spark's fastest table hashes floats poorly. With a good hash as a key, it takes half the time.
    lines = inputs.groupBy(*inputs.columns, hashed).count().select(*inputs.columns, "count")
    found = to_polars(lines.limit(most + 1))
    return None if found.height > most else (found.drop("count"), found["count"].to_numpy())


def sample_cuts(job: Job, inputs: DataFrame, rows: int) -> tuple[Cuts, Cuts | None]:
    """The cuts for the plan's lanes and for the rows that it places. They affect only the speed."""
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
        generator = np.random.default_rng(0)
        found = [own.sample(8, generator, with_groups) for own in job.outgoing(part)]
        count = max(ranges, 1) * len(found)
        return Cuts.of(found, len(part.runs), count, job.cuts_across_groups)

    placing = cuts(lambda own, audit: keep(job, own, audit)[0]) if job.plan.places else None
    return cuts(lambda own, audit: job.read(Batch(own), audit)), placing
