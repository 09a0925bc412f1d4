"""Everything that the page shows, from a few readings of the table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from scoresweep.errors import InputError, option
from scoresweep.plot.lines import MAX_LINES
from scoresweep.plot.score_axis import beta_of
from scoresweep.plot.source import Source
from scoresweep.plot.style import group_name, short_names, shortened
from scoresweep.public import drift
from scoresweep.report import ranking, segments
from scoresweep.report.clusters import Clustered
from scoresweep.report.models import Figures, Study, first_reading
from scoresweep.report.policy import Policy
from scoresweep.report.stops import Room
from scoresweep.report.wording import MAX_NAME
from scoresweep.rules import Rule
from scoresweep.uncertainty.delong import DeLong
from scoresweep.uncertainty.intervals import Confidence

MAX_OTHER_MODELS = 100


def figures_of(
    every: Source, rule: Rule, confidence: Confidence, cluster: Any, reference: Any
) -> Figures:
    references, delong = _references(reference, every.names), DeLong(confidence)
    clustered = None if cluster is None else Clustered(every, cluster, confidence)
    names = dict(zip(every.names, short_names(every.names, MAX_NAME), strict=True))
    source, others = _shown_in_full(every, delong)
    policy = Policy(rule, source.keys.columns if source.by else [])
    weighted = source.options.weight is not None

    first = source.gather([first_reading(name, policy, confidence) for name in source.names])
    for name, found in zip(source.names, first, strict=True):
        if not found.masses().any():
            raise InputError(
                f"No row has a label, a score in {name!r} and a weight above zero, so there is "
                "nothing to show. Fill the column, or leave it out."
            )
    room = Room.of(first, source, len(policy.bounds))
    studies = [
        Study(name, policy, confidence, found, room.stops)
        for name, found in zip(source.names, first, strict=True)
    ]

    shown = source.largest(room.segments) if source.by else np.zeros(0, np.int64)
    count = len(source.largest()) if source.by else 0
    second = [[study.tallies] for study in studies]
    by_segment = source.gather(list(map(segments.reading, studies)), shown) if count else None
    whole = by_segment if by_segment and len(shown) == count else source.gather(second)

    models = []
    for at, study in enumerate(studies):
        model = {"name": names[study.name], **study.figures(whole[at]), "segments": [], "own": None}
        if by_segment:
            model |= segments.figures(study, by_segment[at], shown)
        if study.name in references:
            model["drift"] = _drift(source, source.scores[at], references[study.name])
        if clustered:
            clustered.widen(study.name, model, shown)
        models.append(model)
    test = clustered.compare if clustered else partial(ranking.paired_test, source, confidence)
    return {
        **ranking.rank(models, lambda a, b: test(source.names[a], source.names[b])),
        "models": models,
        "others": [
            other | {"name": names[other["name"]]} | ({"roc_auc_low": None} if clustered else {})
            for other in others[:MAX_OTHER_MODELS]
        ],
        "left_out": len(others[MAX_OTHER_MODELS:]),
        "rule": policy.figures(weighted),
        "beta": beta_of(rule),
        "weighted": weighted,
        "direction": source.options.direction,
        "segments": count,
        "by": shortened(", ".join(policy.keys), MAX_NAME),
        "segment_names": short_names(
            (group_name(source.keys.row(int(g))) for g in shown), MAX_NAME
        ),
    }


def _shown_in_full(source: Source, delong: DeLong) -> tuple[Source, list[Figures]]:
    """The first model and the best of the rest. The others get a row of a table."""
    if len(source.scores) <= MAX_LINES:
        return source, []
    found = source.gather([[delong]] * len(source.scores))
    areas = [ranking.areas(delong, one) for one in found]
    rest = sorted(range(1, len(areas)), key=lambda at: -np.nan_to_num(areas[at]["roc_auc"]))
    shown = [source.scores[at] for at in sorted([0, *rest[: MAX_LINES - 1]])]
    others = [
        {"name": source.names[at], "dropped": found[at].dropped, **areas[at]}
        for at in rest[MAX_LINES - 1 :]
    ]
    return replace(source, scores=shown), others


def _references(reference: Any, names: list[str]) -> Mapping[str, Any]:
    if reference is None:
        return {}
    if not isinstance(reference, Mapping) and len(names) == 1:
        return {names[0]: reference}
    if isinstance(reference, Mapping) and set(reference) <= set(names):
        return reference
    raise InputError(
        f"Each model drifts from its own scores, so {option('reference')} must say whose they are. "
        f"Pass a dict whose keys are names of score columns, such as {names[0]!r}."
    )


def _drift(source: Source, score: Any, reference: Any) -> Figures:
    table, options = source.table, source.options
    found = drift(
        table.data,
        score,
        reference,
        direction=options.direction,
        weight=options.weight,
        trials=options.trials,
        missing=options.missing,
        **source.limits,
    )
    return table.collect(found).select("psi", "ks").row(0, named=True)
