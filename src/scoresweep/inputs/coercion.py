"""From arrays, lists and Polars, pandas or Arrow columns to a `Column`."""

from __future__ import annotations

import numbers
import sys
from decimal import Decimal
from functools import cache
from types import SimpleNamespace
from typing import Any
from uuid import UUID

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.errors import InputError
from scoresweep.forking import require_polars_threads
from scoresweep.inputs.arrow_types import readable
from scoresweep.inputs.column import TEXT, Column, to_numpy
from scoresweep.inputs.score_type import BFLOAT16
from scoresweep.inputs.vectors import is_vector_object, one_score, spark_vectors

_EXACT_INTEGERS = 2**53


def is_polars(value: object, kind: str) -> bool:
    """`isinstance` that does not import Polars."""
    return "polars" in sys.modules and isinstance(value, getattr(pl, kind))


def is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return False
    extension = pandas.api.extensions.ExtensionArray
    return isinstance(value, pandas.Series | pandas.DataFrame | pandas.Index | extension)


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def as_array(data: Any) -> Array:
    """`np.asanyarray` that takes tensors too. Floats that NumPy lacks widen exactly to float32."""
    if isinstance(data, list | tuple) and data and is_tensor(data[0]):
        data = [as_array(each) for each in data]
    if not is_tensor(data):
        array: Array = np.asanyarray(data)
        return array.astype(BFLOAT16) if array.dtype.name == "bfloat16" else array
    if data.device.type != "cpu":
        raise InputError(f"A tensor is on the device {data.device}. Pass tensor.cpu().")
    data = data.detach().to_dense()
    if str(data.dtype) == "torch.bfloat16":
        return np.asarray(data.float().numpy(force=True)).view(BFLOAT16)
    if data.is_floating_point() and data.element_size() < 4 and str(data.dtype) != "torch.float16":
        data = data.float()
    return np.asarray(data.numpy(force=True))


def without_flags(series: pl.Series) -> pl.Series:
    """Polars believes `set_sorted`, and compares and groups wrongly where it is false."""
    if not (series.flags["SORTED_ASC"] or series.flags["SORTED_DESC"]):
        return series
    return pl.Series(SimpleNamespace(__arrow_c_stream__=series.__arrow_c_stream__))


def as_column(data: Any, role: str) -> Column:
    """`role` ("label", "score", ...) names the column in errors, beside any name of its own."""
    if type(data) is np.ndarray:
        return _from_array(data, role)
    if isinstance(data, Column):
        return data
    if type(data).__module__.startswith("pyspark.sql"):
        raise InputError(
            f"The {role} is a Spark {type(data).__name__}, which holds no rows here. Pass the "
            'frame and the names of its columns, as in evaluate(frame, "label", "score").'
        )
    name = getattr(data, "name", None)
    name = f"{role} column {name!r}" if isinstance(name, str) and name not in ("", role) else role
    if isinstance(data, np.ma.MaskedArray):
        column = _from_array(np.asarray(data.data), name)
        masked = np.ma.getmaskarray(data).reshape(-1)
        if masked.any():
            column.nulls = masked if column.nulls is None else masked | column.nulls
        return column
    if isinstance(data, list | tuple):
        return _from_list(data, name)
    if is_polars(data, "Series"):
        return _from_series(data, name)
    if is_polars(data, "DataFrame") and data.width == 1:
        return as_column(data.to_series(), role)
    if is_pandas(data):
        column = _from_pandas(data, name)
        column.index = getattr(data, "index", None)
        return column
    if hasattr(data, "__arrow_c_array__") or hasattr(data, "__arrow_c_stream__"):
        return _from_series(pl.Series(readable(data, name)), name)
    if hasattr(type(data), "tocsr"):
        raise InputError(f"The {name} is a sparse matrix. {_which_axes(2)}")
    like_array = hasattr(data, "__array__") or hasattr(data, "__getitem__")
    if like_array and (array := as_array(data)).ndim:
        return _from_array(array, name)
    raise InputError(
        f"The {name} must be an array, a list or a Polars, pandas or Arrow column, not "
        f"{type(data).__name__}. Pass data for every column, or names or expressions for every one."
    )


