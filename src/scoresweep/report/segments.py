"""What the report says about the models in each of the largest segments."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scoresweep.aliases import Array
from scoresweep.engine.summary import Partial, Summary
from scoresweep.metrics.formulas import AMOUNTS, COUNTS, SQUARES
from scoresweep.metrics.masses import CLASS_AMOUNTS, MASSES
from scoresweep.plot.gathering import of_group
from scoresweep.plot.source import Source
from scoresweep.plot.style import group_name
from scoresweep.query.question import Findings
from scoresweep.report import ranking
from scoresweep.report.embedding import size_of
from scoresweep.report.models import Figures, Study, as_text
from scoresweep.rules import Fixed, SharedBudget
from scoresweep.uncertainty.delong import DeLong

MAX_LISTED, MAX_KEY_BYTES = 2_000, 150_000
_ROUND, _DECADES = (1, 1.5, 2, 3, 5), 6  # budgets that a reader may type
_GAINS = {"tp": "positives", "tp_amount": "positive_amount"}
_THRESHOLD_BYTES = 25
_KEY_COPIES = 5  # a name, the file and each dialect of SQL, of which all but the name are packed


def listing(source: Source, needed: bool) -> tuple[bool, int]:
    """Whether the page can hold a threshold for every segment, and the bytes that this takes."""
    count = len(source.by_size)
    if not count or (count > MAX_LISTED and not needed):
        return False, 0
    keys = size_of(list(map(group_name, source.keys.rows())))
    if keys > MAX_KEY_BYTES and not needed:
        return False, 0
    return True, _KEY_COPIES * keys + _THRESHOLD_BYTES * count * len(source.scores)


def reading(study: Study) -> list[Summary]:
    rule = study.own_rule
    return [study.tallies, DeLong(study.confidence), *([rule] if rule else [])]


@dataclass(frozen=True)
class Segments:
    """One model's."""

    study: Study
    found: Findings  # of `reading`

    def row(self, group: int) -> Figures:
        study, found, own = self.study, of_group(self.found, group), None
        added, rule = study.tallies.added(found[study.tallies]), study.own_rule
        if rule and len(found[rule]["group"]):
            chosen = found[rule]
            own = {name: chosen[name][0] for name in (*COUNTS, *AMOUNTS) if name in chosen}
            [own["threshold"]] = as_text(chosen["threshold"])
        return {
            **ranking.areas(DeLong(study.confidence), found),
            "mass": found.masses().sum(),
            "positive_mass": found.masses()[1, 0],
            "added": {name: added[name] for name in (*MASSES, *CLASS_AMOUNTS) if name in added},
            "own": own,
        }

    def own(self, listed: Array) -> Figures:
        """The sum over the segments at their own thresholds, if each has one, and those."""
        study, rule = self.study, self.study.own_rule
        chosen = self.found[rule] if rule else {}
        covered = sum(chosen[name].sum() for name in COUNTS) if rule else 0
        if not math.isclose(covered, study.found.masses().sum(), rel_tol=1e-12):
            return {}
        names = (name for name in (*COUNTS, *AMOUNTS, *SQUARES) if name in chosen)
        cells = {name: chosen[name].sum(keepdims=True) for name in names}
        # No interval allows for a threshold that these rows chose in each segment.
        total = study.measures(cells) | (study.intervals(cells) if isinstance(rule, Fixed) else {})
        thresholds = dict(zip(chosen["group"], as_text(chosen["threshold"]), strict=True))
        return {"own": total, "thresholds": [thresholds.get(group) for group in listed]}

    def standing_alone(self, rows: list[Figures], whole: Partial) -> list[tuple[float, Array]]:
        """For some budgets, the rows to which `SharedBudget` gives a threshold of their own.

        `whole` is what each stop adds over all the segments; those without a row are one group.
        """
        sums, aim = {}, self.study.opening.aim
        cells = {"tp": "positives", "fp": "negatives", aim: _GAINS[aim]}
        for cell, side in cells.items():
            added = np.array([row["added"][side] for row in rows], np.float64)
            rest = np.maximum(whole[side] - added.sum(axis=0), 0)
            sums[cell] = np.vstack([added, rest])[:, :-1].cumsum(axis=1)
        flagged = sums["tp"] + sums["fp"]
        groups, stops = (np.diff(flagged, prepend=-1) > 0).nonzero()
        points = {cell: values[groups, stops] for cell, values in sums.items()}
        points |= {"group": groups, "key": stops}
        powers = math.ceil(math.log10(total := flagged[:, -1].sum())) - np.arange(_DECADES, 0, -1)
        budgets, found = np.outer(10.0**powers, _ROUND).ravel(), []
        for budget in budgets[(budgets >= min(total, 10) / 10) & (budgets <= total)].tolist():
            alone = SharedBudget(rows=budget, maximize=aim).stand_alone(points, len(rows) + 1)
            found.append((budget, alone[:-1].nonzero()[0]))
        return found

    def highest(self, group: int, level: float) -> float:
        """The upper end of a segment's ROC AUC."""
        delong = DeLong(self.study.confidence)
        wider = DeLong(replace(self.study.confidence, level=level))
        return float(wider.interval(of_group(self.found, group)[delong])["high"][0])


def fitting(
    models: Sequence[Segments], groups: Array, room: int
) -> tuple[Array, list[dict[int, Figures]]]:
    """As many of the first groups as fit in so many bytes, in order; each model's rows by group."""
    rows: list[dict[int, Figures]] = [{} for _ in models]
    for group in groups.tolist():
        found = [model.row(group) for model in models]
        room -= size_of(found)
        if room < 0 and rows[0]:
            break
        for own, row in zip(rows, found, strict=True):
            own[group] = row
    return np.array(sorted(rows[0]), np.int64), rows
