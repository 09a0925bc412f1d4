"""The three tasks that give rows their placements, ahead of a paired test."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from scoresweep.aliases import pl
from scoresweep.backends.job import Batch
from scoresweep.backends.parts import Part
from scoresweep.backends.placing import Kept, Reply, keep, replies_to
from scoresweep.backends.spark.shuffle import Addressed
from scoresweep.backends.spark.tasks import READ_TWICE, Message, Tasks, reading_of
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit

# Ranges have the addresses from 0 up, and batches those below.
_BATCHES_OF_A_PARTITION = 2**31 - 1
Received = Iterable[tuple[int, list[Any]]]


class PlacementRequest(NamedTuple):
    piece: Part
    batch: int  # the address for the reply
    reading: int  # of that batch


class PlacementReply(NamedTuple):
    at: int  # the range
    reply: Reply
    reading: int  # of the batch that asked
    whole_reading: int


@dataclass(frozen=True)
class Placing:
    tasks: Tasks

    def ask(self, partition: int, chunks: Iterable[pl.DataFrame]) -> Iterator[Addressed]:
        """Each batch sends its pieces to the ranges, and its rows to itself."""
        (last, audit), cuts = Message.of_partition(partition), self.tasks.placing_cuts
        assert cuts is not None
        with last.catching():
            for count, batch in enumerate(self.tasks.batches(chunks, last)):
                address, reading = ~(partition * _BATCHES_OF_A_PARTITION + count), reading_of(batch)
                part, kept = keep(self.tasks.job, batch, audit)
                yield from enumerate(
                    PlacementRequest(own.own_copy(), address, reading) for own in part.cut(cuts)
                )
                yield address, kept
        yield from last.to_every_range(cuts)

    def reply(self, received: Received) -> Iterator[Addressed]:
        for address, messages in received:
            if address < 0:
                yield from ((address, kept) for kept in messages)
                continue
            asks = [message for message in messages if isinstance(message, PlacementRequest)]
            report = Message.joined(
                [message for message in messages if isinstance(message, Message)]
            )
            yield address, report
            replies = replies_to([ask.piece for ask in asks]) if asks else []
            for ask, reply in zip(asks, replies, strict=True):
                yield ask.batch, PlacementReply(address, reply, ask.reading, report.reading)

    def split(self, received: Received) -> Iterator[Addressed]:
        """As `Tasks.split`, on the batches with their placements."""
        last, cuts = Message(), self.tasks.placing_cuts
        assert cuts is not None

        def batches() -> Iterator[Batch]:
            for address, messages in received:
                if address >= 0:
                    last.audits += messages[0].audits
                    last.errors += messages[0].errors
                    continue
                kept = [message for message in messages if isinstance(message, Kept)]
                answers = sorted(
                    message for message in messages if isinstance(message, PlacementReply)
                )
                readings = [reading_of(own.rows) for own in kept]
                if [answer.reading for answer in answers] != readings * cuts.ranges:
                    raise InputError(READ_TWICE)
                last.reading += readings[0]
                last.earlier |= {answer.whole_reading for answer in answers}
                yield kept[0].placed([answer.reply for answer in answers])

        # The first reading has audited these rows.
        return self.tasks.pieces(batches(), Audit(in_batches=True), last)