def _from_array(array: Array, name: str) -> Column:
    if array.ndim != 1:
        if array.ndim != 2 or array.shape[1] != 1:
            one_column = "Pass one column, such as probabilities[:, 1]. " * (
                array.shape[1:] == (2,)
            )
            raise InputError(
                f"The {name} must have one dimension, but its shape is {array.shape}. "
                + one_column
                + _which_axes(array.ndim)
            )
        array = array[:, 0]
    array = as_array(array) if array.dtype.kind == "V" else array
    dtype = array.dtype
    if dtype.kind in "biuf":
        if dtype.itemsize > 8:
            return _from_array(_narrow_long_floats(array, name), name)
        return Column(name, array, dtype if dtype.isnative else dtype.newbyteorder())
    if dtype.kind in "US":
        return Column(name, array, TEXT)
    if dtype.kind in "OT":
        return _from_objects(array.tolist(), name)
    if dtype.kind in "mM":
        if np.datetime_data(dtype)[0] not in ("ms", "us", "ns") and dtype != "M8[D]":
            array = array.astype(f"{dtype.kind}8[ms]")  # Polars has no coarser unit
        return _from_series(pl.Series(array), name)
    raise InputError(f"The {name} has type {dtype}, which cannot be used. Pass real numbers.")


def _which_axes(count: int) -> str:
    return (
        "For a metric, say which axes to pool: axis=1 rates each row of a matrix, axis=0 each "
        f"column, and axis={tuple(range(count))} all the values together. A function that has no "
        "axis takes one value for each row."
    )


def _from_list(values: list[Any] | tuple[Any, ...], name: str) -> Column:
    if values and (isinstance(values[0], str) or is_vector_object(values[0])):
        return _from_objects(values, name)
    try:
        array = as_array(values)
    except InputError:
        raise
    except ValueError:
        raise InputError(f"The {name} holds lists of unequal length. Pass a flat list.") from None
    # NumPy would turn a mixture into text, or round a large integer that sits beside a float.
    rounded = array.dtype.kind == "f" and (np.abs(array) >= np.float64(_EXACT_INTEGERS)).any()
    if array.ndim == 1 and (rounded or array.dtype.kind in "US"):
        return _from_objects(values, name)
    return _from_array(array, name)


