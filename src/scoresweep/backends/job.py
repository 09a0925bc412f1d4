"""Running a plan over more rows than fit together: the steps that disk and Spark share.

Batches are read into parts, parts are cut into a piece for each range, each range is swept, and the
swept ranges give the table. A back end brings the batches, and carries the pieces to their ranges.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.backends.keybook import ENTRY, KeyBook
from scoresweep.backends.limits import Limits
from scoresweep.backends.parts import Part, common_numbers, detached
from scoresweep.backends.sources import run_in_memory, split_keys
from scoresweep.engine.answering import answer_parts, answer_unordered, divide, runs_of
from scoresweep.engine.runs import Runs
from scoresweep.engine.summary import (
    Answers,
    Dropped,
    Partial,
    StepSummary,
    Summary,
    combine_answers,
    renumber,
)
from scoresweep.engine.uniting import unite
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.groups import number_groups, with_keys
from scoresweep.inputs.rows import Groups
from scoresweep.query.plan import Plan
from scoresweep.query.question import Findings

# Bytes of work beside the input. For a row that is sorted: its key, weight and the space to move
# them. For a row that may be a group of its own: numbering it. For each lane's sorted copy.
_SORT_BYTES, _GROUP_BYTES, _LANE_BYTES = 48, 32, 16
_PLACE_BYTES = 32  # for each model whose rows are placed
_MOST_HELD_PARTS = 64


class Batch(NamedTuple):
    rows: pl.DataFrame
    placements: list[Array] | None = None  # for a plan that places its rows


@dataclass(frozen=True)
class Job:
    plan: Plan
    empty: pl.DataFrame  # a batch with no rows: the keys, then the plan's sources
    limits: Limits
    key_names: Sequence[str] = ()  # as the user knows them, where a batch has others
    book: KeyBook | None = None  # for batches that hold its entries in place of their keys

    @property
    def grouped(self) -> bool:
        return self.empty.width > len(self.plan.sources)

    @property
    def step_summaries(self) -> list[StepSummary]:
        return [summary for lane in self.plan.lanes for summary in divide(lane.summaries)[1]]

    @property
    def keeps_every_step(self) -> bool:
        """Whole curves need no merging, and would not fit Spark's driver."""
        return any(summary.keeps_every_step for summary in self.step_summaries)

    @property
    def work_bytes(self) -> float:
        """For each row of a batch."""
        sorted_rows = _SORT_BYTES * self.plan.copies + _LANE_BYTES * (len(self.plan.lanes) - 1)
        return sorted_rows + _GROUP_BYTES * self.grouped + _PLACE_BYTES * self.plan.places

    @property
    def numbered_work_bytes(self) -> float:
        """For each row whose keys are in the book, and which only needs its group's code."""
        return self.work_bytes - _GROUP_BYTES + 4

    @property
    def finishes_groups(self) -> bool:
        """Whether a range can lay out the rows of the groups that lie wholly in it."""
        summaries = (summary for lane in self.plan.lanes for summary in lane.summaries)
        return self.grouped and not any(summary.spans_groups for summary in summaries)

    @property
    def cuts_across_groups(self) -> bool:
        """Whether each range holds some scores of every group, and not some of the groups."""
        return False

    def outgoing(self, part: Part) -> Iterator[Part]:
        """What is cut and sent to the ranges for this part."""
        yield part

    def run_whole(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The table for a batch that is the whole input."""
        if ENTRY not in batch.columns:
            return run_in_memory(self.plan, batch)
        keys, groups = self._number(batch)
        return with_keys(keys, self.plan.run(batch, groups))

    def start(self, rows: pl.DataFrame) -> tuple[Part, Groups]:
        """A batch's part, as yet with no lanes, and its groups."""
        keys, groups = self._number(rows)
        return Part(detached(keys), [], []), self._groups(groups.codes, keys)

    def _number(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, Groups]:
        if self.book is not None and ENTRY in rows.columns:
            return self.book.groups(rows)
        return number_groups(split_keys(rows))

    def _groups(self, codes: Array | None, keys: pl.DataFrame) -> Groups:
        return Groups(codes, keys.height, self._named(keys)) if self.grouped else Groups()

    def _named(self, keys: pl.DataFrame) -> pl.DataFrame:
        return keys.rename(
            dict(zip(self.empty.columns, self.key_names, strict=False)), strict=False
        )

    def read(self, batch: Batch, audit: Audit) -> Part:
        part, groups = self.start(batch.rows)
        for at, rows in enumerate(self.plan.read(batch.rows, groups, audit, batch.placements)):
            from_rows, from_steps = divide(self.plan.lanes[at].summaries)
            part.answers.append(self._by_place(at, answer_unordered(rows, from_rows)))
            # Once there will be an error, only its count is still wanted.
            wanted = from_steps and not audit.missing
            part.runs.append(runs_of(rows).without_ties() if wanted else None)
        return part

    def read_counted(self, rows: pl.DataFrame, copies: Array) -> Part:
        """The part of rows that each stand for so many copies, whatever the plan.

        Uniting a part with itself doubles it, so the copies are added a binary digit at a time.
        """
        audit = Audit(in_batches=True)
        part = self.read(Batch(self.empty), audit)
        for digit in reversed(range(int(copies.max(initial=0)).bit_length())):
            added = self.read(Batch(rows.filter(copies >> digit & 1 == 1)), audit)
            audit.check_missing()
            part = self.unite([part, part, added])
        return part

    def unite(self, parts: Sequence[Part]) -> Part:
        """One part in the place of several uncut ones."""
        return self._merge(parts, sweep=False)

    def sweep(self, parts: Sequence[Part]) -> Part:
        """The answers from all the pieces of a range, or from swept ranges that come in order."""
        return self._merge(parts, sweep=True)

    def merge_swept(self, ranges: Iterable[Part]) -> Part:
        """As `sweep`, but as they come, so that what merging drops does not pile up.

        They wait until they are half as large as what has been merged, which keeps the work linear.
        """
        held: list[Part] = []
        free = math.inf if self.keeps_every_step else self.limits.room_for_parts
        for swept in ranges:
            held.append(swept)
            if (free := free - swept.nbytes) < 0:
                held = [self.sweep(held)]
                free = max(self.limits.room_for_parts, held[0].nbytes / 2)
        return held[0] if len(held) == 1 else self.sweep(held)

    def _merge(self, parts: Sequence[Part], sweep: bool) -> Part:
        keys, numbers = common_numbers([part.keys for part in parts])
        merged = Part(keys if sweep else detached(keys), [], [])
        for at, lane in enumerate(self.plan.lanes):
            answers = combine_answers(
                self._by_summary(at, part.answers_as(at, own))
                for part, own in zip(parts, numbers, strict=True)
            )
            runs, (pieces, places) = None, lane_runs(parts, numbers, at)
            if pieces and sweep:
                summaries = lane.summaries_for(self._named(keys), pieces[0].score_type)
                answers |= answer_parts(pieces, places, merged.groups, divide(summaries)[1])
            elif pieces:
                runs = unite(pieces, places, merged.groups).without_ties()
            merged.answers.append(self._by_place(at, answers))
            merged.runs.append(runs)
        return merged

    def only(self, swept: Part, kept: Array) -> Part:
        """The groups where `kept` is true."""
        numbers = np.where(kept, kept.cumsum() - 1, -1)
        answers = [
            self._by_place(at, renumber(self._by_summary(at, lane), numbers))
            for at, lane in enumerate(swept.answers)
        ]
        return Part(swept.keys.filter(pl.Series(kept)), answers, swept.runs)

    def nothing(self) -> Part:
        """The swept part of no rows. Making it checks the columns' types."""
        return self.sweep([self.read(Batch(self.empty), Audit())])

    def table(self, swept: Part) -> pl.DataFrame:
        lanes = self.plan.read(self.empty, self._groups(np.zeros(0, np.int32), swept.keys), Audit())
        of_lanes = [
            Findings.about(rows, lane.view, self._by_summary(at, swept.answers[at]), swept.groups)
            for at, (rows, lane) in enumerate(zip(lanes, self.plan.lanes, strict=True))
        ]
        return with_keys(swept.keys, self.plan.finish(of_lanes))

    def shown_keys(self, swept: Part) -> pl.DataFrame:
        """Those that lead the table."""
        return swept.keys

    def _summaries(self, lane: int) -> list[Summary]:
        return [Dropped(), *self.plan.lanes[lane].summaries]

    def _by_place(self, lane: int, answers: Answers) -> dict[int, Partial]:
        return {self._summaries(lane).index(summary): found for summary, found in answers.items()}

    def _by_summary(self, lane: int, answers: dict[int, Partial]) -> Answers:
        return {self._summaries(lane)[place]: found for place, found in answers.items()}


def lane_runs(
    parts: Sequence[Part], numbers: Sequence[Array], lane: int
) -> tuple[list[Runs], list[Array]]:
    """The parts' runs in one lane, and the number of each of their groups."""
    found = [(part.runs[lane], own) for part, own in zip(parts, numbers, strict=True)]
    pairs = [(runs, own) for runs, own in found if runs is not None]
    return [runs for runs, _ in pairs], [own[r.first_group :][: r.groups] for r, own in pairs]


@dataclass
class PartBuffer:
    """Keeps parts and unites them while they stay small, as with tied scores or no ordering."""

    job: Job
    audit: Audit
    held: list[Part] = field(default_factory=list)

    def add(self, batch: Batch) -> Part | None:
        """Read a batch, and return a part if one must now be sent on."""
        part, room = self.job.read(batch, self.audit), self.job.limits.room_for_parts
        if self.audit.missing:
            return None
        if 2 * len(part) > batch.rows.height or part.nbytes > room / 2:
            return part
        self.held.append(part)
        if len(self.held) > _MOST_HELD_PARTS or sum(own.nbytes for own in self.held) > room:
            self.held = [self.job.unite(self.held)]
            if self.held[0].nbytes > room / 2:
                return self.held.pop()
        return None

    def parts(self, batches: Iterator[Batch]) -> Iterator[Part]:
        """Those that cannot be kept. The others are left in `held`."""
        return (part for part in map(self.add, batches) if part is not None)
