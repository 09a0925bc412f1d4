"""Answers as Polars columns: null where undefined, and whole counts where there are no weights."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from scoresweep.aliases import Array, pl
from scoresweep.engine.summary import Dropped, Partial, by_group
from scoresweep.errors import InputError
from scoresweep.inputs.groups import GROUP, frame_of
from scoresweep.metrics.formulas import COUNTS, confusion_metric
from scoresweep.query.plan import Outcome
from scoresweep.rules import Rule

_COUNTED = {*COUNTS, "rows", "positives", "support"}


def typed(name: str, values: Array, weighted: bool) -> Array:
    return values.astype(np.int64) if name in _COUNTED and not weighted else values


def table_of(columns: Partial, weighted: bool, known: Array | None = None) -> pl.DataFrame:
    """The column "group" becomes `GROUP`. Rows that are not `known` are null."""
    series = []
    for name, values in columns.items():
        values, integers = typed(name, values, weighted), None
        if known is not None and name == "threshold" and values.dtype.kind != "f":
            series.append(pl.Series(name, values).scatter((~known).nonzero()[0], None))
            continue
        if known is not None:  # through NaN, which is far faster than a mask
            values, integers = np.where(known, values, np.nan), values.dtype.kind != "f"
        nulls = (
            values.dtype.kind == "f"
            and len(values) > 0
            and math.isnan(values.item(values.argmax()))
        )
        column = pl.Series(GROUP if name == "group" else name, values, nan_to_null=nulls)
        series.append(column.cast(pl.Int64) if integers else column)
    return frame_of(series)


def class_series(labels: Array) -> pl.Series:
    if labels.dtype != object:
        return pl.Series(labels)
    return pl.Series(labels.tolist(), dtype=None if len(labels) else pl.String)


def cutoff_table(rule: Rule, outcome: Outcome, metrics: Iterable[str]) -> pl.DataFrame:
    chosen = rule.choose(outcome.answers[rule], outcome.groups, outcome.score_type)
    columns = {"threshold": chosen.threshold, **dict(zip(COUNTS, chosen.counts, strict=True))}
    columns |= {name: confusion_metric(name, *chosen.counts) for name in metrics}
    known = None if chosen.found.all() else chosen.found
    return table_of({**columns, "value": chosen.value}, outcome.weighted, known)


def dropped_rows(outcome: Outcome) -> Array:
    partial = outcome.answers.get(Dropped())
    if partial is None:
        return np.zeros(outcome.groups, np.int64)
    return by_group(partial, "rows", outcome.groups, 0)


def head_columns(outcome: Outcome, rows: Array, with_dropped: bool) -> Partial:
    head = {"group": np.arange(outcome.groups), "rows": rows}
    return {**head, "dropped": dropped_rows(outcome)} if with_dropped else head


def without_absent_groups(table: pl.DataFrame, outcome: Outcome) -> pl.DataFrame:
    """A group whose rows all have zero weight is as absent as they are."""
    if not (outcome.grouped and outcome.weighted):
        return table
    present = table.get_column("rows") > 0
    if "dropped" in table.columns:
        present |= table.get_column("dropped") > 0
    return table.filter(present)


def stacked(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """One table, by group and then in the order given."""
    if len(tables) == 1:
        return tables[0]
    # With integer and float scores side by side, the thresholds become floats.
    table = pl.concat(tables, how="vertical_relaxed")
    if "threshold" in table.columns and table.schema["threshold"].is_float():
        for part in tables:
            thresholds = part.get_column("threshold")
            if thresholds.dtype.is_integer() and (thresholds.cast(pl.Float64).abs() >= 2**53).any():
                raise InputError(
                    "An integer threshold above 2**53 cannot share a column with float thresholds. "
                    "Evaluate the integer scores in a call of their own."
                )
    return table.sort(GROUP, maintain_order=True)


def check_model_names(names: Sequence[str | None]) -> None:
    if len(set(names)) < len(names):
        raise InputError(f"The score columns need different names, but they are {names}.")


def labelled(table: pl.DataFrame, **labels: str | None) -> pl.DataFrame:
    """With a constant text column in front for each label that is not None."""
    front = [
        pl.repeat(text, table.height, dtype=pl.String, eager=True).alias(name)
        for name, text in labels.items()
        if text is not None
    ]
    return frame_of([*front, *table.get_columns()]) if front else table
