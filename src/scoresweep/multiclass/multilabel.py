"""Areas where each row may have any number of labels: a binary problem for each label or row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, Floats
from scoresweep.engine.answering import answer_one
from scoresweep.engine.summary import by_group
from scoresweep.errors import InputError
from scoresweep.inputs.alignment import check_row_order
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.coercion import as_array, is_pandas, is_polars, too_precise
from scoresweep.inputs.column import Column
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.reader import Reader, numeric
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.metrics.areas import Totals
from scoresweep.multiclass.areas import weighted_mean
from scoresweep.multiclass.naming import paired_by_name
from scoresweep.multiclass.scores import columns_of, in_polars, width_of
from scoresweep.threads import slices, thread_map

AVERAGES = "macro", "weighted", "micro", "samples", None


def is_indicator_matrix(y: Any) -> bool:
    return width_of(y) > 1


def multilabel_area(
    values_of: Callable[[Rows], Array], reader: Reader, y: Any, score: Any, average: str | None
) -> float | Floats:
    """NaN where undefined. `values_of` gives the area of each group of some binary rows."""
    check_choice("average", average, AVERAGES)
    matrices = _Matrices.read(reader, y, score)
    size, labels = matrices.scores.shape
    everything = slice(None)
    if average == "micro":
        return float(values_of(matrices.rows(everything, everything, None))[0])

    def measure(part: slice) -> tuple[Array, Array]:
        """The areas of some labels or rows, and what each counts for in the mean."""
        if average == "samples":
            rows = matrices.rows(part, everything, "row")
            return values_of(replace(rows, weight=None)), _weight_of_groups(rows)
        rows = matrices.rows(everything, part, "label")
        if average != "weighted":
            return values_of(rows), np.ones(rows.groups.size)
        totals = answer_one(rows, Totals())
        return values_of(rows), by_group(totals, "positives", rows.groups.size, 0)

    count, each = (size, labels) if average == "samples" else (labels, size)
    parts = slices(0, count, max(8 * tuning.BLOCK_ROWS // max(each, 1), 1)) or [slice(0)]
    found = thread_map(measure, parts, size * labels)
    areas, shares = map(np.concatenate, zip(*found, strict=True))
    with np.errstate(all="ignore"):
        return areas if average is None else float(weighted_mean(areas, shares))


def _weight_of_groups(rows: Rows) -> Array:
    """Of groups whose rows have one weight; 0 for a group that has lost them all."""
    weights = np.zeros(rows.groups.size)
    weights[rows.groups.codes] = 1 if rows.weight is None else rows.weight.block()
    return weights


@dataclass
class _Matrices:
    """Two matrices of one shape, and the reader whose columns have a value for each row."""

    reader: Reader
    labels: Array
    scores: Array

    @staticmethod
    def read(reader: Reader, y: Any, score: Any) -> _Matrices:
        if reader.trials is not None or reader.amount is not None:
            raise InputError("trials and amount are for one column of labels. Leave them out.")
        check_row_order(y, score, reader.weight)
        (labels, label_names), (scores, names) = _matrix(y, "label"), _matrix(score, "score")
        if labels.shape != scores.shape or labels.ndim != 2:
            raise InputError(
                f"The labels have the shape {labels.shape} but the scores have {scores.shape}. "
                "Pass a score for each label of each row, or flatten both with .reshape(-1)."
            )
        order = paired_by_name(label_names, names)
        weight = None if reader.weight is None else numeric(reader.weight, "weight")
        if weight is not None and len(weight) != len(labels):
            raise InputError(
                f"The labels have {len(labels):,} rows but the {weight.name} has {len(weight):,}. "
                "Pass a weight for each row."
            )
        scores = scores if order == sorted(order) else scores[:, order]
        return _Matrices(replace(reader, weight=weight), labels, scores)

    def rows(self, rows: slice, columns: slice, by: Literal["row", "label"] | None) -> Rows:
        """A binary row for each of these cells, in the order that the scores lie in memory."""
        order: Any = "F" if self.scores.flags.f_contiguous else "C"
        labels, scores = self.labels[rows, columns], self.scores[rows, columns]

        def flat(values: Array) -> Array:
            return np.broadcast_to(values, scores.shape).flatten(order)

        groups, weight = Groups(), self.reader.weight
        if by is not None:
            size = scores.shape[by == "label"]
            codes = np.arange(size, dtype=np.int32)
            groups = Groups(flat(codes if by == "label" else codes[:, np.newaxis]), size)
        if weight is not None:
            nulls = None if weight.nulls is None else flat(weight.nulls[rows, np.newaxis])
            weight = Column(
                weight.name, flat(weight.block(rows)[:, np.newaxis]), weight.dtype, nulls
            )
        reader = replace(self.reader, weight=weight, groups=groups, audit=Audit())
        try:
            return reader.binary(labels.ravel(order), scores.ravel(order))
        except InputError:
            self._find_the_fault()
            raise

    def _find_the_fault(self) -> None:
        """Label by label, an error names the right column and row."""
        for at in range(self.scores.shape[1]):
            replace(self.reader, audit=Audit()).binary(
                numeric(self.labels[:, at], f"label column {at}"),
                numeric(self.scores[:, at], f"score column {at}"),
            )


def _matrix(data: Any, role: str) -> tuple[Array, list[Any]]:
    """With nulls masked, and the names of its columns if they have any."""
    data = in_polars(data.toarray() if hasattr(type(data), "toarray") else data)
    if not (is_pandas(data) or is_polars(data, "DataFrame") or is_polars(data, "Series")):
        try:
            return as_array(data), []
        except ValueError as error:
            raise InputError(f"The {role}s must be a matrix or a frame. {error}") from None
    found, names = columns_of(data)
    columns = [numeric(column, role) for column in found]
    matrix = np.stack([column.block() for column in columns]).T
    for column in columns:
        is_rounded = matrix.dtype.kind == "f" and column.dtype.kind in "iu"
        if is_rounded and max(map(abs, column.extent())) > 2**53:
            raise too_precise(column.name)
    if any(column.nulls is not None for column in columns):
        complete = np.zeros(len(matrix), bool)
        nulls = [complete if column.nulls is None else column.nulls for column in columns]
        matrix = np.ma.array(matrix, mask=np.stack(nulls).T)
    return matrix, names
