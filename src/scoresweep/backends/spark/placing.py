"""The three tasks that give rows their placements, ahead of a paired test."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from scoresweep.aliases import pl
from scoresweep.backends.job import Batch
from scoresweep.backends.parts import Part
from scoresweep.backends.placing import Kept, Reply, keep, replies_to
from scoresweep.backends.spark.mail import Letter
from scoresweep.backends.spark.tasks import READ_TWICE, Note, Tasks, reading_of
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit

# Ranges have the addresses from 0 up, and batches those below.
_BATCHES_OF_A_PARTITION = 2**31 - 1
Mail = Iterable[tuple[int, list[Any]]]


class Ask(NamedTuple):
    piece: Part
    batch: int  # the address for the reply
    reading: int  # of that batch


class Answer(NamedTuple):
    at: int  # the range
    reply: Reply
    reading: int  # of the batch that asked
    whole_reading: int


@dataclass(frozen=True)
class Placing:
    tasks: Tasks

    def ask(self, partition: int, chunks: Iterable[pl.DataFrame]) -> Iterator[Letter]:
        """Each batch posts its pieces to the ranges, and its rows to itself."""
        (last, audit), cuts = Note.of_partition(partition), self.tasks.placing_cuts
        assert cuts is not None
        with last.catching():
            for count, batch in enumerate(self.tasks.batches(chunks, last)):
                address, reading = ~(partition * _BATCHES_OF_A_PARTITION + count), reading_of(batch)
                part, kept = keep(self.tasks.job, batch, audit)
                yield from enumerate(
                    Ask(own.own_copy(), address, reading) for own in part.cut(cuts)
                )
                yield address, kept
        yield from last.to_every_range(cuts)

    def reply(self, mail: Mail) -> Iterator[Letter]:
        for address, notes in mail:
            if address < 0:
                yield from ((address, kept) for kept in notes)
                continue
            asks = [note for note in notes if isinstance(note, Ask)]
            report = Note.joined([note for note in notes if isinstance(note, Note)])
            yield address, report
            replies = replies_to([ask.piece for ask in asks]) if asks else []
            for ask, reply in zip(asks, replies, strict=True):
                yield ask.batch, Answer(address, reply, ask.reading, report.reading)

    def split(self, mail: Mail) -> Iterator[Letter]:
        """As `Tasks.split`, on the batches with their placements."""
        last, cuts = Note(), self.tasks.placing_cuts
        assert cuts is not None

        def batches() -> Iterator[Batch]:
            for address, notes in mail:
                if address >= 0:
                    last.audits += notes[0].audits
                    last.errors += notes[0].errors
                    continue
                kept = [note for note in notes if isinstance(note, Kept)]
                answers = sorted(note for note in notes if isinstance(note, Answer))
                readings = [reading_of(own.rows) for own in kept]
                if [answer.reading for answer in answers] != readings * cuts.ranges:
                    raise InputError(READ_TWICE)
                last.reading += readings[0]
                last.earlier |= {answer.whole_reading for answer in answers}
                yield kept[0].placed([answer.reply for answer in answers])

        # The first reading has audited these rows.
        return self.tasks.pieces(batches(), Audit(in_batches=True), last)