def _from_objects(values: list[Any] | tuple[Any, ...], name: str) -> Column:
    kinds = set(map(type, values)) - {type(None)}
    if kinds != {str}:
        values = [_plain_value(value) for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if kinds and all(map(is_vector_object, kinds)):
        return _from_series(spark_vectors(values), name)
    if kinds == {bool} or (len(kinds) == 1 and not issubclass(next(iter(kinds)), numbers.Number)):
        series = pl.Series(values)
        if series.dtype != pl.Object:
            return _from_series(series, name)
    if not all(issubclass(kind, numbers.Real | Decimal) for kind in kinds):
        found = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise InputError(
            f"The {name} holds values of type {found}. Convert them to numbers or to text."
        )
    nulls = np.array([value is None for value in values], bool)
    filled = [0 if value is None else value for value in values]
    array = _exact_array(filled, kinds, name)
    return Column(name, array, array.dtype, nulls if nulls.any() else None)


def _plain_value(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, UUID):
        return str(value)
    absent = value is np.ma.masked or type(value).__name__ in ("NAType", "NaTType")
    return None if absent or (isinstance(value, float | Decimal) and value != value) else value


def _exact_array(values: list[Any], kinds: set[type], name: str) -> Array:
    if kinds <= {bool, int} and values:
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(values) and max(values) <= np.iinfo(dtype).max:
                return np.array(values, dtype)
    try:
        array = np.array(values, np.float64)
    except OverflowError:
        raise too_precise(name) from None
    if len(np.unique(array)) < len(set(values)):
        raise too_precise(name)
    return array


def pandas_series(data: Any) -> pl.Series:
    """A pandas column in Polars, with NaN as null, and periods, intervals and UUIDs as text."""
    pandas = sys.modules["pandas"]
    series = pandas.Series(data)
    if isinstance(series.dtype, pandas.SparseDtype):
        series = series.sparse.to_dense()
    if isinstance(series.dtype, pandas.CategoricalDtype):
        kind = series.dtype.categories.dtype
    else:
        kind = series.dtype
    present = series.dropna().iloc[:1].tolist() if kind == np.dtype(object) else []
    if any(map(is_vector_object, present)):
        return spark_vectors(series).alias(str(series.name or ""))
    if isinstance(kind, pandas.PeriodDtype | pandas.IntervalDtype) or UUID in map(type, present):
        series = series.astype("string")
    if isinstance(kind, pandas.ArrowDtype):
        values = readable(series.array.__arrow_array__(), f"column {series.name!r}")
        series = pandas.Series(pandas.arrays.ArrowExtensionArray(values), name=series.name)
    return pl.Series(pl.from_pandas(series))


def _from_pandas(data: Any, name: str) -> Column:
    dtype = getattr(data, "dtype", None)
    if dtype is None or isinstance(dtype, np.dtype):
        return _from_array(data.to_numpy(), name)
    try:
        return _from_series(pandas_series(data), name)
    except ImportError:  # Polars needs pyarrow for these types
        return _from_array(data.to_numpy(dtype=object), name)


@cache
def _numpy_types() -> dict[Any, np.dtype[Any]]:
    names = [f"{kind}{bits}" for kind in ("Int", "UInt", "Float") for bits in (8, 16, 32, 64)]
    types = {getattr(pl, name): np.dtype(name.lower()) for name in names if hasattr(pl, name)}
    return {**types, pl.Boolean: np.dtype(bool)}


def _from_series(series: pl.Series, name: str) -> Column:
    series = without_flags(one_score(series))
    kind = series.dtype
    dtype = _numpy_types().get(type(kind))
    if dtype is None:
        if kind == pl.Null:
            return _from_series(series.cast(pl.Float64), name)
        if kind == pl.Object:
            return _from_objects(series.to_list(), name)
        if kind.is_numeric():
            return _from_wide_numbers(series, name)
        if kind.is_nested():
            raise InputError(f"The {name} has type {kind}. Pass one value for each row.")
    # Polars gives NaN for a null float, so floats need no mask.
    masked = series.null_count() and (dtype is None or dtype.kind != "f")
    nulls = to_numpy(series.is_null()) if masked else None
    if dtype is None:
        return Column(name, series, TEXT, nulls)
    if nulls is not None and dtype.kind != "b":  # a null boolean is read as false
        require_polars_threads()
        series = series.fill_null(0)
    if len(series) <= tuning.BLOCK_ROWS or dtype.kind == "b" or _is_a_view(series):
        return Column(name, to_numpy(series), dtype, nulls)
    return Column(name, series, dtype, nulls)


def _is_a_view(series: pl.Series) -> bool:
    return series.n_chunks() == 1 and not series.null_count()


def _from_wide_numbers(series: pl.Series, name: str) -> Column:
    """Decimals as float64 and 128-bit integers as int64, provided that the order is kept."""
    narrow = series.cast(pl.Int64 if series.dtype.is_integer() else pl.Float64, strict=False)
    if narrow.null_count() > series.null_count():
        raise too_precise(name)
    column = _from_series(narrow, name)
    if isinstance(series.dtype, pl.Decimal) and (series.dtype.precision or 38) > 15:
        # Up to 15 significant digits, no two decimals share a float.
        column.rounded = (series.round_sig_figs(15) != series).any()
        if column.rounded and narrow.n_unique() < series.n_unique():
            raise too_precise(name)
    return column


def _narrow_long_floats(array: Array, name: str) -> Array:
    """Rounded down, so that a returned threshold still flags the row that it came from."""
    with np.errstate(over="ignore"):
        narrow = array.astype(np.float64)
        narrow = np.where(narrow > array, np.nextafter(narrow, -np.inf), narrow)
    if len(np.unique(narrow)) < len(np.unique(array)):
        raise too_precise(name)
    return narrow


def too_precise(name: str) -> InputError:
    return InputError(
        f"The {name} has values that 64 bits cannot hold or tell apart. Cast it to float64 to "
        "accept those ties, or pass its ranks."
    )
