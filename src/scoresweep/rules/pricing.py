"""A shared budget as a rule for each group alone: every flagged row has a price."""

from __future__ import annotations

from dataclasses import dataclass

from scoresweep.aliases import Array
from scoresweep.engine.segments import run_offsets, sizes_of
from scoresweep.engine.summary import Partial, take
from scoresweep.rules.allocation import Menu
from scoresweep.rules.optimal import Optimal, measure
from scoresweep.rules.shared import SharedBudget


@dataclass(frozen=True, repr=False)
class AtPrice(Optimal):
    """The threshold that catches the most, less the price of the rows that it flags."""

    maximize: str
    price: float

    @property
    def needs_amounts(self) -> bool:
        return self.maximize == "tp_amount"

    def merit(self, *cells: Array) -> Array:
        return measure(self.maximize, cells) - self.price * measure("flagged", cells)


def priced(rule: SharedBudget, partial: Partial) -> tuple[AtPrice, Partial]:
    """At what one more row would catch, and the points of the groups that vie for it alone."""
    partial = rule.merge(partial, run_offsets(partial["group"]))
    points, budget = rule.points(partial)
    if len(points.offsets) <= 2:
        return AtPrice(rule.maximize, 0.0), take(partial, slice(0))
    _, price = Menu(points.costs, points.gains, points.keys, points.offsets).up_the_hulls(budget)
    alone = points.stand_alone(budget).repeat(sizes_of(points.offsets))
    return AtPrice(rule.maximize, price), take(partial, alone)
