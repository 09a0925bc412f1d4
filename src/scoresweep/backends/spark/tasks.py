"""The two Python tasks that executors run: split each partition, then sweep each range."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from scoresweep.aliases import pl
from scoresweep.backends.spark.shards import Job, Shard
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit

MESSAGES = "range int, note binary"
RANGE, ROW, NOTE = "__scoresweep_range", "__scoresweep_row", "__scoresweep_note"
_BATCH_BYTES = 16 << 20


@dataclass
class Note:
    """What a task passes on: a shard, proof of which rows were read, and any faults found."""

    shard: Shard | None = None
    # A sum of row hashes. Every range hears from every slab, so all must end with the same sum.
    reading: int = 0
    audits: list[tuple[int, Audit]] = field(default_factory=list)  # with the partition
    errors: list[str] = field(default_factory=list)


def split_partition(
    job: Job, slab_rows: int, partition: int, batches: Iterable[Any]
) -> Iterator[Any]:
    """Bad input travels as a note: raised here, it would be retried and wrapped in a Java error."""
    audit = Audit(in_batches=True, place=f" of partition {partition}")
    last = Note(audits=[(partition, audit)])
    try:
        for slab in _slabs(batches, slab_rows):
            reading = int(slab.hash_rows().to_numpy().sum(dtype=np.uint64)) + slab.height
            yield from _messages(Note(shard, reading) for shard in job.split(slab, audit))
    except InputError as error:
        last = Note(errors=[str(error)])
    if last.errors or audit.rows_before:
        yield from _messages([last])


def _slabs(batches: Iterable[Any], slab_rows: int) -> Iterator[pl.DataFrame]:
    held, rows = [], 0
    for batch in batches:
        for start in range(0, batch.num_rows, slab_rows):
            held.append(batch.slice(start, slab_rows))
            rows += held[-1].num_rows
            if rows >= slab_rows:
                slab, held, rows = pl.DataFrame(pa.Table.from_batches(held)).rechunk(), [], 0
                yield slab
    if rows:
        yield pl.DataFrame(pa.Table.from_batches(held)).rechunk()


def _messages(notes: Iterable[Note]) -> Iterator[Any]:
    """The first note goes to range 0, and so on."""
    ranges, payloads, size = [], [], 0
    for at, note in enumerate(notes):
        ranges.append(at)
        payloads.append(pickle.dumps(note, protocol=5))
        size += len(payloads[-1])
        if size >= _BATCH_BYTES:
            yield _message_batch(ranges, payloads)
            ranges, payloads, size = [], [], 0
    if ranges:
        yield _message_batch(ranges, payloads)


def _message_batch(ranges: list[int], payloads: list[bytes]) -> Any:
    return pa.record_batch(
        {"range": pa.array(ranges, pa.int32()), "note": pa.array(payloads, pa.binary())}
    )


def sweep_range(job: Job, schema: Any, messages: Any) -> Any:
    """Finished rows for the groups that lie wholly here, and one row with a note for the driver."""
    at = messages.column("range")[0].as_py()
    notes = [pickle.loads(payload.as_buffer()) for payload in messages.column("note")]
    report = Note(
        reading=sum(note.reading for note in notes) % 2**64,
        audits=[audit for note in notes for audit in note.audits],
        errors=[error for note in notes for error in note.errors][:1],
    )
    shards = [note.shard for note in notes if note.shard is not None]
    table = job.table(job.no_rows()).clear()
    try:
        if shards and not report.errors:
            report.shard, table = _sweep(job, shards, table)
    except InputError as error:
        report.errors.append(str(error))
    note = pl.DataFrame({NOTE: [pickle.dumps(report, protocol=5)]})
    return as_arrow(pl.concat([table, note], how="diagonal"), at, schema)


def _sweep(
    job: Job, shards: list[Shard], nothing: pl.DataFrame
) -> tuple[Shard | None, pl.DataFrame]:
    swept = job.join(shards)
    if job.keeps_every_step:
        return None, job.table(swept)
    if not job.grouped:
        return swept, nothing
    cut = np.isin(swept.ranks, job.cuts[0].ranks)
    return job.only(swept, cut), job.table(job.only(swept, ~cut))


def as_arrow(table: pl.DataFrame, at: int, schema: Any) -> Any:
    """With the columns that put the rows of all ranges in order."""
    placed = table.with_columns(pl.lit(at).alias(RANGE), pl.int_range(pl.len()).alias(ROW))
    return placed.select(schema.names).to_arrow().cast(schema)
