"""Reading numeric targets and their predictions."""

from typing import Any

import numpy as np

from scoresweep.inputs.reader import Reader, numeric
from scoresweep.inputs.rows import Rows


def read_regression(reader: Reader, y: Any, predicted: Any) -> Rows:
    rows, _ = reader.complete(numeric(y, "target"), numeric(predicted, "prediction"), finite=True)
    if rows.target.dtype == rows.score.dtype == np.float64:
        return rows
    # The difference of two large integers needs more bits than float64 has.
    wide = [c for c in (rows.target, rows.score) if c.dtype.kind in "iu" and c.dtype.itemsize > 4]
    large = any(abs(int(end)) > 2**53 for column in wide for end in column.extent())
    dtype = np.longdouble if large else np.float64
    rows.target, rows.score = rows.target.cast(dtype), rows.score.cast(dtype)
    return rows
