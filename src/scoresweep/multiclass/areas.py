"""Averages of the binary areas that class scores give, and top-k accuracy."""

from dataclasses import dataclass

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.answering import answer_one
from scoresweep.engine.summary import Partial, by_group
from scoresweep.inputs.classes import Classes
from scoresweep.metrics.areas import RocAreas
from scoresweep.metrics.losses import MeanLoss
from scoresweep.multiclass.counts import class_masses
from scoresweep.multiclass.scores import ClassScores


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
    return weighted_mean(area, positives if weighted else np.ones_like(area))


def mean_against_one(weighted: bool, parts: list[Partial], groups: int) -> Array:
    """Hand and Till (2001), over the pairs of classes that have rows."""
    area, positives, negatives = areas_of("roc_auc", parts, groups)
    return weighted_mean(area, ~np.isnan(area) * (positives + negatives if weighted else 1.0))


def weighted_mean(values: Array, shares: Array) -> Array:
    """Along the first axis. An undefined value matters only if it has a share."""
    mean: Array = np.where(shares > 0, values * shares, 0).sum(axis=0) / shares.sum(axis=0)
    return mean


def one_against_one(scores: ClassScores, weighted: bool) -> float:
    """With a sort for each class, where a table needs one for each pair; NaN if undefined.

    The mean of a class's areas against each other class is its area against all of them, once
    each is scaled to the weight of its pair. That needs the totals first, which a stream lacks.
    """
    classes = Classes.listed(len(scores.scores))
    mass = class_masses(scores.rows.target, classes, scores.rows.weight)
    present = mass > 0
    if present.sum() < 2:
        return float("nan")
    areas, totals = [], []
    for own in present.nonzero()[0].tolist():
        pairs: Array = present * ((mass + mass[own]) / mass.max() if weighted else 1.0)
        rows = scores.against_each(own, pairs / np.where(present, mass, 1))
        areas.append(by_group(answer_one(rows, RocAreas()), "roc_auc", 1)[0])
        totals.append(pairs.sum() - pairs[own])
    return float(np.average(areas, weights=totals))


@dataclass(frozen=True)
class TopK(MeanLoss):
    """The chance that the true class is among the first `k`, with tied classes in random order."""

    k: int

    def loss(self, target: Array, score: Array) -> Array:
        above, level = target, score
        chance: Array = np.clip((float(self.k) - above) / level, 0, 1)
        return chance
