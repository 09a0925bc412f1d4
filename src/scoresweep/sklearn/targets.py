"""Inputs as scikit-learn reads them: labels, indicator matrices, scores and weights."""

from __future__ import annotations

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.errors import InputError
from scoresweep.inputs import coercion
from scoresweep.inputs.classes import distinct_classes, first_fraction
from scoresweep.inputs.coercion import as_column, is_pandas, is_polars
from scoresweep.inputs.column import Column
from scoresweep.inputs.options import shown
from scoresweep.inputs.rows import MAX_WEIGHT
from scoresweep.sklearn.parameters import check_arrays, is_sparse
from scoresweep.threads import slices, thread_map

ANY_NUMBER = 2**29  # of classes: scikit-learn sets no limit


def as_array(data: Any, name: str) -> Array:
    if isinstance(data, Mapping | Set):
        raise InputError(f"{name} must be an array or a list, not a {type(data).__name__}.")
    if np.ma.is_masked(data):
        raise InputError(f"{name} has masked values. Fill them, or filter those rows out.")
    array = np.asarray(coercion.as_array(data))
    if not array.ndim:
        raise TypeError(f"{name} must be an array or a list, not the single value {data!r}.")
    if array.dtype.kind == "c" or array.ndim > 2:
        raise InputError(
            f"{name} has type {array.dtype} and shape {array.shape}. Pass real values in one or "
            "two dimensions."
        )
    if array.dtype == object and is_pandas(data) and array.size:
        kinds = {dtype.kind for dtype in (data.dtypes if array.ndim == 2 else [data.dtype])}
        if kinds <= set("biuf"):  # nullable types, or a frame of several
            return np.asarray(data.to_numpy(np.float64, na_value=np.nan))
    return array


def read_target(data: Any, name: str) -> Any:
    """A `Column` of class labels, or an indicator matrix, dense or CSR, with a column per label."""
    if is_sparse(data):
        if data.ndim != 2 or data.shape[1] < 2:
            raise TypeError(f"{name} is sparse, which is for multilabel targets. Pass an array.")
        matrix = data.tocsr()
        if len(values := _indicator_values(matrix.data, name)) == 2 and 0 not in values:
            raise _not_indicators(name)
        return matrix
    if _is_text_series(data):
        return _complete(as_column(data, name))
    array = as_array(data, name)
    if array.ndim == 2 and array.shape[1] != 1:
        if not array.size:
            raise _empty_input()
        _indicator_values(array.ravel("K"), name)
        return array
    if array.dtype.kind in "SO" and array.size and not isinstance(array.flat[0], str):
        if isinstance(array.flat[0], bytes):
            raise TypeError(f"{name} holds bytes. Decode them, or pass integers.")
        raise InputError(f"{name} holds objects of unknown type. Pass numbers or strings.")
    column = _complete(as_column(array, name))
    if (example := first_fraction(column)) is not None:
        raise InputError(
            f"{name} has the value {example}, but continuous targets are not supported. Pass "
            "classes, not scores."
        )
    return column


def _is_text_series(data: Any) -> bool:
    """Such a column is read in place: as an array it would be a Python object for each row."""
    if is_polars(data, "Series"):
        return str(data.dtype.base_type()) in ("String", "Categorical", "Enum")
    if type(data) is np.ndarray or not is_pandas(data) or data.ndim != 1:
        return False
    values = getattr(data.dtype, "categories", data)
    return str(values.dtype) in ("str", "string")


def _complete(column: Column) -> Column:
    if column.nulls is not None:
        raise InputError(f"Input {column.name} contains NaN or None. Filter those rows out.")
    return column


def _indicator_values(values: Array, name: str) -> Array:
    column = as_column(values, name) if values.dtype.kind in "biuf" else None
    if column is None or first_fraction(column) is not None:
        raise _not_indicators(name)
    if len(found := classes_in(column)) > 2:
        raise _not_indicators(name)
    return found


def _not_indicators(name: str) -> InputError:
    return InputError(
        f"{name} has several columns, but multioutput targets are not supported. Pass one column "
        "of classes, or a matrix of 0 and 1."
    )


def _empty_input() -> InputError:
    return InputError("Found an empty input array. Pass at least one sample.")


def classes_in(column: Column) -> Array:
    return distinct_classes(column, ANY_NUMBER)


def check_lengths(*inputs: Any) -> None:
    sizes = [one.shape[0] if is_sparse(one) else len(one) for one in inputs if one is not None]
    if len(set(sizes)) > 1:
        raise InputError(f"Found inputs with inconsistent numbers of samples: {sizes}.")
    if not sizes[0]:
        raise _empty_input()


def read_numbers(data: Any, name: str) -> Array:
    array = as_array(data, name)
    if array.dtype.kind in "US":
        raise InputError(f"{name} holds text. Pass numbers.")
    return array if array.dtype.kind in "biuf" else array.astype(np.float64)


def read_scores(data: Any, name: str = "y_score", limits: tuple[int, int] | None = None) -> Array:
    scores = read_numbers(data, name)
    if scores.dtype.kind == "f" or limits:
        low, high = as_column(scores.ravel("K"), name).extent()
        if not -np.inf < low <= high < np.inf:
            raise InputError(f"Input {name} contains NaN or infinity. Pass finite scores.")
        if limits and not limits[0] <= low <= high <= limits[1]:
            raise InputError(f"{name} runs from {low} to {high}. Pass probabilities, from 0 to 1.")
    return scores


def read_scored(
    y_true: Any,
    y_score: Any,
    sample_weight: Any,
    name: str = "y_score",
    limits: tuple[int, int] | None = None,
) -> tuple[Any, Array, Column | None]:
    """The target, the scores and the weights."""
    check_arrays(y_true=y_true, **{name: y_score})
    check_arrays(sample_weight=sample_weight, optional=True)
    target, scores = read_target(y_true, "y_true"), read_scores(y_score, name, limits)
    weight = read_weights(sample_weight)
    check_lengths(target, scores, weight)
    if not scores.size:
        raise _empty_input()
    return target, scores, weight


def sum_to_one(scores: Array, tolerance: float) -> bool:
    def check(rows: slice) -> bool:
        sums = np.einsum("ij->i", scores[rows], dtype=np.float64, casting="same_kind")
        return bool((np.abs(sums - 1) <= tolerance).all())

    return all(thread_map(check, slices(0, len(scores), tuning.BLOCK_ROWS), scores.size))


def read_weights(data: Any) -> Column | None:
    """Zero weights stay: the classes of their rows still count as present."""
    if data is None:
        return None
    weight = as_column(read_numbers(data, "sample_weight"), "sample_weight").cast(np.float64)
    low, high = weight.extent()
    if not 0 <= low <= high <= MAX_WEIGHT:
        raise InputError(
            f"sample_weight runs from {low} to {high}, but weights must be finite, not negative "
            f"and at most {MAX_WEIGHT}. Correct or rescale them."
        )
    if high == 0 and len(weight):
        raise InputError("Sample weights must contain at least one non-zero number.")
    return weight


def not_a_label(pos_label: Any, classes: Array) -> InputError:
    return InputError(f"pos_label={pos_label} is not a valid label. Pass one of {shown(classes)}.")
