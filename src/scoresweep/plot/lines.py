"""The lines of a plot: one for each model in each group, from a table or from sweeps."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias, TypedDict

import numpy as np
import polars as pl

from scoresweep.aliases import IntoExpr, Missing
from scoresweep.errors import InputError, UndefinedMetricWarning
from scoresweep.inputs.groups import number_groups
from scoresweep.plot.reading import Table, read_table
from scoresweep.plot.style import COLOURS, group_name, legend_names
from scoresweep.public import Sweep, sweep

MAX_LINES = len(COLOURS)
MAX_POINTS = 400

Label: TypeAlias = "IntoExpr | None"
Scores: TypeAlias = "IntoExpr | Sequence[IntoExpr] | None"


class Options(TypedDict, total=False):
    """As in `evaluate`."""

    by: IntoExpr | Sequence[IntoExpr] | None
    weight: IntoExpr | None
    pos_label: Any
    missing: Missing


class Line:
    """One model's rows in one group. It can give them as a sweep or as columns."""

    def __init__(self, name: str, source: Sweep | Table) -> None:
        self.name, self._source = name, source

    @cached_property
    def sweep(self) -> Sweep:
        rows = self._source
        return (
            rows if isinstance(rows, Sweep) else sweep(rows.label, rows.scores[0], **rows.options)
        )

    @property
    def has_both_classes(self) -> bool:
        return self.sweep.positives > 0 and self.sweep.negatives > 0

    def columns(self) -> dict[str, Any]:
        """Arguments for a function of rows. A sweep gives a weighted row per score and class."""
        rows = self._source
        if isinstance(rows, Table):
            return {"y": rows.label, "score": rows.scores[0], **rows.options}
        counts = rows.counts()
        gained = [np.diff(counts[name].to_numpy(), prepend=0).clip(0) for name in ("tp", "fp")]
        return {
            "y": np.repeat([True, False], counts.height),
            "score": np.tile(counts["threshold"].to_numpy(), 2),
            "weight": np.concatenate(gained),
        }


@dataclass
class Lines:
    lines: list[Line]
    legend_title: str | None = None
    # What a reader must know to trust the picture; they become its subtitle.
    notes: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Line]:
        return iter(self.lines)

    @property
    def names(self) -> list[str]:
        return [line.name for line in self.lines]

    def stack(self, points: Callable[[Line], pl.DataFrame]) -> pl.DataFrame:
        """Each line's points as floats, with its name as `line` and their order as `step`."""
        with quietly():
            parts = [points(line).cast(pl.Float64).fill_nan(None) for line in self.lines]
        return pl.concat(
            part.with_row_index("step").with_columns(line=pl.lit(name, pl.String))
            for name, part in zip(self.names, parts, strict=True)
        )


def lines_of(
    data: Any,
    label: Label,
    score: Scores,
    *,
    by: Any = None,
    weight: Any = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> Lines:
    sweeps = {"score": data} if isinstance(data, Sweep) else data
    if (
        isinstance(sweeps, Mapping)
        and sweeps
        and all(isinstance(s, Sweep) for s in sweeps.values())
    ):
        if any(given is not None for given in (label, score, by, weight, pos_label)):
            raise InputError("A sweep holds its rows already. Pass it alone, or pass the table.")
        check_line_count(len(sweeps))
        return Lines(list(map(Line, legend_names(map(str, sweeps)), sweeps.values())))
    if label is None or score is None:
        raise InputError("Pass a table with the names of its label and score columns, or a Sweep.")
    table = read_table(data, label, score, by, weight, pos_label, missing)
    check_line_count(len(table.scores))
    if table.keys.width:
        return _largest_groups(table)
    names = legend_names(column.name for column in table.scores)
    return Lines(list(map(Line, names, (replace(table, scores=[s]) for s in table.scores))))


def check_line_count(count: int) -> None:
    if count > MAX_LINES:
        raise InputError(
            f"Colours can tell {MAX_LINES} lines apart, and this plot would have {count}. "
            f"Pass at most {MAX_LINES} at a time."
        )


def _largest_groups(table: Table) -> Lines:
    keys, (codes, count) = number_groups(table.keys)
    assert codes is not None
    shown = np.sort(
        np.argsort(-np.bincount(codes), kind="stable")[: MAX_LINES // len(table.scores)]
    )
    names, parts = [], []
    for group in shown.tolist():
        rows = pl.Series(codes == group)
        weight = None if table.weight is None else table.weight.filter(rows)
        part = replace(table, label=table.label.filter(rows), weight=weight)
        for column in table.scores:
            names.append(group_name([column.name] * (len(table.scores) > 1) + [*keys.row(group)]))
            parts.append(replace(part, scores=[column.filter(rows)]))
    [title] = legend_names([", ".join(["model"] * (len(table.scores) > 1) + keys.columns)])
    notes = [f"The largest {len(shown)} of {count:,} groups"] * (len(shown) < count)
    return Lines(list(map(Line, legend_names(names), parts)), title, notes)


@contextmanager
def quietly() -> Iterator[None]:
    """An undefined value is shown as such in the picture, so it needs no warning."""
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        yield
