"""The stops of the threshold slider: real thresholds, each with its exact counts."""

from __future__ import annotations

from typing import Any

from scoresweep.public import Cutoff
from scoresweep.report.models import Model

# Over all the models. A weighted count takes up to 23 characters.
_STOPS, _WEIGHTED_STOPS = 15_000, 7_000
_STOPS_FOR_ONE = 5_000


def slider_data(models: list[Model], beta: float, weighted: bool) -> dict[str, Any]:
    limit = min(_STOPS_FOR_ONE, (_WEIGHTED_STOPS if weighted else _STOPS) // len(models))
    return {"beta": beta, "weighted": weighted, "models": [_stops(m, limit) for m in models]}


def _stops(model: Model, limit: int) -> dict[str, Any]:
    ordered = model.sweep
    named: dict[str, Cutoff | None] = {"chosen": model.chosen, "half": model.half}
    if ordered.positives and ordered.negatives:
        named |= {"fewer": ordered.best_fbeta(beta=0.5), "more": ordered.best_fbeta(beta=2)}
    presets = {name: cutoff for name, cutoff in named.items() if cutoff is not None}

    counts = {threshold: rest for threshold, *rest in ordered.counts(max_points=limit).iter_rows()}
    above_all = ordered.roc_curve(max_points=2)["threshold"][0]
    nothing = [ordered.at(above_all)] if above_all > max(counts) else []
    for cutoff in [*nothing, *presets.values()]:
        counts[cutoff.threshold] = [cutoff.tp, cutoff.fp, cutoff.fn, cutoff.tn]
    thresholds = sorted(counts)
    places = {name: thresholds.index(cutoff.threshold) for name, cutoff in presets.items()}
    return {
        # As text, because JavaScript would round a large integer and JSON has no infinity.
        "stops": [[repr(threshold), *counts[threshold]] for threshold in thresholds],
        "presets": places,
        "start": places.get("chosen", places.get("half", len(thresholds) // 2)),
        "axis": [model.extent.low, model.extent.high],
    }
