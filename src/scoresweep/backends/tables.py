"""A table of any kind, behind one interface."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import IntoColumn, IntoColumns, IntoExpr, pl
from scoresweep.backends.disk import run_in_batches
from scoresweep.backends.flagging import flag_rows
from scoresweep.backends.kinds import kind_of
from scoresweep.backends.limits import Limits
from scoresweep.backends.rewriting import Sample, sample_rows
from scoresweep.backends.sources import (
    as_frame,
    as_keys,
    check_columns,
    column_names,
    names_in,
    resolve,
    run_in_memory,
    select_inputs,
)
from scoresweep.backends.streams import freeing_connection, stored
from scoresweep.backends.unions import job_of
from scoresweep.errors import InputError
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.options import check_choice
from scoresweep.policy import Policy
from scoresweep.policy.band import Band
from scoresweep.query.counts import PlanOnCounts
from scoresweep.query.plan import Plan, RowOptions, column_name
from scoresweep.rules import Recorded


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
    # If it is read as a counts table, its names for the score and the sums.
    counts: Mapping[str, str] = field(default_factory=dict)

    def resolve(self, columns: object, *, whole_vectors: bool = False) -> Any:
        """A column argument as a plan takes it: None, names or expressions, in lists or dicts.

        A selector, or an expression of several columns, stands for the list of them.
        """
        if isinstance(columns, list | tuple):
            found = map(self.resolve, columns)
            return [one for item in found for one in (item if isinstance(item, list) else [item])]
        if not (isinstance(columns, pl.Expr) and columns.meta.has_multiple_outputs()):
            return columns
        require_polars_threads()
        try:
            names = as_frame(self.data).lazy().select(columns).collect_schema().names()
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{columns} does not fit the data: {error}") from None
        if columns.meta.is_column_selection():
            return names
        return [pl.struct(columns).struct[at].alias(name) for at, name in enumerate(names)]

    def resolve_options(self, options: RowOptions) -> RowOptions:
        named = {role: self.resolve(one) for role, one in options.columns().items()}
        return options._replace(**named)

    def keys(self, by: IntoColumns | None) -> list[Any]:
        """The group keys as a plan takes them, from None, one or a list."""
        return as_keys(by)

    def key_names(self, by: IntoColumns | None) -> list[str]:
        return [column_name(key, "group key") for key in self.resolve(self.keys(by))]

    def distinct(self, name: str) -> list[object]:
        """A few of a column's distinct values."""
        require_polars_threads()
        values = as_frame(self.data, [name]).lazy().select(name).unique().head(4)
        return values.collect(engine="streaming").to_series().to_list()

    def zeros(self) -> IntoColumn:
        """A column for a plan that has no use for scores."""
        return pl.lit(0, pl.Int32)

    def column_names(self) -> list[str]:
        return column_names(self.data)

    def run(self, plan: Plan, by: IntoColumns | None) -> Any:
        """The plan's table with the keys first: a Polars frame, or on Spark a Spark frame."""
        if self.counts:
            counts = {name: self.resolve(own) for name, own in self.counts.items()}
            plan = PlanOnCounts(plan.models, plan.options, plan.unions, counts=counts)
        result = self._run(plan, self.keys(by))
        rules = {one for lane in plan.lanes for one in lane.summaries if isinstance(one, Recorded)}
        if rules and plan.unions is None and (names := self.key_names(by)):
            for band in (rule.band(names) for rule in rules):
                if band.needs_a_match and self._misses_all(band, result, names):
                    raise band.unmatched()
        return result

    def _misses_all(self, band: Band, result: Any, names: list[str]) -> bool:
        return band.misses_all(pl.DataFrame([result[name] for name in names]))

    def _run(self, plan: Plan, keys: list[IntoExpr]) -> Any:
        frame = as_frame(self.data, [*keys, *plan.sources.values()], self.limits)
        inputs = select_inputs(frame, keys, plan.sources)
        if isinstance(inputs, pl.LazyFrame):
            with freeing_connection(self.data):
                return run_in_batches(plan, inputs, self.limits)
        if plan.unions is None:
            return run_in_memory(plan, inputs)
        return job_of(plan, inputs.clear(), self.limits).run_whole(inputs)

    def kept(self, columns: Iterable[IntoExpr] | None = None) -> Table:
        """A table that gives the same rows each time, with what these columns need.

        A source that streams is read now, into memory or a temporary file.
        """
        columns = None if columns is None else [*columns, *self.counts.values()]
        frame = as_frame(self.data, columns, self.limits)
        if isinstance(frame, pl.LazyFrame):
            found = frame.collect_schema().names()
            with freeing_connection(self.data):
                frame = stored(frame.select(resolve(names_in(columns, found), found)), self.limits)
        return replace(self, data=frame)

    def flag(
        self, policy: Policy, score: Any, by: IntoColumns | None, name: str, missing: str
    ) -> Any:
        """The rows with a new column. A key of the policy is one of `by`, or else a column."""
        check_choice("missing", missing, ("raise", "drop", "null"))
        require_polars_threads()
        score, named = self.resolve(score), self.resolve(self.keys(by))
        given, columns = dict(zip(self.key_names(named), named, strict=True)), self.column_names()
        check_columns((key for key in named if type(key) is str), columns)
        policy = policy.for_model(column_name(score, "score"), by=given, columns=columns)
        keys = {key: given[key] if key in given else self.resolve(key) for key in policy.by}
        return self._flag(policy, score, keys, name, missing)

    def _flag(
        self, policy: Policy, score: IntoExpr, by: dict[str, IntoExpr], name: str, missing: str
    ) -> Any:
        return flag_rows(self._every_column(), policy, score, by, name, missing)

    def _every_column(self) -> pl.DataFrame | pl.LazyFrame:
        """A DuckDB relation is read now, since its connection runs one query at a time."""
        table = self.kept() if kind_of(self.data) == "duckdb" else self
        return as_frame(table.data, None, self.limits)

    def sample(self, sample: Sample) -> Any:
        require_polars_threads()
        frame = self._every_column()
        rows = sample_rows(frame.lazy(), sample)
        return rows if isinstance(frame, pl.LazyFrame) else rows.collect()

    def collect(self, result: Any) -> pl.DataFrame:
        """A small table, such as a result of `run`, as a Polars frame."""
        frame = as_frame(result)
        return frame.collect() if isinstance(frame, pl.LazyFrame) else frame

    def as_result(self, frame: pl.DataFrame) -> Any:
        """The other way: a Polars frame as the kind of table that `run` gives."""
        return frame

    def mean(self, result: Any, column: str, weight: str | None = None) -> Mean:
        """The mean of a column of a result of `run`, however long that is."""
        require_polars_threads()
        defined = result.drop_nulls(column)
        weights = None if weight is None else defined[weight].to_numpy()
        value = (
            np.average(defined[column].to_numpy(), weights=weights) if len(defined) else math.nan
        )
        return Mean(float(value), len(defined), len(result) - len(defined))
