"""Many short score columns, laid end to end as the groups of one. Python then plans only once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import pl
from scoresweep.engine.answering import divide
from scoresweep.errors import InputError
from scoresweep.inputs.column import to_numpy
from scoresweep.inputs.groups import GROUP
from scoresweep.inputs.rows import Groups
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.areas import Areas, RocAreas, Totals
from scoresweep.metrics.metric import SCORES
from scoresweep.query.evaluation import Evaluation
from scoresweep.query.plan import Model, Plan
from scoresweep.query.question import Findings
from scoresweep.query.shortcuts import bare_area
from scoresweep.threads import get_threads, slices, thread_map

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

    table = _one_area(one, columns)
    if table is None:
        table = _as_groups(one, columns)
    # A group with no weight is left out, but no model is.
    if table is None or len(np.unique(numbers := table[GROUP].to_numpy())) < len(models):
        return None
    tags = [pl.Series(name, [m.tags[name] for m in models])[numbers] for name in models[0].tags]
    return pl.DataFrame([*tags, *table])


def _as_groups(one: Plan, columns: list[list[pl.Series]]) -> pl.DataFrame | None:
    """`columns` has the sources of each model. A few at a time, so that memory stays small."""
    size = len(columns[0][0])
    most = min(8 * tuning.BLOCK_ROWS * get_threads() // size, len(columns))
    codes, tables = np.arange(most, dtype=np.int32).repeat(size), []
    for some in slices(0, len(columns), most):
        count = some.stop - some.start
        stacks = [pl.concat(own, rechunk=False) for own in zip(*columns[some], strict=True)]
        rows = pl.DataFrame([*map(pl.Series.alias, stacks, one.sources)])
        try:
            table = one.run(rows, Groups(codes[: count * size], count))
        except InputError:  # read alone, a model names its own column and row
            return None
        numbers = pl.Series(GROUP, table[GROUP].to_numpy() + some.start)
        tables.append(table.replace_column(table.get_column_index(GROUP), numbers))
    return pl.concat(tables)


def _one_area(one: Plan, columns: list[list[pl.Series]]) -> pl.DataFrame | None:
    """Of clean columns with no option, as when features are rated: a fused kernel for each."""
    [lane, *others] = one.lanes
    question, size = lane.model.question, len(columns[0][0])
    assert isinstance(question, Evaluation)
    only_areas = not others and {*lane.summaries} <= {RocAreas(), Areas(), Totals()}
    if not only_areas or len(question.measures) != 1 or size < tuning.BLOCK_ROWS // 16:
        return None
    plain = pl.Boolean, pl.Int8, pl.UInt8, pl.Int32, pl.Int64, pl.Float32, pl.Float64
    if any(column.dtype not in plain for column in columns[0]):
        return None
    distinct = {column.name: column for column in chain(*columns)}
    if any(column.null_count() for column in distinct.values()):
        return None
    name, labels = question.measures[0].metric.name, {own[-2].name for own in columns}
    arrays = {label: to_numpy(distinct[label]) for label in labels}

    def measure(own: list[pl.Series]) -> float | None:
        return bare_area(name, arrays[own[-2].name], to_numpy(own[-1]), one.options)

    # What spoils one, such as an option, often spoils all.
    if (first := measure(columns[0])) is None:
        return None
    if None in (areas := [first, *thread_map(measure, columns[1:], size * len(columns))]):
        return None
    counts = [np.count_nonzero(arrays[own[-2].name]) for own in columns]
    positives = np.array(counts, float)
    found = {"group": np.arange(len(areas)), name: np.array(areas)}
    found |= {"negatives": size - positives, "positives": positives}
    answers = dict.fromkeys(lane.summaries, found)
    kind = ScoreType.of(to_numpy(columns[0][-1].clear()).dtype)
    return one.finish([Findings({lane.view: answers}, kind, True, len(areas), grouped=True)])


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
