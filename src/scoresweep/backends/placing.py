"""Each row's placement in its whole group, for the paired test, from one reading of the rows.

A batch is kept, and sends its pieces to their ranges. A range replies to each piece with the
placement of each of its distinct keys, and the batch then looks its rows up.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.backends.job import Batch, Job, lane_runs
from scoresweep.backends.parts import Part, common_numbers
from scoresweep.engine.gaps import gaps_among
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
        starts = np.ones(len(order) + 1, bool)
        starts[1:-1] = runs.keys[1:] != runs.keys[:-1]
        starts[runs.bounds] = True
        kept.entries.append(np.empty(len(order), np.min_scalar_type(len(order))))
        kept.entries[-1][order] = starts[:-1].cumsum() - 1
        part.answers.append({})
        part.runs.append(runs.without_ties())
    return part, kept


def replies_to(pieces: Sequence[Part]) -> list[Reply]:
    """To each of the pieces of one range."""
    keys, numbers = common_numbers([piece.keys for piece in pieces])
    replies: list[Reply] = [[] for _ in pieces]
    for model in range(len(pieces[0].runs)):
        parts, places = lane_runs(pieces, numbers, model)
        whole = unite(parts, places, keys.height if keys.width else 1)
        placed = placements_at(whole)
        for reply, runs, own in zip(replies, parts, places, strict=True):
            for side in (0, 1):
                edges, gaps = gaps_among(runs, side, own, whole, side)
                groups = own[runs.bounds[side].searchsorted(edges[:-1], "right") - 1]
                reply.append(placed[whole.bounds[side, 0] + (gaps - groups) // 2])
    return replies
