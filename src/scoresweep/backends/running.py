"""Reading a LazyFrame in slabs, and numbering its groups across them."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.backends.lanes import StreamedLane
from scoresweep.backends.limits import Limits
from scoresweep.backends.progress import Progress
from scoresweep.backends.sources import run_in_memory, split_keys
from scoresweep.backends.spill import Spill
from scoresweep.engine.ranges import in_rank_order
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.groups import number_groups, with_keys
from scoresweep.query.plan import Plan


def run_in_batches(plan: Plan, inputs: pl.LazyFrame, limits: Limits) -> pl.DataFrame:
    with ExitStack() as stack:
        progress = stack.enter_context(closing(Progress()))
        source = stack.enter_context(closing(_Source(inputs, progress)))
        source.hold(1)
        row_bytes = source.row_bytes()
        if not source.hold(limits.rows_in_memory(row_bytes) + 1):
            return run_in_memory(plan, source.take(source.rows))

        slab_rows = limits.slab_rows(row_bytes)
        slabs = stack.enter_context(closing(Spill(limits.spill_dir)))
        lanes = [
            StreamedLane(lane.summaries, slab_rows, slabs, len(plan.lanes)) for lane in plan.lanes
        ]
        keys = _read_slabs(plan, source, slab_rows, lanes)
        keys, (places, _) = number_groups(keys)
        numbers = np.zeros(1, np.int64) if places is None else places.astype(np.int64)
        outcomes = []
        for lane in lanes:
            with closing(Spill(limits.spill_dir)) as pieces:
                outcomes.append(lane.finish(numbers, pieces, progress))
        return with_keys(keys, plan.finish(outcomes))


def _read_slabs(
    plan: Plan, source: _Source, slab_rows: int, lanes: list[StreamedLane]
) -> pl.DataFrame:
    """Feed the lanes, and return the keys of the groups in the order that they were numbered."""
    audit, known = Audit(in_batches=True), split_keys(source.take(0))
    while source.hold(slab_rows) or source.rows:
        slab = source.take(slab_rows)
        keys, groups = number_groups(split_keys(slab))
        known, numbers = _number_new_groups(known, keys)
        # Each slab revisits every known group, so slabs grow with them, as the result does.
        slab_rows = max(slab_rows, 2 * known.height)
        groups, order = in_rank_order(groups, numbers)
        for lane, rows in zip(lanes, plan.read(slab, groups, audit), strict=True):
            if not audit.missing:  # once there will be an error, only its count is still wanted
                lane.add(rows, numbers[order])
    audit.check_missing()
    return known


def _number_new_groups(known: pl.DataFrame, keys: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
    codes, size = number_groups(pl.concat([known, keys]))[1]
    if codes is None:
        return known, np.zeros(1, np.int64)
    number_of_code = np.full(size, -1)
    number_of_code[codes[: known.height]] = np.arange(known.height)
    numbers = number_of_code[codes[known.height :]]
    new = (numbers < 0).nonzero()[0]
    numbers[new] = known.height + np.arange(len(new))
    # Text in Polars is a view that would keep its whole batch alive; a round trip copies it.
    copied = pickle.loads(pickle.dumps(keys[new]))
    return pl.concat([known, copied], rechunk=True), numbers


class _Source:
    """The one place that uses Polars' `collect_batches`, which is marked unstable."""

    def __init__(self, inputs: pl.LazyFrame, progress: Progress) -> None:
        self._empty, self._progress = pl.DataFrame(schema=inputs.collect_schema()), progress
        self._batches: Iterator[pl.DataFrame] = iter(inputs.collect_batches())
        self._held: deque[pl.DataFrame] = deque()
        self.rows = self._read = 0

    def hold(self, rows: int) -> bool:
        """Read until this many rows are held; False if the source ends first."""
        while self.rows < rows:
            batch = next(self._batches, None)
            if batch is None:
                self.close()
                return False
            self._held.append(batch)
            self.rows += batch.height
            self._read += batch.height
            self._progress.show(f"reading, {self._read:,} rows")
        return True

    def row_bytes(self) -> float:
        """Text takes 16 bytes a row more than Polars' estimate."""
        text = 16 * sum(dtype == pl.String for dtype in self._empty.dtypes)
        return text + sum(batch.estimated_size() for batch in self._held) / max(self.rows, 1)

    def take(self, rows: int) -> pl.DataFrame:
        taken = []
        while self._held and rows > 0:
            batch = self._held.popleft()
            if batch.height > rows:
                self._held.appendleft(batch.slice(rows))
            taken.append(batch.head(rows))
            rows, self.rows = rows - taken[-1].height, self.rows - taken[-1].height
        return pl.concat(taken, rechunk=False) if taken else self._empty

    def close(self) -> None:
        """Dropping the iterator ends the query."""
        self._batches = iter(())
