"""Plans as Polars expressions. One Python call receives every group."""

from __future__ import annotations

from contextlib import suppress
from typing import TypeGuard

import numpy as np

from scoresweep.aliases import IntoExpr, pl
from scoresweep.errors import InputError
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.coercion import is_polars
from scoresweep.inputs.groups import GROUP
from scoresweep.inputs.rows import Groups
from scoresweep.query.plan import Plan


def names_a_column(value: object) -> TypeGuard[IntoExpr]:
    return isinstance(value, str) or is_polars(value, "Expr")


def as_expression(source: IntoExpr) -> pl.Expr:
    return pl.col(source) if isinstance(source, str) else source


def expression(plan: Plan) -> pl.Expr:
    """Of one model: a number for each group, or a struct where it has several columns."""
    require_polars_threads()
    [model] = plan.models
    name, is_struct = model.question.name, model.question.is_struct

    def answer(rows: pl.Series, groups: Groups) -> pl.Series:
        table = plan.run(rows.struct.unnest(), groups, Audit(sorted_groups=groups.codes))
        table.drop_in_place(GROUP)
        first = table.to_series()
        if not is_struct:
            return first
        if not first.null_count():
            return table.to_struct()
        # Where the first field is null there is no answer, and so no struct.
        return table.select(pl.when(first.is_not_null()).then(pl.struct(pl.all()))).to_series()

    def answer_lists(lists: pl.Series) -> pl.Series:
        if len(lists) == 1 and not lists.null_count():
            return answer(lists[0], Groups())
        sizes = lists.list.len().fill_null(0).to_numpy()
        codes = np.repeat(np.arange(len(lists), dtype=np.int32), sizes)
        return answer(
            lists.explode(empty_as_null=False, keep_nulls=False), Groups(codes, len(lists))
        )

    def like_answers(rows: pl.Series) -> pl.Series:
        """Polars would hide an error raised here, so bad input is left for the real call."""
        floats = pl.Series(dtype=pl.Struct(dict.fromkeys(plan.sources, pl.Float64)))
        for trial in (rows.clear(), floats):
            with suppress(InputError):
                return answer(trial, Groups()).clear(len(rows))
        return floats.clear(len(rows))

    fields = pl.struct([as_expression(source).alias(key) for key, source in plan.sources.items()])
    # A struct's types follow the columns'. Polars finds them by a trial, and never runs this.
    dtype: pl.DataTypeExpr | type[pl.Float64] = (
        pl.dtype_of(fields.map_batches(like_answers)) if is_struct else pl.Float64
    )
    answers = fields.implode().map_batches(answer_lists, dtype, is_elementwise=True)
    # Without `first`, Polars would run it again for each morsel, or for each row of a window.
    return answers.first().alias(name)
