"""Choosing a threshold, and counting at one."""

from __future__ import annotations

from typing import Unpack

from scoresweep.aliases import Data, IntoExpr, pl
from scoresweep.api.signatures import on_scores
from scoresweep.cutoff import Cutoff
from scoresweep.metrics.metric import DECISIONS, SCORES
from scoresweep.policy import Policy
from scoresweep.query.asking import choose
from scoresweep.query.options import (
    CutoffOptions,
)
from scoresweep.query.plan import RowOptions
from scoresweep.rules import MaxFBeta, Rule, as_fixed, as_rule


@on_scores
def best_cutoff(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    rule: Rule | Cutoff | Policy | float,
    **options: Unpack[CutoffOptions],
) -> Cutoff | pl.Expr:
    """Choose a threshold, or operating point, by a rule.

    Rows with `score >= threshold` are flagged. Of equally good thresholds, the highest wins.

    Parameters
    ----------
    y : array, column name or expression
        The true labels. An array of any shape, such as a batch of masks, is pooled.
    score : array, column name or expression
        The scores, with the shape of `y`.
    rule : Rule, Cutoff, Policy or float
        What to choose by, such as `MinCost(fp=1, fn=20)`, `Budget(rows=500)` or
        `Maximize("sensitivity", at_least={"specificity": 0.9})`. To use a threshold that you
        already have, pass the number or the `Cutoff`.

    Returns
    -------
    Cutoff or expression
        The threshold with its counts `tp`, `fp`, `fn` and `tn`, and rates such as `precision` and
        `recall`. Column names give a Polars expression of a struct.

    Raises
    ------
    NoCutoffError
        If no threshold satisfies the rule. An expression gives null instead.

    Examples
    --------
    >>> from scoresweep import MinCost
    >>> best_cutoff([0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8], MinCost(fp=3, fn=1))
    Cutoff(threshold=0.8, tp=1, fp=0, fn=1, tn=2, value=1.0)
    """
    return choose(as_rule(rule), "best_cutoff", y, score, RowOptions(**options))


@on_scores
def best_fbeta(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    beta: float = 1.0,
    **options: Unpack[CutoffOptions],
) -> Cutoff | pl.Expr:
    """Choose the threshold with the best F1, or F-beta.

    F-beta is (1 + b²) tp / ((1 + b²) tp + b² fn + fp), where b is `beta`.

    Parameters
    ----------
    y : array, column name or expression
        The true labels. An array of any shape, such as a batch of masks, is pooled.
    score : array, column name or expression
        The scores, with the shape of `y`.
    beta : float, default 1
        How many times more recall matters than precision.

    Returns
    -------
    Cutoff or expression
        The threshold with its F-beta as `value`, its counts `tp`, `fp`, `fn` and `tn`, and rates
        such as `precision` and `recall`. Column names give a Polars expression of a struct.

    Examples
    --------
    >>> best_fbeta([0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8])
    Cutoff(threshold=0.4, tp=2, fp=1, fn=0, tn=1, value=0.8)
    """
    return choose(MaxFBeta(beta), "best_fbeta", y, score, RowOptions(**options))


class _Default(float):
    """Equal to its value, yet told apart from the same number passed by a caller."""


_HALF = _Default(0.5)


@on_scores
def confusion(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    *,
    threshold: float | Cutoff | Policy = _HALF,
    **options: Unpack[CutoffOptions],
) -> Cutoff | pl.Expr:
    """Count the true and false positives and negatives at one threshold.

    Parameters
    ----------
    y : array, column name or expression
        The true labels. An array of any shape, such as a batch of masks, is pooled.
    score : array, column name or expression
        The scores, with the shape of `y`. Without a `threshold` they may be predicted labels: those
        equal to `pos_label` are flagged, and read as scores of 1.
    threshold : float, Cutoff or Policy, default 0.5
        Rows with `score >= threshold` are flagged.

    Returns
    -------
    Cutoff or expression
        The threshold with its counts `tp`, `fp`, `fn` and `tn`, and rates such as `precision` and
        `recall`. Column names give a Polars expression of a struct.

    Examples
    --------
    >>> confusion([1, 0, 1], [0.9, 0.6, 0.1]).precision
    0.5
    >>> confusion(["ok", "fraud"], ["fraud", "fraud"], pos_label="fraud").fp
    1
    """
    return choose(
        as_fixed(threshold),
        "confusion",
        y,
        score,
        RowOptions(**options),
        DECISIONS if threshold is _HALF else SCORES,
    )
