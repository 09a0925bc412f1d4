"""Which groups of a shared budget have the rows to justify a threshold of their own.

A threshold that is fitted to a few positives catches them, and not those of next month. So a group
takes the common threshold unless its rows show, beyond chance, that another would do better.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.segments import sizes_of
from scoresweep.rules.allocation import Menu
from scoresweep.rules.optimal import SLACK

# With no more steps that catch something, in all the groups, a common threshold is a guess too.
_FEWEST_STEPS = 64
# A step of tied rows with this many positives is known well enough to be weighed by itself.
_SURE_POSITIVES = 30
_NEAR = 0.7, 1.3  # the shares of the budget between which the price of a row is measured


class GroupPoints(NamedTuple):
    """Each group's counts at some of its thresholds, from the strictest on."""

    costs: Array
    gains: Array
    positives: Array
    keys: Array
    offsets: Array

    def added(self, values: Array) -> Array:
        """What each point adds to the one before it; nothing for a group's first."""
        added = np.diff(values, prepend=0.0)
        added[added <= SLACK * values] = 0  # equal weighted sums may round differently
        added[self.offsets[:-1]] = 0
        return added

    def at_key(self, key: int) -> Array:
        """Each group's last point that this threshold reaches, or else its first."""
        reached = self.keys <= key
        reached[self.offsets[:-1]] = False
        return self.offsets[:-1] + np.add.reduceat(reached, self.offsets[:-1], dtype=np.int64)

    def pooled(self, groups: Array, *others: Array) -> list[Array]:
        """The keys, costs and gains of these groups under one threshold; and sums of `others`."""
        firsts, is_member = self.offsets[:-1][groups], np.repeat(groups, sizes_of(self.offsets))
        is_member[firsts] = False
        order = is_member.nonzero()[0]
        order = order[self.keys[order].argsort(kind="stable")]
        keys = np.append(self.keys[firsts].min(), self.keys[order])
        is_last = np.append(keys[1:] != keys[:-1], True)
        is_last[0] = True
        sums = [
            np.append(values[firsts].sum(), self.added(values)[order]).cumsum()[is_last]
            for values in (self.costs, self.gains, *others)
        ]
        return [keys[is_last], *sums]

    def stand_alone(self, budget: float) -> Array:
        """For each group, whether its rows call for a threshold of its own."""
        starts, sizes = self.offsets[:-1], sizes_of(self.offsets)
        gained, caught = self.added(self.gains), self.added(self.positives)
        everyone, unit = np.ones(len(starts), bool), gained.max(initial=0)
        if len(starts) == 1 or np.count_nonzero(gained) <= _FEWEST_STEPS:
            return everyone
        with np.errstate(all="ignore"):
            # The variance of a sum of rare gains is about the sum of their squares.
            squares = np.where(caught > 0, (gained / unit) ** 2 / caught, 0).cumsum()
            keys, costs, gains, pooled_squares = self.pooled(everyone, squares)
            at = max(int(costs.searchsorted(budget, "right")) - 1, 0)
            low = min(int(costs.searchsorted(budget * _NEAR[0])), at)
            high = min(max(int(costs.searchsorted(budget * _NEAR[1])), at + 1), len(costs) - 1)
            gain = (gains[high] - gains[low]) / unit
            price = np.nan_to_num(gain / (costs[high] - costs[low]))
            spread = np.nan_to_num((pooled_squares[high] - pooled_squares[low]) / gain)

            common = self.at_key(keys[at]) if at else starts
            cost, gain, seen = (
                v - np.repeat(v[common], sizes) for v in (self.costs, self.gains, squares)
            )
            variance = np.maximum(np.abs(seen), price * spread * np.abs(cost))
            scores = np.nan_to_num((gain / unit - price * cost) / np.sqrt(variance))
        is_clear = np.maximum.reduceat(scores, starts) > math.sqrt(2 * math.log(10 * len(starts)))
        following = np.minimum(common + 1, self.offsets[1:] - 1)
        return np.asarray(is_clear | (caught[following] >= _SURE_POSITIVES))

    def best_within(self, budget: float) -> tuple[Array, Array, int | None] | None:
        """A point of each group, which groups share a threshold, and its key if it flags any."""
        pool = ~self.stand_alone(budget)
        useful = self.added(self.gains) > 0
        useful[self.offsets[:-1]] = True
        own = (useful & np.repeat(~pool, sizes_of(self.offsets))).nonzero()[0]
        columns = [self.keys[own], self.costs[own], self.gains[own]]
        offsets = np.append(own.searchsorted(self.offsets[:-1][~pool]), len(own))
        if pool.any():  # it joins the others as one more group
            together = self.pooled(pool)
            rises = np.diff(together[2], prepend=-np.inf) > 0
            columns = [np.append(a, b[rises]) for a, b in zip(columns, together, strict=True)]
            offsets = np.append(offsets, len(columns[0]))
        keys, costs, gains = columns
        if (best := Menu(costs, gains, keys, offsets).best_within(budget)) is None:
            return None
        common = None
        if pool.any():  # it spends what is left, since new rows have positives past its last one
            left = budget - costs[best[:-1]].sum()
            least = rises.nonzero()[0][best[-1] - len(own)]
            at = max(together[1].searchsorted(left, "right") - 1, least)
            common = int(together[0][at]) if at else None
        chosen = self.offsets[:-1].copy() if common is None else self.at_key(common)
        chosen[~pool] = own[best[: np.count_nonzero(~pool)]]
        return chosen, pool, common
