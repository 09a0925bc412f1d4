"""The comparison of models and the table by segment, each cut to a length that fits the page."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import polars as pl

from scoresweep.plot.lines import MAX_LINES
from scoresweep.plot.reading import Table
from scoresweep.plot.style import group_name
from scoresweep.public import Comparison, Rule, compare, evaluate
from scoresweep.report.models import Model

MAX_OTHER_MODELS = 100
MAX_SEGMENTS = 300
MAX_SEGMENT_ROWS = 900  # over all the models


@dataclass(frozen=True)
class Excerpt:
    rows: list[dict[str, Any]]
    total: int


def choose_models(table: Table) -> tuple[list[pl.Series], Excerpt]:
    """The models shown in full: the first, and the best of the rest. Others get a table row."""
    if len(table.scores) <= MAX_LINES:
        return table.scores, Excerpt([], 0)
    first, *rest = table.scores
    found: list[dict[str, Any]] = [
        _evaluate(table, score, [], cutoff=None).row(0, named=True) | {"name": score.name}
        for score in rest
    ]
    found.sort(key=lambda row: -(row["average_precision"] or 0))
    best, others = {row["name"] for row in found[: MAX_LINES - 1]}, found[MAX_LINES - 1 :]
    shown = [first, *(score for score in rest if score.name in best)]
    return shown, Excerpt(others[:MAX_OTHER_MODELS], len(others))


def comparisons(table: Table, models: list[Model]) -> list[Comparison | None]:
    """Each against the first, which was named before the results were seen."""
    first, *rest = (model.score for model in models)
    return [None, *(compare(table.label, score, first, **table.options) for score in rest)]


def segments(table: Table, model: Model, rule: Rule, models: int) -> Excerpt:
    """The largest segments at the model's one threshold, with the one that each would choose."""
    if not table.keys.width:
        return Excerpt([], 0)
    keys = [key.alias(f"key {at}") for at, key in enumerate(table.keys)]
    names = [key.name for key in keys]
    cutoffs = [rule] if model.chosen is None else [model.chosen.threshold, rule]
    found = _evaluate(table, model.score, keys, cutoff=cutoffs)
    own = found.gather_every(len(cutoffs), len(cutoffs) - 1)["threshold"]
    found = found.gather_every(len(cutoffs)).with_columns(own_threshold=own)
    if model.chosen is None:
        found = found.with_columns(precision=None, recall=None)
    limit = min(MAX_SEGMENTS, MAX_SEGMENT_ROWS // models)
    if found.height > limit:
        largest = found.sort("rows", descending=True, maintain_order=True).head(limit)
    else:
        largest = found
    rows = [row | {"name": group_name(row[n] for n in names)} for row in largest.to_dicts()]
    return Excerpt(rows, found.height)


def _evaluate(table: Table, score: pl.Series, keys: list[pl.Series], cutoff: Any) -> pl.DataFrame:
    """Under names of our own, since a user's could be those of the result's columns."""
    columns = [*keys, table.label.alias("y"), score.alias("p")]
    if table.weight is not None:
        columns.append(table.weight.alias("w"))
    options = table.options_with("w")
    by = [key.name for key in keys]
    return evaluate(pl.DataFrame(columns), "y", "p", by=by, cutoff=cutoff, ci=0.95, **options)
