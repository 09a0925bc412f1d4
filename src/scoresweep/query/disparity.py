"""The rates of each group at one threshold, as ratios to those of a reference group."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from scoresweep.aliases import Array, Number
from scoresweep.engine.summary import Partial, RowSummary, by_group
from scoresweep.errors import InputError
from scoresweep.inputs.options import described
from scoresweep.inputs.rows import Block
from scoresweep.metrics.formulas import COUNTS, SQUARES
from scoresweep.metrics.metric import SCORES, Need
from scoresweep.query.question import Columns, Findings, Question
from scoresweep.query.results import only, where_known
from scoresweep.rules import Fixed
from scoresweep.uncertainty.intervals import Confidence
from scoresweep.uncertainty.rates import rate_interval, ratio_interval

_RATES = "flag_rate", "recall", "fpr", "precision"


@dataclass(frozen=True, eq=False)
class _Marked(RowSummary):
    """Which group has the reference's key."""

    spans_groups = True
    reference: Any

    def read_rows(self, block: Block) -> Partial:
        keys, wanted = block.groups.keys, self.reference
        marked = np.zeros(block.groups.size)
        if wanted is not None and keys is not None:
            if isinstance(wanted, Mapping):
                raise InputError("reference must be a key, or a tuple with one for each of by.")
            key = tuple(wanted) if isinstance(wanted, list | tuple) else (wanted,)
            marked[:] = [row == key for row in keys.iter_rows()]
        return {"group": np.arange(block.groups.size), "marked": marked}


@dataclass(frozen=True, eq=False)
class Disparity(Question):
    reference: Any
    confidence: Confidence
    threshold: Number | None  # None where the rule found none
    totals: tuple[float, ...] | None = None  # the counts of all groups when it was chosen

    @property
    def rule(self) -> Fixed:
        return Fixed(self.threshold or 0)

    @cached_property
    def _marked(self) -> _Marked:
        return _Marked(self.reference)

    def needs(self) -> list[Need]:
        return [(SCORES, self.rule), (SCORES, self._marked)]

    def columns(self, found: Findings) -> Columns:
        cells = self.rule.choose(found.of(self.rule), found.groups, found.score_type).columns
        rows = np.sum([cells[name] for name in COUNTS], axis=0)
        if self.totals is not None and found.groups:
            _check_same_rows(self.totals, [cells[name].sum() for name in COUNTS])
        is_reference = self._find_reference(found, rows)
        head = {"rows": rows, "positives": cells["tp"] + cells["fn"], **found.dropped()}
        columns = {name: v for name, v in cells.items() if name not in ("value", *SQUARES)}
        for name in _RATES:
            rate = rate_interval(name, cells, self.confidence)
            ratio = ratio_interval(rate, {end: v[is_reference] for end, v in rate.items()})
            # The reference is not an independent sample of itself.
            ratio = {end: np.where(is_reference, ratio["estimate"], v) for end, v in ratio.items()}
            columns |= {name: rate["estimate"], f"{name}_ratio": ratio["estimate"]}
            columns |= {f"{name}_ratio_{end}": ratio[end] for end in ("low", "high")}
        known = where_known(columns, np.full(found.groups, self.threshold is not None))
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
