"""What the report says about one model on all the rows.

The first reading finds the thresholds worth showing, and the second counts at them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from scoresweep.aliases import Array, Number
from scoresweep.engine.summary import Partial, RowSummary, Summary, take
from scoresweep.inputs.rows import Block
from scoresweep.metrics.bins import EqualMassBins, lift_columns
from scoresweep.metrics.formulas import AMOUNTS, COUNTS
from scoresweep.metrics.masses import MASSES
from scoresweep.plot.extent import Extent, are_probabilities
from scoresweep.plot.probability import bins_of
from scoresweep.plot.source import check_agreement, of_model
from scoresweep.plot.tallies import Landmarks, Tallies, keys_of
from scoresweep.query.question import Findings
from scoresweep.report import ranking, stops
from scoresweep.report.opening import Opening
from scoresweep.rules import MaxFBeta, Rule
from scoresweep.rules.optimal import measure
from scoresweep.uncertainty.chosen import Choosing, PlausibleThresholds
from scoresweep.uncertainty.delong import DeLong
from scoresweep.uncertainty.intervals import Confidence
from scoresweep.uncertainty.rates import RATES, rate_interval

Figures: TypeAlias = dict[str, Any]

_GAINS_COLUMNS = (
    *("rows", "positives", "positive_rate", "lift", "ks"),
    *("cumulative_share", "cumulative_capture", "cumulative_lift"),
)
_HISTOGRAM_BINS = 52
_ENDS = "low", "high"


@dataclass(frozen=True)
class _Bands(EqualMassBins):
    """With the sums that calibration needs, before it is known that scores are probabilities."""

    needs_probabilities = False


_GAINS = _Bands(10, of_probabilities=True, with_squares=True)


@dataclass(frozen=True)
class RowCount(RowSummary):
    """Rows, whatever their weight."""

    def read_rows(self, block: Block) -> Partial:
        rows = len(block.target) if block.weight is None else block.weight.sum()
        if block.weight is not None and block.sampling_weight is not None:
            rows = (block.weight / block.sampling_weight).sum()
        return {"group": np.zeros(1, np.int64), "rows": np.array([rows], np.float64)}


@dataclass
class Study:
    name: str
    opening: Opening
    confidence: Confidence
    found: Findings  # of `first_reading`
    most_stops: int

    def __post_init__(self) -> None:
        score_type, scores = self.found.score_type, self.found[Landmarks()]["score"]
        self.extent = Extent.of([scores], score_type.direction)
        self.are_probabilities = are_probabilities(scores, score_type.direction)
        self.edges = self.extent.round_numbers(_HISTOGRAM_BINS)
        own = self.opening.own
        self.own_rule = own and of_model(own, self.name)
        self.presets: dict[str, Number] = {
            name: threshold
            for name, rule in _presets(self.opening, self.name).items()
            for threshold in self.found[rule]["threshold"].tolist()
        }
        if self.are_probabilities and score_type.dtype.kind == "f":
            self.presets["half"] = 0.5
        rules = _presets(self.opening, self.name)
        opened = self.found[rules["rule" if "rule" in self.presets else "more"]]
        workload = opened["tp"].sum() + opened["fp"].sum()
        thresholds, self.complete = stops.choose(self.found, self.extent, self.most_stops, workload)
        thresholds += [*self.presets.values(), *([] if self.complete else self.edges[1:-1])]
        self.tallies = Tallies.at(thresholds, score_type)

    def figures(self, counted: Findings) -> Figures:
        """From its tallies, of all the rows or of every segment."""
        found, score_type = self.found, self.found.score_type
        cells, curve = self.tallies.cells(counted[self.tallies], score_type), found[stops.CURVE]
        self._check(cells, take(curve, curve["threshold"] == curve["threshold"]))
        gains = lift_columns(_GAINS, found[_GAINS])
        calibration = bins_of(_GAINS, found[_GAINS], self.confidence)
        places = self.tallies.places(self.presets.values(), score_type)
        areas = ranking.areas(DeLong(self.confidence), found)
        added = self.tallies.added(counted[self.tallies])
        return {
            **areas,
            **ranking.average_precision_ends(areas, added, self.confidence),
            "type": score_type.value,
            "nothing": repr(score_type.strictest),
            "rows": found[RowCount()]["rows"].sum(),
            "dropped": found.all_dropped,
            "has_infinite": self.extent.has_infinite,
            "edges": list(map(repr, self.edges)),
            "complete": self.complete,
            "presets": dict(zip(self.presets, places, strict=True)),
            "stops": {"threshold": as_text(cells["threshold"])}
            | self.measures(cells)
            | self.intervals(cells),
            "chosen": self._chosen_intervals(),
            "row_weights": {
                side: found[DeLong(self.confidence)][f"{side}_mass"].sum() / mass
                for side, [mass] in zip(MASSES, found.masses(), strict=True)
            },
            "calibration": calibration if self.are_probabilities else {},
            "gains": {name: gains[name] for name in _GAINS_COLUMNS}
            | {name: as_text(gains[name]) for name in ("min_score", "max_score")},
        }

    def measures(self, cells: Partial) -> Partial:
        """The cells, and what the rule sets bounds on."""
        shown = {name: cells[name] for name in (*COUNTS, *AMOUNTS) if name in cells}
        quantities = tuple(shown.values())
        return shown | {one.metric: measure(one.metric, quantities) for one in self.opening.bounds}

    def intervals(self, cells: Partial) -> Partial:
        """At thresholds that are taken as given."""
        return self._ends(lambda rate: rate_interval(rate, cells, self.confidence))

    def _chosen_intervals(self) -> Figures:
        """For each preset that a rule chose from these rows."""
        found = {}
        for name, rule in _presets(self.opening, self.name).items():
            if name in self.presets and isinstance(rule, Choosing):
                summary, cells = PlausibleThresholds(rule, self.confidence), self.found[rule]
                settled = summary.finished(self.found[summary])
                ends = self._ends(partial(summary.interval, ends=settled, cells=cells))
                found[name] = {end: values[0] for end, values in ends.items()}
        return found

    def _ends(self, interval_of: Callable[[str], Partial]) -> Partial:
        """Of the headline rates, and of those that the rule sets bounds on."""
        bounded = (one.metric for one in self.opening.bounds if one.metric in RATES)
        found = {rate: interval_of(rate) for rate in ("recall", "precision", *bounded)}
        return {f"{rate}_{end}": found[rate][end].round(7) for rate in found for end in _ENDS}

    def _check(self, cells: Partial, curve: Partial) -> None:
        keys = keys_of(curve["threshold"].tolist(), self.found.score_type)
        both = np.isin(keys, self.tallies.keys) & (curve["tp"] + curve["fp"] > 0)
        for name in COUNTS:
            check_agreement(
                cells[name][self.tallies.keys.searchsorted(keys[both])], curve[name][both]
            )


def first_reading(name: str, opening: Opening, confidence: Confidence) -> list[Summary]:
    own = DeLong(confidence), RowCount(), stops.CURVE, Landmarks(), _GAINS
    rules = _presets(opening, name).values()
    doubts = (PlausibleThresholds(one, confidence) for one in rules if isinstance(one, Choosing))
    return [*own, *rules, *doubts]


def _presets(opening: Opening, name: str) -> dict[str, Rule]:
    rules: dict[str, Rule] = {"more": MaxFBeta(2), "fewer": MaxFBeta(0.5)}
    overall = opening.overall
    return rules if overall is None else rules | {"rule": of_model(overall, name)}


def as_text(scores: Array) -> list[str]:
    return list(map(repr, scores.tolist()))
