"""Metrics of ranked lists. Tied scores give the mean over their orders."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

from scoresweep.aliases import Data, IntoExpr
from scoresweep.api.signatures import on_lists
from scoresweep.query.measuring import measure_list
from scoresweep.query.options import GradedOptions, ListOptions
from scoresweep.query.plan import RowOptions


@on_lists
def ndcg(
    relevance: Data | IntoExpr,
    score: Data | IntoExpr,
    k: int | Sequence[int] | None = None,
    **options: Unpack[GradedOptions],
) -> Any:
    """The normalized discounted cumulative gain (NDCG) of a ranked list.

    It is the sum of relevance / log2(1 + rank) in the first `k` places, over that of the best
    order.

    Parameters
    ----------
    relevance : array, column name or expression
        The gain of each item, from 0 up. For exponential gains, pass `2**grade - 1`.
    score : array, column name or expression
        The scores that rank the items. For a matrix with a list in each row, pass `axis=1`. Tied
        scores give the mean over their orders.
    k : int or list of int, optional
        How many places from the top count. A list gives a value for each. By default, all count.

    Returns
    -------
    float, array or expression
        A float for one list, and an array with `axis`. A list as `k` adds a last axis. Column names
        give a Polars expression, for `group_by`. A list with nothing relevant gives NaN.

    Examples
    --------
    >>> round(ndcg([0, 3, 1], [0.9, 0.5, 0.1]), 4)
    0.659
    >>> ndcg([[0, 1], [1, 0]], [[2, 1], [2, 1]], k=[1, 2], axis=1).round(2).tolist()
    [[0.0, 0.63], [1.0, 1.0]]
    """
    return measure_list("ndcg", relevance, score, RowOptions(**options), k)


@on_lists
def reciprocal_rank(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    k: int | Sequence[int] | None = None,
    **options: Unpack[ListOptions],
) -> Any:
    """1 / the rank of the first relevant item. Its mean over lists is the MRR.

    It is 0 if no relevant item is in the first `k` places.

    Parameters
    ----------
    y : array, column name or expression
        The relevance of each item. Any number above 0 is relevant.
    score : array, column name or expression
        The scores that rank the items. For a matrix with a list in each row, pass `axis=1`. Tied
        scores give the mean over their orders.
    k : int or list of int, optional
        How many places from the top count. A list gives a value for each. By default, all count.

    Returns
    -------
    float, array or expression
        A float for one list, and an array with `axis`. A list as `k` adds a last axis. Column names
        give a Polars expression, for `group_by`. A list with nothing relevant gives NaN.

    Examples
    --------
    >>> reciprocal_rank([0, 1, 0], [0.9, 0.5, 0.1])
    0.5
    """
    return measure_list("reciprocal_rank", y, score, RowOptions(**options), k)


@on_lists
def precision_at_k(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    k: int | Sequence[int],
    **options: Unpack[ListOptions],
) -> Any:
    """The relevant items in the first `k` places, over `k`, even if the list is shorter.

    Parameters
    ----------
    y : array, column name or expression
        The relevance of each item. Any number above 0 is relevant.
    score : array, column name or expression
        The scores that rank the items. For a matrix with a list in each row, pass `axis=1`. Tied
        scores give the mean over their orders.
    k : int or list of int
        How many places from the top count. A list gives a value for each.

    Returns
    -------
    float, array or expression
        A float for one list, and an array with `axis`. A list as `k` adds a last axis. Column names
        give a Polars expression, for `group_by`.

    Examples
    --------
    >>> precision_at_k([1, 0, 1, 0], [4, 3, 3, 1], 2)
    0.75
    """
    return measure_list("precision_at_k", y, score, RowOptions(**options), k)


@on_lists
def recall_at_k(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    k: int | Sequence[int],
    **options: Unpack[ListOptions],
) -> Any:
    """The share of the relevant items that is in the first `k` places.

    Parameters
    ----------
    y : array, column name or expression
        The relevance of each item. Any number above 0 is relevant.
    score : array, column name or expression
        The scores that rank the items. For a matrix with a list in each row, pass `axis=1`. Tied
        scores give the mean over their orders.
    k : int or list of int
        How many places from the top count. A list gives a value for each.

    Returns
    -------
    float, array or expression
        A float for one list, and an array with `axis`. A list as `k` adds a last axis. Column names
        give a Polars expression, for `group_by`. A list with nothing relevant gives NaN.

    Examples
    --------
    >>> recall_at_k([1, 0, 1, 0], [4, 3, 2, 1], 2)
    0.5

    A relevant item that was never retrieved:

    >>> recall_at_k([1, 0, 1], [4, 3, None], 10, missing="unranked")
    0.5
    """
    return measure_list("recall_at_k", y, score, RowOptions(**options), k)


@on_lists
def average_precision_at_k(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    k: int | Sequence[int],
    **options: Unpack[ListOptions],
) -> Any:
    """The average precision of the first `k` places. Its mean over lists is MAP@k.

    It is the sum of the precision at each relevant item in those places, over the lesser of `k` and
    the number of relevant items.

    Parameters
    ----------
    y : array, column name or expression
        The relevance of each item. Any number above 0 is relevant.
    score : array, column name or expression
        The scores that rank the items. For a matrix with a list in each row, pass `axis=1`. Tied
        scores give the mean over their orders.
    k : int or list of int
        How many places from the top count. A list gives a value for each.

    Returns
    -------
    float, array or expression
        A float for one list, and an array with `axis`. A list as `k` adds a last axis. Column names
        give a Polars expression, for `group_by`. A list with nothing relevant gives NaN.

    Examples
    --------
    >>> average_precision_at_k([0, 1, 0, 1, 1], [5, 4, 3, 2, 1], 2)
    0.25
    """
    return measure_list("average_precision_at_k", y, score, RowOptions(**options), k)


@on_lists
def hit_rate(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    k: int | Sequence[int],
    **options: Unpack[ListOptions],
) -> Any:
    """1 if a relevant item is in the first `k` places, and otherwise 0. Also called success at k.

    Parameters
    ----------
    y : array, column name or expression
        The relevance of each item. Any number above 0 is relevant.
    score : array, column name or expression
        The scores that rank the items. For a matrix with a list in each row, pass `axis=1`. Tied
        scores give the mean over their orders.
    k : int or list of int
        How many places from the top count. A list gives a value for each.

    Returns
    -------
    float, array or expression
        A float for one list, and an array with `axis`. A list as `k` adds a last axis. Column names
        give a Polars expression, for `group_by`. A list with nothing relevant gives NaN.

    Examples
    --------
    >>> hit_rate([0, 1, 0], [3, 2, 1], [1, 2]).tolist()
    [0.0, 1.0]
    """
    return measure_list("hit_rate", y, score, RowOptions(**options), k)
