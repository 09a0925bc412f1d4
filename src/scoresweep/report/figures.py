"""Everything that the page shows, from a few readings of the table."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from scoresweep.errors import InputError
from scoresweep.plot.lines import MAX_LINES
from scoresweep.plot.score_axis import beta_of
from scoresweep.plot.source import Source
from scoresweep.plot.style import group_name, short_names, shortened
from scoresweep.report import alarms, drift, handover, ranking, segments
from scoresweep.report.clusters import ClusterIntervals
from scoresweep.report.models import Figures, Study, first_reading
from scoresweep.report.opening import Opening
from scoresweep.report.segments import Segments
from scoresweep.report.stops import Room
from scoresweep.report.wording import MAX_NAME
from scoresweep.rules import Rule
from scoresweep.uncertainty.delong import DeLong
from scoresweep.uncertainty.intervals import Confidence

MAX_OTHER_MODELS = 100


def figures_of(
    every: Source, rule: Rule, confidence: Confidence, cluster: Any, reference: Any
) -> Figures:
    references, delong = drift.references(reference, every), DeLong(confidence)
    clustered = None if cluster is None else ClusterIntervals(every, cluster, confidence)
    names = dict(zip(every.names, short_names(every.names, MAX_NAME), strict=True))
    source, others = _shown_in_full(every, delong)
    opening = Opening(rule, source.keys.columns if source.by else [], source.names[0])
    weighted = source.options.weight is not None

    first = source.gather([first_reading(name, opening, confidence) for name in source.names])
    for name, found in zip(source.names, first, strict=True):
        if not found.masses().any():
            raise InputError(
                f"No row has a label, a score in {name!r} and a weight above zero, so there is "
                "nothing to show. Fill the column, or leave it out."
            )
    lists_all, taken = segments.listing(source, opening.starts_by_segment)
    room = Room.of(first, source, len(opening.bounds), taken)
    studies = [
        Study(name, opening, confidence, found, room.stops)
        for name, found in zip(source.names, first, strict=True)
    ]

    count, largest = len(source.by_size), source.by_size[: room.segments]
    by_segment = source.gather(list(map(segments.reading, studies)), largest) if count else []
    has_all = count and len(largest) == count
    whole = by_segment if has_all else source.gather([[study.tallies] for study in studies])
    parts = list(map(Segments, studies, by_segment))
    shown, rows = segments.fitting(parts, largest, room.for_segments) if count else (largest, [])
    listed = source.largest() if lists_all else shown

    kinds = (len(studies) > 1) + (count > 1) + bool(references)
    chance = alarms.FALSE_ALARMS / max(kinds, 1)
    models = []
    for at, study in enumerate(studies):
        model = {"name": names[study.name], **study.figures(whole[at]), "segments": [], "own": None}
        if weighted and source.table.counts:
            model["rows"] = None  # it keeps only the sums of their weights
        if count:
            places = zip(shown.tolist(), listed.searchsorted(shown), strict=True)
            model["segments"] = [rows[at][group] | {"place": place} for group, place in places]
        if lists_all:
            added = study.tallies.added(whole[at][study.tallies])
            model |= parts[at].own(listed)
            model["alone"] = parts[at].standing_alone(model["segments"], added)
        if (given := handover.given_policy(study)) is not None:
            model["given"] = handover.listing(given)
        if study.name in references:
            score, before = source.scores[at], references[study.name]
            model["drift"] = drift.figures(
                source, score, before, confidence, chance / len(references)
            )
        if clustered:
            clustered.widen(study.name, model, shown)
        if count:
            highest = partial(clustered.highest, study.name) if clustered else parts[at].highest
            model["weak"] = alarms.weak_segments(model, shown, highest, chance / len(studies))
        models.append(model)
    test = clustered.compare if clustered else partial(ranking.paired_test, source, confidence)
    leaders = ranking.rank(models, lambda a, b: test(source.names[a], source.names[b]))
    alarms.mark_worse(models, len(every.names), chance)
    return {
        **leaders,
        "models": models,
        "others": [
            other | {"name": names[other["name"]]} | ({"roc_auc_low": None} if clustered else {})
            for other in others[:MAX_OTHER_MODELS]
        ],
        "left_out": len(others[MAX_OTHER_MODELS:]),
        "rule": opening.figures(weighted),
        "beta": beta_of(rule),
        "weighted": weighted,
        "direction": source.options.direction,
        "segments": count,
        "lists_all": lists_all,
        "templates": handover.packed_templates(studies, source.keys[listed] if lists_all else None),
        "by": shortened(", ".join(opening.keys), MAX_NAME),
        "segment_names": short_names(
            map(group_name, source.keys[listed].rows() if count else []), MAX_NAME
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
        {"name": source.names[at], "dropped": found[at].all_dropped, **areas[at]}
        for at in rest[MAX_LINES - 1 :]
    ]
    return replace(source, scores=shown), others
