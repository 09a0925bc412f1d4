"""The Poisson bootstrap. Each resample is a group of steps, so any summary can read it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoresweep.aliases import Array
from scoresweep.catalogue import METRICS, Metric
from scoresweep.engine.steps import Steps, steps_from_masses
from scoresweep.engine.summary import Partial, StepSummary, concatenate
from scoresweep.inputs.options import check_choice, check_count
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.formulas import CONFUSION_METRICS, confusion_metric
from scoresweep.rules import Chosen, Rule
from scoresweep.threads import slices, thread_map
from scoresweep.uncertainty.cells import Cells
from scoresweep.uncertainty.intervals import (
    FEWEST_ROWS,
    NO_VARIANCE,
    Confidence,
    Interval,
    effective_rows,
    share_interval,
)

MAX_RESAMPLES = 1_000_000
# Fixed, not tuned: the batches decide which random numbers each resample gets.
_BATCH_CELLS = 131_072
# With more of the resamples undefined than this, the rest are not a fair sample.
_MAX_UNDEFINED_SHARE = 0.1


@dataclass(frozen=True)
class Draws:
    count: int
    seed: int | None

    def __post_init__(self) -> None:
        if self.seed is not None:
            check_count("seed", self.seed, 0, 2**128)

    @staticmethod
    def resamples(count: int, seed: int | None) -> Draws:
        return Draws(check_count("resamples", count, 2, MAX_RESAMPLES), seed)

    def run(self, cells: int, work: Callable[[np.random.Generator, int], Partial]) -> Partial:
        """`work` on batches of draws, each with its own generator, so threads change nothing."""
        parts = slices(0, self.count, max(_BATCH_CELLS // max(cells, 1), 1))
        entropy: Any = np.random.SeedSequence(self.seed).entropy

        def run_part(part: slice) -> Partial:
            generator = np.random.default_rng(
                np.random.SeedSequence(entropy, spawn_key=[part.start])
            )
            with np.errstate(all="ignore"):
                return work(generator, part.stop - part.start)

        return concatenate(thread_map(run_part, parts, cells * self.count))


def ranking_metric(name: str) -> tuple[Metric, StepSummary]:
    check_choice("metric", name, [name for name, metric in METRICS.items() if metric.is_ranking])
    metric = METRICS[name]
    assert isinstance(metric.summary, StepSummary)
    return metric, metric.summary


def read_metric(steps: Steps, name: str) -> Array:
    metric, summary = ranking_metric(name)
    return metric.values(summary.read_steps(steps), len(steps.offsets) - 1)


def chosen_columns(chosen: Chosen) -> Partial:
    """The threshold, the value and every confusion metric; NaN where none was found."""
    columns = {"threshold": chosen.threshold, "value": chosen.value}
    columns |= {name: confusion_metric(name, *chosen.counts) for name in CONFUSION_METRICS}
    return {name: np.where(chosen.found, values, np.nan) for name, values in columns.items()}


def read_rule(steps: Steps, rule: Rule) -> Partial:
    groups = len(steps.offsets) - 1
    return chosen_columns(rule.choose(rule.read_steps(steps), groups, steps.score_type))


def resample(
    keys: Array, cells: Cells, score_type: ScoreType, draws: Draws, read: Callable[[Steps], Partial]
) -> Partial:
    def work(generator: np.random.Generator, count: int) -> Partial:
        masses = cells.redraw(generator, count).swapaxes(0, 1)
        return read(steps_from_masses(keys, masses, score_type))

    return draws.run(cells.mass.size, work)


def smaller_class(cells: Cells) -> float:
    """Its effective number of rows, from cells with the class as their first axis."""
    return float(effective_rows(cells.mass.sum(axis=1), cells.squares.sum(axis=1)).min())


def percentile_interval(
    estimate: float, values: Array, rows: float, confidence: Confidence
) -> Interval:
    """Undefined resamples, such as those that lack a class, are left out while they are few."""
    defined = values[values == values]
    too_few = len(defined) < (1 - _MAX_UNDEFINED_SHARE) * len(values) or rows <= FEWEST_ROWS
    if too_few or estimate != estimate:
        return Interval(estimate, math.nan, math.nan, math.nan)
    defined.sort()
    outside = round(confidence.tail * (len(defined) - 1))
    low, high = float(defined[outside]), float(defined[-1 - outside])
    with np.errstate(all="ignore"):
        error = float(defined.std(ddof=1))
    return Interval(estimate, low, high, error)


def ks_interval(
    keys: Array, cells: Cells, score_type: ScoreType, draws: Draws, confidence: Confidence
) -> Interval:
    """KS is a maximum: too high in the sample, and higher still in a resample.

    Percentiles would find skill in noise. The lower end instead takes off a bound on the noise in
    TPR - FPR at all thresholds at once, which is exact for noise and cautious otherwise.
    """
    gaps = confusion_metric(
        "youden", *steps_from_masses(keys, cells.mass[:, None], score_type).confusion
    )
    estimate = float(np.abs(gaps).max()) if len(gaps) else math.nan

    def read(steps: Steps) -> Partial:
        noise = (
            confusion_metric("youden", *steps.confusion).reshape(len(steps.groups), len(gaps))
            - gaps
        )
        return {"ks": read_metric(steps, "ks"), "noise": np.abs(noise).max(axis=1, initial=0)}

    found, rows = resample(keys, cells, score_type, draws, read), smaller_class(cells)
    error = percentile_interval(estimate, found["ks"], rows, confidence).std_error
    if error != error:
        return Interval(estimate, error, error, error)
    bound = np.nanquantile(found["noise"], 1 - confidence.tail)
    low, high = np.clip([estimate - bound, estimate + confidence.z * error], 0, 1).tolist()
    return Interval(estimate, low, high, error)


def without_false_certainty(
    interval: Interval, low: float, rows: float, confidence: Confidence
) -> Interval:
    """For a metric from `low` to 1 on which every resample agreed, as with perfect separation."""
    if not interval.std_error**2 < NO_VARIANCE:
        return interval
    span = 1 - low
    share = np.array((interval.estimate - low) / span)
    ends = share_interval(share, np.array(0.0), np.array(rows), confidence)
    bottom, top, error = (span * float(end) for end in ends)
    return Interval(interval.estimate, low + bottom, low + top, error)
