"""Simulations whose runs are the groups of one call, with true values from the normal formulas."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

import scoresweep as ss


class Result(NamedTuple):
    coverage: float
    rejected: float  # the share of intervals that leave out 0
    width: float

    @staticmethod
    def of(low, high, truth):
        low, high, truth = (one[low == low] for one in np.broadcast_arrays(low, high, truth))
        covered, rejected = (low <= truth) & (truth <= high), (low > 0) | (high < 0)
        return Result(covered.mean(), rejected.mean(), (high - low).mean())


@dataclass(frozen=True)
class Pair:
    """Two models with normal scores."""

    auc_a: float
    auc_b: float
    correlation: float
    positives: int
    negatives: int = 1000
    spread: float = 1.0  # of model b's positives; other than 1, the ROC curves can cross
    clusters: int = 0  # in which half of each class's noise is shared
    unequal: float = 0.0  # the sigma of lognormal cluster sizes

    def __str__(self):
        parts = [f"{self.auc_a} against {self.auc_b}", f"correlation {self.correlation}"]
        parts += [f"{self.positives}/{self.negatives}", *["crossing"] * (self.spread != 1)]
        if self.clusters:
            parts.append(f"{self.clusters} {'un' * bool(self.unequal)}equal clusters")
        return ", ".join(parts)

    def frame(self, runs, seed=0):
        rng, size = np.random.default_rng(seed), self.positives + self.negatives
        run, y = np.arange(runs * size) // size, np.arange(runs * size) % size < self.positives
        noise, cluster = rng.normal(size=(2, len(y))), np.zeros(len(y), int)
        if self.clusters:
            ends = rng.lognormal(0, self.unequal, (runs, self.clusters)).cumsum(axis=1)
            ends = (ends / ends[:, -1:] + np.arange(runs)[:, np.newaxis]).ravel()
            cluster = ends.searchsorted(run + rng.random(len(y)))
            noise = (noise + rng.normal(size=(2, 2 * len(ends)))[:, 2 * cluster + y]) / 2**0.5
        other = self.correlation * noise[0] + (1 - self.correlation**2) ** 0.5 * noise[1]
        a = noise[0] + y * 2**0.5 * ndtri(self.auc_a)
        b = np.where(y, self.spread * other + np.hypot(1, self.spread) * ndtri(self.auc_b), other)
        return pl.DataFrame({"run": run, "y": y, "a": a, "b": b, "cluster": cluster})

    def compared(self, runs):
        """By the default test, and by the textbook's."""
        frame, cluster = self.frame(runs), "cluster" if self.clusters else None
        tables = (
            ss.compare(frame, "y", "a", "b", by="run", cluster=cluster, method=method)
            for method in ("adjusted", "delong")
        )
        return [Result.of(*t["low", "high"].to_numpy().T, self.auc_a - self.auc_b) for t in tables]

    def resampled(self, runs, metric, threshold=None):
        """By `bootstrap_difference`, and by the plain bootstrap. Coverage is of 0."""
        found = [
            ss.bootstrap_difference(
                *rows["y", "a", "b"], metric, threshold=threshold, resamples=100, seed=seed
            )
            for seed, rows in enumerate(self.frame(runs).partition_by("run"))
        ]
        low, high, middle, error = np.transpose(
            [(one.low, one.high, one.difference, one.std_error) for one in found]
        )
        return Result.of(low, high, 0), Result.of(middle - 1.96 * error, middle + 1.96 * error, 0)


@dataclass(frozen=True)
class Choice:
    """A rule, on one model with normal scores. The counts of rows are averages."""

    rule: object
    gap: float
    positives: int
    negatives: int
    weight: float = 1.0  # of each negative
    step: float = 0.0  # scores are rounded down to multiples of it

    def __str__(self):
        extras = [f", weight {self.weight}"] * (self.weight != 1) + [", ties"] * bool(self.step)
        return (
            f"`{self.rule!r}`, gap {self.gap}, {self.positives}/{self.negatives}{''.join(extras)}"
        )

    def frame(self, runs):
        rng, size = np.random.default_rng(0), self.positives + self.negatives
        y = rng.random(runs * size) < self.positives / size
        score = rng.normal(size=len(y)) + self.gap * y
        score = np.floor(score / self.step) * self.step if self.step else score
        columns = {"run": np.arange(len(y)) // size, "w": np.where(y, 1.0, self.weight)}
        return pl.DataFrame({"y": y, "score": score, **columns})

    def population(self, thresholds):
        """Its counts at these thresholds."""
        tp, negatives = self.positives * ndtr(self.gap - thresholds), self.negatives * self.weight
        fp = negatives * ndtr(-thresholds)
        return tp, fp, self.positives - tp, negatives - fp

    def rates(self, thresholds):
        tp, fp, fn, tn = self.population(thresholds)
        with np.errstate(invalid="ignore"):
            return {"recall": tp / (tp + fn), "precision": tp / (tp + fp), "fpr": fp / (fp + tn)}

    def best(self):
        """The rates at the threshold that the rule would choose from the whole population."""
        grid = np.arange(7, -5, -(self.step or 0.0005))
        counts = self.population(grid)
        self.rule.forbid(merits := self.rule.merit(*counts), *counts)
        return self.rates(grid[np.nanargmax(merits)])

    def evaluated(self, runs):
        """For each rate: against its true value at the chosen threshold, and at the best one."""
        weight = None if self.weight == 1 else "w"
        table = ss.evaluate(
            self.frame(runs), "y", "score", "run", cutoff=self.rule, ci=0.95, weight=weight
        )
        truths = self.rates(table["threshold"].to_numpy()), self.best()
        return {
            name: [
                Result.of(*table[f"{name}_low", f"{name}_high"].to_numpy().T, truth[name])
                for truth in truths
            ]
            for name in truths[0]
        }
