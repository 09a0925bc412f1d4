"""From the columns that users pass to checked rows."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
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
        """As `binary`, but the scores may be predicted labels, which become 0 and 1."""
        scores = as_column(score, "score")
        if self.pos_label is None and scores.dtype != TEXT:
            return self.binary(y, scores)
        rows, _ = self.complete(as_column(y, "label"), scores)
        predicted, labels = rows.score, rows.target
        if predicted.dtype == TEXT or (
            self.pos_label is not None and _are_labels(predicted, labels, self.pos_label)
        ):
            # Under the labels' name, so that both columns together may hold only two values.
            flags = binary_labels(replace(predicted, name=labels.name), self.pos_label, self.audit)
            # The threshold's type must follow from the column's type alone.
            dtype = np.dtype(np.float64) if predicted.dtype == TEXT else predicted.dtype
            rows.score = Column(predicted.name, flags, dtype)
        return self.as_binary(rows)

    def as_binary(self, rows: Rows, *, probabilities: bool = False) -> Rows:
        labels = binary_labels(rows.target, self.pos_label, self.audit)
        rows.target = Column(rows.target.name, labels, labels.dtype)
        rows.score = as_scores(rows.score)
        if probabilities:
            check_probabilities(rows.score)
        return rows

    def regression(self, y: Any, predicted: Any) -> Rows:
        rows, _ = self.complete(numeric(y, "target"), numeric(predicted, "prediction"), finite=True)
        if rows.target.dtype == rows.score.dtype == np.float64:
            return rows
        # The difference of two large integers needs more bits than float64 has.
        wide = [
            c for c in (rows.target, rows.score) if c.dtype.kind in "iu" and c.dtype.itemsize > 4
        ]
        large = any(abs(int(end)) > 2**53 for column in wide for end in column.extent())
        dtype = np.longdouble if large else np.float64
        rows.target, rows.score = rows.target.cast(dtype), rows.score.cast(dtype)
        return rows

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
            if groups.codes is not None:
                groups = Groups(groups.codes[kept], groups.size)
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


def _are_labels(predicted: Column, labels: Column, pos_label: Any) -> bool:
    """Whether numbers hold no value but `pos_label` and the other label."""
    if labels.dtype == TEXT or not len(labels):
        return False
    classes = {pos_label, *labels.extent()}
    ends = set(predicted.extent())
    if len(classes | ends) > 2:
        return False
    low, high = min(ends), max(ends)
    whole = all(float(end).is_integer() for end in ends - classes)
    return whole and not predicted.mask(lambda block: (block != low) & (block != high)).any()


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
