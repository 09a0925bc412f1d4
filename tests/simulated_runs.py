"""Simulations whose runs are the groups of one call, with true values from the normal formulas."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtr, ndtri

import scoresweep as ss


class Result(NamedTuple):
    coverage: float
    rejected: float  # the share of intervals that leave out 0
    width: float
    needed: float  # the width that holds the middle 95% of the estimate's errors

    @staticmethod
    def of(low, high, truth, estimate=0):
        columns = np.array(np.broadcast_arrays(low, high, truth, estimate))
        low, high, truth, estimate = columns[:, ~np.isnan(columns).any(axis=0)]
        covered, rejected = (low <= truth) & (truth <= high), (low > 0) | (high < 0)
        needed = np.ptp(np.quantile(estimate - truth, [0.025, 0.975]))
        return Result(covered.mean(), rejected.mean(), (high - low).mean(), needed)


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
    spread: float = 1.0  # of the positives' scores
    sigma: float = 0.0  # of lognormal amounts, whose mean is 1

    def __str__(self):
        extras = ("weight", 1), ("step", 0), ("spread", 1), ("sigma", 0)
        shown = [f"{n} {getattr(self, n)}" for n, usual in extras if getattr(self, n) != usual]
        sizes = f"{self.positives}/{self.negatives}"
        return ", ".join([f"`{self.rule!r}`", f"gap {self.gap}", sizes, *shown])

    def frame(self, runs, seed=0):
        rng, size = np.random.default_rng(seed), self.positives + self.negatives
        y = rng.random(runs * size) < self.positives / size
        score = rng.normal(size=len(y)) * np.where(y, self.spread, 1) + self.gap * y
        score = np.floor(score / self.step) * self.step if self.step else score
        if self.rule == ss.AtPrevalence():
            score = expit(self._log_odds + self.gap * (score - self.gap / 2))
        columns = {"run": np.arange(len(y)) // size, "w": np.where(y, 1.0, self.weight)}
        if self.sigma:
            columns["amount"] = rng.lognormal(-(self.sigma**2) / 2, self.sigma, len(y))
        return pl.DataFrame({"y": y, "score": score, **columns})

    @property
    def _log_odds(self):
        return np.log(self.positives / self.negatives / self.weight)

    @property
    def options(self):
        return {"weight": "w"} if self.weight != 1 else {"amount": "amount"} if self.sigma else {}

    def population(self, thresholds):
        """Its counts at these thresholds."""
        if self.rule == ss.AtPrevalence():
            thresholds = (logit(thresholds) - self._log_odds) / self.gap + self.gap / 2
        tp = self.positives * ndtr((self.gap - thresholds) / self.spread)
        fp = (negatives := self.negatives * self.weight) * ndtr(-thresholds)
        return tp, fp, self.positives - tp, negatives - fp

    def rates(self, thresholds):
        tp, fp, fn, tn = self.population(thresholds)
        with np.errstate(invalid="ignore"):
            return {"recall": tp / (tp + fn), "precision": tp / (tp + fp), "fpr": fp / (fp + tn)}

    def best(self):
        """The rates at the threshold that the rule would choose from the whole population."""
        if self.rule == ss.AtPrevalence():
            return self.rates(expit(self._log_odds))
        grid = np.arange(9, -6, -(self.step or 0.0005))
        cells = self.population(grid) * (1 + self.rule.needs_amounts)
        self.rule.forbid(merits := self.rule.merit(*cells), *cells)
        return self.rates(grid[np.nanargmax(merits)])

    def evaluated(self, runs, seed=0):
        """For each rate: against its true value at the chosen threshold, and at the best one."""
        frame = self.frame(runs, seed)
        table = ss.evaluate(frame, "y", "score", "run", cutoff=self.rule, ci=0.95, **self.options)
        return judged(table, self.rates(table["threshold"].to_numpy()), self.best())


def judged(table, *truths):
    def result(name, truth):
        ends = table[f"{name}_low", f"{name}_high"].to_numpy().T
        return Result.of(*ends, truth, table[name].to_numpy())

    return {name: [result(name, truth[name]) for truth in truths] for name in truths[0]}
