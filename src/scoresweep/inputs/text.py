"""Long pandas columns of text. Polars converts them a value at a time, on one thread."""

from __future__ import annotations

import sys
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array, pl
from scoresweep.inputs.arrow_views import with_views
from scoresweep.inputs.coercion import pandas_series
from scoresweep.inputs.numbering import number_array

if TYPE_CHECKING:
    import pandas as pd


def quick_series(column: pd.Series) -> pl.Series:
    """What `pandas_series` gives."""
    if len(column) <= tuning.BLOCK_ROWS:
        return pandas_series(column)
    pandas = sys.modules["pandas"]
    column = pandas.Series(column, copy=False)
    kind = column.dtype
    if isinstance(kind, pandas.StringDtype) and kind.storage == "pyarrow":
        return pl.Series(with_views(column.array.__arrow_array__()))
    if isinstance(kind, pandas.CategoricalDtype):
        return _from_examples(column, column.array.codes)
    if kind == np.dtype(object):  # readers of files make one object for each distinct text
        addresses = _addresses(np.ascontiguousarray(column.to_numpy()))
        if 2 * len(np.unique(first := addresses[: tuning.BLOCK_ROWS])) <= len(first):
            return _from_examples(column, addresses)
    return pandas_series(column)


def _addresses(objects: Array) -> Array:
    layout = objects.__array_interface__ | {"typestr": np.dtype(np.intp).str}
    del layout["descr"]
    return np.asarray(SimpleNamespace(__array_interface__=layout, owner=objects))


def _from_examples(column: pd.Series, identities: Array) -> pl.Series:
    """Rows with the same identity hold the same value, so only one of them is converted."""
    examples, codes = number_array(identities)
    return pandas_series(column.iloc[examples])[pl.Series(codes.view(np.uint32))]
