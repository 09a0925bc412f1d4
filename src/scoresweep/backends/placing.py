"""Each row's placement in its whole group, for the paired test, from one reading of the rows.

A batch is kept, and sends its pieces to their ranges. A range replies to each piece with the
placement of each of its distinct keys, and the batch then looks its rows up.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.backends.job import Batch, Job, lane_runs
from scoresweep.backends.parts import Part, common_numbers
from scoresweep.engine.runs import Runs
from scoresweep.engine.segments import offsets_of
from scoresweep.engine.uniting import unite
from scoresweep.inputs.audit import Audit
from scoresweep.uncertainty.placements import placements_at, runs_and_order

Reply: TypeAlias = list[Array]  # for each model, the negatives' placements and then the positives'


class Kept(NamedTuple):
    rows: pl.DataFrame
    entries: list[Array]  # for each model: each row's place among the batch's distinct keys

    def placed(self, replies: Sequence[Reply]) -> Batch:
        """From the reply of each range in turn."""
        placements = [
            np.concatenate([reply[2 * at + side] for side in (0, 1) for reply in replies])[entries]
            for at, entries in enumerate(self.entries)
        ]
        return Batch(self.rows, placements)


def keep(job: Job, batch: pl.DataFrame, audit: Audit) -> tuple[Part, Kept]:
    (part, groups), kept = job.start(batch), Kept(batch, [])
    for rows in job.plan.to_place(batch, groups, audit):
        runs, order = runs_and_order(rows)
        kept.entries.append(np.empty(len(order), np.min_scalar_type(len(order))))
        kept.entries[-1][order] = _is_distinct(runs).cumsum() - 1
        part.answers.append({})
        part.runs.append(runs.without_ties())
    return part, kept


def _is_distinct(runs: Runs) -> Array:
    """True for the first of each class's tied keys in each group."""
    starts = np.ones(len(runs.keys) + 1, bool)
    starts[1:-1] = runs.keys[1:] != runs.keys[:-1]
    starts[runs.bounds] = True
    return starts[:-1]


def replies_to(pieces: Sequence[Part]) -> list[Reply]:
    """To each of the pieces of one range, whose arrays are their own."""
    keys, numbers = common_numbers([piece.keys for piece in pieces])
    replies: list[Reply] = [[] for _ in pieces]
    for model in range(len(pieces[0].runs)):
        parts, places = lane_runs(pieces, numbers, model)
        placed = _placements_in_union(parts, places, keys.height if keys.width else 1)
        for reply, runs, own in zip(replies, parts, placed, strict=True):
            distinct, middle = _is_distinct(runs), runs.bounds[0, -1]
            reply += own[:middle][distinct[:middle]], own[middle:][distinct[middle:]]
    return replies


def _placements_in_union(
    parts: Sequence[Runs], places: Sequence[Array], groups: int
) -> list[Array]:
    """For each key of each part. Looking parts up one by one would pass the union once for each."""
    ends = offsets_of(np.array([len(runs.keys) for runs in parts]))

    def numbered(runs: Runs, start: int, stop: int) -> Runs:
        """The keys' numbers ride through the sort in the place of their mass."""
        mass, nothing = np.arange(start, stop, dtype=float)[np.newaxis], runs.above[:2]
        plain = replace(runs, weighted=False, has_amounts=False)
        return replace(plain, mass=mass, above=nothing, below=nothing)

    order = unite([*map(numbered, parts, ends, ends[1:])], places, groups).mass[0].astype(np.intp)
    placed = np.empty(ends[-1])
    placed[order] = placements_at(unite(parts, places, groups))
    return np.split(placed, ends[1:-1])
