"""A table in, a table out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias, Unpack

from scoresweep.aliases import Data, Missing, pl
from scoresweep.api.signatures import (
    IntoColumn,
    IntoColumns,
    Metrics,
    Rules,
    on_tables,
)
from scoresweep.backends.calls import GroupMean, TableCall
from scoresweep.backends.opening import open_table
from scoresweep.cutoff import Cutoff
from scoresweep.errors import InputError, option
from scoresweep.inputs.options import check_number
from scoresweep.inputs.score_type import Direction
from scoresweep.metrics.metric import Metric, TaskName
from scoresweep.monitoring.disparity import disparity_of
from scoresweep.policy import Policy, with_policy_keys
from scoresweep.query.curves import curves_plan
from scoresweep.query.evaluation import DEFAULT_CUTOFF, evaluation_plan, task_of
from scoresweep.query.options import (
    AmountTableOptions,
    BinaryTableOptions,
    CutoffTableOptions,
    with_options,
)
from scoresweep.query.unions import GroupingSets, Window
from scoresweep.rules import Rule, as_rule
from scoresweep.uncertainty.intervals import Confidence, Method, WeightsAre

_Scores: TypeAlias = "IntoColumns | Mapping[Any, IntoColumn] | Sequence[Mapping[Any, IntoColumn]]"


@on_tables
def evaluate(
    data: Any,
    label: IntoColumns | None = None,
    score: _Scores | None = None,
    by: IntoColumns | None = None,
    *,
    metrics: Metrics | None = None,
    task: TaskName | None = None,
    labels: Data | None = None,
    cutoff: Rules | None = DEFAULT_CUTOFF,
    ci: float | None = None,
    method: Method = "adjusted",
    weights_are: WeightsAre = "sampling",
    totals: GroupingSets | None = None,
    window: Window | None = None,
    **options: Unpack[CutoffTableOptions],
) -> Any:
    """Metrics and a cutoff for each group, from one sort for each score column.

    Parameters
    ----------
    data : table
        A Polars or pandas frame, an Arrow table or a dict of arrays is evaluated in memory. A
        LazyFrame, a DuckDB relation or an Arrow stream is read once, in batches. A Spark frame
        runs on Spark.
    label : str, expression or list of them, optional
        The true labels. A list pairs each with a score, and adds the column `label`. Leave out
        `label` and `score` to read a table from `score_counts`.
    score : str, expression, list or dict, optional
        The model's scores. A list or a selector adds the column `model`. For several classes,
        pass a dict from each class to its column, or an Array column with `labels`.
    by : str, expression or list of them, optional
        The group keys, such as a country or a day. By default all the rows are one group.
    metrics : str, Metric or list of them, optional
        Names such as "ks", "log_loss" and "mcc", or results of `metric`. By default they are
        "roc_auc" (AUROC) and "average_precision". Rates such as "mcc" are taken at the cutoff.
    task : {"binary", "multiclass", "regression"}, optional
        By default it follows from the metrics. With "multiclass", `score` may hold predicted
        classes.
    labels : list, optional
        The classes, in the order of their scores.
    cutoff : rule, number, Cutoff, Policy, table, list of them or None, default MaxFBeta(1)
        A rule such as `MinCost` or `Budget` chooses a threshold for each group. To check a
        threshold that you already have, pass it instead. A list, or a `Policy` with several bands,
        adds the column `cutoff`. None leaves the threshold and its counts out.
    ci : float, optional
        A confidence level, such as 0.95. It adds `_low` and `_high` for the AUC and the rates.
    method : {"adjusted", "delong"}, default "adjusted"
        The AUC's interval. "delong" is the textbook one, which is too narrow with few positives.
    totals : "rollup", "cube" or list of lists of keys, optional
        Add subtotals, as in SQL. The column `level` names each row's own keys, and its other keys
        are null.
    window : dict, optional
        With `{"day": "7d"}`, each result covers the 7 days up to and including its own. The key
        must be in `by`.

    Returns
    -------
    DataFrame
        A row for each group: the keys, `rows`, `positives` and the metrics. Then come `threshold`,
        `tp`, `fp`, `fn`, `tn`, `accuracy`, `precision`, `recall`, `fpr`, and the `value` that the
        rule optimised. An undefined value is null. Multiclass and regression tables have only the
        keys, `rows` and the metrics. A Spark frame gives a Spark frame.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.4, 0.6, 0.8]})
    >>> evaluate(frame, "y", "p").select("rows", "roc_auc", "threshold", "value").row(0)
    (4, 0.75, 0.4, 0.8)
    """
    if ci is None and method != "adjusted":
        raise InputError(f"{option('method')} chooses an interval. Pass {option('ci')} too.")
    by = with_policy_keys(by, cutoff)
    if isinstance(cutoff, Policy) and len(cutoff.bands) > 1:
        cutoff = [Policy({band: cutoff[band]}) for band in cutoff.bands]
    level = None if ci is None else check_number("ci", ci, 0, 1, "()")
    confidence = None if level is None else Confidence(level, weights_are, method)
    plan = partial(
        evaluation_plan,
        metrics=metrics,
        task=task,
        labels=labels,
        cutoff=cutoff,
        confidence=confidence,
    )
    asked = [metrics] if isinstance(metrics, str | Metric) else metrics or []
    if label is None and (meant := task_of(asked, task, False)) != "binary":
        raise InputError(f"A counts table serves binary metrics, not {meant} ones. Pass the rows.")
    call = TableCall.of(by, options)._replace(totals=totals, window=window)
    return call.on_table(plan, data, label, score, whole_vectors=labels is not None)


@on_tables
def curves(
    data: Any,
    label: IntoColumns | None = None,
    score: IntoColumns | None = None,
    by: IntoColumns | None = None,
    *,
    max_points: int | None = None,
    **options: Unpack[AmountTableOptions],
) -> Any:
    """The ROC and precision-recall curves of each group: its counts and rates at every threshold.

    Parameters
    ----------
    data : table
        Any table that `evaluate` takes.
    label, score : str, expression or list of them, optional
        The true labels and the model's scores. Leave both out to read a table from `score_counts`.
        A list of scores adds the column `model`.
    by : str, expression or list of them, optional
        The group keys. By default all the rows are one group.
    max_points : int, optional
        Keep at most this many points of each curve, chosen to preserve its shape.

    Returns
    -------
    DataFrame
        A row for each distinct score of each group: the keys, `threshold`, `tp`, `fp`, `fn`, `tn`,
        `precision`, `recall` (sensitivity, TPR) and `fpr`. Then comes `net_benefit`, for thresholds
        that are probabilities. Take the columns by name: scikit-learn's tuples have another order.
        A Spark frame gives a Spark frame.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"y": [0, 1], "p": [0.2, 0.7]})
    >>> curves(frame, "y", "p").select("threshold", "tp", "fp").rows()
    [(0.7, 1, 0), (0.2, 1, 1)]
    """
    call = TableCall.of(by, options)
    return call.on_table(partial(curves_plan, max_points), data, label, score)


@on_tables
def disparity(
    data: Any,
    label: IntoColumn | None = None,
    score: IntoColumn | None = None,
    by: IntoColumns | None = None,
    cutoff: Rule | Cutoff | Policy | float | pl.DataFrame = DEFAULT_CUTOFF,
    reference: Any = None,
    *,
    level: float = 0.95,
    weights_are: WeightsAre = "sampling",
    **options: Unpack[CutoffTableOptions],
) -> Any:
    """Check fairness: how often each group is flagged, caught and wrongly flagged.

    Parameters
    ----------
    data : table
        Any table that `evaluate` takes.
    label, score : str or expression, optional
        The true labels and the model's scores. Leave both out to read a table from `score_counts`.
    by : str, expression or list of them
        The keys of the groups to compare, such as an age band.
    cutoff : rule, number, Cutoff, Policy or table, default MaxFBeta(1)
        The thresholds that you use. A rule chooses one threshold for all the groups together.
    reference : key or tuple of keys, optional
        The group that the others are compared with. By default it is the largest.

    Returns
    -------
    DataFrame
        A row for each group, with its counts, `flag_rate`, `recall`, `fpr` and `precision`. Each
        rate has a `_ratio` to that of the reference, with the interval `_ratio_low` to
        `_ratio_high`. `flag_rate_ratio` is the disparate impact ratio, and `recall_ratio` measures
        equal opportunity.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"sex": [*"fffmm"], "y": [1, 0, 0, 1, 0], "p": [9, 1, 2, 8, 7]})
    >>> disparity(frame, "y", "p", "sex", cutoff=5)["flag_rate_ratio"].to_list()
    [1.0, 3.0]
    """
    call = TableCall.of(by, options)
    confidence = Confidence(level, weights_are)
    return disparity_of(call.opened(data, label, score), as_rule(cutoff), reference, confidence)


@with_options
def mean_group_auc(
    data: Any,
    label: IntoColumn | None = None,
    score: IntoColumn | None = None,
    by: IntoColumns | None = None,
    *,
    average: Literal["plain", "rows"] = "plain",
    **options: Unpack[BinaryTableOptions],
) -> GroupMean:
    """The mean of the groups' ROC AUCs, also called the group AUC (GAUC).

    Parameters
    ----------
    data : table
        Any table that `evaluate` takes.
    label, score : str or expression, optional
        The true labels and the model's scores. Leave both out to read a table from `score_counts`.
    by : str, expression or list of them
        The group keys, such as a user or a query.
    average : {"plain", "rows"}, default "plain"
        Count each group once, or weight it by its rows.

    Returns
    -------
    GroupMean
        The `value`, the number of `groups`, and how many were `left_out` for having one class.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"user": [1, 1, 2, 2, 3], "y": [0, 1, 0, 1, 0], "p": [1, 2, 2, 1, 5]})
    >>> mean_group_auc(frame, "y", "p", by="user")
    GroupMean(value=0.5, groups=2, left_out=1)
    """
    call = TableCall.of(by, options)
    return call.mean_of_groups("roc_auc", data, label, score, average)


def apply_thresholds(
    data: Any,
    thresholds: Any,
    score: IntoColumn,
    *,
    by: IntoColumns | None = None,
    name: str = "flag",
    direction: Direction | None = None,
    otherwise: str | None = None,
    missing: Missing | Literal["null"] = "raise",
) -> Any:
    """Flag new rows: add a column that says whether each score reaches its threshold, or its band.

    Parameters
    ----------
    data : table
        A LazyFrame or a stream gives a LazyFrame, and a Spark frame a Spark frame. Any other table
        gives a Polars frame, with its rows in order and no pandas index.
    thresholds : Policy, number, Cutoff, table or dict
        A `Policy`, or anything that one is made from: a threshold, a table from `evaluate`, or a
        dict from each band's name to its threshold.
    score : str or expression
        The model's scores.
    by : str, expression or a list of them, optional
        The keys of a table of thresholds. A `Policy` brings its own.
    name : str, default "flag"
        The name of the new column.
    direction : {"higher", "lower"}, optional
        Which scores are flagged. A `Policy`, a `Cutoff` and a table from `evaluate` know already.
    otherwise : str, optional
        The band of a row that reaches none.
    missing : {"raise", "drop", "null"}, default "raise"
        For a row whose score is null or NaN: "raise" an error, "drop" the row, or flag it "null".

    Returns
    -------
    table
        The new column is null in a group that has no threshold. It is an error if no row is in a
        group that has one.

    Examples
    --------
    >>> table = pl.DataFrame({"shop": ["a"], "threshold": [0.5]})
    >>> new = pl.DataFrame({"shop": ["a", "a", "b"], "p": [0.5, 0.4, 0.9]})
    >>> apply_thresholds(new, table, "p", by="shop")["flag"].to_list()
    [True, False, None]
    >>> apply_thresholds(new, {"review": 0.5, "decline": 0.8}, "p", otherwise="approve")["flag"][2]
    'decline'
    """
    table = open_table(data)
    policy = Policy(thresholds, table.key_names(by), otherwise, direction=direction)
    return table.flag(policy, score, by, name, missing)
