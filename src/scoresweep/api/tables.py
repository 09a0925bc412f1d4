"""A table in, a table out."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np

from scoresweep.aliases import Data, IntoExpr, Missing, pl
from scoresweep.backends import DEFAULT_MEMORY_LIMIT, open_table
from scoresweep.backends.sources import as_frame, as_keys
from scoresweep.backends.thresholds import flag_rows
from scoresweep.catalogue import BOTH_CLASSES
from scoresweep.inputs.options import check_choice
from scoresweep.query.plan import Plan, column_name
from scoresweep.query.plans import DEFAULT_CUTOFF, Task, curves_plan, evaluate_plan
from scoresweep.query.subject import warn_undefined
from scoresweep.rules import Rule
from scoresweep.uncertainty.intervals import Confidence, WeightsAre


def evaluate(
    data: Any,
    label: IntoExpr,
    score: IntoExpr | Mapping[Any, IntoExpr] | Sequence[IntoExpr | Mapping[Any, IntoExpr]],
    *,
    by: IntoExpr | Sequence[IntoExpr] | None = None,
    metrics: str | Sequence[str] | None = None,
    task: Task | None = None,
    labels: Data | None = None,
    cutoff: Rule | float | Sequence[Rule | float] | None = DEFAULT_CUTOFF,
    ci: float | None = None,
    weight: IntoExpr | None = None,
    weights_are: WeightsAre = "sampling",
    pos_label: Any = None,
    missing: Missing = "raise",
    memory_limit: int | str = DEFAULT_MEMORY_LIMIT,
    spill_dir: str | os.PathLike[str] | None = None,
) -> pl.DataFrame:
    """Metrics and a cutoff for each group, from one sort for each score column.

    `data` is a Polars DataFrame or LazyFrame, a pandas frame or an Arrow table. A LazyFrame is
    read once, in batches, within `memory_limit` (bytes, or text such as "4GiB"); what does not
    fit goes to temporary files in `spill_dir`.

    The columns are the keys, `rows`, `positives`, the `metrics`, then `threshold, tp, fp, fn, tn,
    accuracy, precision, recall, fpr` and the rule's `value`; `cutoff=None` leaves those out. A list
    of scores adds `model`, a list of cutoffs adds `cutoff`, and a level as `ci` adds the AUC's
    interval. An undefined value is null.

    For several classes, `score` is a dict from each class to its column, an Array or List column
    with `labels`, or a column of predicted classes with `task="multiclass"`. Multiclass and
    regression tables have the keys, `rows` and the `metrics`.

    >>> frame = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.2, 0.4, 0.6, 0.8]})
    >>> evaluate(frame, "y", "p").select("rows", "roc_auc", "threshold", "value").row(0)
    (4, 0.75, 0.4, 0.8)
    """
    confidence = None if ci is None else Confidence(ci, weights_are)
    plan = Plan(weight, missing, pos_label)
    evaluate_plan(plan, label, score, metrics, cutoff, confidence, task=task, labels=labels)
    return open_table(data, memory_limit, spill_dir).run(plan, by)


def curves(
    data: Any,
    label: IntoExpr,
    score: IntoExpr | Sequence[IntoExpr],
    *,
    by: IntoExpr | Sequence[IntoExpr] | None = None,
    max_points: int | None = None,
    weight: IntoExpr | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
    memory_limit: int | str = DEFAULT_MEMORY_LIMIT,
    spill_dir: str | os.PathLike[str] | None = None,
) -> pl.DataFrame:
    """The keys and `threshold, tp, fp, fn, tn, precision, recall, fpr` at each distinct score.

    `max_points` keeps at most that many real points of each curve. The rest is as in `evaluate`.

    >>> frame = pl.DataFrame({"y": [0, 1], "p": [0.2, 0.7]})
    >>> curves(frame, "y", "p").select("threshold", "tp", "fp").rows()
    [(0.7, 1, 0), (0.2, 1, 1)]
    """
    plan = curves_plan(Plan(weight, missing, pos_label), label, score, max_points)
    return open_table(data, memory_limit, spill_dir).run(plan, by)


@dataclass(frozen=True)
class GroupMean:
    """A mean over the `groups` that have a value; `left_out` more had only one class."""

    value: float
    groups: int
    left_out: int


def mean_group_auc(
    data: Any,
    label: IntoExpr,
    score: IntoExpr,
    *,
    by: IntoExpr | Sequence[IntoExpr],
    average: Literal["plain", "rows"] = "plain",
    weight: IntoExpr | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> GroupMean:
    """The mean of the groups' ROC AUCs (GAUC), plain or weighted by their rows.

    >>> frame = pl.DataFrame({"user": [1, 1, 2, 2, 3], "y": [0, 1, 0, 1, 0], "p": [1, 2, 2, 1, 5]})
    >>> mean_group_auc(frame, "y", "p", by="user")
    GroupMean(value=0.5, groups=2, left_out=1)
    """
    check_choice("average", average, ("plain", "rows"))
    column_name(score, "score")  # refuses a list of columns
    options: dict[str, Any] = {"weight": weight, "pos_label": pos_label, "missing": missing}
    table = evaluate(data, label, score, by=by, metrics="roc_auc", cutoff=None, **options)
    defined = table.drop_nulls("roc_auc")
    value = math.nan
    if defined.height:
        shares = defined["rows"].to_numpy() if average == "rows" else None
        value = float(np.average(defined["roc_auc"].to_numpy(), weights=shares))
    else:
        warn_undefined("The mean AUC", f"a group with {BOTH_CLASSES}")
    return GroupMean(value, defined.height, table.height - defined.height)


@overload
def apply_thresholds(
    data: pl.LazyFrame,
    thresholds: Any,
    score: IntoExpr,
    *,
    by: IntoExpr | Sequence[IntoExpr] | None = ...,
    name: str = ...,
    missing: Missing | Literal["null"] = ...,
) -> pl.LazyFrame: ...
@overload
def apply_thresholds(
    data: object,
    thresholds: Any,
    score: IntoExpr,
    *,
    by: IntoExpr | Sequence[IntoExpr] | None = ...,
    name: str = ...,
    missing: Missing | Literal["null"] = ...,
) -> pl.DataFrame: ...
def apply_thresholds(
    data: object,
    thresholds: Any,
    score: IntoExpr,
    *,
    by: IntoExpr | Sequence[IntoExpr] | None = None,
    name: str = "flag",
    missing: Missing | Literal["null"] = "raise",
) -> pl.DataFrame | pl.LazyFrame:
    """`data` with a boolean column: whether each score reaches its group's threshold.

    `thresholds` has the keys and a `threshold` column, as from `evaluate`. A group with no
    threshold gets a null flag; with `missing="null"`, so does a row with no score.

    >>> table = pl.DataFrame({"shop": ["a"], "threshold": [0.5]})
    >>> new = pl.DataFrame({"shop": ["a", "a", "b"], "p": [0.5, 0.4, 0.9]})
    >>> apply_thresholds(new, table, "p", by="shop")["flag"].to_list()
    [True, False, None]
    """
    check_choice("missing", missing, ("raise", "drop", "null"))
    frame, table = as_frame(data), as_frame(thresholds).lazy().collect()
    flagged = flag_rows(frame.lazy(), table, score, as_keys(by), name, missing)
    return flagged if isinstance(frame, pl.LazyFrame) else flagged.collect()
