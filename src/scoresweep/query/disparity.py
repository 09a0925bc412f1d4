"""The rates of each group at one threshold, as ratios to those of a reference group."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial, RowSummary, by_group
from scoresweep.errors import InputError
from scoresweep.inputs.options import described
from scoresweep.inputs.rows import Block
from scoresweep.metrics.formulas import COUNTS, SQUARES
from scoresweep.metrics.metric import SCORES, Need
from scoresweep.query.question import Columns, Findings, Question
from scoresweep.query.results import only, where_known
from scoresweep.query.scalars import Choice
from scoresweep.rules import Fixed
from scoresweep.rules.given import count_cells
from scoresweep.uncertainty.intervals import Confidence
from scoresweep.uncertainty.rates import rate_interval, ratio_interval

_RATES = "flag_rate", "recall", "fpr", "precision"


@dataclass(frozen=True, eq=False)
class _Marked(RowSummary):
    """Each group's rows and positives, and whether it has the reference's key."""

    spans_groups = True
    reference: object

    def read_rows(self, block: Block) -> Partial:
        keys, wanted = block.groups.keys, self.reference
        marked = np.zeros(block.groups.size)
        if wanted is not None and keys is not None:
            if isinstance(wanted, Mapping):
                raise InputError("reference must be a key, or a tuple with one for each of by.")
            key = tuple(wanted) if isinstance(wanted, list | tuple) else (wanted,)
            marked[:] = [row == key for row in keys.iter_rows()]
        cells = count_cells(block, block.target != 0)
        counts = {"rows": cells["tp"] + cells["tn"], "positives": cells["tp"]}
        return {"group": cells["group"], "marked": marked, **counts}


@dataclass(frozen=True)
class _Graded(RowSummary):
    """How many scores are neither 0 nor 1."""

    def read_rows(self, block: Block) -> Partial:
        count = np.count_nonzero((block.score != 0) & (block.score != 1))
        return {"group": np.zeros(1, np.int64), "rows": np.array([count], np.float64)}


class ChoiceOrDecisions(Choice):
    """A choice for all the rows, and whether their scores are decisions that were made already."""

    def needs(self) -> list[Need]:
        return [*super().needs(), (SCORES, _Graded())]

    def columns(self, found: Findings) -> Columns:
        graded = by_group(found.of(_Graded()), "rows", found.groups, 0)
        return {**super().columns(found), "are_decisions": (graded == 0).astype(np.int64)}


@dataclass(frozen=True, eq=False)
class Disparity(Question):
    reference: object
    confidence: Confidence
    given: Fixed | None  # None where a rule found no threshold
    totals: tuple[float, ...] | None = None  # the counts of all groups when it was chosen
    shows_threshold: bool = True

    @property
    def rule(self) -> Fixed:
        return self.given or Fixed(0)

    @cached_property
    def _marked(self) -> _Marked:
        return _Marked(self.reference)

    def needs(self) -> list[Need]:
        return [(SCORES, self.rule), (SCORES, self._marked)]

    def columns(self, found: Findings) -> Columns:
        chosen = self.rule.choose(found.of(self.rule), found.groups, found.score_type)
        cells, marks = chosen.columns, found.of(self._marked)
        rows, positives = (by_group(marks, name, found.groups, 0) for name in ("rows", "positives"))
        if not self.shows_threshold:
            cells["threshold"] = np.full(found.groups, np.nan)
        if self.totals is not None and found.groups:
            _check_same_rows(self.totals, [cells[name].sum() for name in COUNTS])
        is_reference = self._find_reference(found, rows)
        head = {"rows": rows, "positives": positives, **found.dropped()}
        columns = {name: v for name, v in cells.items() if name not in ("value", *SQUARES)}
        for name in _RATES:
            rate = rate_interval(name, cells, self.confidence)
            ratio = ratio_interval(rate, {end: v[is_reference] for end, v in rate.items()})
            # The reference is not an independent sample of itself.
            ratio = {end: np.where(is_reference, ratio["estimate"], v) for end, v in ratio.items()}
            columns |= {name: rate["estimate"], f"{name}_ratio": ratio["estimate"]}
            columns |= {f"{name}_ratio_{end}": ratio[end] for end in ("low", "high")}
        known = where_known(columns, chosen.found & (self.given is not None))
        return only(found.present(rows), {**head, "is_reference": is_reference, **known})

    def _find_reference(self, found: Findings, rows: Array) -> Array:
        if not len(rows):
            return np.zeros(0, bool)
        if self.reference is None:
            return np.equal(np.arange(len(rows)), rows.argmax())
        marked = by_group(found.of(self._marked), "marked", found.groups, 0) > 0
        if not (marked & (rows > 0)).any():
            raise InputError(
                f"No group with rows has the key {described(self.reference)}. Pass the reference's "
                "key in its column's type, or a tuple with one for each of by."
            )
        return marked


def _check_same_rows(first: Sequence[float], second: Sequence[float]) -> None:
    if not np.allclose(first, second, rtol=1e-11, atol=0):
        raise InputError(
            "The rows changed between choosing the threshold and counting the groups. Write them "
            "to storage and read that, or pass a number as cutoff."
        )
