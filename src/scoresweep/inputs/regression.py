"""Reading numeric targets and their predictions."""

from typing import Any

import numpy as np

from scoresweep.inputs.column import Column
from scoresweep.inputs.reader import Reader, numeric
from scoresweep.inputs.rows import Rows


def read_regression(reader: Reader, y: Any, predicted: Any) -> Rows:
    rows, _ = reader.complete(numeric(y, "target"), numeric(predicted, "prediction"), finite=True)
    rows.target, rows.score = _exactly(rows.target), _exactly(rows.score)
    return rows


def _exactly(column: Column) -> Column:
    """As float64, but for integers that it would round."""
    is_wide = column.dtype.kind in "iu" and column.dtype.itemsize == 8
    return column if is_wide and max(map(abs, column.extent())) > 2**53 else column.cast(np.float64)
