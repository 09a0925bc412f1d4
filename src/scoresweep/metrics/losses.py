"""Means of a loss over the rows, for probabilities and for regression."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from scoresweep.aliases import Array, Floats
from scoresweep.engine.summary import Partial, RowSummary
from scoresweep.inputs.rows import Block
from scoresweep.kernels.scans import sum_errors
from scoresweep.metrics.grouped import group_mass, group_sums, merged_moments, moments

LOG_LOSS_CLIP = 2.0**-52


class MeanLoss(RowSummary):
    def loss(self, target: Array, score: Array) -> Array:
        raise NotImplementedError

    def weights(self, block: Block) -> Array | None:
        return block.weight

    def read_rows(self, block: Block) -> Partial:
        weights, groups = self.weights(block), block.groups
        return {
            "group": np.arange(groups.size),
            "mass": group_mass(len(block.score), groups, weights),
            "loss": group_sums(self.loss(block.target, block.score), groups, weights),
        }


def mean_loss(partial: Partial) -> Array:
    mean: Array = partial["loss"] / partial["mass"]
    return mean


@dataclass(frozen=True)
class LogLoss(MeanLoss):
    needs_probabilities = True
    class_weights: tuple[float, float] | None = None  # negative, positive

    def loss(self, target: Array, score: Array) -> Array:
        loss: Array = np.subtract(score, target == 0, dtype=np.float64)
        np.abs(loss, out=loss)  # the probability given to the true class
        loss.clip(LOG_LOSS_CLIP, 1 - LOG_LOSS_CLIP, out=loss)
        return np.negative(np.log(loss, out=loss), out=loss)

    def weights(self, block: Block) -> Array | None:
        if self.class_weights is None:
            return block.weight
        by_class = np.where(block.target, self.class_weights[1], self.class_weights[0])
        return by_class if block.weight is None else by_class * block.weight


@dataclass(frozen=True)
class LogLossByClass(RowSummary):
    needs_probabilities = True

    def read_rows(self, block: Block) -> Partial:
        neg, pos = (LogLoss(weights).read_rows(block) for weights in ((1.0, 0.0), (0.0, 1.0)))
        return {**pos, "negative_mass": neg["mass"], "negative_loss": neg["loss"]}

    @staticmethod
    def balanced(partial: Partial) -> Array:
        negatives: Floats = partial["negative_loss"] / partial["negative_mass"]
        return (mean_loss(partial) + negatives) / 2


class _MeanError(MeanLoss):
    one_pass = True
    squared: ClassVar[bool]

    def operands(self, target: Array, score: Array) -> tuple[Array, Array]:
        if score.dtype.char != "g":
            return target, score
        return (target - score).astype(np.float64), np.zeros(len(score))  # large integers

    def loss(self, target: Array, score: Array) -> Array:
        errors = np.empty(len(score))
        sum_errors(*self.operands(target, score), self.squared, errors)
        return errors

    def read_rows(self, block: Block) -> Partial:
        if block.weight is not None or block.groups.codes is not None:
            return super().read_rows(block)
        total = sum_errors(*self.operands(block.target, block.score), self.squared, None)
        mass, loss = np.array([[len(block.score)], [total]])
        return {"group": np.zeros(1, np.int64), "mass": mass, "loss": loss}


@dataclass(frozen=True)
class Brier(_MeanError):
    needs_probabilities = True
    squared = True

    def operands(self, target: Array, score: Array) -> tuple[Array, Array]:
        return target.view(bool), score if score.dtype.char in "fd" else score.astype(np.float64)


@dataclass(frozen=True)
class AbsoluteError(_MeanError):
    squared = False


@dataclass(frozen=True)
class SquaredError(_MeanError):
    squared = True


@dataclass(frozen=True)
class ExplainedScatter(RowSummary):
    """The squared error, beside the target's scatter about its own mean."""

    def read_rows(self, block: Block) -> Partial:
        return SquaredError().read_rows(block) | moments(block.target, block.groups, block.weight)

    def merge(self, partial: Partial, offsets: Array) -> Partial:
        added = super().merge({name: partial[name] for name in ("group", "loss")}, offsets)
        return added | merged_moments(partial, offsets)

    @staticmethod
    def r2(partial: Partial) -> Array:
        return np.where(partial["scatter"] > 0, 1 - partial["loss"] / partial["scatter"], np.nan)


@dataclass(frozen=True)
class Mass(RowSummary):
    """The number of rows, or their weight."""

    one_pass = True

    def read_rows(self, block: Block) -> Partial:
        mass = group_mass(len(block.target), block.groups, block.weight)
        return {"group": np.arange(block.groups.size), "mass": mass}
