"""Simulated data with known true values, and how often intervals hold them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

import scoresweep as ss


class Sample(NamedTuple):
    y: np.ndarray
    a: np.ndarray
    b: np.ndarray
    weight: np.ndarray | None
    cluster: np.ndarray | None


@dataclass(frozen=True)
class Design:
    """Two models' probabilities, from normal scores. By default model a is calibrated."""

    positives: float  # on average
    negatives: int = 1000
    auc: float = 0.8
    hard: float = 0.0  # the share of positives that look like negatives
    step: float = 0.0  # scores are rounded to multiples of it
    agreement: float = 0.5  # the correlation of the two models
    weaker: float = 0.8  # model b's gap between the classes, as a share of model a's
    kept: float = 1.0  # each negative stands for 1 / kept
    sigma: float = 0.0  # of lognormal weights
    clusters: int = 0
    unequal: float = 0.0  # the sigma of lognormal cluster sizes

    @property
    def gap(self):
        return 2**0.5 * NormalDist().inv_cdf(self.auc)

    @property
    def threshold(self):
        """Just under half the positives reach it."""
        return float(self.probability(np.array(self.gap + 0.1)))

    def probability(self, score):
        odds = np.log(self.positives * self.kept / self.negatives)
        return 1 / (1 + np.exp(-odds - max(self.gap, 0.1) * (score - self.gap / 2)))

    def scores(self, rng, y, noise):
        signal = y * self.gap * (rng.random(len(y)) >= self.hard)
        other = self.agreement * noise[0] + (1 - self.agreement**2) ** 0.5 * noise[1]
        scores = np.array([signal + noise[0], self.weaker * signal + other])
        return self.probability(np.round(scores / self.step) * self.step if self.step else scores)

    def draw(self, rng):
        y = np.repeat([True, False], rng.poisson([self.positives, self.negatives]))
        noise, cluster = rng.normal(size=(2, len(y))), None
        if self.clusters:
            sizes = rng.lognormal(0, self.unequal, self.clusters)
            cluster = rng.choice(self.clusters, len(y), p=sizes / sizes.sum())
            shared = rng.normal(size=(2, 2 * self.clusters))[:, 2 * cluster + y]
            noise = (noise + shared) / 2**0.5
        weight = np.where(y, 1, 1 / self.kept) * rng.lognormal(0, self.sigma, len(y))
        weighted = self.kept < 1 or self.sigma
        return Sample(y, *self.scores(rng, y, noise), weight if weighted else None, cluster)

    @cached_property
    def population(self):
        """Evenly spaced quantiles, so that a few rows give the true values."""
        from scipy.stats import norm

        size, rng = 100_000, np.random.default_rng(0)
        y, noise = np.arange(2 * size) < size, np.tile(norm.ppf((np.arange(size) + 0.5) / size), 2)
        weight = np.where(y, self.positives, self.negatives / self.kept)
        a = self.scores(rng, y, [noise, noise * 0])[0]
        rest = (1 - self.agreement) / (1 - self.agreement**2) ** 0.5
        return Sample(y, a, self.scores(rng, y, [noise, noise * rest])[1], weight, None)


def _value(name, data, score, design):
    if name in ("precision", "recall", "f1", "accuracy", "flag_rate"):
        at = ss.confusion(data.y, score, threshold=design.threshold, weight=data.weight)
        return getattr(at, name)
    return getattr(ss, name)(data.y, score, weight=data.weight)


def truth(design, call, name):
    data = design.population
    if call == "best":
        best = ss.best_cutoff(data.y, data.a, ss.MaxFBeta(), weight=data.weight)
        return getattr(best, name)
    value = _value(name, data, data.a, design)
    paired = call in ("compare", "bootstrap_difference")
    return value - _value(name, data, data.b, design) if paired else value


def intervals(design, data, asked, resamples, seed):
    """An interval for each (call, metric) that is asked."""
    y, a, b, weight, cluster = data
    drawn, cutoffs = {"weight": weight, "resamples": resamples, "seed": seed}, {}
    for call, name in asked:
        if call in ("roc_auc_ci", "compare"):
            scores = (a, b) if call == "compare" else (a,)
            yield getattr(ss, call)(y, *scores, weight=weight, cluster=cluster)
        elif call == "interval":
            yield ss.confusion(y, a, threshold=design.threshold, weight=weight).interval(name)
        elif call == "bootstrap":
            yield ss.bootstrap(y, a, name, **drawn)
        elif call == "bootstrap_difference":
            yield ss.bootstrap_difference(y, a, b, name, **drawn)
        else:
            rule = ss.MaxFBeta() if call == "best" else design.threshold
            cutoffs[call] = cutoffs.get(call) or ss.bootstrap_cutoff(y, a, rule, **drawn)
            yield cutoffs[call][name]


def simulate(design, asked, trials, resamples=200):
    """For each (call, metric): the share of defined intervals that cover, and their width."""
    ends = np.empty((trials, len(asked), 2))
    with warnings.catch_warnings(action="ignore", category=ss.UndefinedMetricWarning):
        for trial in range(trials):
            data = design.draw(np.random.default_rng([1, trial]))
            ends[trial] = [
                (i.low, i.high) for i in intervals(design, data, asked, resamples, trial)
            ]
    found = {}
    for key, (low, high) in zip(asked, ends.transpose(1, 2, 0), strict=True):
        true, defined = truth(design, *key), max(np.count_nonzero(low == low), 1)
        found[key] = (
            np.sum((low <= true) & (true <= high)) / defined,
            np.nansum(high - low) / defined,
        )
    return found
