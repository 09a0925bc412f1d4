"""What executors run: one task cuts each partition into pieces, and one sweeps each range."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from scoresweep.aliases import pl
from scoresweep.backends.job import Batch, Job, PartBuffer
from scoresweep.backends.parts import Cuts, Part
from scoresweep.backends.spark.shuffle import Addressed
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit

MESSAGE = "__scoresweep_message"
# What puts the rows of one group in order.
ORDER = "__scoresweep_lane", "__scoresweep_range", "__scoresweep_row"
READ_TWICE = (
    "Spark read part of the source twice, after losing an executor, and got other rows the second "
    "time. Write the DataFrame to storage or checkpoint it, and evaluate that."
)


@dataclass
class Message:
    """What a task passes on: a part, proof of which rows were read, and any faults found."""

    part: Part | None = None
    # A sum of row hashes. Every range hears from every partition, so all must end with one sum.
    reading: int = 0
    audits: list[tuple[int, Audit]] = field(default_factory=list)  # with the partition
    errors: list[str] = field(default_factory=list)
    # The sums that earlier ranges ended with, where rows were placed.
    earlier: set[int] = field(default_factory=set)

    @staticmethod
    def of_partition(partition: int) -> tuple[Message, Audit]:
        audit = Audit(in_batches=True, place=f" of partition {partition}")
        return Message(audits=[(partition, audit)]), audit

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Bad input travels as a message: raised here, it would be retried and wrapped by Java."""
        try:
            yield
        except InputError as error:
            self.errors.append(str(error))

    def to_every_range(self, cuts: Cuts) -> Iterator[Addressed]:
        """The first range gets all of it."""
        yield 0, self
        if self.reading:
            yield from ((at, Message(reading=self.reading)) for at in range(1, cuts.ranges))

    @staticmethod
    def joined(messages: list[Message]) -> Message:
        """All but the parts."""
        return Message(
            reading=sum(message.reading for message in messages) % 2**64,
            audits=[audit for message in messages for audit in message.audits],
            errors=[error for message in messages for error in message.errors][:1],
            earlier={reading for message in messages for reading in message.earlier},
        )


def check(reports: list[Message], ranges: int) -> None:
    """On the driver, with the report of each range."""
    whole, audit = Message.joined(reports), Audit()
    if whole.errors:
        raise InputError(whole.errors[0])
    for _, later in sorted(whole.audits, key=lambda pair: pair[0]):
        audit.absorb(later)
    audit.check_missing()
    readings = {message.reading for message in reports} | whole.earlier
    if len(readings | ({0} if len(reports) < ranges else set())) > 1:
        raise InputError(READ_TWICE)


def reading_of(batch: pl.DataFrame) -> int:
    return int(batch.hash_rows().to_numpy().sum(dtype=np.uint64)) + batch.height


@dataclass(frozen=True)
class Tasks:
    job: Job
    cuts: Cuts
    placing_cuts: Cuts | None = None

    def batches(self, chunks: Iterable[pl.DataFrame], last: Message) -> Iterator[pl.DataFrame]:
        """Adds their hashes to `last`."""

        def rows() -> Iterator[pl.DataFrame]:
            for chunk in chunks:
                last.reading += reading_of(chunk)
                yield chunk

        return self.job.limits.gather(rows(), self.job.work_bytes)

    def split(self, partition: int, chunks: Iterable[pl.DataFrame]) -> Iterator[Addressed]:
        last, audit = Message.of_partition(partition)
        return self.pieces(map(Batch, self.batches(chunks, last)), audit, last)

    def pieces(self, batches: Iterator[Batch], audit: Audit, last: Message) -> Iterator[Addressed]:
        """For each range its pieces of these batches, and then the `last` message."""
        buffer = PartBuffer(self.job, audit)
        with last.catching():
            for part in buffer.parts(batches):
                yield from self._cut(part)
            if buffer.held:
                yield from self._cut(self.job.unite(buffer.held))
        yield from last.to_every_range(self.cuts)

    def _cut(self, part: Part) -> Iterator[Addressed]:
        for outgoing in self.job.outgoing(part):
            pieces = enumerate(outgoing.cut(self.cuts, repeat_answers=self.job.keeps_every_step))
            yield from ((at, Message(piece.own_copy())) for at, piece in pieces if piece.groups)

    def sweep(self, at: int, messages: list[Message]) -> pl.DataFrame:
        """The rows that can be finished in this range, and one with a report for the driver."""
        report, tables = Message.joined(messages), [self.job.table(self.job.nothing()).clear()]
        pieces = [message.part for message in messages if message.part is not None]
        with report.catching():
            if pieces and not report.errors:
                report.part, tables = self._finish(self.job.sweep(pieces), tables)
        placed = [in_order(table, lane, at) for lane, table in enumerate(tables)]
        message = in_order(pl.DataFrame({MESSAGE: [pickle.dumps(report, protocol=5)]}), 0, at)
        return pl.concat([*placed, message], how="diagonal")

    def _finish(
        self, swept: Part, nothing: list[pl.DataFrame]
    ) -> tuple[Part | None, list[pl.DataFrame]]:
        job = self.job
        if job.keeps_every_step:  # a table for each lane, so that each curve can be kept together
            blank = job.nothing().answers
            lanes = [[*blank[:at], own, *blank[at + 1 :]] for at, own in enumerate(swept.answers)]
            return None, [job.table(replace(swept, answers=answers)) for answers in lanes]
        if not job.finishes_groups:
            return swept, nothing
        ranks, cut_ranks = self.cuts.ranks_beside(swept.keys)
        is_cut = np.isin(ranks, cut_ranks)
        return job.only(swept, is_cut), [job.table(job.only(swept, ~is_cut))]


def in_order(table: pl.DataFrame, lane: int, at: int) -> pl.DataFrame:
    places = pl.lit(lane, pl.Int64), pl.lit(at, pl.Int64), pl.int_range(pl.len())
    return table.with_columns(**dict(zip(ORDER, places, strict=True)))
