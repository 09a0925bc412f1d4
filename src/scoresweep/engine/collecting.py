"""Building a result with a row for each step in place: joining pieces would double the time."""

from concurrent.futures import Future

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
    # Threads take the pieces in order, and each tells the next where its rows start.
    starts: list[Future[int]] = [Future() for _ in range(len(pieces) + 1)]
    starts[0].set_result(0)
    if runs.groups == 1:
        del columns["group"]

    def write(at: int) -> None:
        try:
            partial = read(at) if at else first
            rows = slice(start := starts[at].result(), start + len(partial["group"]))
        except BaseException as error:
            starts[at + 1].set_exception(error)
            raise
        starts[at + 1].set_result(rows.stop)
        for name, column in columns.items():
            column[rows] = partial[name]

    thread_map(write, range(len(pieces)), len(runs.keys))
    size = starts[-1].result()
    used = {name: c[:size] if 2 * size > room else c[:size].copy() for name, c in columns.items()}
    return {"group": np.broadcast_to(np.int64(runs.first_group), size), **used}
