"""A table of any kind, behind one interface."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from scoresweep.aliases import pl
from scoresweep.backends.limits import DEFAULT_MEMORY_LIMIT, Limits
from scoresweep.backends.running import run_in_batches
from scoresweep.backends.sources import as_frame, as_keys, run_in_memory, select_inputs
from scoresweep.query.plan import Plan


@dataclass(frozen=True)
class Table:
    data: Any
    limits: Limits

    def resolve(self, columns: Any, *, whole_vectors: bool = False) -> Any:
        """A column argument as a plan takes it: None, names or expressions, in lists or dicts."""
        return columns

    def run(self, plan: Plan, by: Any) -> Any:
        """The plan's table with the keys first: a Polars frame, or on Spark a Spark frame."""
        keys = as_keys(by)
        frame = as_frame(self.data, [*keys, *plan.sources.values()])
        inputs = select_inputs(frame, keys, plan.sources)
        if isinstance(inputs, pl.LazyFrame):
            return run_in_batches(plan, inputs, self.limits)
        return run_in_memory(plan, inputs)


def open_table(
    data: Any,
    memory_limit: int | str | None = None,
    spill_dir: str | os.PathLike[str] | None = None,
) -> Table:
    limit = DEFAULT_MEMORY_LIMIT if memory_limit is None else memory_limit
    return Table(data, Limits.of(limit, spill_dir))
