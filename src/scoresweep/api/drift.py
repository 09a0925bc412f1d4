"""Watching a model's scores before the labels arrive."""

from __future__ import annotations

from functools import partial
from typing import Any

from scoresweep.aliases import Data, Missing
from scoresweep.api.signatures import Folder, IntoColumn, IntoColumns, on_tables
from scoresweep.api.sweep import Sweep
from scoresweep.backends.calls import TableCall
from scoresweep.inputs.score_type import Direction
from scoresweep.metrics.bins import Binning
from scoresweep.monitoring.stability import drift_plan, psi_of
from scoresweep.query.plan import RowOptions


def psi(
    reference: Data | Sweep,
    current: Data,
    bins: Binning = 10,
    *,
    direction: Direction | None = None,
    weight: Data | None = None,
    missing: Missing = "raise",
) -> float:
    """The population stability index: the sum over bins of (q - p) ln(q / p).

    p and q are a bin's shares of the two samples. `bins` is a list of edges, or a number of bins
    of equal mass in the reference, as in `lift_table`. A bin that is empty in just one sample makes
    the index infinite. `weight` is for `current`; a `Sweep` brings its own, and its direction.

    >>> round(psi([1, 2, 3, 4], [1, 3, 3, 4], bins=2), 4)
    0.2747
    """
    options = RowOptions(weight, missing, direction=direction)
    return psi_of(_scores_of(reference), current, bins, options)


@on_tables
def drift(
    data: Any,
    score: IntoColumn,
    reference: Data | Sweep,
    by: IntoColumns | None = None,
    bins: Binning = 10,
    threshold: Any = None,
    *,
    direction: Direction | None = None,
    weight: IntoColumn | None = None,
    trials: IntoColumn | int | None = None,
    missing: Missing = "raise",
    memory_limit: int | str | None = None,
    spill_dir: Folder | None = None,
) -> Any:
    """The keys, `rows`, `mean_score`, `psi` and `ks` of each group's scores against a reference.

    `ks` is the exact two-sample Kolmogorov-Smirnov distance. A `threshold` adds `flag_rate`; it is
    a number, a `Cutoff` or a table from `evaluate`. The rest is as in `psi` and `evaluate`.

    >>> import polars as pl
    >>> tonight = pl.DataFrame({"p": [1, 3, 4, 4]})
    >>> drift(tonight, "p", [1, 2, 3, 4], bins=2, threshold=4).drop("psi").row(0, named=True)
    {'rows': 4, 'mean_score': 3.0, 'ks': 0.25, 'flag_rate': 0.5}
    """
    options = RowOptions(weight, missing, direction=direction, trials=trials)
    call = TableCall(by, options, memory_limit, spill_dir)
    return call.on_table(partial(drift_plan, _scores_of(reference), bins, threshold), data, score)


def _scores_of(reference: Data | Sweep) -> Any:
    return reference._runs if isinstance(reference, Sweep) else reference
