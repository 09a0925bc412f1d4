"""Building a result with a row for each step in place: joining pieces would double the time."""

import threading

import numpy as np

from scoresweep.engine.pieces import cache_sized_pieces
from scoresweep.engine.runs import Runs
from scoresweep.engine.steps import steps_of
from scoresweep.engine.summary import Partial, StepSummary
from scoresweep.threads import thread_map


def collect_steps(runs: Runs, summary: StepSummary) -> Partial:
    pieces = cache_sized_pieces(runs, corners_only=False)

    def read(at: int) -> Partial:
        with np.errstate(all="ignore"):
            return summary.read_steps(steps_of(pieces[at], False, summary.needs_squares))

    first = read(0)
    if len(pieces) == 1:
        return first
    # Pages of this upper bound that are never written take no memory.
    room = len(runs.keys) + runs.groups
    columns = {name: np.empty(room, values.dtype) for name, values in first.items()}
    # A piece that is read ahead of its turn is left to the thread that reads the one before it.
    early: dict[int, Partial] = {}
    starts, placing = [0], threading.Lock()
    if runs.groups == 1:
        del columns["group"]

    def place_next() -> tuple[slice, Partial] | None:
        with placing:
            if (partial := early.pop(len(starts) - 1, None)) is None:
                return None
            starts.append(starts[-1] + len(partial["group"]))
            return slice(*starts[-2:]), partial

    def write(at: int) -> None:
        early[at] = read(at) if at else first
        for rows, partial in iter(place_next, None):
            for name, column in columns.items():
                column[rows] = partial[name]

    thread_map(write, range(len(pieces)), len(runs.keys))
    size = starts[-1]
    used = {name: c[:size] if 2 * size > room else c[:size].copy() for name, c in columns.items()}
    return {"group": np.broadcast_to(np.int64(runs.first_group), size), **used}
