"""From the columns that users pass to checked rows."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scoresweep.aliases import Array, Missing
from scoresweep.errors import InputError
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.coercion import as_column, too_precise
from scoresweep.inputs.column import TEXT, Column
from scoresweep.inputs.labels import binary_labels
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.rows import MAX_WEIGHT, Groups, Rows
from scoresweep.inputs.score_type import ScoreType
from scoresweep.threads import thread_map


@dataclass(slots=True)
class Reader:
    """Reads one batch of rows with the options that every call takes."""

    weight: Any = None
    missing: Missing = "raise"
    pos_label: Any = None
    groups: Groups = Groups()  # noqa: RUF009 (immutable)
    audit: Audit = field(default_factory=Audit)
    # What several lanes draw on, so that it is checked once for each batch.
    shared: dict[Any, Any] = field(default_factory=dict)

    def binary(self, y: Any, score: Any, *, probabilities: bool = False) -> Rows:
        scores = numeric(score, "score")
        if scores.rounded and self.audit.in_batches:
            raise too_precise(scores.name)  # a tie with another batch could not be seen
        rows, _ = self.complete(as_column(y, "label"), scores)
        return self.as_binary(rows, probabilities=probabilities)

    def decisions(self, y: Any, score: Any) -> Rows:
        from scoresweep.inputs.decisions import read_decisions

        return read_decisions(self, y, score)

    def as_binary(self, rows: Rows, *, probabilities: bool = False) -> Rows:
        labels = binary_labels(rows.target, self.pos_label, self.audit)
        rows.target = Column(rows.target.name, labels, labels.dtype)
        rows.score = as_scores(rows.score)
        if probabilities:
            check_probabilities(rows.score)
        return rows

    def regression(self, y: Any, predicted: Any) -> Rows:
        from scoresweep.inputs.regression import read_regression

        return read_regression(self, y, predicted)

    def complete(self, *columns: Column, finite: bool = False) -> tuple[Rows, list[Column]]:
        """The rows with no value missing: the first two columns as `Rows`, and any others."""
        if self.missing != "raise":
            check_choice("missing", self.missing, ("raise", "drop"))
        weight = None if self.weight is None else numeric(self.weight, "weight").cast(np.float64)
        found = [*columns] if weight is None else [*columns, weight]
        size = len(found[0].values)
        if self.groups.codes is not None and len(self.groups.codes) != size:
            raise InputError(
                f"The {found[0].name} has {size:,} rows but the group keys have "
                f"{len(self.groups.codes):,}. Pass columns of the same length."
            )
        for column in found:
            if len(column.values) != size:
                raise InputError(
                    f"The {found[0].name} has {size:,} rows but the {column.name} has "
                    f"{len(column):,}. Pass columns of the same length."
                )

        absent, groups, dropped = None, self.groups, None
        for column in found:
            mask = column.missing()
            if mask is not None:
                absent = mask if absent is None else absent | mask
                if self.missing == "raise":
                    self.audit.note_missing(column.name, mask)
        if absent is not None:
            if not self.audit.in_batches:
                self.audit.check_missing()
            dropped = _count_by_group(absent, groups)
        if weight is not None:
            absent = self._add_weightless(weight, absent)
        if absent is not None:
            kept = ~absent
            found = thread_map(lambda column: column.take(kept), found, size)
            groups = groups.take(kept)
        if weight is not None:
            weight = found.pop()
        if finite:
            for column in found:
                _check_finite(column)
        return Rows(found[0], found[1 % len(found)], weight, groups, dropped), found[2:]

    def _add_weightless(self, weight: Column, absent: Array | None) -> Array | None:
        """Zero weight is an absent row."""
        low, high = weight.extent()
        if low > 0 and high <= MAX_WEIGHT:
            return absent
        wrong = weight.mask(lambda block: (block < 0) | (block > MAX_WEIGHT))
        if absent is not None:
            wrong &= ~absent
        if wrong.any():
            raise InputError(
                f"Weights must be finite, not negative and at most {MAX_WEIGHT}, but the "
                f"{weight.name} has {weight.item(int(wrong.argmax()))} at "
                f"{self.audit.first_row(wrong)}. Correct or rescale it, or filter such rows out."
            )
        weightless = weight.mask(lambda block: block == 0)
        return weightless if absent is None else absent | weightless


def numeric(data: Any, role: str) -> Column:
    column = as_column(data, role)
    if column.dtype == TEXT:
        present = column.series().drop_nulls()
        example = f", such as {present[0]!r}" if len(present) else ""
        raise InputError(
            f"The {column.name} must hold numbers, but it holds {present.dtype} values{example}. "
            "Cast it to a number type."
        )
    return column


def as_scores(column: Column) -> Column:
    return column.cast(ScoreType.of(column.dtype).dtype)


def check_probabilities(column: Column) -> None:
    low, high = column.extent()
    if low < 0 or high > 1:
        raise InputError(
            f"Probabilities must lie in [0, 1], but the {column.name} runs from {low} to {high}. "
            "Pass probabilities, not margins or percentages."
        )


def _check_finite(column: Column) -> None:
    if column.dtype.kind == "f" and not all(map(math.isfinite, column.extent())):
        raise InputError(f"The {column.name} has infinite values. Correct them or filter them out.")


def _count_by_group(mask: Array, groups: Groups) -> Array:
    if groups.codes is None:
        return np.array([np.count_nonzero(mask)])
    return np.bincount(groups.codes[mask], minlength=groups.size)
