"""Means of a loss over the rows, for probabilities and for regression."""

import math
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from scoresweep.aliases import Array, Floats
from scoresweep.engine.summary import Partial, RowSummary
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_number
from scoresweep.inputs.rows import Block
from scoresweep.kernels import losses as kernels
from scoresweep.metrics.areas import Totals
from scoresweep.metrics.grouped import difference, group_mass, loss_sums, merged_moments, moments

LOG_LOSS_CLIP = 2.0**-52
_LEAST_SUM = 1e-305  # below it, the terms of a sum have lost their digits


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
            "loss": loss_sums(self.loss(block.target, block.score), groups, weights),
        }


def mean_loss(partial: Partial) -> Array:
    return _mean(partial["loss"], partial["mass"])


def _mean(total: Array, mass: Array) -> Array:
    """Weights alone can take a sum out of the range of floats while its mean is well within it."""
    _check_range(((total > 0) & (total < _LEAST_SUM) & (mass < 1)) | _overflowed(total, mass))
    mean: Array = total / mass
    return mean


def _overflowed(total: Array, mass: Array) -> Array:
    found: Array = ~np.isfinite(total) & (mass > 2**53)
    return found


def _check_range(is_lost: Array) -> None:
    if is_lost.any():
        raise InputError(
            "The weighted sum behind this metric is too small or too large for a float. Rescale "
            "the weights to lie near 1, or change the unit of the values."
        )


@dataclass(frozen=True)
class MeanValue(MeanLoss):
    """For rows whose score is already their loss."""

    def loss(self, target: Array, score: Array) -> Array:
        return score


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
        negatives: Floats = _mean(partial["negative_loss"], partial["negative_mass"])
        return (mean_loss(partial) + negatives) / 2


@dataclass(frozen=True)
class MeanScore(RowSummary):
    """The `positives` and `negatives`, and the sum of the probabilities."""

    needs_probabilities = True

    def read_rows(self, block: Block) -> Partial:
        total = loss_sums(block.score.astype(np.float64, copy=False), block.groups, block.weight)
        return {**Totals().read_rows(block), "score_sum": total}

    @staticmethod
    def mean(partial: Partial) -> Array:
        return _mean(partial["score_sum"], partial["positives"] + partial["negatives"])

    @staticmethod
    def calibration_ratio(partial: Partial) -> Array:
        positives = partial["positives"]
        return _mean(partial["score_sum"], np.where(positives > 0, positives, np.nan))


@dataclass(frozen=True)
class Entropy(RowSummary):
    """The log loss, beside the `positives` and `negatives`."""

    needs_probabilities = True

    def read_rows(self, block: Block) -> Partial:
        return LogLoss().read_rows(block) | Totals().read_rows(block)

    @staticmethod
    def normalized(partial: Partial) -> Array:
        """Over the log loss of always answering the rate of positives."""
        pos, neg = partial["positives"], partial["negatives"]
        constant = pos * np.log1p(neg / pos) + neg * np.log1p(pos / neg)
        return _mean(partial["loss"], np.where((pos > 0) & (neg > 0), constant, np.nan))


@dataclass(frozen=True)
class CompiledLoss(MeanLoss):
    """A loss from `kernels.losses`. A subclass's field, if it has one, is the loss's option."""

    one_pass = True
    kernel: ClassVar[kernels.LossKernel]

    def domain(self) -> str:
        return "The loss needs smaller numbers"

    def _total(self, target: Array, score: Array, losses: Array | None) -> float:
        errors = None
        if target.dtype == np.uint8:  # binary labels
            target, score = target.view(bool), _floats(score)
        elif not target.dtype == score.dtype == np.float64:  # large integers
            errors, target, score = difference(target, score), _floats(target), _floats(score)
        option = next((float(getattr(self, field.name)) for field in fields(self)), 0.0)
        total = type(self).kernel(target, score, errors, option, losses)
        if math.isnan(total):
            losses = np.empty(len(score))
            type(self).kernel(target, score, errors, option, losses)
            row = np.isnan(losses).argmax()
            raise InputError(
                f"{self.domain()}, but a row has the target {target[row]} and the prediction "
                f"{score[row]}. Clip or filter such rows, or use another metric."
            )
        return total

    def loss(self, target: Array, score: Array) -> Array:
        self._total(target, score, losses := np.empty(len(score)))
        return losses

    def read_rows(self, block: Block) -> Partial:
        if block.weight is not None or block.groups.codes is not None:
            return super().read_rows(block)
        mass, loss = np.array([[len(block.score)], [self._total(block.target, block.score, None)]])
        return {"group": np.zeros(1, np.int64), "mass": mass, "loss": loss}


def _floats(values: Array) -> Array:
    if values.dtype.char not in "fd":
        values = values.astype(np.float64)
        values.setflags(write=False)
    return values


@dataclass(frozen=True)
class AbsoluteError(CompiledLoss):
    kernel = kernels.absolute_error


@dataclass(frozen=True)
class SquaredError(CompiledLoss):
    kernel = kernels.squared_error


@dataclass(frozen=True)
class Brier(SquaredError):
    needs_probabilities = True


@dataclass(frozen=True)
class RelativeError(CompiledLoss):
    kernel = kernels.relative_error


@dataclass(frozen=True)
class SquaredLogError(CompiledLoss):
    kernel = kernels.squared_log_error

    def domain(self) -> str:
        return "msle needs targets and predictions above -1"


@dataclass(frozen=True)
class Pinball(CompiledLoss):
    kernel = kernels.pinball
    quantile: float = 0.5

    def __post_init__(self) -> None:
        check_number("quantile", self.quantile, 0, 1)


@dataclass(frozen=True)
class Huber(CompiledLoss):
    kernel = kernels.huber
    delta: float = 1.0

    def __post_init__(self) -> None:
        check_number("delta", self.delta, 0, math.inf, "()")


@dataclass(frozen=True)
class Tweedie(CompiledLoss):
    kernel = kernels.tweedie
    power: float = 0.0

    def __post_init__(self) -> None:
        if 0 < check_number("power", self.power, ends="()") < 1:
            raise InputError(
                f"No Tweedie distribution has the power {self.power}. Pass at most 0 or at least "
                "1: 0 is normal, 1 is Poisson and 2 is gamma."
            )

    def domain(self) -> str:
        needs = f"tweedie of power {self.power} needs predictions above 0"
        if self.power < 1:
            return needs
        return f"{needs} and targets {'above 0' if self.power >= 2 else 'of at least 0'}"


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
        loss, scatter = partial["loss"], partial["scatter"]
        _check_range((scatter > 0) & (scatter < _LEAST_SUM))
        _check_range(_overflowed(loss + scatter, partial["mass"]))
        return np.where(scatter > 0, 1 - loss / scatter, np.nan)


@dataclass(frozen=True)
class Mass(RowSummary):
    """The number of rows, or their weight."""

    one_pass = True

    def read_rows(self, block: Block) -> Partial:
        mass = group_mass(len(block.target), block.groups, block.weight)
        return {"group": np.arange(block.groups.size), "mass": mass}
