"""What executors make of rows and send each other. Nothing here needs a Spark session."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.backends.sources import split_keys
from scoresweep.engine.answering import answer_runs, answer_unordered, divide
from scoresweep.engine.ordering import order_rows
from scoresweep.engine.ranges import Cuts, cut_slab, in_rank_order
from scoresweep.engine.runs import Runs, unite
from scoresweep.engine.summary import (
    Answers,
    Dropped,
    Partial,
    Summary,
    combine_answers,
    renumber,
    take,
)
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.groups import number_groups, with_keys
from scoresweep.query.plan import Outcome, Plan

RANK = "__scoresweep_rank"


class Shard(NamedTuple):
    """What is known of some groups: each lane's answers so far, and its runs still to be swept."""

    keys: pl.DataFrame | None  # None where there are no groups
    ranks: Array
    # By the summary's place in its lane: one that holds a user's function equals no copy of itself.
    answers: list[dict[int, Partial]]
    runs: list[Runs | None]


@dataclass
class Job:
    plan: Plan
    empty: pl.DataFrame  # the inputs' schema: keys, fields and, if there are keys, `RANK`
    cuts: list[Cuts] = field(default_factory=list)  # for each lane

    @property
    def grouped(self) -> bool:
        return RANK in self.empty.columns

    @property
    def orders_rows(self) -> bool:
        return any(divide(lane.summaries)[1] for lane in self.plan.lanes)

    @property
    def keeps_every_step(self) -> bool:
        """Whole curves need no merging, and would not fit the driver."""
        return any(
            s.keeps_every_step for lane in self.plan.lanes for s in divide(lane.summaries)[1]
        )

    def split(self, slab: pl.DataFrame, audit: Audit) -> list[Shard]:
        """A shard of this slab for each range."""
        if slab.schema != self.empty.schema:  # executors get timestamps in the session's zone
            slab = slab.cast(self.empty.schema)
        keys, groups = number_groups(split_keys(slab.drop(RANK, strict=False)))
        ranks = np.zeros(groups.size, np.int64)
        if self.grouped:
            ranks[groups.codes] = slab.get_column(RANK).to_numpy()
        groups, order = in_rank_order(groups, ranks)
        ranks, cut_ranks = ranks[order], self.cuts[0].ranks
        starts = [0, *ranks.searchsorted(cut_ranks).tolist()]
        stops = [*ranks.searchsorted(cut_ranks, "right").tolist(), len(ranks)]
        # A cut group lies in several ranges, and only the first may count its unordered answers.
        owned = starts if self.keeps_every_step else [0, *stops[:-1]]
        shards = [
            Shard(keys[order[start:stop]] if self.grouped else None, ranks[start:stop], [], [])
            for start, stop in zip(starts, stops, strict=True)
        ]
        for at, rows in enumerate(self.plan.read(slab, groups, audit)):
            from_rows, from_steps = divide(self.plan.lanes[at].summaries)
            answers = self._packed(at, answer_unordered(rows, from_rows))
            pieces = cut_slab(order_rows(rows), ranks, self.cuts[at]) if from_steps else None
            for shard, start, first, stop in zip(shards, starts, owned, stops, strict=True):
                shard.answers.append(
                    {s: _groups_in(p, first, stop, start) for s, p in answers.items()}
                )
                piece = None if pieces is None else next(pieces)
                shard.runs.append(
                    None if piece is None else replace(piece, first_group=piece.first_group - start)
                )
        return shards

    def join(self, shards: list[Shard]) -> Shard:
        """Sweep and merge shards of one range, or merge swept ranges that come in order."""
        keys, size, codes = None, 1, np.zeros(len(shards), np.int64)
        if self.grouped:
            keys, groups = number_groups(pl.concat([s.keys for s in shards if s.keys is not None]))
            assert groups.codes is not None
            size, codes = groups.size, groups.codes.astype(np.int64)
        numbers = np.split(codes, np.cumsum([len(shard.ranks) for shard in shards[:-1]], dtype=int))
        ranks = np.zeros(size, np.int64)
        ranks[codes] = np.concatenate([shard.ranks for shard in shards])
        joined = Shard(keys, ranks, [], [])
        for at, lane in enumerate(self.plan.lanes):
            answers = combine_answers(
                renumber(self._unpacked(at, shard.answers[at]), own)
                for shard, own in zip(shards, numbers, strict=True)
            )
            if pieces := [
                (r, own)
                for s, own in zip(shards, numbers, strict=True)
                if (r := s.runs[at]) is not None
            ]:
                places = [own[runs.first_group :][: runs.groups] for runs, own in pieces]
                united = unite([runs for runs, _ in pieces], places, size)
                answers |= answer_runs(united, divide(lane.summaries)[1])
            joined.answers.append(self._packed(at, answers))
            joined.runs.append(None)
        return joined

    def only(self, shard: Shard, kept: Array) -> Shard:
        """The groups of a swept shard where `kept` is true."""
        numbers = np.where(kept, kept.cumsum() - 1, -1)
        answers = [
            self._packed(at, renumber(self._unpacked(at, lane), numbers))
            for at, lane in enumerate(shard.answers)
        ]
        keys = None if shard.keys is None else shard.keys.filter(pl.Series(kept))
        return Shard(keys, shard.ranks[kept], answers, shard.runs)

    def table(self, shard: Shard) -> pl.DataFrame:
        keys, groups = number_groups(split_keys(self.empty.drop(RANK, strict=False)))
        outcomes = [
            Outcome.of(rows, self._unpacked(at, shard.answers[at]), len(shard.ranks))
            for at, rows in enumerate(self.plan.read(self.empty, groups, Audit()))
        ]
        return with_keys(keys if shard.keys is None else shard.keys, self.plan.finish(outcomes))

    def no_rows(self) -> Shard:
        """The swept shard of an empty input."""
        return self.join(self.split(self.empty, Audit())[:1])

    def _summaries(self, lane: int) -> list[Summary]:
        return [Dropped(), *self.plan.lanes[lane].summaries]

    def _packed(self, lane: int, answers: Answers) -> dict[int, Partial]:
        return {self._summaries(lane).index(summary): found for summary, found in answers.items()}

    def _unpacked(self, lane: int, answers: dict[int, Partial]) -> Answers:
        return {self._summaries(lane)[place]: found for place, found in answers.items()}


def _groups_in(partial: Partial, first: int, stop: int, origin: int) -> Partial:
    found = take(partial, slice(*partial["group"].searchsorted([first, stop])))
    return {**found, "group": found["group"] - origin}
