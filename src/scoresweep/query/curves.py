"""Questions with a row for each threshold, or for each bin of scores."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import IntoExprs, pl
from scoresweep.engine.summary import Partial, Summary
from scoresweep.errors import warn_undefined
from scoresweep.metrics.formulas import COUNTS
from scoresweep.metrics.metric import ANY_ROW, BOTH_CLASSES, SCORES, Need
from scoresweep.metrics.points import Points
from scoresweep.query import results
from scoresweep.query.models import Tabular
from scoresweep.query.plan import Plan, RowOptions
from scoresweep.query.question import Columns, Findings
from scoresweep.rules.base import Ask

_COLUMNS = *COUNTS, "precision", "recall", "fpr", "net_benefit"


@dataclass(frozen=True)
class Curve(Tabular):
    points: Points

    def needs(self) -> list[Need]:
        return [(SCORES, self.points)]

    def columns(self, found: Findings) -> Columns:
        partial = found.of(self.points)
        shown = {name: partial[name] for name in ("group", "threshold", *self.points.columns)}
        return {**shown, **found.dropped(partial["group"])}

    def value(self, found: Findings, ask: Ask) -> pl.DataFrame:
        partial, names = found.of(self.points), self.points.columns
        # A rate that lacks a class is undefined to the end, so the last point tells.
        ends = (partial[name][-1:] for name in names if name not in COUNTS)
        if any(not len(end) or end[0] != end[0] for end in ends):
            warn_undefined("The curve", BOTH_CLASSES)
        shown = {name: partial[name] for name in ("threshold", *names)}
        return results.frame(shown, found.whole_counts, found.score_type.direction)


def curves_plan(
    max_points: int | None, label: IntoExprs, score: IntoExprs, options: RowOptions
) -> Plan:
    points = Points(_COLUMNS, max_points)
    curve = Curve(points if options.amount is None else points.with_amounts())
    return curve.plan(label, score, options)


@dataclass(frozen=True)
class Binned(Tabular):
    bins: Summary
    layout: Callable[[Partial], Partial]

    def needs(self) -> list[Need]:
        return [(SCORES, self.bins)]

    def columns(self, found: Findings) -> Columns:
        with np.errstate(all="ignore"):
            columns = self.layout(found.of(self.bins))
        return {**columns, **found.dropped(columns["group"])}

    def with_nans(self, table: pl.DataFrame) -> pl.DataFrame:
        needed = BOTH_CLASSES if table.height else ANY_ROW
        return results.with_nans(table, table.columns, "Part of the table", needed)
