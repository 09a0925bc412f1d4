"""From the columns that users pass to checked rows."""

from __future__ import annotations

import math
import numbers
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from scoresweep.aliases import Array, Missing
from scoresweep.errors import InputError, option
from scoresweep.inputs import quantities
from scoresweep.inputs.alignment import check_row_order
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.coercion import as_column, too_precise
from scoresweep.inputs.column import TEXT, Column
from scoresweep.inputs.labels import binary_labels, ignored_rows
from scoresweep.inputs.masks import either, without
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.inputs.score_type import DIRECTIONS, Direction, ScoreType


@dataclass(slots=True)
class Reader:
    """Reads one batch of rows with the options that every call takes."""

    weight: Any = None
    missing: Missing = "raise"
    pos_label: Any = None
    groups: Groups = Groups()  # noqa: RUF009 (immutable)
    audit: Audit = field(default_factory=Audit)
    _: KW_ONLY
    direction: Direction = "higher"
    trials: Any = None  # a column, or one number for every row
    amount: Any = None
    ignore: Any = None  # the label of rows that are absent
    needs_score: bool = False  # whether a row with no score is absent too

    def binary(self, y: Any, score: Any) -> Rows:
        scores = self.scores(score)
        labels = as_column(y, "label")
        if self.ignore is not None and self.trials is None:
            labels = _narrowed(labels)
        return self.as_binary(self.complete(labels, scores)[0])

    def scores(self, data: Any, role: str = "score") -> Column:
        scores = numeric(data, role)
        if scores.rounded and self.audit.in_batches:
            raise too_precise(scores.name)  # a tie with another batch could not be seen
        return scores

    def as_binary(self, rows: Rows) -> Rows:
        if rows.trials is None:
            labels = binary_labels(rows.target, self.pos_label, self.audit)
            rows.target = Column(rows.target.name, labels, labels.dtype)
        rows.score = as_scores(rows.score)
        return rows

    def complete(self, *columns: Column, finite: bool = False) -> tuple[Rows, list[Column]]:
        """The rows with no value missing: the first two columns as `Rows`, and any others."""
        if self.missing != "raise":
            check_choice("missing", self.missing, ("raise", "drop"))
        if self.direction != "higher":
            check_choice("direction", self.direction, DIRECTIONS)
        size, fractional = len(columns[0].values), False
        sizes = self._quantities(size)
        check_row_order(*columns, *sizes.values())
        if "trials" in sizes:
            label = self._counted_label(columns[0])
            fractional = "f" in (label.dtype.kind, sizes["trials"].dtype.kind)
            columns = quantities.comparable(label), *columns[1:]
        found = [*columns, *map(quantities.comparable, sizes.values())]
        if self.groups.rows not in (None, size):
            raise InputError(
                f"The {found[0].name} has {size:,} rows but the group keys have "
                f"{self.groups.rows:,}. Pass columns of the same length."
            )
        for column in found:
            if len(column.values) != size:
                raise InputError(
                    f"The {found[0].name} has {size:,} rows but the {column.name} has "
                    f"{len(column):,}. Pass columns of the same length."
                )

        ignored = ignored_rows(columns[0], self.ignore)
        if self.needs_score:
            ignored = either(ignored, columns[1].missing())
        absent, groups, dropped = None, self.groups, None
        for column in found:
            mask = column.missing()
            if mask is not None and ignored is not None:
                mask = mask & ~ignored
            if mask is not None and mask.any():
                absent = either(absent, mask)
                if self.missing == "raise":
                    self.audit.note_missing(column.name, mask)
        if absent is not None:
            if not self.audit.in_batches:
                self.audit.check_missing()
            dropped = _count_by_group(absent, groups)
        if ignored is not None and ignored.any():
            absent = either(absent, ignored)
        if "trials" in sizes:
            quantities.check_positives(found[0], found[len(columns)], absent, self.audit)
        empty = [
            quantities.check_quantity(role, column, absent, self.audit)
            for role, column in zip(sizes, found[len(columns) :], strict=True)
        ]
        for mask in empty:
            absent = either(absent, mask)
        if absent is not None:
            found = [_without(column, absent) for column in found]
            if groups.codes is not None:
                groups = Groups(without(groups.codes, absent), groups.size, groups.keys)
        if finite:
            for column in found[: len(columns)]:
                _check_finite(column)
        rows = Rows(found[0], found[1 % len(columns)], None, groups, dropped, self.direction)
        if sizes:
            sizes = dict(zip(sizes, found[len(columns) :], strict=True))
            rows.fractional = fractional
            quantities.check_products(sizes, rows.fractional)
            floats = {role: column.cast(np.float64) for role, column in sizes.items()}
            rows.weight, rows.amount = floats.get("weight"), floats.get("amount")
        if "trials" in sizes:  # kernels take these two types
            dtype = np.int64 if rows.target.dtype == sizes["trials"].dtype == np.int64 else float
            rows.target, rows.trials = rows.target.cast(dtype), sizes["trials"].cast(dtype)
        return rows, found[2 : len(columns)]

    def _quantities(self, rows: int) -> dict[str, Column]:
        """Those of the trials, weight and amount that were given, in that order."""
        found = {}
        if isinstance(self.trials, numbers.Number):
            found["trials"] = quantities.same_trials(self.trials, rows)
        elif self.trials is not None:
            found["trials"] = numeric(self.trials, "trials")
        if self.weight is not None:
            found["weight"] = numeric(self.weight, "weight")
        if self.amount is not None:
            found["amount"] = numeric(self.amount, "amount")
        return found

    def _counted_label(self, label: Column) -> Column:
        if self.pos_label is not None:
            raise InputError(
                f"With {option('trials')}, the label is a number of positives, so "
                f"{option('pos_label')} has no meaning. Leave it out."
            )
        return numeric(label, "label")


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


def check_higher(direction: str, subject: str) -> None:
    if direction != "higher":
        raise InputError(
            f"{subject} reads the scores as probabilities of the positive class, so it cannot take "
            f"{option('direction', direction)}. Pass 1 - score, or leave it out."
        )


def check_probability_rows(rows: Rows) -> None:
    check_higher(rows.direction, "This metric")
    check_probabilities(rows.score)


def check_probabilities(column: Column) -> None:
    low, high = column.extent()
    if low < 0 or high > 1:
        raise InputError(
            f"Probabilities must lie in [0, 1], but the {column.name} runs from {low} to {high}. "
            "Pass probabilities, not margins or percentages."
        )


def _narrowed(labels: Column) -> Column:
    """Whole labels as bytes, so that leaving rows out copies little of them."""
    if labels.dtype.kind not in "iu" or labels.dtype.itemsize == 1 or labels.nulls is not None:
        return labels
    low, high = labels.extent()
    dtype = np.dtype(np.int8 if low < 0 else np.uint8)
    if low < -128 or high > np.iinfo(dtype).max:
        return labels
    return Column(labels.name, labels.cast(dtype).block(), dtype, index=labels.index)


def _without(column: Column, absent: Array) -> Column:
    if not isinstance(column.values, np.ndarray):
        return column.take(~absent)
    return Column(column.name, without(column.values, absent), column.dtype)


def _check_finite(column: Column) -> None:
    if column.dtype.kind == "f" and not all(map(math.isfinite, column.extent())):
        raise InputError(f"The {column.name} has infinite values. Correct them or filter them out.")


def _count_by_group(mask: Array, groups: Groups) -> Array:
    if groups.codes is None:
        return np.array([np.count_nonzero(mask)])
    return np.bincount(groups.codes[mask], minlength=groups.size)
