"""Metrics of one ranked list; with `by` or `group_by`, of each. Ties give the mean over orders."""

from __future__ import annotations

from typing import Unpack

from scoresweep.aliases import Data, IntoExpr, pl
from scoresweep.api.signatures import on_scores
from scoresweep.query.measuring import measure
from scoresweep.query.options import (
    BinaryOptions,
    Directed,
    LabelOptions,
)
from scoresweep.query.plan import RowOptions


class _GradedOptions(LabelOptions, Directed): ...


@on_scores
def ndcg(
    relevance: Data | IntoExpr,
    score: Data | IntoExpr,
    k: int | None = None,
    **options: Unpack[_GradedOptions],
) -> float | pl.Expr:
    """The sum of relevance / log2(1 + rank) in the first `k` places, over that of the best order.

    >>> round(ndcg([0, 3, 1], [0.9, 0.5, 0.1]), 4)
    0.659
    """
    return measure("ndcg", relevance, score, RowOptions(**options), k=k)


@on_scores
def reciprocal_rank(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    **options: Unpack[BinaryOptions],
) -> float | pl.Expr:
    """1 / the rank of the first positive; undefined where there is none.

    >>> reciprocal_rank([0, 1, 0], [0.9, 0.5, 0.1])
    0.5
    """
    return measure("reciprocal_rank", y, score, RowOptions(**options))


@on_scores
def precision_at_k(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    k: int,
    **options: Unpack[BinaryOptions],
) -> float | pl.Expr:
    """The positives in the first `k` places, over `k`, even if the list is shorter.

    >>> precision_at_k([1, 0, 1, 0], [4, 3, 3, 1], 2)
    0.75
    """
    return measure("precision_at_k", y, score, RowOptions(**options), k=k)


@on_scores
def recall_at_k(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    k: int,
    **options: Unpack[BinaryOptions],
) -> float | pl.Expr:
    """The share of the positives that is in the first `k` places.

    >>> recall_at_k([1, 0, 1, 0], [4, 3, 2, 1], 2)
    0.5
    """
    return measure("recall_at_k", y, score, RowOptions(**options), k=k)
