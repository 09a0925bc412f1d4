"""How well models rank, and which ranks best."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from scoresweep import catalogue
from scoresweep.engine.runs import Runs
from scoresweep.engine.summary import Partial, by_group
from scoresweep.inputs.score_type import ScoreType
from scoresweep.metrics.masses import CLASS_SQUARES, MASSES
from scoresweep.plot.source import Source, changed
from scoresweep.public import compare
from scoresweep.query.question import Findings
from scoresweep.uncertainty.bootstrap import metric_interval
from scoresweep.uncertainty.delong import DeLong
from scoresweep.uncertainty.intervals import Confidence
from scoresweep.uncertainty.resampling import Draws

_TEST_COLUMNS = "rows", "difference", "low", "high", "p_value"
_RESAMPLES = 300


def areas(delong: DeLong, found: Findings) -> dict[str, Any]:
    partial, names = found[delong], ("roc_auc", "average_precision", "ks")
    if not found.masses().all():
        return dict.fromkeys(names, math.nan)
    interval = delong.interval(partial)
    shown = {name: partial[name][0] for name in names}
    return shown | {f"roc_auc_{end}": by_group(interval, end, 1)[0] for end in ("low", "high")}


def average_precision_ends(
    exact: dict[str, Any], added: Partial, confidence: Confidence
) -> dict[str, float]:
    """A bootstrap with each stop's rows as one tie, moved to lie around the exact value."""
    if math.isnan(exact["average_precision"]):
        return {}
    mass, squares = (
        np.array([added[n] for n in pair], np.float64) for pair in (MASSES, CLASS_SQUARES)
    )
    weighted = not np.array_equal(mass, squares)
    sides, stops = mass.nonzero()
    sums = np.array([mass[sides, stops], squares[sides, stops]][: 1 + weighted])
    offsets, whole = sides.searchsorted([0, 1, 2]), not (mass % 1).any()
    runs = Runs.of(stops.copy(), sums, offsets, ScoreType("int64"), weighted, False, not whole)
    metric, draws = catalogue.METRICS["average_precision"], Draws.resamples(_RESAMPLES, seed=0)
    found = metric_interval(runs, metric, draws, confidence)
    ends = np.array([found.low, found.high]) + (exact["average_precision"] - found.estimate)
    low, high = ends.clip(0, 1)
    return {"average_precision_low": low, "average_precision_high": high}


def interval_options(source: Source, confidence: Confidence) -> dict[str, Any]:
    """For `compare` and `roc_auc_ci`."""
    given = source.options._replace(amount=None)._asdict()
    options = {name: one for name, one in given.items() if one is not None}
    return options | {"weights_are": confidence.weights_are}


def paired_test(source: Source, confidence: Confidence, a: str, b: str) -> dict[str, Any]:
    scores = dict(zip(source.names, source.scores, strict=True))
    table, options = source.table, interval_options(source, confidence) | source.limits
    found = compare(table.data, source.label, scores[a], scores[b], **options)
    return table.collect(found).select(_TEST_COLUMNS).fill_null(math.nan).row(0, named=True)


def rank(
    models: list[dict[str, Any]], test: Callable[[int, int], dict[str, Any]]
) -> dict[str, Any]:
    """Names the `best` and the `next`, and gives each other model how far it is `behind`.

    Where models lack different rows, the highest AUC may lose on the rows that it shares.
    """
    places = range(len(models))
    best, tried = max(places, key=lambda at: np.nan_to_num(models[at]["roc_auc"])), set()
    while True:
        tried.add(best)
        behind = {at: test(best, at) for at in places if at != best}
        known = {at: one["difference"] for at, one in behind.items() if not math.isnan(one["low"])}
        runner_up = min(known, key=known.__getitem__, default=None)
        if runner_up is None or runner_up in tried or known[runner_up] >= 0:
            break
        best = runner_up
    for at, found in behind.items():
        models[at]["behind"] = found
        gap = models[best]["roc_auc"] - models[at]["roc_auc"] - found["difference"]
        if abs(gap) > 1e-9 and not (models[best]["dropped"] or models[at]["dropped"]):
            raise changed()
    return {"best": best, "next": runner_up}
