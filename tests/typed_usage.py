"""What a type checker should see; `test_typing.py` runs mypy on this file."""

from typing import assert_type

import numpy as np
import polars as pl

import scoresweep as ss

assert_type(ss.roc_auc(np.zeros(2, bool), np.zeros(2)), float)
assert_type(ss.average_precision([0, 1], pl.Series([0.1, 0.2]), pos_label=1), float)
assert_type(ss.roc_auc("y", pl.col("s"), max_fpr=0.1), pl.Expr)
assert_type(ss.best_cutoff([0, 1], [1, 2], ss.Budget(rows=1)), ss.Cutoff)
assert_type(ss.best_fbeta([0, 1], [1, 2]).precision, float)
assert_type(ss.best_fbeta("y", "s", beta=2), pl.Expr)
assert_type(ss.mse(y=[0], predicted=[1]), float)
assert_type(ss.r2("y", "p"), pl.Expr)
ss.ks([0, 1], [1, 2], weight=[1, 2], direction="lower")
ss.ks([0, 1], [1, 2], amount=[1, 2])  # type: ignore[call-overload]
ss.ks([0, 1], [1, 2], direction="down")  # type: ignore[call-overload]
