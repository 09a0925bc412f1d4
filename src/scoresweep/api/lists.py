"""Metrics of one ranked list; with `by` or `group_by`, of each. Ties give the mean over orders."""

from __future__ import annotations

from typing import Any

from scoresweep.aliases import Data, IntoExpr, Missing, pl
from scoresweep.api.signatures import on_scores
from scoresweep.inputs.score_type import Direction
from scoresweep.query.measuring import measure
from scoresweep.query.plan import RowOptions


@on_scores
def ndcg(
    relevance: Data | IntoExpr,
    score: Data | IntoExpr,
    k: int | None = None,
    *,
    direction: Direction = "higher",
    weight: Data | IntoExpr | None = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The sum of relevance / log2(1 + rank) in the first `k` places, over that of the best order.

    >>> round(ndcg([0, 3, 1], [0.9, 0.5, 0.1]), 4)
    0.659
    """
    return measure("ndcg", relevance, score, RowOptions(weight, missing, direction=direction), k=k)


@on_scores
def reciprocal_rank(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    direction: Direction = "higher",
    weight: Data | IntoExpr | None = None,
    trials: Data | IntoExpr | int | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """1 / the rank of the first positive; undefined where there is none.

    >>> reciprocal_rank([0, 1, 0], [0.9, 0.5, 0.1])
    0.5
    """
    rows = RowOptions(weight, missing, pos_label, direction, trials)
    return measure("reciprocal_rank", y, score, rows)


@on_scores
def precision_at_k(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    k: int,
    *,
    direction: Direction = "higher",
    weight: Data | IntoExpr | None = None,
    trials: Data | IntoExpr | int | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The positives in the first `k` places, over `k`, even if the list is shorter.

    >>> precision_at_k([1, 0, 1, 0], [4, 3, 3, 1], 2)
    0.75
    """
    rows = RowOptions(weight, missing, pos_label, direction, trials)
    return measure("precision_at_k", y, score, rows, k=k)


@on_scores
def recall_at_k(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    k: int,
    *,
    direction: Direction = "higher",
    weight: Data | IntoExpr | None = None,
    trials: Data | IntoExpr | int | None = None,
    pos_label: Any = None,
    missing: Missing = "raise",
) -> float | pl.Expr:
    """The share of the positives that is in the first `k` places.

    >>> recall_at_k([1, 0, 1, 0], [4, 3, 2, 1], 2)
    0.5
    """
    rows = RowOptions(weight, missing, pos_label, direction, trials)
    return measure("recall_at_k", y, score, rows, k=k)
