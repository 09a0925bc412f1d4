"""Watching a model's scores before the labels arrive."""

from __future__ import annotations

from typing import Any, Unpack

from scoresweep.aliases import Data
from scoresweep.api.signatures import IntoColumns, on_tables
from scoresweep.api.sweep import Sweep
from scoresweep.backends.calls import TableCall
from scoresweep.metrics.bins import Binning
from scoresweep.monitoring.drift import drift_since
from scoresweep.monitoring.stability import psi_of
from scoresweep.policy import with_policy_keys
from scoresweep.query.options import Following, MemoryOptions, Trials, Weights, with_options
from scoresweep.query.plan import RowOptions
from scoresweep.query.unions import GroupingSets, Window
from scoresweep.uncertainty.intervals import Confidence, WeightsAre


class _PsiOptions(Weights, Following): ...


class _DriftOptions(Weights, Trials, Following, MemoryOptions): ...


@with_options
def psi(
    reference: Data | Sweep, current: Data, bins: Binning = 10, **options: Unpack[_PsiOptions]
) -> float:
    """The population stability index: the sum over bins of (q - p) ln(q / p).

    p and q are a bin's shares of the two samples. A bin that is empty in just one of them counts
    there as half a row. Floats of different widths are compared in the narrower.

    Parameters
    ----------
    reference : data or Sweep
        The earlier scores. A `Sweep` brings its own weights and direction.
    current : data
        The new scores. `weight` applies to these.
    bins : int or list of numbers, default 10
        So many bins of equal mass in the reference, as in `lift_table`, or their edges.

    Returns
    -------
    float
        With few rows, chance alone makes it large. `drift` gives a p-value too.

    Examples
    --------
    >>> round(psi([1, 2, 3, 4], [1, 3, 3, 4], bins=2), 4)
    0.2747
    """
    return psi_of(_scores_of(reference), current, bins, RowOptions(**options))


@on_tables
def drift(
    data: Any,
    score: IntoColumns | None = None,
    reference: Any = None,
    by: IntoColumns | None = None,
    bins: Binning = 10,
    threshold: Any = None,
    *,
    totals: GroupingSets | None = None,
    window: Window | None = None,
    weights_are: WeightsAre = "sampling",
    **options: Unpack[_DriftOptions],
) -> Any:
    """How far each group's scores have moved from a reference. It needs no labels.

    Parameters
    ----------
    data : table
        Any table that `evaluate` takes.
    score : a column's name or expression, or a list of them
        A list adds the column `model`. For a counts table, leave it out.
    reference : table, data or Sweep
        A table has the same columns or is a counts table, and each group is compared with its own
        past there, by those of the keys that it has. A column or a `Sweep` serves every group.
    by : names or expressions, optional
        The group keys.
    bins : int or list of numbers, default 10
        For `psi`: so many bins of equal mass in the reference, or their edges.
    threshold : number, Cutoff, Policy or table from evaluate, optional
        Adds `flag_rate`, the share of rows that it flags.
    totals : "rollup", "cube" or list of lists of keys, optional
        Add subtotals, as in `evaluate`.
    window : dict, optional
        As in `evaluate`. Each day's window is compared with all the days of the reference.

    Returns
    -------
    table
        The keys, `rows`, `mean_score`, `psi`, `ks` (the exact Kolmogorov-Smirnov distance) and
        `p_value`, which has Holm's correction over the table. A group with no past has nulls.

    Examples
    --------
    >>> import polars as pl
    >>> march = pl.DataFrame({"shop": [*"aabb"], "p": [1, 2, 7, 8]})
    >>> april = pl.DataFrame({"shop": [*"aabb"], "p": [1, 2, 8, 9]})
    >>> drift(april, "p", march, by="shop", threshold=8).select("shop", "ks", "flag_rate").rows()
    [('a', 0.0, 0.0), ('b', 0.5, 1.0)]
    """
    call = TableCall.of(with_policy_keys(by, threshold), options)
    call = call._replace(totals=totals, window=window)
    confidence = Confidence(weights_are=weights_are)
    return drift_since(call, data, score, _scores_of(reference), bins, threshold, confidence)


def _scores_of(reference: Any) -> Any:
    return reference._runs if isinstance(reference, Sweep) else reference
