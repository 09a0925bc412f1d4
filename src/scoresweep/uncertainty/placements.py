"""Each row's placement: the share of its group's other class that it is ranked rightly against."""

from dataclasses import replace

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.ordering import order_rows
from scoresweep.engine.pieces import cache_sized_pieces
from scoresweep.engine.runs import Runs
from scoresweep.engine.steps import steps_of
from scoresweep.inputs.column import Column
from scoresweep.inputs.rows import Rows
from scoresweep.kernels.placements import place_keys
from scoresweep.threads import thread_map


def placements(rows: Rows) -> Array:
    """For each row of `rows.block()`. Ties count half; NaN where a group lacks the other class."""
    runs, order = runs_and_order(rows)
    placed = np.empty(len(order))
    placed[order] = placements_at(runs)
    return placed


def runs_and_order(rows: Rows) -> tuple[Runs, Array]:
    """Runs with a key for each row of `rows.block()`, and the row that each key came from."""
    block = replace(rows, amount=None).block()
    # Row numbers ride through the sort in the place of weights.
    arrays = block.target, block.score, np.arange(len(block.target), dtype=np.float64)
    target, score, numbers = (Column("row", values, values.dtype) for values in arrays)
    runs = order_rows(Rows(target, score, numbers, block.groups, direction=rows.direction))
    order = runs.mass[0].astype(np.intp)
    mass = runs.mass[:0] if block.weight is None else block.weight[order][np.newaxis]
    nothing = runs.above[:2]
    return replace(runs, mass=mass, above=nothing, below=nothing, weighted=False), order


def placements_at(runs: Runs) -> Array:
    """For each of `runs.keys`; of a piece, only those within its bounds are set."""
    placed, pieces = np.zeros(len(runs.keys)), cache_sized_pieces(runs, corners_only=True)

    def place(at: int) -> None:
        piece = pieces[at]
        steps = steps_of(piece, corners_only=True)
        place_keys(piece.keys, piece.bounds, steps.keys, steps.counts, steps.offsets, placed)

    thread_map(place, range(len(pieces)), len(runs))
    return placed
