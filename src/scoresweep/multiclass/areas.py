"""Averages of the binary areas that class scores give, and top-k accuracy."""

from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial, by_group
from scoresweep.metrics.losses import MeanLoss


def areas_of(name: str, parts: list[Partial], groups: int) -> tuple[Array, Array, Array]:
    """The area, positives and negatives by (problem, group); NaN unless both have rows."""
    area, positives, negatives = (
        np.array([by_group(part, column, groups, 0) for part in parts])
        for column in (name, "positives", "negatives")
    )
    return np.where((positives > 0) & (negatives > 0), area, np.nan), positives, negatives


def mean_against_rest(name: str, weighted: bool, parts: list[Partial], groups: int) -> Array:
    """A class without rows leaves the plain mean undefined, and has no weight in the other."""
    area, positives, _ = areas_of(name, parts, groups)
    return _mean(area, positives if weighted else np.ones_like(area))


def mean_against_one(weighted: bool, parts: list[Partial], groups: int) -> Array:
    """Hand and Till (2001), over the pairs of classes that have rows."""
    area, positives, negatives = areas_of("roc_auc", parts, groups)
    return _mean(area, ~np.isnan(area) * (positives + negatives if weighted else 1.0))


def _mean(values: Array, shares: Array) -> Array:
    mean: Array = np.where(shares > 0, values * shares, 0).sum(axis=0) / shares.sum(axis=0)
    return mean


@dataclass(frozen=True)
class TopK(MeanLoss):
    """The chance that the true class is among the first `k`, with tied classes in random order."""

    k: int

    def loss(self, target: Array, score: Array) -> Array:
        above, level = target, score
        chance: Array = np.clip((float(self.k) - above) / level, 0, 1)
        return chance
