"""The nightly job: keep each day's counts, and see what got worse."""

from __future__ import annotations

from functools import partial
from typing import Any, Unpack

from scoresweep.api.signatures import IntoColumn, IntoColumns, Metrics, on_tables
from scoresweep.backends.calls import TableCall
from scoresweep.errors import InputError
from scoresweep.monitoring.changes import Gate, changes_since
from scoresweep.policy import with_policy_keys
from scoresweep.query.count_lines import count_columns
from scoresweep.query.counts import counts_plan
from scoresweep.query.options import AmountTableOptions, CutoffTableOptions
from scoresweep.query.unions import GroupingSets, Window
from scoresweep.uncertainty.intervals import Confidence, WeightsAre


@on_tables
def score_counts(
    data: Any,
    label: IntoColumn | None = None,
    score: IntoColumn | None = None,
    by: IntoColumns | None = None,
    digits: int | None = None,
    **options: Unpack[AmountTableOptions],
) -> Any:
    """Count the negatives and positives at each score of each group.

    The result is a *counts table*. Store it in place of the rows: `evaluate` and the other table
    functions read it when you leave out `label` and `score`. To merge two, concatenate them, or
    sum them by keys and score in any engine.

    Parameters
    ----------
    data : table
        Rows, or a counts table that you want with fewer keys or digits.
    label, score : str or expression, optional
        The true labels and the scores. Leave both out for a counts table.
    by : str, expression or list of them, optional
        The keys to keep. Later calls can group by any of them.
    digits : int, optional
        Cut the scores to this many significant digits, from 1 to 15. They move toward the side
        that is not flagged, so a threshold found in the table gives the same counts on the rows.
        With 3, a group has at most 900 lines for each power of ten. By default scores stay exact.

    Returns
    -------
    DataFrame
        The keys, `score`, `negatives` and `positives`. A `weight` adds `negative_squares` and
        `positive_squares`, an `amount` adds `negative_amount` and `positive_amount`, and
        `direction="lower"` adds `direction`. A Spark frame gives a Spark frame.

    Examples
    --------
    >>> import polars as pl, scoresweep as ss
    >>> rows = pl.DataFrame({"y": [1, 0, 1, 0], "p": [0.871, 0.879, 0.5, 0.0123]})
    >>> counts = ss.score_counts(rows, "y", "p", digits=2)
    >>> counts.rows()
    [(0.87, 1, 1), (0.5, 0, 1), (0.012, 1, 0)]
    >>> ss.evaluate(counts)["roc_auc"].item()
    0.625
    """
    opened = TableCall.of(by, options).opened(data, label, score)
    for key in count_columns(opened.table.key_names(by)).values():
        raise InputError(f"The key {key!r} is also a column of a counts table. Rename it.")
    return opened.run(partial(counts_plan, digits))


@on_tables
def changes(
    data: Any,
    label: IntoColumn | None = None,
    score: IntoColumn | None = None,
    reference: Any = None,
    by: IntoColumns | None = None,
    metrics: Metrics = "roc_auc",
    cutoff: Any = None,
    min_change: float = 0,
    level: float = 0.95,
    *,
    totals: GroupingSets | None = None,
    window: Window | None = None,
    weights_are: WeightsAre = "sampling",
    **options: Unpack[CutoffTableOptions],
) -> Any:
    """Find the groups whose metrics got worse since a reference, such as last week.

    Small groups move a lot by chance, so each change is tested, and the tests are corrected for
    their number. When nothing has changed, at most `1 - level` of calls mark any row as worse.

    Parameters
    ----------
    data : table
        The new rows, or a counts table.
    label, score : str or expression, optional
        The true labels and the scores. Leave both out for a counts table.
    reference : table
        Other rows with the same columns, or a counts table. It must share no rows with `data`.
    by : str, expression or list of them, optional
        The group keys. Each group is compared with its own rows in the reference. A `Policy` as
        `cutoff` adds its own.
    metrics : str or list of str, default "roc_auc"
        "roc_auc", "gini", or rates at `cutoff`, such as "recall", "precision" and "fpr".
    cutoff : number, Cutoff, Policy or table, optional
        The threshold that you shipped. Rates need it.
    min_change : float, default 0
        A smaller fall is never worse, however sure it is.
    totals : "rollup", "cube" or list of lists of keys, optional
        Add subtotals, as in `evaluate`.
    window : dict, optional
        As in `evaluate`. Each day's window is compared with all the days of the reference.

    Returns
    -------
    DataFrame
        A row for each group of `data` and each metric: the keys, `metric`, `before`, `now`, their
        difference `change` with its interval from `low` to `high`, a two-sided `p_value` after
        Holm's correction, and `worse`. For "fpr" and "fnr" a rise is worse, and for "flag_rate" a
        move either way. A group with too few rows on either side has nulls from `change` on.

    Examples
    --------
    >>> import polars as pl, scoresweep as ss
    >>> last_week = pl.DataFrame({"y": [1, 0] * 40, "p": [0.9, 0.2] * 40})
    >>> tonight = last_week.with_columns(p=0.5)
    >>> ss.changes(tonight, "y", "p", last_week)["metric", "before", "now", "worse"].rows()
    [('roc_auc', 1.0, 0.5, True)]
    """
    call = TableCall.of(with_policy_keys(by, cutoff), options)
    call = call._replace(totals=totals, window=window)
    gate = Gate.of(metrics, cutoff, min_change, Confidence(level, weights_are))
    return changes_since(call, data, label, score, reference, gate)
