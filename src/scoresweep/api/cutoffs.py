"""Choosing a threshold, and counting at one."""

from __future__ import annotations

from typing import Unpack

from scoresweep.aliases import Data, IntoExpr, pl
from scoresweep.api.signatures import on_scores
from scoresweep.cutoff import Cutoff
from scoresweep.inputs.options import check_number
from scoresweep.metrics.metric import DECISIONS, SCORES
from scoresweep.query.asking import choose
from scoresweep.query.options import (
    CutoffOptions,
)
from scoresweep.query.plan import RowOptions
from scoresweep.rules import Fixed, MaxFBeta, Rule, as_rule


@on_scores
def best_cutoff(
    y: Data | IntoExpr,
    score: Data | IntoExpr,
    rule: Rule | Cutoff | float,
    **options: Unpack[CutoffOptions],
) -> Cutoff | pl.Expr:
    """The threshold that `rule` chooses, with its counts. Of equal thresholds the highest wins.

    Raises `NoCutoffError` if none satisfies the rule; an expression gives null.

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
    """The threshold with the greatest F-beta, (1 + b²) tp / ((1 + b²) tp + b² fn + fp).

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
    threshold: float = _HALF,
    **options: Unpack[CutoffOptions],
) -> Cutoff | pl.Expr:
    """The counts when rows with `score >= threshold` are flagged. It does not sort.

    With no threshold given, `score` may hold predicted labels: those equal to `pos_label` are
    flagged, and the result's threshold is for those flags as 0 and 1.

    >>> confusion([1, 0, 1], [0.9, 0.6, 0.1]).precision
    0.5
    >>> confusion(["ok", "fraud"], ["fraud", "fraud"], pos_label="fraud").fp
    1
    """
    rule = Fixed(check_number("threshold", threshold))
    return choose(
        rule,
        "confusion",
        y,
        score,
        RowOptions(**options),
        DECISIONS if threshold is _HALF else SCORES,
    )
