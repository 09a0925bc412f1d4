"""A table of any kind, behind one interface."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import pl
from scoresweep.backends.limits import Limits
from scoresweep.backends.running import run_in_batches
from scoresweep.backends.sources import as_frame, as_keys, run_in_memory, select_inputs
from scoresweep.query.plan import Plan


class Mean(NamedTuple):
    """Of a column's values that are not null; NaN if there are none."""

    value: float
    count: int  # type: ignore[assignment]
    nulls: int


@dataclass(frozen=True)
class Table:
    """Rows that this process reads. Spark's table overrides each method."""

    data: Any
    limits: Limits

    def resolve(self, columns: Any, *, whole_vectors: bool = False) -> Any:
        """A column argument as a plan takes it: None, names or expressions, in lists or dicts.

        A selector, or an expression of several columns, stands for the list of them.
        """
        if isinstance(columns, list | tuple):
            found = map(self.resolve, columns)
            return [one for item in found for one in (item if isinstance(item, list) else [item])]
        if not (isinstance(columns, pl.Expr) and columns.meta.has_multiple_outputs()):
            return columns
        names = as_frame(self.data).lazy().select(columns).collect_schema().names()
        if columns.meta.is_column_selection():
            return names
        return [pl.struct(columns).struct[at].alias(name) for at, name in enumerate(names)]

    def run(self, plan: Plan, by: Any) -> Any:
        """The plan's table with the keys first: a Polars frame, or on Spark a Spark frame."""
        keys = as_keys(by)
        frame = as_frame(self.data, [*keys, *plan.sources.values()])
        inputs = select_inputs(frame, keys, plan.sources)
        if isinstance(inputs, pl.LazyFrame):
            return run_in_batches(plan, inputs, self.limits)
        return run_in_memory(plan, inputs)

    def collect(self, result: Any) -> pl.DataFrame:
        """A small result of `run` as a Polars frame."""
        return result  # type: ignore[no-any-return]

    def mean(self, result: Any, column: str, weight: str | None = None) -> Mean:
        """The mean of a column of a result of `run`, however long that is."""
        defined = result.drop_nulls(column)
        weights = None if weight is None else defined[weight].to_numpy()
        value = (
            np.average(defined[column].to_numpy(), weights=weights) if len(defined) else math.nan
        )
        return Mean(float(value), len(defined), len(result) - len(defined))
