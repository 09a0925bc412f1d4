"""Choosing one point of each group for the most gain within a budget: a multiple-choice knapsack.

The better of two quick answers is improved by a search whose work is bounded. The search is
exhaustive for small problems.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from scoresweep import tuning
from scoresweep.aliases import Array
from scoresweep.engine.segments import batches, run_offsets, sizes_of
from scoresweep.kernels.choosing import climb_hulls, find_hulls, stop_before
from scoresweep.threads import thread_map

# The most points that the search considers, and the most combinations that it tries.
_SEARCHED_POINTS, _COMBINATIONS = 1024, 2**16


class Menu(NamedTuple):
    """Each group's points, by rising key, cost and gain."""

    costs: Array
    gains: Array
    keys: Array
    offsets: Array

    def best_within(self, budget: float) -> Array | None:
        """A point of each group; None if even their first points cost too much."""
        least = self.offsets[:-1]
        if self._cost(least) > budget:
            return None
        if self._cost(self.offsets[1:] - 1) <= budget:
            return self.offsets[1:] - 1
        climbed, price = self.up_the_hulls(budget)
        best = max(climbed, self._at_one_key(budget), key=self._worth)
        if 0 < price < math.inf:
            with np.errstate(all="ignore"):
                found = self._searched(best, budget, price)
            if self._cost(found) <= budget:
                return max(best, found, key=self._worth)
        return best

    def _cost(self, chosen: Array) -> float:
        return float(self.costs[chosen].sum())

    def _worth(self, chosen: Array) -> tuple[float, float]:
        return float(self.gains[chosen].sum()), -self._cost(chosen)

    def up_the_hulls(self, budget: float) -> tuple[Array, float]:
        """The steepest edges that fit, and the price of a row: the first slope that did not."""
        work = batches(sizes_of(self.offsets), tuning.STEP_ROWS)
        hulls = thread_map(self._hulls, work, len(self.costs))
        corners, slopes = map(np.concatenate, zip(*hulls, strict=True))
        chosen, firsts = self.offsets[:-1].copy(), np.isnan(slopes)
        order = np.argsort(-slopes, kind="stable")[: len(slopes) - len(chosen)]
        room = budget - self._cost(chosen)
        missed = climb_hulls(self.costs, corners, firsts.cumsum() - 1, order, room, chosen)
        return chosen, 0.0 if missed < 0 else float(slopes[missed])

    def _hulls(self, groups: slice) -> tuple[Array, Array]:
        offsets = self.offsets[groups.start : groups.stop + 1]
        room = offsets[-1] - offsets[0]
        corners, slopes = np.empty(room, np.int64), np.empty(room)
        size = find_hulls(self.costs, self.gains, offsets, corners, slopes)
        return corners[:size].copy(), slopes[:size].copy()

    def _at_one_key(self, budget: float) -> Array:
        """The points of the lowest affordable threshold for all groups, by bisection."""
        chosen = np.empty(len(self.offsets) - 1, np.int64)
        affordable, beyond = int(self.keys.min()), int(self.keys.max()) + 1
        while beyond - affordable > 1:
            middle = (affordable + beyond) // 2
            stop_before(self.keys, self.offsets, middle, chosen)
            fits = self._cost(chosen) <= budget
            affordable, beyond = (middle, beyond) if fits else (affordable, middle)
        stop_before(self.keys, self.offsets, affordable, chosen)
        return chosen

    def _searched(self, start: Array, budget: float, price: float) -> Array:
        """Combine changes to `start` a group at a time, keeping those that no other beats.

        A point's regret is its profit at `price` below its group's best. Any choice within the
        budget gains at most a fixed bound less its regrets, so only small regrets can improve.
        """
        profits = self.gains - price * self.costs
        most = np.maximum.reduceat(profits, self.offsets[:-1])
        regrets = np.repeat(most, sizes_of(self.offsets)) - profits
        room = budget - self._cost(start)
        allowed = (regrets[start].sum() + price * room) * (1 + 1e-9)
        points = (regrets <= allowed).nonzero()[0]
        if len(points) > _SEARCHED_POINTS:
            nearest = regrets[points].argpartition(_SEARCHED_POINTS)[:_SEARCHED_POINTS]
            points = np.sort(points[nearest])
        groups = self.offsets.searchsorted(points, "right") - 1
        changes = points != start[groups]
        points, groups = points[changes], groups[changes]
        width = _COMBINATIONS // (len(points) + 1)

        states, turns = np.zeros((3, 1)), []  # the extra cost, the extra gain, and the regret
        edges = run_offsets(groups)
        for group, options in zip(groups[edges[:-1]], np.split(points, edges[1:-1]), strict=False):
            options = np.append(start[group], options)
            moves = np.array([self.costs[options], self.gains[options], regrets[options]])
            moves[:2] -= moves[:2, :1].copy()
            states = (states[:, :, np.newaxis] + moves[:, np.newaxis]).reshape(3, -1)
            kept = _unbeaten(states, allowed, room, price, width)
            states = states[:, kept]
            turns.append((group, options, kept))

        affordable, chosen = (states[0] <= room).nonzero()[0], start.copy()
        if len(affordable):
            state = affordable[-1]
            for group, options, kept in reversed(turns):
                state, option = divmod(kept[state], len(options))
                chosen[group] = options[option]
        return chosen


def _unbeaten(states: Array, allowed: float, room: float, price: float, width: int) -> Array:
    """By rising cost, the states that gain more than every cheaper one; at most `width` of them."""
    costs, gains, regrets = states
    kept = (regrets <= allowed).nonzero()[0]
    kept = kept[np.lexsort((-gains[kept], costs[kept]))]
    kept = kept[gains[kept] > np.maximum.accumulate(np.append(-np.inf, gains[kept]))[:-1]]
    if len(kept) > width:
        losses = regrets[kept] + price * np.abs(room - costs[kept])
        kept = kept[np.sort(losses.argpartition(width)[:width])]
    return np.asarray(kept)
