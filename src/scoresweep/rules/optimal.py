"""Rules that search every threshold for the best one."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.steps import Steps
from scoresweep.engine.summary import Partial, by_group, take
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_choice, check_number
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.choosing import first_best
from scoresweep.metrics.formulas import CONFUSION_METRICS, COUNTS, Formula, fbeta
from scoresweep.rules.base import Chosen, Rule

# Values this close, relatively, are equal: rounding must not break a tie or miss a bound.
SLACK = 2.0**-48


def check_beta(beta: float) -> None:
    check_number("beta", beta, 0, 1e6, "(]")


class Optimal(Rule):
    """Chooses the highest of the thresholds with the greatest merit."""

    def merit(self, tp: Array, fp: Array, fn: Array, tn: Array) -> Array:
        """A new array; NaN is never chosen."""
        raise NotImplementedError

    def forbid(self, merits: Array, *counts: Array) -> None:
        """Set the merit to NaN where a threshold is not allowed."""

    def value(self, merit: Array) -> Array:
        return merit

    @property
    def needs_both_classes(self) -> bool:
        return False

    @property
    def least_scale(self) -> float:
        """What `SLACK` is relative to where the merit is a small difference of larger terms."""
        return 0.0

    def read_steps(self, steps: Steps) -> Partial:
        counts = steps.confusion
        merits = self.merit(*counts)
        self.forbid(merits, *counts)
        origins = steps.origins()
        merits[origins[steps.keys[origins] == steps.score_type.ceiling_key]] = np.nan
        groups, offsets = steps.filled()
        found = dict(zip(COUNTS, counts, strict=True), key=steps.keys, merit=merits)
        return {**self.merge(found, offsets), "group": groups}

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        chosen = np.empty(len(offsets) - 1, np.int64)
        first_best(partial["merit"], offsets, SLACK, self.least_scale, chosen)
        return take(partial, chosen)

    def choose(self, partial: Partial, groups: int, score_type: ScoreType) -> Chosen:
        counts = tp, fp, fn, tn = [by_group(partial, name, groups, 0) for name in COUNTS]
        threshold = score_type.scores(by_group(partial, "key", groups, 0))
        nothing = tp + fp == 0
        if nothing.any():
            threshold[nothing] = score_type.just_above(threshold[nothing])
        has_positives, has_negatives = tp + fn > 0, fp + tn > 0
        if self.needs_both_classes:
            defined = has_positives & has_negatives
        else:
            defined = has_positives | has_negatives
        merit = by_group(partial, "merit", groups)
        return Chosen(threshold, counts, self.value(merit), defined & (merit == merit), defined)


@dataclass(frozen=True, repr=False)
class MaxFBeta(Optimal):
    """The threshold with the greatest F-beta; recall counts `beta` times as much as precision."""

    beta: float = 1.0

    def __post_init__(self) -> None:
        check_beta(self.beta)

    @property
    def corners_suffice(self) -> bool:
        return True

    @property
    def needs_both_classes(self) -> bool:
        return True

    def merit(self, tp: Array, fp: Array, fn: Array, tn: Array) -> Array:
        return fbeta(tp, fp, fn, float(self.beta))


@dataclass(frozen=True, repr=False, kw_only=True)
class MinCost(Optimal):
    """The threshold with the least total cost, given the cost of each kind of error."""

    fp: float = 1.0
    fn: float = 1.0

    def __post_init__(self) -> None:
        check_number("The cost fp", self.fp, 0, math.inf, "[)")
        check_number("The cost fn", self.fn, 0, math.inf, "[)")

    @property
    def corners_suffice(self) -> bool:
        return True

    def merit(self, tp: Array, fp: Array, fn: Array, tn: Array) -> Array:
        return -float(self.fp) * fp - float(self.fn) * fn

    def value(self, merit: Array) -> Array:
        return 0.0 - merit


@dataclass(frozen=True, repr=False, kw_only=True)
class Budget(Optimal):
    """The lowest threshold that flags at most `rows` rows (by weight), or that `share` of them."""

    rows: float | None = None
    share: float | None = None

    def __post_init__(self) -> None:
        if (self.rows is None) == (self.share is None):
            raise InputError("Give Budget either rows or share, such as Budget(rows=500).")
        if self.share is None:
            check_number("rows", self.rows, 0)
        else:
            check_number("share", self.share, 0, 1)

    def merit(self, tp: Array, fp: Array, fn: Array, tn: Array) -> Array:
        if self.rows is None:
            return CONFUSION_METRICS["flag_rate"].formula(tp, fp, fn, tn)
        return tp + fp

    def forbid(self, merits: Array, *counts: Array) -> None:
        merits[merits > float(self.rows or self.share or 0) * (1 + SLACK)] = np.nan


class Bound(NamedTuple):
    metric: str
    side: int  # +1 for at least, -1 for at most
    limit: float

    def __str__(self) -> str:
        return f"{self.metric} {'>=' if self.side > 0 else '<='} {self.limit}"


@dataclass(frozen=True, repr=False)
class Maximize(Optimal):
    """The threshold with the greatest `metric`, among those that keep within the bounds.

    `metric` is the name of a confusion metric, or a vectorised function of float arrays
    `(tp, fp, fn, tn)`. The function is called on parts of the curve, from several threads.
    A threshold at which the metric or a bounded one is undefined is never chosen.
    """

    metric: str | Formula
    at_least: Mapping[str, float] | None = field(default=None, kw_only=True, compare=False)
    at_most: Mapping[str, float] | None = field(default=None, kw_only=True, compare=False)
    bounds: tuple[Bound, ...] = field(init=False)

    def __post_init__(self) -> None:
        if not callable(self.metric):
            check_choice("The metric", self.metric, CONFUSION_METRICS)
        bounds = []
        for side, option, limits in ((1, "at_least", self.at_least), (-1, "at_most", self.at_most)):
            if not isinstance(limits, Mapping | None):
                raise InputError(f'{option} must be a dict, such as {{"precision": 0.9}}.')
            for name, limit in (limits or {}).items():
                check_choice(f"A key of {option}", name, CONFUSION_METRICS)
                limit = check_number(f"The bound on {name}", limit)
                bounds.append(Bound(name, side, limit))
        object.__setattr__(self, "bounds", tuple(bounds))

    def __repr__(self) -> str:
        shown = [getattr(self.metric, "__name__", None) or repr(self.metric)]
        for option, limits in (("at_least", self.at_least), ("at_most", self.at_most)):
            shown += [f"{option}={dict(limits)!r}"] if limits else []
        return f"Maximize({', '.join(shown)})"

    @property
    def corners_suffice(self) -> bool:
        """True when one more false positive can help neither the metric nor any bound."""
        if callable(self.metric):
            return False
        wishes = [(self.metric, 1), *((bound.metric, bound.side) for bound in self.bounds)]
        flags_something = any(
            bound.metric in ("precision", "recall", "f1") and bound.limit > 0
            for bound in self.bounds
        )
        return all(
            CONFUSION_METRICS[name].direction == side
            and (not CONFUSION_METRICS[name].has_gaps or (name == "precision" and flags_something))
            for name, side in wishes
        )

    @property
    def needs_both_classes(self) -> bool:
        return not callable(self.metric) and self.metric != "accuracy"

    @property
    def least_scale(self) -> float:
        return 0.0 if callable(self.metric) else -CONFUSION_METRICS[self.metric].low

    def merit(self, tp: Array, fp: Array, fn: Array, tn: Array) -> Array:
        if callable(self.metric):
            return _call_users(self.metric, tp, fp, fn, tn)
        return CONFUSION_METRICS[self.metric].formula(tp, fp, fn, tn)

    def forbid(self, merits: Array, *counts: Array) -> None:
        for name, side, limit in self.bounds:
            metric = CONFUSION_METRICS[name]
            values, slack = metric.formula(*counts), SLACK * max(abs(limit), -metric.low)
            within = values >= limit - slack if side > 0 else values <= limit + slack
            merits[~within] = np.nan


def _call_users(formula: Formula, *counts: Array) -> Array:
    result: Any = formula(*(count.copy() for count in counts))  # it may write to them
    merits = np.array(result)
    if merits.shape != counts[0].shape or merits.dtype.kind not in "biuf":
        raise InputError(
            "The function given to Maximize must return an array with a number for each threshold, "
            f"but it returned {merits.dtype} of shape {merits.shape}. Use NumPy operations in it."
        )
    return merits.astype(np.float64, copy=False)
