"""What the report's rule means for all the rows together, and for its segments."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from scoresweep.metrics.formulas import AMOUNT_RATES, CONFUSION_METRICS
from scoresweep.plot.source import of_model
from scoresweep.report import wording
from scoresweep.rules import Budget, Fixed, MinCost, Recorded, Rule, SharedBudget
from scoresweep.rules.bounded import PRICES, Bound, Bounded

_WORKLOADS = {"flagged": "rows", "flag_rate": "share"}


@dataclass(frozen=True)
class Opening:
    """The choice that the page opens with."""

    rule: Rule
    keys: list[str]  # of the segments
    model: str  # the first

    @property
    def starts_by_segment(self) -> bool:
        return self._lists_segments or (bool(self.keys) and self.rule.spans_groups)

    @cached_property
    def _lists_segments(self) -> bool:
        rule = of_model(self.rule, self.model)
        return isinstance(rule, Recorded) and bool(rule.keys_among(self.keys))

    @property
    def overall(self) -> Rule | None:
        """For one threshold on all the rows."""
        if isinstance(self.rule, SharedBudget) and self.keys:
            return Budget(rows=self.rule.rows, share=self.rule.share)
        return None if self._lists_segments else self.rule

    @property
    def own(self) -> Rule | None:
        """For a threshold in each segment. A limit on all the rows is not given whole to each."""
        rule = self.rule
        if self.starts_by_segment:
            return rule
        if not self.keys or isinstance(rule, Fixed):
            return None
        for name, side, limit in self.bounds:
            if name in _WORKLOADS and side < 0 and 0 <= limit <= (1 if _is_rate(name) else limit):
                size: dict[str, Any] = {_WORKLOADS[name]: limit}
                return SharedBudget(**size, maximize="tp_amount" if rule.needs_amounts else "tp")
        return rule if all(_is_rate(bound.metric) for bound in self.bounds) else None

    @property
    def aim(self) -> Literal["tp", "tp_amount"]:
        """What a budget that the reader types is shared out for."""
        return self.own.maximize if isinstance(self.own, SharedBudget) else "tp"

    @property
    def bounds(self) -> list[Bound]:
        rule = self.rule
        if isinstance(rule, Budget | SharedBudget):
            limits = {name: getattr(rule, size) for name, size in _WORKLOADS.items()}
            bounds = [Bound(name, -1, limit) for name, limit in limits.items() if limit is not None]
        else:
            bounds = [*rule.bounds] if isinstance(rule, Bounded) else []
        return [bound for bound in bounds if math.isfinite(bound.limit)]

    def figures(self, weighted: bool) -> dict[str, Any]:
        rule, own = self.rule, self.own
        bounds = [
            {"measure": one.metric, "side": one.side, "limit": float(one.limit)}
            | {"share": wording.is_share(one.metric), "words": wording.bound(one, weighted)}
            for one in self.bounds
        ]
        priced = isinstance(rule, MinCost)
        return {
            "words": wording.rule(rule, weighted),
            "own_words": own and wording.own_rule(own, weighted),
            "given": isinstance(rule, Fixed),
            "shared": isinstance(own, SharedBudget),
            "aim": self.aim,
            "sharing_words": wording.sharing(self.aim, weighted),
            "start": "own" if self.starts_by_segment else "rule",
            "bounds": bounds,
            "prices": {name: float(getattr(rule, name)) for name in PRICES} if priced else None,
        }


def _is_rate(name: str) -> bool:
    return name in CONFUSION_METRICS or name in AMOUNT_RATES
