"""The plans that write a counts table, and that read one in place of its rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoresweep.aliases import IntoExpr, pl
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.digits import MOST_DIGITS, with_digits
from scoresweep.inputs.options import check_count
from scoresweep.inputs.rows import Groups
from scoresweep.metrics.masses import CLASS_AMOUNTS, CLASS_SQUARES, MASSES, Masses
from scoresweep.metrics.metric import SCORES, Need, View
from scoresweep.query.count_lines import rows_of_lines
from scoresweep.query.plan import FIELD_PREFIX, Field, Lane, Plan, RowOptions
from scoresweep.query.question import Columns, Findings, Question


@dataclass(frozen=True)
class ScoreCounts(Question):
    digits: int | None
    sums: tuple[str, ...]

    @property
    def view(self) -> View:
        return SCORES if self.digits is None else View(SCORES.read, with_digits, (self.digits,))

    def needs(self) -> list[Need]:
        return [(self.view, Masses())]

    def columns(self, found: Findings) -> Columns:
        steps, kind = found.of(Masses(), self.view), found.score_type
        filled = ((steps["negatives"] > 0) | (steps["positives"] > 0)).nonzero()[0]
        scores = kind.scores(steps["key"][filled])
        # Thresholds allow for how floats were rounded, so narrow ones stay narrow.
        narrow = kind.dtype.kind == "f" and kind.dtype.itemsize < 8
        sums = {name: steps[name][filled] for name in self.sums}
        if found.whole_counts:
            sums |= {name: sums[name].astype(np.int64) for name in MASSES}
        scores = scores.astype(np.float32) if narrow else scores
        return {"group": steps["group"][filled], "score": scores, **sums}


def counts_plan(digits: int | None, label: IntoExpr, score: IntoExpr, options: RowOptions) -> Plan:
    if digits is not None:
        digits = check_count("digits", digits, 1, MOST_DIGITS)
    squares, amounts = options.weight is not None, options.amount is not None
    question = ScoreCounts(digits, MASSES + CLASS_SQUARES * squares + CLASS_AMOUNTS * amounts)
    return Plan.of(question, label, score, options.following([]))


def cut_score(plan: Plan) -> tuple[str, int] | None:
    """The column of a batch of which the plan reads only some digits, and how many."""
    question = plan.models[0].question
    if not isinstance(question, ScoreCounts) or question.digits is None:
        return None
    return plan.key_of(plan.models[0].arguments[1]), question.digits


@dataclass(frozen=True, kw_only=True)
class PlanOnCounts(Plan):
    """Reads the lines of a counts table, and fills each field by its role."""

    counts: Mapping[str, IntoExpr]  # the source of each of the table's sums, and of its score

    @property
    def sources(self) -> dict[str, IntoExpr]:
        return {FIELD_PREFIX + name: source for name, source in self.counts.items()}

    def key_of(self, field: Field) -> str:
        return FIELD_PREFIX + field.role

    def _readings(
        self, batch: pl.DataFrame | None, groups: Groups, audit: Audit
    ) -> Iterator[tuple[Lane, Any]]:
        assert batch is not None
        lines = {name: batch[FIELD_PREFIX + name].alias(name) for name in self.counts}
        rows, groups = rows_of_lines(lines, groups, audit)
        filled = pl.DataFrame({key: rows[field.role] for field, key in self._keys.items()})
        yield from super()._readings(filled, groups, Audit(audit.in_batches))
        audit.end_batch(batch.height)
