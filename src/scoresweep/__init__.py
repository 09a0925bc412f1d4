"""Exact ROC and PR curves, their areas and the best cutoff, for millions to billions of rows.

Start here, to choose a threshold, ship it and check it on new rows:

>>> import polars as pl
>>> import scoresweep as ss
>>> march = pl.DataFrame({"label": [0, 1, 0, 1], "score": [0.2, 0.4, 0.6, 0.8]})
>>> ss.roc_auc(march["label"], march["score"])
0.75
>>> best = ss.best_cutoff(march["label"], march["score"], ss.MinCost(fp=1, fn=20))
>>> policy = ss.Policy(best)  # .save(path) writes a file, and .sql("score") gives SQL
>>> april = pl.DataFrame({"label": [0, 1, 1], "score": [0.1, 0.3, 0.9]})
>>> ss.apply_thresholds(april, policy, "score")["flag"].to_list()
[False, False, True]
>>> ss.evaluate(april, "label", "score", cutoff=policy).select("precision", "recall").row(0)
(1.0, 0.5)

Then call `help` on the name that you need:

- Metrics and thresholds for each group of a table: `evaluate`, `curves`.
- One number: `roc_auc` (AUROC), `average_precision` (AUPRC), `recall` (sensitivity), `f1` (Dice),
  `log_loss` and others. Given column names, they return a Polars expression.
- Ways to choose a threshold: `Rule` lists them, and `Cutoff` describes the result.
- How sure a result is: `roc_auc_ci`, `compare`, `bootstrap`, `cross_fit_cutoff`.
- What went wrong or has changed: `worst_errors`, `changes`, `drift`, `disparity`.
- Charts and an HTML report: `scoresweep.plot`, `scoresweep.report`.
- In place of `sklearn.metrics` and of Spark's evaluator: `scoresweep.sklearn`, `scoresweep.spark`.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

__version__ = "0.3.0"
_SUBPACKAGES = "plot", "report", "sklearn", "spark"

if TYPE_CHECKING:
    from scoresweep.public import *  # noqa: F403
else:
    # Names load on first use, so that `scoresweep --help` does not wait for Numba.

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return import_module(f"scoresweep.{name}")
        if name == "__all__" or not (name.startswith("_") or _is_module(name)):
            public = import_module("scoresweep.public")
            globals().update({key: getattr(public, key) for key in [*public.__all__, "__all__"]})
            if name in globals():
                return globals()[name]
        raise AttributeError(f"module 'scoresweep' has no attribute {name!r}")

    def __dir__() -> list[str]:
        # A subpackage shows once imported: `help` reads each name, and an extra may be absent.
        own = [name for name in globals() if name.startswith("__") or name in _SUBPACKAGES]
        return [*__getattr__("__all__"), *own]

    def _is_module(name: str) -> bool:
        """`from scoresweep import tuning` asks for an attribute before it looks for a module."""
        return find_spec(f"scoresweep.{name}") is not None
