"""Areas where each row may have any number of labels: a binary problem for each label or row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from scoresweep.aliases import Array, Floats
from scoresweep.engine.answering import answer_one
from scoresweep.engine.summary import by_group
from scoresweep.errors import InputError
from scoresweep.inputs.alignment import check_row_order
from scoresweep.inputs.audit import Audit
from scoresweep.inputs.coercion import (
    as_array,
    as_column,
    is_pandas,
    is_polars,
    is_tensor,
    too_precise,
)
from scoresweep.inputs.column import TEXT, Column
from scoresweep.inputs.options import check_choice
from scoresweep.inputs.reader import Reader, numeric
from scoresweep.inputs.rows import Groups, Rows
from scoresweep.inputs.slices import Slices, SparseRows
from scoresweep.metrics.areas import Totals
from scoresweep.multiclass.areas import weighted_mean
from scoresweep.multiclass.naming import paired_by_name
from scoresweep.multiclass.scores import columns_of, in_polars, width_of

# The axes that each average pools.
AVERAGES = {"macro": 0, "weighted": 0, "micro": (0, 1), "samples": 1, None: 0}


def is_indicator_matrix(y: Any) -> bool:
    return width_of(y) > 1


def multilabel_area(
    values_of: Callable[[Rows], Array], reader: Reader, y: Any, score: Any, average: str | None
) -> float | Floats:
    """NaN where undefined. `values_of` gives the area of each group of some binary rows."""
    check_choice("average", average, AVERAGES)
    if reader.trials is not None or reader.amount is not None:
        raise InputError("trials and amount are for one column of labels. Leave them out.")
    check_row_order(y, score, reader.weight)
    arrays = paired_arrays(y, score)
    shape = arrays["label"].shape
    if shape != arrays["score"].shape or len(shape) != 2:
        raise InputError(
            f"The labels have the shape {shape} but the scores have {arrays['score'].shape}. "
            "Pass a score for each label of each row, or say with axis which axes to pool."
        )
    if reader.weight is not None:
        weight = numeric(reader.weight, "weight")
        if len(weight) != shape[0]:
            raise InputError(
                f"The labels have {shape[0]:,} rows but the {weight.name} has {len(weight):,}. "
                "Pass a weight for each row."
            )
        arrays["weight"] = _values(weight)[:, np.newaxis]

    def measure(columns: dict[str, Array], groups: Groups, audit: Audit) -> Array:
        """The areas of some labels or rows, beside what each counts for in the mean."""
        own = replace(reader, weight=columns.get("weight"), groups=groups, audit=audit)
        rows, shares = own.binary(columns["label"], columns["score"]), np.ones(groups.size)
        if average == "samples":
            rows, shares = replace(rows, weight=None), _weight_of_groups(rows)
        elif average == "weighted":
            shares = by_group(answer_one(rows, Totals()), "positives", groups.size, 0)
        return np.stack([values_of(rows), shares], axis=1)

    areas, shares = Slices.of(arrays, AVERAGES[average]).map(measure).reshape(-1, 2).T
    with np.errstate(all="ignore"):
        return areas.copy() if average is None else float(weighted_mean(areas, shares))


def _weight_of_groups(rows: Rows) -> Array:
    """Of groups whose rows have one weight; 0 for a group that has lost them all."""
    weights, codes = np.zeros(rows.groups.size), rows.groups.codes
    at = np.zeros(len(rows), int) if codes is None else codes
    weights[at] = 1 if rows.weight is None else rows.weight.block()
    return weights


def paired_arrays(y: Any, score: Any) -> dict[str, Any]:
    """By role. The columns of two frames are paired by their names."""
    (labels, label_names), (scores, names) = any_array(y, "label"), any_array(score, "score")
    if labels.shape == scores.shape:
        way_out = "Rename them, or pass .to_numpy() to pair them by position"
        order = paired_by_name(label_names, names, way_out)
        scores = scores if order == sorted(order) else scores[:, order]
    return {"label": labels, "score": scores}


def any_array(data: Any, role: str) -> tuple[Any, list[Any]]:
    """Data of any shape with its nulls masked, and the names of its columns if they have any."""
    if (
        role != "score"
        and is_tensor(data)
        and data.ndim == 2
        and str(data.layout) != "torch.strided"
    ):
        from scipy.sparse import coo_array

        cells = data.to_sparse_coo().coalesce()
        data = coo_array((as_array(cells.values()), as_array(cells.indices())), tuple(data.shape))
    if hasattr(type(data), "tocsr"):
        if role == "score":
            raise InputError("Sparse scores leave most cells without one. Pass a dense array.")
        return SparseRows(data) if data.ndim == 2 else data.toarray(), []
    data = in_polars(data)
    if not (is_pandas(data) or is_polars(data, "DataFrame") or is_polars(data, "Series")):
        try:
            array = as_array(data)
        except ValueError as error:
            raise InputError(f"The {role}s must be an array or a frame. {error}") from None
        return array if isinstance(array, np.ma.MaskedArray) else np.asarray(array), []
    if len(data.shape) == 1 and width_of(data) == 1:
        return _values(as_column(data, role)), []
    if (
        is_pandas(data)
        and len(kinds := set(data.dtypes)) == 1
        and isinstance(kinds.pop(), np.dtype)
    ):
        return data.to_numpy(), list(data.columns)  # a view, where the frame is one block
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


def _values(column: Column) -> Array:
    values = np.asarray(column.values) if column.dtype == TEXT else column.block()
    return values if column.nulls is None else np.ma.array(values, mask=column.nulls)
