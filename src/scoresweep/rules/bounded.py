"""Rules that search among the thresholds which keep within some bounds."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from scoresweep.aliases import Array
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_choice, check_number
from scoresweep.inputs.score_type import ScoreType
from scoresweep.kernels.labelled import CORNERS, EVERY_SCORE
from scoresweep.metrics.formulas import (
    AMOUNT_MEASURES,
    CONFUSION_METRICS,
    MEASURES,
    SYNONYMS,
    Formula,
)
from scoresweep.rules.base import Ask
from scoresweep.rules.optimal import SLACK, Optimal, measure

PRICES = "fp", "fn", "fp_amount", "fn_amount"
LEAST_PRICE, MOST_PRICE = 1e-100, 1e100


class Bound(NamedTuple):
    metric: str
    side: int  # +1 for at least, -1 for at most
    limit: float

    def __str__(self) -> str:
        return f"{self.metric} {'>=' if self.side > 0 else '<='} {self.limit}"


@dataclass(frozen=True, repr=False)
class Bounded(Optimal):
    at_least: Mapping[str, float] | None = field(default=None, kw_only=True, compare=False)
    at_most: Mapping[str, float] | None = field(default=None, kw_only=True, compare=False)
    bounds: tuple[Bound, ...] = field(init=False)

    def __post_init__(self) -> None:
        bounds = []
        for side, option, limits in ((1, "at_least", self.at_least), (-1, "at_most", self.at_most)):
            if not isinstance(limits, Mapping | None):
                raise InputError(f'{option} must be a dict, such as {{"precision": 0.9}}.')
            for word, limit in (limits or {}).items():
                name = SYNONYMS.get(word, word)
                check_choice(f"A key of {option}", name, MEASURES)
                bounds.append(Bound(name, side, check_number(f"The bound on {name}", limit)))
        object.__setattr__(self, "bounds", tuple(bounds))

    def wishes(self) -> list[tuple[str, int]]:
        """The measures that its merit rises (+1) or falls (-1) with."""
        raise NotImplementedError

    def _all_wishes(self) -> list[tuple[str, int]]:
        return [*self.wishes(), *((bound.metric, bound.side) for bound in self.bounds)]

    def _shown(self, *arguments: str) -> str:
        sides = ("at_least", self.at_least), ("at_most", self.at_most)
        bounds = (f"{option}={dict(limits)!r}" for option, limits in sides if limits)
        return f"{type(self).__name__}({', '.join([*arguments, *bounds])})"

    @property
    def needs_amounts(self) -> bool:
        return any(name in AMOUNT_MEASURES for name, _ in self._all_wishes())

    @property
    def detail(self) -> int:
        """Corners, when one more false positive can help neither the merit nor any bound."""
        flags_something = any(
            bound.metric in ("precision", "recall", "f1") and bound.limit > 0
            for bound in self.bounds
        )
        never_helps = all(
            MEASURES[name].direction == side
            and (not MEASURES[name].has_gaps or (name == "precision" and flags_something))
            for name, side in self._all_wishes()
        )
        return CORNERS if never_helps else EVERY_SCORE

    def forbid(self, merits: Array, *cells: Array) -> None:
        for name, side, limit in self.bounds:
            values, slack = measure(name, cells), SLACK * max(abs(limit), -MEASURES[name].low)
            slack = slack if slack < math.inf else 0.0
            within = values >= limit - slack if side > 0 else values <= limit + slack
            merits[~within] = np.nan

    def why_none(self, ask: Ask, score_type: ScoreType) -> str:
        reached = [text for bound in self.bounds if (text := self._reach(bound, ask, score_type))]
        if not reached:
            return "Its metrics are undefined at every threshold. Choose another rule."
        return f"{' '.join(reached)} Relax a bound."

    def _reach(self, bound: Bound, ask: Ask, score_type: ScoreType) -> str:
        """How near one bound can be met: within the others if they can be, or else alone."""
        for others in ([other for other in self.bounds if other != bound], []):
            rule = _Extreme(
                bound,
                at_least={other.metric: other.limit for other in others if other.side > 0},
                at_most={other.metric: other.limit for other in others if other.side < 0},
            )
            chosen = rule.choose(ask(rule), 1, score_type)
            if chosen.found[0]:
                within = f" with {' and '.join(map(str, others))}" if others else ""
                return (
                    f"The {'highest' if bound.side > 0 else 'lowest'} {bound.metric}{within} is "
                    f"{bound.side * chosen.value.item() + 0.0}, at threshold "
                    f"{chosen.threshold.item()}."
                )
        return ""


@dataclass(frozen=True, repr=False)
class _Extreme(Bounded):
    """The threshold that goes furthest toward a bound."""

    toward: Bound

    def wishes(self) -> list[tuple[str, int]]:
        return [(self.toward.metric, self.toward.side)]

    def merit(self, *cells: Array) -> Array:
        return self.toward.side * measure(self.toward.metric, cells)


@dataclass(frozen=True, repr=False, kw_only=True)
class MinCost(Bounded):
    """The threshold with the least total cost, among those that keep within the bounds.

    The cost is the sum of `fp`, `fn`, `fp_amount` and `fn_amount`, each times its price.

    Parameters
    ----------
    fp, fn : float, default 1
        The cost of a false alarm, and of a missed positive.
    fp_amount, fn_amount : float, default 0
        The cost of each unit of `amount` in a false alarm, and in a miss.
    at_least, at_most : dict, optional
        Bounds on metrics, counts or amounts, such as `{"flagged": 500}`.

    Examples
    --------
    >>> from scoresweep import best_cutoff
    >>> best_cutoff([0, 1, 0, 1], [2, 4, 6, 8], MinCost(fp=1, fn=20)).threshold
    4
    """

    fp: float = 1.0
    fn: float = 1.0
    fp_amount: float = 0.0
    fn_amount: float = 0.0

    _public = *PRICES, "at_least", "at_most"

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in PRICES:
            price = check_number(f"The cost {name}", getattr(self, name), 0, MOST_PRICE)
            if price:
                check_number(f"The cost {name}, if not 0,", price, LEAST_PRICE, MOST_PRICE)

    def __repr__(self) -> str:
        names = "fp", "fn", *(name for name in self._prices() if name in AMOUNT_MEASURES)
        return self._shown(*(f"{name}={getattr(self, name)!r}" for name in names))

    def _prices(self) -> dict[str, float]:
        return {name: float(getattr(self, name)) for name in PRICES if getattr(self, name)}

    def _unit(self) -> float:
        """A power of two near the highest price, in which no weights take a cost out of range."""
        return 2.0 ** (math.frexp(max(self._prices().values(), default=1))[1] - 16)

    def wishes(self) -> list[tuple[str, int]]:
        return [(name, -1) for name in self._prices()]

    def merit(self, *cells: Array) -> Array:
        merits, unit = np.zeros(len(cells[0])), self._unit()
        for name, price in self._prices().items():
            merits -= price / unit * measure(name, cells)
        return merits

    def value(self, merit: Array) -> Array:
        with np.errstate(over="ignore", under="ignore"):
            return 0.0 - merit * self._unit()


@dataclass(frozen=True, repr=False)
class Maximize(Bounded):
    """The threshold with the greatest `metric`, among those that keep within the bounds.

    A threshold at which the metric or a bounded one is undefined is never chosen.

    Parameters
    ----------
    metric : str or function
        The name of a rate, count or amount of a `Cutoff`, such as "recall", "youden" or "tp". Or a
        vectorised function of float arrays `(tp, fp, fn, tn)`, which is called on parts of the
        curve, from several threads.
    at_least, at_most : dict, optional
        Bounds on metrics, counts or amounts, such as `{"precision": 0.9}`.

    Examples
    --------
    >>> from scoresweep import best_cutoff
    >>> rule = Maximize("sensitivity", at_least={"tnr": 0.9})
    >>> best_cutoff([0, 1, 0, 1], [2, 4, 6, 8], rule).threshold
    8
    """

    metric: str | Formula

    _public = "metric", "at_least", "at_most"

    def __post_init__(self) -> None:
        if not callable(self.metric):
            if isinstance(self.metric, str):
                object.__setattr__(self, "metric", SYNONYMS.get(self.metric, self.metric))
            check_choice("The metric", self.metric, MEASURES)
        super().__post_init__()

    def __repr__(self) -> str:
        return self._shown(getattr(self.metric, "__name__", None) or repr(self.metric))

    def wishes(self) -> list[tuple[str, int]]:
        return [] if callable(self.metric) else [(self.metric, 1)]

    @property
    def detail(self) -> int:
        return EVERY_SCORE if callable(self.metric) else super().detail

    @property
    def needs_both_classes(self) -> bool:
        named = isinstance(self.metric, str) and self.metric in CONFUSION_METRICS
        return named and self.metric != "accuracy"

    @property
    def least_scale(self) -> float:
        return 0.0 if callable(self.metric) else -MEASURES[self.metric].low

    def merit(self, *cells: Array) -> Array:
        if callable(self.metric):
            return _call_users(self.metric, *cells[:4])
        merits = measure(self.metric, cells)
        return merits if self.metric in CONFUSION_METRICS else merits.copy()


def _call_users(formula: Formula, *counts: Array) -> Array:
    result: Any = formula(*(count.copy() for count in counts))  # it may write to them
    merits = np.array(result)
    if merits.shape != counts[0].shape or merits.dtype.kind not in "biuf":
        raise InputError(
            "The function given to Maximize must return an array with a number for each threshold, "
            f"but it returned {merits.dtype} of shape {merits.shape}. Use NumPy operations in it."
        )
    return merits.astype(np.float64, copy=False)
