"""Many short score columns, laid end to end as the groups of one. Python then plans only once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.engine.answering import divide
from scoresweep.errors import InputError
from scoresweep.inputs.groups import GROUP
from scoresweep.inputs.rows import Groups
from scoresweep.metrics.metric import SCORES
from scoresweep.query.evaluation import Evaluation
from scoresweep.query.plan import Model, Plan
from scoresweep.threads import get_threads, slices

_LEAST_MODELS = 4


def run_stacked(plan: Plan, batch: pl.DataFrame) -> pl.DataFrame | None:
    """The table of a batch with no keys. None where the models must be read one by one."""
    models, size = plan.models, batch.height
    if len(models) < _LEAST_MODELS or not 0 < size <= 2 * tuning.BLOCK_ROWS:
        return None
    if type(plan) is not Plan or not _ask_the_same(models):
        return None
    one = Plan([replace(models[0], tags={})], plan.options)
    summaries = [summary for lane in one.lanes for summary in lane.summaries]
    if not divide(summaries)[1] or any(summary.spans_groups for summary in summaries):
        return None
    by_name = {column.name: column for column in batch}
    shared = [by_name[name] for name in [*one.sources][: len(plan.options.columns())]]
    columns = [[*shared, *(by_name[plan.key_of(own)] for own in m.arguments)] for m in models]
    if len({tuple(column.dtype for column in own) for own in columns}) > 1:
        return None

    most = min(8 * tuning.BLOCK_ROWS * get_threads() // size, len(models))
    codes, tables = np.arange(most, dtype=np.int32).repeat(size), []
    for some in slices(0, len(models), most):
        count = some.stop - some.start
        stacks = [pl.concat(own, rechunk=False) for own in zip(*columns[some], strict=True)]
        rows = pl.DataFrame([*map(pl.Series.alias, stacks, one.sources)])
        try:
            table = one.run(rows, Groups(codes[: count * size], count))
        except InputError:  # read alone, a model names its own column and row
            return None
        numbers = table[GROUP].to_numpy()
        if len(np.unique(numbers)) < count:  # a group with no weight is left out, but no model
            return None
        tables.append(table.hstack(_tags(models[some], numbers)))
    table = pl.concat(tables)
    names = [*models[0].tags, *(name for name in table.columns if name not in models[0].tags)]
    return pl.DataFrame([table[name] for name in names])


def _ask_the_same(models: Sequence[Model]) -> bool:
    first = models[0].question
    if not isinstance(first, Evaluation) or first.view != SCORES:
        return False
    # Thresholds that were chosen earlier are looked up for each model, as a rule of its own.
    return all(
        isinstance(own := model.question, Evaluation)
        and [id(choice.rule) for choice in own.choices] == [id(c.rule) for c in first.choices]
        and own == first
        for model in models
    )


def _tags(models: Sequence[Model], numbers: Array) -> list[pl.Series]:
    return [
        pl.Series(name, [model.tags[name] for model in models])[numbers] for name in models[0].tags
    ]
